//! Finds where the history that a fork or a subagent copied from its parent ends.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use stillroom::time::Time;
use uuid::Uuid;

use super::record::Header;

/// Copied records are stamped anew, all within moments of the header.
const COPYING_TAKES_AT_MOST: TimeDelta = TimeDelta::seconds(1);

#[derive(Debug, Default, Serialize, Deserialize)]
pub enum Lineage {
    /// Everything from here on is the thread's own.
    #[default]
    Own,
    /// The header says where the copy ends.
    CopiedBefore { ordinal: u32 },
    /// No marker ends the copy, if there is one at all.
    Forked { thread: String, at: Option<Time>, copying: bool },
}

impl Lineage {
    pub fn of(header: &Header, thread: &str, at: Option<Time>) -> Self {
        match (header.subagent_history_start_ordinal, &header.forked_from_id) {
            (Some(ordinal), _) => Self::CopiedBefore { ordinal },
            (None, Some(_)) => Self::Forked { thread: thread.to_owned(), at, copying: false },
            (None, None) => Self::Own,
        }
    }

    /// The parent's header opens the copy, unless a migration dropped it.
    pub fn see_parent_header(&mut self) {
        if let Self::Forked { copying, .. } = self {
            *copying = true;
        }
    }

    /// A copied turn keeps its id, and time-ordered ids show that it is older than the fork.
    pub fn see_turn(&mut self, turn_id: Option<&str>, now: Option<Time>) {
        let Self::Forked { thread, at, copying } = self else { return };
        *copying = match turn_id.and_then(time_ordered).zip(time_ordered(thread)) {
            Some((turn, thread)) => turn < thread,
            None => {
                let migrated = turn_id.is_some_and(|id| id.starts_with("rollout-"));
                let prompt =
                    now.zip(*at).is_some_and(|(now, at)| now - at <= COPYING_TAKES_AT_MOST);
                (*copying || migrated) && prompt
            }
        };
        if !*copying {
            *self = Self::Own;
        }
    }

    pub fn is_copy(&self, ordinal: Option<u32>) -> bool {
        match self {
            Self::Own => false,
            Self::CopiedBefore { ordinal: first_own } => {
                ordinal.is_some_and(|ordinal| ordinal < *first_own)
            }
            Self::Forked { copying, .. } => *copying,
        }
    }
}

/// When a turn began, going by its id. A copy's own records are stamped anew.
pub fn time_in_id(id: &str) -> Option<Time> {
    let (seconds, nanos) = time_ordered(id)?.get_timestamp()?.to_unix();
    Time::from_timestamp(seconds.try_into().ok()?, nanos)
        .filter(|it| it.timestamp_nanos_opt().is_some())
}

fn time_ordered(id: &str) -> Option<Uuid> {
    Uuid::try_parse(id).ok().filter(|id| id.get_version_num() == 7)
}
