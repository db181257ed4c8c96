//! What a commit changed, from which it can be taken back byte for byte.

use std::{path::PathBuf, sync::mpsc};

use anyhow::{Result, ensure};

use super::{Edit, Vault};

/// One file's text on either side of a commit. `None` stands for no file.
pub struct Change {
    pub path: PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Vault {
    /// Like [`Self::commit`], and tells what it changed.
    pub async fn commit_with_receipt(&self, edits: Vec<Edit>) -> Result<Vec<Change>> {
        let (sender, receipt) = mpsc::channel();
        let observed = |Edit { path, rewrite }| {
            let sender = sender.clone();
            Edit::new(path.clone(), move |text| {
                let (before, after) = (text.map(str::to_owned), rewrite(text)?);
                // A commit finishes even if its caller has gone, and with it the receiver.
                let _ = sender.send(Change { path, before, after: after.clone() });
                Ok(after)
            })
        };
        self.commit(edits.into_iter().map(observed).collect()).await?;
        Ok(receipt.try_iter().filter(|change| change.before != change.after).collect())
    }

    /// Takes back all of the changes, or none if a file has moved on since.
    pub async fn revert(&self, receipt: Vec<Change>) -> Result<()> {
        let reversal = |Change { path, before, after }| {
            Edit::new(path, move |text| {
                let is_known = text == after.as_deref() || text == before.as_deref();
                ensure!(is_known, "it was edited since");
                Ok(before)
            })
        };
        self.commit(receipt.into_iter().map(reversal).collect()).await
    }
}
