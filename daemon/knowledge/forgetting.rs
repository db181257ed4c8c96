//! The vault's part in `forget`. The index says which notes to read, and their files decide: it
//! holds neither the text of sync tools' copies nor that of withheld feedstocks.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use anyhow::Result;
use chrono::Utc;
use itertools::Itertools;

use super::{
    Claim, ClaimFile, Knowledge,
    note::{Parse, sections},
    vault::{Edit, Vault, scan, stem},
};
use crate::{
    fs::{conflicts, files, front_matter::Fields},
    origin::origins,
    privacy::{Blocklist, Provenance},
    store::{
        history::turns::Feedstock,
        knowledge::{
            distillations, families,
            vault::{self as sql, Folder},
            withheld,
        },
    },
};

/// The notes that rest on some turns.
#[derive(Default)]
pub struct CitingNotes {
    pub feedstocks: Vec<PathBuf>,
    /// Claims that have no other evidence, and are deleted.
    pub claims: Vec<ClaimFile>,
    /// Claims that have other evidence too. They lose their quotes from the turns.
    pub trimmed: Vec<ClaimFile>,
    /// Documents that cite a deleted claim. The next distill writes them from what is left.
    pub documents: Vec<PathBuf>,
    /// Broken claims that name the turns. Only a person can tell what else they hold.
    pub broken: Vec<PathBuf>,
    /// Claims that only have to drop their link to one that goes.
    successors: Vec<ClaimFile>,
    /// The ids and file names of the turns, and of the claims that go.
    names: HashSet<String>,
}

impl Knowledge {
    /// `turns` are feedstock ids, and `feedstocks` the paths that the index has for them.
    pub async fn notes_resting_on(
        &self,
        blocklist: &Blocklist,
        turns: HashSet<String>,
        feedstocks: Vec<PathBuf>,
    ) -> Result<CitingNotes> {
        let mut notes = CitingNotes { feedstocks, names: turns, ..CitingNotes::default() };
        let refreshed = self.index.refresh_all(&self.vault()).await;
        if let Err(error) = &refreshed {
            tracing::warn!("cannot index the vault before forgetting: {error:#}");
        }
        let paths = withheld::unindexed_feedstocks(&self.store).await?;
        let read = |path: String| (read_feedstock(path.as_ref()), PathBuf::from(path));
        let others =
            self.vault().blocking(move |_| Ok(paths.into_iter().map(read).collect_vec())).await?;
        let folders = others.iter().filter_map(|(it, _)| it.as_ref()?.cwd.as_deref());
        let origins = origins(&self.store, folders.unique().collect()).await?;
        for (feedstock, path) in &others {
            let id = feedstock.as_ref().map_or_else(|| original_name(path), |it| it.id.clone());
            let is_blocked = |it| blocklist.blocks(&Provenance::of_feedstock(it, &origins));
            if notes.names.contains(&id) || feedstock.as_ref().is_some_and(is_blocked) {
                notes.names.insert(id);
                notes.feedstocks.push(path.clone());
            }
        }
        notes.feedstocks = notes.feedstocks.into_iter().sorted().dedup().collect();
        notes.names.extend(notes.feedstocks.iter().map(|path| stem(path)));
        let claims = match refreshed {
            Ok(()) => self.claims_near(&notes.names).await?,
            Err(_) => self.vault().blocking(|vault| paths_in(vault, Folder::Knowledge)).await?,
        };
        self.vault().blocking(move |vault| notes.with_claims_and_documents(vault, claims)).await
    }

    /// The notes of the claims that cite some turns, of their families, and those that are broken.
    async fn claims_near(&self, turns: &HashSet<String>) -> Result<Vec<PathBuf>> {
        let citing = families::citing(&self.store, &turns.iter().collect_vec()).await?;
        let mut notes = families::notes(&self.store, &citing).await?;
        notes.extend(sql::broken_in(&self.store, Folder::Knowledge).await?);
        Ok(notes.into_iter().map(|note| note.path.into()).collect())
    }

    /// Makes all of the changes or none.
    pub async fn erase(&self, notes: &CitingNotes) -> Result<()> {
        let claims = notes.claims.iter().map(|it| &it.path);
        // Feedstocks go last: while they are there, their claims are withheld and can be found.
        let deleted = notes.documents.iter().chain(claims).chain(&notes.feedstocks);
        let revise = |ClaimFile { path, claim }: &ClaimFile| {
            let after = without(claim.clone(), &notes.names);
            Edit::note(path.clone(), Some(claim.clone()), Some(after))
        };
        let revised = notes.trimmed.iter().chain(&notes.successors).map(revise);
        let gone =
            notes.claims.iter().map(|it| &it.claim).filter(|it| notes.names.contains(&it.id));
        let mut edits = self.save_lines_without(&notes.documents, &gone.collect_vec()).await?;
        edits.extend(revised.chain(deleted.cloned().map(Edit::delete)));
        let ids = notes.claims.iter().map(|it| &it.claim.id).collect_vec();
        distillations::drop_unfinished_citing(&self.store, &ids).await?;
        self.vault().commit(edits).await
    }

    /// Takes what was erased out of the index, and withholds what could not be.
    pub async fn reindex_after_erasing(&self, is_all_erased: bool) -> Result<()> {
        if !is_all_erased {
            self.index.invalidate_stamps().await?;
        }
        self.index.refresh_all(&self.vault()).await
    }
}

impl CitingNotes {
    /// This blocks.
    fn with_claims_and_documents(mut self, vault: &Vault, claims: Vec<PathBuf>) -> Result<Self> {
        let mut others = Vec::new();
        let mut unreadable = Vec::new();
        for (path, text) in texts(claims) {
            let Ok(claim) = Claim::parse(&original_name(&path), &text) else {
                unreadable.push((path, text));
                continue;
            };
            let cited = claim.feedstocks.iter().filter(|id| self.names.contains(*id)).count();
            let list = match cited {
                0 => &mut others,
                _ if cited == claim.feedstocks.len() => &mut self.claims,
                _ => &mut self.trimmed,
            };
            list.push(ClaimFile { path, claim });
        }
        // A claim stays if its original does, and a copy that predates other evidence just goes.
        let kept: HashSet<_> = self
            .trimmed
            .iter()
            .chain(&others)
            .filter(|it| !is_a_copy(&it.path))
            .map(|it| it.claim.id.clone())
            .collect();
        let gone = self.claims.iter().filter(|it| !kept.contains(&it.claim.id));
        self.names.extend(gone.flat_map(|it| [it.claim.id.clone(), stem(&it.path)]));
        let names = &self.names;
        self.claims.extend(self.trimmed.extract_if(.., |it| is_a_copy(&it.path)));
        others.retain(|it| {
            !is_a_copy(&it.path) && it.claim.supersedes.iter().any(|id| names.contains(id))
        });
        self.successors = others;

        let is_citing =
            |(_, text): &(PathBuf, String)| links(text).any(|name| names.contains(name));
        self.broken = unreadable.into_iter().filter(is_citing).map(|(path, _)| path).collect();
        let documents = texts(paths_in(vault, Folder::Documents)?).filter(is_citing);
        self.documents = documents.map(|(path, _)| path).collect();
        Ok(self)
    }
}

fn paths_in(vault: &Vault, folder: Folder) -> Result<Vec<PathBuf>> {
    Ok(scan::list(&vault.folder(folder))?.into_iter().map(|entry| entry.path).collect())
}

fn texts(paths: Vec<PathBuf>) -> impl Iterator<Item = (PathBuf, String)> {
    let paths = paths.into_iter().sorted().dedup();
    paths.filter_map(|path| files::read_text(&path).ok().map(|text| (path, text)))
}

fn read_feedstock(path: &Path) -> Option<Feedstock> {
    let text = files::read_text(path).ok()?;
    Feedstock::parse(&Fields::parse(&text).ok()?.0.text("id").ok()??, &text).ok()
}

fn is_a_copy(path: &Path) -> bool {
    let stem = stem(path);
    let is_named_by_id = stem.starts_with("kn-") && original_name(path) != stem;
    conflicts::is_marked(&stem) || is_named_by_id
}

/// A file's stem without what a sync tool may have added to an id.
fn original_name(path: &Path) -> String {
    stem(path).split([' ', '.', '(', '_']).next().unwrap_or_default().to_owned()
}

/// All that may be a note's name: each word, and the target of each `[[folder/name|label]]`.
fn links(text: &str) -> impl Iterator<Item = &str> {
    let targets = text.split("[[").skip(1).filter_map(|rest| rest.split([']', '|', '#']).next());
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '-');
    targets.filter_map(|target| target.rsplit('/').next()).chain(words)
}

/// A claim without its links to these notes, and without what it quotes from them.
fn without(mut claim: Claim, names: &HashSet<String>) -> Claim {
    claim.feedstocks.retain(|id| !names.contains(id));
    claim.supersedes.retain(|id| !names.contains(id));
    if claim.established_by.as_ref().is_some_and(|id| names.contains(id)) {
        claim.established_by = claim.feedstocks.first().cloned();
    }
    // A piece of evidence is a quote, a line that names its turn, and a list of files.
    let paragraphs = claim.sections().evidence.split("\n\n").collect_vec();
    let pieces = paragraphs.chunk_by(|one, next| one.starts_with('>') || next.starts_with("- `"));
    let is_cited =
        |piece: &&[&str]| piece.iter().any(|it| links(it).any(|name| names.contains(name)));
    if pieces.clone().any(|piece| is_cited(&piece)) {
        let evidence = pieces.filter(|piece| !is_cited(piece)).flatten().join("\n\n");
        claim.body = sections::replace(&claim.body, sections::EVIDENCE, &evidence);
    }
    Claim { updated: Utc::now(), ..claim }
}
