//! What a rule needs to know of a piece of history, whatever form that has. Pure.

use std::collections::HashMap;
use stillroom::time::Time;

use crate::{
    logs::{Starter, Turn},
    store::{
        history::{
            identities::Origin,
            turns::{Feedstock, Role, StoredTurn},
        },
        privacy::forgotten::TurnMetadata,
    },
};

/// When and where a turn, a feedstock or a ledger row came about.
#[derive(Clone, Copy, Debug)]
pub struct Provenance<'a> {
    pub session: &'a str,
    /// Absent for some ledger rows, which go by their time instead.
    pub turn_id: Option<&'a str>,
    /// The session that a subagent works for, or that a fork says it copied the turn from.
    pub delegated_by: Option<&'a str>,
    /// The digest of its message, if it is being imported from another agent.
    pub imported: Option<i64>,
    pub at: Time,
    /// The working folders of the turn and of its session.
    pub folders: [Option<&'a str>; 2],
    /// The repository's main worktree.
    pub root: Option<&'a str>,
    pub remote: Option<&'a str>,
}

impl<'a> Provenance<'a> {
    /// `origins` is by folder. `log_time` dates a turn that has no time of its own.
    pub fn of_turn(turn: &'a Turn, log_time: Time, origins: &'a HashMap<String, Origin>) -> Self {
        let (at, cwd) = (turn.at.unwrap_or(log_time), turn.place.cwd.as_deref());
        let located = Self::in_folder(&turn.session.id, at, cwd, origins);
        Self {
            turn_id: Some(&turn.id),
            delegated_by: turn
                .session
                .parent
                .as_deref()
                .filter(|_| turn.session.subagent || turn.copied),
            imported: (turn.started_by == Starter::Import).then_some(turn.gist),
            folders: [cwd, turn.session.cwd.as_deref()],
            remote: turn.place.remote.as_deref().or(located.remote),
            ..located
        }
    }

    pub fn of_feedstock(feedstock: &'a Feedstock, origins: &'a HashMap<String, Origin>) -> Self {
        let Feedstock { session, turn_id, at, cwd, repo, .. } = feedstock;
        let located = Self::in_folder(session, *at, cwd.as_deref(), origins);
        Self { turn_id: Some(turn_id), remote: repo.as_deref().or(located.remote), ..located }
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
            imported: None,
            at,
            folders: [folder, None],
            root: origin.map(|origin| origin.root.as_str()),
            remote: origin.and_then(|origin| origin.remote.as_deref()),
        }
    }
}

impl<'a> From<&'a TurnMetadata> for Provenance<'a> {
    fn from(turn: &'a TurnMetadata) -> Self {
        let is_delegated = turn.role == Some(Role::Delegated) || turn.copied;
        Self {
            session: &turn.session,
            turn_id: Some(&turn.turn_id),
            delegated_by: turn.parent_session.as_deref().filter(|_| is_delegated),
            imported: None,
            at: turn.at,
            folders: [turn.cwd.as_deref(), turn.session_cwd.as_deref()],
            root: turn.repo_root.as_deref(),
            remote: turn.repo.as_deref(),
        }
    }
}

impl<'a> From<&'a StoredTurn> for Provenance<'a> {
    fn from(turn: &'a StoredTurn) -> Self {
        Self {
            session: &turn.session,
            turn_id: Some(&turn.turn_id),
            delegated_by: None,
            imported: None,
            at: turn.at,
            folders: [turn.cwd.as_deref(), None],
            root: turn.repo_root.as_deref(),
            remote: turn.repo.as_deref(),
        }
    }
}
