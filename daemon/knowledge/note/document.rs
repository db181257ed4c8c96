//! A note in `documents/`: prose that distill wrote, and the claims that it rests on.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Links, Parse, RenamedNotes, Render, Spellings};
use crate::{
    fs::front_matter::{Field, Fields, Yaml},
    redact::redact,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Document {
    pub subject: String,
    pub template: String,
    pub claims: BTreeSet<String>,
    pub body: String,
    pub spellings: Spellings,
}

const LEAD_BYTES: usize = 500;

impl Document {
    pub fn id(&self) -> String {
        format!("{}/{}", self.subject, self.template)
    }

    pub fn resolve_links(&mut self, renamed: &RenamedNotes) {
        self.spellings.resolve_all(&mut self.claims, renamed);
    }

    /// The start of the first paragraph that is no heading.
    pub fn lead(&self) -> &str {
        let mut paragraphs = self.body.split("\n\n").map(str::trim);
        let lead = paragraphs.find(|it| !it.is_empty() && !it.starts_with('#')).unwrap_or_default();
        &lead[..lead.floor_char_boundary(LEAD_BYTES)]
    }
}

impl Parse for Document {
    fn parse(_stem: &str, text: &str) -> Result<Self> {
        super::merge::ensure_no_conflict(text)?;
        let (fields, body) = Fields::parse(text)?;
        let body = redact(&body).into_owned();
        let claims = fields.links("knowledge")?;
        ensure!(!claims.is_empty(), "`knowledge` is missing");
        ensure!(!body.is_empty(), "it has no text");
        let subject = fields.require("subject", Fields::link)?;
        let template = fields.require("template", Fields::link)?;
        Ok(Self { subject, template, claims, body, spellings: Spellings::default() })
    }
}

impl Render for Document {
    fn fields(&self) -> Vec<Field> {
        vec![
            ("subject", Some(Yaml::link(&self.subject))),
            ("template", Some(Yaml::link(&self.template))),
            ("knowledge", Some(self.spellings.links(&self.claims))),
        ]
    }

    fn body(&self) -> &str {
        &self.body
    }
}
