//! One spelling for each path, also for a path that does not exist.

use std::path::{Component, Path, PathBuf};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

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
    resolve_through(path, MAX_LINKS)
}

/// It calls itself only for a link, so no path is too deep for the stack.
fn resolve_through(path: &Path, links_left: usize) -> PathBuf {
    if let Ok(resolved) = path.canonicalize() {
        return resolved;
    }
    let (mut resolved, mut rest) = (PathBuf::new(), path.components());
    while let Some(component) = rest.next() {
        let next = resolved.join(component);
        resolved = match (next.canonicalize(), next.read_link()) {
            (Ok(real), _) => real,
            (Err(_), Ok(target)) if links_left > 0 => {
                let followed = resolved.join(target).components().chain(rest).collect::<PathBuf>();
                return resolve_through(&followed, links_left - 1);
            }
            (Err(_), _) => return normalize(&next.join(rest)),
        };
    }
    resolved
}
