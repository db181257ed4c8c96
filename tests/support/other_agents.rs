//! Writes sessions as pi, Copilot CLI, Gemini CLI and opencode do.

use std::{
    fs::{self, OpenOptions},
    io::Write,
    path::{Path, PathBuf},
};

use chrono::{DateTime, TimeDelta, Utc};
use itertools::Itertools;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, sqlite::SqliteConnectOptions};
use stillroom::agents::Agent;

use super::{Home, runtime};

pub const OPENCODE_DB: &str = ".local/share/opencode/opencode.db";

/// The columns of opencode's second version that are read.
const OPENCODE_TABLES: &str = "
    PRAGMA journal_mode = wal;
    CREATE TABLE IF NOT EXISTS session_v2 (id PRIMARY KEY, parent_id, directory, title, time_created, time_updated);
    CREATE TABLE IF NOT EXISTS session_message (id PRIMARY KEY, session_id, type, seq, time_created, time_updated, data);";

/// Gemini CLI's is in its older form, a document that is written anew at each change.
pub struct Session {
    pub id: String,
    /// For opencode, that of the database.
    pub path: PathBuf,
    agent: Agent,
    records: Vec<Value>,
    clock: DateTime<Utc>,
}

impl Session {
    pub const AGENTS: [Agent; 4] = [Agent::Pi, Agent::Copilot, Agent::Gemini, Agent::Opencode];

    pub fn new(home: &Home, agent: Agent, cwd: &Path) -> Self {
        let id = uuid::Uuid::new_v4().to_string();
        let path = home.join(match agent {
            Agent::Pi => format!(".pi/agent/sessions/--shop--/2027_{id}.jsonl"),
            Agent::Copilot => format!(".copilot/session-state/{id}/events.jsonl"),
            Agent::Gemini => format!(".gemini/tmp/{id}/chats/session-1.json"),
            _ => OPENCODE_DB.into(),
        });
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let clock = Utc::now();
        let mut session = Self { id: id.clone(), path, agent, records: Vec::new(), clock };
        match agent {
            Agent::Pi => {
                session.add(json!({"type": "session", "version": 3, "id": id, "cwd": cwd}))
            }
            Agent::Copilot => {
                session.add(json!({"type": "session.start", "data": {"context": {"cwd": cwd}}}));
            }
            Agent::Gemini => {
                home.write(format!(".gemini/tmp/{id}/.project_root"), cwd.to_str().unwrap());
            }
            _ => {
                let (cwd, now) = (cwd.display(), clock.timestamp_millis());
                let row = format!("'{id}', NULL, '{cwd}', 'New session - now', {now}, {now}");
                Self::execute(
                    &session.path,
                    &format!("{OPENCODE_TABLES} INSERT INTO session_v2 VALUES ({row})"),
                );
            }
        }
        session
    }

    /// A prompt, an edit of `schema.sql`, and an answer.
    pub fn turn(&mut self, prompt: &str, answer: &str) -> &mut Self {
        let input = json!({"path": "schema.sql", "content": "CREATE TABLE t;"});
        let records = match self.agent {
            Agent::Pi => vec![
                json!({"role": "user", "content": prompt}),
                json!({"role": "assistant", "content": [{"type": "toolCall", "id": "c", "name": "write", "arguments": input}]}),
                json!({"role": "toolResult", "toolCallId": "c"}),
                json!({"role": "assistant", "stopReason": "stop", "content": answer}),
            ].into_iter().map(|message| json!({"type": "message", "message": message})).collect(),
            Agent::Copilot => vec![
                json!({"type": "user.message", "data": {"content": prompt}}),
                json!({"type": "assistant.message", "data": {"toolRequests": [{"toolCallId": "c", "name": "create", "arguments": input}]}}),
                json!({"type": "tool.execution_complete", "data": {"toolCallId": "c", "success": true}}),
                json!({"type": "assistant.message", "data": {"content": answer}}),
            ],
            Agent::Gemini => vec![
                json!({"type": "user", "content": prompt}),
                json!({"type": "gemini", "content": "", "toolCalls": [{"id": "c", "name": "write_file", "status": "success", "args": input}]}),
                json!({"type": "gemini", "content": answer}),
            ],
            _ => vec![
                json!({"type": "user", "text": prompt}),
                json!({"type": "assistant", "time": {"completed": 1}, "content": [{"type": "tool", "name": "write", "state": {"status": "completed", "input": input}}]}),
                json!({"type": "assistant", "time": {"completed": 1}, "finish": "stop", "content": [{"type": "text", "text": answer}]}),
            ],
        };
        records.into_iter().for_each(|record| self.add(record));
        self
    }

    /// Writes a record, with an id, a parent and a time unless it has its own.
    pub fn add(&mut self, mut record: Value) {
        self.clock = Utc::now().max(self.clock + TimeDelta::milliseconds(1));
        let parent = self.records.last().map(|last| last["id"].clone());
        let id = uuid::Uuid::new_v4().to_string();
        for (key, value) in [
            ("id", json!(id)),
            ("parentId", json!(parent)),
            ("timestamp", json!(self.clock.to_rfc3339())),
        ] {
            record.as_object_mut().unwrap().entry(key).or_insert(value);
        }
        self.records.push(record.clone());
        match self.agent {
            Agent::Gemini => {
                let chat =
                    json!({"sessionId": self.id, "projectHash": "", "messages": self.records});
                fs::write(&self.path, format!("{chat:#}")).unwrap();
            }
            Agent::Opencode => {
                let (now, kind) = (self.clock.timestamp_millis(), record["type"].as_str().unwrap());
                let row =
                    format!("'{id}', '{}', '{kind}', {now}, {now}, {now}, '{record}'", self.id);
                Self::execute(&self.path, &format!("INSERT INTO session_message VALUES ({row})"));
            }
            _ => {
                let mut log =
                    OpenOptions::new().create(true).append(true).open(&self.path).unwrap();
                log.write_all(format!("{record}\n").as_bytes()).unwrap();
            }
        }
    }

    /// Undoes the last turn, as the agent does.
    pub fn undo(&mut self) -> &mut Self {
        let count = if self.agent == Agent::Opencode { 3 } else { 4 };
        self.records.truncate(self.records.len() - count);
        match self.agent {
            Agent::Pi => {}
            Agent::Copilot => {
                fs::write(&self.path, self.records.iter().map(|it| format!("{it}\n")).join(""))
                    .unwrap();
            }
            _ => {
                let last =
                    format!("SELECT id FROM session_message ORDER BY seq DESC LIMIT {count}");
                Self::execute(
                    &self.path,
                    &format!("DELETE FROM session_message WHERE id IN ({last})"),
                );
            }
        }
        self
    }

    /// Runs statements on a database, which is made if need be.
    pub fn execute(database: &Path, sql: &str) {
        fs::create_dir_all(database.parent().unwrap()).unwrap();
        let file = SqliteConnectOptions::new().filename(database).create_if_missing(true);
        runtime().block_on(async {
            let mut db = file.foreign_keys(false).connect().await.unwrap();
            sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut db).await.unwrap();
            db.close().await.unwrap();
        });
    }
}
