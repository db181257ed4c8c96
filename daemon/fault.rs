//! Failures that are the caller's to fix. Any other error is ours, or the machine's.

use std::path::Path;

/// Each message says what is wrong and what to do about it.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// The request itself is wrong.
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    NotFound(String),
    /// The request is fine, but something else must be put right first.
    #[error("{0}")]
    Precondition(String),
}

/// Something that was passed over while the rest went on.
#[derive(Clone, Debug, PartialEq, Eq, sqlx::FromRow)]
pub struct Warning {
    /// Empty if no file is concerned.
    pub path: String,
    pub reason: String,
}

impl Warning {
    pub fn new(path: impl AsRef<Path>, reason: impl Into<String>) -> Self {
        Self { path: path.as_ref().to_string_lossy().into_owned(), reason: reason.into() }
    }
}
