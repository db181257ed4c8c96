//! Tool calls, and their results. Most calls give an event only once they have succeeded.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    record::{Block, Record},
    speaker::{is_interruption, is_refusal, refusal_reason},
};
use crate::logs::{
    Event, Kind,
    formats::{
        json::{checklist, field, items, loose, output_text},
        pending::Pending,
    },
    recorder::Recorder,
    tool_output::{added_lines, error_lines, is_our_own, needs_output},
};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Calls(Pending<Call>);

#[derive(Debug, Serialize, Deserialize)]
struct Call {
    tool: String,
    /// Whether its output is read even if it succeeds.
    needs_output: bool,
    /// What to record once it has run.
    event: Option<Event>,
}

impl Calls {
    /// Whether the output of a call that succeeds is needed.
    pub fn awaits_output(&self) -> bool {
        self.0.iter().any(|call| call.needs_output)
    }

    pub fn read_call(&mut self, block: &Block, recorder: &mut Recorder) {
        let tool = block.name.as_deref().unwrap_or_default();
        let input = || loose(block.input);
        if let Some(event) = said(tool, input) {
            recorder.add(event);
        }
        recorder.called();
        let event = done(tool, input);
        let needs_output = match tool {
            "Bash" => event.as_ref().is_some_and(|command| needs_output(&command.text)),
            _ => matches!(tool, "BashOutput" | "TaskOutput"),
        };
        let id = block.id.as_deref().unwrap_or_default();
        self.0.push(id, Call { tool: tool.to_owned(), needs_output, event });
    }

    pub fn read_results(&mut self, record: &Record, recorder: &mut Recorder) {
        for block in record.blocks() {
            let Some(id) = block.tool_use_id.as_deref() else { continue };
            let call = self.0.take(id);
            let (tool, event) = call.map(|call| (call.tool, call.event)).unwrap_or_default();
            if block.is_error == Some(true) {
                read_error(&tool, event, block, record, recorder);
            } else {
                read_success(&tool, event, block, record, recorder);
            }
        }
        recorder.record(Kind::Input, "", record.user_feedback.as_deref().unwrap_or_default());
    }
}

/// What the agent says through a call, whatever comes of it.
fn said(tool: &str, input: impl Fn() -> Value) -> Option<Event> {
    let plain = |kind, text: &str| Event::new(kind, "", text);
    Some(match tool {
        "ExitPlanMode" => plain(Kind::Plan, field(&input(), "plan")),
        "TodoWrite" => plain(Kind::Task, &checklist(items(&input(), "todos"), &["content"])),
        "AskUserQuestion" => {
            let input = input();
            let question = |it| {
                let options = items(it, "options").map(|option| field(option, "label"));
                format!("{} ({})", field(it, "question"), options.format(" / "))
            };
            plain(Kind::Question, &items(&input, "questions").map(question).join("\n"))
        }
        "Agent" | "Task" => {
            let input = input();
            Event::new(Kind::Delegation, field(&input, "description"), field(&input, "prompt"))
        }
        "SendMessage" => {
            let input = input();
            Event::new(Kind::Delegation, field(&input, "to"), &output_text(&input))
        }
        _ => return None,
    })
}

/// What a call does if it runs.
fn done(tool: &str, input: impl Fn() -> Value) -> Option<Event> {
    let first = |input: &Value, keys: &[&str]| {
        keys.iter().find_map(|&key| input[key].as_str()).map(str::to_owned)
    };
    Some(match tool {
        "Edit" | "MultiEdit" | "Write" | "NotebookEdit" => {
            let input = input();
            let added = |edit| {
                let new = first(edit, &["new_string", "content", "new_source"]);
                Some(added_lines(field(edit, "old_string"), &new?))
            };
            let added = items(&input, "edits").chain([&input]).filter_map(added).join("\n");
            Event::new(Kind::Edit, &first(&input, &["file_path", "notebook_path"])?, &added)
        }
        "Bash" | "Monitor" => {
            let input = input();
            Event::new(Kind::Command, field(&input, "description"), input["command"].as_str()?)
        }
        // Early versions call the name `command`.
        "Skill" => Event::new(Kind::Skill, "", &first(&input(), &["skill", "command"])?),
        "TaskCreate" | "TaskUpdate" => {
            let input = input();
            let text = [field(&input, "subject"), field(&input, "description")].join("\n");
            let state = format!("{} {}", field(&input, "taskId"), field(&input, "status"));
            Event::new(Kind::Task, &state, &text)
        }
        _ => return None,
    })
}

fn read_error(
    tool: &str,
    event: Option<Event>,
    block: &Block,
    record: &Record,
    recorder: &mut Recorder,
) {
    let content = loose(block.content);
    let error = output_text(&content);
    // It was under way, and may have done its work.
    if let Some(command) =
        event.clone().filter(|it| it.kind == Kind::Command && is_interruption(&error))
    {
        recorder.add(command);
    }
    if is_refusal(&error) || record.user_feedback.is_some() {
        let reason = refusal_reason(&error).filter(|_| record.user_feedback.is_none());
        return recorder.record(Kind::Input, "", reason.unwrap_or_default());
    }
    let error = error.trim_start_matches("<tool_use_error>").trim_end_matches("</tool_use_error>");
    match event {
        Some(event) if event.kind == Kind::Command && record.tool_denial_kind.is_none() => {
            let command = event.text.clone();
            recorder.add(event);
            recorder.command_finished(&command, error, true);
        }
        _ if is_our_own(&tool.replace("__", ";")) => {}
        Some(event) if event.kind == Kind::Edit => {
            recorder.failed(&format!("{tool} {}", event.subject), error);
        }
        _ => recorder.failed(tool, error),
    }
}

fn read_success(
    tool: &str,
    event: Option<Event>,
    block: &Block,
    record: &Record,
    recorder: &mut Recorder,
) {
    let result = || loose(record.tool_use_result);
    match (tool, event) {
        ("Bash", Some(event)) => {
            let command = event.text.clone();
            recorder.add(event);
            recorder.command_finished(&command, &output_text(&loose(block.content)), false);
        }
        ("TaskCreate", Some(event)) => {
            let state = format!("{} pending", field(&result()["task"], "id"));
            recorder.record(Kind::Task, &state, &event.text);
        }
        (_, Some(event)) => recorder.add(event),
        ("Agent" | "Task", _) => {
            let result = result();
            match field(&result, "status") {
                "completed" => recorder.record_once(Kind::Report, &output_text(&result["content"])),
                // Some versions have the result in the block alone.
                "" => recorder.record_once(Kind::Report, &output_text(&loose(block.content))),
                _ => {}
            }
        }
        ("TaskOutput", _) if result()["task"]["result"].is_string() => {
            recorder.record_once(Kind::Report, field(&result()["task"], "result"));
        }
        // What a command in the background has printed so far.
        ("TaskOutput" | "BashOutput", _) => {
            recorder.record_once(Kind::Errors, &error_lines(&output_text(&loose(block.content))));
        }
        ("AskUserQuestion", _) => {
            let result = result();
            let by_question = |key| result[key].as_object().into_iter().flatten();
            let notes = by_question("annotations").map(|(question, it)| (question, &it["notes"]));
            for (question, typed) in by_question("answers").chain(notes).unique_by(|it| it.1) {
                recorder.answered(question, &output_text(typed));
            }
        }
        _ => {}
    }
}
