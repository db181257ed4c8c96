//! What must stay out: the places that the config excludes, and the history that was forgotten.
//!
//! Whatever takes something from a log or the vault holds it against the [`Screen`] first.

mod injections;
mod rule;
mod unsaved;

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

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
    redact::redact,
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
        // A pattern may match the very name that is excluded, and turns come here redacted.
        let redacted = |path: &Path| PathBuf::from(redact(&path.to_string_lossy()).into_owned());
        let folders = spellings.flat_map(|it| [redacted(&it), it]);
        let folders = folders.unique().map(|path| Place::Folder { path });
        let remotes = privacy.exclude_repositories.iter();
        let remotes = remotes.flat_map(|it| [redact(it).to_lowercase(), it.clone()]);
        let remotes = remotes.dedup().map(|prefix| Place::Remote { prefix });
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
        let (at, cwd) = (turn.at.unwrap_or(log_time), turn.place.cwd.as_deref());
        let trace = Self::in_folder(&turn.session.id, at, cwd, origins);
        Self {
            turn_id: Some(&turn.id),
            delegated_by: turn.session.parent.as_deref().filter(|_| turn.session.subagent),
            folders: [cwd, turn.session.cwd.as_deref()],
            remote: turn.place.remote.as_deref().or(trace.remote),
            ..trace
        }
    }

    /// Something that a session did in a folder, whose repository `origins` may know.
    pub fn in_folder(
        session: &'a str,
        at: Time,
        folder: Option<&'a str>,
        origins: &'a HashMap<String, Origin>,
    ) -> Self {
        let origin = folder.and_then(|folder| origins.get(folder));
        Self {
            session,
            turn_id: None,
            delegated_by: None,
            at,
            folders: [folder, None],
            root: origin.map(|origin| origin.root.as_str()),
            remote: origin.and_then(|origin| origin.remote.as_deref()),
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
