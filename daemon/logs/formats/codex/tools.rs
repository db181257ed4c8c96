//! Tool calls and their outcomes: from events where the log has them, and else from the output
//! that the model was given.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::record::{self, Item};
use crate::logs::{
    Event, Kind,
    formats::{
        json::{checklist, field, items, loose, output_text},
        pending::Pending,
    },
    recorder::Recorder,
    tool_output::{
        added_by_diff, added_lines, is_our_own, new_branch, only_reads, starts_as_an_error,
    },
};

const PATCH_BEGINS: &str = "*** Begin Patch";
const PATCH_APPLIED: &str = "Success. Updated the following files:";

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Calls(Pending<Call>);

#[derive(Debug, Serialize, Deserialize)]
enum Call {
    /// With the number by which the model asks for more output, once it has one.
    Shell {
        command: String,
        process: Option<i64>,
    },
    /// An edit for each file, and where that file is moved to.
    Patch(Vec<(Event, Option<String>)>),
    Question,
    Subagents,
    Goal,
}

impl Calls {
    /// Code mode's `exec` holds JavaScript, and is left to the events that it causes.
    pub fn read_call(&mut self, item: &Item, recorder: &mut Recorder) {
        let arguments = match &*item.kind {
            "custom_tool_call" => serde_json::json!({ "input": loose(item.input) }),
            "local_shell_call" => loose(item.action),
            _ => embedded_json(&loose(item.arguments)),
        };
        let call = match item.name.as_deref().unwrap_or("shell") {
            "shell" | "shell_command" | "exec_command" | "container.exec" | "apply_patch" => {
                start(&arguments, recorder)
            }
            "write_stdin" => {
                let asked = arguments["session_id"].as_i64();
                self.0.take_if(|call| matches!(call, Call::Shell { process: at @ Some(_), .. } if *at == asked))
            }
            "update_plan" => {
                let steps = checklist(items(&arguments, "plan"), &["step"]);
                recorder.record(
                    Kind::Task,
                    "",
                    &format!("{}\n{steps}", field(&arguments, "explanation")),
                );
                None
            }
            "request_user_input" => {
                let mut questions = items(&arguments, "questions").map(|it| field(it, "question"));
                recorder.record(Kind::Question, "", &questions.join("\n"));
                Some(Call::Question)
            }
            "spawn_agent" | "send_input" | "send_message" | "followup_task" => {
                // Newer versions encrypt it.
                let task = Some(field(&arguments, "message")).filter(|task| task.contains(' '));
                recorder.record(
                    Kind::Delegation,
                    field(&arguments, "task_name"),
                    task.unwrap_or(""),
                );
                None
            }
            "wait" | "wait_agent" | "close_agent" => Some(Call::Subagents),
            "create_goal" => Some(Call::Goal),
            _ => None,
        };
        if let Some((id, call)) = item.call_id.as_deref().zip(call) {
            self.0.push(id, call);
        }
    }

    pub fn read_output(&mut self, item: &Item, recorder: &mut Recorder) {
        let Some(call) = item.call_id.as_deref().and_then(|id| self.0.take(id)) else { return };
        let output = loose(item.output);
        match call {
            Call::Shell { command, .. } => {
                let Printed { text, mut exit_code, process, has_status } = Printed::of(&output);
                // With no status the command never ran, as when the sandbox refuses it. But should
                // Codex reword that, the files that it reads must not all be kept as failures.
                if !has_status && (starts_as_an_error(&text) || !only_reads(&command)) {
                    exit_code = Some(1);
                }
                // One that still runs and has printed nothing may yet fail.
                if process.is_none() || !text.trim().is_empty() {
                    ran(&command, &text, exit_code, recorder);
                }
                if process.is_some() {
                    self.0.push("", Call::Shell { command, process });
                }
            }
            Call::Patch(edits) => {
                let Printed { text, .. } = Printed::of(&output);
                if !text.contains(PATCH_APPLIED) {
                    return recorder.failed("apply_patch", &text);
                }
                record_edits(edits, &text, recorder);
            }
            Call::Question => {
                let answers = embedded_json(&output);
                // Each is under the id of its question, such as `db_password`.
                for (id, given) in answers["answers"].as_object().into_iter().flatten() {
                    for answer in items(given, "answers").filter_map(Value::as_str) {
                        recorder.answered(id, answer.trim_start_matches("user_note:").trim());
                    }
                }
            }
            Call::Subagents => record_reports(&embedded_json(&output), recorder),
            Call::Goal => {}
        }
    }

    pub fn is_setting_a_goal(&self) -> bool {
        self.0.iter().any(|call| matches!(call, Call::Goal))
    }

    /// A `patch_apply_end` event or a `FileChange` item.
    pub fn read_file_changes(&mut self, event: &record::Event, recorder: &mut Recorder) {
        let status = loose(event.status);
        if loose(event.success) == false || status.is_string() && status != "completed" {
            return;
        }
        if let Some(id) = loose(event.call_id.or(event.id)).as_str() {
            self.0.take(id);
        }
        let edit = |(path, change): (&String, &Value)| {
            let added = match field(change, "type") {
                "add" => added_lines("", field(change, "content")),
                _ => added_by_diff(field(change, "unified_diff").lines()),
            };
            (Event::new(Kind::Edit, path, &added), change["move_path"].as_str().map(redacted))
        };
        let changes = loose(event.changes);
        let edits = changes.as_object().into_iter().flatten().map(edit).collect();
        record_edits(edits, &output_text(&loose(event.stdout)), recorder);
    }

    /// A `CommandExecution` item, which comes once the command has ended.
    pub fn read_execution(&mut self, event: &record::Event, recorder: &mut Recorder) {
        let Some(script) = script(&loose(event.command)).filter(|it| !it.contains(PATCH_BEGINS))
        else {
            return;
        };
        let event_of_command = Event::new(Kind::Command, "", &script);
        let text = event_of_command.text.clone();
        let call =
            self.0.take_if(|call| matches!(call, Call::Shell { command, .. } if *command == text));
        if call.is_none() {
            recorder.add(event_of_command);
        }
        let output = loose(event.aggregated_output);
        ran(&text, &output_text(&output), loose(event.exit_code).as_i64(), recorder);
    }
}

/// An `mcp_tool_call_end` event or an `McpToolCall` item. Only a failure is kept.
pub fn read_mcp_call(event: &record::Event, recorder: &mut Recorder) {
    let (result, error, invocation) =
        (loose(event.result), loose(event.error), loose(event.invocation));
    let failed = loose(event.status) == "failed";
    let failure = [&error, &result["Err"]].into_iter().find(|error| !error.is_null());
    let failure = failure
        .or((result["Ok"]["isError"] == true).then(|| &result["Ok"]))
        .or(failed.then_some(&result));
    let (server, tool) = (loose(event.server), loose(event.tool));
    let server = server.as_str().unwrap_or(field(&invocation, "server"));
    if let Some(failure) = failure.filter(|_| !is_our_own(server)) {
        recorder.failed(tool.as_str().unwrap_or(field(&invocation, "tool")), &output_text(failure));
    }
}

/// Records every subagent's result in a status, however deep it stands.
pub fn record_reports(status: &Value, recorder: &mut Recorder) {
    recorder.record_once(Kind::Report, field(status, "completed"));
    for inner in status.as_object().into_iter().flat_map(|it| it.values()) {
        record_reports(inner, recorder);
    }
}

/// JSON inside a string. A model or a tool wrote it, so a fault in it is no fault of the log.
fn embedded_json(text: &Value) -> Value {
    serde_json::from_str(&output_text(text)).unwrap_or_default()
}

fn redacted(path: &str) -> String {
    Event::new(Kind::Edit, path, "").subject
}

/// Reads the call of a command or of a patch, which may come inside a command.
fn start(arguments: &Value, recorder: &mut Recorder) -> Option<Call> {
    let script = ["cmd", "command", "input"].iter().find_map(|&key| script(&arguments[key]))?;
    if script.contains(PATCH_BEGINS) {
        let cwd = Path::new(recorder.place.cwd.as_deref().unwrap_or_default());
        return Some(Call::Patch(edits_of_patch(&script, &cwd.join(field(arguments, "workdir")))));
    }
    let event = Event::new(Kind::Command, field(arguments, "justification"), &script);
    let command = event.text.clone();
    recorder.add(event);
    Some(Call::Shell { command, process: None })
}

/// A command as a person would type it, without the shell that ran it.
fn script(command: &Value) -> Option<String> {
    if let Some(text) = command.as_str() {
        return Some(text.to_owned());
    }
    let words: Vec<_> = command.as_array()?.iter().filter_map(Value::as_str).collect();
    Some(match words[..] {
        [_, "-c" | "-lc", script] => script.to_owned(),
        _ => words.join(" "),
    })
}

/// Only a session's header names its branch, so a change is known from what git says.
fn ran(command: &str, output: &str, exit_code: Option<i64>, recorder: &mut Recorder) {
    recorder.set_place(None, new_branch(command, output), None);
    recorder.command_finished(command, output, exit_code.is_some_and(|code| code != 0));
}

pub fn edits_of_patch(patch: &str, folder: &Path) -> Vec<(Event, Option<String>)> {
    let absolute = |path: &str| {
        folder.join(path.trim()).components().collect::<PathBuf>().to_string_lossy().into_owned()
    };
    let lines = patch.lines().collect_vec();
    let file = |line: &str| {
        let headings = ["*** Add File: ", "*** Update File: ", "*** Delete File: "];
        headings.iter().find_map(|heading| line.strip_prefix(heading)).map(absolute)
    };
    let edit = |section: &[&str]| {
        let moved = section.get(1).and_then(|line| line.strip_prefix("*** Move to: "));
        let added = added_by_diff(section.iter().copied());
        let event = Event::new(Kind::Edit, &file(section[0])?, &added);
        Some((event, moved.map(|path| redacted(&absolute(path)))))
    };
    lines.chunk_by(|_, next| file(next).is_none()).filter_map(edit).collect()
}

/// Both ends of a move count as edited. The tool's `summary` has the order of the files.
fn record_edits(mut edits: Vec<(Event, Option<String>)>, summary: &str, recorder: &mut Recorder) {
    let list = summary.split_once(PATCH_APPLIED).map_or("", |(_, list)| list).trim_start();
    let listed = list.lines().filter_map(|line| line.get(2..)).collect_vec();
    edits.sort_by_cached_key(|(edit, moved)| {
        let path = Path::new(moved.as_ref().unwrap_or(&edit.subject));
        (listed.iter().position(|end| path.ends_with(end)), edit.subject.clone())
    });
    for (mut edit, moved) in edits {
        if let Some(destination) = moved {
            let source = std::mem::replace(&mut edit.subject, destination);
            recorder.record(Kind::Edit, &source, "");
        }
        recorder.add(edit);
    }
}

/// A command's output, apart from what Codex says of it.
struct Printed {
    text: String,
    exit_code: Option<i64>,
    /// Set while it still runs.
    process: Option<i64>,
    /// Whether Codex says anything of it.
    has_status: bool,
}

impl Printed {
    /// The oldest versions wrap it in JSON, and the others put some lines above it.
    fn of(output: &Value) -> Self {
        let whole = output_text(output);
        if whole.starts_with(r#"{"output":"#) {
            let wrapped = embedded_json(output);
            let exit_code = wrapped["metadata"]["exit_code"].as_i64();
            return Self {
                text: field(&wrapped, "output").to_owned(),
                exit_code,
                process: None,
                has_status: true,
            };
        }
        let (head, text) = whole.split_once("\nOutput:").unwrap_or(("", &whole));
        let number = |starts: &[&str]| {
            let mut lines = head.lines().cartesian_product(starts);
            lines.find_map(|(line, start)| line.strip_prefix(start)?.trim().parse().ok())
        };
        Self {
            text: text.to_owned(),
            exit_code: number(&["Process exited with code ", "Exit code: "]),
            process: number(&["Process running with session ID "]),
            has_status: text.len() < whole.len(),
        }
    }
}
