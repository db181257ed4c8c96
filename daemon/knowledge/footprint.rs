//! The files that a claim's turn edited, as its Evidence section lists them. Pure.
//!
//! Each comes with a sample of its lines. That is enough to tell later, on any machine and with no
//! index or git history, whether the file is still much the same.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    fmt,
    sync::LazyLock,
};

use regex::Regex;

/// With this many, a file that lost a fifth of its lines is misjudged once in 250 times.
const SAMPLED_LINES: usize = 12;
/// Shorter lines, such as `}` and `end`, survive any rewrite.
const SHORTEST_LINE: usize = 4;

/// Two bytes of the checksum of each of a few lines.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sample(Vec<[u8; 2]>);

/// One item of the list.
#[derive(Debug, PartialEq)]
pub struct Entry {
    /// Relative to the repository, unless it lay outside.
    pub path: String,
    /// None if there was no such file when the claim was made.
    pub sample: Option<Sample>,
}

/// What a file holds now, in the terms of a [`Sample`].
pub struct Lines(HashSet<[u8; 2]>);

impl Sample {
    /// Half of a checksum picks the lines, fairly and repeatably. The other half is kept.
    pub fn of(content: &[u8]) -> Self {
        let checksums: BTreeSet<_> = checksums(content).collect();
        Self(checksums.into_iter().take(SAMPLED_LINES).map(mark).collect())
    }

    /// Whether fewer than half of the sampled lines are left. Additions and moves change nothing.
    pub fn is_mostly_lost(&self, Lines(now): &Lines) -> bool {
        2 * self.0.iter().filter(|mark| now.contains(*mark)).count() < self.0.len()
    }
}

impl Lines {
    pub fn of(content: &[u8]) -> Self {
        Self(checksums(content).map(mark).collect())
    }
}

fn checksums(content: &[u8]) -> impl Iterator<Item = u32> {
    let lines = content.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    lines.filter(|line| line.len() >= SHORTEST_LINE).map(crc32fast::hash)
}

fn mark(checksum: u32) -> [u8; 2] {
    let [_, _, mark @ ..] = checksum.to_be_bytes();
    mark
}

/// The sample is a comment, which Markdown viewers hide.
impl fmt::Display for Entry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "- `{}`", self.path.replace(char::is_control, " "))?;
        self.sample.iter().try_for_each(|Sample(marks)| {
            write!(formatter, " <!-- sample:{} -->", hex::encode(marks.as_flattened()))
        })
    }
}

/// The files that an Evidence section lists. Of two entries for one file, the later counts.
pub fn entries(evidence: &str) -> Vec<Entry> {
    static ITEM: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^[-*+] +`(.+)` *(?:<!-- *sample:((?:[0-9a-f]{4})*) *-->)? *$")
            .expect("the pattern is valid")
    });
    let sample = |digits: regex::Match<'_>| {
        Some(Sample(hex::decode(digits.as_str()).ok()?.as_chunks().0.to_vec()))
    };
    let items = evidence.lines().filter_map(|line| ITEM.captures(line));
    let files: BTreeMap<_, _> =
        items.map(|item| (item[1].to_owned(), item.get(2).and_then(sample))).collect();
    files.into_iter().map(|(path, sample)| Entry { path, sample }).collect()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn file(lines: impl Iterator<Item = u32>, indent: &str, end: &str) -> Vec<u8> {
        lines.flat_map(|n| format!("{indent}let v{n} = f({n});{end}}}{end}").into_bytes()).collect()
    }

    #[test]
    fn only_the_loss_of_most_lines_counts() {
        let sample = Sample::of(&file(0..200, "", "\n"));
        let is_lost = |now: Vec<u8>| sample.is_mostly_lost(&Lines::of(&now));
        assert!(!is_lost(file((0..2000).rev(), "\t", "\r\n")));
        assert!(!is_lost(file(30..230, "", "\n")));
        assert!(is_lost(file(170..370, "", "\n")));
        assert!(is_lost(Vec::new()));
    }

    #[test]
    fn a_sample_in_a_note_keeps_its_meaning_across_releases() {
        let entry = Entry { path: "a".into(), sample: Some(Sample::of(b"123456789\n")) };
        assert_eq!(entry.to_string(), "- `a` <!-- sample:3926 -->");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn an_entry_reads_back(path in "[a-z/ `<>!金-]{1,12}", content in prop::option::of("[a-c\n]{0,99}")) {
            let entry = Entry { path, sample: content.map(|it| Sample::of(it.as_bytes())) };
            prop_assert_eq!(entries(&format!("> - `said`\n\n{entry}")), [entry]);
        }
    }
}
