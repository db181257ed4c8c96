//! The files that a claim's turn edited, as its Evidence section lists them. Pure.
//!
//! Each comes with a sample of its lines. That is enough to tell later, on any machine and with no
//! index or git history, whether the file is still much the same.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    fmt, fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use itertools::Itertools;
use regex::Regex;

use crate::{
    fs::{git, paths::normalize},
    knowledge::{note::Subject, subject::Location},
};

/// With this many, a file that lost a fifth of its lines is misjudged once in 250 times.
const SAMPLED_LINES: usize = 12;
/// Shorter lines, such as `}` and `end`, survive any rewrite.
const SHORTEST_LINE: usize = 4;

/// Two bytes of the checksum of each of a few lines.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sample(Vec<[u8; 2]>);

/// One item of the list.
#[derive(Debug, PartialEq)]
pub struct EditedFile {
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
impl fmt::Display for EditedFile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "- `{}`", self.path.replace(char::is_control, " "))?;
        self.sample.iter().try_for_each(|Sample(marks)| {
            write!(formatter, " <!-- sample:{} -->", hex::encode(marks.as_flattened()))
        })
    }
}

/// The files that an Evidence section lists. Of two entries for one file, the later counts.
pub fn files(evidence: &str) -> Vec<EditedFile> {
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
    files.into_iter().map(|(path, sample)| EditedFile { path, sample }).collect()
}

const LIST_HEADING: &str = " Files edited:";
const MOST_FILES: usize = 20;
/// A larger file is data or generated, and only its existence counts.
pub const LARGEST_FILE: u64 = 512 << 10;

pub enum File {
    Gone,
    /// There, but too large, unreadable or no plain file.
    Unread,
    Read(Vec<u8>),
}

impl File {
    pub fn read(path: &Path, most_bytes: u64) -> Self {
        match path.metadata() {
            Ok(file) if file.is_file() && file.len() <= most_bytes => {
                fs::read(path).map_or(Self::Unread, Self::Read)
            }
            Err(error) if error.kind() != std::io::ErrorKind::PermissionDenied => Self::Gone,
            _ => Self::Unread,
        }
    }
}

/// Ends a line of evidence with the files that its turn edited, if there are any.
/// Those under `top` are named relative to it.
pub fn files_edited(files: &[String], top: Option<&Path>) -> String {
    let entry = |file: &String| {
        let sample = sample(file.as_ref());
        let relative = top.and_then(|top| Path::new(file).strip_prefix(top).ok()?.to_str());
        EditedFile { path: relative.unwrap_or(file).to_owned(), sample }
    };
    let list = files.iter().take(MOST_FILES).map(entry).join("\n");
    if list.is_empty() { list } else { format!("{LIST_HEADING}\n\n{list}") }
}

/// An Evidence section whose files are sampled as they are now. Those that are gone are left out.
pub fn resample(evidence: &str, top: &Path) -> String {
    let renewed = |line: &str| {
        let listed = files(line).pop().and_then(|it| Some((locate(top, &it)?, it)));
        let Some((file, EditedFile { path, .. })) = listed else { return Some(line.to_owned()) };
        sample(&file).map(|sample| EditedFile { path, sample: Some(sample) }.to_string())
    };
    let evidence = evidence.lines().filter_map(renewed).join("\n");
    let lists_none = files(&evidence).is_empty();
    let evidence = if lists_none { evidence.replace(LIST_HEADING, "") } else { evidence };
    evidence.trim_end().to_owned()
}

fn sample(file: &Path) -> Option<Sample> {
    match File::read(file, LARGEST_FILE) {
        File::Gone => None,
        File::Unread => Some(Sample::default()),
        File::Read(content) => Some(Sample::of(&content)),
    }
}

/// The top of a subject's working copy: the caller's, or else the first that an alias names.
pub fn top(subject: &Subject, caller: &Location) -> Option<PathBuf> {
    if let Some(repository) = caller.repository.as_ref().filter(|_| caller.belongs_to(subject)) {
        return Some(repository.top.clone());
    }
    let folder =
        subject.aliases.iter().map(Path::new).find(|it| it.is_absolute() && it.is_dir())?;
    Some(git::discover(folder).map_or_else(|| folder.to_owned(), |repository| repository.top))
}

/// Where a listed file is. One outside the working copy, such as a scratch file, says nothing.
pub fn locate(top: &Path, entry: &EditedFile) -> Option<PathBuf> {
    Some(normalize(&top.join(&entry.path))).filter(|path| path.starts_with(top))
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
        let entry = EditedFile { path: "a".into(), sample: Some(Sample::of(b"123456789\n")) };
        assert_eq!(entry.to_string(), "- `a` <!-- sample:3926 -->");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn an_entry_reads_back(path in "[a-z/ `<>!金-]{1,12}", content in prop::option::of("[a-c\n]{0,99}")) {
            let entry = EditedFile { path, sample: content.map(|it| Sample::of(it.as_bytes())) };
            prop_assert_eq!(files(&format!("> - `said`\n\n{entry}")), [entry]);
        }
    }
}
