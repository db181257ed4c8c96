//! From what a person asks to forget to the rules that bar it.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use chrono::Utc;
use itertools::Itertools;
use stillroom::{agents::Agent, time::Time};
use uuid::Uuid;

use super::Eraser;
use crate::{
    fault::Fault,
    fs::{
        git,
        paths::{normalize, resolve_links},
    },
    logs::feedstock_id,
    privacy::{Blocklist, Rule, RuleScope, exclusions},
    store::{
        history::{checkouts::Checkout, copies, sessions::SHORT_ID_LENGTH, turns::Role},
        privacy::{
            forgotten::{self, TurnMetadata},
            lookup::Lookup,
        },
    },
};

pub enum Target {
    /// Sessions and turns, each by its id or by an unambiguous start of it.
    Ids(Vec<String>),
    /// What came before a time, or else before now, in one repository or in all.
    Span { repository: Option<Repository>, before: Option<Time> },
}

pub enum Repository {
    /// An absolute path. It stands for the folder and those below it.
    At(PathBuf),
    Remote(String),
}

/// What has an id that starts as one that was typed.
struct PrefixMatches {
    turns: Vec<TurnMetadata>,
    /// Rules that were recorded before.
    rules: Vec<Rule>,
    /// The ledger outlives the logs.
    ledger_sessions: Vec<String>,
}

impl Eraser<'_> {
    /// Also returns the ids that match nothing.
    pub(super) async fn blocklist_for(&self, target: Target) -> Result<(Blocklist, Vec<String>)> {
        match target {
            Target::Ids(ids) => self.blocklist_for_ids(ids).await,
            Target::Span { repository, before } => {
                // What has not happened yet is for an exclusion to keep out.
                let time = before.into_iter().fold(Utc::now(), Time::min);
                let mut places = repository.map(places).transpose()?;
                if let Some(places) = &mut places
                    && let [RuleScope::Remote { prefix }] = &places[..]
                {
                    // Its turns from before a rename name another remote.
                    let has_it = |it: &Checkout| {
                        let remote = it.remote.as_deref().and_then(git::canonical_remote);
                        remote.is_some_and(|remote| Path::new(&remote).starts_with(prefix))
                    };
                    let folders = exclusions::folders_over_time(self.store, has_it).await?;
                    places.extend(folders);
                }
                let places = places.map_or(vec![None], |it| it.into_iter().map(Some).collect());
                let rules = places.into_iter().map(|place| Rule::Before { time, place });
                Ok((Blocklist::new(rules.collect()), Vec::new()))
            }
        }
    }

    async fn blocklist_for_ids(&self, ids: Vec<String>) -> Result<(Blocklist, Vec<String>)> {
        let recorded = Blocklist::forgotten(self.store).await?;
        let (mut rules, mut unknown) = (Vec::new(), Vec::new());
        for typed in ids {
            let prefix_matches = self.prefix_matches(&typed, &recorded).await?;
            let names = prefix_matches.meant_by(&typed)?;
            rules.extend(names.iter().flat_map(|name| prefix_matches.rules_for(name)));
            if names.is_empty() {
                ensure!(
                    Uuid::try_parse(&typed).is_ok_and(|whole| whole.to_string() == typed),
                    Fault::NotFound(format!(
                        "no session or turn has the id {typed:?}. `stillroom session list` and \
                         `stillroom feedstock` list them. For a repository, use --repo."
                    ))
                );
                rules.push(Rule::Session { session: typed.clone() });
                unknown.push(typed);
            }
        }
        // Ledger rows do not say whose subagent wrote them, so those sessions are named as well.
        let blocklist = Blocklist::new(rules.clone());
        let blocked = self.turns_blocked_by(&blocklist).await?;
        let subagents = blocked.iter().filter(|turn| turn.role == Some(Role::Delegated));
        rules.extend(subagents.map(|turn| Rule::Session { session: turn.session.clone() }));
        // A copy in a fork or an import would take the place of its original.
        let keys: Vec<_> = blocked.iter().filter_map(|turn| turn.key).collect();
        let copies = copies::of(self.store, &keys).await?;
        let is_a_copy =
            |it: &TurnMetadata| copies.contains(&it.id) && !blocklist.blocks(&it.into());
        let copies = self.turns(Some(Lookup::of_ids(copies.clone())), is_a_copy).await?;
        rules.extend(copies.iter().map(rule_for_turn));
        Ok((Blocklist::new(rules), unknown))
    }

    async fn prefix_matches(&self, typed: &str, recorded: &Blocklist) -> Result<PrefixMatches> {
        let is_named =
            |it: &TurnMetadata| it.id.starts_with(typed) || it.session.starts_with(typed);
        let turns = self.turns(Some(Lookup::of_ids(vec![typed.to_owned()])), is_named).await?;
        let ledger_sessions = forgotten::ledger_sessions(self.store, typed).await?;
        let is_named = |rule: &&Rule| names_in(rule).iter().any(|name| name.starts_with(typed));
        let rules = recorded.rules().filter(is_named).cloned().collect();
        Ok(PrefixMatches { turns, rules, ledger_sessions })
    }
}

impl PrefixMatches {
    /// The whole ids that `typed` names. There are two if a ledger row calls a session by its
    /// short id.
    fn meant_by(&self, typed: &str) -> Result<Vec<String>> {
        let of_turns = self.turns.iter().flat_map(|turn| [turn.session.clone(), turn.id.clone()]);
        let names = of_turns.chain(self.rules.iter().flat_map(names_in));
        let names = names.chain(self.ledger_sessions.iter().cloned());
        let names = names.filter(|name| name.starts_with(typed)).unique().collect_vec();
        let is_whole_id = self.turns.iter().any(|turn| turn.session == typed || turn.id == typed);
        let may_be_short_id = !is_whole_id && typed.len() == SHORT_ID_LENGTH;
        match (names.iter().any(|name| name == typed), names.len()) {
            _ if typed.is_empty() => Ok(Vec::new()),
            (_, 0 | 1) => Ok(names),
            (true, 2) if may_be_short_id => Ok(names),
            (true, _) if !may_be_short_id => Ok(vec![typed.to_owned()]),
            _ => bail!(Fault::Invalid(format!(
                "several sessions or turns have an id that starts with {typed:?}. Give more of it."
            ))),
        }
    }

    fn rules_for(&self, name: &str) -> Vec<Rule> {
        // A fork's own session is forgotten without the turns that it took over from its parent.
        let own = |turn: &&TurnMetadata| turn.session == name && turn.role != Some(Role::Copy);
        let turns = self.turns.iter().filter(|turn| own(turn) || turn.id == name);
        let new = turns.map(rule_for_turn);
        let old = self.rules.iter().filter(|rule| names_in(rule).iter().any(|it| it == name));
        let is_session = self.turns.iter().any(|turn| turn.session == name)
            || self.rules.iter().any(|rule| rule.session() == Some(name))
            || self.ledger_sessions.iter().any(|session| session == name);
        let session = is_session.then(|| Rule::Session { session: name.to_owned() });
        new.chain(old.cloned()).chain(session).collect()
    }
}

fn rule_for_turn(turn: &TurnMetadata) -> Rule {
    Rule::Turn {
        session: turn.session.clone(),
        turn_id: turn.turn_id.clone(),
        began: turn.at,
        ended: turn.changed_at.map_or(turn.at, Time::from),
    }
}

/// The ids by which a person may name a rule's session or turn.
fn names_in(rule: &Rule) -> Vec<String> {
    let turn = rule.turn().into_iter().flat_map(possible_ids);
    turn.chain(rule.session().map(str::to_owned)).collect()
}

/// A log may name a folder with its links resolved or not.
fn places(repository: Repository) -> Result<Vec<RuleScope>> {
    let path = match repository {
        Repository::At(path) => normalize(&path),
        Repository::Remote(address) => {
            let Some(prefix) = git::remote_prefix(&address) else {
                bail!(Fault::Invalid(format!(
                    "{address:?} is neither a folder nor a remote's address."
                )));
            };
            return Ok(vec![RuleScope::Remote { prefix }]);
        }
    };
    Ok([resolve_links(&path), path]
        .into_iter()
        .dedup()
        .map(|path| RuleScope::Within { path })
        .collect())
}

/// A turn's id depends on its agent, which a rule does not name.
pub(super) fn possible_ids((session, turn): (&str, &str)) -> Vec<String> {
    Agent::ALL.into_iter().map(|agent| feedstock_id(agent, session, turn)).collect()
}
