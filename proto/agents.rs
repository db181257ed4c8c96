//! The coding agents whose logs are read, in one table.
//!
//! Outside this table, only the log formats, the hook dialects, set-up, `compat` and the model
//! backends name an agent.

use std::{
    ffi::OsStr,
    fmt,
    path::{Path, PathBuf},
    str::FromStr,
};

use serde::{Deserialize, Serialize};

use crate::{places::Environment, v1};

/// An index into the table. It is stored and printed as its [`Traits::name`].
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, clap::ValueEnum, sqlx::Type,
)]
#[serde(rename_all = "lowercase")]
#[sqlx(rename_all = "lowercase")]
pub enum Agent {
    Claude,
    Codex,
    Pi,
    Copilot,
    Gemini,
    Opencode,
    Qwen,
}

/// One row of the table.
#[derive(Debug)]
pub struct Traits {
    /// As it is typed in flags and in the config.
    pub name: &'static str,
    /// As people know it.
    pub label: &'static str,
    pub wire: v1::Agent,
    /// The variable that moves the agent's own folder.
    pub home_variable: &'static str,
    /// Where that folder is within the one that the variable names, if it is not that one.
    pub under_variable: Option<&'static str>,
    /// Its own folder, under the user's home.
    pub default_home: &'static str,
    /// Where it keeps logs, under its own folder.
    pub log_folders: &'static [&'static str],
    /// The variable that names the session to the commands that it runs.
    pub session_variable: Option<&'static str>,
    /// Other variables that mark its shell.
    pub shell_variables: &'static [&'static str],
    /// The command that goes back into a session, less the session's id, which is its last word.
    pub resume_command: Option<&'static [&'static str]>,
    /// Whether `init` can add our hooks and MCP server to its settings.
    pub can_register: bool,
    /// Whether a hook reports the end of a session. If not, a quiet log counts as ended.
    pub reports_session_end: bool,
    /// The files in a project's folder that it takes instructions from: the first that exists.
    pub guidance_files: &'static [&'static str],
    /// Whether it also loads the files that those name as `@path`.
    pub follows_imports: bool,
    /// Where it keeps its own Markdown notes on a project, under a folder of logs.
    pub memory_folder: Option<fn(&Path) -> PathBuf>,
}

const CLAUDE: Traits = Traits {
    name: "claude",
    label: "Claude Code",
    wire: v1::Agent::Claude,
    home_variable: "CLAUDE_CONFIG_DIR",
    under_variable: None,
    default_home: ".claude",
    log_folders: &["projects"],
    session_variable: Some("CLAUDE_CODE_SESSION_ID"),
    shell_variables: &["CLAUDECODE"],
    resume_command: Some(&["claude", "--resume"]),
    can_register: true,
    reports_session_end: true,
    guidance_files: &["CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md"],
    follows_imports: true,
    memory_folder: Some(claude_memory_folder),
};

const CODEX: Traits = Traits {
    name: "codex",
    label: "Codex",
    wire: v1::Agent::Codex,
    home_variable: "CODEX_HOME",
    under_variable: None,
    default_home: ".codex",
    log_folders: &["sessions", "archived_sessions"],
    session_variable: Some("CODEX_THREAD_ID"),
    shell_variables: &["CODEX_SESSION_ID", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED"],
    resume_command: Some(&["codex", "resume"]),
    can_register: true,
    reports_session_end: false,
    guidance_files: &["AGENTS.override.md", "AGENTS.md"],
    follows_imports: false,
    memory_folder: None,
};

const PI: Traits = Traits {
    name: "pi",
    label: "pi",
    wire: v1::Agent::Pi,
    home_variable: "PI_CODING_AGENT_DIR",
    under_variable: None,
    default_home: ".pi/agent",
    log_folders: &["sessions"],
    session_variable: Some("PI_SESSION_ID"),
    shell_variables: &["PI_CODING_AGENT"],
    resume_command: Some(&["pi", "--session"]),
    can_register: true,
    reports_session_end: true,
    guidance_files: &["AGENTS.override.md", "AGENTS.md", "CLAUDE.md"],
    follows_imports: false,
    memory_folder: None,
};

const COPILOT: Traits = Traits {
    name: "copilot",
    label: "Copilot CLI",
    wire: v1::Agent::Copilot,
    home_variable: "COPILOT_HOME",
    under_variable: None,
    default_home: ".copilot",
    log_folders: &["session-state"],
    session_variable: Some("COPILOT_AGENT_SESSION_ID"),
    shell_variables: &["COPILOT_CLI"],
    resume_command: Some(&["copilot", "--resume"]),
    can_register: true,
    reports_session_end: true,
    guidance_files: &["AGENTS.md", ".github/copilot-instructions.md", "CLAUDE.md"],
    follows_imports: false,
    memory_folder: None,
};

const GEMINI: Traits = Traits {
    name: "gemini",
    label: "Gemini CLI",
    wire: v1::Agent::Gemini,
    home_variable: "GEMINI_CLI_HOME",
    under_variable: Some(".gemini"),
    default_home: ".gemini",
    log_folders: &["tmp"],
    session_variable: None,
    shell_variables: &["GEMINI_CLI"],
    resume_command: Some(&["gemini", "--resume"]),
    can_register: true,
    reports_session_end: true,
    guidance_files: &["GEMINI.md"],
    follows_imports: true,
    memory_folder: None,
};

/// It has a folder among the user's data, and another among their settings.
const OPENCODE: Traits = Traits {
    name: "opencode",
    label: "opencode",
    wire: v1::Agent::Opencode,
    home_variable: "XDG_DATA_HOME",
    under_variable: None,
    default_home: ".local/share",
    log_folders: &["opencode"],
    session_variable: Some("OPENCODE_SESSION_ID"),
    shell_variables: &["OPENCODE"],
    resume_command: Some(&["opencode", "--session"]),
    can_register: true,
    reports_session_end: false,
    guidance_files: &["AGENTS.md"],
    follows_imports: false,
    memory_folder: None,
};

const QWEN: Traits = Traits {
    name: "qwen",
    label: "Qwen Code",
    wire: v1::Agent::Qwen,
    home_variable: "QWEN_HOME",
    under_variable: None,
    default_home: ".qwen",
    log_folders: &["projects"],
    session_variable: Some("QWEN_CODE_SESSION_ID"),
    shell_variables: &["QWEN_CODE"],
    resume_command: Some(&["qwen", "--resume"]),
    can_register: false,
    reports_session_end: false,
    guidance_files: &["QWEN.md", "AGENTS.md"],
    follows_imports: true,
    memory_folder: None,
};

/// Each UTF-16 unit of the project's path that is no ASCII letter or digit becomes a dash.
fn claude_memory_folder(project: &Path) -> PathBuf {
    let plain =
        |unit| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from);
    let name: String = project.to_string_lossy().encode_utf16().map(plain).collect();
    Path::new(&name).join("memory")
}

impl Agent {
    pub const ALL: [Self; 7] = [
        Self::Claude,
        Self::Codex,
        Self::Pi,
        Self::Copilot,
        Self::Gemini,
        Self::Opencode,
        Self::Qwen,
    ];

    /// The one agent whose logs ag-ledger read.
    pub const OF_AG_LEDGER: Self = Self::Codex;

    pub const fn traits(self) -> &'static Traits {
        match self {
            Self::Claude => &CLAUDE,
            Self::Codex => &CODEX,
            Self::Pi => &PI,
            Self::Copilot => &COPILOT,
            Self::Gemini => &GEMINI,
            Self::Opencode => &OPENCODE,
            Self::Qwen => &QWEN,
        }
    }

    pub const fn name(self) -> &'static str {
        self.traits().name
    }

    pub fn from_wire(wire: v1::Agent) -> Option<Self> {
        Self::ALL.into_iter().find(|agent| agent.traits().wire == wire)
    }

    /// The folder that the agent would use if it were started in this environment.
    pub fn home(self, environment: &Environment) -> PathBuf {
        let Traits { home_variable, under_variable, .. } = self.traits();
        match environment.path(home_variable) {
            Some(named) => named.iter().chain(under_variable.map(OsStr::new)).collect(),
            None => self.usual_home(environment),
        }
    }

    /// Its folder when no variable moves it.
    pub fn usual_home(self, environment: &Environment) -> PathBuf {
        environment.home.join(self.traits().default_home)
    }

    /// The folders of logs within one of its folders.
    pub fn log_folders(self, home: &Path) -> impl Iterator<Item = PathBuf> {
        self.traits().log_folders.iter().map(move |name| home.join(name))
    }
}

impl FromStr for Agent {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = Self::ALL.into_iter().find(|agent| agent.name() == name);
        known.ok_or_else(|| format!("expected one of {}", Self::ALL.map(Self::name).join(", ")))
    }
}

impl fmt::Display for Agent {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl From<Agent> for v1::Agent {
    fn from(agent: Agent) -> Self {
        agent.traits().wire
    }
}

/// As a field of a request holds it.
impl From<Agent> for i32 {
    fn from(agent: Agent) -> Self {
        agent.traits().wire.into()
    }
}
