//! `stillroom review` in a real terminal, from the queue to the changed files.

mod output;
pub mod tmux;

use std::fs;

use rustix::process::Signal;
use serde_json::json;
use stillroom::v1::{GetDossierRequest, review_client::ReviewClient};

use self::tmux::Tmux;
use crate::support::Home;

const CENTS: &str = "Amounts are stored as integer cents.";
const SHOP: &str = "subject: \"[[shop]]\"\norganized_at: 2026-01-01T00:00:00Z\n";

/// Writes a claim with these further keys, as an editor on Windows would, and returns its text.
fn write_claim(home: &Home, id: &str, keys: &str, statement: &str) -> String {
    let note = format!(
        "---\ncreated: 2026-01-01T00:00:00Z\ntype: \"[[decision]]\"\nfeedstocks: [fs-gone]\n\
         {keys}tags: [mine]\n---\n\n## Claim\n\n{statement}\n\n## Evidence\n\n> said {id}\n"
    );
    let note = note.replace('\n', "\r\n");
    home.write(home.vault().join(format!("knowledge/{id}.md")), &note);
    note
}

fn note(home: &Home, id: &str) -> String {
    fs::read_to_string(home.vault().join(format!("knowledge/{id}.md"))).unwrap()
}

fn status(home: &Home, id: &str) -> serde_json::Value {
    home.json(&["knowledge", "show", id])["knowledge"][0]["knowledge"]["status"].take()
}

#[test]
fn without_a_terminal_the_queue_is_listed() {
    let home = Home::new();
    assert_eq!(home.json(&["review"])["total"], 0);
    write_claim(&home, "kn-a", "", "It has no subject.");
    write_claim(&home, "kn-b", SHOP, CENTS);
    write_claim(&home, "kn-c", &format!("{SHOP}approved: true\n"), "It is approved.");
    write_claim(&home, "kn-d", "subject: shop\n", "It is not brewed.");
    let queue = home.json(&["review"]);
    let listed =
        queue["knowledge"].as_array().unwrap().iter().map(|it| json!([it["id"], it["subject"]]));
    assert_eq!(listed.collect::<Vec<_>>(), [json!(["kn-b", "shop"]), json!(["kn-a", null])]);
    assert_eq!(queue["unbrewed"], 1);
    let counts = json!({ "pending": 1, "active": 1, "without_subject": 1 });
    assert_eq!(home.json(&["status"])["claims"], counts);
}

#[tokio::test]
async fn a_missing_claim_is_not_mistaken_for_one_whose_id_starts_alike() {
    let home = Home::new();
    write_claim(&home, "kn-new", &format!("{SHOP}supersedes: [kn-gone, kn-old]\n"), CENTS);
    write_claim(&home, "kn-old", SHOP, "Amounts are stored as floats.");
    write_claim(&home, "kn-gone-fishing", SHOP, "Releases are cut on Tuesdays.");
    home.json(&["sync"]);

    let request = GetDossierRequest { id: "kn-new".into(), ..Default::default() };
    let dossier = ReviewClient::new(home.channel().await).get_dossier(request).await.unwrap();
    let replaced: Vec<_> = dossier.into_inner().replaced.into_iter().map(|it| it.id).collect();
    assert_eq!(replaced, ["kn-old"]);
}

#[test]
fn a_claim_is_followed_from_its_dialogue_to_going_stale() {
    let home = Home::new();
    let shop = home.repository("shop", None);
    let file = home.write("shop/money.rs", "struct Cents(i64);\n");
    let log = home.claude_log(&shop);
    log.prompt(&format!("Totals \x1b]0;drift\x07. Decision: {CENTS}")).edit("money.rs");
    log.answer("Switched 金額 over.");
    home.json(&["draw"]);
    home.json(&["brew"]);
    let id = home.json(&["review"])["knowledge"][0]["id"].as_str().unwrap().to_owned();

    let Some(tmux) = Tmux::review(&home, &[]) else { return };
    tmux.shows("Claude    Switched 金額 over.").shows("Files     money.rs");
    assert_ne!(tmux.run(&["display", "-p", "#{pane_title}"]), "drift\n");
    tmux.press(&["a"]).shows("✓ Approved");
    assert!(note(&home, &id).contains("approved: true"));

    let rests_on = "\n## Rests on\n\n- `Cents`\n- `money.rs`\n";
    home.write(home.vault().join(format!("knowledge/{id}.md")), note(&home, &id) + rests_on);
    fs::write(&file, "struct Rewritten;\n").unwrap();
    tmux.press(&["Tab"]).shows("the repository has no Cents").press(&["c"]).shows("✓ Confirmed");
    assert!(home.json(&["knowledge"])["results"][0].get("possibly_stale").is_none());
    fs::remove_file(&file).unwrap();
    tmux.shows("has no money.rs").press(&["r"]).shows("✓ Retired");
    assert_eq!(status(&home, &id), "invalidated");

    tmux.press(&["Tab", "nowhere"]).shows("Nothing found.");
    tmux.press(&["C-u", "tota"]).shows("Claude    Switched 金額 over.");
    tmux.press(&["C-c"]).has_ended_cleanly();
}

#[test]
fn a_key_makes_a_claim_global_and_it_shows_the_mistake_that_it_prevents() {
    let home = Home::new();
    write_claim(&home, "kn-a", SHOP, "Replies are brief.\n\n## Prevents\n\nRambling.");
    let Some(tmux) = Tmux::review(&home, &[]) else { return };
    tmux.shows("Prevents  Rambling.").press(&["w"]).shows("✓ Made global");
    tmux.press(&["a"]).shows("✓ Approved");
    assert!(home.stillroom(&["context"]).succeeds().contains("Replies are brief."));
}

#[test]
fn undo_restores_every_note_exactly_even_after_a_restart() {
    let home = Home::new();
    let claims = [
        ("kn-a", format!("{SHOP}supersedes: [kn-old]\n"), CENTS),
        ("kn-b", SHOP.to_owned(), "Releases are cut on Tuesdays."),
        ("kn-c", String::new(), "Replies open with the result."),
        ("kn-old", format!("{SHOP}approved: true\n"), "Amounts are stored as floats."),
    ];
    let before = claims.each_ref().map(|(id, keys, text)| write_claim(&home, id, keys, text));
    let subject = home.vault().join("masters/subjects/style.md");
    home.write("edit.sh", "sed s/Tuesdays/Fridays/ \"$1\" >edited && cat edited >\"$1\"");

    let Some(tmux) = Tmux::review(&home, &["EDITOR=sh edit.sh"]) else { return };
    tmux.shows("− Amounts are stored as floats.").shows("said kn-a");
    tmux.press(&["a"]).shows("✓ Approved");
    assert!(note(&home, "kn-old").contains("superseded_by: \"[[kn-a]]\""));
    tmux.press(&["e"]).shows("▌  Releases are cut on Fridays.");
    tmux.press(&["t", "constr", "Enter", "r", "s", "style", "Enter", "A", "y"]);
    tmux.shows("2 approved · 1 rejected").shows("Nothing is waiting.");
    assert!(note(&home, "kn-b").contains("[[constraint]]") && subject.exists());
    let statuses = claims.each_ref().map(|(id, ..)| status(&home, id));
    assert_eq!(statuses, ["active", "invalidated", "active", "superseded"]);

    home.json(&["daemon", "stop"]);
    // Quitting at once loses none of them.
    tmux.shows("The daemon is not running.").press(&["uuuuuuq"]).has_ended_cleanly();
    assert_eq!(claims.map(|(id, ..)| note(&home, id)), before);
    assert!(!subject.exists());
}

#[test]
fn the_queue_is_live_and_a_changed_claim_is_not_approved_unread() {
    let home = Home::new();
    let Some(tmux) = Tmux::review(&home, &["NO_COLOR=1"]) else { return };
    tmux.shows("Nothing is waiting.");
    write_claim(&home, "kn-a", SHOP, CENTS);
    tmux.shows(CENTS);
    let coloured = regex::Regex::new(r"[\[;][349][0-8][;m]").unwrap();
    assert!(!coloured.is_match(&tmux.run(&["capture-pane", "-p", "-e"])));

    // Whether the screen or only the daemon knows of the change by then, it is refused.
    write_claim(&home, "kn-a", SHOP, "Amounts are stored as floats.");
    tmux.press(&["a"]).shows("Read it again").shows("▌  Amounts are stored as floats.");
    assert_eq!(status(&home, "kn-a"), "pending");

    tmux.run(&["resize-window", "-x130", "-y30"]);
    tmux.shows("│  Amounts are stored as floats.").press(&["r"]).shows("✓ Rejected");
    let edited = write_claim(&home, "kn-a", SHOP, "It was edited after the decision.");
    tmux.press(&["u"]).shows("edited since").press(&["q"]).has_ended_cleanly();
    assert_eq!(note(&home, "kn-a"), edited);
}

#[test]
fn a_signal_or_a_missing_editor_leaves_the_terminal_as_it_was() {
    for signal in [Signal::TERM, Signal::HUP, Signal::INT] {
        let home = Home::new();
        write_claim(&home, "kn-a", SHOP, CENTS);
        let Some(tmux) = Tmux::review(&home, &["EDITOR=./missing"]) else { return };
        tmux.shows(CENTS).press(&["e"]).shows("Set EDITOR").signal(signal).has_ended_cleanly();
    }
}

#[test]
fn a_long_queue_is_there_to_its_end() {
    let home = Home::new();
    for number in 0..210 {
        write_claim(&home, &format!("kn-{number:03}"), SHOP, &format!("Claim {number}."));
    }
    write_claim(&home, "kn-last", "", "It has no subject.");
    let Some(tmux) = Tmux::review(&home, &[]) else { return };
    tmux.shows("Waiting 211").shows("▌  Claim 0.").shows("shop  210");
    tmux.press(&["A", "y"]).shows("210 approved").shows("▌  It has no subject.");
    assert_eq!(home.json(&["status"])["claims"]["active"], 210);
}

#[test]
fn an_agent_may_list_the_queue_but_not_review_it() {
    let home = Home::new();
    write_claim(&home, "kn-a", SHOP, CENTS);
    assert_eq!(home.stillroom(&["review"]).env("CLAUDECODE", "1").json()["total"], 1);
    let Some(tmux) = Tmux::review(&home, &["CLAUDECODE=1"]) else { return };
    tmux.shows("only a person may approve").shows("exit 1, restored");
}
