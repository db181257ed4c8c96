//! Tells a person's words from the text that Codex and its clients write in the user's role.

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

/// The part of a prompt that a person typed.
pub fn typed_part(prompt: &str) -> &str {
    if STOCK_REVIEWS.iter().any(|start| prompt.starts_with(start))
        && STOCK_REVIEW_ASKS.iter().any(|ask| prompt.contains(ask))
    {
        return "";
    }
    let request = REQUEST_HEADINGS.iter().find_map(|heading| prompt.split_once(heading));
    request
        .filter(|(state, _)| state.trim_start().starts_with("# "))
        .map_or(prompt, |(_, request)| request)
}

/// The oldest logs name their folder nowhere else.
pub fn cwd_in_environment(block: &str) -> Option<&str> {
    let inside = block.trim_start().strip_prefix("<environment_context>")?;
    Some(inside.split_once("<cwd>")?.1.split_once("</cwd>")?.0.trim())
}
