//! The parsers on recorded logs, and on the cases that the recordings lack.

use std::{collections::BTreeMap, fs, path::Path, sync::LazyLock};

use proptest::{
    prelude::*,
    sample::Index,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};

use super::*;
use crate::logs::{
    INJECTION_TAG, Kind, OWN_RUN_MARK, Outcome, Starter, Tokens, Turn, feedstock_id, turn,
};

/// Applies changes as the index does.
#[derive(Default)]
struct Turns(BTreeMap<u32, Turn>);

impl Turns {
    fn apply(&mut self, Changes { withdrawn_from, turns, copied_before, rewound, .. }: Changes) {
        self.0.retain(|&position, _| withdrawn_from.is_none_or(|from| position < from));
        for turn in turns {
            let earlier = self.0.remove(&turn.position).unwrap_or_default();
            assert_eq!(earlier.events.len(), turn.earlier_events as usize);
            let events = [earlier.events, turn.events].concat();
            let rewound = turn.rewound || earlier.rewound;
            self.0.insert(turn.position, Turn { events, rewound, earlier_events: 0, ..turn });
        }
        for (position, turn) in &mut self.0 {
            turn.copied |= copied_before.is_some_and(|end| *position < end);
            turn.rewound |= rewound.iter().any(|positions| positions.contains(position));
        }
    }
}

/// Parses a log, saving and restoring the parser after each line for which `pause` says so.
pub fn parse_pausing(
    agent: Agent,
    stem: &str,
    log: &[u8],
    pause: impl Fn(usize) -> bool,
) -> (Vec<Turn>, usize) {
    let (mut parser, mut turns, mut skipped) = (Parser::new(agent, stem), Turns::default(), 0);
    for (number, line) in log.split_inclusive(|&byte| byte == b'\n').enumerate() {
        skipped += usize::from(parser.read_line(number as i64 + 1, line).is_err());
        if pause(number) {
            turns.apply(parser.take_changes());
            parser = serde_json::from_str(&serde_json::to_string(&parser).unwrap()).unwrap();
        }
    }
    turns.apply(parser.take_changes());
    (turns.0.into_values().collect(), skipped)
}

/// Also checks that pausing after every line changes nothing.
fn parse(agent: Agent, records: &[Value]) -> Vec<Turn> {
    let log: String = records.iter().map(|record| format!("{record}\n")).collect();
    let (turns, skipped) = parse_pausing(agent, "stem", log.as_bytes(), |_| false);
    assert_eq!(parse_pausing(agent, "stem", log.as_bytes(), |_| true), (turns.clone(), 0));
    assert_eq!(skipped, 0);
    turns
}

fn said(turns: &[Turn]) -> Vec<(&str, Option<&str>)> {
    turns.iter().map(|turn| Outcome::of(&turn.events)).map(|it| (it.prompt, it.answer)).collect()
}

/// The events that are shown, after the first.
fn events(turn: &Turn) -> Vec<(Kind, &str, &str)> {
    let shown = turn.events.iter().filter(|event| event.kind.is_shown()).skip(1);
    shown.map(|event| (event.kind, event.subject.as_str(), event.text.as_str())).collect()
}

fn starters(turns: &[Turn]) -> Vec<Starter> {
    turns.iter().map(|turn| turn.started_by).collect()
}

fn ids(turns: &[Turn]) -> Vec<&str> {
    turns.iter().map(|turn| turn.id.as_str()).collect()
}

fn hash_of(record: &Value) -> String {
    turn::fallback_id(record.to_string().as_bytes())
}

/// The agent, file stem and bytes of each recorded log.
pub static SAMPLES: LazyLock<Vec<(Agent, String, Vec<u8>)>> = LazyLock::new(|| {
    let sample = |agent: Agent, entry: walkdir::DirEntry| {
        let stem = entry.file_name().to_str()?.strip_suffix(".jsonl")?;
        Some((agent, stem.to_owned(), fs::read(entry.path()).unwrap()))
    };
    let of_agent = |agent: Agent| {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples").join(agent.name());
        walkdir::WalkDir::new(folder)
            .sort_by_file_name()
            .into_iter()
            .filter_map(move |entry| sample(agent, entry.unwrap()))
    };
    Agent::ALL.into_iter().flat_map(of_agent).collect()
});

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_parser_resumes_anywhere(sample: Index, pauses: [bool; 32]) {
        let (agent, stem, log) = sample.get(&SAMPLES);
        let whole = parse_pausing(*agent, stem, log, |_| false);
        prop_assert!(!whole.0.is_empty() && whole.1 == 0);
        prop_assert_eq!(parse_pausing(*agent, stem, log, |line| pauses[line % 32]), whole);
    }

    #[test]
    fn a_torn_record_ahead_of_a_whole_one_costs_nothing_else(sample: Index, line: Index, cut: Index) {
        let (agent, stem, log) = sample.get(&SAMPLES);
        let mut lines: Vec<_> = log.split_inclusive(|&byte| byte == b'\n').map(<[u8]>::to_vec).collect();
        let line = line.get_mut(&mut lines);
        let torn = line[..=cut.index(line.len() - 2)].to_vec();
        line.splice(..0, torn);
        let (turns, skipped) = parse_pausing(*agent, stem, &lines.concat(), |_| false);
        prop_assert_eq!(skipped, 1);
        prop_assert_eq!(turns, parse_pausing(*agent, stem, log, |_| false).0);
    }
}

proptest! {
    #![proptest_config(crate::mutation::config())]

    #[test]
    fn fuzz_a_damaged_log_never_panics_and_still_resumes_anywhere(
        log in crate::mutation::damaged(SAMPLES.iter().map(|(.., log)| log.clone()).collect()),
        pauses: [bool; 32],
    ) {
        for agent in Agent::ALL {
            let whole = parse_pausing(agent, "log", &log, |_| false);
            prop_assert_eq!(parse_pausing(agent, "log", &log, |line| pauses[line % 32]), whole);
        }
    }
}

#[test]
fn gemini_keeps_a_prompt_that_failed_and_hides_a_secret_answer() {
    let ask = json!({
        "id": "c", "name": "ask_user", "status": "success",
        "args": {"questions": [{"question": "What is the database password?"}]},
        "result": [{"functionResponse": {"response": {"output": r#"{"answers":{"0":"hunter2"}}"#}}}],
    });
    let clear =
        json!({"id": "d", "name": "write_todos", "status": "success", "args": {"todos": []}});
    let prompts = ["System: Ubuntu. It fails", "/srv/a.py crashes"];
    let turns = parse(
        Agent::Gemini,
        &[
            json!({"sessionId": "s", "projectHash": "p"}),
            json!({"id": "1", "type": "user", "content": prompts[0]}),
            json!({"id": "2", "type": "gemini", "model": "m", "content": "", "toolCalls": [ask, clear]}),
            json!({"id": "3", "type": "user", "content": prompts[1]}),
            json!({"id": "4", "type": "error", "content": "Quota exceeded"}),
        ],
    );
    assert_eq!(said(&turns), prompts.map(|prompt| (prompt, None)));
    assert_eq!(Outcome::of(&turns[0].events).inputs, ["[REDACTED]"]);
    assert!(events(&turns[0]).contains(&(Kind::Task, "", "No tasks.")));
}

#[test]
fn feedstock_ids_are_knowbrews() {
    let (session, turn) =
        ("f5abe3f2-13c5-414d-83eb-daefe962b69c", "628ca2d2-d9dc-4684-a2f8-1cb1b2fcb37e");
    assert_eq!(feedstock_id(Agent::Claude, session, turn), "fs-e503bbc5beb247402ad724464602da29");
}

mod claude {
    use super::*;

    fn user(id: &str, content: impl Into<Value>) -> Value {
        json!({"type": "user", "uuid": id, "sessionId": "s", "message": {"content": content.into()}})
    }

    fn reply(text: &str) -> Value {
        json!({"type": "assistant", "message": {"stop_reason": "end_turn", "content": [{"type": "text", "text": text}]}})
    }

    #[test]
    fn a_mid_turn_message_is_one_turn_however_it_is_logged() {
        let queue = json!({"type": "queue-operation", "reason": "absorbed_mid_turn", "content": "also this"});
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
        let turns = parse(
            Agent::Claude,
            &[&history[..], &history[..2], &[user("a", "other words")]].concat(),
        );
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
        let refusal =
            "The user doesn't want to proceed. To tell you how to proceed, the user said:\n";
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
        assert_eq!(Outcome::of(&turn.events).commands, ["make"]);
    }

    #[test]
    fn an_answer_is_redacted_by_its_question() {
        let answers = json!({"What is the database password?": "hunter2", "Which store?": "Redis"});
        let more = json!({"toolUseResult": {"answers": answers}});
        let turn = one_turn(&[call("AskUserQuestion", json!({}), json!({}), more)]);
        assert_eq!(Outcome::of(&turn.events).inputs, ["[REDACTED]", "Redis"]);
    }

    #[test]
    fn typed_words_beside_or_like_a_wrapper_are_kept() {
        let block = |text| json!({"type": "text", "text": text});
        let feed = "<channel><title>Feed</title></channel> why does this fail?";
        let compact = "<command-name>/compact</command-name><command-args>keep the zebra notes</command-args>";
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
        let report =
            json!({"toolUseResult": {"status": "completed", "content": [{"text": "Found."}]}});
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
        assert_eq!(
            said(&turns),
            [("first", None), ("also this", Some("both done")), ("later", None)]
        );
    }

    #[test]
    fn each_turn_says_who_started_it() {
        let mut relayed = user("c", "<channel source=\"chat\">\nfrom my phone\n</channel>");
        relayed["isMeta"] = true.into();
        let peer = "Another session sent a message:\n<teammate-message id=\"x\">\nDone.\n</teammate-message>";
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
            format!(
                "Implement the following plan:\n\n{plan}\n\nUser feedback on this plan: gently"
            ),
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
        let rewound: Vec<_> =
            parse(Agent::Claude, &records).iter().map(|turn| turn.rewound).collect();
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
            Err(Unread::Unknown("voice".into()))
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
        let line =
            b"\0\0{\"type\":\"user\",\"message\":{\"content\":\"cut \\ud83d \xff here\"}}\r\n";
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
}

mod codex {
    use super::*;

    fn record(kind: &str, payload: Value) -> Value {
        json!({"timestamp": "2026-01-01T00:00:00Z", "type": kind, "payload": payload})
    }

    fn prompt(text: &str) -> Value {
        record("event_msg", json!({"type": "user_message", "message": text}))
    }

    fn item(role: &str, text: &str) -> Value {
        record(
            "response_item",
            json!({"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}),
        )
    }

    #[test]
    fn a_rollout_without_events_is_read_from_its_items() {
        let records = [
            item("user", "<environment_context><cwd>/repo</cwd></environment_context>"),
            item("developer", "hook context"),
            item("user", "Why?"),
            item("assistant", "Because."),
            item("user", "And?"),
        ];
        let turns = parse(Agent::Codex, &records);
        assert_eq!(said(&turns), [("Why?", Some("Because.")), ("And?", None)]);
        assert_eq!(turns[0].session.cwd.as_deref(), Some("/repo"));
    }

    #[test]
    fn a_payload_may_come_before_its_type() {
        let payload = json!({"message": "Why?", "type": "user_message"});
        let turns = parse(Agent::Codex, &[json!({"payload": payload, "type": "event_msg"})]);
        assert_eq!(said(&turns), [("Why?", None)]);
    }

    #[test]
    fn a_subagents_turn_keeps_its_id_when_its_prompt_is_logged_twice() {
        let header = record("session_meta", json!({"id": "s", "source": {"subagent": "review"}}));
        let turns = parse(Agent::Codex, &[header, item("user", "Review"), prompt("Review")]);
        assert_eq!(ids(&turns), ["delegated"]);
    }

    #[test]
    fn a_prompt_event_overrules_the_items_before_it() {
        let records = [
            item("user", "<new_wrapper/>"),
            item("user", "Why?"),
            prompt("Why?"),
            item("user", "<other/>"),
        ];
        assert_eq!(said(&parse(Agent::Codex, &records)), [("Why?", None)]);
    }

    #[test]
    fn an_id_is_not_final_while_its_event_may_follow() {
        let fragile = |records: &[Value]| parse(Agent::Codex, records)[0].has_fragile_id();
        assert!(!fragile(&[item("user", "Why?")]));
        assert!(fragile(&[item("user", "Why?"), prompt("Why?")]));
        assert!(fragile(&[item("user", "Why?"), item("assistant", "Because.")]));
    }

    #[test]
    fn ids_follow_knowbrews_rules() {
        let context = record("turn_context", json!({"turn_id": "t"}));
        let message =
            json!({"type": "UserMessage", "content": [{"type": "text", "text": "steer again"}]});
        let paginated =
            record("event_msg", json!({"type": "item_completed", "turn_id": "t", "item": message}));
        let turns = parse(
            Agent::Codex,
            &[context.clone(), prompt("start"), context, prompt("steer"), paginated],
        );
        assert_eq!(ids(&turns), ["t", &hash_of(&prompt("steer")), "t.2"]);
    }

    #[test]
    fn editor_state_and_stock_reviews_are_not_a_persons_words() {
        let records = [
            prompt(
                "# Context from my IDE setup:\n\n## Open tabs:\n- a.rs\n\n## My request for Codex:\nRename it.",
            ),
            item("assistant", "Renamed."),
            prompt(
                "Review the code changes introduced by commit abc123. Provide prioritized, actionable findings.",
            ),
            item("assistant", "No findings."),
        ];
        let turns = parse(Agent::Codex, &records);
        assert_eq!(said(&turns[..1]), [("Rename it.", Some("Renamed."))]);
        assert_eq!(starters(&turns), [Starter::Person, Starter::Harness]);
    }

    #[test]
    fn a_person_may_write_much_as_codex_does() {
        for text in [
            "Review the code changes introduced by commit abc123 for locking.",
            "## Context\nPostgres.\n## My request:\nMigrate.",
        ] {
            assert_eq!(said(&parse(Agent::Codex, &[prompt(text)])), [(text, None)]);
        }
    }

    #[test]
    fn only_a_patchs_own_output_counts_as_an_edit() {
        let call = |id, command: Value| {
            let arguments = json!({"command": command, "workdir": "sub"}).to_string();
            record(
                "response_item",
                json!({"type": "function_call", "name": "shell", "call_id": id, "arguments": arguments}),
            )
        };
        let output = |id, path| {
            let output = format!("Success. Updated the following files:\nM {path}\n");
            record(
                "response_item",
                json!({"type": "function_call_output", "call_id": id, "output": output}),
            )
        };
        let records = [
            record("session_meta", json!({"id": "s", "cwd": "/repo"})),
            prompt("Move it."),
            call("1", json!(["bash", "-lc", "cat old.log"])),
            output("1", "quoted.rs"),
            call(
                "2",
                json!([
                    "apply_patch",
                    "*** Begin Patch\n*** Update File: a.rs\n*** Move to: b.rs\n"
                ]),
            ),
            output("2", "b.rs"),
        ];
        let turns = parse(Agent::Codex, &records);
        assert_eq!(Outcome::of(&turns[0].events).files, ["/repo/sub/a.rs", "/repo/sub/b.rs"]);
        assert_eq!(Outcome::of(&turns[0].events).commands, ["cat old.log"]);
    }

    fn event(payload: Value) -> Value {
        record("event_msg", payload)
    }

    fn call(name: &str, arguments: Value, output: &str) -> [Value; 2] {
        let call = json!({"type": "function_call", "name": name, "call_id": "c", "arguments": arguments.to_string()});
        let output = json!({"type": "function_call_output", "call_id": "c", "output": output});
        [call, output].map(|payload| record("response_item", payload))
    }

    #[test]
    fn a_failure_is_known_from_its_exit_code_even_if_that_comes_later() {
        let calls = [
            call(
                "exec_command",
                json!({"cmd": "make"}),
                "Process running with session ID 7\nOutput:\ncc a.c",
            ),
            call(
                "write_stdin",
                json!({"session_id": 7}),
                "Process exited with code 2\nOutput:\nno rule",
            ),
            call(
                "shell",
                json!({"command": ["ls"]}),
                r#"{"output":"gone","metadata":{"exit_code":1}}"#,
            ),
            call(
                "request_user_input",
                json!({}),
                r#"{"answers":{"q":{"answers":["Blue","user_note: for now"]}}}"#,
            ),
            call("wait_agent", json!({}), r#"{"status":{"id":{"completed":"Found."}}}"#),
            call("close_agent", json!({}), r#"{"previous_status":{"completed":"Found."}}"#),
        ];
        let turns = parse(Agent::Codex, &[&[prompt("Go")], calls.as_flattened()].concat());
        let expected = [
            (Kind::Command, "", "make"),
            (Kind::Failure, "make", "no rule"),
            (Kind::Command, "", "ls"),
            (Kind::Failure, "ls", "gone"),
            (Kind::Input, "", "Blue"),
            (Kind::Input, "", "for now"),
            (Kind::Report, "", "Found."),
        ];
        assert_eq!(events(&turns[0]), expected);
    }

    #[test]
    fn a_goal_is_one_turn_however_many_rounds_it_takes() {
        let round = |id: &str, reply: &str| {
            [
                event(json!({"type": "task_started", "turn_id": id})),
                item(
                    "user",
                    "<codex_internal_context source=\"goal\"><objective>port it</objective></codex_internal_context>",
                ),
                event(json!({"type": "agent_message", "message": reply})),
                event(json!({"type": "task_complete"})),
            ]
        };
        let before = [prompt("Hi"), event(json!({"type": "task_complete"}))];
        let goal =
            [event(json!({"type": "thread_goal_updated", "goal": {"objective": "port it"}}))];
        let beat = [prompt("<heartbeat><instructions>Check.</instructions></heartbeat>")];
        let records =
            [&before[..], &goal, &round("1", "Half."), &goal, &round("2", "All."), &beat].concat();
        let turns = parse(Agent::Codex, &records);
        assert_eq!(said(&turns), [("Hi", None), ("port it", Some("All.")), ("Check.", None)]);
        assert_eq!(starters(&turns), [Starter::Person, Starter::Person, Starter::Scheduler]);
    }

    #[test]
    fn a_prompts_item_is_filed_under_its_own_turn_whether_it_comes_first_or_last() {
        let records = [
            item("user", "one"),
            prompt("one"),
            item("user", "two"),
            prompt("two"),
            prompt("three"),
            item("user", "three"),
        ];
        for (turn, word) in parse(Agent::Codex, &records).iter().zip(["one", "two", "three"]) {
            assert_eq!(turn.events.iter().map(|event| &event.text).collect::<Vec<_>>(), [word; 2]);
        }
    }

    #[test]
    fn a_file_name_gives_the_thread() {
        let thread = "01a2acfc-d04e-7eb2-9350-6d9eef58a2aa";
        for stem in [
            format!("rollout-2026-12-25T11-36-23-{thread}"),
            format!("rollout-2026-12-25T11-36-23-{thread}_0-1-2"),
        ] {
            assert_eq!(crate::logs::formats::codex::session_in_name(&stem), thread);
        }
    }
}
