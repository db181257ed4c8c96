//! Nothing is paid for unseen, and every retry ends.

use std::fs;

use serde_json::json;

use super::{calls, drawn, with_claude};
use crate::support::{Fault, Home, wait_for};

/// Has `claude` print `printed`, and draws one turn.
fn draw_with_result(printed: &serde_json::Value) -> Home {
    let (home, _) = with_claude("");
    home.write("printed", printed.to_string());
    let path = home.install("claude", "cat >/dev/null; echo >>~/calls; cat ~/printed");
    home.claude_log(home.path()).turn("Why is the report off?", "Because.");
    home.stillroom(&["draw"]).env("PATH", path).succeeds();
    home
}

#[test]
fn a_verbose_claude_is_understood_and_its_side_requests_are_counted() {
    let result = json!({
        "is_error": false,
        "structured_output": { "turns": [{ "id": "t1", "summary": "Asked.", "types": [] }], "knowledge": [] },
        "usage": { "input_tokens": 90, "output_tokens": 10 },
        "modelUsage": { "large": { "inputTokens": 90, "outputTokens": 10 }, "small": { "inputTokens": 7 } },
    });
    let home = draw_with_result(&json!([{ "type": "system" }, result]));
    assert_eq!(
        (drawn(&home), &home.json(&["status"])["budget"]["spent_today"]),
        (1, &json!(2 * 107))
    );
}

#[test]
fn a_spend_limit_pauses_the_backend_until_the_day_that_it_names() {
    let said = "You have reached your specified API usage limits. \
                You will regain access on 2099-01-01 at 00:00 UTC.";
    let home =
        draw_with_result(&json!({ "is_error": true, "api_error_status": 400, "result": said }));
    assert_eq!(home.json(&["status"])["budget"]["pauses"][0]["until"], "2099-01-01T00:00:00Z");
}

#[test]
fn sessions_that_always_fail_are_parked_and_the_turn_between_them_is_drawn() {
    let (home, path) = with_claude("");
    for prompt in ["The poison.", "Fine.", "More poison."] {
        home.claude_log(home.path()).turn(prompt, "Yes.").turn(prompt, "Yes.");
    }
    let calls_in_a_draw = || {
        let earlier = calls(&home).len();
        home.stillroom(&["draw"]).env("PATH", &path).succeeds();
        calls(&home).len() - earlier
    };
    assert_eq!([(); 5].map(|()| calls_in_a_draw()), [3, 3, 6, 4, 0]);
    assert_eq!(drawn(&home), 2);
    assert_eq!(home.json(&["jobs"])["parked"].as_array().unwrap().len(), 4);
}

#[test]
fn a_turn_that_was_parked_in_an_outage_is_drawn_once_the_model_is_back() {
    let home = Home::new();
    home.claude_log(home.path()).turn("Why?", "Because.");
    home.model.misbehave(|_| Some(Fault::Garbage));
    assert_eq!([(); 5].map(|()| home.json(&["draw"])["turns_parked"].take()), [0, 0, 0, 1, 0]);
    assert_eq!(home.model.calls().len(), 4);

    home.model.recover();
    home.claude_log(home.path()).turn("And now?", "It works.");
    home.json(&["draw"]);
    home.json(&["draw"]);
    assert_eq!(drawn(&home), 2);
}

#[test]
fn the_schedule_stops_asking_a_question_that_is_never_answered() {
    let home = Home::new();
    home.claude_log(home.repository("shop", None)).turn("Decision: Tabs are used.", "Yes.");
    home.json(&["draw"]);
    home.write_config("draw.auto = true\n[schedule]\nsync = 'off'\ndraw = 'off'\ndistill = 'off'");
    home.model.misbehave(|_| Some(Fault::Garbage));
    let brews = || home.model.calls().iter().filter(|call| call.input["task"] == "brew").count();
    wait_for("the schedule to give up", || {
        home.json(&["jobs"]);
        home.json(&["daemon", "stop"]);
        home.sql("durable.sqlite", "UPDATE schedules SET counted_from = 0");
        let earlier = home.sql("durable.sqlite", "SELECT max(id) FROM jobs")[0];
        let latest = || home.json(&["jobs"])["failed"][0].clone();
        wait_for("the brew", || latest()["id"].as_u64() > Some(earlier.into()));
        latest()["error"].as_str().unwrap().contains("in vain")
    });
    assert_eq!(brews(), 4);

    home.model.recover();
    assert_eq!(home.json(&["brew"])["subjects_failed"], 0);
}

#[test]
fn a_large_draw_says_what_it_will_cost() {
    let home = Home::new();
    let log = home.claude_log(home.path());
    for number in 0..202 {
        log.turn(&format!("Question {number}."), "Yes.");
    }
    assert_eq!(home.stillroom(&["draw", "--max", "1"]).run().stderr, "");
    let said = home.stillroom(&["draw"]).run().stderr;
    assert!(said.starts_with("Drawing 201 turns takes about") && said.contains("tokens"), "{said}");
    assert_eq!(drawn(&home), 202);
}

#[test]
fn the_schedule_draws_only_a_few_turns_of_a_flood_of_headless_sessions() {
    let home = Home::new();
    home.write_config("draw.auto = true\n[schedule]\nsync = 'off'\nbrew = 'off'\ndistill = 'off'");
    for number in 0..60 {
        let log = home.claude_log(home.path());
        let text =
            fs::read_to_string(&log.turn(&format!("Label {number}."), "Done.").path).unwrap();
        fs::write(&log.path, text.replace(r#""entrypoint":"cli""#, r#""entrypoint":"sdk-cli""#))
            .unwrap();
    }
    home.claude_log(home.path()).turn("A person asks.", "Yes.");
    for run in 1..=2 {
        home.json(&["jobs"]);
        home.json(&["daemon", "stop"]);
        home.sql("durable.sqlite", "UPDATE schedules SET counted_from = 0");
        wait_for("the draw", || home.json(&["jobs"])["history"].as_array().unwrap().len() == run);
        assert_eq!(drawn(&home), 51);
    }
    assert_eq!(home.json(&["draw"])["feedstocks_drawn"], 10);
}

#[test]
fn a_log_that_our_own_call_leaves_is_never_drawn() {
    let (home, path) = with_claude("");
    home.claude_log(home.state().join("calls/stillroom-call-a1B2c3")).turn("Draft these.", "Done.");
    home.claude_log(home.path()).turn("Why?", "Because.");
    assert_eq!(home.stillroom(&["draw"]).env("PATH", path).json()["turns_selected"], 1);
}

#[test]
fn a_lone_greeting_costs_one_call_unless_work_followed_it() {
    let home = Home::new();
    home.claude_log(home.path()).turn("hello", "Hello.");
    assert_eq!(
        (home.json(&["draw"])["turns_pending"].take(), home.model.calls().len()),
        (json!(0), 1)
    );
    home.claude_log(home.path()).prompt("go on").edit("main.rs").answer("Done.");
    assert_eq!(
        (home.json(&["draw"])["turns_pending"].take(), home.model.calls().len()),
        (json!(0), 3)
    );
}
