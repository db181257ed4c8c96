//! Codex as the worker. Its sandbox is the fence.

use std::path::{Path, PathBuf};

use serde_json::Value;
use toml::Table;

use super::{
    Conversation, Edit, Effect, Event, Fence, Host, Reach, ToolUse,
    headless::{self, Format, Launch},
};
use crate::model::{
    ModelError,
    cli::PROMPT_FILE,
    codex::{Codex, PROGRAM, read_result, setting, without_skills},
};

const FORMAT: Format = Format {
    program: PROGRAM.command,
    events,
    // Codex does not say where a request ends, so each use of a tool counts as a turn.
    turn: |record| record["item"]["id"].as_str().filter(|_| record["type"] == "item.started"),
    is_conclusive: |record| {
        matches!(record["type"].as_str(), Some("turn.completed" | "turn.failed"))
            || record["item"]["type"] == "agent_message"
    },
    conclude: read_result,
};

pub async fn work(
    codex: &Codex,
    conversation: &mut Conversation<'_, impl Host>,
) -> Result<String, ModelError> {
    let assignment = conversation.assignment;
    let folder = codex.cli.folder(&[(PROMPT_FILE, assignment.prompt)])?;
    let settings = [
        setting("model_instructions_file", &*folder.path().join(PROMPT_FILE).to_string_lossy()),
        setting("default_permissions", "almanac"),
        setting("permissions.almanac.filesystem", access(assignment.fence, assignment.may_write)),
        // The shell would otherwise show the model the keys that Codex was started with.
        setting("shell_environment_policy.inherit", "core"),
    ];
    let mut command = codex.cli.command();
    command.args(codex.arguments(&[], settings.iter().map(String::as_str), conversation.model));
    let launch = Launch { command, folder, input: without_skills(&assignment.input.to_string()) };
    headless::run(launch, &FORMAT, conversation).await
}

fn access(fence: &Fence, may_write: bool) -> toml::Value {
    // The sandbox cannot mask a link. What it leads to has a rule of its own, if it is ours.
    let closed = fence.hidden().filter(|path| !path.is_symlink()).map(|path| (path, "none"));
    let open = may_write.then_some((fence.writable.as_path(), "write"));
    let rules = [(Path::new(":root"), "read")].into_iter().chain(open).chain(closed);
    Table::from_iter(rules.map(|(path, access)| (path.to_string_lossy().into(), access.into())))
        .into()
}

pub fn events(record: &Value) -> Vec<Event> {
    let item = &record["item"];
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let id = text(&item["id"]);
    match (record["type"].as_str(), item["type"].as_str()) {
        (Some("item.completed"), Some("agent_message")) => vec![Event::Said(text(&item["text"]))],
        (Some("item.started"), Some("command_execution")) => {
            let script = script_of(&text(&item["command"]));
            let reach =
                if only_reads(&script) { Reach::Files(Vec::new()) } else { Reach::Anything };
            vec![Event::Edit(Edit::Began { id, reach }), Event::ToolUse(ToolUse::Shell(script))]
        }
        (Some("item.started"), Some("file_change")) => {
            let changes = || item["changes"].as_array().into_iter().flatten();
            let path = |change: &Value| PathBuf::from(text(&change["path"]));
            let steps = changes().map(|change| match change["kind"].as_str() {
                Some("add") => Event::ToolUse(ToolUse::Write(path(change))),
                _ => Event::ToolUse(ToolUse::Edit(path(change))),
            });
            let reach = Reach::Files(changes().map(path).collect());
            [Event::Edit(Edit::Began { id, reach })].into_iter().chain(steps).collect()
        }
        (Some("item.completed"), Some("command_execution" | "file_change")) => {
            vec![Event::Edit(Edit::Ended { id, effect: Effect::Unknown })]
        }
        _ => Vec::new(),
    }
}

/// What `bash -lc '…'` runs.
fn script_of(command: &str) -> String {
    match shell_words::split(command).as_deref() {
        Ok([_, flag, script]) if flag == "-lc" || flag == "-c" => script.clone(),
        _ => command.to_owned(),
    }
}

/// Whether a script plainly changes nothing. This guards nothing: it only keeps an edit that a
/// person makes at that moment from being taken for the agent's.
fn only_reads(script: &str) -> bool {
    const READERS: &[&str] = &[
        "cat ",
        "cd ",
        "echo ",
        "git log",
        "git show",
        "git status",
        "grep ",
        "head ",
        "ls ",
        "nl ",
        "printf ",
        "pwd ",
        "rg ",
        "sed -n ",
        "tail ",
        "wc ",
    ];
    let script = script.replace("2>/dev/null", "").replace("2>&1", "");
    let commands = script.split(['|', '&', ';', '\n']).map(str::trim).filter(|it| !it.is_empty());
    let is_reader = |command: String| READERS.iter().any(|reader| command.starts_with(reader));
    !script.contains(['>', '`', '(']) && commands.map(|it| format!("{it} ")).all(is_reader)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_may_write_unless_every_part_only_reads() {
        assert!(only_reads("ls && sed -n 1,9p a.md 2>/dev/null | head"));
        for script in ["cat a > b", "ls; rm a", "sed -i s/a/b/ a", "cat $(touch a)", "lsx"] {
            assert!(!only_reads(script), "{script}");
        }
    }
}
