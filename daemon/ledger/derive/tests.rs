//! Deriving and recognising together: however a log is read, each row is admitted once.

use proptest::{
    prelude::*,
    sample::Index,
    test_runner::{Config, RngSeed},
};

use super::*;
use crate::{
    ledger::dedup::ExistingRows,
    logs::formats::tests::{SAMPLES, parse_pausing},
};

/// Reads a log as if it went idle, and the daemon restarted, after each event that `pause` picks.
fn admitted(
    existing: &mut ExistingRows,
    (agent, stem, log): &(Agent, String, Vec<u8>),
    pause: impl Fn(usize) -> bool,
) -> Vec<Row> {
    let context = DeriveContext {
        path: Path::new(stem),
        skills: &Skills::default(),
        modified: Time::MAX_UTC,
    };
    let (mut deriver, mut candidates) = (Deriver::new(*agent), Vec::new());
    for turn in parse_pausing(*agent, stem, log, |_| false).0 {
        for (number, event) in turn.events.chunks(1).enumerate() {
            candidates.extend(deriver.read(&(&turn).into(), event, &context));
            if pause(number) {
                candidates.extend(deriver.waiting(&context));
                deriver = serde_json::from_str(&serde_json::to_string(&deriver).unwrap()).unwrap();
            }
        }
    }
    candidates.extend(deriver.waiting(&context));
    candidates.iter().filter_map(|candidate| existing.admit(candidate.clone(), |_| false)).collect()
}

fn started_turns(rows: &[Row]) -> Vec<i64> {
    let starts = rows.iter().filter(|row| row.text("entry_kind") == Some("session_start"));
    starts.filter_map(|row| row.number("source_turn_index")).collect()
}

proptest! {
    #![proptest_config(Config { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn pauses_never_double_a_start_and_a_second_reading_adds_nothing(sample: Index, pauses: [bool; 32]) {
        let sample = sample.get(&SAMPLES);
        let undisturbed = admitted(&mut ExistingRows::default(), sample, |_| false);
        let mut existing = ExistingRows::default();
        let paused = admitted(&mut existing, sample, |line| pauses[line % 32]);

        prop_assert!(!undisturbed.is_empty());
        prop_assert_eq!(started_turns(&paused), started_turns(&undisturbed));
        prop_assert_eq!(admitted(&mut existing, sample, |_| false).len(), 0);
    }
}
