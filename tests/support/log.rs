//! Writes session logs as the agents do, reduced to the records that make a turn.

use std::{
    fs::{self, File, OpenOptions},
    io::Write,
    path::{Path, PathBuf},
    sync::{
        LazyLock,
        atomic::{AtomicI64, Ordering},
    },
    time::{Duration, SystemTime},
};

use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};
use stillroom::{time::Time, v1::Agent};
use uuid::Uuid;

pub struct Log {
    pub path: PathBuf,
    pub session: String,
    agent: Agent,
    cwd: PathBuf,
}

impl Log {
    pub fn claude(projects: &Path, cwd: &Path) -> Self {
        let session = new_id();
        let folder = cwd.to_str().unwrap().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let path = projects.join(folder).join(format!("{session}.jsonl"));
        Self { path, session, agent: Agent::Claude, cwd: cwd.to_owned() }
    }

    pub(super) fn codex(sessions: &Path, cwd: &Path) -> Self {
        let (session, at) = (new_id(), next_instant());
        let name = format!("{}-{session}.jsonl", at.format("%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S"));
        let log = Self { path: sessions.join(name), session, agent: Agent::Codex, cwd: cwd.into() };
        let header = json!({ "id": log.session, "timestamp": at, "cwd": cwd, "source": "cli" });
        log.append(&lines([json!({ "timestamp": at, "type": "session_meta", "payload": header })]));
        log
    }

    /// Appends a finished turn.
    pub fn turn(&self, user: &str, assistant: &str) -> &Self {
        self.write([self.prompt_records(user), self.answer_records(assistant)].concat())
    }

    /// Opens a turn, and leaves it running.
    pub fn prompt(&self, text: &str) -> &Self {
        self.write(self.prompt_records(text))
    }

    /// Has the agent say something on the way.
    pub fn remark(&self, text: &str) -> &Self {
        self.write(self.speech_records(text, "commentary", "tool_use"))
    }

    /// Has the agent change a file.
    pub fn edit(&self, file: impl AsRef<Path>) -> &Self {
        let file = self.cwd.join(file);
        if self.agent == Agent::Claude {
            return self.call("Edit", json!({ "file_path": file }));
        }
        let changes = json!({ file.to_str().unwrap(): { "type": "update" } });
        let event = json!({ "type": "patch_apply_end", "call_id": new_id(), "success": true, "changes": changes });
        self.write(vec![codex_record("event_msg", event)])
    }

    /// Has Claude Code call a tool, with success.
    pub fn call(&self, tool: &str, input: Value) -> &Self {
        self.call_with_result(tool, input, json!({ "content": "ok" }))
    }

    /// Has Claude Code run a command.
    pub fn shell(&self, command: &str, output: &str, is_error: bool) -> &Self {
        let result = json!({ "content": output, "is_error": is_error });
        self.call_with_result("Bash", json!({ "command": command }), result)
    }

    /// Has Claude Code write its list of tasks, each with whether it is done.
    pub fn tasks(&self, tasks: &[(&str, bool)]) -> &Self {
        let task = |&(content, is_done): &(&str, bool)| json!({ "content": content, "status": if is_done { "completed" } else { "pending" } });
        self.call("TodoWrite", json!({ "todos": tasks.iter().map(task).collect::<Value>() }))
    }

    /// The time on the logs' clock.
    pub fn now() -> Time {
        next_instant()
    }

    fn call_with_result(&self, tool: &str, input: Value, mut result: Value) -> &Self {
        let id = new_id();
        let call = json!({ "type": "tool_use", "id": id, "name": tool, "input": input });
        (result["type"], result["tool_use_id"]) = (json!("tool_result"), json!(id));
        self.write(vec![
            self.claude_record(
                json!({ "role": "assistant", "content": [call], "stop_reason": "tool_use" }),
            ),
            self.claude_record(json!({ "role": "user", "content": [result] })),
        ])
    }

    /// Ends the running turn.
    pub fn answer(&self, text: &str) -> &Self {
        self.write(self.answer_records(text))
    }

    /// Changes each record that has been written so far.
    pub fn rewrite(&self, mut change: impl FnMut(&mut Value)) -> &Self {
        let text = fs::read_to_string(&self.path).unwrap();
        let mut records: Vec<Value> = text.lines().map(|it| it.parse().unwrap()).collect();
        records.iter_mut().for_each(&mut change);
        fs::write(&self.path, lines(records)).unwrap();
        self
    }

    /// Appends text as it is.
    pub fn append(&self, text: &str) {
        fs::create_dir_all(self.path.parent().unwrap()).unwrap();
        let mut file = OpenOptions::new().create(true).append(true).open(&self.path).unwrap();
        file.write_all(text.as_bytes()).unwrap();
    }

    fn write(&self, records: Vec<Value>) -> &Self {
        self.append(&lines(records));
        self
    }

    fn prompt_records(&self, text: &str) -> Vec<Value> {
        if self.agent == Agent::Claude {
            return vec![self.claude_record(json!({ "role": "user", "content": text }))];
        }
        let id = new_id();
        let content = json!([{ "type": "input_text", "text": text }]);
        vec![
            codex_record("event_msg", json!({ "type": "task_started", "turn_id": id })),
            codex_record("turn_context", json!({ "turn_id": id, "cwd": self.cwd })),
            codex_record(
                "response_item",
                json!({ "type": "message", "role": "user", "content": content }),
            ),
            codex_record("event_msg", json!({ "type": "user_message", "message": text })),
        ]
    }

    fn answer_records(&self, text: &str) -> Vec<Value> {
        let mut records = self.speech_records(text, "final_answer", "end_turn");
        if self.agent == Agent::Codex {
            records.push(codex_record("event_msg", json!({ "type": "task_complete" })));
        }
        records
    }

    /// Codex marks a last word by its `phase`, and Claude Code by its `stop_reason`.
    fn speech_records(&self, text: &str, phase: &str, stop_reason: &str) -> Vec<Value> {
        if self.agent == Agent::Claude {
            let content = json!([{ "type": "text", "text": text }]);
            let message =
                json!({ "role": "assistant", "content": content, "stop_reason": stop_reason });
            return vec![self.claude_record(message)];
        }
        let content = json!([{ "type": "output_text", "text": text }]);
        let item =
            json!({ "type": "message", "role": "assistant", "content": content, "phase": phase });
        vec![
            codex_record(
                "event_msg",
                json!({ "type": "agent_message", "message": text, "phase": phase }),
            ),
            codex_record("response_item", item),
        ]
    }

    fn claude_record(&self, message: Value) -> Value {
        json!({
            "type": message["role"], "message": message, "uuid": new_id(), "timestamp": next_instant(),
            "sessionId": self.session, "cwd": self.cwd, "gitBranch": "main", "entrypoint": "cli",
        })
    }
}

/// Makes a file look as if it was last written that many minutes ago.
pub fn age(file: &Path, minutes: u64) {
    let then = SystemTime::now() - Duration::from_mins(minutes);
    File::open(file).unwrap().set_modified(then).unwrap();
}

fn codex_record(kind: &str, payload: Value) -> Value {
    json!({ "timestamp": next_instant(), "type": kind, "payload": payload })
}

fn lines(records: impl IntoIterator<Item = Value>) -> String {
    records.into_iter().map(|record| record.to_string() + "\n").collect()
}

fn new_id() -> String {
    Uuid::new_v4().to_string()
}

/// A recent instant, later than every one before, so that the order of turns is never a tie.
fn next_instant() -> Time {
    static START: LazyLock<Time> = LazyLock::new(|| Utc::now() - TimeDelta::hours(1));
    static TICKS: AtomicI64 = AtomicI64::new(0);
    *START + TimeDelta::milliseconds(TICKS.fetch_add(1, Ordering::Relaxed))
}
