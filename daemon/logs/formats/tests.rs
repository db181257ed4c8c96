//! The parsers on recorded logs, and what the tests of each format share.

use std::{collections::BTreeMap, fs, path::Path, sync::LazyLock};

use proptest::{
    prelude::*,
    sample::Index,
    test_runner::{Config, RngSeed},
};
use serde_json::Value;

use super::*;
use crate::logs::{Kind, Starter, Turn, TurnSummary, feedstock_id, turn};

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
pub fn parse(agent: Agent, records: &[Value]) -> Vec<Turn> {
    let log: String = records.iter().map(|record| format!("{record}\n")).collect();
    let (turns, skipped) = parse_pausing(agent, "stem", log.as_bytes(), |_| false);
    assert_eq!(parse_pausing(agent, "stem", log.as_bytes(), |_| true), (turns.clone(), 0));
    assert_eq!(skipped, 0);
    turns
}

pub fn said(turns: &[Turn]) -> Vec<(&str, Option<&str>)> {
    turns
        .iter()
        .map(|turn| TurnSummary::of(&turn.events))
        .map(|it| (it.prompt, it.answer))
        .collect()
}

/// The events that are shown, after the first.
pub fn events(turn: &Turn) -> Vec<(Kind, &str, &str)> {
    let shown = turn.events.iter().filter(|event| event.kind.is_shown()).skip(1);
    shown.map(|event| (event.kind, event.subject.as_str(), event.text.as_str())).collect()
}

pub fn starters(turns: &[Turn]) -> Vec<Starter> {
    turns.iter().map(|turn| turn.started_by).collect()
}

pub fn ids(turns: &[Turn]) -> Vec<&str> {
    turns.iter().map(|turn| turn.id.as_str()).collect()
}

pub fn hash_of(record: &Value) -> String {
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
