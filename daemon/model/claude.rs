//! The `claude-cli` backend: Claude Code run headless, under the user's own login.

use std::{path::Path, process::Output};

use serde_json::{Value, json};
use stillroom::model_access::{self, Group, PROVIDER_SWITCHES};

use super::{
    Call,
    budget::{Meter, Usage},
    cli::{Cli, PROMPT_FILE, Program, TOOL_SERVER, ToolServer},
    error::{ModelError, Refusal},
    http,
    variables::{self, JobVariables},
};

const PROGRAM: Program = Program {
    command: "claude",
    product: "Claude Code",
    tested_version: "2.1.358",
    login_advice: "Run `claude auth login`, and check ANTHROPIC_API_KEY if it is set",
};

/// For every run: none of the CLI's tools, the user's MCP servers and skills, or a log.
const FLAGS: &[&str] = &[
    "-p",
    "--tools",
    "",
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--no-session-persistence",
    "--system-prompt-file",
    PROMPT_FILE,
];

/// `--bare` would also lose the login.
const QUESTION_FLAGS: &[&str] = &["--safe-mode", "--output-format", "json"];

/// `--safe-mode` would drop our MCP server, and `--restricted` the user's provider settings.
const AGENT_FLAGS: &[&str] = &[
    "--setting-sources=user",
    r#"--settings={"disableAllHooks":true}"#,
    "--permission-mode=dontAsk",
    "--output-format",
    "stream-json",
    "--verbose",
];

/// `CLAUDE_CODE_ENTRYPOINT` stays unset. With a value that it does not know, the CLI sends the
/// whole input a second time, to get a title for the session.
const SETTINGS: [(&str, &str); 5] = [
    // Otherwise an `@path` in a turn makes the CLI read that file and send it.
    ("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1"),
    ("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1"),
    ("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "1"),
    // The default is ten, even for a refused key.
    ("CLAUDE_CODE_MAX_RETRIES", "2"),
    // Otherwise the model would have to search for our tools, with a tool that it lacks.
    ("ENABLE_TOOL_SEARCH", "false"),
];

pub struct Claude {
    pub cli: Cli,
    /// Where its calls go, for people.
    destination: String,
}

impl Claude {
    pub const NAME: &str = "claude-cli";

    pub fn new(variables: &JobVariables, home: &Path, state: &Path) -> Result<Self, ModelError> {
        let is_own = |name: &str| Group::of(name) == Some(Group::Claude);
        let mut cli = Cli::new(&PROGRAM, variables, is_own, state)?;
        cli.set_variables(SETTINGS);
        let mut in_force = variables.for_provider()?.all().clone();
        in_force.extend(variables::in_claude_settings(variables.all(), home));
        Ok(Self { cli, destination: destination(&in_force) })
    }

    pub async fn check_access(&self) -> Result<String, ModelError> {
        self.cli.check_login(&["auth", "status"]).await?;
        Ok(format!("logged in, and calls go to {}", self.destination))
    }

    pub async fn call(&self, call: &Call<'_>, meter: &Meter) -> Result<String, ModelError> {
        let (schema, mut arguments) = (call.schema.to_string(), [FLAGS, QUESTION_FLAGS].concat());
        arguments.extend(["--json-schema", &schema]);
        arguments.extend(call.model.iter().flat_map(|model| ["--model", model]));
        arguments.extend(call.effort.iter().flat_map(|effort| ["--effort", effort]));
        let output = self.cli.run(&[(PROMPT_FILE, call.prompt)], &arguments, &call.input).await?;
        self.cli.conclude(read_result(&output, meter), &output).await
    }

    /// The arguments for a conversation whose only tools are those of `server`.
    pub fn agent_arguments(server: &ToolServer, model: Option<&str>, turns: u32) -> Vec<String> {
        let entry = json!({ "command": server.program, "args": server.arguments });
        let mut arguments: Vec<_> = FLAGS.iter().chain(AGENT_FLAGS).map(|&it| it.into()).collect();
        arguments.extend([
            format!("--mcp-config={}", json!({ "mcpServers": { TOOL_SERVER: entry } })),
            format!("--allowedTools=mcp__{TOOL_SERVER}"),
            format!("--max-turns={turns}"),
        ]);
        arguments.extend(model.into_iter().flat_map(|model| ["--model".into(), model.into()]));
        arguments
    }
}

fn destination(variables: &model_access::Variables) -> String {
    let is_on =
        |name: &str| variables.get(name).is_some_and(|it| !matches!(&**it, "" | "0" | "false"));
    let url = variables.get("ANTHROPIC_BASE_URL").and_then(|url| http::parse_url(url));
    match (PROVIDER_SWITCHES.iter().find(|(switch, _)| is_on(switch)), url) {
        (Some((_, provider)), _) => (*provider).to_owned(),
        (None, Some(url)) => http::origin(&url),
        (None, None) if is_on("ANTHROPIC_API_KEY") => "Anthropic, billed to the API key".into(),
        (None, None) => "Anthropic, under Claude Code's login".into(),
    }
}

/// Returns nothing if the CLI printed no result. It prints one on success and on failure alike:
/// alone, or last in a list of events if the user's settings make it verbose.
pub fn read_result(output: &Output, meter: &Meter) -> Option<Result<String, ModelError>> {
    let printed: Value = serde_json::from_slice(&output.stdout).ok()?;
    let events = printed.as_array().map_or(std::slice::from_ref(&printed), Vec::as_slice);
    let result = events.iter().rfind(|event| event["is_error"].is_boolean())?;
    meter.add(total_usage(result));
    let text = result["result"].as_str();
    Some(match &result["structured_output"] {
        _ if result["is_error"] == true => {
            let message = text.or(result["errors"][0].as_str()).or(result["subtype"].as_str());
            let refusal = Refusal {
                status: result["api_error_status"].as_u64().and_then(|it| it.try_into().ok()),
                message: message.unwrap_or("`claude` gave no reason"),
                codes: result["api_error_type"].as_str().unwrap_or_default(),
            };
            Err(refusal.into_error(PROGRAM.login_advice))
        }
        // A model may put the JSON in its text. Prose fails when the caller parses it.
        Value::Null => Ok(text.unwrap_or_default().to_owned()),
        answer => Ok(answer.to_string()),
    })
}

/// `usage` covers the main conversation. `modelUsage` covers the CLI's side requests too.
fn total_usage(result: &Value) -> Usage {
    let by_model = Meter::default();
    for counts in result["modelUsage"].as_object().into_iter().flat_map(|it| it.values()) {
        let names =
            ["inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens", "outputTokens"];
        by_model.add(usage_under(names, counts));
    }
    std::cmp::max_by_key(read_usage(&result["usage"]), by_model.total(), |usage| usage.total())
}

/// Reads the counts as Anthropic's API gives them.
pub fn read_usage(counts: &Value) -> Usage {
    let names =
        ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"];
    usage_under(names, counts)
}

fn usage_under(names: [&str; 4], counts: &Value) -> Usage {
    let [input, read, written, output] = names.map(|name| counts[name].as_u64().unwrap_or(0));
    Usage {
        input_tokens: input.saturating_add(read).saturating_add(written),
        cache_read_tokens: read,
        cache_write_tokens: written,
        output_tokens: output,
    }
}
