//! Asks `git` which commit made what. A commit's body is never read.

use std::{
    collections::{HashMap, HashSet},
    ops::{ControlFlow, RangeInclusive},
    path::{Path, PathBuf},
};

use anyhow::Result;
use stillroom::time::Time;

use super::history::run_split;

/// Of a larger commit, the rest is not read.
const MAX_DIFF_LINES: usize = 50_000;
/// Starts with a character that no path and no line of a diff starts with.
const FORMAT: &str = "--format=/%H %at %ct %s";
/// Whatever the person's settings are. No program that the repository names is run.
const PLAIN_LOG: [&str; 7] = [
    "log",
    "--no-show-signature",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--root",
    FORMAT,
];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Commit {
    pub hash: String,
    /// A rebase or an amend keeps this time, and moves the other.
    pub authored: Time,
    pub committed: Time,
    pub subject: String,
}

/// What a commit did. A merge has no files.
#[derive(Debug, Default, PartialEq)]
pub struct Patch {
    pub commit: Commit,
    pub files: Vec<ChangedFile>,
    /// From any file.
    pub removed: HashSet<String>,
}

#[derive(Debug, Default, PartialEq)]
pub struct ChangedFile {
    /// From the top, like all paths here.
    pub path: PathBuf,
    pub renamed_from: Option<PathBuf>,
    pub added: Vec<String>,
}

/// A commit to a path.
pub struct Revision {
    pub commit: Commit,
    pub renamed_from: Option<PathBuf>,
}

/// A line of the working tree, and where it came from.
#[derive(Debug, PartialEq)]
pub struct BlamedLine {
    pub number: usize,
    pub text: String,
    /// With none, it is not committed yet.
    pub commit: Option<Commit>,
    /// The file's name in that commit.
    pub path: PathBuf,
}

impl Commit {
    fn parse(line: &str) -> Option<Self> {
        let mut fields = line.strip_prefix('/')?.splitn(4, ' ');
        let hash = fields.next()?.to_owned();
        let (authored, committed) = (time(fields.next()?), time(fields.next()?));
        Some(Self { hash, authored, committed, subject: fields.next()?.to_owned() })
    }

    pub fn short_hash(&self) -> &str {
        self.hash.get(..7).unwrap_or(&self.hash)
    }
}

/// The hash of the commit that a name stands for, if it stands for one.
pub async fn resolve(top: &Path, name: &str) -> Result<Option<String>> {
    if name.contains(char::is_control) {
        return Ok(None);
    }
    // Unlike `rev-parse`, this tells an unknown name from a failure, and takes no option from it.
    let (arguments, mut hash) = (["cat-file", "--batch-check=%(objectname)"], None);
    let read = |line: &str| {
        hash = line.bytes().all(|byte| byte.is_ascii_hexdigit()).then(|| line.to_owned());
        ControlFlow::Break(())
    };
    read_text(top, &arguments, &format!("{name}^{{commit}}\n"), b'\n', read).await?;
    Ok(hash)
}

pub async fn patch(top: &Path, hash: &str) -> Result<Patch> {
    let options = ["-1", "-U0", "-M", "--no-prefix", "--no-relative", hash, "--"];
    let (mut reader, mut count) = (PatchReader::default(), 0);
    let read = |line: &str| {
        reader.read(line);
        count += 1;
        if count < MAX_DIFF_LINES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    read_text(top, &[&PLAIN_LOG[..], &options].concat(), "", b'\n', read).await?;
    Ok(reader.patch)
}

/// The commits to a file or a folder since a time, newest first. A file is followed through renames.
pub async fn revisions(
    top: &Path,
    path: &Path,
    is_folder: bool,
    since: Option<Time>,
) -> Result<Vec<Revision>> {
    let (since, path) =
        (since.map(|it| format!("--since={}", it.to_rfc3339())), path.to_string_lossy());
    let mut arguments =
        [&PLAIN_LOG[..], &["-z", "--no-merges", "--ignore-missing", "HEAD"]].concat();
    arguments.extend(since.as_deref());
    if !is_folder {
        arguments.extend(["--follow", "--name-status"]);
    }
    arguments.extend(["--", if path.is_empty() { "." } else { &path }]);

    let (mut revisions, mut is_after_rename) = (Vec::<Revision>::new(), false);
    let read = |item: &str| {
        if let Some(commit) = Commit::parse(item) {
            revisions.push(Revision { commit, renamed_from: None });
        } else if item.starts_with("\nC") {
            // What a file was copied from has a history of its own.
            return ControlFlow::Break(());
        } else if let Some(revision) = revisions.last_mut().filter(|_| is_after_rename) {
            revision.renamed_from = Some(item.into());
        }
        is_after_rename = item.starts_with("\nR");
        ControlFlow::Continue(())
    };
    read_text(top, &arguments, "", 0, read).await?;
    Ok(revisions)
}

/// Whether the checked-out commit has a file.
pub async fn is_committed(top: &Path, path: &Path) -> Result<bool> {
    let (name, mut kind) = (format!("HEAD:{}\0", path.to_string_lossy()), String::new());
    let read = |line: &str| {
        line.clone_into(&mut kind);
        ControlFlow::Break(())
    };
    read_text(top, &["cat-file", "-z", "--batch-check=%(objecttype)"], &name, b'\n', read).await?;
    Ok(kind == "blob")
}

/// The file must be committed, and have those lines.
pub async fn blame(
    top: &Path,
    path: &Path,
    lines: RangeInclusive<usize>,
) -> Result<Vec<BlamedLine>> {
    let (range, path) = (format!("-L{},{}", lines.start(), lines.end()), path.to_string_lossy());
    let arguments = ["blame", "--line-porcelain", "--no-textconv", &range, "--", &path];
    let mut reader = BlameReader::default();
    let read = |line: &str| {
        reader.read(line);
        ControlFlow::Continue(())
    };
    read_text(top, &arguments, "", b'\n', read).await?;
    Ok(reader.lines)
}

async fn read_text(
    top: &Path,
    arguments: &[&str],
    input: &str,
    separator: u8,
    mut read: impl FnMut(&str) -> ControlFlow<()>,
) -> Result<()> {
    let read = |item: &[u8]| read(&String::from_utf8_lossy(item));
    run_split(top, arguments, input.as_bytes(), separator, read).await
}

fn time(seconds: &str) -> Time {
    // Within the range that is stored, so that no sum with it overflows.
    Time::from_timestamp_nanos(seconds.parse::<i64>().unwrap_or(0).saturating_mul(1_000_000_000))
}

#[derive(Default)]
struct PatchReader {
    patch: Patch,
    /// Past a file's header, `+++` is a line that starts with two pluses.
    is_in_hunks: bool,
}

impl PatchReader {
    fn read(&mut self, line: &str) {
        let Patch { commit, files, removed } = &mut self.patch;
        if line.starts_with("diff ") {
            files.push(ChangedFile::default());
            self.is_in_hunks = false;
        }
        let Some(file) = files.last_mut() else {
            return Commit::parse(line).into_iter().for_each(|parsed| *commit = parsed);
        };
        self.is_in_hunks |= line.starts_with("@@");
        if self.is_in_hunks {
            file.added.extend(line.strip_prefix('+').map(str::to_owned));
            removed.extend(line.strip_prefix('-').map(str::to_owned));
        } else if let Some(former) = line.strip_prefix("rename from ") {
            file.renamed_from = Some(former.into());
        } else if let Some(path) =
            ["--- ", "+++ ", "rename to "].iter().find_map(|start| line.strip_prefix(start))
            && path != "/dev/null"
        {
            file.path = path.trim_end_matches('\t').into();
        }
    }
}

#[derive(Default)]
struct BlameReader {
    lines: Vec<BlamedLine>,
    /// The hash and the line's number, which open each line's header, and the rest of that.
    opening: Option<(String, usize)>,
    header: HashMap<String, String>,
}

impl BlameReader {
    fn read(&mut self, line: &str) {
        let (key, value) = line.split_once(' ').unwrap_or((line, ""));
        if let Some(text) = line.strip_prefix('\t') {
            let (hash, number) = self.opening.take().unwrap_or_default();
            let mut field = |name: &str| self.header.remove(name).unwrap_or_default();
            let commit = hash.contains(|digit| digit != '0').then(|| Commit {
                hash,
                authored: time(&field("author-time")),
                committed: time(&field("committer-time")),
                subject: field("summary"),
            });
            let path = field("filename").into();
            self.lines.push(BlamedLine { number, text: text.to_owned(), commit, path });
        } else if self.opening.is_none() {
            let number = value.split(' ').nth(1).and_then(|number| number.parse().ok());
            self.opening = Some((key.to_owned(), number.unwrap_or_default()));
        } else {
            self.header.insert(key.to_owned(), value.to_owned());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_that_look_like_headers_stay_lines() {
        let diff = "/1a2b 10 20 Move it\n\ndiff --git a b c\nrename from a\nrename to b c\n--- a\n\
                    +++ b c\t\n@@ -1 +1,2 @@\n--- old\n+++ new\n+/3c4d 1 2 No\n\
                    diff --git d d\n--- d\n+++ /dev/null\n@@ -1 +0,0 @@\n-gone";
        let mut reader = PatchReader::default();
        diff.lines().for_each(|line| reader.read(line));
        let Patch { commit, files, removed } = reader.patch;
        assert_eq!((&*commit.subject, commit.committed.timestamp()), ("Move it", 20));
        let added = vec!["++ new".into(), "/3c4d 1 2 No".into()];
        let moved = ChangedFile { path: "b c".into(), renamed_from: Some("a".into()), added };
        assert_eq!(files, [moved, ChangedFile { path: "d".into(), ..ChangedFile::default() }]);
        assert_eq!(removed, ["-- old".to_owned(), "gone".to_owned()].into());
    }
}
