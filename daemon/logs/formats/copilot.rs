//! The events of a session of GitHub Copilot CLI.
//!
//! A subagent's events lie among its parent's. Its work is filed under the turn that is open, and
//! its last answer is its report.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};
use stillroom::text::without_elements;

use super::{
    Layout, Read, Shape,
    calls::{Call, Calls, Tool},
    json::{Text, field, items, loose, sum},
    layout::{lines, name, name_above, stem},
};
use crate::logs::{
    Kind, Starter, Tokens,
    recorder::{Prompt, Recorder},
    turn::fallback_id,
};

pub const LAYOUT: Layout = Layout {
    storage: |path| lines(path).filter(|_| stem(path) == LOG_STEM),
    skips_folder: |folder| {
        matches!(name(folder), "checkpoints" | "files") || name(folder).starts_with("rewind-")
    },
    session: |path| if stem(path) == LOG_STEM { name_above(path, 1) } else { stem(path) },
    rewinds_by_deleting: true,
    ..Layout::of_lines(1)
};

/// Each log has this name, in a folder that is named after its session.
const LOG_STEM: &str = "events";
/// The latest that `session.start` is known to name.
const KNOWN_VERSION: u64 = 1;

/// How the types of events start that are bookkeeping, or second copies of what others hold.
const NOISE: &[&str] = &[
    "assistant.fusion_",
    "assistant.reasoning",
    "assistant.turn_",
    "external_tool.",
    "hook.",
    "human_response.",
    "mcp.",
    "permission.",
    "session.",
    "skill.",
    "subagent.",
    "system.",
    "tool.execution_start",
    "tool_search.",
];

#[derive(Debug, Serialize, Deserialize)]
pub struct Copilot {
    /// Whether the log's folder has named the session.
    is_named: bool,
    /// Whether the log has events for usage. Older ones have a count in each answer.
    has_usage: bool,
    calls: Calls,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record<'a> {
    #[serde(rename = "type", borrow)]
    kind: Text<'a>,
    id: Option<Text<'a>>,
    timestamp: Option<Text<'a>>,
    /// Set on a subagent's events.
    agent_id: Option<Text<'a>>,
    data: Option<&'a RawValue>,
}

impl Copilot {
    pub fn new(path: &Path) -> Self {
        Self { is_named: stem(path) == LOG_STEM, has_usage: false, calls: Calls::default() }
    }

    pub fn read(&mut self, json: &str, on_disk: &[u8], recorder: &mut Recorder) -> Read {
        let record: Record = serde_json::from_str(json)?;
        recorder.set_time(record.timestamp.as_deref());
        let (data, is_own) = (|| loose(record.data), record.agent_id.is_none());
        match &*record.kind {
            "session.start" => return Ok(self.read_start(&data(), recorder)),
            "session.resume" => locate(&data()["context"], recorder),
            "session.context_changed" if is_own => locate(&data(), recorder),
            "user.message" if is_own => {
                let id = record.id.as_deref().map_or_else(|| fallback_id(on_disk), str::to_owned);
                read_prompt(&id, &data(), recorder);
            }
            "user.message" => {}
            "assistant.message" => self.read_answer(&data(), is_own, recorder),
            "tool.execution_complete" => self.read_result(&data(), recorder),
            "tool.user_requested" => {
                recorder.record(Kind::Shell, "", field(&data()["arguments"], "command"));
            }
            "permission.completed" => {
                let data = data();
                if field(&data["result"], "kind").starts_with("denied") {
                    self.calls.take(field(&data, "toolCallId"));
                    recorder.record(Kind::Input, "", field(&data["result"], "feedback"));
                }
            }
            "skill.invoked" => recorder.record(Kind::Skill, "", field(&data(), "name")),
            "session.usage_record" => {
                self.has_usage = true;
                recorder.add_tokens(tokens(&data()["usage"]));
            }
            "session.error" if is_own => {
                recorder.failed("model", field(&data(), "message"));
                recorder.stop(true);
            }
            "abort" if is_own => recorder.stop(true),
            kind => {
                return Ok(Shape::known_if(NOISE.iter().any(|it| kind.starts_with(it)), kind));
            }
        }
        Ok(Shape::Known)
    }

    fn read_start(&mut self, data: &Value, recorder: &mut Recorder) -> Shape {
        if let Some(id) = data["sessionId"].as_str().filter(|_| !self.is_named) {
            (recorder.session.id, self.is_named) = (id.to_owned(), true);
        }
        locate(&data["context"], recorder);
        Shape::of_version(data["version"].as_u64(), KNOWN_VERSION)
    }

    fn read_answer(&mut self, data: &Value, is_own: bool, recorder: &mut Recorder) {
        // Older versions mark a subagent's events only by the call that started it.
        let is_own = is_own && data["parentToolCallId"].is_null();
        let text = field(data, "content");
        let is_last = items(data, "toolRequests").next().is_none() && data["phase"] != "commentary";
        if is_own {
            recorder.record(Kind::Reply, "", text);
        } else if is_last {
            recorder.record_once(Kind::Report, text);
        }
        for request in items(data, "toolRequests") {
            let (id, name) = (field(request, "toolCallId"), field(request, "name"));
            let tool = tool(name, &request["arguments"], is_own);
            self.calls.push(id, Call::begin(name, tool, &request["arguments"], recorder));
        }
        if !self.has_usage {
            recorder.add_tokens(tokens(data));
        }
        if is_own && is_last && !text.is_empty() {
            recorder.stop(false);
        }
    }

    fn read_result(&mut self, data: &Value, recorder: &mut Recorder) {
        let Some(call) = self.calls.take(field(data, "toolCallId")) else { return };
        if data["success"] == false {
            return call.end(true, || field(&data["error"], "message").into(), recorder);
        }
        let output = without_hook_text(field(&data["result"], "content"));
        let (failed, output) = match call.tool {
            Tool::Shell => {
                let code = data["shellExecution"]["exitCode"].as_i64().or(exit_code(output));
                (code.is_some_and(|code| code != 0), output)
            }
            Tool::Ask => (false, output.split_once(": ").map_or("", |(_, answer)| answer)),
            // The subagent's own events had its report.
            Tool::Delegate => return,
            _ => (false, output),
        };
        call.end(failed, || output.into(), recorder);
    }
}

fn read_prompt(id: &str, data: &Value, recorder: &mut Recorder) {
    let (at, source) = (recorder.set_time(None), field(data, "source"));
    let text = without_elements(field(data, "content"), "system_reminder");
    let starter = match source.split('-').next().unwrap_or_default() {
        "skill" => return,
        _ if data["isAutopilotContinuation"] == true => Starter::Harness,
        _ if text.trim_start().starts_with("<system_notification>") => Starter::Harness,
        "" | "user" | "command" => {
            return Prompt::typed(id, at, &text).into_iter().for_each(|it| recorder.begin_turn(it));
        }
        "agent" => Starter::Agent,
        "schedule" => Starter::Scheduler,
        _ => Starter::Harness,
    };
    recorder.notify(Prompt::automatic(starter, id, at, &text));
}

fn locate(context: &Value, recorder: &mut Recorder) {
    recorder.set_place(context["cwd"].as_str(), context["branch"].as_str(), None);
}

fn tokens(usage: &Value) -> Tokens {
    Tokens {
        input_tokens: sum(usage, &["/inputTokens"]),
        output_tokens: sum(usage, &["/outputTokens"]),
    }
}

fn tool(name: &str, input: &Value, is_own: bool) -> Tool {
    match name {
        "bash" | "powershell" => Tool::Shell,
        "create" | "edit" => Tool::Edit,
        "str_replace_editor" if input["command"] != "view" => Tool::Edit,
        "apply_patch" => Tool::Patch,
        "task" => Tool::Delegate,
        "ask_user" => Tool::Ask,
        "exit_plan_mode" => Tool::Plan,
        "task_complete" if is_own => Tool::Conclude,
        _ => Tool::Other,
    }
}

/// What a hook adds to a result starts with a line that names the tool.
fn without_hook_text(output: &str) -> &str {
    let heading = output.find("Additional guidance from postToolUse hooks");
    heading.map_or(output, |at| &output[..output[..at].rfind('\n').unwrap_or(0)])
}

/// Older versions have it only in the last line, as in `<exited with exit code 2>`.
fn exit_code(output: &str) -> Option<i64> {
    output.trim_end().strip_suffix('>')?.rsplit_once("with exit code ")?.1.parse().ok()
}
