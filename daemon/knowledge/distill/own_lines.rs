//! Saves what a person typed into a document, before distill or forget rewrites or removes it.
//!
//! The lines move to a note of their own, which is never injected: one of them may reword a claim
//! that has since been withdrawn.

use std::{
    collections::{BTreeMap, HashSet},
    path::{Path, PathBuf},
};

use anyhow::Result;
use itertools::Itertools;

use super::documents::Distillation;
use crate::{
    fault::Warning,
    fs::{
        files,
        front_matter::{Envelope, Fields},
    },
    knowledge::{
        Claim, Knowledge,
        note::{Document, Parse, Render, Sections},
        vault::{Edit, Vault, scan, stem},
    },
    search::words,
    store::knowledge::distillations,
};

impl Knowledge {
    /// Creates, rewrites or removes a document. Returns a warning if that moved any lines.
    pub(super) async fn replace_document(
        &self,
        vault: &Vault,
        path: PathBuf,
        old: Option<Document>,
        new: Option<Document>,
    ) -> Result<Option<Warning>> {
        let (mut edits, mut warning) = (Vec::new(), None);
        if let Some(old) = &old {
            let mut typed = self.typed_lines(vault, &path, old).await?;
            typed.retain(|line| new.iter().flat_map(|it| it.body.lines()).all(|it| it != line));
            if new.is_none() {
                typed.extend(own_front_matter(&tokio::fs::read_to_string(&path).await?, old));
            }
            if !typed.is_empty() {
                let kept = vault.edits_path(&old.id());
                let reason = format!(
                    "what you typed here is now in {}. To have sessions given it, use `stillroom remember`.",
                    kept.display()
                );
                warning = Some(Warning::new(&path, reason));
                edits.push(Edit::append(kept, typed.join("\n") + "\n\n"));
            }
        }
        edits.push(Edit::note(path, old, new));
        vault.commit(edits).await.map(|()| warning)
    }

    /// The edits that save the typed lines of `documents`, which are to be deleted, and that take
    /// out of all saved lines those that repeat a `forgotten` claim.
    pub(in crate::knowledge) async fn save_lines_without(
        &self,
        documents: &[PathBuf],
        forgotten: &[&Claim],
    ) -> Result<Vec<Edit>> {
        let vault = self.vault();
        let read = vault.blocking(|vault| {
            let paths = scan::list(&vault.edits_folder())?.into_iter().map(|file| file.path);
            Ok(paths
                .filter_map(|path| files::read_text(&path).ok().map(|text| (path, text)))
                .collect())
        });
        let before: BTreeMap<PathBuf, String> = read.await?;
        let mut after = before.clone();
        for path in documents {
            let Ok(text) = tokio::fs::read_to_string(path).await else { continue };
            let Ok(document) = Document::parse(&stem(path), &text) else { continue };
            let mut typed = self.typed_lines(&vault, path, &document).await?;
            typed.extend(own_front_matter(&text, &document));
            if !typed.is_empty() {
                *after.entry(vault.edits_path(&document.id())).or_default() +=
                    &(typed.join("\n") + "\n\n");
            }
        }
        let is_kept = |line: &&str| !forgotten.iter().any(|claim| repeats(line, claim));
        let edit = |(path, text): (PathBuf, String)| {
            let kept: String = text.split_inclusive('\n').filter(is_kept).collect();
            let is_blank = kept.trim().is_empty();
            match before.get(&path) {
                Some(old) => (*old != kept)
                    .then(|| Edit::replace(path, old.clone(), (!is_blank).then_some(kept))),
                None => (!is_blank).then(|| Edit::append(path, kept)),
            }
        };
        Ok(after.into_iter().filter_map(edit).collect())
    }

    async fn typed_lines(
        &self,
        vault: &Vault,
        path: &Path,
        document: &Document,
    ) -> Result<Vec<String>> {
        let last =
            distillations::last(&self.store, &vault.relative(path).to_string_lossy()).await?;
        let last: Distillation =
            last.as_deref().map(serde_json::from_str).transpose()?.unwrap_or_default();
        // The file has the lines as they were typed, and the document has them redacted.
        let (_, body) = Fields::parse(&tokio::fs::read_to_string(path).await?)?;
        let mut lines = body.lines().filter(|line| !line.trim().is_empty()).collect_vec();
        lines.retain(|line| !last.lines.contains(&checksum(line)));
        // If it was written elsewhere, a line is the user's when it says little of what the claims do.
        if last.lines.is_empty() || !last.cited.keys().eq(&document.claims) {
            let cited = self.known(&document.claims).await?;
            let said: HashSet<_> = cited.iter().flat_map(|it| terms(&it.claim.body)).collect();
            lines.retain(|line| {
                let terms = terms(line).collect_vec();
                let known = terms.iter().filter(|term| said.contains(*term)).count();
                !line.starts_with('#') && 4 * known < 3 * terms.len()
            });
        }
        Ok(lines.into_iter().map(str::to_owned).collect())
    }
}

/// Whether a line has most of a claim's statement, or little that the claim does not say.
fn repeats(line: &str, claim: &Claim) -> bool {
    let telling = |text| -> HashSet<_> {
        words::split(text)
            .filter(|word| !words::is_stop_word(&word.folded()))
            .map(words::Word::term)
            .collect()
    };
    let is_mostly_in =
        |part: &HashSet<String>, whole| 2 * part.intersection(whole).count() > part.len();
    let Sections { statement, rationale, .. } = claim.sections();
    let (line, statement) = (telling(line), telling(statement));
    let said = &statement | &telling(rationale);
    is_mostly_in(&statement, &line) || is_mostly_in(&line, &said)
}

pub fn checksum(line: &str) -> u32 {
    crc32fast::hash(line.trim().as_bytes())
}

fn terms(text: &str) -> impl Iterator<Item = String> {
    words::split(text).map(words::Word::term)
}

/// The lines of a note's front matter that we did not write, such as tags and comments.
fn own_front_matter(text: &str, document: &Document) -> Vec<String> {
    let ours: HashSet<_> = document.render().lines().map(checksum).collect();
    let lines = Envelope::open(text).into_iter().flat_map(|it| it.yaml.lines());
    lines.filter(|line| !ours.contains(&checksum(line))).map(str::to_owned).collect()
}
