//! The tools, and their arguments. Doc comments on the fields are what the model reads.
//!
//! There is no tool to approve a claim, and there must never be one.

use std::{num::NonZeroU32, path::PathBuf};

use anyhow::{Context, Result};
use rmcp::{
    model::{JsonObject, Tool, ToolAnnotations},
    schemars::{JsonSchema, schema_for},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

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
#[serde(deny_unknown_fields)]
pub struct Search {
    /// A question or some keywords.
    pub query: String,
    /// Only this kind of record: turn, claim, document or page.
    pub kind: Option<String>,
    /// Only this repository. Otherwise it is favoured over others.
    pub here: Option<bool>,
    /// Only the turns of this agent, such as claude or codex.
    pub agent: Option<String>,
    /// Only this subject, which is usually a repository's name.
    pub subject: Option<String>,
    /// Not before this date or age, such as 2026-03-01 or 7d.
    pub since: Option<String>,
    /// Not after this date or age.
    pub until: Option<String>,
    /// The most results. The default is what fits in 3 kB, and the most is 50.
    pub limit: Option<NonZeroU32>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
#[serde(deny_unknown_fields)]
pub struct Show {
    /// The id of a turn, session, claim, document or wiki page, as another tool or an injected note gave it.
    pub id: String,
    /// Which page of a long record. The default is 1.
    pub page: Option<NonZeroU32>,
    /// For a turn: how many turns to add before and after it.
    pub around: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
#[serde(deny_unknown_fields)]
pub struct Why {
    /// A file or folder (absolute, or relative to the session's folder), PATH:LINE, PATH:FIRST-LAST, or a commit.
    #[serde(alias = "commit")]
    pub path: PathBuf,
    /// The most turns. The default is 5, and the most is 50.
    pub limit: Option<NonZeroU32>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
#[serde(deny_unknown_fields)]
pub struct Recap {
    /// A session id. The default is the latest sessions in this repository.
    pub session: Option<String>,
    /// Not before this date or age, such as 2026-03-01 or 7d.
    pub since: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
#[serde(deny_unknown_fields)]
pub struct Ledger {
    /// Words that a row must have.
    pub query: Option<String>,
    /// Only this session.
    pub session: Option<String>,
    /// Only this folder. "." is the session's own.
    pub workspace: Option<String>,
    /// Not before this date or age, such as 2026-03-01 or 7d.
    pub since: Option<String>,
    /// Not after this date, time or age.
    pub until: Option<String>,
    /// The most rows, which are the latest. The default is 20, and the most is 50.
    pub limit: Option<NonZeroU32>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
#[serde(deny_unknown_fields)]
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
        tool::<Show>("show", "Read one record in full, or a session's outline."),
        tool::<Why>(
            "why",
            "Find the turns behind a file, some lines or a commit: what was asked and said, \
             with the claims drawn from them and the wiki pages concerned.",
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
    /// How to get what a reply has left out.
    pub fn way_to_more(&self) -> &'static str {
        match self {
            Self::Search(_) => "Narrow the query, filter it, or set `limit` up to 50.",
            Self::Show(_) => {
                "Ask for the next `page`, if there is one. A note's file, at `path`, has all of it."
            }
            Self::Why(_) => {
                "Give a narrower `path`, raise `limit` up to 50, or `show` a turn by its id."
            }
            Self::Recap(_) => "Name one `session`, or use `search` for earlier work.",
            Self::Ledger(_) => "For earlier rows, set `until` to the time of the first one here.",
            Self::Remember(_) => "`show` the claim by its id.",
        }
    }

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

/// Models often send a number as text, or the reverse. Each is taken as the schema wants it.
fn read<Arguments: DeserializeOwned + JsonSchema>(mut arguments: JsonObject) -> Result<Arguments> {
    let schema = schema_for!(Arguments).to_value();
    for (name, value) in &mut arguments {
        let wanted = &schema["properties"][name]["type"];
        let wants = |kind| wanted == kind || wanted[0] == kind;
        let text = match &*value {
            Value::Null => continue,
            Value::String(text) => Some(text.clone()),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        };
        if wants("integer") {
            let least = schema["properties"][name]["minimum"].as_u64().unwrap_or_default();
            let count = text.as_deref().and_then(count).filter(|&count| u64::from(count) >= least);
            *value = count
                .with_context(|| format!("`{name}` must be a whole number, {least} or more"))?
                .into();
        } else if wants("boolean") && !value.is_boolean() {
            let switch = text.and_then(|text| text.trim().parse::<bool>().ok());
            *value = switch.with_context(|| format!("`{name}` must be true or false"))?.into();
        } else if wants("string") {
            *value = text.with_context(|| format!("`{name}` must be text"))?.into();
        }
    }
    Ok(serde_json::from_value(arguments.into())?)
}

/// Takes `5`, `5.0` and `5e0`. What is too large becomes the largest count.
fn count(text: &str) -> Option<u32> {
    let number = text.trim().parse::<f64>().ok();
    number.filter(|number| *number >= 0.0 && number.fract() == 0.0).map(|number| number as u32)
}
