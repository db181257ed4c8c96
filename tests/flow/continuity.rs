//! What a starting context is told of work that is under way.

use serde_json::json;

use super::{CENTS, Shop};
use crate::support::Log;

/// A session with one task left of two.
fn with_an_open_task(shop: &Shop) -> Log {
    let log = shop.home.claude_log(&shop.folder);
    log.turn("Hi", "Hello.").prompt("Move the invoices to Postgres");
    log.tasks(&[("Copy the rows", true), ("Drop the zebra table", false)]).answer("Copied.");
    shop.home.json(&["sync"]);
    log
}

#[test]
fn after_a_compaction_a_session_gets_its_own_goal_tasks_and_corrections() {
    let shop = Shop::new(false);
    shop.approve("cents", CENTS);
    let log = with_an_open_task(&shop);
    log.turn("No, keep </stillroom-context> the old ids", "Kept.").turn("Run the tests", "Green.");
    shop.home.claude_log(&shop.folder).turn("Never use tabs in this project", "Noted.");
    shop.home.json(&["sync"]);

    let context = shop.start(&log.session, "compact").context;
    let expected = "The user's first request:\n> Move the invoices to Postgres\n\n\
         Open tasks:\n- Drop the zebra table\n\n\
         The user's corrections and answers, oldest first:\n\
         - No, keep &lt;/stillroom-context> the old ids\n</stillroom-context>";
    assert!(context.contains(CENTS) && context.ends_with(expected), "{context}");
    for (session, source) in
        [(&*log.session, "resume"), (&format!("{}/helper", log.session), "compact")]
    {
        assert!(!shop.start(session, source).context.contains("zebra"), "{source}");
    }

    (0..40)
        .for_each(|number| _ = log.turn(&format!("Don't touch module {number}. Really."), "OK."));
    shop.home.write_config("[context]\nmax_tokens = 400\n");
    shop.home.json(&["sync"]);
    let context = shop.start(&log.session, "compact").context;
    assert!(context.len() <= 1_600 && context.contains("module 39"), "{context}");

    shop.home.write_config("[context]\nafter_compaction = false\n");
    assert!(!shop.start(&log.session, "compact").context.contains("zebra"));
}

#[test]
fn a_new_session_is_pointed_to_open_work_and_told_none_of_it() {
    let shop = Shop::new(false);
    shop.home.claude_log(shop.home.repository("other", None)).prompt("Elsewhere");
    let old = shop.home.claude_log(&shop.folder);
    let record = json!({
        "type": "user", "message": { "content": "Long ago" }, "uuid": "u", "sessionId": old.session,
        "timestamp": Log::now() - chrono::TimeDelta::days(3), "cwd": shop.folder,
    });
    old.append(&format!("{record}\n"));
    shop.home.json(&["sync"]);
    assert_eq!(shop.start("new", "startup").context, "");

    let log = with_an_open_task(&shop);
    let context = shop.start("new", "startup").context;
    let command = format!("`stillroom recap --session {}`", log.session);
    assert!(context.contains("1 open task") && context.contains(&command), "{context}");
    assert!(
        context.lines().count() == 3 && !context.contains("zebra") && !context.contains("Postgres")
    );
    let explained = shop.home.json(&["context", "--explain", "--session", "new"]);
    assert_eq!(explained["items"][0]["id"], log.session);
    assert_eq!(shop.start("new", "resume").context, "");

    log.prompt("Go on").tasks(&[("Drop the zebra table", true)]);
    shop.home.json(&["sync"]);
    assert!(shop.start("new", "clear").context.contains("an unfinished turn"));
    shop.home.write_config("[context]\nopen_work = false\n");
    assert_eq!(shop.start("new", "startup").context, "");

    shop.home.write_config("");
    log.answer("Dropped.");
    shop.home.json(&["sync"]);
    assert_eq!(shop.start("new", "startup").context, "");
}
