//! Writes a repository's approved claims into a block of its `AGENTS.md`, for teammates, and reads
//! such blocks back, so that no session is given a claim twice.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use itertools::Itertools;
use stillroom::{agents::Agent, marked_block, text::one_line};

use super::guidance;
use crate::{
    fault::Fault,
    fs::{
        files::{self, if_found},
        git,
        paths::resolve_links,
    },
    knowledge::{Knowledge, Status},
    redact::redact,
    store::knowledge::{shared_claims, vault::ClaimFilter},
};

pub(super) const BLOCK: &str = "stillroom-claims";
const USUAL_FILE: &str = "AGENTS.md";
const OPENING: &str = "<!-- `stillroom export` rewrites this block. Keep your own text outside it. -->\n\
                       ## Learned in earlier sessions\n";

pub struct Export {
    pub file: PathBuf,
    pub claims: u64,
    /// Lines that someone else exported, and that stay.
    pub kept: u64,
    pub changed: bool,
}

/// The claims that a session has loaded from such blocks, each as the checksum of its text.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Exported(BTreeSet<u32>);

impl Knowledge {
    pub async fn export(&self, cwd: PathBuf, named: Option<PathBuf>) -> Result<Export> {
        let vault = self.vault();
        self.index.refresh(&vault).await?;
        let top = self.locate(Some(cwd.clone())).await?.top().map(Path::to_owned);
        let location = self.locate(Some(top.unwrap_or(cwd))).await?;
        let masters = vault.masters().await?;
        let subject = location.best(&masters.subjects).filter(|it| !it.is_global());
        let hint =
            "this folder is in no repository. Run `export` in the one whose claims you mean.";
        ensure!(subject.is_some() || location.repository.is_some(), Fault::Invalid(hint.into()));

        let top = location.cwd.clone().unwrap_or_default();
        let file = named.clone().unwrap_or_else(|| top.join(USUAL_FILE));
        let leads_out =
            format!("{} links out of the repository. To write there, name it.", file.display());
        ensure!(
            named.is_some() || resolve_links(&file).starts_with(&top),
            Fault::Precondition(leads_out)
        );

        let subjects = Vec::from_iter(subject.map(|it| it.name.clone()));
        let filter = ClaimFilter {
            statuses: Some(vec![Status::Active.name()]),
            subjects: Some(&subjects),
            ..ClaimFilter::default()
        };
        let claims = self.index.claims(&filter).await?.into_iter().map(|it| it.claim);
        // An order that edits do not change keeps the file's diffs small.
        let claims =
            claims.sorted_by_key(|it| (!it.is_standing(), it.created, it.id.clone())).collect_vec();
        let ids = claims.iter().map(|it| it.id.clone()).collect_vec();
        let mut lines =
            claims.iter().map(|it| (text_of(&redact(it.statement())), it.id.clone())).collect_vec();

        let refuse = |error: anyhow::Error| {
            Fault::Precondition(format!("cannot change {}: {error}", file.display()))
        };
        let before = if_found(files::read_text(&file))
            .map_err(|error| refuse(error.into()))?
            .unwrap_or_default();
        let block = marked_block::get(&before, BLOCK).map_err(refuse)?.unwrap_or_default();
        let mut ours = shared_claims::all(&self.store).await?;
        let listed = lines_of(block).map(|(_, id)| id.to_owned()).collect();
        ours.extend(self.known(&listed).await?.into_iter().map(|it| it.claim.id));
        let theirs = lines_of(block).filter(|(_, id)| !ours.contains(*id));
        lines.extend(theirs.map(|(text, id)| (text.to_owned(), id.to_owned())));

        let list = lines
            .iter()
            .unique_by(|(text, _)| text)
            .map(|(text, id)| format!("\n- {text} <!-- {id} -->"));
        let list: String = list.collect();
        let after = match &*list {
            "" => marked_block::remove(&before, BLOCK)?,
            list => marked_block::add(&before, BLOCK, &format!("{OPENING}{list}"))?,
        };
        shared_claims::add(&self.store, &ids).await?;
        let (changed, target) = (after != before, file.clone());
        if changed {
            vault.blocking(move |_| files::replace(&target, after)).await?;
        }
        Ok(Export {
            file,
            claims: ids.len() as u64,
            kept: (lines.len() - ids.len()) as u64,
            changed,
        })
    }

    /// What an agent loads in a folder. If it is not known which agent, what all of them do.
    pub async fn exported(&self, folder: &Path, agent: Option<Agent>) -> Result<Exported> {
        let folder = folder.to_owned();
        self.vault()
            .blocking(move |_| {
                let top = git::discover(&folder).map_or(folder.clone(), |it| it.top);
                let loaded_by = |agent| {
                    let guidance = guidance::loaded_by(agent, &folder, &top);
                    let blocks =
                        guidance.values().filter_map(|text| marked_block::get(text, BLOCK).ok()?);
                    blocks
                        .flat_map(lines_of)
                        .map(|(text, _)| checksum(text))
                        .collect::<BTreeSet<_>>()
                };
                let agents =
                    Agent::ALL.into_iter().filter(|it| agent.is_none_or(|agent| agent == *it));
                Ok(Exported(
                    agents.map(loaded_by).reduce(|one, other| &one & &other).unwrap_or_default(),
                ))
            })
            .await
    }
}

/// A file without our block, whose claims may since have been withdrawn or forgotten. Nothing is
/// left of one whose markers are damaged.
pub fn without_block(text: &str) -> String {
    marked_block::remove(text, BLOCK).unwrap_or_default()
}

impl Exported {
    pub fn has(&self, checksum: u32) -> bool {
        self.0.contains(&checksum)
    }
}

/// What a statement is known by in [`Exported`].
pub fn checksum(statement: &str) -> u32 {
    crc32fast::hash(text_of(statement).as_bytes())
}

/// A statement on one line, where it can be no marker and open no comment.
fn text_of(statement: &str) -> String {
    one_line(statement).replace("<!--", "&lt;!--")
}

/// The text and the id of each claim in a block.
fn lines_of(block: &str) -> impl Iterator<Item = (&str, &str)> {
    block.lines().filter_map(|line| {
        line.strip_prefix("- ")?.trim_end().strip_suffix(" -->")?.rsplit_once(" <!-- ")
    })
}
