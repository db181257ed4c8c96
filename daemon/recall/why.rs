//! The turns that changed a file, the claims that were drawn from them, and its wiki pages.
//!
//! The text index narrows the turns to those that name the path's end. Each of their files is
//! then compared with the path in every checkout of its repository.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use anyhow::Result;
use indexmap::IndexMap;
use itertools::Itertools;
use tokio::task::spawn_blocking;

use super::{
    abridge,
    checkouts::{self, Checkouts, Surroundings},
};
use crate::{
    almanac::{Almanac, Mention},
    fault::Warning,
    fs::paths::{normalize, resolve_links},
    knowledge::{Filed, Knowledge},
    search::turns::naming_any_file,
    store::{
        Store,
        history::{
            turns::{self, StoredTurn},
            work::{self, Edits},
        },
    },
};

const REQUEST_BYTES: usize = 400;
const ANSWER_BYTES: usize = 600;

pub struct Question<'a> {
    /// A file or a folder. It is absolute, and need not exist any more.
    pub path: &'a Path,
    pub limit: usize,
    pub include_pending: bool,
}

pub struct Explanation {
    /// Newest first.
    pub changes: Vec<Change>,
    /// All changes, whatever the limit.
    pub total: usize,
    /// Those that cite any change, whatever the limit.
    pub claims: Vec<Filed>,
    pub pages: Vec<Mention>,
    /// Why the wiki could not be read.
    pub warning: Option<Warning>,
}

pub struct Change {
    /// Abridged. Its files are those at or under the path.
    pub turn: StoredTurn,
    /// The sessions that made some of the edits on this turn's behalf.
    pub subagents: Vec<String>,
}

pub async fn explain(
    store: &Store,
    knowledge: &Knowledge,
    almanac: &Almanac,
    question: Question<'_>,
) -> Result<Explanation> {
    let target = Target::new(question.path, checkouts::around(store, question.path).await?);
    let expression = naming_any_file(&target.endings);
    let candidates = work::edits_matching(store, expression.as_deref()).await?;
    let mut by_turn = spawn_blocking(move || target.select(candidates)).await?;

    let ids = by_turn.keys().cloned().collect_vec();
    let newest = turns::by_ids(store, &ids[..ids.len().min(question.limit)]).await?;
    let change = |mut turn: StoredTurn| {
        let edits = by_turn.swap_remove(&turn.id).unwrap_or_default();
        turn.files = edits.iter().flat_map(|it| &it.files).unique().cloned().collect();
        abridge(&mut turn, REQUEST_BYTES, ANSWER_BYTES);
        Change { turn, subagents: edits.into_iter().filter_map(|it| it.subagent).collect() }
    };
    let pages = almanac.pages_mentioning(question.path).await;
    Ok(Explanation {
        warning: pages.as_ref().err().map(|error| Warning::new("", format!("{error:#}"))),
        pages: pages.unwrap_or_default(),
        changes: newest.into_iter().map(change).collect(),
        total: ids.len(),
        claims: knowledge.citing(&ids, question.include_pending).await?,
    })
}

/// The ways in which a log may name the path.
struct Target {
    places: BTreeSet<PathBuf>,
    /// One of these is in the name of any file that counts.
    endings: BTreeSet<String>,
    checkouts: Option<Checkouts>,
}

impl Target {
    fn new(given: &Path, Surroundings { path, is_folder, checkouts }: Surroundings) -> Self {
        let inside = checkouts.as_ref().and_then(|it| path.strip_prefix(&it.here).ok());
        let inside = inside.unwrap_or(Path::new("")).to_owned();
        let mut places = BTreeSet::from([normalize(given), path]);
        places.extend(checkouts.iter().flat_map(|it| &it.tops).map(|top| top.join(&inside)));

        // Most edits in any repository are under a `src`, so a folder takes its checkout's name.
        let depth = inside.iter().count() + usize::from(is_folder);
        let ending = |place: &PathBuf| {
            let depth = if place.ends_with(&inside) { depth.max(1) } else { 1 };
            place.iter().tail(depth).map(|name| name.to_string_lossy()).join("/")
        };
        Self { endings: places.iter().map(ending).collect(), places, checkouts }
    }

    /// Keeps the edits of this path, by turn and in their order. Looks at the disk.
    fn select(&self, candidates: Vec<Edits>) -> IndexMap<String, Vec<Edits>> {
        let mut verdicts = HashMap::new();
        let mut by_turn = IndexMap::<_, Vec<_>>::new();
        let is_anothers = |Edits { repo_root, repo, .. }: &Edits| {
            let known = self.checkouts.as_ref().zip(repo_root.as_ref());
            known.is_some_and(|(checkouts, root)| checkouts.is_anothers(root, repo.as_deref()))
        };
        for mut edits in candidates.into_iter().filter(|edits| !is_anothers(edits)) {
            edits.files.retain(|file| {
                *verdicts.entry(file.clone()).or_insert_with(|| self.covers(Path::new(file)))
            });
            if !edits.files.is_empty() {
                by_turn.entry(edits.turn.clone()).or_default().push(edits);
            }
        }
        by_turn
    }

    fn covers(&self, file: &Path) -> bool {
        let is_within = |file: PathBuf| file.ancestors().any(|place| self.places.contains(place));
        file.is_absolute() && (is_within(normalize(file)) || is_within(resolve_links(file)))
    }
}
