//! One spelling for each path, also for a path that does not exist.

use std::{
    io::ErrorKind,
    path::{Component, Path, PathBuf},
};

/// Resolves `.` and `..` in an absolute path by its spelling alone.
pub fn normalize(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(result.pop()),
            other => result.push(other),
        }
    }
    result
}

/// Resolves as much of a path as exists, dangling links included, so that a folder has the same
/// name while its disk is away.
pub fn resolve_links(path: &Path) -> PathBuf {
    match path.canonicalize() {
        Ok(resolved) => resolved,
        Err(error) => {
            match (path.parent().map(resolve_links), path.read_link(), path.file_name()) {
                (Some(parent), Ok(target), _) if error.kind() == ErrorKind::NotFound => {
                    resolve_links(&parent.join(target))
                }
                (Some(parent), _, Some(name)) => parent.join(name),
                _ => normalize(path),
            }
        }
    }
}
