//! Qwen Code's chats. The records are much like Claude Code's, and their messages are Gemini's.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use stillroom::text::without_elements;

use super::{
    Layout, Read, Shape,
    calls::{Call, Calls, Tool},
    gemini,
    json::{Text, element, field, items, loose, sum},
};
use crate::{
    digest,
    logs::{
        Kind, Recent, Starter, Tokens,
        recorder::{Prompt, Recorder},
    },
};

pub const LAYOUT: Layout = Layout::of_lines(1);

/// The elements that the CLI adds to a prompt.
const WRAPPERS: &[&str] = &["qwen:user-prompt-submit-context", "system-reminder"];

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Qwen {
    calls: Calls,
    /// The position of each turn, by the record that its prompt follows.
    turns_by_parent: Recent<i64, u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record<'a> {
    #[serde(rename = "type", borrow)]
    kind: Text<'a>,
    subtype: Option<Text<'a>>,
    uuid: Text<'a>,
    parent_uuid: Option<Text<'a>>,
    session_id: Text<'a>,
    timestamp: Option<Text<'a>>,
    cwd: Option<Text<'a>>,
    git_branch: Option<Text<'a>>,
    is_sidechain: Option<bool>,
    message: Option<&'a RawValue>,
    usage_metadata: Option<&'a RawValue>,
    system_payload: Option<&'a RawValue>,
    tool_call_result: Option<CallResult<'a>>,
}

#[derive(Deserialize)]
struct CallResult<'a> {
    #[serde(borrow)]
    status: Option<Text<'a>>,
}

impl Qwen {
    pub fn read(&mut self, json: &str, recorder: &mut Recorder) -> Read {
        let record: Record = serde_json::from_str(json)?;
        recorder.set_time(record.timestamp.as_deref());
        recorder.set_place(record.cwd.as_deref(), record.git_branch.as_deref(), None);
        if record.is_sidechain == Some(true) {
            recorder.session.subagent = true;
            recorder.session.parent = Some(record.session_id.to_string());
        }
        let parent = digest::number(record.parent_uuid.as_deref().unwrap_or_default());
        match (&*record.kind, record.subtype.as_deref()) {
            ("user", _) => {
                self.turns_by_parent.insert(parent, recorder.next_position());
                read_prompt(&record, recorder);
            }
            ("assistant", _) => self.read_answer(&record, recorder),
            ("tool_result", _) => self.read_results(&record, recorder),
            // It follows the same record as the first prompt that it undoes.
            ("system", Some("rewind")) => {
                if let Some(&position) = self.turns_by_parent.get(&parent) {
                    recorder.rewind_to(position);
                }
            }
            ("system", Some("custom_title")) => {
                let payload = loose(record.system_payload);
                recorder.record_once(Kind::Title, field(&payload, "customTitle"));
            }
            (kind, _) => return Ok(Shape::known_if(kind == "system", kind)),
        }
        Ok(Shape::Known)
    }

    fn read_answer(&mut self, record: &Record, recorder: &mut Recorder) {
        let (message, usage) = (loose(record.message), loose(record.usage_metadata));
        recorder.record(Kind::Reply, "", &gemini::text_of(&message["parts"]));
        recorder.add_tokens(Tokens {
            input_tokens: sum(&usage, &["/promptTokenCount"]),
            output_tokens: sum(&usage, &["/candidatesTokenCount"]),
        });
        let mut calls = items(&message, "parts").filter_map(|it| it.get("functionCall")).peekable();
        if calls.peek().is_none() {
            recorder.stop(false);
        }
        for call in calls {
            let (id, name) = (field(call, "id"), field(call, "name"));
            self.calls.push(id, Call::begin(name, tool(name), &call["args"], recorder));
        }
    }

    fn read_results(&mut self, record: &Record, recorder: &mut Recorder) {
        let status = record.tool_call_result.as_ref().and_then(|it| it.status.as_deref());
        for part in items(&loose(record.message), "parts") {
            let call = self.calls.take(field(&part["functionResponse"], "id"));
            if let Some(call) = call.filter(|_| status != Some("cancelled")) {
                gemini::end(call, status == Some("error"), part, recorder);
            }
        }
    }
}

fn read_prompt(record: &Record, recorder: &mut Recorder) {
    let payload = loose(record.system_payload);
    let sent = gemini::text_of(&loose(record.message)["parts"]);
    let sent = WRAPPERS.iter().fold(sent, |text, tag| without_elements(&text, tag));
    let (id, at) = (&record.uuid, recorder.set_time(None));
    match record.subtype.as_deref() {
        _ if sent.trim_start().starts_with("<task-notification>") => {
            recorder.record_once(Kind::Report, element(&sent, "result").unwrap_or_default());
        }
        None | Some("mid_turn_user_message") => {
            if let Some(prompt) =
                Prompt::typed(id, at, payload["displayText"].as_str().unwrap_or(&sent))
            {
                recorder.begin_turn(prompt);
            }
        }
        Some("cron") => recorder.notify(Prompt::automatic(Starter::Scheduler, id, at, &sent)),
        Some(_) => recorder.notify(Prompt::automatic(Starter::Harness, id, at, &sent)),
    }
}

fn tool(name: &str) -> Tool {
    match name {
        "run_shell_command" => Tool::Shell,
        "edit" | "notebook_edit" | "write_file" => Tool::Edit,
        "agent" | "task" => Tool::Delegate,
        "todo_write" => Tool::Tasks,
        "exit_plan_mode" => Tool::Plan,
        "skill" => Tool::Skill,
        _ => Tool::Other,
    }
}
