//! What a journal's records add up to. Pure.

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};
use stillroom::time::Time;

use super::{change::Change, tree::Tree};
use crate::model::agent::Reach;

/// A journal's first line.
#[derive(Serialize, Deserialize)]
pub struct Header {
    pub root: PathBuf,
    pub wiki: PathBuf,
    pub at: Time,
    pub tree: Tree,
}

/// Each further line.
#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    pub at: Time,
    /// Whether this follows from one of the agent's own announcements.
    pub announced: bool,
    pub began: Option<OpenStep>,
    pub ended: Option<String>,
    pub by_agent: Vec<Change>,
    pub by_others: Vec<Change>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct OpenStep {
    pub id: String,
    pub reach: Reach,
    /// It changed nothing before this.
    pub since: Time,
}

pub struct State {
    pub root: PathBuf,
    pub wiki: PathBuf,
    /// The wiki as it was last seen.
    pub known: Tree,
    pub open: Vec<OpenStep>,
    /// The agent's changes to each file, oldest first. Between two, someone else changed it.
    pub changes: BTreeMap<PathBuf, Vec<Change>>,
    pub announcements: usize,
    pub last_at: Time,
}

impl State {
    pub fn new(Header { root, wiki, at, tree }: Header) -> Self {
        let (open, changes) = Default::default();
        Self { root, wiki, known: tree, open, changes, announcements: 0, last_at: at }
    }

    pub fn add(&mut self, record: Record) {
        self.last_at = record.at;
        self.announcements += usize::from(record.announced);
        self.open.retain(|step| Some(&step.id) != record.ended.as_ref());
        self.open.extend(record.began);
        for Change { path, after, .. } in record.by_agent.iter().chain(&record.by_others) {
            match after {
                Some(content) => self.known.insert(path.clone(), content.clone()),
                None => self.known.remove(path),
            };
        }
        for change in record.by_agent {
            let earlier = self.changes.entry(change.path.clone()).or_default();
            match earlier.last_mut() {
                Some(last) if last.after == change.before => last.after = change.after,
                _ => earlier.push(change),
            }
        }
    }
}
