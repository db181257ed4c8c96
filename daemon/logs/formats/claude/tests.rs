//! The cases that the recordings of Claude Code's logs lack.

use serde_json::{Value, json};
use stillroom::agents::Agent;

use crate::logs::{
    INJECTION_TAG, Kind, OWN_RUN_MARK, Parser, Starter, Tokens, Turn, TurnSummary,
    formats::{
        LineError,
        tests::{events, hash_of, ids, parse, parse_pausing, said, starters},
    },
    turn,
};

fn user(id: &str, content: impl Into<Value>) -> Value {
    json!({"type": "user", "uuid": id, "sessionId": "s", "message": {"content": content.into()}})
}

fn reply(text: &str) -> Value {
    json!({"type": "assistant", "message": {"stop_reason": "end_turn", "content": [{"type": "text", "text": text}]}})
}

#[test]
fn a_mid_turn_message_is_one_turn_however_it_is_logged() {
    let queue =
        json!({"type": "queue-operation", "reason": "absorbed_mid_turn", "content": "also this"});
    let attached = json!({"type": "attachment", "uuid": "b", "attachment": {"type": "queued_command", "prompt": "also this"}});
    for (middle, id) in [
        (vec![queue.clone(), attached.clone()], "b".to_owned()),
        (vec![attached.clone(), queue.clone()], "b".to_owned()),
        (vec![attached], "b".to_owned()),
        (vec![queue.clone()], hash_of(&queue)),
    ] {
        let turns = parse(
            Agent::Claude,
            &[vec![user("a", "first")], middle, vec![reply("both done")]].concat(),
        );
        assert_eq!(said(&turns), [("first", None), ("also this", Some("both done"))]);
        assert_eq!(ids(&turns), ["a", &id]);
    }
}

#[test]
fn records_written_twice_count_once_and_words_typed_twice_count_twice() {
    let history = [user("a", "go on"), reply("one"), user("b", "go on"), reply("two")];
    let turns =
        parse(Agent::Claude, &[&history[..], &history[..2], &[user("a", "other words")]].concat());
    assert_eq!(
        said(&turns),
        [("go on", Some("one")), ("go on", Some("two")), ("other words", None)]
    );
    assert_eq!(ids(&turns), ["a", "b", "a.2"]);
}

#[test]
fn an_unlabelled_slash_command_counts_only_if_the_model_answers() {
    let command = |id, name| {
        user(id, format!("<command-name>{name}</command-name><command-args>x</command-args>"))
    };
    let output = user("o", "<local-command-stdout>set</local-command-stdout>");
    let turns = parse(
        Agent::Claude,
        &[command("a", "/model"), output, command("b", "/fix"), reply("fixed")],
    );
    assert_eq!(said(&turns), [("/fix x", Some("fixed"))]);
}

#[test]
fn injected_text_is_no_part_of_a_prompt() {
    let injection = format!("<{INJECTION_TAG}>\nUse tabs.\n</{INJECTION_TAG}>");
    let records = [
        user("a", injection.clone()),
        user("b", "<system-reminder>be brief</system-reminder>"),
        user(
            "c",
            format!(
                "<ide_opened_file>a.rs</ide_opened_file>{injection} Why?\n<system-reminder>x</system-reminder>"
            ),
        ),
    ];
    assert_eq!(said(&parse(Agent::Claude, &records)), [("Why?", None)]);
}

#[test]
fn a_stop_hook_ends_a_turn_and_odd_tool_input_costs_nothing() {
    let blocks = json!([{"type": "text", "text": "Done."}, {"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": ["ls"]}}]);
    let records = [
        user("a", "Go"),
        json!({"type": "assistant", "message": {"content": blocks}}),
        json!({"type": "system", "subtype": "stop_hook_summary"}),
    ];
    let turns = parse(Agent::Claude, &records);
    assert_eq!((said(&turns), turns[0].finished), (vec![("Go", Some("Done."))], true));
}

/// A call, and its result with any further keys.
fn call(tool: &str, input: Value, result: Value, more: Value) -> [Value; 2] {
    let call = json!({"type": "tool_use", "id": "t", "name": tool, "input": input});
    let mut block = json!({"type": "tool_result", "tool_use_id": "t"});
    block.as_object_mut().unwrap().extend(result.as_object().unwrap().clone());
    let mut record = json!({"type": "user", "message": {"content": [block]}});
    record.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    [json!({"type": "assistant", "message": {"content": [call]}}), record]
}

fn one_turn(calls: &[[Value; 2]]) -> Turn {
    let records = [&[user("a", "Go")], calls.as_flattened()].concat();
    let [turn] = parse(Agent::Claude, &records).try_into().unwrap();
    turn
}

#[test]
fn what_a_person_types_within_a_turn_is_kept_without_the_words_around_it() {
    let refusal = "The user doesn't want to proceed. To tell you how to proceed, the user said:\n";
    let refused = |reason: &str| {
        let result = json!({"is_error": true, "content": format!("{refusal}{reason}")});
        call("Bash", json!({"command": "rm -r a"}), result, json!({}))
    };
    let answers =
        json!({"answers": {"Which?": "Blue"}, "annotations": {"Which?": {"notes": "for now"}}});
    let mut beside = call("Read", json!({}), json!({}), json!({}));
    let blocks = beside[1]["message"]["content"].as_array_mut().unwrap();
    blocks.push(json!({"type": "text", "text": "and be quick"}));
    let turn = one_turn(&[
        refused("use grams\n\nNote: The user's next message may contain a correction."),
        refused("The user wants to clarify these questions."),
        call("AskUserQuestion", json!({}), json!({}), json!({"toolUseResult": answers})),
        beside,
    ]);
    let typed = ["use grams", "Blue", "for now", "and be quick"];
    assert_eq!(events(&turn), typed.map(|text| (Kind::Input, "", text)));
}

#[test]
fn a_long_failure_keeps_its_errors_and_an_interrupted_command_is_kept() {
    let bash = |output: String| {
        let result = json!({"content": output, "is_error": true});
        call("Bash", json!({"command": "make"}), result, json!({}))
    };
    let passes = "ok pkg\n".repeat(300);
    let turn = one_turn(&[bash(format!("{passes}error: wombat\n{passes}"))]);
    assert!(events(&turn).contains(&(Kind::Errors, "", "error: wombat")));
    let turn = one_turn(&[bash("[Request interrupted by user for tool use]".into())]);
    assert_eq!(TurnSummary::of(&turn.events).commands, ["make"]);
}

#[test]
fn an_answer_is_redacted_by_its_question() {
    let answers = json!({"What is the database password?": "hunter2", "Which store?": "Redis"});
    let more = json!({"toolUseResult": {"answers": answers}});
    let turn = one_turn(&[call("AskUserQuestion", json!({}), json!({}), more)]);
    assert_eq!(TurnSummary::of(&turn.events).inputs, ["[REDACTED]", "Redis"]);
}

#[test]
fn typed_words_beside_or_like_a_wrapper_are_kept() {
    let block = |text| json!({"type": "text", "text": text});
    let feed = "<channel><title>Feed</title></channel> why does this fail?";
    let compact =
        "<command-name>/compact</command-name><command-args>keep the zebra notes</command-args>";
    let printed = "<local-command-stdout>Done</local-command-stdout>";
    let turns = parse(
        Agent::Claude,
        &[
            user("1", feed),
            user("2", r#"<channel source="a">one</channel><channel source="a">two</channel>"#),
            user("3", json!([block(printed), block("go on")])),
            user("4", compact),
            user("5", printed),
        ],
    );
    assert_eq!(said(&turns), [(feed, None), ("one\n\ntwo", None), ("go on", None)]);
    assert!(events(&turns[2]).contains(&(Kind::Shell, "", "/compact keep the zebra notes")));
}

#[test]
fn errors_plans_and_added_lines_are_kept_and_other_output_is_not() {
    let shell = |command: &str, output: &str, failed: bool| {
        // Long enough for the line to be searched for what nothing reads.
        let padding = json!({"padding": "p".repeat(600)});
        call(
            "Bash",
            json!({"command": command}),
            json!({"content": output, "is_error": failed}),
            padding,
        )
    };
    let edit = json!({"file_path": "/a.rs", "old_string": "one", "new_string": "one\ntwo"});
    let report = json!({"toolUseResult": {"status": "completed", "content": [{"text": "Found."}]}});
    let turn = one_turn(&[
        shell("make", "cc a.c\nwarning: unused b", false),
        shell("cat log", "error: only quoted", false),
        shell("stillroom search x", "error: from an earlier turn", true),
        shell("make test", "1 of 2 went wrong", true),
        shell("git commit", "[main 1a2b3c4] Add two", false),
        call("Edit", edit.clone(), json!({"is_error": true, "content": "no match"}), json!({})),
        call("Edit", edit, json!({}), json!({})),
        call("ExitPlanMode", json!({"plan": "First this."}), json!({}), json!({})),
        call("Agent", json!({"description": "Look", "prompt": "Find it."}), json!({}), report),
    ]);
    let expected = [
        (Kind::Command, "", "make"),
        (Kind::Errors, "", "warning: unused b"),
        (Kind::Command, "", "cat log"),
        (Kind::Command, "", "stillroom search x"),
        (Kind::Command, "", "make test"),
        (Kind::Failure, "make test", "1 of 2 went wrong"),
        (Kind::Command, "", "git commit"),
        (Kind::Commit, "1a2b3c4", "Add two"),
        (Kind::Failure, "Edit /a.rs", "no match"),
        (Kind::Edit, "/a.rs", "two"),
        (Kind::Plan, "", "First this."),
        (Kind::Delegation, "Look", "Find it."),
        (Kind::Report, "", "Found."),
    ];
    assert_eq!(events(&turn), expected);
}

#[test]
fn a_message_that_only_the_queue_has_is_a_turn_and_a_notification_is_none() {
    let queue = |operation, content: Option<&str>| json!({"type": "queue-operation", "operation": operation, "content": content});
    let records = [
        user("a", "first"),
        queue("enqueue", Some(r#"{"task_id":"b1","description":"a background job"}"#)),
        queue("enqueue", Some("taken back")),
        queue("popAll", Some("taken back")),
        queue("enqueue", Some("/model")),
        queue("enqueue", Some("also this")),
        queue("remove", None),
        queue("remove", None),
        reply("both done"),
        queue("enqueue", Some("later")),
        queue("dequeue", None),
        user("b", "later"),
    ];
    let turns = parse(Agent::Claude, &records);
    assert_eq!(said(&turns), [("first", None), ("also this", Some("both done")), ("later", None)]);
}

#[test]
fn each_turn_says_who_started_it() {
    let mut relayed = user("c", "<channel source=\"chat\">\nfrom my phone\n</channel>");
    relayed["isMeta"] = true.into();
    let peer =
        "Another session sent a message:\n<teammate-message id=\"x\">\nDone.\n</teammate-message>";
    let goal = "<command-name>/goal</command-name><command-args>tidy</command-args>";
    let records = [
        user("a", "<scheduled-task name=\"n\">Check.</scheduled-task>"),
        user("m", peer),
        reply("Checked."),
        user("b", peer),
        reply("Thanks."),
        relayed,
        user("d", goal),
        user("o", "<local-command-stdout>Goal set</local-command-stdout>"),
        reply("Tidied."),
    ];
    let turns = parse(Agent::Claude, &records);
    let prompts: Vec<_> = said(&turns).into_iter().map(|(prompt, _)| prompt).collect();
    assert_eq!(prompts, ["Check.", "Done.", "from my phone", "/goal tidy"]);
    assert_eq!(
        starters(&turns),
        [Starter::Scheduler, Starter::Agent, Starter::Person, Starter::Person]
    );
    assert_eq!(events(&turns[0])[0], (Kind::Notice, "", "Done."));
}

#[test]
fn an_accepted_plan_is_the_agents_and_feedback_on_it_the_persons() {
    let plan = "# Tidy up\n\nMove everything.";
    let mut record = user(
        "a",
        format!("Implement the following plan:\n\n{plan}\n\nUser feedback on this plan: gently"),
    );
    record["planContent"] = plan.into();
    let turns = parse(Agent::Claude, &[record]);
    assert_eq!(said(&turns), [("Implement the following plan: Tidy up\n\ngently", None)]);
    assert_eq!(events(&turns[0]), [(Kind::Plan, "", plan)]);
}

#[test]
fn a_prompt_that_follows_an_earlier_record_rewinds_all_since() {
    let after = |id, parent: &str| {
        let mut record = user(id, id);
        record["parentUuid"] = parent.into();
        record
    };
    let records =
        [user("a", "a"), after("b", "1"), after("c", "2"), after("d", "1"), after("e", "3")];
    let rewound: Vec<_> = parse(Agent::Claude, &records).iter().map(|turn| turn.rewound).collect();
    assert_eq!(rewound, [false, true, true, false, false]);
}

#[test]
fn a_message_is_counted_once_and_the_last_branch_stands() {
    let part = |id, output, branch| {
        let usage =
            json!({"input_tokens": 1, "cache_read_input_tokens": 9, "output_tokens": output});
        let message =
            json!({"id": id, "usage": usage, "content": [{"type": "text", "text": "So."}]});
        json!({"type": "assistant", "gitBranch": branch, "message": message})
    };
    let mut next = user("b", "Next");
    next["gitBranch"] = "third".into();
    let records = [
        user("a", "Go"),
        part("m", 1, "first"),
        part("m", 5, "first"),
        part("n", 2, "second"),
        next,
    ];
    let turn = &parse(Agent::Claude, &records)[0];
    assert_eq!(turn.tokens, Tokens { input_tokens: 20, output_tokens: 7 });
    assert_eq!(turn.place.branch.as_deref(), Some("second"));
}

#[test]
fn text_in_a_record_of_a_new_type_is_reported() {
    let read = |record: Value| {
        Parser::new(Agent::Claude, "stem").read_line(1, record.to_string().as_bytes())
    };
    assert_eq!(
        read(json!({"type": "voice", "said": "keep it in grams"})),
        Err(LineError::Unknown("voice".into()))
    );
    assert_eq!(read(json!({"type": "voice", "volume": "low"})), Ok(()));
}

#[test]
fn our_own_runs_yield_nothing() {
    let mut prompt = user("a", "a task of ours");
    prompt["entrypoint"] = OWN_RUN_MARK.into();
    assert_eq!(parse(Agent::Claude, &[prompt]), []);
}

#[test]
fn half_characters_and_nuls_do_not_cost_a_prompt() {
    let line = b"\0\0{\"type\":\"user\",\"message\":{\"content\":\"cut \\ud83d \xff here\"}}\r\n";
    let (turns, skipped) = parse_pausing(Agent::Claude, "stem", line, |_| false);
    assert_eq!((said(&turns), skipped), (vec![("cut \u{fffd} \u{fffd} here", None)], 0));
    assert_eq!(turns[0].id, turn::fallback_id(&line[..line.len() - 2]));
}

#[test]
fn the_saved_state_stops_growing() {
    let mut parser = Parser::new(Agent::Claude, "stem");
    let sizes = [0..2_000, 2_000..4_000].map(|numbers| {
        for number in numbers {
            let prompt = user(&format!("{number:05}"), "go on").to_string();
            parser.read_line(1, prompt.as_bytes()).unwrap();
        }
        assert!(parser.take_changes().turns.len() >= 2_000);
        serde_json::to_string(&parser).unwrap().len()
    });
    assert!(sizes[1] < sizes[0] * 11 / 10, "{sizes:?}");
}

#[test]
fn the_saved_state_holds_no_secret() {
    let call = json!({"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "PASSWORD=hunter22 make"}});
    let mut parser = Parser::new(Agent::Claude, "stem");
    for record in [
        user("a", "use PASSWORD=hunter22"),
        json!({"type": "assistant", "message": {"content": [call]}}),
    ] {
        parser.read_line(1, record.to_string().as_bytes()).unwrap();
    }
    let state = serde_json::to_string(&parser).unwrap();
    assert!(state.contains("[REDACTED] make") && !state.contains("hunter22"), "{state}");
}
