//! Reads the files that claims are about, in the user's working copy. All of this blocks.

use std::{
    fs,
    path::{Path, PathBuf},
};

use itertools::Itertools;

use super::{
    footprint::{self, Entry, Sample},
    note::Subject,
    subject::Location,
};
use crate::fs::{git, paths::normalize};

const LIST_HEADING: &str = " Files edited:";
const MOST_FILES: usize = 20;
/// A larger file is data or generated, and only its existence counts.
pub const LARGEST_FILE: u64 = 512 << 10;

pub enum File {
    Gone,
    /// There, but too large, unreadable or no plain file.
    Unread,
    Read(Vec<u8>),
}

impl File {
    pub fn read(path: &Path, most_bytes: u64) -> Self {
        match path.metadata() {
            Ok(file) if file.is_file() && file.len() <= most_bytes => {
                fs::read(path).map_or(Self::Unread, Self::Read)
            }
            Err(error) if error.kind() != std::io::ErrorKind::PermissionDenied => Self::Gone,
            _ => Self::Unread,
        }
    }
}

/// Ends a line of evidence with the files that its turn edited, if there are any.
/// Those under `top` are named relative to it.
pub fn files_edited(files: &[String], top: Option<&Path>) -> String {
    let entry = |file: &String| {
        let sample = sample(file.as_ref());
        let relative = top.and_then(|top| Path::new(file).strip_prefix(top).ok()?.to_str());
        Entry { path: relative.unwrap_or(file).to_owned(), sample }
    };
    let list = files.iter().take(MOST_FILES).map(entry).join("\n");
    if list.is_empty() { list } else { format!("{LIST_HEADING}\n\n{list}") }
}

/// An Evidence section whose files are sampled as they are now. Those that are gone are left out.
pub fn resample(evidence: &str, top: &Path) -> String {
    let renewed = |line: &str| {
        let listed = footprint::entries(line).pop().and_then(|it| Some((locate(top, &it)?, it)));
        let Some((file, Entry { path, .. })) = listed else { return Some(line.to_owned()) };
        sample(&file).map(|sample| Entry { path, sample: Some(sample) }.to_string())
    };
    let evidence = evidence.lines().filter_map(renewed).join("\n");
    let lists_none = footprint::entries(&evidence).is_empty();
    let evidence = if lists_none { evidence.replace(LIST_HEADING, "") } else { evidence };
    evidence.trim_end().to_owned()
}

fn sample(file: &Path) -> Option<Sample> {
    match File::read(file, LARGEST_FILE) {
        File::Gone => None,
        File::Unread => Some(Sample::default()),
        File::Read(content) => Some(Sample::of(&content)),
    }
}

/// The top of a subject's working copy: the caller's, or else the first that an alias names.
pub fn top(subject: &Subject, caller: &Location) -> Option<PathBuf> {
    if let Some(repository) = caller.repository.as_ref().filter(|_| caller.belongs_to(subject)) {
        return Some(repository.top.clone());
    }
    let folder =
        subject.aliases.iter().map(Path::new).find(|it| it.is_absolute() && it.is_dir())?;
    Some(git::discover(folder).map_or_else(|| folder.to_owned(), |repository| repository.top))
}

/// Where a listed file is. One outside the working copy, such as a scratch file, says nothing.
pub fn locate(top: &Path, entry: &Entry) -> Option<PathBuf> {
    Some(normalize(&top.join(&entry.path))).filter(|path| path.starts_with(top))
}
