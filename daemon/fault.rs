//! What goes wrong, as a person is told of it.

use std::path::Path;

/// A failure that is the caller's to fix. Any other error is ours, or the machine's.
///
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

/// An error and its causes, as `{:#}` prints them, but each once: sqlx quotes its cause itself.
pub fn explain(error: &anyhow::Error) -> String {
    let causes = error.chain().skip(1).map(ToString::to_string);
    causes.fold(error.to_string(), |told, cause| {
        if told.ends_with(&cause) { told } else { format!("{told}: {cause}") }
    })
}

#[cfg(test)]
mod tests {
    use anyhow::Context;
    use sqlx::{Connection, SqliteConnection};

    use super::*;

    #[tokio::test]
    async fn an_error_of_sqlite_gives_its_cause_once() {
        let mut db = SqliteConnection::connect("sqlite::memory:").await.unwrap();
        let outcome = sqlx::query("SELECT * FROM nowhere").execute(&mut db).await;
        assert_eq!(
            explain(&outcome.context("cannot look").unwrap_err()),
            "cannot look: error returned from database: (code: 1) no such table: nowhere"
        );
    }
}
