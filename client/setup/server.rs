//! The entry for `stillroom mcp` among an agent's MCP servers.
//!
//! Only the keys that say how to run it are ours. Any that the user adds stay through an update.

use anyhow::{Context, Result};
use jsonc_parser::cst::CstObjectProp;
use serde_json::{Value, json};
use stillroom::agents::Agent;
use toml_edit::{Array, Item, value};

use super::{
    edit::{json, toml},
    installation::Installation,
};

const NAME: &str = "stillroom";
const CODEX_SERVERS: &str = "mcp_servers";

pub fn add(agent: Agent, text: &str, installation: &Installation) -> Result<String> {
    let client = &installation.client;
    let (keys, variables) = match agent {
        Agent::Codex => return add_to_codex(text, installation),
        Agent::Opencode => (json!({ "type": "local", "command": [client, "mcp"] }), "environment"),
        _ => (json!({ "type": "stdio", "command": client, "args": ["mcp"] }), "env"),
    };
    // Without these, the model is not shown the tools. A user may choose otherwise.
    let default = match agent {
        Agent::Pi => Some(("exposure", json!("direct"))),
        Agent::Copilot => Some(("tools", json!(["*"]))),
        _ => None,
    };
    json::edit(text, |top| {
        let server = json::object(&json::object(top, json_servers(agent))?, NAME)?;
        for (key, value) in keys.as_object().into_iter().flatten() {
            json::set(&server, key, value.clone());
        }
        if let Some((key, value)) = default.filter(|(key, _)| server.get(key).is_none()) {
            json::set(&server, key, value);
        }
        for (name, place) in &installation.places {
            json::set(&json::object(&server, variables)?, name, json!(place));
        }
        let outdated = |name| server.object_value(variables)?.get(name);
        installation.unmoved().filter_map(outdated).for_each(CstObjectProp::remove);
        Ok(())
    })
}

pub fn remove(agent: Agent, text: &str) -> Result<String> {
    if agent == Agent::Codex {
        return remove_from_codex(text);
    }
    json::edit(text, |top| {
        if let Some(server) = top.object_value(json_servers(agent)).and_then(|all| all.get(NAME)) {
            server.remove();
            json::prune(top, json_servers(agent));
        }
        Ok(())
    })
}

/// The program that the entry runs.
pub fn command(agent: Agent, text: &str) -> Result<Option<String>> {
    if agent == Agent::Codex {
        return command_in_codex(text);
    }
    let command: &Value = &json::read(text)?[json_servers(agent)][NAME]["command"];
    Ok(command.get(0).unwrap_or(command).as_str().map(Into::into))
}

fn json_servers(agent: Agent) -> &'static str {
    if agent == Agent::Opencode { "mcp" } else { "mcpServers" }
}

fn add_to_codex(text: &str, installation: &Installation) -> Result<String> {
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

fn remove_from_codex(text: &str) -> Result<String> {
    toml::edit(text, |top| {
        if let Some(servers) = top.get_mut(CODEX_SERVERS) {
            servers.as_table_like_mut().context("its `mcp_servers` is not a table")?.remove(NAME);
        }
        Ok(())
    })
}

fn command_in_codex(text: &str) -> Result<Option<String>> {
    let top = toml::parse(text)?;
    let command = toml::get(&top, &[CODEX_SERVERS, NAME, "command"]);
    Ok(command.and_then(Item::as_str).map(Into::into))
}
