//! The `codex-cli` backend: Codex run headless, under the user's own login.

use std::{ffi::OsStr, fs, io::ErrorKind, path::Path, process::Output};

use serde::Deserialize;
use toml::{Table, Value};

use super::{
    Call,
    budget::{Meter, Usage},
    cli::{self, Cli, Environment, PROMPT_FILE, Program},
    error::{ModelError, quoted},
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
        read_result(&self.cli.run(&files, &arguments, &without_skills(&call.input)).await?, meter)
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

/// The top-level keys that say which model answers, where, and under which login.
const CARRIED: &[&str] = &[
    "model",
    "model_provider",
    "openai_base_url",
    "chatgpt_base_url",
    "cli_auth_credentials_store",
    "forced_login_method",
    "forced_chatgpt_workspace_id",
];

/// Holds keys, so it has no `Debug`.
#[derive(Default)]
struct Provider {
    /// Each is a `key=value` for `-c`.
    pub settings: Vec<String>,
    /// The variables that the provider's entry refers to.
    pub variables: Vec<String>,
    /// Values that the config spells out. As arguments, every user of the machine could read them.
    pub secrets: Vec<(String, String)>,
}

impl Provider {
    pub fn read(config: &str) -> Result<Self, toml::de::Error> {
        let config: Table = config.parse()?;
        let carried = CARRIED.iter().filter_map(|&key| Some(format!("{key}={}", config.get(key)?)));
        let mut provider = Self { settings: carried.collect(), ..Self::default() };
        let chosen = config.get("model_provider").and_then(Value::as_str).and_then(|name| {
            Some((name, config.get("model_providers")?.get(name)?.as_table()?.clone()))
        });
        if let Some((name, mut entry)) = chosen {
            let headers = entry.get("env_http_headers").and_then(Value::as_table);
            let named = headers.into_iter().flat_map(Table::values).chain(entry.get("env_key"));
            provider.variables = named.filter_map(Value::as_str).map(str::to_owned).collect();
            provider.move_secrets(&mut entry);
            let providers = Table::from_iter([(name.to_owned(), entry.into())]);
            provider.settings.push(format!("model_providers={}", Value::from(providers)));
        }
        Ok(provider)
    }

    fn move_secrets(&mut self, entry: &mut Table) {
        let mut hide = |secret: &Value| {
            let variable = format!("STILLROOM_PROVIDER_{}", self.secrets.len());
            self.secrets.push((variable.clone(), secret.as_str().unwrap_or_default().to_owned()));
            Value::from(variable)
        };
        if let Some(token) = entry.remove("experimental_bearer_token") {
            entry.entry("env_key").or_insert_with(|| hide(&token));
        }
        if let Some(Value::Table(headers)) = entry.remove("http_headers")
            && let Value::Table(named) =
                entry.entry("env_http_headers").or_insert(Table::new().into())
        {
            for (header, value) in headers {
                named.entry(header).or_insert_with(|| hide(&value));
            }
        }
    }
}

/// The events that matter. One of type `error` is not final: the CLI may yet try again.
#[derive(Deserialize)]
#[serde(tag = "type")]
enum Event {
    #[serde(rename = "item.completed")]
    Item { item: Item },
    #[serde(rename = "turn.completed")]
    Completed {
        #[serde(default)]
        usage: serde_json::Value,
    },
    #[serde(rename = "turn.failed")]
    Failed { error: Failure },
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item {
    AgentMessage { text: String },
}

#[derive(Deserialize)]
struct Failure {
    message: String,
}

pub fn read_result(output: &Output, meter: &Meter) -> Result<String, ModelError> {
    let lines = output.stdout.split(|&byte| byte == b'\n');
    let mut answer = String::new();
    for event in lines.filter_map(|line| serde_json::from_slice(line).ok()) {
        match event {
            Event::Item { item: Item::AgentMessage { text } } => answer = text,
            Event::Completed { usage } => {
                let count = |name| usage[name].as_u64().unwrap_or(0);
                meter.add(Usage {
                    input_tokens: count("input_tokens"),
                    cache_read_tokens: count("cached_input_tokens"),
                    cache_write_tokens: count("cache_write_input_tokens"),
                    output_tokens: count("output_tokens"),
                });
                return Ok(answer);
            }
            Event::Failed { error } => return Err(explain(&error.message)),
        }
    }
    Err(cli::crashed(PROGRAM.command, output))
}

/// A failure has no code, only words.
fn explain(message: &str) -> ModelError {
    let lower = message.to_lowercase();
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
    if mentions(&["usage limit", "quota exceeded"]) {
        ModelError::usage_limit(message)
    } else if mentions(&["status 401", "status 403", "sign in again"]) {
        LOGGED_OUT
    } else if mentions(&["status 404", "model is not supported"]) {
        ModelError::NotFound(quoted(message))
    } else if mentions(&["status: 429", "status 502", "status 503", "at capacity", "high demand"]) {
        ModelError::Busy(quoted(message))
    } else if mentions(&["connection failed", "missing environment variable"]) {
        ModelError::Unreachable {
            reason: quoted(message),
            setting: "the provider in Codex's config",
        }
    } else {
        ModelError::Failed(quoted(message))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Blame;

    #[test]
    fn only_the_chosen_provider_is_carried_and_no_secret_becomes_an_argument() {
        let provider = Provider::read(
            r#"
            model_provider = "work"
            notify = ["beep"]
            mcp_servers.docs.command = "docs"
            model_providers.other.base_url = "https://other.example"
            [model_providers.work]
            experimental_bearer_token = "hunter2"
            http_headers.X-Key = "hunter3"
            env_http_headers.X-Team = "TEAM"
            "#,
        )
        .unwrap();
        let expected = r#"
            model_provider = "work"
            [model_providers.work]
            env_key = "STILLROOM_PROVIDER_0"
            env_http_headers = { X-Team = "TEAM", X-Key = "STILLROOM_PROVIDER_1" }
        "#;
        assert_eq!(
            provider.settings.join("\n").parse::<Table>().unwrap(),
            expected.parse().unwrap()
        );
        assert_eq!(provider.variables, ["TEAM"]);
        assert_eq!(provider.secrets[1], ("STILLROOM_PROVIDER_1".into(), "hunter3".into()));
    }

    #[test]
    fn each_failure_is_blamed_on_its_cause() {
        for (message, blame) in [
            ("unexpected status 401 Unauthorized: no", Blame::Backend),
            ("exceeded retry limit, last status: 429 Too Many Requests", Blame::Backend),
            ("Connection failed: error sending request", Blame::Backend),
            ("You’ve hit your usage limit. Try again at 3:14 PM.", Blame::UsageLimit),
            ("Quota exceeded. Check your plan and billing details.", Blame::UsageLimit),
            ("Codex ran out of room in the model's context window.", Blame::Request),
        ] {
            assert_eq!(explain(message).blame(), blame, "{message}");
        }
    }
}
