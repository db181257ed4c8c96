//! What set-up did to each file, and what it could not do.

use std::path::{Path, PathBuf};

use anyhow::Result;
use stillroom::v1::Warning;

#[derive(Default)]
pub struct Journal {
    pub changes: Vec<Change>,
    pub warnings: Vec<Warning>,
}

pub struct Change {
    pub what: String,
    pub action: Action,
    pub path: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Written,
    Unchanged,
    Removed,
}

impl Journal {
    pub(super) fn added(&mut self, what: &str, path: &Path, changed: Result<bool>) {
        let action = |changed| if changed { Action::Written } else { Action::Unchanged };
        self.note(what, path, changed.map(action));
    }

    pub(super) fn removed(&mut self, what: &str, path: &Path, changed: Result<bool>) {
        if !matches!(changed, Ok(false)) {
            self.note(what, path, changed.map(|_| Action::Removed));
        }
    }

    fn note(&mut self, what: &str, path: &Path, outcome: Result<Action>) {
        match outcome {
            Ok(action) => {
                self.changes.push(Change { what: what.into(), action, path: path.into() })
            }
            Err(error) => self.warn(format!("{what}: {error:#}")),
        }
    }

    pub(super) fn warn(&mut self, reason: String) {
        self.warnings.push(Warning { path: String::new(), reason });
    }
}
