//! What a person has ruled out, and whether a piece of history falls under it. Pure.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use chrono::Local;
use serde::{Deserialize, Serialize};
use stillroom::time::Time;

use super::Provenance;
use crate::fs::git::canonical_remote;

/// These are kept in the durable database as JSON, so a variant may be added but not changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Rule {
    /// One turn, and its copies in forks, which have its id and its time.
    Turn {
        session: String,
        turn_id: String,
        began: Time,
        ended: Time,
    },
    Session {
        session: String,
    },
    /// The turns that another agent imports, which have new ids and times, by their messages' digests.
    Imports {
        gists: BTreeSet<i64>,
    },
    /// All that began before a time, in one place or anywhere.
    Before {
        time: Time,
        place: Option<RuleScope>,
    },
    /// All that happens in a place, at any time.
    Excluded {
        place: RuleScope,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum RuleScope {
    /// A folder, those below it, and the worktrees of any repository there.
    Folder { path: PathBuf },
    /// A folder and those below it, and nothing else.
    Within { path: PathBuf },
    /// A folder alone.
    Exactly { path: PathBuf },
    /// A repository's worktrees, and its other clones, but no repository nested in it.
    Repository { root: PathBuf, remote: Option<String> },
    /// A remote as `host/path`, or the start of one, such as `host/team`.
    Remote { prefix: String },
}

impl Rule {
    pub fn session(&self) -> Option<&str> {
        match self {
            Self::Turn { session, .. } | Self::Session { session } => Some(session),
            _ => None,
        }
    }

    /// The session of its one turn, and that turn's id within it.
    pub fn turn(&self) -> Option<(&str, &str)> {
        match self {
            Self::Turn { session, turn_id, .. } => Some((session, turn_id)),
            _ => None,
        }
    }

    pub fn place(&self) -> Option<&RuleScope> {
        match self {
            Self::Before { place, .. } => place.as_ref(),
            Self::Excluded { place } => Some(place),
            _ => None,
        }
    }

    /// A rule about a place or a time, in words.
    pub fn span(&self) -> Option<String> {
        let Self::Before { time, place } = self else { return None };
        let place = match place {
            None => "every folder".to_owned(),
            Some(RuleScope::Remote { prefix }) => format!("every repository at or under {prefix}"),
            Some(RuleScope::Repository { root, .. }) => {
                format!("the repository in {}", root.display())
            }
            Some(place) => format!("{} and the folders below it", place.within()?.display()),
        };
        Some(format!("{place}, before {}", time.with_timezone(&Local).format("%Y-%m-%d %H:%M")))
    }

    pub fn covers(&self, provenance: &Provenance) -> bool {
        match self {
            Self::Turn { session, turn_id, began, ended } => {
                let meanwhile = (*began..=*ended).contains(&provenance.at);
                let is_the_turn = match provenance.turn_id {
                    Some(id) => {
                        id == turn_id
                            && (provenance.session == session
                                || provenance.delegated_by == Some(session)
                                || meanwhile)
                    }
                    None => provenance.session == session && meanwhile,
                };
                is_the_turn || provenance.delegated_by == Some(session) && meanwhile
            }
            Self::Session { session } => {
                provenance.session == session || provenance.delegated_by == Some(session)
            }
            Self::Imports { gists } => provenance.imported.is_some_and(|it| gists.contains(&it)),
            Self::Before { time, place } => {
                provenance.at < *time && place.as_ref().is_none_or(|place| place.holds(provenance))
            }
            Self::Excluded { place } => place.holds(provenance),
        }
    }
}

impl RuleScope {
    pub fn within(&self) -> Option<&Path> {
        if let Self::Within { path } = self { Some(path) } else { None }
    }

    fn holds(&self, provenance: &Provenance) -> bool {
        let mut folders = provenance.folders.into_iter().flatten().map(Path::new);
        let (root, remote) =
            (provenance.root.map(Path::new), || provenance.remote.and_then(canonical_remote));
        match self {
            Self::Folder { path } => folders.chain(root).any(|folder| folder.starts_with(path)),
            Self::Within { path } => folders.any(|folder| folder.starts_with(path)),
            Self::Exactly { path } => folders.any(|folder| folder == path),
            Self::Repository { root: ours, remote: our_remote } => {
                root.map_or_else(|| folders.any(|it| it.starts_with(ours)), |root| root == ours)
                    || our_remote.is_some() && remote() == *our_remote
            }
            Self::Remote { prefix } => {
                remote().is_some_and(|it| Path::new(&it).starts_with(prefix))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn minute(minute: i64) -> Time {
        Time::from_timestamp_nanos(minute * 60_000_000_000)
    }

    fn provenance() -> Provenance<'static> {
        Provenance {
            session: "s",
            turn_id: Some("t"),
            delegated_by: None,
            imported: None,
            at: minute(10),
            folders: [Some("/trees/app-fix/src"), None],
            root: Some("/code/app"),
            remote: Some("git@example.com:Team/app.git"),
        }
    }

    #[test]
    fn a_turn_takes_its_copies_its_subagents_and_its_rows_and_nothing_else() {
        let (session, turn_id) = ("s".into(), "t".into());
        let rule = Rule::Turn { session, turn_id, began: minute(10), ended: minute(12) };
        let helper = Provenance {
            session: "h",
            turn_id: Some("x"),
            delegated_by: Some("s"),
            ..provenance()
        };
        for (provenance, covered) in [
            (provenance(), true),
            (Provenance { session: "fork", ..provenance() }, true),
            (Provenance { session: "other", at: minute(13), ..provenance() }, false),
            (Provenance { turn_id: Some("u"), ..provenance() }, false),
            (Provenance { turn_id: None, at: minute(12), ..provenance() }, true),
            (Provenance { turn_id: None, at: minute(13), ..provenance() }, false),
            (Provenance { at: minute(11), ..helper }, true),
            (Provenance { at: minute(13), ..helper }, false),
        ] {
            assert_eq!(rule.covers(&provenance), covered, "{provenance:?}");
        }
    }

    #[test]
    fn a_place_is_matched_by_whole_names() {
        let folder = |path: &str| RuleScope::Folder { path: path.into() };
        let remote = |prefix: &str| RuleScope::Remote { prefix: prefix.into() };
        let repository = |root: &str, remote: Option<&str>| RuleScope::Repository {
            root: root.into(),
            remote: remote.map(Into::into),
        };
        for (place, holds) in [
            (folder("/trees"), true),
            (folder("/code/app"), true),
            (folder("/trees/app"), false),
            (RuleScope::Within { path: "/trees".into() }, true),
            (RuleScope::Within { path: "/code/app".into() }, false),
            (remote("example.com/team"), true),
            (remote("example.com/te"), false),
            (repository("/code/app", None), true),
            (repository("/code", None), false),
            (repository("/clone", Some("example.com/team/app")), true),
        ] {
            assert_eq!(place.holds(&provenance()), holds, "{place:?}");
        }
    }
}
