//! The turns behind a path, a commit or some lines, with the claims that were drawn from them and
//! the wiki pages on those files. It needs nothing from git but its history.

mod authorship;
mod commits;
mod paths;

use std::{
    ops::RangeInclusive,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use anyhow::Result;
use indexmap::IndexMap;
use itertools::Itertools;
use regex::Regex;
use stillroom::text::cut_end;

use super::{
    abridge,
    checkouts::{self, Surroundings},
    sentences,
};
use crate::{
    almanac::{Almanac, Mention},
    fault::{Fault, Warning},
    fs::{
        git::changes::{self, Commit},
        paths::normalize,
    },
    knowledge::{ClaimFile, Knowledge},
    logs::{Event, Kind},
    store::{
        Store,
        history::{
            events,
            turns::{self, StoredTurn},
            work::{self, TurnActivity},
        },
    },
};

const REQUEST_BYTES: usize = 400;
const ANSWER_BYTES: usize = 600;
const REMARK_BYTES: usize = 400;
/// Of a commit's files, so many are looked for in the wiki.
const MAX_FILES_FOR_PAGES: usize = 20;
/// Of an argument, as an error quotes it.
const QUOTED_BYTES: usize = 200;

pub struct Question<'a> {
    /// The argument, read as a path. It is absolute, and need not exist any more.
    pub path: &'a Path,
    /// The argument as it was typed, and where. With none, it can only be a path.
    pub typed: Option<(&'a str, &'a Path)>,
    pub limit: usize,
    pub include_pending: bool,
}

/// What the argument turned out to be.
pub enum Target {
    Path(PathBuf),
    /// With the commits that they are from.
    Lines(PathBuf, RangeInclusive<usize>, Vec<Commit>),
    Commit(Commit),
}

pub struct Explanation {
    pub target: Target,
    /// For a path the newest first, and otherwise the best.
    pub changes: Vec<CreditedTurn>,
    /// All changes, whatever the limit.
    pub total: usize,
    /// Those that cite any change, whatever the limit.
    pub claims: Vec<ClaimFile>,
    pub pages: Vec<Mention>,
    /// Why the wiki or git's history could not be read.
    pub warnings: Vec<Warning>,
}

pub struct CreditedTurn {
    /// Abridged. Its files are those that were asked about.
    pub turn: StoredTurn,
    /// The sessions that did some of the work on this turn's behalf.
    pub subagents: Vec<String>,
    pub basis: Basis,
    /// The basis, as a sentence for a person.
    pub reason: String,
    /// The agent's last words before it made the change.
    pub said_before: Option<String>,
}

/// How a turn is known to have had a part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    Edit,
    /// git printed the commit's hash in it.
    Hash,
    /// It made a commit with the same subject at the same time, which has been rewritten since.
    Subject,
    /// It wrote the text.
    Lines,
    /// It wrote the text around a line, or the rest of the line's commit.
    Surroundings,
    PullRequest,
}

/// One piece of evidence that a turn made the change.
#[derive(Clone)]
struct Finding {
    work: TurnActivity,
    /// The number of the event that shows it. With none, that is the first edit of the work's files.
    event: Option<usize>,
    basis: Basis,
    reason: String,
}

struct Resolved {
    target: Target,
    findings: Vec<Finding>,
    /// The absolute paths that are concerned.
    files: Vec<PathBuf>,
    /// Whether the disk or git knows the subject.
    exists: bool,
    warnings: Vec<Warning>,
}

pub async fn explain(
    store: &Store,
    knowledge: &Knowledge,
    almanac: &Almanac,
    question: Question<'_>,
) -> Result<Explanation> {
    let Resolved { target, findings, files, exists, mut warnings } =
        resolve(store, &question).await?;
    let mut pages = Vec::new();
    for file in files.iter().take(MAX_FILES_FOR_PAGES) {
        match almanac.pages_mentioning(file).await {
            Ok(found) => pages.extend(found),
            Err(error) => warnings.push(Warning::new("", format!("{error:#}"))),
        }
    }
    if let Some((typed, _)) =
        question.typed.filter(|_| !exists && findings.is_empty() && pages.is_empty())
    {
        let unknown = format!(
            "{:?} is no file, folder or commit here, and no turn or commit had a file of that name. \
             Give a PATH, a PATH:LINE, a PATH:FIRST-LAST or a commit. To look for words, use `stillroom search`.",
            cut_end(typed, QUOTED_BYTES)
        );
        // A script may ask about any file, here or not.
        let names_a_file = Path::new(typed).extension().is_some() && !typed.contains([' ', ':']);
        if !names_a_file {
            return Err(Fault::NotFound(unknown).into());
        }
        warnings.push(Warning::new("", unknown));
    }

    let mut by_turn = IndexMap::<_, Vec<_>>::new();
    for finding in findings {
        by_turn.entry(finding.work.credited_turn.clone()).or_default().push(finding);
    }
    let ids = by_turn.keys().cloned().collect_vec();
    by_turn.truncate(question.limit);
    let listed = turns::by_ids(store, &ids[..by_turn.len()]).await?;
    let keys = by_turn.values().map(|findings| findings[0].work.key).collect_vec();
    let events = events::of_turns(store, &keys).await?;
    let is_a_path = matches!(target, Target::Path(_));
    let change = |mut turn: StoredTurn| {
        let findings = &by_turn[&turn.id];
        let is_concerned = |file: &&String| {
            is_a_path || files.iter().any(|it| it.file_name() == Path::new(file).file_name())
        };
        turn.files = findings
            .iter()
            .flat_map(|it| &it.work.files)
            .filter(is_concerned)
            .unique()
            .cloned()
            .collect();
        abridge(&mut turn, REQUEST_BYTES, ANSWER_BYTES);
        CreditedTurn {
            turn,
            subagents: findings.iter().filter_map(|it| it.work.subagent.clone()).unique().collect(),
            basis: findings[0].basis,
            reason: findings.iter().map(|it| &it.reason).unique().join("; "),
            said_before: events
                .get(&findings[0].work.key)
                .and_then(|it| findings[0].said_before(it)),
        }
    };
    Ok(Explanation {
        changes: listed.into_iter().map(change).collect(),
        total: ids.len(),
        claims: knowledge.citing(&ids, question.include_pending).await?,
        pages: pages.into_iter().unique_by(|page| page.path.clone()).collect(),
        warnings: warnings.into_iter().dedup().collect(),
        target,
    })
}

/// What is on the disk comes first, so a file may have a name like `a:1` or `HEAD`.
async fn resolve(store: &Store, question: &Question<'_>) -> Result<Resolved> {
    let exists = tokio::fs::symlink_metadata(question.path).await.is_ok();
    let Some((typed, cwd)) = question.typed.filter(|_| !exists) else {
        return of_path(store, question.path, exists).await;
    };
    if let Some((file, lines)) = question.path.to_str().and_then(split_lines)
        && tokio::fs::metadata(file).await.is_ok_and(|it| it.is_file())
    {
        return of_lines(store, Path::new(file), lines).await;
    }
    match of_commit(store, typed, cwd).await {
        Ok(Some(resolved)) => Ok(resolved),
        Ok(None) => of_path(store, question.path, false).await,
        // The edits of a deleted file are known without git.
        Err(error) => Some(of_path(store, question.path, false).await?)
            .filter(|it| !it.findings.is_empty())
            .ok_or(error),
    }
}

async fn of_lines(store: &Store, file: &Path, lines: RangeInclusive<usize>) -> Result<Resolved> {
    if *lines.start() == 0 || lines.is_empty() {
        let advice = "lines count from 1, and a range starts with the lower one, as in PATH:10-20.";
        return Err(Fault::Invalid(advice.into()).into());
    }
    let surroundings = checkouts::around(store, file).await?;
    let (findings, commits) = commits::of_lines(store, surroundings, lines.clone()).await?;
    let target = Target::Lines(normalize(file), lines, commits);
    Ok(Resolved {
        target,
        findings,
        files: vec![file.to_owned()],
        exists: true,
        warnings: Vec::new(),
    })
}

async fn of_commit(store: &Store, typed: &str, cwd: &Path) -> Result<Option<Resolved>> {
    let Some(checkouts) = checkouts::around(store, cwd).await?.checkouts else { return Ok(None) };
    let resolved = |commit, findings, files| Resolved {
        target: Target::Commit(commit),
        findings,
        files,
        exists: true,
        warnings: Vec::new(),
    };
    if let Some(hash) = changes::resolve(&checkouts.here, typed).await? {
        let patch = changes::patch(&checkouts.here, &hash).await?;
        let named = patch.files.iter().filter(|file| file.path.file_name().is_some());
        let (commit, files) =
            (patch.commit.clone(), named.map(|it| checkouts.here.join(&it.path)).collect());
        return Ok(Some(resolved(
            commit,
            commits::of_commit(store, &checkouts, patch).await?,
            files,
        )));
    }
    if typed.len() < 7 || !typed.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(None);
    }
    // A log still has the hash of a commit that was squashed, and that git has dropped since.
    let commit = Commit { hash: typed.to_ascii_lowercase(), ..Commit::default() };
    let committer = commits::committers(store, &checkouts, &[&commit]).await?.into_values().next();
    Ok(committer.map(|it| resolved(commit, vec![it], Vec::new())))
}

async fn of_path(store: &Store, path: &Path, exists: bool) -> Result<Resolved> {
    let surroundings = checkouts::around(store, path).await?;
    let (mut revisions, mut warnings) = (Vec::new(), Vec::new());
    if let Surroundings { path, is_folder, checkouts: Some(checkouts) } = &surroundings {
        // Commits from before the first turn only matter to tell a deleted file from a typo.
        let since = if exists {
            Some(work::beginning(store).await?.unwrap_or_else(chrono::Utc::now))
        } else {
            None
        };
        let inside = path.strip_prefix(&checkouts.here)?;
        match changes::revisions(&checkouts.here, inside, *is_folder, since).await {
            Ok(found) => revisions = found,
            Err(error) => warnings
                .push(Warning::new("", format!("renames and commits are left out: {error:#}"))),
        }
    }
    Ok(Resolved {
        target: Target::Path(normalize(path)),
        findings: paths::findings(store, path, surroundings, &revisions).await?,
        files: vec![path.to_owned()],
        exists: exists || !revisions.is_empty(),
        warnings,
    })
}

/// Reads `a:3`, `a:3-9`, git's `a:3,9`, a compiler's `a:3:14` and a link's `a#L3-L9`.
fn split_lines(text: &str) -> Option<(&str, RangeInclusive<usize>)> {
    static LINES: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(.+?)(?::L?|#L)([0-9]+)(?:[-,]L?([0-9]+)|:[0-9]+)?:?$")
            .expect("a valid pattern")
    });
    let found = LINES.captures(text)?;
    let number = |group| Some(found.get(group)?.as_str().parse().unwrap_or(usize::MAX));
    Some((found.get(1)?.as_str(), number(2)?..=number(3).or(number(2))?))
}

impl Finding {
    fn said_before(&self, events: &[Event]) -> Option<String> {
        let is_the_edit =
            |it: &Event| it.kind == Kind::Edit && self.work.files.contains(&it.subject);
        let earlier = events.get(..self.event.or_else(|| events.iter().position(is_the_edit))?)?;
        let remark = earlier.iter().rfind(|event| event.kind == Kind::Reply)?;
        Some(sentences::both_ends(&remark.text, REMARK_BYTES).into_owned())
    }
}
