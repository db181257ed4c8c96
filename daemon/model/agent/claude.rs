//! Claude Code as the worker. Its permission rules are the fence.

use std::{fs, path::Path};

use serde_json::{Map, Value, json};

use super::{
    Conversation, Edit, Effect, Event, Fence, Host, Reach, ToolUse,
    headless::{self, Format, Launch},
};
use crate::model::{
    ModelError,
    claude::{self, Claude},
    cli::{self, Cli, PROMPT_FILE},
};

/// Without `--restricted`, the user's own `allow` rules would be merged with ours.
const FLAGS: &[&str] =
    &["--restricted", "--permission-mode=dontAsk", "--output-format", "stream-json", "--verbose"];

const SETTINGS_FILE: &str = "settings.json";

/// There is no shell: it always admits commands such as `grep -r`, which read past the rules.
const READING_TOOLS: &str = "Read,Glob,Grep";
const ALL_TOOLS: &str = "Read,Glob,Grep,Write,Edit";

/// The user's settings that a login may need, and that `--restricted` would drop.
const CARRIED: &[&str] = &["apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "env"];

const FORMAT: Format = Format {
    program: claude::PROGRAM.command,
    events,
    turn: |record| record["message"]["id"].as_str(),
    is_conclusive: |record| record["type"] == "result",
    conclude: claude::read_result,
};

pub async fn work(
    Claude(cli): &Claude,
    conversation: &mut Conversation<'_, impl Host>,
) -> Result<String, ModelError> {
    let assignment = conversation.assignment;
    let mut settings = login_settings(cli);
    settings.insert("permissions".into(), permissions(assignment.fence, assignment.may_write));
    let settings = Value::from(settings).to_string();
    let folder = cli.folder(&[(PROMPT_FILE, assignment.prompt), (SETTINGS_FILE, &settings)])?;

    let turns_left = conversation.limits.turns.saturating_sub(conversation.totals.turns);
    let mut command = cli.command();
    command
        .args(claude::FLAGS)
        .args(FLAGS)
        .args(["--tools", if assignment.may_write { ALL_TOOLS } else { READING_TOOLS }])
        .args(["--max-turns", &turns_left.to_string()])
        .args(conversation.model.into_iter().flat_map(|model| ["--model", model]))
        .arg("--settings")
        .arg(folder.path().join(SETTINGS_FILE))
        .arg("--system-prompt-file")
        .arg(folder.path().join(PROMPT_FILE));
    let launch = Launch { command, folder, input: assignment.input.to_string() };
    headless::run(launch, &FORMAT, conversation).await
}

fn login_settings(cli: &Cli) -> Map<String, Value> {
    let folder = cli::settings_folder(cli.environment(), "CLAUDE_CONFIG_DIR", ".claude");
    let text = folder.and_then(|folder| fs::read(folder.join(SETTINGS_FILE)).ok());
    let mut settings: Map<_, _> =
        text.and_then(|text| serde_json::from_slice(&text).ok()).unwrap_or_default();
    settings.retain(|key, _| CARRIED.contains(&key.as_str()));
    settings
}

/// An `Edit` rule covers `Write` too, and a `Read` rule covers `Glob` and `Grep`.
fn permissions(fence: &Fence, may_write: bool) -> Value {
    let git = fence.root.join(".git");
    let closed = fence.hidden().chain([git.as_path()]);
    let deny: Vec<_> = closed.map(|path| format!("Read({})", pattern(path))).collect();
    let allow = may_write.then(|| format!("Edit({}/**)", pattern(&fence.writable)));
    json!({ "allow": Vec::from_iter(allow), "deny": deny })
}

/// Rules are written as in `.gitignore`, and an absolute one starts with two slashes.
fn pattern(path: &Path) -> String {
    let mut pattern = String::from("/");
    for character in path.to_string_lossy().chars() {
        if matches!(character, '\\' | '[' | ']' | '*' | '?') {
            pattern.push('\\');
        }
        pattern.push(character);
    }
    pattern
}

pub fn events(record: &Value) -> Vec<Event> {
    let blocks = record["message"]["content"].as_array().into_iter().flatten();
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let mut events = Vec::new();
    for block in blocks {
        match block["type"].as_str() {
            Some("text") if record["type"] == "assistant" => {
                events.push(Event::Said(text(&block["text"])));
            }
            Some("tool_use") => {
                let step = step(&text(&block["name"]), &block["input"]);
                if let Some(ToolUse::Write(path) | ToolUse::Edit(path)) = &step {
                    let reach = Reach::Files(vec![path.clone()]);
                    events.push(Event::Edit(Edit::Began { id: text(&block["id"]), reach }));
                }
                events.extend(step.map(Event::ToolUse));
            }
            Some("tool_result") => {
                let effect = match block["is_error"].as_bool() {
                    Some(true) => Effect::Nothing,
                    _ => effect(&record["tool_use_result"]).unwrap_or(Effect::Unknown),
                };
                events.push(Event::Edit(Edit::Ended { id: text(&block["tool_use_id"]), effect }));
            }
            _ => {}
        }
    }
    events
}

fn step(tool: &str, input: &Value) -> Option<ToolUse> {
    let (path, pattern) = (input["file_path"].as_str(), input["pattern"].as_str());
    Some(match tool {
        "Read" => ToolUse::Read(path?.into()),
        "Write" => ToolUse::Write(path?.into()),
        "Edit" => ToolUse::Edit(path?.into()),
        "Glob" => ToolUse::Glob(pattern?.into()),
        "Grep" => ToolUse::Grep(pattern?.into()),
        _ => return None,
    })
}

/// The result of `Write` or `Edit` holds the file as it was, unless that is large.
fn effect(result: &Value) -> Option<Effect> {
    let path = result["filePath"].as_str()?.into();
    let before = match result["type"].as_str() {
        Some("create") => None,
        _ => Some(result["originalFile"].as_str()?),
    };
    let after = match result["content"].as_str() {
        Some(content) => content.to_owned(),
        None => {
            let (old, new) = (result["oldString"].as_str()?, result["newString"].as_str()?);
            // An edit that inserts or deletes has rules of its own for white space.
            (!old.is_empty() && !new.is_empty()).then_some(())?;
            before?.replacen(old, new, if result["replaceAll"] == true { usize::MAX } else { 1 })
        }
    };
    Some(Effect::Exactly { path, before: before.map(str::to_owned), after })
}
