//! Reads the answer, or the reason for none, from what `codex exec --json` prints.

use std::process::Output;

use serde::Deserialize;
use serde_json::Value;

use crate::model::{
    cli,
    error::{ModelError, quoted},
    usage::{Meter, Usage},
};

/// The events that matter. One of type `error` is not final: the CLI may yet try again.
#[derive(Deserialize)]
#[serde(tag = "type")]
enum Event {
    #[serde(rename = "item.completed")]
    Item { item: Item },
    #[serde(rename = "turn.completed")]
    Completed {
        #[serde(default)]
        usage: Value,
    },
    #[serde(rename = "turn.failed")]
    Failed { error: Failure },
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item {
    AgentMessage { text: String },
}

#[derive(Deserialize)]
struct Failure {
    message: String,
}

pub fn read(output: &Output, meter: &Meter) -> Result<String, ModelError> {
    let lines = output.stdout.split(|&byte| byte == b'\n');
    let mut answer = String::new();
    for event in lines.filter_map(|line| serde_json::from_slice(line).ok()) {
        match event {
            Event::Item { item: Item::AgentMessage { text } } => answer = text,
            Event::Completed { usage } => {
                let count = |name| usage[name].as_u64().unwrap_or(0);
                meter.add(Usage {
                    input_tokens: count("input_tokens"),
                    cache_read_tokens: count("cached_input_tokens"),
                    cache_write_tokens: count("cache_write_input_tokens"),
                    output_tokens: count("output_tokens"),
                });
                return Ok(answer);
            }
            Event::Failed { error } => return Err(explain(&error.message)),
        }
    }
    Err(cli::crashed(super::PROGRAM.command, output))
}

/// A failure has no code, only words.
fn explain(message: &str) -> ModelError {
    let lower = message.to_lowercase();
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
    if mentions(&["usage limit", "quota exceeded"]) {
        ModelError::usage_limit(message)
    } else if mentions(&["status 401", "status 403", "sign in again"]) {
        super::LOGGED_OUT
    } else if mentions(&["status 404", "model is not supported"]) {
        ModelError::NotFound(quoted(message))
    } else if mentions(&["status: 429", "status 502", "status 503", "at capacity", "high demand"]) {
        ModelError::Busy(quoted(message))
    } else if mentions(&["connection failed", "missing environment variable"]) {
        ModelError::Unreachable {
            reason: quoted(message),
            setting: "the provider in Codex's config",
        }
    } else {
        ModelError::Failed(quoted(message))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Blame;

    #[test]
    fn each_failure_is_blamed_on_its_cause() {
        for (message, blame) in [
            ("unexpected status 401 Unauthorized: no", Blame::Backend),
            ("exceeded retry limit, last status: 429 Too Many Requests", Blame::Backend),
            ("Connection failed: error sending request", Blame::Backend),
            ("You’ve hit your usage limit. Try again at 3:14 PM.", Blame::UsageLimit),
            ("Quota exceeded. Check your plan and billing details.", Blame::UsageLimit),
            ("Codex ran out of room in the model's context window.", Blame::Request),
        ] {
            assert_eq!(explain(message).blame(), blame, "{message}");
        }
    }
}
