//! The turns behind a commit, or behind some lines of a file.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashMap},
    fs,
    ops::RangeInclusive,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use anyhow::{Context, Result};
use chrono::TimeDelta;
use indexmap::IndexMap;
use itertools::Itertools;
use regex::Regex;
use stillroom::{text::counted, time::Time};
use tokio::task::spawn_blocking;

use super::{
    Basis, Finding,
    authorship::{self, Candidate, NEIGHBOURS, Passage, REACH, Write, Writes},
};
use crate::{
    fault::Fault,
    fs::{
        git::changes::{self, BlamedLine, Commit, Patch},
        paths::normalize,
    },
    logs::Kind,
    recall::checkouts::{Checkouts, Surroundings},
    search::turns::naming_any_file,
    store::{
        Store,
        history::{
            events,
            landmarks::{self, CommitMatch, Landmark},
            work::{self, TurnActivity},
        },
    },
};

/// Of a commit with more files, those with the most new lines are looked up.
const MAX_FILES: usize = 50;
/// For a range of lines, at most so many commits are read whole.
const MAX_PATCHES: usize = 3;

/// The turn that ran `git commit` for each of some commits, by the commit's hash.
pub async fn committers(
    store: &Store,
    checkouts: &Checkouts,
    commits: &[&Commit],
) -> Result<HashMap<String, Finding>> {
    let mut matches = landmarks::commits(store, commits).await?;
    let mut holds = HashMap::new();
    // A session that began elsewhere may have committed here. That counts only if both the hash and
    // the subject match.
    matches.retain(|CommitMatch { landmark, has_hash, has_subject, has_time, .. }| {
        let work = &landmark.work;
        *has_hash && *has_subject
            || (*has_hash || *has_subject && *has_time)
                && *holds.entry(work.key).or_insert_with(|| touches(checkouts, work))
    });
    // A turn that only picked, amended or rebased the commit has its hash, but not its time.
    matches.sort_by_key(|it| {
        let distance = (it.landmark.time - commits[it.commit_index as usize].authored).abs();
        (!it.has_time, !it.has_hash, distance)
    });
    let best = matches.into_iter().unique_by(|it| it.commit_index).map(|it| {
        let commit = commits[it.commit_index as usize];
        let (basis, reason) = if it.has_hash {
            (Basis::Hash, format!("it made commit {}", commit.short_hash()))
        } else {
            (
                Basis::Subject,
                format!("it made a commit with the subject and time of {}", commit.short_hash()),
            )
        };
        (commit.hash.clone(), at_landmark(it.landmark, basis, reason))
    });
    Ok(best.collect())
}

/// The turn that committed comes first, and then those that wrote what it committed.
pub async fn of_commit(
    store: &Store,
    checkouts: &Checkouts,
    mut patch: Patch,
) -> Result<Vec<Finding>> {
    let commit = patch.commit.clone();
    let committer = committers(store, checkouts, &[&commit]).await?.into_values().next();
    let session = committer.as_ref().map(|it| it.work.credited_session.clone());

    patch.files.retain(|file| !file.added.is_empty());
    patch.files.sort_by_key(|file| Reverse(file.added.len()));
    patch.files.truncate(MAX_FILES);
    let paths =
        patch.files.iter().flat_map(|file| [&file.path].into_iter().chain(&file.renamed_from));
    let candidates =
        candidates(store, checkouts, paths.collect(), [period(&commit)].into()).await?;
    let vote = move || {
        let (writers, total) = authorship::of_commit(&patch, &candidates, session.as_deref());
        let finding = |(write, count)| {
            let all = counted(total as u64, "new line");
            of_write(write, Basis::Lines, format!("it wrote {count} of the commit's {all}"))
        };
        writers.into_iter().map(finding).collect_vec()
    };
    let mut findings = Vec::from_iter(committer);
    findings.extend(spawn_blocking(vote).await?);
    findings.extend(opener(store, checkouts, &commit).await?);
    Ok(findings)
}

/// The turn that opened the pull request which a commit merges.
async fn opener(store: &Store, checkouts: &Checkouts, commit: &Commit) -> Result<Option<Finding>> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\(#(\d+)\)$|^Merge pull request #(\d+) ").expect("a valid pattern")
    });
    let Some((_, [number])) = NUMBER.captures(&commit.subject).map(|it| it.extract()) else {
        return Ok(None);
    };
    let mut opened = landmarks::pull_requests(store, number).await?.into_iter();
    let reason = format!("it opened pull request #{number}");
    let here = opened
        .find(|it| it.time <= *period(commit).end() && checkouts.contains_place(&it.work.place()));
    Ok(here.map(|it| at_landmark(it, Basis::PullRequest, reason)))
}

/// Returns the commits of the lines as well. The turn with the most lines comes first.
pub async fn of_lines(
    store: &Store,
    file: Surroundings,
    asked: RangeInclusive<usize>,
) -> Result<(Vec<Finding>, Vec<Commit>)> {
    let (path, name) = (file.path.clone(), file.path.display());
    let read = move || std::io::Result::Ok((fs::read(&path)?, fs::metadata(&path)?.modified()?));
    let (bytes, modified) =
        spawn_blocking(read).await?.with_context(|| format!("cannot read {name}"))?;
    let text = String::from_utf8_lossy(&bytes).into_owned();
    let length = text.lines().count();
    if *asked.start() > length {
        let has = counted(length as u64, "line");
        return Err(Fault::Invalid(format!(
            "there is no line {}: {name} has {has}.",
            asked.start()
        ))
        .into());
    }
    let checkouts = file
        .checkouts
        .unwrap_or_else(|| Checkouts::of_folder(file.path.parent().unwrap_or(&file.path)));
    let inside = file.path.strip_prefix(&checkouts.here)?.to_owned();
    let wide = asked.start().saturating_sub(NEIGHBOURS).max(1)
        ..=length.min(asked.end().saturating_add(NEIGHBOURS));
    let lines =
        if checkouts.is_repository() && changes::is_committed(&checkouts.here, &inside).await? {
            changes::blame(&checkouts.here, &inside, wide).await?
        } else {
            let line = |(number, text): (usize, &str)| BlamedLine {
                number,
                text: text.into(),
                commit: None,
                path: inside.clone(),
            };
            (1..).zip(text.lines()).filter(|it| wide.contains(&it.0)).map(line).collect()
        };

    let wanted = lines.iter().filter(|line| asked.contains(&line.number)).collect_vec();
    let commits =
        wanted.iter().filter_map(|it| it.commit.as_ref()).unique_by(|it| &it.hash).collect_vec();
    let committers = committers(store, &checkouts, &commits).await?;
    let saved = Time::from(modified);
    let uncommitted = || saved - REACH..=saved.max(chrono::Utc::now());
    let periods =
        wanted.iter().map(|it| it.commit.as_ref().map_or_else(uncommitted, period)).collect_vec();
    let paths = wanted.iter().map(|it| &it.path).chain([&inside]).unique().cloned().collect_vec();
    let candidates = candidates(store, &checkouts, paths.iter().collect(), periods).await?;
    let commits = commits.into_iter().cloned().collect();
    let attribute = move || {
        let writes = Writes::to(&paths.iter().map(PathBuf::as_path).collect_vec(), &candidates);
        let passage = Passage::new(&lines, &text, writes);
        let wanted = lines.iter().enumerate().filter(|(_, line)| asked.contains(&line.number));
        let attribute = |(at, line): (usize, &BlamedLine)| {
            let hash = line.commit.as_ref().map(|commit| commit.hash.clone());
            let finding =
                of_line(&passage, at, hash.as_ref().and_then(|hash| committers.get(hash)));
            Attribution { number: line.number, hash, finding }
        };
        wanted.map(attribute).collect_vec()
    };
    let mut lines = spawn_blocking(attribute).await?;
    credit_by_commit(store, &checkouts, &mut lines).await?;
    Ok((by_turn(lines), commits))
}

/// A line, its commit, and its turn. The reason is the start of a sentence that ends in the line.
struct Attribution {
    number: usize,
    hash: Option<String>,
    finding: Option<Finding>,
}

fn of_line(passage: &Passage, at: usize, committer: Option<&Finding>) -> Option<Finding> {
    let session = committer.map(|it| it.work.credited_session.as_str());
    if let Some(write) = passage.writer(at, session) {
        return Some(of_write(write, Basis::Lines, "it wrote".into()));
    }
    if let Some(write) = passage.surrounding_writer(at, session) {
        return Some(of_write(write, Basis::Surroundings, "it wrote the code around".into()));
    }
    committer.map(|it| Finding { reason: format!("{}, which has", it.reason), ..it.clone() })
}

/// An edit of part of a line, or by a script, leaves no whole line to look up. Such a line goes to
/// the session that wrote its commit, if only one did.
async fn credit_by_commit(
    store: &Store,
    checkouts: &Checkouts,
    lines: &mut [Attribution],
) -> Result<()> {
    let open = lines.iter().filter(|it| it.finding.is_none()).filter_map(|it| it.hash.clone());
    for hash in open.unique().take(MAX_PATCHES).collect_vec() {
        let mut writers =
            of_commit(store, checkouts, changes::patch(&checkouts.here, &hash).await?).await?;
        writers.retain(|it| it.basis == Basis::Lines);
        let is_one_session = writers.iter().map(|it| &it.work.credited_session).all_equal();
        let Some(writer) = writers.first().filter(|_| is_one_session) else { continue };
        let reason = format!("{}, though not the very text of", writer.reason);
        for line in lines.iter_mut().filter(|it| it.hash.as_ref() == Some(&hash)) {
            line.finding.get_or_insert_with(|| Finding {
                basis: Basis::Surroundings,
                reason: reason.clone(),
                ..writer.clone()
            });
        }
    }
    Ok(())
}

/// One finding for each turn and reason. The turn with the most lines comes first.
fn by_turn(lines: Vec<Attribution>) -> Vec<Finding> {
    let known = lines.into_iter().filter_map(|it| Some((it.finding?, it.number))).collect_vec();
    let totals = known.iter().counts_by(|(it, _)| it.work.credited_turn.clone());
    let mut groups = IndexMap::<_, (Finding, Vec<usize>)>::new();
    for (finding, number) in known {
        let group = (finding.work.credited_turn.clone(), finding.reason.clone());
        groups.entry(group).or_insert((finding, Vec::new())).1.push(number);
    }
    let rank = |it: &Finding| (Reverse(totals[&it.work.credited_turn]), it.basis != Basis::Lines);
    let groups = groups.into_values().sorted_by_key(|(finding, _)| rank(finding));
    groups
        .map(|(it, numbers)| Finding {
            reason: format!("{} {}", it.reason, ranges(&numbers)),
            ..it
        })
        .collect()
}

/// "line 3", or "lines 3-5, 9".
fn ranges(numbers: &[usize]) -> String {
    let range = |run: &[usize]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run.iter().join(""),
    };
    let noun = if numbers.len() == 1 { "line" } else { "lines" };
    format!("{noun} {}", numbers.chunk_by(|a, b| a + 1 == *b).map(range).join(", "))
}

/// The period in which a turn must have begun to have written part of a commit.
fn period(commit: &Commit) -> RangeInclusive<Time> {
    commit.authored - REACH..=commit.committed.max(commit.authored) + TimeDelta::seconds(1)
}

/// The repository's turns from some periods whose edits or commands name one of these files.
async fn candidates(
    store: &Store,
    checkouts: &Checkouts,
    paths: Vec<&PathBuf>,
    periods: Vec<RangeInclusive<Time>>,
) -> Result<Vec<Candidate>> {
    let names =
        paths.iter().filter_map(|path| Some(path.file_name()?.to_string_lossy().into_owned()));
    let names: BTreeSet<_> = names.collect();
    let periods = periods.into_iter().unique().collect_vec();
    let ends = periods.iter().flat_map(|period| [*period.start(), *period.end()]);
    let Some((first, last)) = ends.minmax().into_option().filter(|_| !names.is_empty()) else {
        return Ok(Vec::new());
    };
    let mut works =
        work::matching_in(store, naming_any_file(&names).as_deref(), first..=last).await?;
    works.retain(|work| {
        periods.iter().any(|period| period.contains(&work.at)) && touches(checkouts, work)
    });
    let mut events = events::of_turns(store, &works.iter().map(|it| it.key).collect_vec()).await?;
    let candidate = |work: TurnActivity| {
        let mut events = events.remove(&work.key).unwrap_or_default();
        let edits = events.iter_mut().filter(|event| event.kind == Kind::Edit);
        edits
            .filter(|edit| !is_in(checkouts, &work, &edit.subject))
            .for_each(|edit| edit.text.clear());
        Candidate { work, events }
    };
    Ok(works.into_iter().map(candidate).collect())
}

/// Whether a turn took place in the repository, or edited one of its files.
fn touches(checkouts: &Checkouts, work: &TurnActivity) -> bool {
    checkouts.contains_place(&work.place())
        || work.files.iter().any(|it| is_in(checkouts, work, it))
}

/// Whether a file that a turn edited is in the repository, on this machine or another.
fn is_in(checkouts: &Checkouts, work: &TurnActivity, file: &str) -> bool {
    let file = normalize(Path::new(file));
    if file.ancestors().any(|folder| checkouts.tops.contains(folder)) {
        return work
            .repo_root
            .as_ref()
            .is_none_or(|root| !checkouts.belongs_to_other_repository(root, work.repo.as_deref()));
    }
    work.cwd.as_ref().is_some_and(|cwd| file.starts_with(cwd))
        && checkouts.contains_place(&work.place())
}

fn at_landmark(Landmark { work, number, .. }: Landmark, basis: Basis, reason: String) -> Finding {
    Finding { work, event: Some(number as usize), basis, reason }
}

fn of_write(write: Write, basis: Basis, reason: String) -> Finding {
    Finding { work: write.work.clone(), event: Some(write.event), basis, reason }
}
