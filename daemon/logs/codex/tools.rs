//! Commands and edits, from events where the log has them and from tool calls where it does not.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Result, Value};

use super::record::{FileChanges, Item};
use crate::{
    logs::{dialogue::Command, parse_raw},
    redact::redact,
};

const PATCH_APPLIED: &str = "Success. Updated the following files:";

pub enum Call {
    Shell(Command),
    Patch(Patch),
}

/// A patch whose outcome has yet to come.
#[derive(Debug, Serialize, Deserialize)]
pub struct Patch {
    folder: PathBuf,
    /// `(from, to)`. The outcome names only the destination.
    moves: Vec<(String, String)>,
}

/// Reads a tool call. Code mode's `exec` holds JavaScript, and is left to the events it causes.
pub fn call(item: &Item, cwd: Option<&str>) -> Result<Option<Call>> {
    let arguments: Value = match (&*item.kind, item.name.as_deref()) {
        ("custom_tool_call", Some("apply_patch")) => {
            return Ok(Some(Call::Patch(Patch::new(&parse_raw::<String>(item.input)?, cwd, None))));
        }
        (
            "function_call",
            Some("shell" | "shell_command" | "exec_command" | "container.exec" | "apply_patch"),
        ) => {
            // The model wrote this inner JSON, so a fault in it is no fault of the log.
            serde_json::from_str(&parse_raw::<String>(item.arguments)?).unwrap_or_default()
        }
        ("local_shell_call", _) => parse_raw(item.action)?,
        _ => return Ok(None),
    };
    let Some(script) = ["cmd", "command", "input"].iter().find_map(|&key| script(&arguments[key]))
    else {
        return Ok(None);
    };
    Ok(Some(if script.contains("*** Begin Patch") {
        Call::Patch(Patch::new(&script, cwd, arguments["workdir"].as_str()))
    } else {
        Call::Shell(Command::new(&script))
    }))
}

/// A command as a person would type it, without the shell that ran it.
pub fn script(command: &Value) -> Option<String> {
    if let Some(text) = command.as_str() {
        return Some(text.to_owned());
    }
    let words: Vec<_> = command.as_array()?.iter().filter_map(Value::as_str).collect();
    Some(match words[..] {
        [_, "-c" | "-lc", script] => script.to_owned(),
        _ => words.join(" "),
    })
}

impl Patch {
    fn new(patch: &str, cwd: Option<&str>, workdir: Option<&str>) -> Self {
        let moves = patch.lines().zip(patch.lines().skip(1)).filter_map(|(line, next)| {
            let (from, to) =
                (line.strip_prefix("*** Update File: ")?, next.strip_prefix("*** Move to: ")?);
            Some((redact(from.trim()).into_owned(), redact(to.trim()).into_owned()))
        });
        let folder = Path::new(cwd.unwrap_or_default()).join(&*redact(workdir.unwrap_or_default()));
        Self { folder, moves: moves.collect() }
    }

    /// The absolute paths that the patch changed, going by the tool's output.
    pub fn edited(&self, output: &Value) -> Vec<String> {
        let output = output_text(output);
        let paths = listed_paths(&output).flat_map(|path| {
            let moved = self.moves.iter().find(|(_, to)| to == path);
            moved.map(|(from, _)| from.as_str()).into_iter().chain([path])
        });
        let absolute = |path| self.folder.join(path).components().collect::<PathBuf>();
        paths.map(|path| absolute(path).to_string_lossy().into_owned()).collect()
    }
}

/// The paths that an edit event names, both ends of a move included.
pub fn edited(event: &FileChanges) -> Vec<&str> {
    if event.success == Some(false)
        || event.status.as_deref().is_some_and(|status| status != "completed")
    {
        return Vec::new();
    }
    // The map's order is arbitrary; the summary has the patch's own.
    let listed: Vec<_> = listed_paths(event.stdout.as_deref().unwrap_or_default()).collect();
    let mut changes: Vec<_> =
        event.changes.iter().map(|(path, change)| (path, change.move_path.as_ref())).collect();
    changes.sort_by_key(|&(path, to)| {
        listed.iter().position(|end| Path::new(to.unwrap_or(path)).ends_with(end))
    });
    changes
        .into_iter()
        .flat_map(|(path, to)| [Some(path), to])
        .flatten()
        .map(String::as_str)
        .collect()
}

/// Output is plain text, a list of text parts, or JSON inside a string.
fn output_text(output: &Value) -> String {
    match output {
        Value::String(text) => serde_json::from_str::<Value>(text)
            .map_or_else(|_| text.clone(), |inner| output_text(&inner)),
        Value::Array(parts) => parts.iter().map(output_text).collect(),
        Value::Object(fields) => {
            let text =
                ["output", "text", "content"].iter().find_map(|&key| fields.get(key)?.as_str());
            text.unwrap_or_default().to_owned()
        }
        _ => String::new(),
    }
}

fn listed_paths(output: &str) -> impl Iterator<Item = &str> {
    let list = output.split_once(PATCH_APPLIED).map_or("", |(_, list)| list);
    list.trim_start()
        .lines()
        .map_while(|line| ["A ", "M ", "D "].iter().find_map(|mark| line.strip_prefix(mark)))
}
