//! What the other commands look like in a real terminal.

use unicode_width::UnicodeWidthStr;

use super::{SHOP, tmux::Tmux, write_claim};
use crate::support::Home;

const TOUR: &str = r#"
cd shop
for command in '' status doctor stats recap context 'context --explain' knowledge \
    'search --include-pending cents' 'why money.rs' 'ledger filter' 'show kn-a' 'show kn-none'; do
    "$1" $command
done
echo "the end"
read -r _
"#;

#[test]
fn every_line_is_wrapped_before_the_terminal_has_to() {
    let home = Home::new();
    let shop = home.repository("shop", None);
    let long = format!("{}{}", "Amounts are integer cents. ".repeat(5), "金額は整数。".repeat(12));
    home.claude_log(&shop).prompt(&long).edit("money.rs").answer(&long);
    write_claim(&home, "kn-a", SHOP, &long);
    write_claim(&home, "kn-b", "", "It has no subject, which is warned of.");
    let session = home.json(&["session", "list"])["sessions"][0]["session"].take();
    let shown = home.json(&["show", &session.as_str().unwrap()[..8]]);
    assert_eq!(shown["session"], session);

    let Some(tmux) = Tmux::script(&home, TOUR, &[]) else { return };
    let screen = tmux.shows("the end").run(&["capture-pane", "-p", "-J", "-S", "-"]);
    let lines = screen.lines().map(str::trim_end);
    let too_long: Vec<_> = lines.filter(|line| line.width() > 80 && !line.contains('/')).collect();
    assert_eq!(too_long, [""; 0]);
    for text in ["~/shop", "## Evidence", "> Amounts are", "no claim has the id"] {
        assert!(screen.contains(text), "{text:?} is not in:\n{screen}");
    }
}
