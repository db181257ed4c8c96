//! Gemini CLI's chats: JSON Lines of updates, or in older versions one document.
//!
//! A message is written again, whole, at each change, so each part of it counts the first time that
//! it is there. Patches only change what the model is sent, and are passed over.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};
use stillroom::text::without_elements;

use super::{
    IMAGE, Layout, Read, Shape, Storage,
    calls::{Call, Calls, Tool},
    is_slash_command,
    json::{Text, element, field, items, loose, parse_raw, strings, sum, wrapped},
    layout::{lines, name, name_above},
};
use crate::{
    digest,
    logs::{
        Kind, Recent, Tokens,
        recorder::{Prompt, Recorder},
    },
};

pub const LAYOUT: Layout = Layout { storage, cwd_file, ..Layout::of_lines(1) };

/// How the messages start that the CLI writes in the user's role.
const MACHINE_TEXT: &[&str] = &[
    "<session_context>",
    "[Function Response",
    "System: Please continue",
    "System: Potential loop",
];
/// The elements that it adds to a prompt.
const WRAPPERS: &[&str] = &["hook_context", "loaded_context"];
/// What the CLI says to a model that has stopped short.
const NUDGE: &str = "Please continue.";

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Gemini {
    /// The name of the log's folder. For a subagent, that is its parent's id.
    folder: String,
    calls: Calls,
    /// The parts of messages that have been read.
    seen: Recent<i64, ()>,
    /// The texts of the prompts so far.
    gists: Recent<i64, ()>,
    /// A prompt that counts only if the model answers it. It may be a built-in command, or a copy:
    /// when the CLI compresses a chat, it writes what it keeps again, under new ids.
    doubtful: Option<Prompt>,
    /// The position of each turn, by the id of its prompt.
    positions: Recent<i64, u32>,
}

/// A header, a message or an update. They have no field in common that would tell which.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record<'a> {
    #[serde(borrow)]
    session_id: Option<Text<'a>>,
    project_hash: Option<Text<'a>>,
    start_time: Option<Text<'a>>,
    kind: Option<Text<'a>>,
    summary: Option<Text<'a>>,
    messages: Option<Vec<Record<'a>>>,

    id: Option<Text<'a>>,
    #[serde(rename = "type")]
    role: Option<Text<'a>>,
    timestamp: Option<Text<'a>>,
    content: Option<&'a RawValue>,
    display_content: Option<&'a RawValue>,
    model: Option<Text<'a>>,
    tokens: Option<&'a RawValue>,
    tool_calls: Option<Vec<ToolCall<'a>>>,

    #[serde(rename = "$set")]
    set: Option<&'a RawValue>,
    #[serde(rename = "$patch")]
    patch: Option<&'a RawValue>,
    #[serde(rename = "$rewindTo")]
    rewind_to: Option<Text<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ToolCall<'a> {
    #[serde(borrow)]
    id: Text<'a>,
    name: Text<'a>,
    status: Text<'a>,
    args: Option<&'a RawValue>,
    result: Option<&'a RawValue>,
}

/// What matters of a `$set` or a `$patch`.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Update<'a> {
    #[serde(borrow)]
    summary: Option<Text<'a>>,
    messages: Option<&'a RawValue>,
    remove_ids: Option<&'a RawValue>,
}

impl Gemini {
    pub fn new(path: &Path) -> Self {
        Self { folder: name_above(path, 1).into(), ..Self::default() }
    }

    pub fn read(&mut self, json: &str, recorder: &mut Recorder) -> Read {
        let record: Record = serde_json::from_str(json)?;
        if let Some(update) = record.set.or(record.patch) {
            let Update { summary, messages, remove_ids } = parse_raw(Some(update))?;
            self.doubtful.take_if(|_| messages.or(remove_ids).is_some());
            entitle(summary.as_deref(), recorder);
        } else if let Some(id) = record.rewind_to.as_deref() {
            self.doubtful = None;
            if let Some(&position) = self.positions.get(&digest::number(id)) {
                recorder.stop(true);
                recorder.rewind_to(position);
            }
        } else if let (Some(id), Some(hash)) = (&record.session_id, &record.project_hash) {
            self.read_header(id, hash, &record, recorder);
        } else {
            return Ok(self.read_message(&record, recorder));
        }
        Ok(Shape::Known)
    }

    fn read_header(&mut self, id: &str, hash: &str, header: &Record, recorder: &mut Recorder) {
        recorder.set_time(header.start_time.as_deref());
        id.clone_into(&mut recorder.session.id);
        if header.kind.as_deref() == Some("subagent") {
            recorder.session.subagent = true;
            recorder.session.parent = Some(self.folder.clone()).filter(|name| name != "chats");
        }
        let messages = header.messages.as_deref().unwrap_or_default();
        if recorder.place.cwd.is_none() {
            recorder.set_place(folder_with_hash(hash, messages).as_deref(), None, None);
        }
        for message in messages {
            self.read_message(message, recorder);
        }
        entitle(header.summary.as_deref(), recorder);
    }

    fn read_message(&mut self, message: &Record, recorder: &mut Recorder) -> Shape {
        let (Some(id), Some(role)) = (message.id.as_deref(), message.role.as_deref()) else {
            return Shape::Unknown("untyped".into());
        };
        let is_new = self.is_new(id, "");
        if is_new {
            recorder.set_time(message.timestamp.as_deref());
        }
        let content = || loose(message.display_content.or(message.content));
        match role {
            "user" if is_new => self.read_prompt(id, &content(), recorder),
            "gemini" => self.read_answer(id, message, &content(), recorder),
            "error" if is_new => {
                self.open_unanswered(recorder);
                if recorder.open_turn().is_some_and(|turn| !turn.finished) {
                    recorder.failed("model", &text_of(&content()));
                    recorder.stop(true);
                }
            }
            "info" if is_new && content() == "Request cancelled." => {
                self.open_unanswered(recorder);
                recorder.stop(true);
            }
            _ => {
                return Shape::known_if(
                    matches!(role, "user" | "error" | "info" | "warning"),
                    role,
                );
            }
        }
        Shape::Known
    }

    fn read_prompt(&mut self, id: &str, content: &Value, recorder: &mut Recorder) {
        let has = |key| parts(content).any(|part| !part[key].is_null());
        let text = WRAPPERS.iter().fold(text_of(content), |text, tag| without_elements(&text, tag));
        // What follows is the files that the person named.
        let text = text.split("\n--- Content from referenced").next().unwrap_or_default().trim();
        if text.starts_with("User steering update:") {
            return recorder.record_once(Kind::Input, element(text, "user_input").unwrap_or(""));
        }
        if let Some(rest) = text.strip_prefix("I ran the following shell command:\n```sh\n") {
            return recorder.record_once(Kind::Shell, rest.split("\n```").next().unwrap_or(""));
        }
        let is_machine = MACHINE_TEXT.iter().any(|start| text.starts_with(start))
            || text.ends_with("</state_snapshot>");
        if is_machine || text == NUDGE || has("functionResponse") {
            return;
        }
        let text = if text.is_empty() && has("inlineData") { IMAGE } else { text };
        let Some(prompt) = Prompt::typed(id, recorder.set_time(None), text) else { return };
        let is_doubtful =
            self.gists.insert(prompt.digest(), ()).is_some() || is_slash_command(text);
        self.doubtful = Some(prompt);
        if !is_doubtful {
            self.open_turn(recorder);
        }
    }

    fn open_turn(&mut self, recorder: &mut Recorder) {
        if let Some(prompt) = self.doubtful.take() {
            self.positions.insert(digest::number(prompt.id()), recorder.next_position());
            recorder.begin_turn(prompt);
        }
    }

    /// A request that failed was sent, so its prompt was no echo of an earlier one.
    fn open_unanswered(&mut self, recorder: &mut Recorder) {
        self.doubtful.take_if(|prompt| is_slash_command(prompt.text()));
        self.open_turn(recorder);
    }

    fn read_answer(
        &mut self,
        id: &str,
        message: &Record,
        content: &Value,
        recorder: &mut Recorder,
    ) {
        if message.model.is_none() && !content.is_string() {
            // The CLI has written it in the model's name.
            self.doubtful = None;
            return;
        }
        self.open_turn(recorder);
        let (text, calls) = (text_of(content), message.tool_calls.as_deref().unwrap_or_default());
        if !text.is_empty() && self.is_new(id, "text") {
            recorder.record(Kind::Reply, "", &text);
            // Nothing marks the end of a turn, and a message gets its calls after its text.
            recorder.finish();
        }
        if message.tokens.is_some() && self.is_new(id, "tokens") {
            let tokens = loose(message.tokens);
            recorder.add_tokens(Tokens {
                input_tokens: sum(&tokens, &["/input"]),
                output_tokens: sum(&tokens, &["/output", "/thoughts"]),
            });
        }
        for call in calls {
            self.read_call(id, call, recorder);
        }
    }

    fn read_call(&mut self, message: &str, logged: &ToolCall, recorder: &mut Recorder) {
        let ToolCall { id, name, status, args, result } = logged;
        if self.is_new(message, id) {
            recorder.reopen_turn();
            self.calls.push(id, Call::begin(name, tool(name), &loose(*args), recorder));
        }
        let has_ended = matches!(&**status, "success" | "error" | "cancelled");
        let Some(call) = has_ended.then(|| self.calls.take(id)).flatten() else { return };
        if &**status != "cancelled" {
            end(call, &**status == "error", &loose(*result), recorder);
        }
    }

    fn is_new(&mut self, message: &str, part: &str) -> bool {
        self.seen.insert(digest::number(format!("{message}\0{part}")), ()).is_none()
    }
}

/// Ends a call with the parts of a message that hold its `functionResponse`.
pub fn end(call: Call, is_error: bool, result: &Value, recorder: &mut Recorder) {
    let responses = parts(result).map(|part| strings(&part["functionResponse"]["response"]));
    let output = without_elements(&responses.collect_vec().join("\n"), "hook_context");
    let output = wrapped(&output, "untrusted_context").unwrap_or(&output).trim();
    let (failed, output) = match call.tool {
        Tool::Shell => {
            let code = output.lines().rev().find_map(|line| line.strip_prefix("Exit Code: "));
            (
                code.and_then(|code| code.parse().ok()).is_some_and(|code: i32| code != 0),
                printed(output),
            )
        }
        Tool::Delegate => {
            let result = output.split_once("\nResult:\n").map_or(output, |(_, it)| it);
            (false, serde_json::from_str(result).map_or_else(|_| result.into(), |it| strings(&it)))
        }
        Tool::Ask => {
            let reply: Value = serde_json::from_str(output).unwrap_or_default();
            (false, strings(&reply["answers"]))
        }
        _ => (false, output.into()),
    };
    call.end(failed || is_error, || output, recorder);
}

/// A command's output, without the form that the CLI fills in around it.
fn printed(form: &str) -> String {
    let heading = ["Output: ", "Stdout: "].into_iter().find_map(|heading| {
        form.strip_prefix(heading).or(form.split_once(&format!("\n{heading}")).map(|it| it.1))
    });
    let is_filler = |line: &str| line.ends_with(": (none)") || line.starts_with("Process Group ");
    heading.unwrap_or(form).lines().filter(|line| !is_filler(line)).join("\n")
}

fn tool(name: &str) -> Tool {
    match name {
        "run_shell_command" => Tool::Shell,
        "replace" | "write_file" => Tool::Edit,
        "invoke_agent" | "delegate_to_agent" => Tool::Delegate,
        "write_todos" => Tool::Tasks,
        "ask_user" => Tool::Ask,
        "activate_skill" => Tool::Skill,
        "complete_task" => Tool::Conclude,
        _ => Tool::Other,
    }
}

/// A subagent's summary is its result.
fn entitle(summary: Option<&str>, recorder: &mut Recorder) {
    if let Some(title) = summary.filter(|_| !recorder.session.subagent) {
        recorder.record_once(Kind::Title, title);
    }
}

/// The text of a message: a string, or parts, some of which may be thoughts.
pub fn text_of(content: &Value) -> String {
    let spoken = parts(content).filter(|part| part["thought"] != true);
    spoken.map(|part| part.as_str().unwrap_or(field(part, "text"))).collect()
}

fn parts(content: &Value) -> impl Iterator<Item = &Value> {
    content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice).iter()
}

/// Older versions keep only a hash of the project's folder. The calls name files within it.
fn folder_with_hash(hash: &str, messages: &[Record]) -> Option<String> {
    let calls = messages.iter().flat_map(|message| message.tool_calls.iter().flatten());
    calls.map(|call| loose(call.args)).find_map(|args| {
        let paths = ["file_path", "absolute_path", "path", "dir_path"].map(|key| &args[key]);
        let paths = paths.into_iter().chain(items(&args, "paths")).filter_map(Value::as_str);
        let mut folders = paths.flat_map(|path| Path::new(path).ancestors()).flat_map(Path::to_str);
        folders.find(|folder| digest::full(folder) == hash).map(str::to_owned)
    })
}

/// A project's folder also holds the CLI's own `logs`, and its tools' output.
fn storage(path: &Path) -> Option<Storage> {
    let is_chat = name(path).starts_with("session-") && name_above(path, 1) != "logs";
    let document = name(path).ends_with(".json").then_some(Storage::Document);
    lines(path).or(document).filter(|_| is_chat || name_above(path, 2) == "chats")
}

fn cwd_file(log: &Path) -> Option<PathBuf> {
    let chats = log.ancestors().take(3).find(|folder| folder.ends_with("chats"))?;
    Some(chats.with_file_name(".project_root"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use stillroom::agents::Agent;

    use crate::logs::{
        Kind, TurnSummary,
        formats::tests::{events, parse, said},
    };

    #[test]
    fn a_prompt_that_failed_is_kept_and_a_secret_answer_is_hidden() {
        let ask = json!({
            "id": "c", "name": "ask_user", "status": "success",
            "args": {"questions": [{"question": "What is the database password?"}]},
            "result": [{"functionResponse": {"response": {"output": r#"{"answers":{"0":"hunter2"}}"#}}}],
        });
        let clear =
            json!({"id": "d", "name": "write_todos", "status": "success", "args": {"todos": []}});
        let prompts = ["System: Ubuntu. It fails", "/srv/a.py crashes"];
        let turns = parse(
            Agent::Gemini,
            &[
                json!({"sessionId": "s", "projectHash": "p"}),
                json!({"id": "1", "type": "user", "content": prompts[0]}),
                json!({"id": "2", "type": "gemini", "model": "m", "content": "", "toolCalls": [ask, clear]}),
                json!({"id": "3", "type": "user", "content": prompts[1]}),
                json!({"id": "4", "type": "error", "content": "Quota exceeded"}),
            ],
        );
        assert_eq!(said(&turns), prompts.map(|prompt| (prompt, None)));
        assert_eq!(TurnSummary::of(&turns[0].events).inputs, ["[REDACTED]"]);
        assert!(events(&turns[0]).contains(&(Kind::Task, "", "No tasks.")));
    }
}
