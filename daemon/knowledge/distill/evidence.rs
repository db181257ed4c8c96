//! Tells a claim that was withdrawn from one that merely cannot be read.

use std::path::Path;

use anyhow::{Result, bail, ensure};

use crate::{
    knowledge::{index, note::Document, vault::Vault},
    store::{
        Store,
        knowledge::vault::{self as sql, Folder, NoteRow},
    },
};

/// Fails if a claim that `document` cites may still stand, but is out of sight.
pub async fn ensure_readable(store: &Store, vault: &Vault, document: &Document) -> Result<()> {
    let folder = vault.folder(Folder::Knowledge);
    ensure!(
        tokio::fs::try_exists(&folder).await?,
        "{} is gone. Restore it, or create it empty to withdraw every claim",
        folder.display()
    );
    let (notes, _) = index::originals(sql::stamps(store, Folder::Knowledge).await?);
    let closed_folder = notes.values().find(|row| is_folder(row));
    for id in &document.claims {
        if let Some(NoteRow { path, problem: Some(problem), .. }) = notes.get(id).or(closed_folder)
        {
            bail!("cannot read {path}: {problem}. Mend it, or delete it to withdraw {id}");
        }
    }
    Ok(())
}

/// A folder has a row only when it cannot be listed.
fn is_folder(row: &NoteRow) -> bool {
    Path::new(&row.path).extension().is_none_or(|it| !it.eq_ignore_ascii_case("md"))
}
