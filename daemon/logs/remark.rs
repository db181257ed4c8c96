//! A log told message by message, for readers that need more than each turn's outcome.

use serde::{Deserialize, Serialize};
use stillroom::time::Time;

#[derive(Debug, Serialize, Deserialize)]
pub struct Remark {
    pub at: Option<Time>,
    pub said: Said,
}

/// Text is redacted and trimmed.
#[derive(Debug, Serialize, Deserialize)]
pub enum Said {
    /// A message in the user's role. `words` is what a person typed of it, which may be nothing.
    Prompt {
        words: String,
        turn_id: Option<String>,
    },
    Reply {
        text: String,
        phase: Option<String>,
    },
    /// A message that a fork copied from its parent.
    Copy {
        from_user: bool,
    },
    ToolCall,
    Edit(String),
    Skill(String),
    /// The agent has stopped, though it may go on.
    Stop,
    /// All that came before proved to be a copy.
    Withdrawn,
}
