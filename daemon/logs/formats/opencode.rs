//! opencode's sessions, as the source of databases hands them over: a header, then each message
//! once it is complete.
//!
//! The first version keeps a message's `parts` in rows of their own. The second has them in its
//! `content`, and has renamed some of their fields.

use std::path::Path;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    IMAGE, Layout, Read, Shape, Storage,
    calls::{Call, Tool},
    json::{element, field, items, output_text, strings, sum, wrapped},
    layout::{name, name_above},
};
use crate::logs::{
    Kind, Tokens,
    recorder::{Prompt, Recorder},
};

pub const LAYOUT: Layout = Layout {
    storage,
    // Its other folders hold whole checkouts.
    skips_folder: |_| true,
    rewinds_by_deleting: true,
    ..Layout::of_lines(1)
};

const NOISE: &[&str] = &["agent-switched", "compaction", "model-switched", "system"];
/// Stands in the user's role, in the first version, before a command that the person ran.
const RAN_BY_PERSON: &str = "The following tool was executed by the user";

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Opencode {
    /// Whether the next message holds a command that the person ran.
    person_ran: bool,
}

#[derive(Deserialize)]
struct Record {
    #[serde(rename = "type")]
    kind: String,
    /// When it was made, in milliseconds.
    created: i64,
    data: Value,
    #[serde(default)]
    parts: Vec<Value>,
}

impl Opencode {
    pub fn read(&mut self, json: &str, recorder: &mut Recorder) -> Read {
        let Record { kind, created, data, parts } = serde_json::from_str(json)?;
        let at = chrono::DateTime::from_timestamp_millis(created).map(stillroom::time::format);
        recorder.set_time(at.as_deref());
        let parts = parts.iter().chain(items(&data, "content")).collect_vec();
        match kind.as_str() {
            "session" => read_header(&data, recorder),
            "user" => self.read_prompt(created, &data, &parts, recorder),
            "assistant" => self.read_answer(&data, &parts, recorder),
            "shell" => recorder.record(Kind::Shell, "", field(&data, "command")),
            "skill" => recorder.record(Kind::Skill, "", field(&data, "name")),
            "location-switched" => {
                recorder.set_place(data["location"]["directory"].as_str(), None, None)
            }
            // The end of a subagent that ran in the background, among other notices.
            "synthetic" => {
                recorder.record_once(Kind::Report, report(field(&data, "text")).unwrap_or(""));
            }
            "idle" if recorder.open_turn().is_none_or(|turn| turn.finished) => {}
            "idle" => stop(&data["error"], data["outcome"] != "succeeded", recorder),
            kind => return Ok(Shape::known_if(NOISE.contains(&kind), kind)),
        }
        Ok(Shape::Known)
    }

    fn read_prompt(
        &mut self,
        created: i64,
        data: &Value,
        parts: &[&Value],
        recorder: &mut Recorder,
    ) {
        self.person_ran = parts.iter().any(|part| part["text"] == RAN_BY_PERSON);
        let text = text_of(parts) + field(data, "text");
        let files = parts.iter().filter(|part| part["type"] == "file").copied();
        let is_picture = |file: &Value| field(file, "mime").starts_with("image/");
        let has_picture = files.chain(items(data, "files")).any(is_picture);
        let text = if text.is_empty() && has_picture { IMAGE.into() } else { unquoted(&text) };
        // A fork gives its copies new ids, and keeps their times.
        if let Some(prompt) = Prompt::typed(&created.to_string(), recorder.set_time(None), &text) {
            recorder.begin_turn(prompt);
        }
    }

    fn read_answer(&mut self, data: &Value, parts: &[&Value], recorder: &mut Recorder) {
        let mut calls = parts.iter().filter(|part| part["type"] == "tool").peekable();
        if std::mem::take(&mut self.person_ran) {
            let command = calls.next().map(|call| field(&call["state"]["input"], "command"));
            return recorder.record(Kind::Shell, "", command.unwrap_or_default());
        }
        // A compaction's summary is no reply.
        if data["summary"] == true {
            return;
        }
        recorder.record(Kind::Reply, "", &text_of(parts));
        let is_last = calls.peek().is_none() && data["finish"] == "stop";
        calls.for_each(|call| read_call(call, recorder));
        recorder.add_tokens(Tokens {
            input_tokens: sum(&data["tokens"], &["/input", "/cache/read", "/cache/write"]),
            output_tokens: sum(&data["tokens"], &["/output", "/reasoning"]),
        });
        let has_failed = !data["error"].is_null();
        if is_last || has_failed {
            stop(&data["error"], has_failed, recorder);
        }
    }
}

/// It comes before each reading, since a title can change.
fn read_header(header: &Value, recorder: &mut Recorder) {
    let session = &mut recorder.session;
    session.parent = header["parent"].as_str().map(str::to_owned);
    session.subagent = session.parent.is_some();
    if session.cwd.is_none() {
        recorder.set_place(header["directory"].as_str(), None, None);
    }
    let title = field(header, "title");
    if !recorder.session.subagent && !title.starts_with("New session - ") {
        recorder.record_once(Kind::Title, title);
    }
}

fn read_call(part: &Value, recorder: &mut Recorder) {
    let (name, state) = (part["tool"].as_str().unwrap_or(field(part, "name")), &part["state"]);
    let call = Call::begin(name, tool(name), &state["input"], recorder);
    match field(state, "status") {
        "completed" => {
            let output = output_text(state);
            let output = match call.tool {
                Tool::Delegate => report(&output).unwrap_or(&output).into(),
                Tool::Ask => strings(&state["metadata"]["answers"]).into(),
                _ => output,
            };
            let failed = state["metadata"]["exit"].as_i64().is_some_and(|code| code != 0);
            call.end(failed, || output.into_owned(), recorder);
        }
        "error" => {
            let error = output_text(&state["error"]);
            if error.starts_with("The user rejected") || error.starts_with("The user dismissed") {
                let feedback = error.split_once("feedback: ").map_or("", |(_, typed)| typed);
                recorder.record(Kind::Input, "", feedback);
            } else {
                call.end(true, || error.into_owned(), recorder);
            }
        }
        _ => {}
    }
}

fn stop(error: &Value, cut_short: bool, recorder: &mut Recorder) {
    let is_interruption = error["name"] == "MessageAbortedError" || error["type"] == "aborted";
    if !error.is_null() && !is_interruption {
        recorder
            .failed("model", error["data"]["message"].as_str().unwrap_or(field(error, "message")));
    }
    recorder.stop(cut_short);
}

fn tool(name: &str) -> Tool {
    match name {
        "bash" | "shell" => Tool::Shell,
        "edit" | "multiedit" | "write" => Tool::Edit,
        "apply_patch" | "patch" => Tool::Patch,
        "subagent" | "task" => Tool::Delegate,
        "todowrite" => Tool::Tasks,
        "question" => Tool::Ask,
        "skill" => Tool::Skill,
        _ => Tool::Other,
    }
}

fn report(output: &str) -> Option<&str> {
    wrapped(output, "subagent").or(element(output, "task_result"))
}

/// Without what opencode or a plugin has added.
fn text_of(parts: &[&Value]) -> String {
    let is_spoken = |part: &&&Value| part["type"] == "text" && part["synthetic"] != true;
    parts.iter().filter(is_spoken).map(|part| field(part, "text")).join("\n")
}

/// `opencode run` puts quotes round an argument that has spaces, and escapes those within it.
fn unquoted(text: &str) -> String {
    let inner = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let argument = inner.filter(|it| it.contains(' ') && !it.replace("\\\"", "").contains('"'));
    argument.map_or_else(|| text.into(), |it| it.replace("\\\"", "\""))
}

/// Builds of other channels have a database of their own, such as `opencode-dev.db`.
fn storage(path: &Path) -> Option<Storage> {
    let is_database = |name: &str| name.starts_with("opencode") && name.ends_with(".db");
    let session = is_database(name_above(path, 1)).then_some(Storage::Session);
    session.or(is_database(name(path)).then_some(Storage::Database))
}
