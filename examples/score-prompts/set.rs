//! The labelled turns.

use anyhow::{Context, Result};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Set {
    #[serde(rename = "session")]
    pub sessions: Vec<Session>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Session {
    pub name: String,
    pub repository: String,
    #[serde(rename = "turn")]
    pub turns: Vec<Turn>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Turn {
    /// What the turn tests. It is shown beside a mistake, and never to the model.
    pub kind: String,
    pub user: String,
    pub assistant: String,
    #[serde(default, rename = "expect")]
    pub expected: Vec<Expectation>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Expectation {
    /// One right way to say it.
    pub claim: String,
    /// A right statement has a phrase from each group.
    pub holds: Vec<Vec<String>>,
    /// A right statement has none of these.
    #[serde(default)]
    pub lacks: Vec<String>,
    /// A borderline claim, which counts neither when it is made nor when it is not.
    #[serde(default)]
    pub optional: bool,
}

impl Set {
    pub fn bundled() -> Result<Self> {
        toml::from_str(include_str!("turns.toml")).context("fix examples/score-prompts/turns.toml")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_label_accepts_its_own_claim_and_not_any_other_text() {
        let set = Set::bundled().unwrap();
        let turns = set.sessions.iter().flat_map(|session| &session.turns);
        for expected in turns.flat_map(|turn| &turn.expected) {
            assert!(expected.is_met_by(&expected.claim), "{expected:?}");
            assert!(!expected.is_met_by("The tests pass."), "{expected:?}");
        }
    }
}
