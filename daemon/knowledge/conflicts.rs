//! Finds the notes that git has left with conflict markers, and settles those that it can.

use std::path::PathBuf;

use anyhow::Result;

use super::{
    Knowledge,
    note::{Claim, Subject, merge},
    vault::{Edit, Vault, stem},
};
use crate::store::vault::{self as sql, Folder};

impl Knowledge {
    /// Goes by the notes that were broken at the last refresh. Says whether any was mended.
    pub(super) async fn settle_conflicts(&self, vault: &Vault) -> Result<bool> {
        let mut broken = sql::broken_notes(&self.store).await?;
        broken.extend(vault.masters().await?.broken_subjects.into_iter().map(|it| it.warning));
        let mut edits = Vec::new();
        for warning in broken {
            let path = PathBuf::from(warning.path);
            let Ok(text) = tokio::fs::read_to_string(&path).await else { continue };
            edits.extend(settle(vault, path, text));
        }
        let any = !edits.is_empty();
        vault.commit(edits).await.map(|()| any)
    }
}

fn settle(vault: &Vault, path: PathBuf, text: String) -> Option<Edit> {
    let stem = stem(&path);
    let settled = if path.starts_with(vault.folder(Folder::Knowledge)) {
        Some(merge::settle::<Claim>(&stem, &text)?)
    } else if path == vault.subject_path(&stem) {
        Some(merge::settle::<Subject>(&stem, &text)?)
    } else if path.starts_with(vault.folder(Folder::Documents)) && merge::has_conflict(&text) {
        // Neither side will do: git may have merged their lists of claims, and a document that
        // cites a claim without saying it is never rewritten. The next distill makes a new one.
        None
    } else {
        return None;
    };
    tracing::info!("settling a git conflict in {}", path.display());
    Some(Edit::replace(path, text, settled))
}
