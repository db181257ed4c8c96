//! Each item comes once per context, can be turned off, and can be accounted for.

use std::{fs, thread};

use serde_json::{Value, json};
use stillroom::v1::inject_request::{Compaction, Moment};

use super::{CENTS, ON_CENTS, Shop, named};

const PENDING: &str = "subject: \"[[shop]]\"\napproved: false";

#[test]
fn an_item_comes_once_until_the_context_is_lost() {
    let shop = Shop::new(false);
    let note = shop.approve("cents", &format!("{CENTS}\n\n## Evidence\n\n- `money.rs`"));
    let is_given = |session| !shop.prompt(session, ON_CENTS).is_empty();
    assert!(is_given("a") && !is_given("a") && shop.read("a", "money.rs").is_empty());
    assert!(is_given("b") && is_given("a/subagent"));

    shop.home.json(&["daemon", "restart"]);
    shop.start("a", "resume");
    assert!(!is_given("a"));
    for source in ["compact", "clear"] {
        assert_eq!(named(&shop.start("a", source).context), ["cents"], "{source}");
        assert!(!is_given("a") && !is_given("b"), "{source}");
    }
    shop.inject("a", Moment::Compaction(Compaction {}));
    assert!(is_given("a") && !is_given("a"));

    fs::write(&note, fs::read_to_string(&note).unwrap().replace("stored", "always kept")).unwrap();
    assert!(is_given("a"), "a rewording is news");

    let given = thread::scope(|scope| {
        let burst: Vec<_> = (0..6).map(|_| scope.spawn(|| is_given("burst"))).collect();
        burst.into_iter().map(|hook| hook.join().unwrap()).filter(|&given| given).count()
    });
    assert_eq!(given, 1);
}

#[test]
fn what_a_start_gave_is_repeated_neither_on_a_prompt_nor_on_a_resume() {
    let shop = Shop::new(true);
    shop.approve("cents", CENTS);
    assert_eq!(named(&shop.start("a", "startup").context), ["cents"]);
    assert_eq!(shop.prompt("a", ON_CENTS), "");
    assert_eq!(shop.start("a", "resume").context, "");

    shop.approve("utc", "Times are in UTC.");
    assert_eq!(named(&shop.start("a", "resume").context), ["utc"]);
    assert_eq!(named(&shop.start("a", "compact").context).len(), 2);
    shop.inject("a", Moment::Compaction(Compaction {}));
    assert_eq!(shop.prompt("a", ON_CENTS), "", "the second word of one compaction");

    for number in 0..300 {
        shop.approve(&number.to_string(), &format!("Service {number} {}.", "listens ".repeat(12)));
    }
    let context = shop.start("b", "startup").context;
    let left_out = format!(": {} claims.", 302 - named(&context).len());
    assert!(context.len() < 9500 && context.contains(&left_out), "{context}");
    assert_eq!(shop.start("b", "resume").context, "");
}

#[test]
fn each_kind_of_injection_has_a_switch() {
    let shop = Shop::new(true);
    shop.approve("cents", &format!("{CENTS} See money.rs."));
    for (index, key) in ["on_start", "on_prompt", "on_file"].into_iter().enumerate() {
        shop.home.write_config(&format!("[context]\n{key} = false\n"));
        let given =
            [shop.start("", "").context, shop.prompt("", ON_CENTS), shop.read("", "money.rs")];
        assert_eq!(given.map(|it| it.is_empty()), [0, 1, 2].map(|it| it == index), "{key}");
        assert_eq!(
            shop.home.json(&["context", "--explain"])["turned_off"],
            json!([format!("context.{key}")])
        );
    }
}

#[test]
fn explain_tells_what_a_session_was_given_and_why() {
    let shop = Shop::new(true);
    shop.approve("utc", "Times are in UTC.");
    let explain = |more: &[&str]| {
        let mut reply = shop
            .home
            .stillroom(&[&["context", "--explain"], more].concat())
            .cwd(&shop.folder)
            .json();
        let line = |item: &Value| {
            format!("{} {} {} {}", item["occasion"], item["id"], item["in_context"], item["reason"])
        };
        let lines: Vec<_> = reply["items"].as_array().unwrap().iter().map(line).collect();
        (reply["session"].take(), lines.join("\n").replace('"', ""))
    };
    let at_start = "start kn-utc true it was approved since the last distill of shop";
    assert_eq!(explain(&[]), (Value::Null, at_start.into()));

    shop.start("first", "startup");
    shop.approve("cents", CENTS);
    shop.approve("vat", "Rates live in vat.rs.");
    shop.prompt("first", ON_CENTS);
    shop.inject("first", Moment::Compaction(Compaction {}));
    shop.read("second", "src/vat.rs");
    assert_eq!(explain(&[]), (json!("second"), "file kn-vat true it is tied to src/vat.rs".into()));
    let on_prompt =
        "prompt kn-cents false it shares words with the prompt: amounts, integer, cents";
    let expected = format!("{}\n{on_prompt}", at_start.replace("true", "false"));
    assert_eq!(explain(&["--session", "fir"]), (json!("first"), expected));
}

#[test]
fn the_user_alone_hears_of_waiting_claims_once_a_day() {
    let shop = Shop::new(true);
    assert_eq!(shop.start("a", "startup").notice, "");
    shop.write_claim("one", PENDING, CENTS);
    shop.write_claim("two", PENDING, "Times are in UTC.");
    shop.home.write_config("[context]\nreview_reminder = false\n");
    assert_eq!(shop.start("a", "startup").notice, "");
    shop.home.write_config("");

    let reply = shop.start("a", "startup");
    assert!(reply.notice.starts_with("2 claims wait") && reply.context.is_empty(), "{reply:?}");
    assert_eq!(shop.start("b", "startup").notice, "");
    shop.home.json(&["daemon", "restart"]);
    assert_eq!(shop.start("c", "startup").notice, "");
}

#[test]
fn an_agents_shell_may_reject_but_not_approve() {
    let shop = Shop::new(false);
    let note = shop.write_claim("cents", PENDING, CENTS);
    for variable in ["CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID"] {
        let refusal = shop.home.stillroom(&["approve", "kn-cents"]).env(variable, "1").fails();
        assert!(refusal.contains(variable) && refusal.contains("only a person"), "{refusal}");
    }
    assert!(fs::read_to_string(note).unwrap().contains("approved: false"));
    shop.home.stillroom(&["reject", "kn-cents"]).env("CLAUDECODE", "1").succeeds();
}
