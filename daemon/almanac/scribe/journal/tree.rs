//! The contents of a wiki's folder. All of this blocks.

use std::{
    collections::BTreeMap,
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::fs::files::{if_found, replace};

/// By path inside the folder.
pub type Tree = BTreeMap<PathBuf, Content>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Content {
    Text(String),
    Bytes(Vec<u8>),
    Link(PathBuf),
}

impl Content {
    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }
}

/// Leaves out transcripts, and the cache of the original tool.
pub fn read(folder: &Path) -> io::Result<Tree> {
    let is_kept = |entry: &walkdir::DirEntry| {
        let Some(name) = entry.file_name().to_str() else { return false };
        let is_transcript = name.starts_with('.') && name.ends_with(".log");
        entry.depth() != 1 || !(is_transcript || name == "logs" || name.starts_with("index.db"))
    };
    let mut tree = Tree::new();
    for entry in WalkDir::new(folder).min_depth(1).into_iter().filter_entry(is_kept) {
        if let Some(entry) = if_found(entry.map_err(io::Error::from))?
            && let Ok(inside) = entry.path().strip_prefix(folder)
            && let Some(content) = read_file(entry.path())?
        {
            tree.insert(inside.to_owned(), content);
        }
    }
    Ok(tree)
}

fn read_file(path: &Path) -> io::Result<Option<Content>> {
    match if_found(path.symlink_metadata())? {
        Some(metadata) if metadata.is_symlink() => {
            Ok(if_found(path.read_link())?.map(Content::Link))
        }
        Some(metadata) if metadata.is_file() => Ok(if_found(fs::read(path))?.map(|bytes| {
            String::from_utf8(bytes)
                .map_or_else(|it| Content::Bytes(it.into_bytes()), Content::Text)
        })),
        _ => Ok(None),
    }
}

/// Makes a path hold `content`, or nothing. A link there is replaced, and never followed.
pub fn put(path: &Path, content: Option<&Content>) -> io::Result<()> {
    if path.is_symlink() || matches!(content, None | Some(Content::Link(_))) {
        if_found(fs::remove_file(path))?;
    }
    match content {
        Some(Content::Text(text)) => replace(path, text).map_err(io::Error::other),
        Some(Content::Bytes(bytes)) => replace(path, bytes).map_err(io::Error::other),
        Some(Content::Link(target)) => symlink(target, path),
        None => Ok(()),
    }
}

/// Removes a file, and the subfolders that this leaves empty. `pages` is not the agent's.
pub fn remove(folder: &Path, file: &Path) -> io::Result<()> {
    put(&folder.join(file), None)?;
    for parent in file.ancestors().skip(1).take_while(|it| it.file_name().is_some()) {
        if parent == Path::new("pages") || fs::remove_dir(folder.join(parent)).is_err() {
            break;
        }
    }
    Ok(())
}
