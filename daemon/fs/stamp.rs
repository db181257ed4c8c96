//! Tells whether a file has changed without reading it.

use std::{
    fs::Metadata,
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::Duration,
};

use stillroom::time::Time;

/// Files are stamped by a coarse clock, which is less than this behind ours.
pub const TICK: Duration = Duration::from_millis(20);

/// The fields are signed because SQLite's integers are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize, sqlx::FromRow)]
pub struct Stamp {
    pub inode: i64,
    pub size: i64,
    pub modified_ns: i64,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        Self {
            inode: metadata.ino().cast_signed(),
            size: metadata.size().cast_signed(),
            modified_ns: metadata
                .mtime()
                .saturating_mul(1_000_000_000)
                .saturating_add(metadata.mtime_nsec()),
        }
    }

    pub fn read(path: &Path) -> io::Result<Self> {
        Ok(Self::of(&path.metadata()?))
    }

    pub fn modified(self) -> Time {
        Time::from_timestamp_nanos(self.modified_ns)
    }
}

/// The time of the last change to a file's inode, which no program can set back.
pub fn changed_at(metadata: &Metadata) -> Option<Time> {
    Time::from_timestamp(metadata.ctime(), metadata.ctime_nsec().try_into().ok()?)
}

/// Paths with their inodes, to tell when one of the files is deleted or replaced.
pub struct Pinned(Vec<(Option<i64>, PathBuf)>);

impl Pinned {
    pub fn new(paths: impl IntoIterator<Item = PathBuf>) -> Self {
        Self(paths.into_iter().map(|path| (inode(&path), path)).collect())
    }

    /// The first that has been deleted or replaced.
    pub fn lost(&self) -> Option<&Path> {
        let lost = self.0.iter().find(|(first, path)| first.is_none() || inode(path) != *first);
        lost.map(|(_, path)| path.as_path())
    }
}

fn inode(path: &Path) -> Option<i64> {
    Stamp::read(path).ok().map(|stamp| stamp.inode)
}
