//! The `codex-cli` backend: Codex run headless, under the user's own login.

use std::{
    path::{Path, PathBuf},
    process::Output,
    sync::LazyLock,
};

use regex::Regex;
use stillroom::{
    agents::Agent,
    model_access::{self, Group},
    text::read_file,
};
use toml::{Table, Value};

use super::{
    Call,
    budget::{Meter, Usage},
    cli::{Cli, PROMPT_FILE, Program, TOOL_SERVER, ToolServer},
    error::{ModelError, Refusal, quoted},
    http,
    variables::JobVariables,
};
use crate::fs::files::if_found;

const PROGRAM: Program = Program {
    command: "codex",
    product: "Codex",
    tested_version: "0.177.3",
    login_advice: "Run `codex login`, and check CODEX_API_KEY or your provider's own key",
};

/// No log, and none of the user's config: nothing else keeps its MCP servers from starting.
const FLAGS: &[&str] = &[
    "exec",
    "--json",
    "--ephemeral",
    "--skip-git-repo-check",
    "--ignore-user-config",
    "--ignore-rules",
];

/// Features are turned off here, since `--disable` is fatal for a name that a release lacks.
const SETTINGS: &[&str] = &[
    r#"approval_policy="never""#,
    r#"web_search="disabled""#,
    "project_doc_max_bytes=0",
    "include_permissions_instructions=false",
    "include_environment_context=false",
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
    "features.shell_tool=false",
    "features.sleep_tool=false",
    "features.view_image=false",
    // Otherwise it waits for an unreachable server for ever.
    "features.unbounded_connection_retries=false",
];

const QUESTION_FLAGS: &[&str] = &["--sandbox=read-only", "--output-schema=schema.json"];

/// Codex's `apply_patch` cannot be turned off. Under these it can neither write nor read a file.
const AGENT_SETTINGS: [&str; 2] =
    [r#"default_permissions="none""#, r#"permissions.none.filesystem={":minimal"="read"}"#];

pub struct Codex {
    pub cli: Cli,
    /// What is carried over from the user's config.
    settings: Vec<String>,
    /// Where its calls go, for people.
    destination: String,
    /// Whether a key or a provider of the user's own stands in for the login.
    needs_no_login: bool,
}

impl Codex {
    pub const NAME: &str = "codex-cli";

    pub fn new(variables: &JobVariables, home: &Path, state: &Path) -> Result<Self, ModelError> {
        let Provider { settings, name, url, variables: named, secrets } =
            users_provider(variables, home)?;
        let is_own =
            |name: &str| Group::of(name) == Some(Group::Codex) || named.iter().any(|it| it == name);
        let mut cli = Cli::new(&PROGRAM, variables, is_own, state)?;
        cli.set_variables(secrets);
        let has_key =
            variables.for_provider()?.first_of(&["CODEX_API_KEY", "CODEX_ACCESS_TOKEN"]).is_some();
        let needs_no_login = has_key || name.is_some();
        let url = url.as_deref().or(variables.get("OPENAI_BASE_URL").filter(|_| name.is_none()));
        let origin = url.and_then(http::parse_url).as_ref().map(http::origin);
        let destination = origin.or(name).unwrap_or_else(|| "OpenAI".into());
        Ok(Self { cli, settings, destination, needs_no_login })
    }

    pub async fn check_access(&self) -> Result<String, ModelError> {
        let destination = &self.destination;
        if self.needs_no_login {
            return Ok(format!("calls go to {destination}, with no login"));
        }
        self.cli.check_login(&["login", "status"]).await?;
        Ok(format!("logged in, and calls go to {destination}"))
    }

    pub async fn call(&self, call: &Call<'_>, meter: &Meter) -> Result<String, ModelError> {
        let effort = call.effort.map(|effort| setting("model_reasoning_effort", effort));
        let arguments = self.arguments(QUESTION_FLAGS, effort, call.model);
        let files = [(PROMPT_FILE, call.prompt), ("schema.json", &call.schema.to_string())];
        let output = self.cli.run(&files, &arguments, &without_skills(&call.input)).await?;
        self.cli.conclude(read_result(&output, meter), &output).await
    }

    /// The arguments for a conversation whose only useful tools are those of `server`.
    pub fn agent_arguments(&self, server: &ToolServer, model: Option<&str>) -> Vec<String> {
        let (command, args) = (server.program.as_str(), server.arguments.to_vec());
        let entry = toml::toml! {
            command = command
            args = args
            required = true
            default_tools_approval_mode = "approve"
            // Otherwise the model would have to search for the tools first.
            omit_tools_from = ["deferred"]
        };
        let server = setting(&format!("mcp_servers.{TOOL_SERVER}"), entry);
        self.arguments(&[], AGENT_SETTINGS.map(String::from).into_iter().chain([server]), model)
    }

    /// A command line that reads its prompt from stdin.
    fn arguments(
        &self,
        flags: &[&str],
        settings: impl IntoIterator<Item = String>,
        model: Option<&str>,
    ) -> Vec<String> {
        let fixed = SETTINGS.iter().map(|&it| it.to_owned());
        let prompt = setting("model_instructions_file", PROMPT_FILE);
        let settings = fixed.chain([prompt]).chain(self.settings.clone()).chain(settings);
        let mut arguments: Vec<_> = FLAGS.iter().chain(flags).map(|&it| it.to_owned()).collect();
        arguments.extend(settings.flat_map(|setting| ["-c".into(), setting]));
        arguments.extend(model.into_iter().flat_map(|model| ["--model".into(), model.into()]));
        arguments.push("-".into());
        arguments
    }
}

/// An argument for `-c`, whose value is TOML.
fn setting(key: &str, value: impl Into<Value>) -> String {
    format!("{key}={}", value.into())
}

/// A `$name` in a turn would make the CLI attach that skill. In JSON this reads the same.
pub fn without_skills(json: &str) -> String {
    json.replace('$', r"\u0024")
}

/// A config that cannot be read is an error: without it, turns might go to the wrong provider.
fn users_provider(variables: &JobVariables, home: &Path) -> Result<Provider, ModelError> {
    let traits = Agent::Codex.traits();
    let folder = variables.get(traits.home_variable).map(PathBuf::from);
    let path = folder.unwrap_or_else(|| home.join(traits.default_home)).join("config.toml");
    let unreadable = |reason: &str| ModelError::BadCodexConfig(path.clone(), quoted(reason));
    let config = if_found(read_file(&path)).map_err(|error| unreadable(&error.to_string()))?;
    Provider::read(&config.unwrap_or_default()).map_err(|error| unreadable(error.message()))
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

/// What is carried over from the user's config. It holds keys, so it has no `Debug`.
#[derive(Default)]
struct Provider {
    /// Each is a `key=value` for `-c`.
    settings: Vec<String>,
    /// Unless it is OpenAI. A built-in one, such as Bedrock, need have no entry.
    name: Option<String>,
    url: Option<String>,
    /// The variables that the provider's entry refers to.
    variables: Vec<String>,
    /// Values that the config spells out. As arguments, every user of the machine could read them.
    secrets: Vec<(String, String)>,
}

impl Provider {
    fn read(config: &str) -> Result<Self, toml::de::Error> {
        let config: Table = config.parse()?;
        let text = |table: &Table, key| Some(table.get(key)?.as_str()?.to_owned());
        let carried = CARRIED.iter().filter_map(|&key| Some(format!("{key}={}", config.get(key)?)));
        let name = text(&config, "model_provider").filter(|name| name != "openai");
        let url = text(&config, "openai_base_url").filter(|_| name.is_none());
        let mut provider = Self { settings: carried.collect(), name, url, ..Self::default() };
        if let Some((name, entry)) = model_access::codex_provider(&config) {
            provider.url = text(entry, "base_url");
            provider.variables = model_access::named_by(entry);
            let mut entry = entry.clone();
            provider.move_secrets(&mut entry);
            let providers = Table::from_iter([(name.to_owned(), entry.into())]);
            provider.settings.push(setting("model_providers", providers));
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

/// Reads what `codex exec --json` prints. Returns nothing if no turn ended.
pub fn read_result(output: &Output, meter: &Meter) -> Option<Result<String, ModelError>> {
    let lines = output.stdout.split(|&byte| byte == b'\n');
    let mut answer = String::new();
    for event in lines.filter_map(|line| serde_json::from_slice::<serde_json::Value>(line).ok()) {
        // An event of type `error` is not final: the CLI may yet try again.
        match event["type"].as_str() {
            Some("item.completed") if event["item"]["type"] == "agent_message" => {
                answer = event["item"]["text"].as_str().unwrap_or_default().to_owned();
            }
            Some("turn.completed") => {
                let count = |name| event["usage"][name].as_u64().unwrap_or(0);
                meter.add(Usage {
                    input_tokens: count("input_tokens"),
                    cache_read_tokens: count("cached_input_tokens"),
                    cache_write_tokens: count("cache_write_input_tokens"),
                    output_tokens: count("output_tokens"),
                });
                return Some(Ok(answer));
            }
            Some("turn.failed") => {
                return Some(Err(explain(event["error"]["message"].as_str().unwrap_or_default())));
            }
            _ => {}
        }
    }
    None
}

/// A failure has no code, only words, which may hold the status.
fn explain(message: &str) -> ModelError {
    static STATUS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"status:? (\d{3})\b").expect("the pattern is valid"));
    let status = STATUS.captures(message).and_then(|found| found[1].parse().ok());
    Refusal { status, message, codes: "" }.into_error(PROGRAM.login_advice)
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
    fn the_status_is_read_from_a_failures_words() {
        for (message, blame) in [
            ("unexpected status 401 Unauthorized: no", Blame::Backend),
            ("exceeded retry limit, last status: 429 Too Many Requests", Blame::Backend),
            ("unexpected status 400 Bad Request: no", Blame::Request),
        ] {
            assert_eq!(explain(message).blame(), blame, "{message}");
        }
    }
}
