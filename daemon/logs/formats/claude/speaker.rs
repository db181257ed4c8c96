//! Tells a person's words from the text that Claude Code writes in the user's role.

use std::{borrow::Cow, sync::LazyLock};

use itertools::Itertools;
use regex::Regex;

use super::record::{Block, Origin};
use crate::logs::{
    Starter,
    formats::{
        IMAGE, is_slash_command,
        json::{element, wrapped},
    },
};

/// How machine text starts, for versions that do not label the author.
const MACHINE_STARTS: &[&str] = &[
    "<local-command-",
    "<bash-stdout>",
    "<bash-stderr>",
    "<user-prompt-submit-hook>",
    "Caveat: The messages below were generated",
    "This session is being continued from a previous conversation",
    "Base directory for this skill:",
    "Stop hook feedback:",
];

/// The elements in which other programs' messages come.
const WRAPPERS: &[(&str, Starter)] = &[
    ("teammate-message", Starter::Agent),
    ("cross-session-message", Starter::Agent),
    ("agent-message", Starter::Agent),
    ("scheduled-task", Starter::Scheduler),
    ("tick", Starter::Scheduler),
];

/// How the line ends that may stand ahead of such an element.
const WRAPPER_HEADINGS: &[&str] = &["sent a message:", "sent a message while you were working:"];

/// Elements that the CLI or an editor puts ahead of what was typed.
const PREAMBLES: &[&str] = &["system-reminder", "ide_opened_file", "ide_selection"];

/// What `/goal` takes besides a goal.
const NO_GOALS: &[&str] = &["", "clear", "stop", "off", "reset", "none", "cancel"];

const INTERRUPTIONS: &[&str] =
    &["[Request interrupted by user]", "[Request interrupted by user for tool use]"];

#[derive(Debug, PartialEq)]
pub enum Speech {
    Person(String),
    /// A person's, through a chat app. Its record is flagged as the CLI's own.
    Relayed(String),
    /// A message from another agent, or from a scheduler.
    Automatic(Starter, String),
    /// That a background task has ended.
    Notification(String),
    /// A slash command that may be built in. It is a prompt only if the model goes on to answer it.
    Command(String),
    Interruption,
    CliText,
}

pub fn classify(blocks: &[Block], origin: Option<&Origin>) -> Speech {
    let parts = blocks.iter().filter_map(Block::text).map(without_preambles);
    let mut parts = parts.filter(|part| !part.trim().is_empty()).collect_vec();
    // One record can join the CLI's own text with what was typed next.
    if parts.last().is_some_and(|last| !is_from_a_machine(last))
        && origin.is_none_or(|it| it.kind == "human")
    {
        parts.retain(|part| {
            !part.starts_with("<local-command-") && !part.starts_with("<task-notification>")
        });
    }
    let text = parts.join("\n");
    let text = text.trim();
    let origin = origin.map(|origin| origin.kind.as_str());
    let labelled_human = origin == Some("human");
    if let Some(speech) = from_elsewhere(text, origin).filter(|_| !labelled_human) {
        return speech;
    }
    if text.is_empty() {
        let has_image = blocks.iter().any(|block| block.is("image"));
        return if has_image { Speech::Person(IMAGE.to_owned()) } else { Speech::CliText };
    }
    if INTERRUPTIONS.contains(&text) {
        return Speech::Interruption;
    }
    if let Some(command) = slash_command(text) {
        // A goal is built in, but the agent sets to work on it.
        let is_goal = command.strip_prefix("/goal ").is_some_and(|it| !NO_GOALS.contains(&it));
        let is_a_request = labelled_human || is_goal || text.starts_with("<command-message>");
        return if is_a_request { Speech::Person(command) } else { Speech::Command(command) };
    }
    if let Some(command) = wrapped(text, "bash-input") {
        return Speech::Person(format!("!{command}"));
    }
    if !labelled_human && MACHINE_STARTS.iter().any(|start| text.starts_with(start)) {
        return Speech::CliText;
    }
    static PASTE_TAG: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"</?pasted_content id="[^"]*">"#).expect("a valid pattern"));
    Speech::Person(PASTE_TAG.replace_all(text, "").into_owned())
}

/// Goes by the text alone, which is all that a hook is told.
pub fn is_from_a_machine(text: &str) -> bool {
    let text = without_preambles(text).trim();
    from_elsewhere(text, None).is_some_and(|speech| !matches!(speech, Speech::Relayed(_)))
        || MACHINE_STARTS.iter().any(|start| text.starts_with(start))
}

/// What did not come from the terminal, going by its label or else by its wrapper.
fn from_elsewhere(text: &str, origin: Option<&str>) -> Option<Speech> {
    if text.starts_with("<task-notification>") || origin == Some("task-notification") {
        return Some(Speech::Notification(text.to_owned()));
    }
    if text.starts_with("<channel ") && wrapped(text, "channel").is_some() {
        return Some(Speech::Relayed(all_elements(text, "channel")));
    }
    let is_heading = |line: &str| WRAPPER_HEADINGS.iter().any(|end| line.trim_end().ends_with(end));
    let body = text.split_once('\n').filter(|(line, _)| is_heading(line)).map_or(text, |it| it.1);
    for &(tag, starter) in WRAPPERS {
        if wrapped(body, tag).is_some() {
            return Some(Speech::Automatic(starter, all_elements(body, tag)));
        }
    }
    let starter = match origin? {
        "channel" => return Some(Speech::Relayed(text.to_owned())),
        "peer" | "teammate" | "coordinator" => Starter::Agent,
        kind if kind.contains("schedul") || kind.contains("cron") => Starter::Scheduler,
        _ => Starter::Harness,
    };
    Some(Speech::Automatic(starter, text.to_owned()))
}

fn all_elements(text: &str, tag: &str) -> String {
    text.split_inclusive(&format!("</{tag}>")).filter_map(|part| element(part, tag)).join("\n\n")
}

/// The queue also holds commands, and in some versions notes of background tasks in JSON.
pub fn is_queued_message(text: &str) -> bool {
    (!is_slash_command(text) || has_prose(text)) && !text.starts_with(r#"{"task_id":"#)
}

/// A plan that is accepted into a fresh context comes as a prompt. The agent wrote it, so all that
/// stays is its title, and any feedback that the person typed.
pub fn without_plan<'a>(prompt: &'a str, plan: &str) -> Cow<'a, str> {
    let Some((request, rest)) = prompt.split_once(plan.trim()).filter(|_| !plan.trim().is_empty())
    else {
        return prompt.into();
    };
    let title = plan.trim().lines().next().unwrap_or_default().trim_start_matches(['#', ' ']);
    let feedback = rest.split_once("User feedback on this plan:").map_or("", |(_, typed)| typed);
    format!("{} {title}\n\n{}", request.trim(), feedback.trim()).into()
}

/// The reason that a person typed on refusing a call, from the error that the model was given.
pub fn refusal_reason(error: &str) -> Option<&str> {
    let (_, reason) = error.split_once("the user said:\n").filter(|_| is_refusal(error))?;
    let reason = reason.split("\n\nNote: The user's next message").next()?;
    (!reason.starts_with("The user wants to clarify")).then_some(reason)
}

pub fn is_refusal(error: &str) -> bool {
    const STARTS: [&str; 2] =
        ["The user doesn't want to", "Permission for this tool use was denied"];
    STARTS.iter().any(|start| error.starts_with(start)) || is_interruption(error)
}

pub fn is_interruption(error: &str) -> bool {
    error.starts_with("[Request interrupted by user")
}

/// Whether the arguments of a slash command are something said, and no name or setting.
pub fn has_prose(command: &str) -> bool {
    command.split_whitespace().count() > 3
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
