//! The values that the flags of many commands take.

use std::num::NonZeroU32;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use stillroom::v1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Agent {
    Claude,
    Codex,
}

impl Agent {
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
        }
    }
}

impl From<Agent> for i32 {
    fn from(agent: Agent) -> Self {
        match agent {
            Agent::Claude => v1::Agent::Claude.into(),
            Agent::Codex => v1::Agent::Codex.into(),
        }
    }
}

pub fn count(text: &str) -> Result<NonZeroU32, &'static str> {
    text.parse().map_err(|_| "expected a whole number, 1 or more")
}
