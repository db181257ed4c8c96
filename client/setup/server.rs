//! The entry for `stillroom mcp` in Claude Code's `.claude.json` and Codex's `config.toml`.
//!
//! Only the keys that say how to run it are ours. Any that the user adds stay through an update.

use anyhow::{Context, Result};
use jsonc_parser::cst::CstObjectProp;
use serde_json::json;
use toml_edit::{Array, Item, value};

use super::{
    edit::{json, toml},
    installation::Installation,
};

const NAME: &str = "stillroom";
const CLAUDE_SERVERS: &str = "mcpServers";
const CODEX_SERVERS: &str = "mcp_servers";

pub fn add_to_claude(text: &str, installation: &Installation) -> Result<String> {
    json::edit(text, |top| {
        let server = json::object(&json::object(top, CLAUDE_SERVERS)?, NAME)?;
        json::set(&server, "type", json!("stdio"));
        json::set(&server, "command", json!(installation.client));
        json::set(&server, "args", json!(["mcp"]));
        for (name, place) in &installation.places {
            json::set(&json::object(&server, "env")?, name, json!(place));
        }
        let outdated = |name| server.object_value("env")?.get(name);
        installation.unmoved().filter_map(outdated).for_each(CstObjectProp::remove);
        Ok(())
    })
}

pub fn remove_from_claude(text: &str) -> Result<String> {
    json::edit(text, |top| {
        if let Some(server) = top.object_value(CLAUDE_SERVERS).and_then(|all| all.get(NAME)) {
            server.remove();
            json::prune(top, CLAUDE_SERVERS);
        }
        Ok(())
    })
}

pub fn command_in_claude(text: &str) -> Result<Option<String>> {
    Ok(json::read(text)?[CLAUDE_SERVERS][NAME]["command"].as_str().map(Into::into))
}

pub fn add_to_codex(text: &str, installation: &Installation) -> Result<String> {
    toml::edit(text, |top| {
        let server = toml::table(toml::table(top.as_item_mut(), CODEX_SERVERS)?, NAME)?;
        toml::set(server, "command", &installation.client);
        if server.get("args").is_none() {
            server["args"] = value(Array::from_iter(["mcp"]));
        }
        // Codex starts its servers with little but HOME and PATH.
        for (name, place) in &installation.places {
            toml::set(toml::table(server, "env")?, name, place);
        }
        let variables = server.as_table_like_mut().and_then(|server| server.get_mut("env"));
        if let Some(variables) = variables.and_then(Item::as_table_like_mut) {
            installation.unmoved().for_each(|name| drop(variables.remove(name)));
        }
        Ok(())
    })
}

pub fn remove_from_codex(text: &str) -> Result<String> {
    toml::edit(text, |top| {
        if let Some(servers) = top.get_mut(CODEX_SERVERS) {
            servers.as_table_like_mut().context("its `mcp_servers` is not a table")?.remove(NAME);
        }
        Ok(())
    })
}

pub fn command_in_codex(text: &str) -> Result<Option<String>> {
    let top = toml::parse(text)?;
    let command = toml::get(&top, &[CODEX_SERVERS, NAME, "command"]);
    Ok(command.and_then(Item::as_str).map(Into::into))
}
