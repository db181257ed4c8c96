//! What an agent does, in terms that are the same for every backend.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stillroom::time::Time;

#[derive(Debug, PartialEq)]
pub enum Event {
    /// A redacted line for the transcript.
    Message(Value),
    Said(String),
    Step(Step),
    Edit(Edit),
    /// A CLI has ended without any account of its steps, so it may have changed anything.
    Unaccounted {
        since: Time,
    },
}

/// The use of a tool. Paths are as the model spelled them.
#[derive(Debug, PartialEq)]
pub enum Step {
    Read(PathBuf),
    Write(PathBuf),
    Edit(PathBuf),
    Glob(String),
    Grep(String),
    Search(String),
    Shell(String),
}

/// What tells the agent's changes from those that a person makes meanwhile.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Edit {
    Began { id: String, reach: Reach },
    Ended { id: String, effect: Effect },
}

/// What a step may change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reach {
    Files(Vec<PathBuf>),
    Anything,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Effect {
    Nothing,
    /// Only the files can tell.
    Unknown,
    Exactly {
        path: PathBuf,
        before: Option<String>,
        after: String,
    },
}
