//! Writes session logs as the agents do, reduced to the records that make a turn.

use std::{
    fs::{self, OpenOptions},
    io::Write,
    path::{Path, PathBuf},
    sync::{
        LazyLock,
        atomic::{AtomicI64, Ordering},
    },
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
    pub(super) fn claude(projects: &Path, cwd: &Path) -> Self {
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
        self.append(&match self.agent {
            Agent::Codex => self.codex_turn(user, assistant),
            _ => self.claude_turn(user, assistant),
        });
        self
    }

    /// Appends text as it is.
    pub fn append(&self, text: &str) {
        fs::create_dir_all(self.path.parent().unwrap()).unwrap();
        let mut file = OpenOptions::new().create(true).append(true).open(&self.path).unwrap();
        file.write_all(text.as_bytes()).unwrap();
    }

    fn claude_turn(&self, user: &str, assistant: &str) -> String {
        let record = |kind, message| {
            json!({
                "type": kind, "message": message, "uuid": new_id(), "timestamp": next_instant(),
                "sessionId": self.session, "cwd": self.cwd, "gitBranch": "main", "entrypoint": "cli",
            })
        };
        let answer = json!({
            "role": "assistant",
            "content": [{ "type": "text", "text": assistant }],
            "stop_reason": "end_turn",
        });
        lines([
            record("user", json!({ "role": "user", "content": user })),
            record("assistant", answer),
        ])
    }

    fn codex_turn(&self, user: &str, assistant: &str) -> String {
        let id = new_id();
        let record = |kind, payload| json!({ "timestamp": next_instant(), "type": kind, "payload": payload });
        lines([
            record("event_msg", json!({ "type": "task_started", "turn_id": id })),
            record("turn_context", json!({ "turn_id": id, "cwd": self.cwd })),
            record("event_msg", json!({ "type": "user_message", "message": user })),
            record("event_msg", json!({ "type": "agent_message", "message": assistant })),
            record("event_msg", json!({ "type": "task_complete", "turn_id": id })),
        ])
    }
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
