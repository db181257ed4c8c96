//! The `codex-cli` backend: Codex run headless, under the user's own login.

pub mod events;
mod provider;

use std::{ffi::OsStr, fs, io::ErrorKind, path::Path};

use self::provider::Provider;
use super::{
    Call,
    cli::{self, Cli, Environment, PROMPT_FILE, Program},
    error::{ModelError, quoted},
    usage::Meter,
};
use crate::logs::OWN_RUN_MARK;

pub const PROGRAM: Program = Program { command: "codex", product: "Codex" };

/// No log, and none of the user's config: nothing else keeps its MCP servers from starting.
const FLAGS: &[&str] = &[
    "exec",
    "--json",
    "--ephemeral",
    "--skip-git-repo-check",
    "--ignore-user-config",
    "--ignore-rules",
    // Should a log be written after all, this keeps us from feeding on it.
    "--thread-source",
    OWN_RUN_MARK,
];

/// Features are turned off here, since `--disable` is fatal for a name that a release lacks.
const SETTINGS: &[&str] = &[
    r#"approval_policy="never""#,
    r#"web_search="disabled""#,
    "project_doc_max_bytes=0",
    "skills.include_instructions=false",
    "agents.enabled=false",
    "analytics.enabled=false",
    "features.apps=false",
    "features.goals=false",
    "features.hooks=false",
    "features.image_generation=false",
    "features.memories=false",
    "features.plugins=false",
    "features.shell_snapshot=false",
    "features.sleep_tool=false",
    "features.view_image=false",
    // Otherwise it waits for an unreachable server for ever.
    "features.unbounded_connection_retries=false",
];

/// One question needs no tools, and nothing said about them.
const QUESTION_FLAGS: &[&str] = &["--sandbox=read-only", "--output-schema=schema.json"];
const QUESTION_SETTINGS: &[&str] = &[
    "include_permissions_instructions=false",
    "include_environment_context=false",
    "features.shell_tool=false",
];

const OWN_NAMES: &[&str] = &["CODEX_HOME", "CODEX_API_KEY", "CODEX_CA_CERTIFICATE"];

const LOGGED_OUT: ModelError =
    ModelError::NotLoggedIn { login: "codex login", key: "CODEX_API_KEY" };

pub struct Codex {
    pub cli: Cli,
    /// What is carried over from the user's config.
    settings: Vec<String>,
    /// Whether a key or a provider of the user's own stands in for the login.
    needs_no_login: bool,
}

impl Codex {
    pub const NAME: &str = "codex-cli";

    pub fn new(available: Environment, state: &Path) -> Result<Self, ModelError> {
        let Provider { settings, variables, secrets } = users_provider(&available)?;
        let is_own = |name: &str| {
            OWN_NAMES.contains(&name)
                || name.starts_with("OPENAI_")
                || variables.iter().any(|it| it == name)
        };
        let needs_no_login = available.contains_key(OsStr::new("CODEX_API_KEY"))
            || settings.iter().any(|setting| setting.starts_with("model_providers="));
        let mut environment = cli::passed(available, is_own);
        environment.extend(secrets.into_iter().map(|(name, value)| (name.into(), value.into())));
        Ok(Self { cli: Cli::new(PROGRAM, environment, state)?, settings, needs_no_login })
    }

    pub async fn check_access(&self) -> Result<String, ModelError> {
        if self.needs_no_login {
            return Ok("it has a key or a provider of its own".into());
        }
        let output = self.cli.run(&[], &["login", "status"], "").await?;
        output.status.success().then(|| "logged in".into()).ok_or(LOGGED_OUT)
    }

    pub async fn call(&self, call: &Call<'_>, meter: &Meter) -> Result<String, ModelError> {
        let prompt = setting("model_instructions_file", PROMPT_FILE);
        let effort = call.effort.map(|effort| setting("model_reasoning_effort", effort));
        let settings = QUESTION_SETTINGS.iter().copied().chain([&*prompt]).chain(effort.as_deref());
        let arguments = self.arguments(QUESTION_FLAGS, settings, call.model);
        let files = [(PROMPT_FILE, call.prompt), ("schema.json", &call.schema.to_string())];
        events::read(&self.cli.run(&files, &arguments, &without_skills(&call.input)).await?, meter)
    }

    /// A command line that reads its prompt from stdin.
    pub fn arguments<'a>(
        &'a self,
        flags: &[&'a str],
        settings: impl Iterator<Item = &'a str>,
        model: Option<&'a str>,
    ) -> Vec<&'a str> {
        let carried = self.settings.iter().map(String::as_str);
        let settings = SETTINGS.iter().copied().chain(carried).chain(settings);
        let mut arguments = [FLAGS, flags].concat();
        arguments.extend(settings.flat_map(|setting| ["-c", setting]));
        arguments.extend(model.into_iter().flat_map(|model| ["--model", model]));
        arguments.push("-");
        arguments
    }
}

/// An argument for `-c`, whose value is TOML.
pub fn setting(key: &str, value: impl Into<toml::Value>) -> String {
    format!("{key}={}", value.into())
}

/// A `$name` in a turn would make the CLI attach that skill. In JSON this reads the same.
pub fn without_skills(json: &str) -> String {
    json.replace('$', r"\u0024")
}

/// A config that cannot be read is an error: without it, turns might go to the wrong provider.
fn users_provider(available: &Environment) -> Result<Provider, ModelError> {
    let home = cli::settings_folder(available, "CODEX_HOME", ".codex");
    let path = home.unwrap_or_default().join("config.toml");
    let unreadable = |reason: &str| ModelError::BadCodexConfig(path.clone(), quoted(reason));
    match fs::read_to_string(&path) {
        Ok(config) => Provider::read(&config).map_err(|error| unreadable(error.message())),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Provider::default()),
        Err(error) => Err(unreadable(&error.to_string())),
    }
}
