//! The variables that say where a model call goes, how it gets there and who pays for it.

use std::collections::HashMap;

use crate::{agents::Agent, places::Environment, text::read_file};

/// Names and values. It holds keys, so it is never logged.
pub type Variables = HashMap<String, String>;

// Each list holds the starts of names.

/// For the `api` and `ollama` backends.
const OWN: &[&str] = &[
    "STILLROOM_API_URL",
    "STILLROOM_API_KEY",
    "KNOWBREW_API_URL",
    "KNOWBREW_API_KEY",
    "OLLAMA_HOST",
];
const CLAUDE: &[&str] = &[
    "ANTHROPIC_",
    "CLAUDE_CONFIG_DIR",
    "CLAUDE_CODE_API_KEY_",
    "CLAUDE_CODE_CERT_",
    "CLAUDE_CODE_CLIENT_",
    "CLAUDE_CODE_DISABLE_",
    "CLAUDE_CODE_EXTRA_BODY",
    "CLAUDE_CODE_MAX_OUTPUT_",
    "CLAUDE_CODE_OAUTH_",
    "CLAUDE_CODE_PROXY_",
    "CLAUDE_CODE_SKIP_",
    "CLAUDE_CODE_USE_",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_PROMPT_CACHING",
    "DISABLE_TELEMETRY",
];
const CODEX: &[&str] =
    &["CODEX_HOME", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "CODEX_CA_", "CODEX_OSS_", "OPENAI_"];
/// Either CLI can use a cloud's account.
const CLOUD: &[&str] =
    &["AWS_", "AZURE_", "CLOUD_ML_", "CLOUDSDK_", "GCLOUD_", "GOOGLE_", "VERTEX_"];
/// These are as often written in lower case.
const NETWORK: &[&str] = &[
    "ALL_PROXY",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "SSL_CERT_",
    "NODE_EXTRA_CA_CERTS",
    "DO_NOT_TRACK",
];

/// The variables that switch Claude Code to another provider, and that provider's name.
pub const PROVIDER_SWITCHES: [(&str, &str); 6] = [
    ("CLAUDE_CODE_USE_BEDROCK", "Amazon Bedrock"),
    ("CLAUDE_CODE_USE_MANTLE", "Amazon Bedrock"),
    ("CLAUDE_CODE_USE_ANTHROPIC_AWS", "Anthropic on AWS"),
    ("CLAUDE_CODE_USE_VERTEX", "Google Vertex AI"),
    ("CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD", "Anthropic on Google Cloud"),
    ("CLAUDE_CODE_USE_FOUNDRY", "Microsoft Foundry"),
];

/// direnv sets this wherever it has loaded a project's variables.
const DIRENV: &str = "DIRENV_DIR";

/// Who reads a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    Own,
    Claude,
    Codex,
    Cloud,
    Network,
}

impl Group {
    pub fn of(name: &str) -> Option<Self> {
        let is_in = |name: &str, starts: &[&str]| starts.iter().any(|it| name.starts_with(it));
        [(Self::Own, OWN), (Self::Claude, CLAUDE), (Self::Codex, CODEX), (Self::Cloud, CLOUD)]
            .into_iter()
            .find_map(|(group, starts)| is_in(name, starts).then_some(group))
            .or_else(|| is_in(&name.to_uppercase(), NETWORK).then_some(Self::Network))
    }
}

/// What model work takes from an environment. That includes the signs of a project's shell.
pub fn variables(environment: &Environment) -> Variables {
    let is_used = name_filter(environment);
    let all = environment.texts().filter(|(name, _)| is_used(name) || marks_a_project(name));
    all.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

/// Tells whether a backend reads a variable. A provider in Codex's config can name any.
pub fn name_filter(environment: &Environment) -> impl Fn(&str) -> bool + use<> {
    let config = read_file(Agent::Codex.home(environment).join("config.toml")).unwrap_or_default();
    let config: toml::Table = config.parse().unwrap_or_default();
    let named = codex_provider(&config).map(|(_, entry)| named_by(entry)).unwrap_or_default();
    move |name| name == "PATH" || Group::of(name).is_some() || named.iter().any(|it| it == name)
}

/// The provider that Codex's config chooses: its name, and its entry if it has one.
pub fn codex_provider(config: &toml::Table) -> Option<(&str, &toml::Table)> {
    let name = config.get("model_provider")?.as_str()?;
    Some((name, config.get("model_providers")?.get(name)?.as_table()?))
}

/// The variables that a provider's entry in Codex's config refers to.
pub fn named_by(entry: &toml::Table) -> Vec<String> {
    let headers = entry.get("env_http_headers").and_then(toml::Value::as_table);
    let named = headers.into_iter().flat_map(toml::Table::values).chain(entry.get("env_key"));
    named.filter_map(toml::Value::as_str).map(str::to_owned).collect()
}

/// Whether a variable is a sign that the others may be one project's and not the person's. An agent
/// gives its hooks and its shell the `env` of the project's settings.
pub fn marks_a_project(name: &str) -> bool {
    let marks = |agent: &Agent| {
        Some(name) == agent.traits().session_variable
            || agent.traits().shell_variables.contains(&name)
    };
    name == DIRENV || name == "CLAUDE_PROJECT_DIR" || Agent::ALL.iter().any(marks)
}

/// Whether a variable sends a CLI's calls somewhere other than its maker's API.
pub fn is_route(name: &str) -> bool {
    let is_address =
        ["_BASE_URL", "_FOUNDRY_RESOURCE", "_UNIX_SOCKET"].map(|it| name.ends_with(it));
    PROVIDER_SWITCHES.iter().any(|(switch, _)| *switch == name)
        || is_address.contains(&true)
            && matches!(Group::of(name), Some(Group::Claude | Group::Codex))
}

/// Whether a variable holds a credential. One that only Codex's config names is taken to.
pub fn is_secret(name: &str) -> bool {
    let words = ["_KEY", "_TOKEN", "SECRET", "PASSWORD", "PASSPHRASE", "HEADERS"];
    Group::of(name).is_none() || words.iter().any(|word| name.contains(word))
}
