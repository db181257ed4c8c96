//! Path arithmetic that touches no file.

use std::path::{Component, Path, PathBuf};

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
