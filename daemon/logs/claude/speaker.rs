//! Tells a person's words from the text that Claude Code writes in the user's role.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::record::{Block, Origin};

/// How machine text starts, for versions that do not label the author.
const MACHINE_STARTS: &[&str] = &[
    "<task-notification>",
    "<local-command-",
    "<bash-stdout>",
    "<bash-stderr>",
    "<user-prompt-submit-hook>",
    "<teammate-message",
    "Caveat: The messages below were generated",
    "This session is being continued from a previous conversation",
    "Base directory for this skill:",
    "Stop hook feedback:",
];

/// Elements that the CLI or an editor puts ahead of what was typed.
const PREAMBLES: &[&str] = &["system-reminder", "ide_opened_file", "ide_selection"];

const INTERRUPTIONS: &[&str] =
    &["[Request interrupted by user]", "[Request interrupted by user for tool use]"];

#[derive(Debug, PartialEq)]
pub enum Speech {
    Person(String),
    /// A slash command that may be built in. It is a prompt only if the model goes on to answer it.
    Command(String),
    Interruption,
    Machine,
}

pub fn classify(blocks: &[Block], origin: Option<&Origin>) -> Speech {
    let labelled_human = match origin {
        Some(origin) if origin.kind != "human" => return Speech::Machine,
        origin => origin.is_some(),
    };
    let parts = blocks.iter().filter_map(Block::text).map(without_preambles);
    let text = parts.filter(|part| !part.trim().is_empty()).join("\n");
    let text = text.trim();

    if text.is_empty() {
        let has_image = blocks.iter().any(|block| block.is("image"));
        return if has_image { Speech::Person("[Image]".to_owned()) } else { Speech::Machine };
    }
    if INTERRUPTIONS.contains(&text) {
        return Speech::Interruption;
    }
    if let Some(command) = slash_command(text) {
        let custom = labelled_human || text.starts_with("<command-message>");
        return if custom { Speech::Person(command) } else { Speech::Command(command) };
    }
    if let Some(command) = element(text, "bash-input").filter(|_| text.starts_with("<bash-input>"))
    {
        return Speech::Person(format!("!{command}"));
    }
    if !labelled_human && MACHINE_STARTS.iter().any(|start| text.starts_with(start)) {
        return Speech::Machine;
    }
    static PASTE_TAG: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"</?pasted_content id="[^"]*">"#).expect("a valid pattern"));
    Speech::Person(PASTE_TAG.replace_all(text, "").into_owned())
}

fn without_preambles(mut text: &str) -> &str {
    while let Some(rest) = PREAMBLES.iter().find_map(|tag| after_element(text, tag)) {
        text = rest;
    }
    // A reminder can also trail, on a line of its own.
    if text.trim_end().ends_with("</system-reminder>") {
        text = text.split_once("\n<system-reminder>").map_or(text, |(typed, _)| typed);
    }
    text
}

fn after_element<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let inside = text.trim_start().strip_prefix('<')?.strip_prefix(tag)?.strip_prefix('>')?;
    Some(inside.split_once(&format!("</{tag}>"))?.1)
}

fn slash_command(text: &str) -> Option<String> {
    let name = element(text.starts_with("<command-").then_some(text)?, "command-name")?;
    let arguments = element(text, "command-args").unwrap_or_default();
    Some(format!("/{} {arguments}", name.trim_start_matches('/')))
}

fn element<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<{tag}>"))?;
    Some(rest.split_once(&format!("</{tag}>"))?.0.trim())
}
