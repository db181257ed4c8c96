//! Fuzzing for the tests of parsers: seeded damage to texts that were whole.
//!
//! `PROPTEST_CASES` makes a run longer, and `PROPTEST_RNG_SEED` makes it another.

use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
    test_runner::{Config, RngSeed},
};

/// What means something to JSON, YAML, Markdown, FTS5 or UTF-8.
const TROUBLE: &[&str] = &[
    "\"",
    "'",
    "\\",
    "\\ud83d",
    "\\u0000",
    "{",
    "}",
    "[",
    "]",
    "[[",
    "]]",
    ":",
    ": ",
    ",",
    "null",
    "-1",
    "1e999",
    "\n",
    "\r",
    "\r\n",
    "\t",
    "\0",
    "---\n",
    "- ",
    "#",
    "&a ",
    "*a",
    "*",
    "!!",
    "|",
    ">",
    "(",
    "^",
    " OR ",
    " NEAR(",
    "/",
    "../",
    "_",
    "\u{feff}",
    "\u{301}",
    "İ",
    "ß",
    "ﬃ",
    "金",
    "👍",
    "9999-99-99",
];

pub fn config() -> Config {
    let given = Config { failure_persistence: None, ..Config::default() };
    match given.rng_seed {
        RngSeed::Random => Config { rng_seed: RngSeed::Fixed(1), ..given },
        RngSeed::Fixed(_) => given,
    }
}

/// One of the samples, after a few insertions, cuts and repeats.
pub fn damaged(samples: Vec<Vec<u8>>) -> impl Strategy<Value = Vec<u8>> {
    let insertion = prop_oneof![
        4 => select(TROUBLE).prop_map(|text| text.as_bytes().to_vec()),
        1 => vec(any::<u8>(), 0..3),
    ];
    let edit =
        (any::<Index>(), 0..12_usize, insertion, prop_oneof![9 => Just(1), 1 => 2..300_usize]);
    (any::<Index>(), vec(edit, 1..12)).prop_map(move |(sample, edits)| {
        let mut bytes = sample.get(&samples).clone();
        for (place, cut, insertion, times) in edits {
            let start = place.index(bytes.len() + 1);
            bytes.splice(start..bytes.len().min(start + cut), insertion.repeat(times));
        }
        bytes
    })
}

/// The same, for parsers that take text.
pub fn damaged_text(samples: &[&str]) -> impl Strategy<Value = String> + use<> {
    let samples = samples.iter().map(|text| text.as_bytes().to_vec()).collect();
    damaged(samples).prop_map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}
