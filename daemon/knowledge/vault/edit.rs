//! A change to one file, worked out only under the vault's lock, from what the file then holds.

use std::{path::PathBuf, sync::mpsc};

use anyhow::{Context, Result, bail, ensure};

use super::{Vault, stem};
use crate::{fs::files::MAX_MEBIBYTES, knowledge::note::Render};

pub struct Edit {
    pub(super) path: PathBuf,
    pub(super) rewrite: Rewrite,
}

/// From a file's text to its next. `None` stands for no file.
type Rewrite = Box<dyn FnOnce(Option<&str>) -> Result<Option<String>> + Send>;

impl Edit {
    /// Creates, revises or deletes a note, which must still be as `before` has it.
    pub fn note<N: Render + Send + 'static>(
        path: PathBuf,
        before: Option<N>,
        after: Option<N>,
    ) -> Self {
        let stem = stem(&path);
        Self::new(path, move |text| match (text, before, after) {
            (None, _, None) => Ok(None),
            (None, None, Some(after)) => render(&after, &stem).map(Some),
            (None, Some(_), Some(_)) => bail!("it was deleted meanwhile"),
            (Some(_), None, _) => bail!("it exists already"),
            (Some(text), Some(before), Some(after)) => before.revise(&after, &stem, text).map(Some),
            (Some(text), Some(before), None) => {
                ensure!(N::parse(&stem, text)?.reads_like(&before), "it was edited meanwhile");
                Ok(None)
            }
        })
    }

    /// Applies `change` to whatever the note says by then, or to `blank` if there is no note.
    pub fn update<N: Render + Clone + Send + 'static>(
        path: PathBuf,
        blank: N,
        change: impl FnOnce(N) -> Result<N> + Send + 'static,
    ) -> Self {
        let stem = stem(&path);
        Self::new(path, move |text| {
            let Some(text) = text else { return render(&change(blank)?, &stem).map(Some) };
            let before = N::parse(&stem, text)?;
            before.revise(&change(before.clone())?, &stem, text).map(Some)
        })
    }

    /// Replaces or deletes a file, which must still hold `before`.
    pub fn replace(path: PathBuf, before: String, after: Option<String>) -> Self {
        Self::new(path, move |text| {
            ensure!(text == Some(&before), "it was edited meanwhile");
            Ok(after)
        })
    }

    pub fn append(path: PathBuf, more: String) -> Self {
        Self::new(path, move |text| Ok(Some(text.unwrap_or_default().to_owned() + &more)))
    }

    /// Deletes a file, whatever it holds.
    pub fn delete(path: PathBuf) -> Self {
        Self::new(path, |_| Ok(None))
    }

    pub(super) fn unless_present(path: PathBuf, default: &'static str) -> Self {
        Self::new(path, move |text| Ok(Some(text.unwrap_or(default).to_owned())))
    }

    pub(super) fn overwrite(path: PathBuf, text: String) -> Self {
        Self::new(path, |_| Ok(Some(text)))
    }

    pub(super) fn new(
        path: PathBuf,
        rewrite: impl FnOnce(Option<&str>) -> Result<Option<String>> + Send + 'static,
    ) -> Self {
        Self { path, rewrite: Box::new(rewrite) }
    }
}

/// Refuses a note that could not be read back.
fn render<N: Render>(note: &N, stem: &str) -> Result<String> {
    let text = note.render();
    ensure!(text.len() as u64 <= MAX_MEBIBYTES << 20, "it would pass {MAX_MEBIBYTES} MiB");
    N::parse(stem, &text).context("it could not be read back")?;
    Ok(text)
}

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
