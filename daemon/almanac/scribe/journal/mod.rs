//! A record of what an agent changes in a wiki, from which its work can be undone.
//!
//! The agent edits the wiki in place, and so may a person. A change is the agent's only if one of
//! its steps accounts for it, so going back is not copying a snapshot over the folder.
//!
//! A journal that is dropped undoes the work. One that a killed daemon left is undone at the next
//! start. All of this blocks, but a wiki is small.

mod attribution;
mod change;
mod record;
mod tree;

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use chrono::Utc;
use serde::Serialize;
use stillroom::places::open_private;

use self::record::{Header, Record, State};
pub use self::{change::Change, tree::Content};
use crate::{
    fs::files::{drafts::is_draft, if_found},
    model::agent::Fence,
};

const RECORDS: &str = "journal";
const OUTPUT: &str = "output";

pub struct Journal {
    folder: PathBuf,
    file: File,
    state: State,
    is_closed: bool,
}

impl Journal {
    /// `folder` is new, and goes when the journal is closed.
    pub fn begin(folder: PathBuf, fence: &Fence) -> io::Result<Self> {
        let (root, wiki) = (fence.root.clone(), fence.writable.clone());
        let header = Header { at: Utc::now(), tree: tree::read(&wiki)?, root, wiki };
        fs::create_dir_all(&folder)?;
        let mut file = open_private(&folder.join(RECORDS))?;
        append(&mut file, &header)?;
        Ok(Self { folder, file, state: State::new(header), is_closed: false })
    }

    /// Returns nothing for a run that had not begun, or had ended.
    pub fn reopen(folder: &Path) -> io::Result<Option<Self>> {
        let text = if_found(fs::read(folder.join(RECORDS)))?.unwrap_or_default();
        let mut lines = text.split(|&byte| byte == b'\n');
        let Some(Ok(header)) = lines.next().map(serde_json::from_slice) else { return Ok(None) };
        let mut state = State::new(header);
        // A record is written before its change is made, so a torn one can be skipped.
        lines.filter_map(|line| serde_json::from_slice(line).ok()).for_each(|it| state.add(it));
        let mut file = open_private(&folder.join(RECORDS))?;
        file.write_all(b"\n")?;
        Ok(Some(Self { folder: folder.to_owned(), file, state, is_closed: false }))
    }

    /// Where a CLI is to print.
    pub fn output(&self) -> PathBuf {
        self.folder.join(OUTPUT)
    }

    /// Changes a file on the agent's behalf.
    pub fn amend(&mut self, change: Change) -> io::Result<()> {
        let (path, after) = (self.wiki().join(&change.path), change.after.clone());
        self.write(Record { by_agent: vec![change], ..Record::default() })?;
        tree::put(&path, after.as_ref())
    }

    /// Each file that the agent has changed, as it is and as it would be otherwise.
    /// No agent may be at work.
    pub fn changes(&mut self) -> io::Result<Vec<Change>> {
        self.catch_up()?;
        let now = tree::read(self.wiki())?;
        let net = |(path, changes): (&PathBuf, &Vec<Change>)| {
            let after = now.get(path).cloned();
            let before =
                without(changes, after.clone()).unwrap_or_else(|| changes[0].before.clone());
            (before != after).then(|| Change { path: path.clone(), before, after })
        };
        Ok(self.state.changes.iter().filter_map(net).collect())
    }

    pub fn keep(mut self) -> io::Result<()> {
        self.close()
    }

    /// Returns the files that stay changed, because a person has built on the agent's change.
    pub fn undo(mut self) -> io::Result<Vec<PathBuf>> {
        self.revert()
    }

    fn revert(&mut self) -> io::Result<Vec<PathBuf>> {
        // If this fails, the journal stays on disk for the next start.
        self.is_closed = true;
        let mut conflicts = Vec::new();
        // A wiki that a person has deleted stays deleted.
        if self.wiki().is_dir() {
            self.catch_up()?;
            let now = tree::read(self.wiki())?;
            for path in now.keys().filter(|path| is_half_written(path)) {
                tree::put(&self.wiki().join(path), None)?;
            }
            // In order of their paths, so that a link is gone before anything is put below it.
            for (path, changes) in &self.state.changes {
                match without(changes, now.get(path).cloned()) {
                    Some(content) if content.as_ref() == now.get(path) => {}
                    Some(None) => tree::remove(self.wiki(), path)?,
                    Some(content) => tree::put(&self.wiki().join(path), content.as_ref())?,
                    None => conflicts.push(self.wiki().join(path)),
                }
            }
        }
        self.close()?;
        Ok(conflicts)
    }

    fn close(&mut self) -> io::Result<()> {
        self.is_closed = true;
        if_found(fs::remove_file(self.folder.join(RECORDS)))?;
        if_found(fs::remove_dir_all(&self.folder)).map(drop)
    }

    fn write(&mut self, record: Record) -> io::Result<()> {
        let record = Record { at: Utc::now(), ..record };
        append(&mut self.file, &record)?;
        self.state.add(record);
        Ok(())
    }

    fn wiki(&self) -> &Path {
        &self.state.wiki
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        if !self.is_closed
            && let Err(error) = self.revert()
        {
            tracing::warn!("cannot undo an agent's work in {}: {error}", self.wiki().display());
        }
    }
}

/// What a file that holds `now` would hold without these changes, if that can be told.
fn without(changes: &[Change], now: Option<Content>) -> Option<Option<Content>> {
    changes.iter().rev().try_fold(now, |now, change| change.reverted_in(now.as_ref()).ok())
}

/// What we and Claude Code leave if killed between writing a file and renaming it.
fn is_half_written(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    is_draft(path) || name.contains(".md.tmp.") || name.contains(".yaml.tmp.")
}

fn append(file: &mut File, record: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(record)?;
    line.push(b'\n');
    file.write_all(&line)?;
    file.sync_data()
}
