//! Counts across history, the ledger, the vault and the budget.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
};

use anyhow::Result;
use chrono::{Local, NaiveDate};
use itertools::Itertools;
use stillroom::time::Time;

use crate::{
    knowledge::{ClaimFile, Knowledge},
    ledger::{Ledger, LedgerPaths},
    store::{
        Store,
        history::tallies::{self, Edited, Spent},
        knowledge::injections,
    },
};

const MAX_FILES: usize = 50;

/// Each list of counts has the largest first.
pub struct Stats {
    pub sessions: u64,
    pub days: BTreeMap<NaiveDate, u64>,
    pub repositories: Vec<(PathBuf, u64)>,
    pub agents: Vec<(&'static str, u64)>,
    pub files: Vec<(File, u64)>,
    pub skills: Vec<(String, u64)>,
    pub claims: Vec<(String, u64)>,
    pub injections: Vec<(Injected, u64)>,
    pub spend: Vec<Spent>,
}

/// A file, in whichever worktree it was edited.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct File {
    /// In the main worktree.
    pub path: PathBuf,
    /// From its repository's folder on.
    pub name: PathBuf,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Injected {
    pub id: String,
    pub statement: String,
    pub last_at: Time,
}

pub async fn gather(
    store: &Store,
    knowledge: &Knowledge,
    ledger: &Ledger,
    place: LedgerPaths,
    since: Time,
) -> Result<Stats> {
    let root = place.root.to_string_lossy().into_owned();
    // If either cannot be read, the last known counts stand, and `status` says why.
    let _ = tokio::join!(knowledge.refreshed_generation(), ledger.refresh(place));
    let (stints, edits, skills, statuses, spend, injections) = tokio::try_join!(
        tallies::stints(store, since),
        tallies::edits(store, since),
        tallies::skills(store, &root, since),
        tallies::claims_by_status(store),
        tallies::spend(store, day_of(since)),
        injections::claim_counts(store, Some(since)),
    )?;
    let counts: HashMap<_, _> =
        injections.into_iter().map(|it| (it.claim, (it.count, it.last_at))).collect();
    let injected = knowledge.known(&counts.keys().cloned().collect()).await?;
    let injected = injected.into_iter().map(|ClaimFile { claim, .. }| {
        let (count, last_at) = counts[&claim.id];
        (Injected { statement: claim.statement().to_owned(), id: claim.id, last_at }, count)
    });
    let mut files = ranked(edits.iter().map(|edited| (File::of(edited), edited.turns)));
    files.truncate(MAX_FILES);
    Ok(Stats {
        sessions: stints.iter().unique_by(|it| (it.agent.name(), &it.session)).count() as u64,
        days: summed(stints.iter().map(|it| (day_of(it.at), it.turns))),
        repositories: ranked(
            stints.iter().filter_map(|it| Some((it.root.clone()?.into(), it.turns))),
        ),
        agents: ranked(stints.iter().map(|it| (it.agent.name(), it.turns))),
        files,
        skills: ranked(skills),
        claims: ranked(statuses),
        injections: ranked(injected),
        spend,
    })
}

pub fn day_of(time: Time) -> NaiveDate {
    time.with_timezone(&Local).date_naive()
}

impl File {
    fn of(Edited { file, root, cwd, .. }: &Edited) -> Self {
        let file = Path::new(file);
        let within = |folder: &Option<String>| file.strip_prefix(folder.as_ref()?).ok();
        // A session in a linked worktree usually starts at its top.
        match root.as_deref().map(Path::new).zip(within(root).or(within(cwd))) {
            Some((root, inside)) => Self {
                path: root.join(inside),
                name: Path::new(root.file_name().unwrap_or_default()).join(inside),
            },
            None => Self { path: file.to_owned(), name: file.to_owned() },
        }
    }
}

fn summed<K: Ord>(counts: impl IntoIterator<Item = (K, u64)>) -> BTreeMap<K, u64> {
    let mut sums = BTreeMap::new();
    counts.into_iter().for_each(|(key, count)| *sums.entry(key).or_default() += count);
    sums
}

fn ranked<K: Ord>(counts: impl IntoIterator<Item = (K, u64)>) -> Vec<(K, u64)> {
    summed(counts).into_iter().sorted_by_key(|&(_, count)| Reverse(count)).collect()
}
