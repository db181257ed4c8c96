//! Whether the logs are found, watched and understood.

use anyhow::Result;
use chrono::{TimeDelta, Utc};
use itertools::Itertools;
use stillroom::text::counted;

use super::{Ingest, State};
use crate::{
    health::{Check, Level},
    logs::source::Source,
    store::{Store, history::logs},
};

/// A log that has not changed for this long is no longer growing.
const RECENT: TimeDelta = TimeDelta::days(7);

impl Ingest {
    pub async fn health(&self, store: &Store, sources: &[Source]) -> Result<Vec<Check>> {
        let State { unlisted, unwatched, .. } = self.state.borrow().clone();
        let damage = logs::damage(store).await?.warnings;
        let barren = logs::without_events(store, Utc::now() - RECENT).await?;
        let unknown = logs::unknown_records(store, Utc::now() - RECENT).await?;
        let watches = Check::of_warnings(
            "watches",
            unwatched.as_slice(),
            "On Linux, raise fs.inotify.max_user_watches and max_user_instances with sysctl. \
             Then run `stillroom daemon restart`.",
        );
        let checks = [
            Some(folders(sources)),
            Check::of_warnings(
                "sources",
                &unlisted,
                "Give your user access to it. If its version is unknown, upgrade stillroom.",
            ),
            Check::of_warnings(
                "sources",
                &damage,
                "Check that you can read the file. Damaged lines are skipped, and need nothing.",
            ),
            watches.or_else(|| Some(Check::ok("watches", "every source that exists is watched"))),
            Some(turns(&barren, &unknown)),
        ];
        Ok(checks.into_iter().flatten().collect())
    }
}

fn folders(sources: &[Source]) -> Check {
    let (found, missing): (Vec<_>, Vec<_>) = sources.iter().partition(|it| it.folder.is_dir());
    let list = |sources: Vec<&Source>| {
        sources.iter().map(|it| it.folder.to_string_lossy()).collect::<Vec<_>>().join(", ")
    };
    if found.is_empty() {
        let fix = "Start a session with your agent, or name the folder of your logs with \
                   `stillroom init --source AGENT=DIR`.";
        return Check::new(
            "sources",
            Level::Warning,
            format!("none exists: {}", list(missing)),
            fix,
        );
    }
    let absent =
        if missing.is_empty() { String::new() } else { format!("; absent: {}", list(missing)) };
    Check::ok("sources", list(found) + &absent)
}

/// The two signs of a changed format: logs that give no events, and text in records of a new type.
fn turns(barren: &[String], unknown: &[(String, u64, String)]) -> Check {
    let trouble = match (barren.first(), unknown.first()) {
        (Some(newest), _) => {
            format!(
                "{} grew but gave no turns, such as {newest}",
                counted(barren.len() as u64, "log")
            )
        }
        (None, Some((.., log))) => {
            let types = unknown.iter().take(5).map(|(name, count, _)| format!("{name} ({count})"));
            format!(
                "records of unknown types or versions may hold text that is not kept: {}. See {log}",
                types.format(", ")
            )
        }
        (None, None) => return Check::ok("turns", "every growing log is understood"),
    };
    let fix = "The agent may have changed its log format. Upgrade stillroom, which then reads \
               the logs again, and report it if that does not help.";
    Check::new("turns", Level::Warning, trouble, fix)
}
