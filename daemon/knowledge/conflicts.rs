//! Finds the notes that git has left with conflict markers, and settles those that it can.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{
    Knowledge,
    note::{Claim, Document, Subject, merge},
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
            if let Some(settled) = settle(vault, &path, &text) {
                tracing::info!("settled a git conflict in {}", path.display());
                edits.push(Edit::replace(path, text, settled));
            }
        }
        let any = !edits.is_empty();
        vault.commit(edits).await.map(|()| any)
    }
}

fn settle(vault: &Vault, path: &Path, text: &str) -> Option<String> {
    let stem = stem(path);
    if path.starts_with(vault.folder(Folder::Knowledge)) {
        merge::settle::<Claim>(&stem, text)
    } else if path.starts_with(vault.folder(Folder::Documents)) {
        merge::settle::<Document>(&stem, text)
    } else if path == vault.subject_path(&stem) {
        merge::settle::<Subject>(&stem, text)
    } else {
        None
    }
}
