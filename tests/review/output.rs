//! What the other commands look like in a real terminal.

use unicode_width::UnicodeWidthStr;

use super::{SHOP, tmux::Tmux, write_claim};
use crate::support::{Home, wait_for};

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
fn a_short_session_id_is_taken_wherever_a_session_is_meant() {
    let home = Home::new();
    let log = home.claude_log(home.repository("shop", None));
    log.turn("Count the cents.", "Counted.");
    home.json(&["sync"]);
    let (session, short) = (log.session.as_str(), &log.session[..8]);
    assert_eq!(home.json(&["show", short])["session"], session);
    home.json(&["ledger", "append", "child", "began", "--parent-session-id", session]);
    assert_eq!(home.json(&["ledger", "filter", "--parent-session-id", short])["session"], "child");
}

#[test]
fn every_line_is_wrapped_before_the_terminal_has_to() {
    let home = Home::new();
    let shop = home.repository("shop", None);
    let long = format!("{}{}", "Amounts are integer cents. ".repeat(5), "金額は整数。".repeat(12));
    home.claude_log(&shop).prompt(&long).edit("money.rs").answer(&long);
    write_claim(&home, "kn-a", SHOP, &long);
    write_claim(&home, "kn-b", "", "It has no subject, which is warned of.");
    home.json(&["sync"]);

    let Some(tmux) = Tmux::script(&home, TOUR, &[]) else { return };
    let screen = tmux.shows("the end").run(&["capture-pane", "-p", "-J", "-S", "-"]);
    let lines = screen.lines().map(str::trim_end);
    let too_long: Vec<_> = lines.filter(|line| line.width() > 80 && !line.contains('/')).collect();
    assert_eq!(too_long, [""; 0]);
    for text in ["~/.claude/projects", "## Evidence", "> Amounts are", "no claim has the id"] {
        assert!(screen.contains(text), "{text:?} is not in:\n{screen}");
    }
}

#[test]
fn forget_asks_first_and_gives_the_cursor_back_after_ctrl_c() {
    const SCRIPT: &str = r#"trap '' INT; "$1" forget --repo shop; echo "exit $?"; read -r _"#;
    let home = Home::new();
    home.claude_log(home.repository("shop", None)).turn("Count the cents.", "Counted.");
    home.json(&["sync"]);

    let Some(tmux) = Tmux::script(&home, SCRIPT, &[]) else { return };
    tmux.shows("Would forget 1 turn in 1 session");
    tmux.shows("Type yes");
    // A signal that comes before the question reads its keys is not noticed until the next one.
    wait_for("the end", || tmux.press(&["C-c"]).screen().contains("exit 130"));
    assert_eq!(tmux.run(&["display", "-p", "#{cursor_flag}"]), "1\n");
    assert_eq!(home.json(&["status"])["turns"], 1);
}
