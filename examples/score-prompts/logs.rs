//! Writes a labelled session as a Claude Code log, reduced to the records that make a turn.

use std::{fs, path::Path};

use anyhow::Result;
use chrono::TimeDelta;
use serde_json::json;
use stillroom::time::Time;
use uuid::Uuid;

use crate::set::Session;

/// Writes the log into `folder`, and returns the session's id.
pub fn write(session: &Session, folder: &Path, cwd: &Path, start: Time) -> Result<String> {
    let id = Uuid::new_v4().to_string();
    let messages = session.turns.iter().flat_map(|turn| {
        let answer = json!([{ "type": "text", "text": turn.assistant }]);
        [
            json!({ "role": "user", "content": turn.user }),
            json!({ "role": "assistant", "content": answer, "stop_reason": "end_turn" }),
        ]
    });
    let lines = messages.zip(0..).map(|(message, second)| {
        let record = json!({
            "type": message["role"], "message": message, "uuid": Uuid::new_v4().to_string(),
            "timestamp": start + TimeDelta::seconds(second),
            "sessionId": id, "cwd": cwd, "gitBranch": "main", "entrypoint": "cli",
        });
        record.to_string() + "\n"
    });
    fs::create_dir_all(folder)?;
    fs::write(folder.join(format!("{id}.jsonl")), lines.collect::<String>())?;
    Ok(id)
}
