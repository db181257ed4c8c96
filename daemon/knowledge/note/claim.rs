//! A note in `knowledge/`: one claim, where it came from, and what has become of it.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use stillroom::{text, time::Time};

use super::{Links, Parse, RenamedNotes, Render, Sections, Spellings, checked_name, sections};
use crate::{
    fs::front_matter::{self, Envelope, Field, Fields, Yaml},
    redact::redact,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub id: String,
    pub created: Time,
    pub updated: Time,
    pub established_by: Option<String>,
    /// The name of its type.
    pub kind: String,
    pub subject: Option<String>,
    pub feedstocks: BTreeSet<String>,
    pub approved: bool,
    pub supersedes: BTreeSet<String>,
    pub superseded_by: Option<String>,
    pub superseded_at: Option<Time>,
    pub invalidated_at: Option<Time>,
    /// Set by brew. Until then the claim is in no search and no document.
    pub organized_at: Option<Time>,
    pub body: String,
    pub spellings: Spellings,
    /// Whether its front matter has keys or comments of the user's own.
    pub is_annotated: bool,
}

/// Always derived from a claim's keys, never written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Drawn, but not yet compared with what its subject holds. An approval does not count yet.
    Unbrewed,
    Pending,
    Active,
    Superseded,
    Invalidated,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Unbrewed => "unbrewed",
            Self::Pending => "pending",
            Self::Active => "active",
            Self::Superseded => "superseded",
            Self::Invalidated => "invalidated",
        }
    }
}

impl Claim {
    /// A claim just drawn from a turn.
    pub fn new(
        feedstock: &str,
        kind: &str,
        subject: Option<&str>,
        body: String,
        now: Time,
    ) -> Self {
        Self {
            id: format!("kn-{}", uuid::Uuid::new_v4()),
            created: now,
            updated: now,
            established_by: Some(feedstock.to_owned()),
            kind: kind.to_owned(),
            subject: subject.map(str::to_owned),
            feedstocks: [feedstock.to_owned()].into(),
            approved: false,
            supersedes: BTreeSet::new(),
            superseded_by: None,
            superseded_at: None,
            invalidated_at: None,
            organized_at: None,
            body,
            spellings: Spellings::default(),
            is_annotated: false,
        }
    }

    pub fn status(&self) -> Status {
        match self {
            Self { superseded_by: Some(_), .. } => Status::Superseded,
            Self { invalidated_at: Some(_), .. } => Status::Invalidated,
            Self { organized_at: None, .. } => Status::Unbrewed,
            Self { approved: true, .. } => Status::Active,
            Self { approved: false, .. } => Status::Pending,
        }
    }

    /// Whether the claim holds, or would once approved.
    pub fn is_live(&self) -> bool {
        matches!(self.status(), Status::Pending | Status::Active)
    }

    pub fn set_successor(&mut self, successor: Option<&str>, now: Time) {
        self.superseded_by = successor.map(str::to_owned);
        self.superseded_at = successor.map(|_| now);
        self.updated = now;
    }

    pub fn resolve_links(&mut self, renamed: &RenamedNotes) {
        self.spellings.resolve_all(&mut self.feedstocks, renamed);
        self.spellings.resolve_all(&mut self.supersedes, renamed);
        for link in self.established_by.iter_mut().chain(&mut self.superseded_by) {
            self.spellings.resolve(link, renamed);
        }
    }

    /// Whether it matters in any task, as a standing preference or a trap does.
    pub fn is_standing(&self) -> bool {
        matches!(&*self.kind, "preference" | "gotcha")
    }

    /// Whether the note holds something that a person typed, and that no stage may drop.
    pub fn has_own_text(&self) -> bool {
        self.is_annotated || sections::has_own_text(&self.body)
    }

    pub fn sections(&self) -> Sections<'_> {
        Sections::of(&self.body)
    }

    pub fn statement(&self) -> &str {
        self.sections().statement
    }

    /// What a person might type when the claim matters.
    pub fn when(&self) -> impl Iterator<Item = &str> {
        sections::items(self.sections().when)
    }

    /// The statement without differences of case, spacing and final full stop.
    pub fn wording(&self) -> String {
        text::one_line(self.statement().trim_end_matches(['.', '。'])).to_lowercase()
    }
}

impl Parse for Claim {
    fn parse(stem: &str, text: &str) -> Result<Self> {
        super::merge::ensure_no_conflict(text)?;
        let (fields, body) = Fields::parse(text)?;
        let body = redact(&body).into_owned();
        let created = fields.require("created", Fields::time)?;
        // Early versions of knowbrew wrote `status` where there is now `approved`.
        let status = fields.text("status").ok().flatten();
        let was_active = status.is_some_and(|it| it.eq_ignore_ascii_case("active"));
        let mut claim = Self {
            id: checked_name(fields.text("id")?.as_deref().unwrap_or(stem))?,
            created,
            updated: fields.time("updated")?.unwrap_or(created),
            established_by: fields.link("established_by")?,
            kind: fields.require("type", Fields::link)?,
            subject: fields.link("subject")?,
            feedstocks: fields.links("feedstocks")?,
            approved: fields.flag("approved")?.unwrap_or(was_active),
            supersedes: fields.links("supersedes")?,
            superseded_by: fields.link("superseded_by")?,
            superseded_at: fields.time("superseded_at")?,
            invalidated_at: fields.time("invalidated_at")?,
            organized_at: fields.time("organized_at")?,
            body,
            spellings: Spellings::default(),
            is_annotated: false,
        };
        let ours = claim.fields().into_iter().map(|(key, _)| key).chain(["status"]).collect_vec();
        claim.is_annotated = fields.has_other_keys(&ours)
            || Envelope::open(text)?.yaml.lines().any(|line| front_matter::comment(line).is_some());
        ensure!(!claim.feedstocks.is_empty(), "`feedstocks` is missing");
        ensure!(claim.subject.is_some() || claim.organized_at.is_none(), "`subject` is missing");
        ensure!(!claim.statement().is_empty(), "it has no text under `## Claim`");
        Ok(claim)
    }
}

impl Render for Claim {
    fn fields(&self) -> Vec<Field> {
        let link = |id| self.spellings.link(id);
        vec![
            ("id", Some(Yaml::text(&self.id))),
            ("created", Some(Yaml::time(self.created))),
            ("updated", Some(Yaml::time(self.updated))),
            ("established_by", self.established_by.as_deref().map(link)),
            ("type", Some(Yaml::link(&self.kind))),
            ("subject", self.subject.as_deref().map(Yaml::link)),
            ("feedstocks", Some(self.spellings.links(&self.feedstocks))),
            ("approved", Some(Yaml::literal(self.approved))),
            ("supersedes", self.spellings.links(&self.supersedes).unless_empty()),
            ("superseded_by", self.superseded_by.as_deref().map(link)),
            ("superseded_at", self.superseded_at.map(Yaml::time)),
            ("invalidated_at", self.invalidated_at.map(Yaml::time)),
            ("organized_at", self.organized_at.map(Yaml::time)),
        ]
    }

    fn body(&self) -> &str {
        &self.body
    }
}

#[cfg(test)]
impl Claim {
    /// A claim of the subject `app`, drawn from the turn `fs-<id>`.
    pub fn example(id: &str, status: Status, statement: &str) -> Self {
        let at = Time::UNIX_EPOCH;
        let body = Sections { statement, ..Sections::default() }.render();
        Self {
            id: id.to_owned(),
            approved: status == Status::Active,
            organized_at: (status != Status::Unbrewed).then_some(at),
            invalidated_at: (status == Status::Invalidated).then_some(at),
            ..Self::new(&format!("fs-{id}"), "decision", Some("app"), body, at)
        }
    }
}

#[cfg(test)]
mod tests {

    use super::*;

    #[test]
    fn the_old_status_key_counts_only_without_approved() {
        let text = Claim::example("a", Status::Pending, "Use tabs.").render();
        let status =
            |keys| Claim::parse("a", &text.replace("approved: false", keys)).unwrap().status();
        assert_eq!(status("Status: Active"), Status::Active);
        assert_eq!(status("status: active\napproved: false"), Status::Pending);
    }

    #[test]
    fn a_note_edited_meanwhile_is_not_revised() {
        let before = Claim::example("a", Status::Pending, "Use tabs.");
        let after = Claim { approved: true, ..before.clone() };
        assert_eq!(before.revise(&after, "a", &before.render()).unwrap(), after.render());
        assert!(before.revise(&after, "a", &before.render().replace("tabs", "spaces")).is_err());
    }
}
