//! A note in `feedstocks/`: the record that a turn was drawn. It holds no dialogue.

use anyhow::{Context, Result, ensure};
use stillroom::agents::Agent;

use super::{Links, Parse, Render, checked_name};
use crate::{
    fs::front_matter::{self, Field, Fields, Yaml},
    store::history::turns::Feedstock,
};

const SCHEMA: &str = "8";
/// Differs only in calling `drafted_at` `annotated_at`.
const PREVIOUS_SCHEMA: &str = "7";

impl Parse for Feedstock {
    fn parse(stem: &str, text: &str) -> Result<Self> {
        let (fields, _) = Fields::parse(text)?;
        let schema = fields.require("schema", Fields::text)?;
        ensure!(schema == SCHEMA || schema == PREVIOUS_SCHEMA, "schema {schema} is not supported");
        let id = checked_name(&fields.require("id", Fields::text)?)?;
        // A copy is named by adding to the original's name. Any other name is the user's choice.
        ensure!(id == stem || !stem.starts_with(&id), "it is a copy of {id}");
        let agent = fields.require("agent", Fields::text)?;
        let known = Agent::ALL.into_iter().find(|known| known.name() == agent);
        Ok(Self {
            id,
            turn_id: fields.require("turn_id", Fields::text)?,
            session: fields.nested("session")?.text("id")?.context("`session` has no `id`")?,
            at: fields.require("timestamp", Fields::time)?,
            agent: known.with_context(|| format!("{agent:?} is not a known agent"))?,
            cwd: fields.text("cwd")?,
            repo: fields.text("repo")?,
            branch: fields.text("branch")?,
            types: fields.links("types")?.into_iter().collect(),
            summary: fields.text("summary")?.unwrap_or_default(),
            drafted_at: fields.time("drafted_at")?.or(fields.time("annotated_at")?),
            extracted_at: fields.time("extracted_at")?,
        })
    }
}

impl Render for Feedstock {
    fn fields(&self) -> Vec<Field> {
        vec![
            ("schema", Some(Yaml::literal(SCHEMA))),
            ("id", Some(Yaml::text(&self.id))),
            ("turn_id", Some(Yaml::text(&self.turn_id))),
            ("session", Some(Yaml::nested("id", &self.session))),
            ("timestamp", Some(Yaml::time(self.at))),
            ("agent", Some(Yaml::text(self.agent.name()))),
            ("cwd", self.cwd.as_deref().map(Yaml::text)),
            ("repo", self.repo.as_deref().map(Yaml::text)),
            ("branch", self.branch.as_deref().map(Yaml::text)),
            ("types", Some(Yaml::links(&self.types))),
            ("summary", Some(Yaml::text(&self.summary))),
            ("drafted_at", self.drafted_at.map(Yaml::time)),
            ("extracted_at", self.extracted_at.map(Yaml::time)),
        ]
    }

    fn body(&self) -> &str {
        ""
    }

    /// knowbrew refuses a note with the keys of both schemas.
    fn upgrade(text: &str) -> Result<String> {
        let (fields, _) = Fields::parse(text)?;
        let keys = |schema: &str, drafted_at, annotated_at| {
            let schema = Some(Yaml::literal(schema));
            [("schema", schema), ("annotated_at", annotated_at), ("drafted_at", drafted_at)]
        };
        if fields.text("schema")?.as_deref() != Some(PREVIOUS_SCHEMA) {
            return Ok(text.to_owned());
        }
        let at = fields.time("annotated_at")?.map(Yaml::time);
        front_matter::edit(
            text,
            &keys(PREVIOUS_SCHEMA, None, at.clone()),
            &keys(SCHEMA, at, None),
            None,
        )
    }
}
