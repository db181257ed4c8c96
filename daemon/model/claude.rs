//! The `claude-cli` backend: Claude Code run headless, under the user's own login.

use std::{
    collections::HashMap,
    ffi::{OsStr, OsString},
    io,
    path::{Path, PathBuf},
    process::Output,
};

use serde::Deserialize;
use serde_json::Value;
use stillroom::{MODEL_VARIABLES, OWN_RUN_VARIABLE};
use tokio::process::Command;

use super::{
    Call, child,
    error::{ModelError, quoted},
    usage::{Meter, Usage},
    variables::Variables,
};
use crate::transcript::OWN_RUN_MARK;

/// No hooks, instructions, tools, MCP servers or log. `--bare` would also lose the login.
const FLAGS: &[&str] = &[
    "-p",
    "--safe-mode",
    "--tools",
    "",
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--no-session-persistence",
    "--output-format",
    "json",
];

const SETTINGS: [(&str, &str); 4] = [
    // Otherwise an `@path` in a turn makes the CLI read that file and send it.
    ("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1"),
    // The default is ten, even for a refused key.
    ("CLAUDE_CODE_MAX_RETRIES", "2"),
    // Should a log be written or a hook fire after all, these two keep us from feeding on it.
    ("CLAUDE_CODE_ENTRYPOINT", OWN_RUN_MARK),
    (OWN_RUN_VARIABLE, "1"),
];

/// What the CLI needs to find its login and reach its provider.
const PASSED_NAMES: &[&str] = &[
    "HOME",
    "USER",
    "LOGNAME",
    "PATH",
    "TMPDIR",
    "TZ",
    "LANG",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "CLOUD_ML_REGION",
    "DO_NOT_TRACK",
];
const PASSED_PREFIXES: &[&str] =
    &["LC_", "XDG_", "CLAUDE_", "ANTHROPIC_", "DISABLE_", "AWS_", "AZURE_", "GOOGLE_", "VERTEX_"];

/// A daemon that a hook started has these, and they belong to that session alone.
const SESSION_NAMES: &[&str] = &[
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_ENV_FILE",
    "CLAUDE_PID",
    "CLAUDE_PROJECT_DIR",
];

pub struct Claude {
    environment: HashMap<OsString, OsString>,
    scratch: PathBuf,
}

impl Claude {
    pub fn new(
        caller: &Variables,
        daemon: impl IntoIterator<Item = (OsString, OsString)>,
        scratch: &Path,
    ) -> Self {
        // The caller decides who pays, also by leaving a key unset: an inherited
        // ANTHROPIC_API_KEY would silently win over their subscription.
        let inherited = daemon.into_iter().filter(|(name, _)| {
            name == "PATH" || !MODEL_VARIABLES.iter().any(|callers| name == callers)
        });
        let owned = |(name, value): (&str, &str)| (name.into(), value.into());
        let mut environment: HashMap<_, _> = inherited.chain(caller.iter().map(owned)).collect();
        environment.retain(|name, _| name.to_str().is_some_and(is_passed));
        environment.extend(SETTINGS.map(owned));
        Self { environment, scratch: scratch.to_owned() }
    }

    pub fn installed(self) -> Result<Self, ModelError> {
        let path = self.environment.get(OsStr::new("PATH"));
        child::is_on_path("claude", path).then_some(self).ok_or(ModelError::NoClaude)
    }

    /// Returns the answer's text. The caller sets the deadline.
    pub async fn call(&self, call: &Call<'_>, meter: &Meter) -> Result<String, ModelError> {
        read_result(&self.run(call).await?, meter)
    }

    async fn run(&self, call: &Call<'_>) -> Result<Output, ModelError> {
        // An empty folder, so that no project's settings apply.
        let folder = tempfile::Builder::new().prefix("call-").tempdir_in(&self.scratch);
        let folder = folder.map_err(ModelError::CannotRunClaude)?;
        let prompt = folder.path().join("prompt.md");
        tokio::fs::write(&prompt, call.prompt).await.map_err(ModelError::CannotRunClaude)?;

        let mut command = Command::new("claude");
        command.env_clear().envs(&self.environment).current_dir(folder.path()).args(FLAGS);
        command.arg("--system-prompt-file").arg(&prompt);
        command.arg("--json-schema").arg(call.schema.to_string());
        command.args(call.model.iter().flat_map(|model| ["--model", model]));
        command.args(call.effort.iter().flat_map(|effort| ["--effort", effort]));
        child::run(command, call.input.as_bytes()).await.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => ModelError::NoClaude,
            _ => ModelError::CannotRunClaude(error),
        })
    }
}

fn is_passed(name: &str) -> bool {
    // Proxy variables are as often written in lower case.
    let listed = PASSED_NAMES.iter().any(|passed| passed.eq_ignore_ascii_case(name));
    let prefixed = PASSED_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    listed || (prefixed && !SESSION_NAMES.contains(&name))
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

fn read_result(output: &Output, meter: &Meter) -> Result<String, ModelError> {
    let Ok(envelope) = serde_json::from_slice::<Envelope>(&output.stdout) else {
        let said = if output.stderr.is_empty() { &output.stdout } else { &output.stderr };
        let reason = format!("{} {}", output.status, String::from_utf8_lossy(said));
        return Err(ModelError::ClaudeFailed(quoted(&reason)));
    };
    meter.add(envelope.usage());
    match envelope {
        Envelope { is_error: true, .. } => Err(envelope.error()),
        Envelope { structured_output: Some(answer), .. } => Ok(answer.to_string()),
        // A model may put the JSON in its text. Prose fails when the caller parses it.
        Envelope { result, .. } => Ok(result.unwrap_or_default()),
    }
}

impl Envelope {
    fn usage(&self) -> Usage {
        let count = |name| self.usage[name].as_u64().unwrap_or(0);
        let (read, written) =
            (count("cache_read_input_tokens"), count("cache_creation_input_tokens"));
        Usage {
            input_tokens: count("input_tokens").saturating_add(read).saturating_add(written),
            cache_read_tokens: read,
            cache_write_tokens: written,
            output_tokens: count("output_tokens"),
        }
    }

    fn error(&self) -> ModelError {
        let said = self.result.as_ref().or(self.errors.first());
        let reason = quoted(said.map_or("`claude` gave no reason", String::as_str));
        let mentions = |words| reason.to_lowercase().contains(words);
        match self.api_error_status {
            Some(401 | 403) => ModelError::NotLoggedIn,
            Some(404) => ModelError::NotFound(reason),
            Some(429) if mentions("resets") => ModelError::usage_limit(&reason),
            Some(400) if mentions("credit") => ModelError::usage_limit(&reason),
            Some(429 | 502 | 503 | 529) => ModelError::Busy(reason),
            None if mentions("not logged in") => ModelError::NotLoggedIn,
            None if mentions("connect") => ModelError::ProviderUnreachable(reason),
            _ => ModelError::Failed(reason),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::process::ExitStatus;

    use serde_json::json;

    use super::*;
    use crate::model::Blame;

    fn environment(caller: &[(&str, &str)], daemon: &[(&str, &str)]) -> Vec<String> {
        let caller = caller.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let daemon = daemon.iter().map(|&(name, value)| (name.into(), value.into()));
        let claude = Claude::new(&Variables::new(&caller), daemon, Path::new("/state"));
        let mut pairs: Vec<_> = (claude.environment.iter())
            .filter(|(name, _)| SETTINGS.iter().all(|(fixed, _)| name != fixed))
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
