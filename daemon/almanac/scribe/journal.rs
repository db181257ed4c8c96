//! A record of what an agent changes in a wiki, from which its work can be undone.
//!
//! The agent edits the wiki in place, and so may a person. So undoing takes back the agent's own
//! changes, line by line, and does not copy a snapshot over the folder.
//!
//! A journal that is dropped undoes the work. One that a killed daemon left is undone at the next
//! start. All of this blocks, but a wiki is small.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use similar::TextMerge;
use stillroom::files::{flush, open_private};
use walkdir::WalkDir;

use crate::fs::files::{if_found, replace, temp_files};

/// A [`Header`] on its first line, and a [`Change`] on each further one.
const RECORDS: &str = "journal";

pub struct Journal {
    folder: PathBuf,
    file: File,
    wiki: PathBuf,
    /// The agent's changes to each file, oldest first. Between two, someone else changed it.
    changes: BTreeMap<PathBuf, Vec<Change>>,
    is_closed: bool,
}

#[derive(Serialize, Deserialize)]
struct Header {
    wiki: PathBuf,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    /// Inside the wiki.
    pub path: PathBuf,
    /// Nothing for a new file.
    pub before: Option<String>,
    pub after: String,
}

/// A person has changed the very lines that would be taken back.
#[derive(Debug, PartialEq)]
struct Conflict;

impl Journal {
    /// `folder` is new, and goes when the journal is closed. `wiki` is a real path, without links.
    pub fn begin(folder: PathBuf, wiki: &Path) -> io::Result<Self> {
        fs::create_dir_all(&folder)?;
        let mut journal = Self::open(folder, wiki.to_owned())?;
        append(&mut journal.file, &Header { wiki: wiki.to_owned() })?;
        Ok(journal)
    }

    /// Returns nothing for a run that had not begun, or had ended.
    pub fn reopen(folder: &Path) -> io::Result<Option<Self>> {
        let text = if_found(fs::read(folder.join(RECORDS)))?.unwrap_or_default();
        let mut lines = text.split(|&byte| byte == b'\n');
        let Some(Ok(Header { wiki })) = lines.next().map(serde_json::from_slice) else {
            return Ok(None);
        };
        let mut journal = Self::open(folder.to_owned(), wiki)?;
        // A change is recorded before it is made, so a torn line can be skipped.
        lines.filter_map(|line| serde_json::from_slice(line).ok()).for_each(|it| journal.add(it));
        Ok(Some(journal))
    }

    /// Records a change that the agent is about to make to the file at this real path.
    pub fn note(&mut self, file: &Path, before: Option<String>, after: String) -> io::Result<()> {
        let path = file.strip_prefix(&self.wiki).map_err(io::Error::other)?.to_owned();
        let change = Change { path, before, after };
        append(&mut self.file, &change)?;
        self.add(change);
        Ok(())
    }

    /// Changes a file on the agent's behalf.
    pub fn amend(&mut self, Change { path, before, after }: Change) -> anyhow::Result<()> {
        let file = self.wiki.join(path);
        self.note(&file, before, after.clone())?;
        replace(&file, after)
    }

    /// Each file that the agent has changed, as it is and as it would be otherwise.
    pub fn changes(&self) -> Vec<Change> {
        let net = |(path, changes): (&PathBuf, &Vec<Change>)| {
            let after = fs::read_to_string(self.wiki.join(path)).ok()?;
            let before = without(changes, &after).unwrap_or_else(|_| changes[0].before.clone());
            (before.as_ref() != Some(&after)).then(|| Change { path: path.clone(), before, after })
        };
        self.changes.iter().filter_map(net).collect()
    }

    pub fn keep(mut self) -> io::Result<()> {
        self.close()
    }

    /// Returns the files that stay changed, because a person has built on the agent's change.
    pub fn undo(mut self) -> anyhow::Result<Vec<PathBuf>> {
        self.revert()
    }

    fn open(folder: PathBuf, wiki: PathBuf) -> io::Result<Self> {
        let file = open_private(&folder.join(RECORDS))?;
        Ok(Self { folder, file, wiki, changes: BTreeMap::new(), is_closed: false })
    }

    fn add(&mut self, change: Change) {
        let earlier = self.changes.entry(change.path.clone()).or_default();
        match earlier.last_mut() {
            Some(last) if change.before.as_ref() == Some(&last.after) => last.after = change.after,
            _ => earlier.push(change),
        }
    }

    fn revert(&mut self) -> anyhow::Result<Vec<PathBuf>> {
        // If this fails, the journal stays on disk for the next start.
        self.is_closed = true;
        temp_files::remove(temp_files::strays(WalkDir::new(&self.wiki)));
        let mut conflicts = Vec::new();
        for (path, changes) in &self.changes {
            let file = self.wiki.join(path);
            // A file that a person has deleted stays deleted.
            let Some(now) = if_found(fs::read(&file))? else { continue };
            match str::from_utf8(&now).map_or(Err(Conflict), |now| without(changes, now)) {
                Ok(Some(text)) if text.as_bytes() == now => {}
                Ok(Some(text)) => replace(&file, text)?,
                Ok(None) => self.remove(path)?,
                Err(Conflict) => conflicts.push(file),
            }
        }
        self.close()?;
        Ok(conflicts)
    }

    /// Removes a file, and the subfolders that this leaves empty. `pages` is not the agent's.
    fn remove(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(self.wiki.join(path))?;
        for parent in path.ancestors().skip(1).take_while(|it| it.file_name().is_some()) {
            if parent == Path::new("pages") || fs::remove_dir(self.wiki.join(parent)).is_err() {
                break;
            }
        }
        Ok(())
    }

    fn close(&mut self) -> io::Result<()> {
        self.is_closed = true;
        if_found(fs::remove_file(self.folder.join(RECORDS)))?;
        if_found(fs::remove_dir_all(&self.folder)).map(drop)
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        if !self.is_closed
            && let Err(error) = self.revert()
        {
            tracing::warn!("cannot undo an agent's work in {}: {error:#}", self.wiki.display());
        }
    }
}

/// What a file that holds `now` would hold without these changes. Nothing if it would not exist.
fn without(changes: &[Change], now: &str) -> Result<Option<String>, Conflict> {
    changes.iter().rev().try_fold(Some(now.to_owned()), |now, Change { before, after, .. }| match (
        now, before,
    ) {
        (Some(now), _) if now == *after => Ok(before.clone()),
        (Some(now), Some(before)) => {
            let merge = TextMerge::from_lines(after.as_str(), now.as_str(), before.as_str());
            if merge.is_conflicted() { Err(Conflict) } else { Ok(Some(merge.to_string())) }
        }
        (Some(_), None) => Err(Conflict),
        (None, _) => Ok(None),
    })
}

fn append(file: &mut File, record: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(record)?;
    line.push(b'\n');
    file.write_all(&line)?;
    flush(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_agents_part_is_taken_back() {
        let (old, new) = ("a\nb\nc\n", "A\nb\nc\n");
        for (before, now, expected) in [
            (Some(old), new, Ok(Some(old))),
            (Some(old), old, Ok(Some(old))),
            (Some(old), "A\nb\nc\nmine\n", Ok(Some("a\nb\nc\nmine\n"))),
            (Some(old), "mine\nb\nc\n", Err(Conflict)),
            (None, new, Ok(None)),
            (None, "A\nb\nc\nmine\n", Err(Conflict)),
        ] {
            let change =
                Change { path: PathBuf::new(), before: before.map(Into::into), after: new.into() };
            assert_eq!(without(&[change], now), expected.map(|it| it.map(Into::into)), "{now:?}");
        }
    }
}
