//! One agent's folder of settings, and the parts of it that registering touches.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;
use stillroom::{agents::Agent, marked_block, places::Environment, text::read_file};

use super::{
    edit::hooks::{self, Hook},
    installation::Installation,
    server,
};

/// The hook gives up long before this. Codex allows SessionEnd no more.
const HOOK_TIMEOUT_SECONDS: u32 = 3;

pub const EVENTS: [&str; 5] =
    ["SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "SessionEnd"];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Profile {
    pub agent: Agent,
    pub folder: PathBuf,
    /// The file that lists its MCP servers.
    servers: PathBuf,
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
        let folder = agent.home(environment);
        let servers = match agent {
            Agent::Claude if environment.path(agent.traits().home_variable).is_none() => {
                environment.home.join(".claude.json")
            }
            Agent::Claude => folder.join(".claude.json"),
            Agent::Codex => folder.join("config.toml"),
        };
        Self { agent, folder, servers }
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
        self.agent.log_folders(&self.folder).map(|folder| (self.agent, folder)).collect()
    }

    /// Where a part belongs now.
    pub fn path(&self, part: Part) -> PathBuf {
        self.overriding_file(part).unwrap_or_else(|| self.usual_path(part))
    }

    /// Every file that may hold a part.
    pub fn paths(&self, part: Part) -> impl Iterator<Item = PathBuf> + use<> {
        [self.usual_path(part)].into_iter().chain(self.overriding_file(part))
    }

    /// Codex reads this in place of `AGENTS.md`, unless it is blank.
    fn overriding_file(&self, part: Part) -> Option<PathBuf> {
        let path = self.folder.join("AGENTS.override.md");
        let has_text = || read_file(&path).is_ok_and(|text| !text.trim().is_empty());
        (matches!((part, self.agent), (Part::Usage, Agent::Codex)) && has_text()).then_some(path)
    }

    fn usual_path(&self, part: Part) -> PathBuf {
        match (part, self.agent) {
            (Part::Hooks, Agent::Claude) => self.folder.join("settings.json"),
            (Part::Hooks, Agent::Codex) => self.folder.join("hooks.json"),
            (Part::Server, _) => self.servers.clone(),
            (Part::Usage, Agent::Claude) => self.folder.join("CLAUDE.md"),
            (Part::Usage, Agent::Codex) => self.folder.join("AGENTS.md"),
            (Part::Rules { .. }, _) => self.folder.join("rules/stillroom.rules"),
        }
    }

    /// The text of the part's file, with the part in it.
    pub fn with(&self, part: Part, text: &str, installation: &Installation) -> Result<String> {
        match (part, self.agent) {
            (Part::Hooks, _) => {
                let command = installation.shell_command(&["hook"]);
                hooks::add(text, &EVENTS.map(|event| self.hook(event, &command)), is_our_hook)
            }
            (Part::Server, Agent::Claude) => server::add_to_claude(text, installation),
            (Part::Server, Agent::Codex) => server::add_to_codex(text, installation),
            (Part::Usage, _) => marked_block::add(text, "stillroom", include_str!("usage.md")),
            (Part::Rules { for_aliases }, _) => {
                let client = json!(installation.client).to_string();
                let aliases = if for_aliases { include_str!("alias.rules") } else { "" };
                Ok(include_str!("sandbox.rules").replace("@CLIENT@", &client) + aliases)
            }
        }
    }

    /// The text of the part's file, without the part.
    pub fn without(&self, part: Part, text: &str) -> Result<String> {
        match (part, self.agent) {
            (Part::Hooks, _) => hooks::remove(text, is_our_hook),
            (Part::Server, Agent::Claude) => server::remove_from_claude(text),
            (Part::Server, Agent::Codex) => server::remove_from_codex(text),
            (Part::Usage, _) => marked_block::remove(text, "stillroom"),
            (Part::Rules { .. }, _) => Ok(String::new()),
        }
    }

    pub fn hook<'a>(&self, event: &'a str, command: &'a str) -> Hook<'a> {
        // Codex has no tool for reading but its shell.
        let file_tools = match self.agent {
            Agent::Claude => "Read|Edit|MultiEdit|Write|NotebookEdit",
            Agent::Codex => "Bash|apply_patch",
        };
        let matcher = (event == "PostToolUse").then_some(file_tools);
        Hook { event, matcher, command, timeout_seconds: HOOK_TIMEOUT_SECONDS }
    }
}

impl Part {
    /// What every registered agent gets.
    pub const USUAL: [Self; 3] = [Self::Hooks, Self::Server, Self::Usage];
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
