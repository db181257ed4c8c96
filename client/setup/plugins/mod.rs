//! The plugins for the agents whose hooks are JavaScript. Each only passes events to
//! `stillroom hook`, and is a file of our own.

use anyhow::{Result, ensure};
use serde_json::json;

use super::profile::USAGE;

pub const PI: &str = include_str!("pi.js");
pub const OPENCODE: &str = include_str!("opencode.js");

const SHARED: &str = include_str!("shared.js");
/// How every plugin of ours starts.
const MARK: &str = "// Written by `stillroom init`";

/// The text that is to replace `current`, for a plugin that runs this shell command.
pub fn render(current: &str, plugin: &str, command: &str) -> Result<String> {
    ensure!(
        current.is_empty() || current.starts_with(MARK),
        "it is not ours. Give it another name"
    );
    Ok(SHARED.replace("@COMMAND@", &json!(command).to_string()) + &body(plugin))
}

/// What follows the part that all plugins share.
pub fn body(plugin: &str) -> String {
    plugin.replace("@USAGE@", &json!(USAGE).to_string())
}

/// Nothing is left of a plugin of ours.
pub fn remove(current: &str) -> String {
    if current.starts_with(MARK) { String::new() } else { current.to_owned() }
}

/// The shell command that a plugin of ours runs.
pub fn command_in(current: &str) -> Option<String> {
    let value = current.lines().find_map(|line| line.strip_prefix("const COMMAND = "))?;
    serde_json::from_str(value.trim_end_matches(';')).ok().filter(|_| current.starts_with(MARK))
}
