//! Something wrong with one of a wiki's files.

use std::{fmt, path::Path};

#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    /// The path from the pages folder, or the name of the topics file.
    pub file: String,
    pub reason: String,
    pub loss: Loss,
}

/// How much of the file could not be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    File,
    /// All of a page's front matter, or all declared topics.
    Yaml,
    Key,
}

impl Problem {
    pub fn new(file: &Path, reason: String, loss: Loss) -> Self {
        Self { file: file.to_string_lossy().into_owned(), reason, loss }
    }
}

/// In codealmanac's words.
impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { file, reason, loss } = self;
        match loss {
            Loss::File => write!(formatter, "skipping \"{file}\" — {reason}"),
            Loss::Yaml | Loss::Key => write!(formatter, "{reason} — in \"{file}\""),
        }
    }
}
