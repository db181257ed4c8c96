//! What must stay out: the places that the config excludes, and the history that was forgotten.
//!
//! Whatever takes something from a log or the vault holds it against the [`Screen`] first.

mod rule;
mod unsaved;

use std::collections::HashMap;

use anyhow::{Context, Result};
use itertools::Itertools;
use stillroom::time::Time;

pub use self::{
    rule::{Place, Rule, Trace},
    unsaved::UnsavedStates,
};
use crate::{
    config::Privacy,
    paths::resolve_links,
    store::{
        Store,
        forgotten::{self, Outline},
        identities::Origin,
        turns::{Feedstock, Role},
    },
    transcript::Turn,
};

#[derive(Debug)]
pub struct Screen(Vec<Rule>);

impl Screen {
    pub fn new(rules: Vec<Rule>) -> Self {
        Self(rules)
    }

    /// What `forget` has ruled out.
    pub async fn forgotten(store: &Store) -> Result<Self> {
        let rules = forgotten::rules(store).await?;
        let rules = rules.iter().map(|rule| serde_json::from_str(rule)).try_collect();
        Ok(Self(rules.context("cannot read the list of what was forgotten")?))
    }

    /// That, and what the config excludes.
    pub async fn load(store: &Store, privacy: &Privacy) -> Result<Self> {
        let Self(mut rules) = Self::forgotten(store).await?;
        // A log may name a folder by a link to it, or the config may.
        let spellings =
            privacy.exclude_folders.iter().flat_map(|it| [it.clone(), resolve_links(it)]);
        let folders = spellings.dedup().map(|path| Place::Folder { path });
        let remotes =
            privacy.exclude_repositories.iter().cloned().map(|prefix| Place::Remote { prefix });
        rules.extend(folders.chain(remotes).map(|place| Rule::Excluded { place }));
        Ok(Self(rules))
    }

    /// Adds these rules to what is forgotten, for good.
    pub async fn record(&self, store: &Store) -> Result<()> {
        let rules: Vec<_> = self.0.iter().map(serde_json::to_string).try_collect()?;
        Ok(forgotten::add(store, &rules).await?)
    }

    pub fn is_open(&self) -> bool {
        self.0.is_empty()
    }

    pub fn bars(&self, trace: &Trace) -> bool {
        self.0.iter().any(|rule| rule.covers(trace))
    }
}

impl<'a> Trace<'a> {
    /// `origins` is by folder. `log_time` dates a turn that has no time of its own.
    pub fn of_turn(turn: &'a Turn, log_time: Time, origins: &'a HashMap<String, Origin>) -> Self {
        let origin = turn.place.cwd.as_ref().and_then(|cwd| origins.get(cwd));
        Self {
            session: &turn.session.id,
            turn_id: Some(&turn.id),
            delegated_by: turn.session.parent.as_deref().filter(|_| turn.session.subagent),
            at: turn.at.unwrap_or(log_time),
            folders: [turn.place.cwd.as_deref(), turn.session.cwd.as_deref()],
            root: origin.map(|origin| origin.root.as_str()),
            remote: turn.place.remote.as_deref().or(origin.and_then(|it| it.remote.as_deref())),
        }
    }
}

impl<'a> From<&'a Outline> for Trace<'a> {
    fn from(turn: &'a Outline) -> Self {
        let is_delegated = turn.role == Some(Role::Delegated);
        Self {
            session: &turn.session,
            turn_id: Some(&turn.turn_id),
            delegated_by: turn.parent_session.as_deref().filter(|_| is_delegated),
            at: turn.at,
            folders: [turn.cwd.as_deref(), turn.session_cwd.as_deref()],
            root: turn.repo_root.as_deref(),
            remote: turn.repo.as_deref(),
        }
    }
}

impl<'a> From<&'a Feedstock> for Trace<'a> {
    fn from(feedstock: &'a Feedstock) -> Self {
        Self {
            session: &feedstock.session,
            turn_id: Some(&feedstock.turn_id),
            delegated_by: None,
            at: feedstock.at,
            folders: [feedstock.cwd.as_deref(), None],
            root: None,
            remote: feedstock.repo.as_deref(),
        }
    }
}
