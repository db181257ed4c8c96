//! Remarks come from the items that the model saw, never from events, since ag-ledger's did.

use serde_json::Result;

use super::{
    record::{Item, Part},
    speaker,
};
use crate::logs::{Said, dialogue, parse_raw};

/// ag-ledger passes over these altogether. Other injections count as opening a turn.
const UNCOUNTED_STARTS: [&str; 2] = ["# AGENTS.md instructions", "<skill>"];

pub fn of(item: &Item, copied: bool) -> Result<Option<Said>> {
    let from_user = match (&*item.kind, item.role.as_deref()) {
        ("message", Some("user")) => true,
        ("message", Some("assistant")) => false,
        (kind, _) => return Ok((kind.ends_with("_call") && !copied).then_some(Said::ToolCall)),
    };
    let parts: Vec<Part> = parse_raw(item.content)?;
    let blocks = || parts.iter().filter_map(|part| part.text.as_deref());
    let text: String = blocks().collect();
    let text = text.trim();
    if text.is_empty() || from_user && UNCOUNTED_STARTS.iter().any(|start| text.starts_with(start))
    {
        return Ok(None);
    }
    Ok(if copied {
        Some(Said::Copy { from_user })
    } else if from_user {
        let typed: String = blocks().filter(|block| !speaker::is_injected(block)).collect();
        let words = dialogue::own_words(speaker::typed_part(&typed))
            .filter(|_| !item.is_labelled_as_injected());
        Some(Said::Prompt { words: words.unwrap_or_default(), turn_id: None })
    } else {
        dialogue::message(text).map(|text| Said::Reply { text, phase: item.phase.clone() })
    })
}
