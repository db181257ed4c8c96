//! Saves what a person typed into a document, before distill rewrites or removes it.
//!
//! The lines move to a note of their own, which is never injected: one of them may reword a claim
//! that has since been withdrawn.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use anyhow::Result;
use itertools::Itertools;

use super::documents::Distillation;
use crate::{
    fault::Warning,
    fs::front_matter::{Envelope, Fields},
    knowledge::{
        Knowledge,
        note::{Document, Render},
        vault::{Edit, Vault},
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
