//! Which turns a draw takes, and in what order.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use chrono::TimeDelta;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use stillroom::{agents::Agent, time::Time};

use crate::{
    fault::Fault,
    fs::stamp::Stamp,
    logs::source::Source,
    store::history::undrawn::{Conditions, Undrawn},
};

/// Old history costs tokens, so it is drawn only on request.
const DEFAULT_WINDOW: TimeDelta = TimeDelta::hours(24);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Selection {
    /// Logs, or folders of them, inside the sources.
    pub paths: Vec<PathBuf>,
    pub agents: Vec<Agent>,
    /// The feedstock id of the one turn to take.
    pub turn: Option<String>,
    /// Bounds on when a log last changed.
    pub since: Option<Time>,
    pub until: Option<Time>,
    pub max: Option<usize>,
    pub oldest_first: bool,
    /// Turns that were extracted before this time are extracted again.
    pub again: Option<Time>,
}

impl Selection {
    /// Checks the request, fills in its defaults, and spells paths as the index does. This blocks.
    pub(super) fn resolve(mut self, sources: &[Source], now: Time) -> Result<Self> {
        let invalid = |reason: &str| Fault::Invalid(reason.to_owned());
        ensure!(
            self.paths.is_empty() || self.agents.is_empty(),
            invalid("give paths or --source, not both.")
        );
        let is_ordered = self.since.zip(self.until).is_none_or(|(since, until)| since <= until);
        ensure!(is_ordered, invalid("--since is later than --until."));
        if self.paths.is_empty() && self.max.is_none() && self.until.is_none() {
            self.since.get_or_insert(now - DEFAULT_WINDOW);
        }
        let wanted =
            sources.iter().filter(|it| self.agents.is_empty() || self.agents.contains(&it.agent));
        let folders: Vec<_> =
            wanted.filter_map(|source| source.folder.canonicalize().ok()).collect();
        for path in &mut self.paths {
            let real = path.canonicalize();
            *path =
                real.map_err(|error| invalid(&format!("cannot open {}: {error}", path.display())))?;
            ensure!(
                folders.iter().any(|folder| path.starts_with(folder)),
                invalid(&format!(
                    "{} is in none of the sources. `stillroom status` lists them.",
                    path.display()
                ))
            );
        }
        if self.paths.is_empty() {
            self.paths = folders;
        }
        Ok(self)
    }

    /// `except` are feedstock ids.
    pub(super) fn conditions<'a>(&'a self, except: &'a [String]) -> Conditions<'a> {
        let Self { ref paths, ref agents, ref turn, since, until, again, .. } = *self;
        Conditions { paths, agents, since, until, turn: turn.as_deref(), except, again }
    }

    /// For a log that has no turns to go by. This blocks.
    pub(super) fn covers_file(&self, log: &Path) -> bool {
        let period = self.since.unwrap_or(Time::MIN_UTC)..=self.until.unwrap_or(Time::MAX_UTC);
        self.paths.iter().any(|path| log.starts_with(path))
            && Stamp::read(log).is_ok_and(|stamp| period.contains(&stamp.modified()))
    }

    /// Takes ids from `candidates`, which are oldest first. Turns that were begun have priority.
    ///
    /// Each log's turns come out together and in order, so that a batch reads as a conversation.
    pub(super) fn pick(&self, candidates: &[Undrawn]) -> Vec<String> {
        let mut ranked: Vec<_> = candidates.iter().enumerate().collect();
        if !self.oldest_first {
            ranked.reverse();
        }
        ranked.sort_by_key(|(_, turn)| !turn.acquired);
        ranked.truncate(self.max.unwrap_or(usize::MAX));

        let mut logs = IndexMap::<_, Vec<_>>::new();
        for (age, turn) in ranked {
            logs.entry(turn.log).or_default().push((age, &turn.id));
        }
        logs.into_values().flat_map(itertools::sorted).map(|(_, id)| id.clone()).collect()
    }
}

#[cfg(test)]
mod tests {

    use super::*;

    #[test]
    fn begun_turns_go_first_and_each_log_is_read_forwards() {
        let turn = |id: &str| Undrawn {
            id: id.to_owned(),
            acquired: id == "a1",
            headless: false,
            log: id.starts_with('a').into(),
        };
        let candidates = ["a1", "b1", "a2", "b2", "b3"].map(turn);
        let pick = |max, oldest_first| {
            Selection { max, oldest_first, ..Selection::default() }.pick(&candidates)
        };
        assert_eq!(pick(Some(3), false), ["a1", "b2", "b3"]);
        assert_eq!(pick(Some(3), true), ["a1", "a2", "b1"]);
    }
}
