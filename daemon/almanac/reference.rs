//! The files and folders that a page is about.

use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;

/// A path from the wiki's root. A folder's ends in `/`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileRef {
    /// What is compared: letter case and the encoding of accents make no difference.
    key: String,
    path: String,
}

impl FileRef {
    /// Returns nothing for text that names no path.
    pub fn new(written: &str) -> Option<Self> {
        let written = written.trim().replace('\\', "/");
        let mut path = written.split('/').filter(|part| !matches!(*part, "" | ".")).join("/");
        if path.is_empty() {
            return None;
        }
        if written.ends_with('/') {
            path.push('/');
        }
        Some(Self { key: path.to_lowercase().nfc().collect(), path })
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn is_folder(&self) -> bool {
        self.path.ends_with('/')
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.key == other.key
    }

    /// A file is mentioned by itself and by the folders above it; a folder, by what is in it.
    pub fn mentions(&self, asked: &Self) -> bool {
        match (self.is_folder(), asked.is_folder()) {
            (_, true) => self.key.starts_with(&asked.key),
            (true, false) => asked.key.starts_with(&self.key),
            (false, false) => self.is_same(asked),
        }
    }

    /// Sorts, and keeps the first spelling of each path.
    pub fn distinct(references: impl IntoIterator<Item = Self>) -> Vec<Self> {
        references.into_iter().unique_by(|it| it.key.clone()).sorted().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_has_one_spelling() {
        assert_eq!(FileRef::new(r" .\src//Lib\ ").unwrap().path(), "src/Lib/");
        assert_eq!(FileRef::new("./"), None);
    }

    #[test]
    fn folders_match_by_whole_names() {
        let mentions =
            |page, asked| FileRef::new(page).unwrap().mentions(&FileRef::new(asked).unwrap());
        assert!(mentions("src/pay/", "SRC/pay/a.ts") && mentions("src/pay/a.ts", "src/"));
        assert!(!mentions("src/pay/", "src/pay-old/a.ts") && !mentions("src/", "src/pay/"));
    }
}
