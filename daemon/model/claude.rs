//! The `claude-cli` backend: Claude Code run headless, under the user's own login.

use std::{path::Path, process::Output};

use serde::Deserialize;
use serde_json::Value;

use super::{
    Call,
    budget::{Meter, Usage},
    cli::{self, Cli, Environment, PROMPT_FILE, Program},
    error::{ModelError, quoted},
};
use crate::logs::OWN_RUN_MARK;

pub const PROGRAM: Program = Program { command: "claude", product: "Claude Code" };

/// For every run: no MCP servers, skills or log.
pub const FLAGS: &[&str] =
    &["-p", "--strict-mcp-config", "--disable-slash-commands", "--no-session-persistence"];

/// One question needs no hooks, instructions or tools. `--bare` would also lose the login.
const QUESTION_FLAGS: &[&str] = &["--safe-mode", "--tools", "", "--output-format", "json"];

const SETTINGS: [(&str, &str); 3] = [
    // Otherwise an `@path` in a turn makes the CLI read that file and send it.
    ("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1"),
    // The default is ten, even for a refused key.
    ("CLAUDE_CODE_MAX_RETRIES", "2"),
    // Should a log be written after all, this keeps us from feeding on it.
    ("CLAUDE_CODE_ENTRYPOINT", OWN_RUN_MARK),
];

const OWN_PREFIXES: &[&str] =
    &["CLAUDE_", "ANTHROPIC_", "DISABLE_", "GOOGLE_", "VERTEX_", "CLOUD_ML_"];

/// A daemon that a hook started has these, and they belong to that session alone.
const SESSION_NAMES: &[&str] = &[
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_ENV_FILE",
    "CLAUDE_PID",
    "CLAUDE_PROJECT_DIR",
];

const LOGGED_OUT: ModelError =
    ModelError::NotLoggedIn { login: "claude auth login", key: "ANTHROPIC_API_KEY" };

pub struct Claude(pub Cli);

impl Claude {
    pub const NAME: &str = "claude-cli";

    pub fn new(available: Environment, state: &Path) -> Result<Self, ModelError> {
        let mut environment = cli::passed(available, is_own);
        environment.extend(SETTINGS.map(|(name, value)| (name.into(), value.into())));
        Cli::new(PROGRAM, environment, state).map(Self)
    }

    pub async fn check_access(&self) -> Result<String, ModelError> {
        let output = self.0.run(&[], &["auth", "status"], "").await?;
        output.status.success().then(|| "logged in".into()).ok_or(LOGGED_OUT)
    }

    pub async fn call(&self, call: &Call<'_>, meter: &Meter) -> Result<String, ModelError> {
        let (schema, mut arguments) = (call.schema.to_string(), [FLAGS, QUESTION_FLAGS].concat());
        arguments.extend(["--system-prompt-file", PROMPT_FILE, "--json-schema", &schema]);
        arguments.extend(call.model.iter().flat_map(|model| ["--model", model]));
        arguments.extend(call.effort.iter().flat_map(|effort| ["--effort", effort]));
        let files = [(PROMPT_FILE, call.prompt)];
        read_result(&self.0.run(&files, &arguments, &call.input).await?, meter)
    }
}

fn is_own(name: &str) -> bool {
    OWN_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) && !SESSION_NAMES.contains(&name)
}

/// What the CLI prints on success and on failure alike. Its `subtype` is "success" for both.
#[derive(Deserialize)]
struct Envelope {
    is_error: bool,
    structured_output: Option<Value>,
    result: Option<String>,
    #[serde(default)]
    errors: Vec<String>,
    api_error_status: Option<u16>,
    #[serde(default)]
    usage: Value,
}

pub fn read_result(output: &Output, meter: &Meter) -> Result<String, ModelError> {
    let Ok(envelope) = serde_json::from_slice::<Envelope>(&output.stdout) else {
        return Err(cli::crashed(PROGRAM.command, output));
    };
    meter.add(read_usage(&envelope.usage));
    match envelope {
        Envelope { is_error: true, .. } => Err(envelope.error()),
        Envelope { structured_output: Some(answer), .. } => Ok(answer.to_string()),
        // A model may put the JSON in its text. Prose fails when the caller parses it.
        Envelope { result, .. } => Ok(result.unwrap_or_default()),
    }
}

/// The CLI passes the API's counts on as they are.
pub fn read_usage(usage: &Value) -> Usage {
    let count = |name| usage[name].as_u64().unwrap_or(0);
    let (read, written) = (count("cache_read_input_tokens"), count("cache_creation_input_tokens"));
    Usage {
        input_tokens: count("input_tokens").saturating_add(read).saturating_add(written),
        cache_read_tokens: read,
        cache_write_tokens: written,
        output_tokens: count("output_tokens"),
    }
}

impl Envelope {
    fn error(&self) -> ModelError {
        let said = self.result.as_ref().or(self.errors.first());
        let reason = quoted(said.map_or("`claude` gave no reason", String::as_str));
        let mentions = |words| reason.to_lowercase().contains(words);
        match self.api_error_status {
            Some(401 | 403) => LOGGED_OUT,
            Some(404) => ModelError::NotFound(reason),
            Some(429) if mentions("resets") => ModelError::usage_limit(&reason),
            Some(400) if mentions("credit") => ModelError::usage_limit(&reason),
            Some(429 | 502 | 503 | 529) => ModelError::Busy(reason),
            None if mentions("not logged in") => LOGGED_OUT,
            None if mentions("connect") => {
                ModelError::Unreachable { reason, setting: "ANTHROPIC_BASE_URL" }
            }
            _ => ModelError::Failed(reason),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::process::ExitStatus;

    use serde_json::json;

    use super::*;
    use crate::model::{Blame, variables::Variables};

    fn environment(caller: &[(&str, &str)], daemon: &[(&str, &str)]) -> Vec<String> {
        let caller = caller.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let daemon = daemon.iter().map(|&(name, value)| (name.into(), value.into()));
        let available = cli::available(&Variables::new(&caller), daemon.collect());
        let mut pairs: Vec<_> = cli::passed(available, is_own)
            .iter()
            .map(|(name, value)| format!("{}={}", name.display(), value.display()))
            .collect();
        pairs.sort();
        pairs
    }

    fn read(envelope: &Value) -> Result<String, ModelError> {
        let stdout = envelope.to_string().into_bytes();
        let output = Output { status: ExitStatus::default(), stdout, stderr: Vec::new() };
        read_result(&output, &Meter::default())
    }

    #[test]
    fn the_callers_credentials_replace_the_daemons() {
        let caller = [("ANTHROPIC_BASE_URL", "caller"), ("STILLROOM_API_KEY", "k"), ("HOME", "/x")];
        let daemon = [("ANTHROPIC_API_KEY", "old"), ("PATH", "/bin"), ("HOME", "/home/dev")];
        assert_eq!(
            environment(&caller, &daemon),
            ["ANTHROPIC_BASE_URL=caller", "HOME=/home/dev", "PATH=/bin"]
        );
    }

    #[test]
    fn unrelated_and_session_variables_stay_behind() {
        let daemon =
            [("GITHUB_TOKEN", "t"), ("CLAUDE_CODE_SESSION_ID", "s"), ("https_proxy", "proxy")];
        assert_eq!(environment(&[], &daemon), ["https_proxy=proxy"]);
    }

    #[test]
    fn each_failure_is_blamed_on_its_cause() {
        for (status, result, blame) in [
            (None, "Not logged in · Please run /login", Blame::Backend),
            (Some(429), "5-hour limit · resets 1:23pm (UTC)", Blame::UsageLimit),
            (Some(400), "Credit balance is too low", Blame::UsageLimit),
            (Some(400), "Prompt is too long", Blame::Request),
            (Some(529), "Overloaded", Blame::Backend),
        ] {
            let envelope = json!({
                "subtype": "success", "is_error": true, "api_error_status": status, "result": result,
            });
            assert_eq!(read(&envelope).unwrap_err().blame(), blame, "{result}");
        }
    }
}
