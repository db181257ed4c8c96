//! How agents differ in what they send to a hook, and in what they take from it.
//!
//! Claude Code's way is the common one. Codex shares it, and our plugins speak it. Any other agent
//! is named in its hook's command, as in `stillroom hook gemini`.

use std::path::{Path, PathBuf};

use serde_json::{Map, json};
use stillroom::{agents::Agent, places::Environment, v1::InjectResponse};

/// The agent that the hook's command names, if it names one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dialect(pub Option<Agent>);

impl Dialect {
    /// Whether the agent shows a person a message that its model does not get.
    pub fn takes_notice(self) -> bool {
        !matches!(self.0, Some(Agent::Copilot | Agent::Opencode))
    }

    /// Whether the agent starts the session anew after a compaction.
    pub fn reopens_after_compaction(self) -> bool {
        self.0 != Some(Agent::Copilot)
    }

    /// A session's log, for the agents whose events do not name it.
    pub fn log_of(self, session: &str, environment: &Environment) -> Option<PathBuf> {
        let agent = self.0.filter(|_| !session.is_empty())?;
        let folder = agent.log_folders(&agent.home(environment)).next()?;
        match agent {
            Agent::Copilot => Some(folder.join(session).join("events.jsonl")),
            Agent::Opencode => Some(folder.join("opencode.db").join(session)),
            _ => None,
        }
    }

    /// The agent and its profile folder, such as `~/.claude`, going by a log's path. Other agents
    /// run these hooks too, and have folders of the same names, so all of the path must fit.
    pub fn profile_of(self, log: &Path) -> Option<(Agent, &Path)> {
        let home_at = |agent: Agent, folder: &Path| {
            agent.traits().log_folders.iter().any(|name| folder.ends_with(name))
        };
        let is_rollout = log.file_name()?.as_encoded_bytes().starts_with(b"rollout-");
        let (agent, folder) = match self.0 {
            None if is_rollout => {
                (Agent::Codex, log.ancestors().find(|it| home_at(Agent::Codex, it))?)
            }
            None => {
                (Agent::Claude, log.ancestors().nth(2).filter(|it| home_at(Agent::Claude, it))?)
            }
            Some(_) => return None,
        };
        Some((agent, folder.parent()?))
    }

    /// Codex drops the whole output if it holds a key that Codex does not know.
    pub fn output(self, event: &str, InjectResponse { context, notice }: InjectResponse) -> String {
        let mut output = Map::new();
        if self.0 == Some(Agent::Copilot) && !context.is_empty() {
            output.insert("additionalContext".into(), context.into());
        } else if !context.is_empty() {
            let specific = json!({ "hookEventName": event, "additionalContext": context });
            output.insert("hookSpecificOutput".into(), specific);
        }
        if !notice.is_empty() {
            output.insert("systemMessage".into(), notice.into());
        }
        if output.is_empty() { String::new() } else { format!("{}\n", json!(output)) }
    }
}
