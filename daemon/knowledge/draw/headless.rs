//! Tells which turns belong to a session that began headless, where a script may speak for a person.

use std::{collections::HashSet, io, path::Path};

use anyhow::Result;
use itertools::Itertools;
use stillroom::agents::Agent;
use tokio::task::spawn_blocking;

use crate::{
    logs::{
        Parser,
        source::{Budget, Cursor, Tail},
    },
    store::{Store, history::turns},
};

/// Those of these feedstock ids that do. A log that can no longer be read counts as a person's.
pub async fn among(store: &Store, ids: &[String]) -> Result<HashSet<String>> {
    let filed = turns::logs_of(store, ids).await?;
    let by_log = filed.into_iter().map(|(id, log, agent)| ((log, agent), id)).into_group_map();
    let headless = by_log
        .into_iter()
        .filter(|((log, agent), _)| began_headless(log.as_ref(), *agent).unwrap_or(false));
    Ok(spawn_blocking(|| headless.flat_map(|(_, ids)| ids).collect()).await?)
}

/// Reads as far as the first record that says where the session runs. This blocks.
fn began_headless(log: &Path, agent: Agent) -> io::Result<bool> {
    let mut parser = Parser::new(agent, "");
    let mut until_found = Budget { bytes: u64::MAX, items: 1 };
    Tail::open(log)?.read(&mut Cursor::default(), &mut until_found, |_, line| {
        // A damaged line is skipped, as it is for the index.
        let _ = parser.read_line(line.unwrap_or_default());
        parser.session().cwd.is_some().into()
    })?;
    Ok(parser.session().headless)
}
