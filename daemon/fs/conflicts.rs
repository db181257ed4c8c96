//! What is left when two machines change one file: a sync tool's copy, or git's markers. Pure.

use std::{borrow::Cow, sync::LazyLock};

use regex::Regex;

pub const IGNORED: &str = "it is a sync tool's conflict copy, and is ignored. Move what you want of it into the \
     original and delete it, or give it the original's name.";

/// Whether a file's stem has the mark of Syncthing, Dropbox, Obsidian Sync, Nextcloud, ownCloud,
/// Seafile, rclone or `git mergetool`.
pub fn is_marked(stem: &str) -> bool {
    static MARK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?i-u:\.sync-conflict-|\(sfconflict|_conflict-\d{8}|\.conflict\d*$)|\(.*[Cc]onflicted copy|_(?:BACKUP|BASE|LOCAL|REMOTE)_[0-9]+$",
        )
        .expect("a valid pattern")
    });
    MARK.is_match(stem)
}

/// The stem that iCloud, Google Drive or OneDrive would have added a number or a machine's name to.
///
/// A person might choose such a name too, so the caller must know the original from elsewhere.
pub fn unnumbered(stem: &str) -> Option<&str> {
    static SUFFIX: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?: [2-9]| [1-9][0-9]| ?\([0-9]+\)|-(?:DESKTOP|LAPTOP)-[A-Z0-9-]+)$")
            .expect("a valid pattern")
    });
    SUFFIX.find(stem).map(|suffix| &stem[..suffix.start()])
}

pub fn has_markers(text: &str) -> bool {
    text.contains("\n=======") && sides(text).is_some()
}

/// Indents the markers that a text only quotes, so that they are not taken for git's.
pub fn escape_markers(text: &str) -> Cow<'_, str> {
    if has_markers(text) { text.replace("\n=======", "\n =======").into() } else { text.into() }
}

/// The text as each side had it, with what git merged by itself.
pub fn sides(text: &str) -> Option<[String; 2]> {
    let (mut sides, mut takes, mut conflicts) = (<[String; 2]>::default(), [true, true], 0);
    for line in text.split_inclusive('\n') {
        takes = match (line.get(..7), takes) {
            (Some("<<<<<<<"), [true, true]) => [true, false],
            (Some("|||||||"), [true, false]) => [false, false],
            (Some("======="), [_, false]) => [false, true],
            (Some(">>>>>>>"), [false, true]) => {
                conflicts += 1;
                [true, true]
            }
            _ => {
                let takers = sides.iter_mut().zip(takes).filter(|(_, takes)| *takes);
                takers.for_each(|(side, _)| side.push_str(line));
                takes
            }
        };
    }
    (conflicts > 0 && takes == [true, true]).then_some(sides)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_is_told_from_a_name_that_only_resembles_one() {
        for copy in ["x (Dev's conflicted copy 2026-12-25)", "x_conflict-20261225-1", "x_LOCAL_12"]
        {
            assert!(is_marked(copy), "{copy}");
        }
        assert!(!is_marked("sync-conflict-rules") && !is_marked("conflicted copy (policy)"));
        let stems = ["x y 2", "x (1)", "x-DESKTOP-4F2K", "x 1", "x2"];
        assert_eq!(stems.map(unnumbered), [Some("x y"), Some("x"), Some("x"), None, None]);
    }
}
