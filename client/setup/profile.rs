//! One agent's folder of settings, and the parts of it that registering touches.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;
use stillroom::{agents::Agent, marked_block, places::Environment, text::read_file};

use super::{
    edit::hooks::{self, Hook},
    installation::Installation,
    plugins, server,
};

/// The hook gives up long before this. Codex allows SessionEnd no more.
const HOOK_TIMEOUT_SECONDS: u32 = 3;

pub const USAGE: &str = include_str!("usage.md");

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Profile {
    pub agent: Agent,
    pub folder: PathBuf,
    /// The file that lists its MCP servers.
    servers: PathBuf,
    /// Where its folders of logs are, if not in `folder`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    data: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Hooks,
    Server,
    Usage,
    /// Codex's exceptions to its sandbox.
    Rules {
        for_aliases: bool,
    },
}

impl Profile {
    /// The profile that the agent would use if it were started here.
    pub fn of(agent: Agent, environment: &Environment) -> Self {
        let (folder, data) = match (agent, agent.home(environment)) {
            (Agent::Opencode, data) => {
                (environment.xdg("XDG_CONFIG_HOME", ".config").join("opencode"), Some(data))
            }
            (_, home) => (home, None),
        };
        let servers = match agent {
            Agent::Claude if environment.path(agent.traits().home_variable).is_none() => {
                environment.home.join(".claude.json")
            }
            Agent::Claude => folder.join(".claude.json"),
            Agent::Codex => folder.join("config.toml"),
            Agent::Copilot => folder.join("mcp-config.json"),
            Agent::Gemini => folder.join("settings.json"),
            // It reads this beside an `opencode.jsonc`.
            Agent::Opencode => folder.join("opencode.json"),
            _ => folder.join("mcp.json"),
        };
        Self { agent, folder, servers, data }
    }

    /// Of each agent that we can register with.
    pub fn all(environment: &Environment) -> Vec<Self> {
        let agents = Agent::ALL.into_iter().filter(|agent| agent.traits().can_register);
        agents.map(|agent| Self::of(agent, environment)).collect()
    }

    pub fn label(&self) -> &'static str {
        self.agent.traits().label
    }

    /// The folders of its logs.
    pub fn sources(&self) -> Vec<(Agent, PathBuf)> {
        self.agent
            .log_folders(self.data.as_ref().unwrap_or(&self.folder))
            .map(|folder| (self.agent, folder))
            .collect()
    }

    /// What it gets when it is registered. opencode's plugin brings the usage notes.
    pub fn parts(&self) -> impl Iterator<Item = Part> + use<> {
        let usage = (self.agent != Agent::Opencode).then_some(Part::Usage);
        [Part::Hooks, Part::Server].into_iter().chain(usage)
    }

    /// Where a part belongs now.
    pub fn path(&self, part: Part) -> PathBuf {
        self.overriding_file(part).unwrap_or_else(|| self.usual_path(part))
    }

    /// Every file that may hold a part.
    pub fn paths(&self, part: Part) -> impl Iterator<Item = PathBuf> + use<> {
        [self.usual_path(part)].into_iter().chain(self.overriding_file(part))
    }

    /// The same, and a file that held the part until another took its place.
    pub fn past_paths(&self, part: Part) -> impl Iterator<Item = PathBuf> + use<> {
        let is_pi_usage = matches!((part, self.agent), (Part::Usage, Agent::Pi));
        self.paths(part).chain(is_pi_usage.then(|| self.folder.join("CLAUDE.md")))
    }

    /// What the agent reads in place of `AGENTS.md`, unless it is blank. pi falls back on a
    /// `CLAUDE.md`, which a new `AGENTS.md` would hide.
    fn overriding_file(&self, part: Part) -> Option<PathBuf> {
        let names: &[&str] = match (part, self.agent) {
            (Part::Usage, Agent::Pi) if !self.usual_path(part).exists() => {
                &["AGENTS.override.md", "CLAUDE.md"]
            }
            (Part::Usage, Agent::Codex | Agent::Pi) => &["AGENTS.override.md"],
            _ => &[],
        };
        let has_text = |path: &PathBuf| read_file(path).is_ok_and(|text| !text.trim().is_empty());
        names.iter().map(|name| self.folder.join(name)).find(has_text)
    }

    fn usual_path(&self, part: Part) -> PathBuf {
        self.folder.join(match (part, self.agent) {
            (Part::Server, _) => return self.servers.clone(),
            (Part::Hooks, Agent::Codex) => "hooks.json",
            (Part::Hooks, Agent::Pi) => "extensions/stillroom.js",
            (Part::Hooks, Agent::Copilot) => "hooks/stillroom.json",
            (Part::Hooks, Agent::Opencode) => "plugins/stillroom.js",
            (Part::Hooks, _) => "settings.json",
            (Part::Usage, Agent::Claude) => "CLAUDE.md",
            (Part::Usage, Agent::Copilot) => "copilot-instructions.md",
            (Part::Usage, Agent::Gemini) => "GEMINI.md",
            (Part::Usage, _) => "AGENTS.md",
            (Part::Rules { .. }, _) => "rules/stillroom.rules",
        })
    }

    /// The text of the part's file, with the part in it.
    pub fn with(&self, part: Part, text: &str, installation: &Installation) -> Result<String> {
        match part {
            Part::Hooks => {
                let command = installation.shell_command(&match self.agent {
                    Agent::Claude | Agent::Codex => vec!["hook"],
                    other => vec!["hook", other.name()],
                });
                if let Some(plugin) = self.plugin() {
                    return plugins::render(text, plugin, &command);
                }
                let entries = self.events().iter().map(|event| self.hook(event, &command));
                hooks::add(text, &entries.collect::<Vec<_>>(), is_our_hook)
            }
            Part::Server => server::add(self.agent, text, installation),
            Part::Usage => marked_block::add(text, "stillroom", USAGE),
            Part::Rules { for_aliases } => {
                let client = json!(installation.client).to_string();
                let aliases = if for_aliases { include_str!("alias.rules") } else { "" };
                Ok(include_str!("sandbox.rules").replace("@CLIENT@", &client) + aliases)
            }
        }
    }

    /// The text of the part's file, without the part. Two parts that share a file go together,
    /// since only then is it as it first was.
    pub fn without(&self, part: Part, text: &str) -> Result<String> {
        match part {
            Part::Hooks | Part::Server if self.path(Part::Hooks) == self.servers => {
                hooks::remove(&server::remove(self.agent, text)?, is_our_hook)
            }
            Part::Hooks if self.plugin().is_some() => Ok(plugins::remove(text)),
            Part::Hooks => hooks::remove(text, is_our_hook),
            Part::Server => server::remove(self.agent, text),
            Part::Usage => marked_block::remove(text, "stillroom"),
            Part::Rules { .. } => Ok(String::new()),
        }
    }

    /// What stands in for the hooks, where an agent has none in its settings.
    pub fn plugin(&self) -> Option<&'static str> {
        match self.agent {
            Agent::Pi => Some(plugins::PI),
            Agent::Opencode => Some(plugins::OPENCODE),
            _ => None,
        }
    }

    /// The events that we have hooks for.
    pub fn events(&self) -> &'static [&'static str] {
        match self.agent {
            // Its `PreCompress` comes before every request, whether or not it compresses.
            Agent::Gemini => {
                &["SessionStart", "BeforeAgent", "AfterTool", "AfterAgent", "SessionEnd"]
            }
            Agent::Copilot => &[
                "SessionStart",
                "UserPromptSubmit",
                "PostToolUse",
                "PreCompact",
                "Stop",
                "SessionEnd",
            ],
            _ => &["SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "SessionEnd"],
        }
    }

    pub fn hook<'a>(&self, event: &'a str, command: &'a str) -> Hook<'a> {
        let (file_tools, units_a_second) = match self.agent {
            // It has no tool for reading but its shell.
            Agent::Codex => ("Bash|apply_patch", 1),
            Agent::Gemini => ("^(read_file|write_file|replace)$", 1_000),
            _ => ("Read|Edit|MultiEdit|Write|NotebookEdit", 1),
        };
        let matcher = matches!(event, "PostToolUse" | "AfterTool").then_some(file_tools);
        Hook { event, matcher, command, timeout: HOOK_TIMEOUT_SECONDS * units_a_second }
    }
}

impl Part {
    pub const RULES: Self = Self::Rules { for_aliases: false };

    pub fn name(self) -> &'static str {
        match self {
            Self::Hooks => "hooks",
            Self::Server => "MCP server",
            Self::Usage => "usage notes",
            Self::Rules { .. } => "sandbox rules",
        }
    }
}

/// The program that a hook's command runs, if it is `stillroom hook`.
pub fn hook_program(command: &str) -> Option<String> {
    let (program, arguments) = hooks::invocation(command, "stillroom")?;
    (arguments.first()? == "hook").then_some(program)
}

pub fn is_our_hook(command: &str) -> bool {
    hook_program(command).is_some()
}
