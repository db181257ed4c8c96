//! What a log yields, whichever agent wrote it.

use serde::{Deserialize, Serialize};
use stillroom::{agents::Agent, time::Time};

use crate::digest;

/// One message from a person, and what the agent did up to the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    /// Unique within the session, and the same as knowbrew's.
    pub id: String,
    /// Recognises the turn after its log was rewritten and `id` changed.
    pub signature: String,
    pub session: Session,
    /// The turn's rank in its log.
    pub position: u32,
    /// Missing only if no record so far had a time.
    pub at: Option<Time>,
    /// The time of the latest record that changed the turn.
    pub changed_at: Option<Time>,
    pub place: Place,
    pub prompt: String,
    pub answer: Option<String>,
    /// Answers to the agent's questions, and reasons for refusing its tool calls.
    pub inputs: Vec<String>,
    pub files: Vec<String>,
    pub commands: Vec<String>,
    /// A finished turn can still grow, as when a Stop hook sends the agent back to work.
    pub finished: bool,
    /// Whether an interruption or an error finished it, and not the agent's last word.
    pub cut_short: bool,
    /// Whether the next record may yet replace the turn with one under another id.
    pub provisional: bool,
}

impl Turn {
    /// Whether the id is final, but a hash of bytes that a rewrite of the log would change.
    pub fn has_fragile_id(&self) -> bool {
        !self.provisional && self.id.starts_with(FALLBACK_PREFIX)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub id: String,
    /// Where it began.
    pub cwd: Option<String>,
    pub parent: Option<String>,
    /// A subagent has no person in it: all its work is one delegated turn.
    pub subagent: bool,
    /// Run as `claude -p`, through an SDK or as `codex exec`, so a script may have written its prompts.
    #[serde(default)]
    pub headless: bool,
}

/// Where a turn took place, as far as the log says.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub cwd: Option<String>,
    pub branch: Option<String>,
    pub remote: Option<String>,
}

pub(super) const FALLBACK_PREFIX: &str = "record-";

/// The id of a turn whose record has none.
pub(super) fn fallback_id(record_on_disk: &[u8]) -> String {
    format!("{FALLBACK_PREFIX}{}", digest::short(record_on_disk))
}

/// A turn's id across all sessions. The formula is knowbrew's, so that its vaults stay valid.
pub fn feedstock_id(agent: Agent, session: &str, turn: &str) -> String {
    let key = ["knowbrew-feedstock-v1", agent.name(), session, turn].join("\0");
    format!("fs-{}", digest::short(key))
}
