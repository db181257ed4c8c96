//! The parsers on recorded logs, and on the cases that the recordings lack.

use std::{collections::BTreeMap, fs, path::Path, sync::LazyLock};

use proptest::{
    prelude::*,
    sample::Index,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};

use super::*;

/// Applies changes as the index does.
#[derive(Default)]
struct Turns(BTreeMap<u32, Turn>);

impl Turns {
    fn apply(&mut self, changes: Changes) {
        self.0.retain(|&position, _| changes.withdrawn_from.is_none_or(|from| position < from));
        self.0.extend(changes.turns.into_iter().map(|turn| (turn.position, turn)));
    }
}

/// Parses a log, saving and restoring the parser after each line for which `pause` says so.
fn parse_pausing(
    agent: Agent,
    stem: &str,
    log: &[u8],
    pause: impl Fn(usize) -> bool,
) -> (Vec<Turn>, usize) {
    let (mut parser, mut turns, mut skipped) = (Parser::new(agent, stem), Turns::default(), 0);
    for (number, line) in log.split_inclusive(|&byte| byte == b'\n').enumerate() {
        skipped += usize::from(parser.read_line(line).is_err());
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
    turns.iter().map(|turn| (turn.prompt.as_str(), turn.answer.as_deref())).collect()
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
        let sizes = [0..5_000, 5_000..10_000].map(|numbers| {
            for number in numbers {
                let prompt = user(&format!("{number:05}"), "go on").to_string();
                parser.read_line(prompt.as_bytes()).unwrap();
            }
            assert!(parser.take_changes().turns.len() >= 5_000);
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
            parser.read_line(record.to_string().as_bytes()).unwrap();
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
        assert_eq!(said(&parse(Agent::Codex, &records)), [("Rename it.", Some("Renamed."))]);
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
        assert_eq!(turns[0].files, ["/repo/sub/a.rs", "/repo/sub/b.rs"]);
        assert_eq!(turns[0].commands, ["cat old.log"]);
    }

    #[test]
    fn a_file_name_gives_the_thread() {
        let thread = "01a2acfc-d04e-7eb2-9350-6d9eef58a2aa";
        for stem in [
            format!("rollout-2026-12-25T11-36-23-{thread}"),
            format!("rollout-2026-12-25T11-36-23-{thread}_0-1-2"),
        ] {
            assert_eq!(crate::logs::codex::session_in_name(&stem), thread);
        }
    }
}
