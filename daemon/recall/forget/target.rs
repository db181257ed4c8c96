//! From what a person asks to forget to the rules that bar it.

use std::path::PathBuf;

use anyhow::{Result, bail};
use chrono::Utc;
use itertools::Itertools;
use stillroom::time::Time;

use super::Eraser;
use crate::{
    fault::Fault,
    git,
    paths::{normalize, resolve_links},
    privacy::{Place, Rule, Screen},
    store::{forgotten::Outline, turns::Role},
};

pub enum Target {
    /// Sessions and turns, each by its id or by an unambiguous start of it.
    Ids(Vec<String>),
    /// What came before a time, or else before now, in one repository or in all.
    Span { repository: Option<Repository>, before: Option<Time> },
}

pub enum Repository {
    /// An absolute path in it. Outside a repository it stands for the folder and those below it.
    At(PathBuf),
    Remote(String),
}

impl Eraser<'_> {
    pub(super) async fn screen_for(&self, target: Target) -> Result<Screen> {
        Ok(Screen::new(match target {
            Target::Ids(ids) => self.rules_for(&ids).await?,
            Target::Span { repository, before } => {
                // What has not happened yet is for an exclusion to keep out.
                let time = before.into_iter().fold(Utc::now(), Time::min);
                let places = repository.map(places).transpose()?;
                let places = places.map_or(vec![None], |it| it.into_iter().map(Some).collect());
                places.into_iter().map(|place| Rule::Before { time, place }).collect()
            }
        }))
    }

    async fn rules_for(&self, ids: &[String]) -> Result<Vec<Rule>> {
        let mut rules = Vec::new();
        for typed in ids {
            let is_named = |it: &Outline| it.id.starts_with(typed) || it.session.starts_with(typed);
            rules.extend(resolve(typed, &self.turns(is_named).await?)?);
        }
        // Ledger rows do not say whose subagent wrote them, so those sessions are named as well.
        let screen = Screen::new(rules.clone());
        let is_helper = |it: &Outline| it.role == Some(Role::Delegated) && screen.bars(&it.into());
        let helpers = self.turns(is_helper).await?;
        rules.extend(helpers.into_iter().map(|turn| Rule::Session { session: turn.session }));
        Ok(rules)
    }
}

/// The rules for the one turn or session that `typed` names among the turns that start so.
fn resolve(typed: &str, named: &[Outline]) -> Result<Vec<Rule>> {
    let name = |turn: &'_ Outline| {
        if turn.session.starts_with(typed) { turn.session.clone() } else { turn.id.clone() }
    };
    let names = named.iter().map(name).unique().collect_vec();
    let name = match &names[..] {
        _ if names.iter().any(|name| name == typed) => typed,
        [only] if !typed.is_empty() => only.as_str(),
        [_, _, ..] => bail!(Fault::Invalid(format!(
            "several sessions or turns have an id that starts with {typed:?}. Give more of it."
        ))),
        _ => bail!(Fault::NotFound(format!(
            "no session or turn has the id {typed:?}. `stillroom session list` and `stillroom \
             feedstock` list them. For a repository, use --repo."
        ))),
    };
    let session = named.iter().any(|turn| turn.session == name);
    // A fork's own session is forgotten without the turns that it took over from its parent.
    let own = |turn: &&Outline| turn.session == name && turn.role != Some(Role::Copy);
    let turns = named.iter().filter(|turn| own(turn) || turn.id == name).map(|turn| Rule::Turn {
        session: turn.session.clone(),
        turn_id: turn.turn_id.clone(),
        began: turn.at,
        ended: turn.changed_at.map_or(turn.at, Time::from),
    });
    Ok(turns.chain(session.then(|| Rule::Session { session: name.to_owned() })).collect())
}

/// A log may name a folder with its links resolved or not.
fn places(repository: Repository) -> Result<Vec<Place>> {
    let path = match repository {
        Repository::At(path) => normalize(&path),
        Repository::Remote(address) => {
            let Some(prefix) = git::remote_prefix(&address) else {
                bail!(Fault::Invalid(format!(
                    "{address:?} is neither a folder nor a remote's address."
                )));
            };
            return Ok(vec![Place::Remote { prefix }]);
        }
    };
    // What is above a deleted folder may be another repository.
    Ok(match git::discover(&path).filter(|_| path.exists()) {
        Some(git::Repository { root, remote, .. }) => {
            let remote = remote.as_deref().and_then(git::canonical_remote);
            vec![Place::Repository { root, remote }]
        }
        None => [resolve_links(&path), path]
            .into_iter()
            .dedup()
            .map(|path| Place::Folder { path })
            .collect(),
    })
}
