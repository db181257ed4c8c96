//! Deriving and recognising together: however a log is read, each row is admitted once.

use proptest::{
    prelude::*,
    sample::Index,
    test_runner::{Config, RngSeed},
};

use super::*;
use crate::{ledger::held::Held, logs::tests::SAMPLES};

/// Reads a log as if it went idle, and the daemon restarted, after each line that `pause` picks.
fn admitted(
    held: &mut Held,
    (agent, stem, log): &(Agent, String, Vec<u8>),
    pause: impl Fn(usize) -> bool,
) -> Vec<Row> {
    let setting = Setting { path: Path::new(stem), skills: &Skills::default() };
    let (mut deriver, mut candidates) = (Deriver::new(*agent, stem), Vec::new());
    for (number, line) in log.split_inclusive(|&byte| byte == b'\n').enumerate() {
        candidates.extend(deriver.read_line(number as i64 + 1, line, &setting));
        if pause(number) {
            candidates.extend(deriver.waiting(&setting));
            deriver = Deriver::restore(&serde_json::to_string(&deriver).unwrap()).unwrap();
        }
    }
    candidates.extend(deriver.waiting(&setting));
    candidates.iter().filter_map(|candidate| held.admit(candidate, |_| false)).collect()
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
        // Until its first answer, a `--fork-session` log cannot be told from a new session.
        let unmarked_fork = sample.1.starts_with("90d17462");
        let undisturbed = admitted(&mut Held::default(), sample, |_| false);
        let mut held = Held::default();
        let paused = admitted(&mut held, sample, |line| pauses[line % 32] && !unmarked_fork);

        prop_assert!(!undisturbed.is_empty());
        prop_assert_eq!(started_turns(&paused), started_turns(&undisturbed));
        prop_assert_eq!(admitted(&mut held, sample, |_| false).len(), 0);
    }
}
