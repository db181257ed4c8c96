//! Reads a log that the index does not hold, such as one from another machine. None of it is kept.

use std::{collections::BTreeMap, io, path::Path};

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use stillroom::{agents::Agent, time::Time};
use tokio::task::spawn_blocking;

use super::dialogue::Exchange;
use crate::{
    fault::Fault,
    logs::{
        Parser, Turn,
        source::{Budget, Cursor, Tail, log_stem},
    },
    origin::origins,
    privacy::{Blocklist, Provenance},
    store::Store,
};

struct Parsed {
    agent: Agent,
    turns: Vec<Turn>,
    /// The log's own, for a turn that has none.
    time: Time,
}

/// The session's id, and its turns that the blocklist lets through.
pub async fn read(
    store: &Store,
    blocklist: &Blocklist,
    path: &Path,
) -> Result<(String, Vec<Exchange>)> {
    let (owned, shown) = (path.to_owned(), path.display().to_string());
    let Parsed { agent, mut turns, time } = spawn_blocking(move || parse(&owned))
        .await?
        .map_err(|error| Fault::NotFound(format!("cannot read {shown}: {error}")))?;
    let Some(session) = turns.last().map(|turn| turn.session.id.clone()) else {
        bail!(Fault::NotFound(format!(
            "{shown} holds no turn. Give the log of a Claude Code or Codex session."
        )));
    };
    let folders = turns.iter().filter_map(|turn| turn.place.cwd.as_deref()).unique().collect_vec();
    let origins = origins(store, folders).await?;
    turns.retain(|turn| !blocklist.blocks(&Provenance::of_turn(turn, time, &origins)));
    ensure!(
        !turns.is_empty(),
        Fault::NotFound(format!("the session in {shown} was forgotten, or [privacy] excludes it"))
    );
    Ok((session, turns.into_iter().map(|turn| Exchange::of(agent, turn)).collect()))
}

/// A name need not say which agent wrote a log, so the format that yields turns decides. This blocks.
fn parse(path: &Path) -> io::Result<Parsed> {
    let tail = Tail::open(path)?;
    let stem = log_stem(path).or_else(|| path.file_stem()?.to_str()).unwrap_or_default();
    let mut parsers = Agent::ALL.map(|agent| (agent, Parser::new(agent, stem)));
    let mut unlimited = Budget { bytes: u64::MAX, items: usize::MAX };
    tail.read(&mut Cursor::default(), &mut unlimited, |_, line| {
        for (_, parser) in &mut parsers {
            // A damaged line is skipped, as it is for the index.
            let _ = parser.read_line(line.unwrap_or_default());
        }
        0
    })?;
    let [one, other] = parsers.map(|(agent, mut parser)| {
        let own = parser.take_changes().turns.into_iter().filter(|turn| !turn.session.subagent);
        let latest: BTreeMap<_, _> = own.map(|turn| (turn.position, turn)).collect();
        Parsed { agent, turns: latest.into_values().collect(), time: tail.stamp().modified() }
    });
    Ok(if one.turns.len() < other.turns.len() { other } else { one })
}
