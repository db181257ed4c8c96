//! Finding a session, moving through it, and going back into it.

use std::fs;

use serde_json::json;

use crate::{
    review::tmux::Tmux,
    support::{Home, Log, column},
};

#[test]
fn the_list_tells_what_each_session_was_and_can_be_narrowed() {
    let home = Home::new();
    let shop = home.repository("shop", None);
    let (cart, tax) = (home.claude_log(&shop), home.codex_log(home.worktree(&shop, "beside")));
    cart.prompt("Add a\ncart")
        .shell("git commit -am Cart", "[main 1a2b3c4] Cart", false)
        .answer("Added.");
    cart.append(&format!("{}\n", json!({ "type": "custom-title", "customTitle": "Checkout" })));
    tax.turn("Round the\ntax", "Rounded at checkout.").turn("Now invoices", "Done.");
    home.claude_log(home.path()).turn("Tidy my notes", "Done.");
    home.json(&["sync"]);

    let list = |flags: &[&str]| {
        home.stillroom(&[&["session", "list"], flags].concat()).cwd(&shop).json()["sessions"].take()
    };
    let all = list(&[]);
    assert_eq!(column(&all, "title"), ["Tidy my notes", "Round the tax", "Checkout"]);
    assert_eq!(json!([all[2]["branch"], all[2]["commits"]]), json!(["main", ["1a2b3c4"]]));
    let (tax_began, tax_ended) = (column(&all, "started_at")[1], column(&all, "last_turn_at")[1]);
    for (flags, titles) in [
        (&["--here"][..], &["Round the tax", "Checkout"][..]),
        (&["--here", "--limit", "1"], &["Round the tax"]),
        (&["--agent", "codex"], &["Round the tax"]),
        (&["--since", tax_ended], &["Tidy my notes", "Round the tax"]),
        (&["--until", tax_began], &["Round the tax", "Checkout"]),
        (&["checkout"], &["Checkout", "Round the tax"]),
        (&["tax", "invoice"], &["Round the tax"]),
        (&["tax", "notes"], &[]),
    ] {
        assert_eq!(column(&list(flags), "title"), titles, "{flags:?}");
    }
}

#[test]
fn a_turn_leads_to_its_neighbours_and_a_session_takes_a_range() {
    let home = Home::new();
    let (log, other) = (home.claude_log("/repo"), home.claude_log("/repo"));
    for number in 1..=4 {
        log.turn(&format!("Step {number}\nin detail"), "Done.");
        other.turn("Meanwhile", "Done.");
    }
    home.json(&["sync"]);
    let turns = |range| home.json(&["session", "show", &log.session, range])["turns"].take();
    let all = turns("1-");
    let ids = column(&all, "id");
    assert_eq!([&turns("2-3"), &turns("4")].map(|it| column(it, "id")), [&ids[1..3], &ids[3..]]);
    assert_eq!(turns("3-")[0]["number"], 3);
    assert!(home.fails(&["session", "show", &log.session, "5"]).contains("no turn 5"));
    assert!(home.fails(&["session", "show", &log.session, "0-2"]).contains("counts from 1"));

    let first = home.json(&["show", ids[0]]);
    assert_eq!(json!([first["previous"], first["next"]]), json!([null, ids[1]]));
    assert_eq!(first["feedstocks"][0]["next_line"], "Step 2");
    let second = home.json(&["show", ids[1], "--around", "2"])["feedstocks"][0].take();
    assert_eq!(json!([second["previous"], second["next"]]), json!([ids[0], ids[2]]));
    assert_eq!(["before", "after"].map(|side| column(&second[side], "id")), [&ids[..1], &ids[2..]]);
}

#[test]
fn resume_names_the_command_until_the_log_is_gone() {
    let home = Home::new();
    let (claude, codex) = (home.claude_log("/repo"), home.codex_log("/other"));
    for (log, words, cwd) in
        [(&claude, ["claude", "--resume"], "/repo"), (&codex, ["codex", "resume"], "/other")]
    {
        log.turn("Add a cart", "Added.");
        home.json(&["sync"]);
        let turn = home.json(&["session", "show", &log.session])["turns"][0]["id"].take();
        for id in [&log.session[..13], turn.as_str().unwrap()] {
            let reply = home.json(&["session", "resume", id]);
            assert_eq!(
                json!([reply["command"], reply["cwd"]]),
                json!([[words[0], words[1], log.session], cwd])
            );
        }
        fs::remove_file(&log.path).unwrap();
        let error = home.fails(&["session", "resume", &log.session]);
        assert!(error.contains("is gone") && error.contains("recap --session"), "{error}");
    }
}

#[test]
fn resume_goes_back_to_the_profile_and_from_a_subagent_to_its_parent() {
    let home = Home::new();
    home.copy_sample("claude", ".claude");
    let log = Log::claude(&home.join("work/projects"), home.path());
    log.turn("Add a cart", "Added.");
    home.stillroom(&["sync"]).env("CLAUDE_CONFIG_DIR", home.join("work")).json();

    let reply = home.json(&["session", "resume", &log.session]);
    assert_eq!(reply["env"], json!({ "CLAUDE_CONFIG_DIR": home.join("work") }));
    let reply = home.json(&["session", "resume", "agent-ae02a5034dfc5f039"]);
    assert_eq!(
        json!([reply["session"], reply["env"]]),
        json!(["e44717ec-79a5-43e5-a62d-30a942075030", null])
    );
}

#[test]
fn on_a_terminal_subagents_fold_under_their_parent() {
    let home = Home::new();
    home.copy_sample("claude", ".claude");
    home.json(&["sync"]);
    let script =
        r#"COLUMNS=100; stty cols 100; "$1" session list --limit 8 cart; echo end; read -r _"#;
    let Some(tmux) = Tmux::script(&home, script, &[]) else { return };
    let screen = tmux.shows("\nend").screen();
    assert!(screen.contains("2 subagents") && !screen.contains("agent-a"), "{screen}");
}

#[test]
fn a_person_searches_steps_to_the_next_turn_and_resumes() {
    let home = Home::new();
    let log = home.claude_log(home.repository("shop", None));
    log.turn("Use floats for money", "Switched.").turn("Take that back", "Integers again.");
    home.claude_log(home.path()).turn("Tidy my notes", "Tidied.");
    home.json(&["sync"]);
    assert!(home.fails(&["browse"]).contains("needs a terminal"));

    let path = format!("PATH={}", home.install("claude", r#"echo "in ${PWD##*/}: $*"; read -r _"#));
    let Some(tmux) = Tmux::script(&home, r#""$1" browse"#, &[&path]) else { return };
    tmux.shows("Tidied.").press(&["floa"]).shows("→ Take that back");
    tmux.press(&["Right"]).shows("Integers again.").press(&["Right"]).shows("the last turn");
    tmux.press(&["C-r"]).shows(&format!("in shop: --resume {}", log.session));
}
