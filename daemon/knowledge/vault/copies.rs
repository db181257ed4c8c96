//! Tells a sync tool's conflict copy by its name. Pure.

pub const IGNORED: &str = "it is a sync tool's conflict copy, and is ignored. Move what you want of it into the \
     original and delete it, or give it the original's name.";

/// Whether a file's stem has the mark of Syncthing, Dropbox or Obsidian Sync.
pub fn is_marked(stem: &str) -> bool {
    let stem = stem.to_lowercase();
    let in_brackets = stem.split_once('(').map_or("", |(_, rest)| rest);
    stem.contains(".sync-conflict-") || in_brackets.contains("conflicted copy")
}

/// The stem that iCloud would have numbered to get this one.
///
/// A person might choose such a name too, so the caller must know the original from elsewhere.
pub fn unnumbered(stem: &str) -> Option<&str> {
    let (original, number) = stem.rsplit_once(' ')?;
    (number.parse::<u32>().ok()? >= 2).then_some(original)
}

#[cfg(test)]
mod tests {

    use super::*;

    #[test]
    fn a_copy_is_told_from_a_name_that_only_resembles_one() {
        assert!(is_marked("x (Dev's conflicted copy 2026-12-25)"));
        assert!(!is_marked("sync-conflict-rules") && !is_marked("conflicted copy (policy)"));
        assert_eq!(["x y 2", "x 1", "x2"].map(unnumbered), [Some("x y"), None, None]);
    }
}
