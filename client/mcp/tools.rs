//! The tools, and their arguments. Doc comments on the fields are what the model reads.
//!
//! There is no tool to approve a claim, and there must never be one.

use std::{num::NonZeroU32, path::PathBuf};

use anyhow::{Context, Result};
use rmcp::{
    model::{JsonObject, Tool, ToolAnnotations},
    schemars::JsonSchema,
};
use serde::{Deserialize, de::DeserializeOwned};

pub enum Call {
    Search(Search),
    Show(Show),
    Why(Why),
    Recap(Recap),
    Ledger(Ledger),
    Remember(Remember),
}

#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
pub struct Search {
    /// A question or some keywords.
    pub query: String,
    /// Only this subject, which is usually a repository's name.
    pub subject: Option<String>,
    /// Not before this date or age, such as 2026-03-01 or 7d.
    pub since: Option<String>,
    /// The most results. The default is 8.
    pub limit: Option<NonZeroU32>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
pub struct Show {
    /// The id of a turn, claim, document or wiki page, as another tool or an injected note gave it.
    pub id: String,
    /// Which page of a long turn. The default is 1.
    pub page: Option<NonZeroU32>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
pub struct Why {
    /// A file or folder: absolute, or relative to the session's folder.
    pub path: PathBuf,
    /// The most turns. The default is 5.
    pub limit: Option<NonZeroU32>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
pub struct Recap {
    /// A session id. The default is the latest sessions in this repository.
    pub session: Option<String>,
    /// Not before this date or age, such as 2026-03-01 or 7d.
    pub since: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
pub struct Ledger {
    /// Words that a row must have.
    pub query: Option<String>,
    /// Only this session.
    pub session: Option<String>,
    /// Only this folder. "." is the session's own.
    pub workspace: Option<String>,
    /// Not before this date or age, such as 2026-03-01 or 7d.
    pub since: Option<String>,
    /// The most rows, which are the latest. The default is 20.
    pub limit: Option<NonZeroU32>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
pub struct Remember {
    /// One sentence that makes sense without this conversation.
    #[serde(alias = "claim", alias = "text")]
    pub statement: String,
    /// Such as decision, constraint or preference. The default is decision.
    pub r#type: Option<String>,
    /// The default is this repository's.
    pub subject: Option<String>,
}

pub fn all() -> Vec<Tool> {
    let adds = ToolAnnotations::new().read_only(false).destructive(false).idempotent(true);
    vec![
        tool::<Search>(
            "search",
            "Search earlier sessions, approved claims, documents and wiki pages. \
             Returns short results, each with an id for `show`.",
        ),
        tool::<Show>("show", "Read one record in full."),
        tool::<Why>(
            "why",
            "List the turns that changed a file, the claims drawn from them, \
             and the wiki pages that mention it.",
        ),
        tool::<Recap>("recap", "Tell where work in this repository stopped, in any agent."),
        tool::<Ledger>(
            "ledger",
            "List what was done and when, one row for each step of a session.",
        ),
        tool::<Remember>(
            "remember",
            "Propose a claim for later sessions. It stays pending until the user approves it.",
        )
        .with_annotations(adds.open_world(false)),
    ]
}

/// Codex runs a tool unasked only if it is marked as read-only.
fn tool<Arguments: JsonSchema + 'static>(name: &'static str, description: &'static str) -> Tool {
    Tool::new(name, description, JsonObject::new())
        .with_input_schema::<Arguments>()
        .with_annotations(ToolAnnotations::new().read_only(true).open_world(false))
}

impl Call {
    /// Returns nothing if there is no such tool.
    pub fn parse(name: &str, arguments: JsonObject) -> Option<Result<Self>> {
        let call = match name {
            "search" => read(arguments).map(Self::Search),
            "show" => read(arguments).map(Self::Show),
            "why" => read(arguments).map(Self::Why),
            "recap" => read(arguments).map(Self::Recap),
            "ledger" => read(arguments).map(Self::Ledger),
            "remember" => read(arguments).map(Self::Remember),
            _ => return None,
        };
        Some(call.with_context(|| format!("the arguments do not fit the schema of `{name}`")))
    }
}

fn read<Arguments: DeserializeOwned>(arguments: JsonObject) -> serde_json::Result<Arguments> {
    serde_json::from_value(arguments.into())
}
