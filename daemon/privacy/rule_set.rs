//! Many rules, of which a piece of history is held against only those that could cover it. Pure.

use std::collections::HashMap;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::{Provenance, Rule};
use crate::store::{nanos, privacy::lookup::Lookup};

#[derive(Debug, Default)]
pub struct RuleSet {
    all: Vec<Rule>,
    /// The indexes of the rules that name each session or turn.
    by_id: HashMap<String, Vec<usize>>,
    /// Those of the rules that name neither.
    general: Vec<usize>,
}

impl RuleSet {
    pub fn new(all: Vec<Rule>) -> Self {
        let ids = |(index, rule): (usize, &Rule)| {
            let ids = [rule.session(), rule.turn().map(|(_, turn)| turn)];
            ids.map(|id| id.map(|id| (id.to_owned(), index)))
        };
        let by_id = all.iter().enumerate().flat_map(ids).flatten().into_group_map();
        Self { by_id, general: all.iter().positions(|it| it.session().is_none()).collect(), all }
    }

    /// Takes each rule as JSON.
    pub fn parse(rules: &[String]) -> Result<Self> {
        let rules = rules.iter().map(|rule| serde_json::from_str(rule)).try_collect();
        rules.map(Self::new).context("cannot read the list of what was forgotten")
    }

    pub fn all(&self) -> &[Rule] {
        &self.all
    }

    pub fn covers(&self, provenance: &Provenance) -> bool {
        let ids = [Some(provenance.session), provenance.delegated_by, provenance.turn_id];
        let general = self.general.iter().map(|&index| &self.all[index]);
        let named = ids.into_iter().flatten().flat_map(|id| self.naming(id));
        general.chain(named).any(|rule| rule.covers(provenance))
    }

    pub fn names_session(&self, session: &str) -> bool {
        self.naming(session).any(|rule| rule.session() == Some(session))
    }

    fn naming(&self, id: &str) -> impl Iterator<Item = &Rule> {
        self.by_id.get(id).into_iter().flatten().map(|&index| &self.all[index])
    }
}

/// What finds all that is stored and that some rules cover. Nothing if that could be anywhere.
pub fn lookup<'a>(rules: impl IntoIterator<Item = &'a Rule>) -> Option<Lookup> {
    let mut lookup = Lookup::default();
    for rule in rules {
        lookup.ids.extend(rule.session().map(str::to_owned));
        match rule {
            Rule::Turn { began, ended, .. } => lookup.periods.push((nanos(*began), nanos(*ended))),
            // Imports are only kept from coming in.
            Rule::Session { .. } | Rule::Imports { .. } => {}
            Rule::Before { .. } | Rule::Excluded { .. } => return None,
        }
    }
    lookup.ids = lookup.ids.into_iter().unique().collect();
    Some(lookup)
}
