//! Who wrote a line, going by the text that edits and commands put into files. Pure.
//!
//! Text survives a squash, which hashes, subjects and times do not. But anyone may write a common
//! line, so one line is believed only if its file has it once, or its neighbours agree.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    path::Path,
    sync::LazyLock,
};

use chrono::TimeDelta;
use itertools::Itertools;
use regex::Regex;
use stillroom::time::Time;

use crate::{
    fs::git::changes::{BlamedLine, Commit, Patch},
    logs::{Event, Kind},
    redact::redact,
    store::history::work::TurnActivity,
};

/// How long before a commit its lines may have been written.
pub const REACH: TimeDelta = TimeDelta::days(30);
/// How many lines to either side are a line's neighbours.
pub const NEIGHBOURS: usize = 10;

/// A shorter line, without its white space, is too common to count in a vote.
const TELLING_BYTES: usize = 12;
/// The share of a commit's new lines that must be traced to sessions, before any but the committer
/// is credited.
const COMMIT_SHARE: f64 = 0.4;
/// The share of a common line's neighbours that its session must have written too.
const NEIGHBOUR_SHARE: f64 = 0.66;
/// If a line has more than `FEW_NEIGHBOURS`, being unique in its file counts only if `KNOWN_SHARE`
/// of them were written by some session.
const FEW_NEIGHBOURS: usize = 5;
const KNOWN_SHARE: f64 = 0.33;
/// git drops fractions of a second.
const EDIT_DELAY: TimeDelta = TimeDelta::seconds(2);
/// A command is logged once it has ended, and may have gone on to commit.
const COMMAND_DELAY: TimeDelta = TimeDelta::minutes(2);

/// Work in the repository, with its events.
pub struct Candidate {
    pub work: TurnActivity,
    /// The edits of files elsewhere have lost their text.
    pub events: Vec<Event>,
}

/// An event that put a line into a file.
#[derive(Clone, Copy)]
pub struct Write<'a> {
    pub work: &'a TurnActivity,
    pub event: usize,
    at: Time,
    delay: TimeDelta,
    /// Whether it named the file's folders as well. It may have been moved since, or be a namesake.
    has_path: bool,
}

/// All writes to one file, by the line.
pub struct Writes<'a>(HashMap<String, Vec<Write<'a>>>);

impl<'a> Writes<'a> {
    /// `paths` are those that the file has had, from the top of the repository.
    pub fn to(paths: &[&Path], candidates: &'a [Candidate]) -> Self {
        let mut writes = HashMap::<_, Vec<_>>::new();
        for Candidate { work, events } in candidates {
            for (number, event) in events.iter().enumerate() {
                let Some((lines, has_path)) = written(event, paths) else { continue };
                let delay = if event.kind == Kind::Edit { EDIT_DELAY } else { COMMAND_DELAY };
                let at = event.at.unwrap_or(work.at);
                for line in lines.into_iter().map(squeezed).filter(|line| !line.is_empty()) {
                    writes.entry(line).or_default().push(Write {
                        work,
                        event: number,
                        at,
                        delay,
                        has_path,
                    });
                }
            }
        }
        Self(writes)
    }

    /// The writes that can have led to a commit's line, the likeliest first: the latest before the
    /// commit was authored, and only then those that an amend may have added.
    fn of(&self, key: &str, commit: Option<&Commit>) -> impl Iterator<Item = Write<'a>> {
        let is_in_time = |write: &Write| {
            commit.is_none_or(|it| {
                (it.authored - REACH..=it.committed.max(it.authored) + write.delay)
                    .contains(&write.at)
            })
        };
        let is_late = |write: &Write| commit.is_some_and(|it| write.at > it.authored + write.delay);
        let writes = self.0.get(key).into_iter().flatten().copied().filter(is_in_time);
        writes.sorted_by_key(|write| (!write.has_path, is_late(write), Reverse(write.at)))
    }
}

/// Whether a command has a here-document, a redirection, `tee`, or an edit in place.
fn writes_a_file(command: &str) -> bool {
    static SIGNS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"<<|\s>>?\s*[^\s&>]|\btee\s|\b(?:sed|perl) -\w*i").expect("a valid pattern")
    });
    // A device is no more a file than `&2` is.
    SIGNS.is_match(&command.replace("/dev/", "&"))
}

/// The lines that an event wrote to a file, and whether it named the whole path.
fn written<'a>(event: &'a Event, paths: &[&Path]) -> Option<(Vec<&'a str>, bool)> {
    let mut names = paths.iter().filter_map(|path| path.file_name()?.to_str());
    let Event { kind, subject, text, .. } = event;
    match kind {
        Kind::Edit if names.clone().any(|name| Path::new(subject).ends_with(name)) => Some((
            text.lines().collect(),
            paths.iter().any(|path| Path::new(subject).ends_with(path)),
        )),
        Kind::Command if names.any(|name| text.contains(name)) && writes_a_file(text) => {
            // A here-document has whole lines, and `echo` or `printf` has them in quotes.
            let quoted =
                ['\'', '"'].into_iter().flat_map(|quote| text.split(quote).skip(1).step_by(2));
            let lines =
                text.lines().chain(quoted.flat_map(|it| it.split(r"\n")).flat_map(str::lines));
            Some((
                lines.collect(),
                paths.iter().any(|path| text.contains(&*path.to_string_lossy())),
            ))
        }
        _ => None,
    }
}

/// A formatter changes white space, and the log may have none.
fn squeezed(line: &str) -> String {
    line.split_whitespace().collect()
}

/// What a line of a file is looked up by. The log's copy is redacted.
fn key(line: &str) -> String {
    squeezed(&redact(line))
}

fn is_telling(key: &str) -> bool {
    key.len() >= TELLING_BYTES && key.contains(char::is_alphanumeric)
}

/// The turns that wrote a commit's new lines, each with how many, and how many there are in all.
///
/// `committer` is the session that is known to have made the commit. Any other is credited if every
/// line is traced, or if [`COMMIT_SHARE`] of them are and it wrote at least two. The session with
/// the most comes first, and within it the turn with the most.
pub fn of_commit<'a>(
    patch: &Patch,
    candidates: &'a [Candidate],
    committer: Option<&str>,
) -> (Vec<(Write<'a>, usize)>, usize) {
    // A line that was only moved or indented is not new.
    let removed: HashSet<_> = patch.removed.iter().map(|line| squeezed(line)).collect();
    let (mut total, mut votes) = (0, Vec::new());
    for file in &patch.files {
        let paths =
            [&file.path].into_iter().chain(&file.renamed_from).map(|it| &**it).collect_vec();
        let writes = Writes::to(&paths, candidates);
        let lines = file.added.iter().map(|line| (squeezed(line), line));
        for (squeezed, line) in lines
            .filter(|(it, _)| is_telling(it) && !removed.contains(it))
            .unique_by(|it| it.0.clone())
        {
            total += 1;
            // Redacting is slow, and seldom changes anything.
            let key = if writes.0.is_empty() || writes.0.contains_key(&squeezed) {
                squeezed
            } else {
                key(line)
            };
            votes.extend(preferring(committer, writes.of(&key, Some(&patch.commit)).collect()));
        }
    }
    let by_session = votes.iter().counts_by(|write| write.work.credited_session.as_str());
    let share = |write: &Write| by_session[write.work.credited_session.as_str()];
    // Together, the sessions of a squash may account for what none does alone.
    let is_explained = votes.len() as f64 >= COMMIT_SHARE * total as f64;
    let is_author = |write: &&Write| {
        let is_all = votes.len() == total && write.has_path;
        Some(write.work.credited_session.as_str()) == committer
            || is_all
            || is_explained && share(write) >= 2
    };
    let by_turn =
        votes.iter().filter(is_author).into_group_map_by(|write| &write.work.credited_turn);
    let turns = by_turn.into_values().map(|writes| (*writes[0], writes.len()));
    (
        turns.sorted_by_key(|(write, count)| Reverse((share(write), *count, write.at))).collect(),
        total,
    )
}

fn preferring<'a>(session: Option<&str>, writes: Vec<Write<'a>>) -> Option<Write<'a>> {
    let own = writes.iter().find(|write| Some(write.work.credited_session.as_str()) == session);
    own.or(writes.first()).copied()
}

/// Some lines of a file, to tell who wrote each.
pub struct Passage<'a> {
    lines: &'a [BlamedLine],
    keys: Vec<String>,
    /// How often the whole file has each line.
    counts: HashMap<String, usize>,
    writes: Writes<'a>,
}

impl<'a> Passage<'a> {
    /// `lines` follow each other, and include the neighbours of those that will be asked about.
    pub fn new(lines: &'a [BlamedLine], whole_file: &str, writes: Writes<'a>) -> Self {
        let keys = lines.iter().map(|line| key(&line.text)).collect();
        Self { lines, keys, counts: whole_file.lines().map(squeezed).counts(), writes }
    }

    /// The write of the line at an index. `committer` is the session that made its commit.
    pub fn writer(&self, at: usize, committer: Option<&str>) -> Option<Write<'a>> {
        if !self.keys[at].contains(char::is_alphanumeric) {
            return None;
        }
        let write = preferring(committer, self.writes_of(at).collect())?;
        let session = write.work.credited_session.as_str();
        let is_unique = self.counts.get(&squeezed(&self.lines[at].text)) == Some(&1);
        let near = at.saturating_sub(NEIGHBOURS)..self.lines.len().min(at + NEIGHBOURS + 1);
        let near = near.filter(|&it| self.is_witness(it, at)).collect_vec();
        let share = |is_it: &dyn Fn(Write) -> bool| {
            let written = near.iter().filter(|&&it| self.writes_of(it).any(is_it));
            written.count() as f64 / near.len().max(1) as f64
        };
        // Someone else's new code may well reuse one line.
        let is_borrowed = || near.len() > FEW_NEIGHBOURS && share(&|_| true) < KNOWN_SHARE;
        let is_sure = Some(session) == committer
            || is_unique && write.has_path && !is_borrowed()
            || share(&|it| it.work.credited_session == session) >= NEIGHBOUR_SHARE;
        is_sure.then_some(write)
    }

    /// For a line that says too little to be looked up: the write of the nearest lines that do, if
    /// those above and below it are one session's.
    pub fn surrounding_writer(&self, at: usize, committer: Option<&str>) -> Option<Write<'a>> {
        if self.keys[at].contains(char::is_alphanumeric) {
            return None;
        }
        let nearest = |side: &mut dyn Iterator<Item = usize>| {
            let side = side
                .take(NEIGHBOURS)
                .take_while(|&it| self.lines[it].commit == self.lines[at].commit);
            side.into_iter()
                .find(|&it| self.is_witness(it, at))
                .map(|it| self.writer(it, committer))
        };
        let sides = [nearest(&mut (0..at).rev()), nearest(&mut (at + 1..self.lines.len()))];
        let writes: Vec<_> = sides.into_iter().flatten().collect::<Option<_>>()?;
        writes
            .first()
            .copied()
            .filter(|_| writes.iter().map(|it| &it.work.credited_session).all_equal())
    }

    fn writes_of(&self, at: usize) -> impl Iterator<Item = Write<'a>> {
        self.writes.of(&self.keys[at], self.lines[at].commit.as_ref())
    }

    /// Whether one line can say who wrote another.
    fn is_witness(&self, one: usize, other: usize) -> bool {
        is_telling(&self.keys[one]) && self.lines[one].commit == self.lines[other].commit
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirection_writes_a_file_unless_it_leads_to_a_device() {
        assert!(
            ["echo a > /data/a.rs", "echo a >> a.rs", "cat > /home/dev/a.rs"]
                .into_iter()
                .all(writes_a_file)
        );
        assert!(
            !["make >> /dev/null", "make >/dev/null 2>&1", "echo a >&2"]
                .into_iter()
                .any(writes_a_file)
        );
    }
}
