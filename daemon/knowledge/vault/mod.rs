//! The vault on disk: where each note lives, and how notes are read and written safely.

mod edit;
mod journal;
mod masters;
pub mod scan;

use std::{
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use rustix::fs::{Access, access};
use tokio::task::spawn_blocking;

pub use self::{
    edit::{Change, Edit},
    masters::{BrokenSubject, Masters},
};
use super::note::Template;
use crate::{
    fault::Fault,
    fs::files::{if_found, temp_files},
    store::{
        history::turns::{Feedstock, StoredTurn},
        knowledge::vault::Folder,
    },
};

/// How long a command waits for another writer.
const TIMEOUT: Duration = Duration::from_secs(30);
/// How long upkeep waits, which may be on the path of a hook and can be done later.
const BRIEF_TIMEOUT: Duration = Duration::from_millis(30);

#[derive(Clone, Debug)]
pub struct Vault {
    root: PathBuf,
}

impl Vault {
    pub fn new(root: &Path) -> Self {
        Self { root: root.to_owned() }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The folders that decide what a session is given.
    pub fn injected_folders(&self) -> Vec<PathBuf> {
        vec![
            self.folder(Folder::Knowledge),
            self.folder(Folder::Documents),
            self.root.join("masters"),
        ]
    }

    pub fn claim_path(&self, id: &str) -> PathBuf {
        self.folder(Folder::Knowledge).join(format!("{id}.md"))
    }

    pub fn feedstock_path(&self, Feedstock { agent, at, id, .. }: &Feedstock) -> PathBuf {
        let month = at.format("%Y/%m");
        self.folder(Folder::Feedstocks).join(format!("{}/{month}/{id}.md", agent.name()))
    }

    /// Where a turn's feedstock is, or else will be.
    pub fn feedstock_path_of(&self, turn: &StoredTurn) -> PathBuf {
        turn.note.as_ref().map_or_else(|| self.feedstock_path(&Feedstock::bare(turn)), Into::into)
    }

    pub fn document_path(&self, subject: &str, template: &Template) -> PathBuf {
        self.folder(Folder::Documents).join(subject).join(&template.output)
    }

    /// Where the lines are kept that a person typed into a document.
    pub fn edits_path(&self, document_id: &str) -> PathBuf {
        self.edits_folder().join(format!("{document_id}.md"))
    }

    pub fn edits_folder(&self) -> PathBuf {
        self.root.join("edits")
    }

    /// A path as the user knows it from inside the vault.
    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }

    /// A vault is made on first use, so a missing one is judged by the nearest folder above it.
    pub fn is_writable(&self) -> bool {
        let nearest = self.root.ancestors().find(|folder| folder.exists());
        nearest.is_some_and(|folder| folder.is_dir() && access(folder, Access::WRITE_OK).is_ok())
    }

    /// Makes all of the edits or none. Once begun, this finishes even if its caller is dropped.
    pub async fn commit(&self, edits: Vec<Edit>) -> Result<()> {
        self.commit_within(TIMEOUT, edits).await
    }

    /// Like [`Self::commit`], but gives up at once if somebody else is writing.
    pub async fn try_commit(&self, edits: Vec<Edit>) -> Result<()> {
        self.commit_within(BRIEF_TIMEOUT, edits).await
    }

    /// Finishes any commit that a crash cut short.
    pub async fn recover(&self) -> Result<()> {
        self.blocking(|vault| {
            if !journal::unfinished(vault)?.is_empty() {
                let _lock = vault.lock(TIMEOUT)?;
                journal::replay(vault)?;
            }
            Ok(())
        })
        .await
    }

    /// Removes the drafts that a crash left. They hold whole notes, which git would commit.
    pub async fn sweep(&self) -> Result<()> {
        self.blocking(|vault| {
            let strays = journal::strays(vault);
            if !strays.is_empty() {
                // Another installation on this machine gets to finish its write.
                let _lock = vault.lock(TIMEOUT)?;
                temp_files::remove(strays);
            }
            Ok(())
        })
        .await
    }

    /// Reads a file of the state folder. Such files are hints, so a failure means there is none.
    pub async fn read_state(&self, name: &str) -> Option<String> {
        tokio::fs::read_to_string(self.state_folder().join(name)).await.ok()
    }

    pub async fn write_state(&self, name: &str, text: String) -> Result<()> {
        self.commit(vec![Edit::overwrite(self.state_folder().join(name), text)]).await
    }

    /// Runs file work off the async threads.
    pub async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let vault = self.clone();
        spawn_blocking(move || work(&vault)).await?
    }

    async fn commit_within(&self, patience: Duration, edits: Vec<Edit>) -> Result<()> {
        if edits.is_empty() {
            return Ok(());
        }
        self.blocking(move |vault| {
            let _lock = vault.lock(patience)?;
            journal::replay(vault)?;
            journal::commit(vault, edits)
        })
        .await
    }

    /// Takes the lock that knowbrew takes, so that both can share a vault.
    fn lock(&self, patience: Duration) -> Result<File> {
        let path = self.state_folder().join("knowbrew.lock");
        let open = || {
            self.create_state_folder()?;
            File::options().create(true).append(true).open(&path)
        };
        let file = open().with_context(|| format!("cannot write to {}", self.root.display()))?;
        let deadline = Instant::now() + patience;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                    thread::sleep(Duration::from_millis(5));
                }
                Err(TryLockError::WouldBlock) => {
                    let reason = format!("another writer holds {}. Try again.", path.display());
                    return Err(Fault::Precondition(reason).into());
                }
                Err(TryLockError::Error(error)) => {
                    return Err(error).with_context(|| format!("cannot lock {}", path.display()));
                }
            }
        }
    }

    fn create_state_folder(&self) -> io::Result<()> {
        let folder = self.state_folder();
        if folder.is_dir() {
            return Ok(());
        }
        fs::create_dir_all(&folder)?;
        // Locks and journals belong to one machine, and vaults are often kept in git.
        fs::write(folder.join(".gitignore"), "*\n")
    }

    /// An unmounted drive often leaves an empty folder behind, so the root alone proves nothing.
    fn is_vacant(&self) -> bool {
        let mut folders =
            self.injected_folders().into_iter().chain([self.folder(Folder::Feedstocks)]);
        !folders.any(|folder| folder.is_dir())
    }

    fn state_folder(&self) -> PathBuf {
        self.root.join(".knowbrew/state")
    }

    pub fn folder(&self, folder: Folder) -> PathBuf {
        self.root.join(match folder {
            Folder::Feedstocks => "feedstocks",
            Folder::Knowledge => "knowledge",
            Folder::Documents => "documents",
        })
    }
}

/// A note's file name without `.md`.
pub fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
