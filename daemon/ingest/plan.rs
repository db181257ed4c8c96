//! Works out how the logs on disk differ from those in the index.

use std::{ffi::OsStr, path::Path};

use foldhash::HashMap;
use itertools::Itertools;
use stillroom::agents::Agent;

use crate::{
    fs::stamp::Stamp,
    logs::{
        formats::layout_of,
        source::{LogFile, Scan},
    },
    store::history::logs::LogHead,
};

/// A log with bytes to read.
#[derive(Clone, Debug)]
pub struct PendingLog {
    pub file: LogFile,
    pub bytes: u64,
}

#[derive(Debug, Default)]
pub struct Plan {
    /// `(from, to)`. A moved log keeps its cursor.
    pub moved: Vec<(String, String)>,
    /// Oldest first.
    pub unread: Vec<PendingLog>,
    pub gone: Vec<String>,
}

pub fn plan(scan: &Scan, known: Vec<LogHead>) -> Plan {
    let mut missing: HashMap<_, _> = known.iter().map(|head| (head.path.as_str(), head)).collect();
    let on_disk: Vec<_> =
        scan.files.iter().map(|(key, file)| (key, file, missing.remove(key.as_str()))).collect();
    let mut movable: HashMap<_, _> = (missing.values())
        .map(|&head| (identity(Path::new(&head.path), head.agent, head.cursor.stamp), head))
        .collect();

    let mut plan = Plan::default();
    for (key, file, head) in on_disk {
        let head = head.or_else(|| {
            let moved = movable.remove(&identity(&file.path, file.agent, file.stamp))?;
            plan.moved.push((moved.path.clone(), key.clone()));
            missing.remove(moved.path.as_str())
        });
        if !head.is_some_and(|head| head.is_current(file.agent, file.stamp)) {
            let read =
                head.map(|head| head.cursor.offset).filter(|&offset| offset < file.stamp.size);
            plan.unread.push(PendingLog {
                file: file.clone(),
                bytes: file.stamp.size.abs_diff(read.unwrap_or(0)),
            });
        }
    }
    plan.unread.sort_by_key(|unread| unread.file.stamp.modified_ns);
    let is_seen =
        |path: &&str| !scan.unseen.iter().any(|folder| Path::new(path).starts_with(folder));
    plan.gone = missing.into_keys().filter(is_seen).map(str::to_owned).sorted().collect();
    plan
}

/// What a move keeps. An inode alone may have passed to another file, and some agents give all
/// their logs one name.
fn identity(path: &Path, agent: Agent, stamp: Stamp) -> (i64, Option<&OsStr>, &str) {
    (stamp.inode, path.file_name(), (layout_of(agent).session)(path))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::logs::{formats, source::Cursor};

    fn stamp(inode: i64) -> Stamp {
        Stamp { inode, size: 10, modified_ns: -inode }
    }

    fn head(path: &str, inode: i64) -> LogHead {
        let agent = Agent::Codex;
        LogHead {
            path: path.into(),
            agent,
            cursor: Cursor { stamp: stamp(inode), offset: 10, ..Cursor::default() },
            caught_up: true,
            version: formats::version(agent),
            error: None,
        }
    }

    #[test]
    fn a_plan_tells_moved_new_gone_and_unseen_logs_apart() {
        let on_disk = [("/archive/a.jsonl", 1), ("/live/new.jsonl", 4), ("/live/old.jsonl", 5)];
        let file = |(path, inode): (&str, i64)| {
            (path.into(), LogFile { path: path.into(), agent: Agent::Codex, stamp: stamp(inode) })
        };
        let scan = Scan {
            files: on_disk.into_iter().map(file).collect(),
            unseen: vec!["/away".into()],
            ..Scan::default()
        };

        let plan = plan(
            &scan,
            vec![head("/live/a.jsonl", 1), head("/live/b.jsonl", 2), head("/away/c.jsonl", 3)],
        );

        assert_eq!(plan.moved, [("/live/a.jsonl".to_owned(), "/archive/a.jsonl".to_owned())]);
        assert_eq!(plan.gone, ["/live/b.jsonl"]);
        let unread: Vec<_> = plan.unread.iter().map(|unread| unread.file.key()).collect();
        assert_eq!(unread, ["/live/old.jsonl", "/live/new.jsonl"]);
    }
}
