//! A turn as it is parsed from a log, in the same form for every agent.

use serde::{Deserialize, Serialize};
use stillroom::{agents::Agent, time::Time};

use super::Event;
use crate::digest;

/// One message, usually from a person, and what the agent did up to the next. A turn that grows
/// between readings is handed over after each, with only its new events.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    /// Unique within the session, and the same as knowbrew's.
    pub id: String,
    /// Recognises the turn after its log was rewritten and `id` changed.
    pub signature: String,
    /// A digest of the message, which a copy of the turn shares.
    pub gist: i64,
    pub session: Session,
    /// The turn's rank in its log.
    pub position: u32,
    /// The number of its first record, where the logs of a session count on from each other.
    pub ordinal: Option<u32>,
    /// Missing only if no record so far had a time.
    pub at: Option<Time>,
    /// The time of the latest record that changed the turn.
    pub changed_at: Option<Time>,
    /// The folder that it began in, and the branch that it ended on.
    pub place: Place,
    pub started_by: Starter,
    pub tokens: Tokens,
    /// Whether the log says that the turn was copied from another session.
    pub copied: bool,
    /// Whether a person undid it. A turn that is read in parts learns that from [`super::Changes`].
    pub rewound: bool,
    /// A finished turn can still grow, as when a Stop hook sends the agent back to work.
    pub finished: bool,
    /// Whether an interruption or an error finished it, and not the agent's last word.
    pub cut_short: bool,
    /// Whether the next record may yet replace the turn with one under another id.
    pub provisional: bool,
    /// How many of its events came before `events`.
    pub earlier_events: u32,
    #[serde(skip)]
    pub events: Vec<Event>,
}

impl Turn {
    /// Whether the id is final, but made of bytes that a rewrite of the log would change.
    pub fn has_fragile_id(&self) -> bool {
        !self.provisional && self.id.starts_with(FALLBACK_PREFIX)
    }
}

/// Who started a turn. The archive holds these, so one may be added but not changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, sqlx::Type)]
#[serde(rename_all = "lowercase")]
#[sqlx(rename_all = "lowercase")]
pub enum Starter {
    #[default]
    Person,
    /// A teammate, another session, or a subagent's parent.
    Agent,
    Scheduler,
    /// The agent's own program, as for a review with a built-in prompt, or the next round of work
    /// on a goal.
    Harness,
    /// The turn is a copy of one from another agent's session.
    Import,
}

impl Starter {
    pub fn name(self) -> &'static str {
        match self {
            Self::Person => "person",
            Self::Agent => "agent",
            Self::Scheduler => "scheduler",
            Self::Harness => "harness",
            Self::Import => "import",
        }
    }
}

/// What the agent's model read, cached or not, and wrote.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, sqlx::FromRow)]
#[serde(default)]
pub struct Tokens {
    pub input_tokens: i64,
    pub output_tokens: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub id: String,
    /// Where it began.
    pub cwd: Option<String>,
    pub parent: Option<String>,
    /// A subagent has no person in it: all its work is one delegated turn.
    pub subagent: bool,
    /// Run with no terminal, or through an SDK, so a script may have written its prompts.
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
