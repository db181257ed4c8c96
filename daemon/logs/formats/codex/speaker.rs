//! Tells a person's words from the text that Codex and its clients write in the user's role.

use crate::logs::{
    Starter,
    formats::json::{element, wrapped},
};

/// How injected blocks start.
const INJECTED_STARTS: &[&str] = &[
    "# AGENTS.md instructions",
    "<user_instructions>",
    "<environment_context>",
    "<skill>",
    "<user_shell_command>",
    "<hook_prompt",
    "<user_action>",
    "<turn_aborted>",
    "<subagent_notification>",
    "<recommended_plugins>",
    "<codex_internal_context",
    "<goal_context>",
    "<image name=",
    "</image>",
];

/// How the requests start that `codex review` words by itself.
const STOCK_REVIEWS: &[&str] = &[
    "Review the current code changes (staged, unstaged, and untracked files)",
    "Review the code changes against the base branch '",
    "Review the code changes introduced by commit ",
];

/// They all ask for this, which tells them from a person who starts the same way.
const STOCK_REVIEW_ASKS: &[&str] =
    &["and provide prioritized findings.", "Provide prioritized, actionable findings."];

/// Editors put their state above one of these lines, under a top-level heading.
const REQUEST_HEADINGS: &[&str] = &["\n## My request for Codex:", "\n## My request:"];

pub fn is_injected(block: &str) -> bool {
    block == "<image>" || INJECTED_STARTS.iter().any(|start| block.trim_start().starts_with(start))
}

pub fn is_from_a_machine(prompt: &str) -> bool {
    is_injected(prompt) && !prompt.starts_with("<image")
        || author(prompt.trim()).0 != Starter::Person
}

/// Who wrote a prompt, and its words without what the program put around them.
pub fn author(prompt: &str) -> (Starter, &str) {
    if STOCK_REVIEWS.iter().any(|start| prompt.starts_with(start))
        && STOCK_REVIEW_ASKS.iter().any(|ask| prompt.contains(ask))
    {
        return (Starter::Harness, prompt);
    }
    if let Some(inside) = wrapped(prompt, "heartbeat") {
        return (Starter::Scheduler, element(inside, "instructions").unwrap_or(inside));
    }
    if prompt.starts_with("Automation: ") && prompt.contains("\nAutomation ID: ") {
        return (Starter::Scheduler, prompt);
    }
    if let Some(inside) = wrapped(prompt, "codex_delegation") {
        return (Starter::Agent, element(inside, "input").unwrap_or(inside));
    }
    (Starter::Person, typed_part(prompt))
}

/// The goal that a message sends the model back to.
pub fn goal(block: &str) -> Option<&str> {
    let inside =
        wrapped(block, "codex_internal_context").or_else(|| wrapped(block, "goal_context"))?;
    element(inside, "objective").or_else(|| element(inside, "untrusted_objective"))
}

fn typed_part(prompt: &str) -> &str {
    let request = REQUEST_HEADINGS.iter().find_map(|heading| prompt.split_once(heading));
    request
        .filter(|(state, _)| state.trim_start().starts_with("# "))
        .map_or(prompt, |(_, request)| request)
}

/// The oldest logs name their folder nowhere else.
pub fn cwd_in_environment(block: &str) -> Option<&str> {
    element(wrapped(block, "environment_context")?, "cwd")
}
