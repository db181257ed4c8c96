//! Tool calls and their results, for the formats whose tools differ only in their names.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    codex::edits_of_patch,
    json::{checklist, field, items, strings},
    pending::Pending,
};
use crate::logs::{
    Event, Kind,
    recorder::Recorder,
    tool_output::{added_lines, new_branch},
};

const PATH: &[&str] = &["path", "file_path", "filePath", "notebook_path"];
const OLD_TEXT: &[&str] = &["old_string", "oldString", "old_str", "oldText"];
const NEW_TEXT: &[&str] =
    &["new_string", "newString", "new_str", "newText", "content", "file_text", "new_source"];

/// What a tool is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tool {
    Shell,
    /// Writes a file, or replaces text in one.
    Edit,
    /// Takes a patch in the form of Codex's.
    Patch,
    /// Starts a subagent, and returns its report.
    Delegate,
    Tasks,
    /// Asks the person, and returns their answer.
    Ask,
    Plan,
    Skill,
    /// Ends the work, and takes the answer.
    Conclude,
    /// Only a failure of it is kept.
    Other,
}

pub type Calls = Pending<Call>;

#[derive(Debug, Serialize, Deserialize)]
pub struct Call {
    name: String,
    pub tool: Tool,
    /// What to record once it has run.
    events: Vec<Event>,
}

impl Call {
    /// Records what the agent says through a call, whatever comes of it.
    pub fn begin(name: &str, tool: Tool, input: &Value, recorder: &mut Recorder) -> Self {
        if let Some(event) = said(tool, input) {
            recorder.add(event);
        }
        recorder.called();
        let events = done(tool, input, Path::new(recorder.place.cwd.as_deref().unwrap_or("")));
        Self { name: name.to_owned(), tool, events }
    }

    /// `output` is without the agent's wrapping, and is asked for only if it is kept. A command
    /// has failed if its exit code is not 0.
    pub fn end(self, failed: bool, output: impl FnOnce() -> String, recorder: &mut Recorder) {
        let subject = self.events.first().map_or("", |event| &event.subject);
        match self.tool {
            Tool::Shell => {
                let Some(event) = self.events.into_iter().next() else { return };
                let (command, output) = (event.text.clone(), output());
                recorder.set_place(None, new_branch(&command, &output), None);
                recorder.add(event);
                recorder.command_finished(&command, &output, failed);
            }
            // What our own tools say came from us.
            _ if failed && self.name.contains("stillroom") => {}
            _ if failed => recorder.failed(&format!("{} {subject}", self.name), &output()),
            Tool::Delegate => recorder.record_once(Kind::Report, &output()),
            Tool::Ask => {
                recorder.answered(self.events.first().map_or("", |it| &it.text), &output())
            }
            tool => {
                self.events.into_iter().for_each(|event| recorder.add(event));
                if tool == Tool::Conclude {
                    recorder.stop(false);
                }
            }
        }
    }
}

fn said(tool: Tool, input: &Value) -> Option<Event> {
    let plain = |kind, text: &str| Event::new(kind, "", text);
    Some(match tool {
        Tool::Delegate => {
            let subject = first(input, &["description", "agent_name", "agent"]);
            Event::new(Kind::Delegation, subject, first(input, &["prompt", "task"]))
        }
        Tool::Tasks => {
            plain(Kind::Task, &checklist(items(input, "todos"), &["content", "description"]))
        }
        Tool::Ask => {
            let questions = items(input, "questions").chain([input]).filter_map(question);
            plain(Kind::Question, &questions.collect_vec().join("\n"))
        }
        Tool::Plan => plain(Kind::Plan, first(input, &["plan", "summary"])),
        _ => return None,
    })
}

/// What a call does if it runs. Its paths may be relative to `folder`.
fn done(tool: Tool, input: &Value, folder: &Path) -> Vec<Event> {
    vec![match tool {
        Tool::Shell => {
            Event::new(Kind::Command, field(input, "description"), field(input, "command"))
        }
        Tool::Edit if !first(input, PATH).is_empty() => {
            let path: PathBuf = folder.join(first(input, PATH)).components().collect();
            let added = |edit| added_lines(first(edit, OLD_TEXT), first(edit, NEW_TEXT));
            let added = items(input, "edits").chain([input]).map(added).join("\n");
            Event::new(Kind::Edit, &path.to_string_lossy(), &added)
        }
        Tool::Patch => {
            let both_ends = |(edit, moved_to): (Event, Option<String>)| {
                let arrival = moved_to.map(|path| Event::new(Kind::Edit, &path, ""));
                [edit].into_iter().chain(arrival)
            };
            let edits = edits_of_patch(&strings(input), folder);
            return edits.into_iter().flat_map(both_ends).collect();
        }
        // Kept only to tell whether an answer is a secret.
        Tool::Ask => return Vec::from_iter(said(tool, input)),
        Tool::Skill => Event::new(Kind::Skill, "", first(input, &["skill", "name", "id"])),
        Tool::Conclude => Event::new(Kind::Reply, "", &strings(input)),
        _ => return Vec::new(),
    }]
}

fn question(asked: &Value) -> Option<String> {
    let label = |option| Value::as_str(option).unwrap_or(field(option, "label"));
    let options = items(asked, "options").chain(items(asked, "choices")).map(label).join(" / ");
    let question = asked["question"].as_str()?;
    Some(if options.is_empty() { question.into() } else { format!("{question} ({options})") })
}

/// The first of these fields that is a string.
fn first<'a>(object: &'a Value, keys: &[&str]) -> &'a str {
    keys.iter().find_map(|&key| object[key].as_str()).unwrap_or_default()
}
