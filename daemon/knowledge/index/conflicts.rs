//! Finds the notes that git has left with conflict markers, and resolves those that it can.

use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;

use crate::{
    fs::{conflicts, files},
    knowledge::{
        Knowledge,
        note::{Claim, Subject, merge},
        vault::{Edit, Vault, stem},
    },
    store::knowledge::vault::{self as sql, Folder},
};

impl Knowledge {
    /// Goes by the notes that were broken at the last refresh. Says whether any was mended.
    pub async fn resolve_conflicts(&self, vault: &Vault) -> Result<bool> {
        let mut broken = sql::broken_notes(&self.store).await?;
        broken.extend(vault.masters().await?.broken_subjects.into_iter().map(|it| it.warning));
        let edit = |vault: &Vault, path: PathBuf| {
            let text = files::read_text(&path).ok()?;
            resolve(vault, path, text)
        };
        let edits = vault.blocking(move |vault| {
            Ok(broken.into_iter().filter_map(|it| edit(vault, it.path.into())).collect_vec())
        });
        let edits = edits.await?;
        let any = !edits.is_empty();
        vault.commit(edits).await.map(|()| any)
    }
}

fn resolve(vault: &Vault, path: PathBuf, text: String) -> Option<Edit> {
    let stem = stem(&path);
    let settled = if path.starts_with(vault.folder(Folder::Knowledge)) {
        Some(merge::resolve::<Claim>(&stem, &text)?)
    } else if path.starts_with(vault.master_folder("subjects")) {
        Some(merge::resolve::<Subject>(&stem, &text)?)
    } else if path.starts_with(vault.folder(Folder::Documents)) && conflicts::has_markers(&text) {
        // Neither side will do: git may have merged their lists of claims, and a document that
        // cites a claim without saying it is never rewritten. The next distill makes a new one.
        None
    } else {
        return None;
    };
    tracing::info!("settling a git conflict in {}", path.display());
    Some(Edit::replace(path, text, settled))
}
