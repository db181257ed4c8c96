//! Hook entries in the format of Claude Code's `settings.json`, which other agents share.
//!
//! An entry is known by its command. Codex trusts one by its place and its content, so a new
//! entry goes last and an existing one is changed as little as possible.

use std::path::Path;

use anyhow::{Context, Result};
use jsonc_parser::cst::CstObject;
use serde_json::{Value, json};

use super::json;

/// An entry to add.
pub struct Hook<'a> {
    pub event: &'a str,
    /// The tools that it is for, if the event is about one.
    pub matcher: Option<&'a str>,
    pub command: &'a str,
    /// In the agent's own unit.
    pub timeout: u32,
}

/// An entry that a file holds.
pub struct InstalledHook {
    pub event: String,
    pub command: String,
    /// The index of its group within the event, and its own within the group.
    pub place: (usize, usize),
    group: CstObject,
    handler: CstObject,
}

pub fn list(text: &str) -> Result<Vec<InstalledHook>> {
    let mut found = Vec::new();
    json::edit(text, |top| {
        found = entries(top);
        Ok(())
    })?;
    Ok(found)
}

/// Adds each hook, unless its event has an entry that `is_ours`. That one gets its command.
pub fn add(text: &str, hooks: &[Hook], is_ours: impl Fn(&str) -> bool) -> Result<String> {
    json::edit(text, |top| {
        for hook in hooks {
            let mut current = entries(top).into_iter();
            if let Some(entry) = current.find(|it| it.event == hook.event && is_ours(&it.command)) {
                json::set(&entry.handler, "command", hook.command.into());
                continue;
            }
            json::object(top, "hooks")?
                .array_value_or_create(hook.event)
                .with_context(|| format!("its `hooks.{}` is not an array", hook.event))?
                .append(json::input(hook.group()));
        }
        Ok(())
    })
}

/// Removes the entries whose command `is_ours`, and whatever that leaves empty.
pub fn remove(text: &str, is_ours: impl Fn(&str) -> bool) -> Result<String> {
    json::edit(text, |top| {
        for entry in entries(top).into_iter().filter(|entry| is_ours(&entry.command)) {
            let is_shared = handlers(&entry.group).len() > 1;
            if is_shared { entry.handler } else { entry.group }.remove();
            if let Some(events) = top.object_value("hooks") {
                json::prune(&events, &entry.event);
            }
            json::prune(top, "hooks");
        }
        Ok(())
    })
}

/// If a shell command runs a program of this name: that program as written, and its arguments.
pub fn invocation(command: &str, name: &str) -> Option<(String, Vec<String>)> {
    let sets_up = |word: &String| word == "env" || word.contains('=') && !word.starts_with('/');
    let mut words = shell_words::split(command).ok()?.into_iter().skip_while(sets_up);
    let program = words.next().filter(|program| Path::new(program).ends_with(name))?;
    Some((program, words.collect()))
}

impl InstalledHook {
    /// Its group's matcher, and all of its own fields.
    pub fn as_written(&self) -> (Option<Value>, Value) {
        let matcher = self.group.get("matcher").and_then(|it| it.value()?.to_serde_value());
        (matcher, self.handler.to_serde_value().unwrap_or_default())
    }
}

impl Hook<'_> {
    fn group(&self) -> Value {
        let handler =
            json!({ "type": "command", "command": self.command, "timeout": self.timeout });
        match self.matcher {
            Some(matcher) => json!({ "matcher": matcher, "hooks": [handler] }),
            None => json!({ "hooks": [handler] }),
        }
    }
}

fn entries(top: &CstObject) -> Vec<InstalledHook> {
    let mut entries = Vec::new();
    for event in top.object_value("hooks").iter().flat_map(CstObject::properties) {
        let (Some(name), Some(groups)) = (event.decoded_name(), event.array_value()) else {
            continue;
        };
        for (group_index, group) in groups.elements().iter().enumerate() {
            let Some(group) = group.as_object() else { continue };
            for (index, handler) in handlers(&group).into_iter().enumerate() {
                let Some(command) = command(&handler) else { continue };
                let (event, place, group) = (name.clone(), (group_index, index), group.clone());
                entries.push(InstalledHook { event, command, place, group, handler });
            }
        }
    }
    entries
}

/// The first releases of almanac wrote a handler with no group around it.
fn handlers(group: &CstObject) -> Vec<CstObject> {
    match group.array_value("hooks") {
        Some(handlers) => handlers.elements().iter().filter_map(|it| it.as_object()).collect(),
        None => vec![group.clone()],
    }
}

fn command(handler: &CstObject) -> Option<String> {
    handler.get("command")?.value()?.as_string_lit()?.decoded_value().ok()
}
