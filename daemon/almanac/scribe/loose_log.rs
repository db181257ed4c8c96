//! Reads a log that the index does not hold, such as one from another machine. None of it is kept.

use std::{io, path::Path};

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use stillroom::{agents::Agent, time::Time};
use tokio::task::spawn_blocking;

use super::dialogue::Exchange;
use crate::{
    fault::Fault,
    fs::stamp::Stamp,
    logs::{Starter, Turn, feedstock_id, source::read_once},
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
            "{shown} holds no turn. Give the log of an agent's session."
        )));
    };
    let folders = turns.iter().filter_map(|turn| turn.place.cwd.as_deref()).unique().collect_vec();
    let origins = origins(store, folders).await?;
    turns.retain(|turn| !blocklist.blocks(&Provenance::of_turn(turn, time, &origins)));
    ensure!(
        !turns.is_empty(),
        Fault::NotFound(format!("the session in {shown} was forgotten, or [privacy] excludes it"))
    );
    let exchange =
        |turn: &Turn| Exchange::of(feedstock_id(agent, &turn.session.id, &turn.id), &turn.events);
    Ok((session, turns.iter().map(exchange).collect()))
}

/// A name need not say which agent wrote a log, so the format that yields turns decides. This blocks.
fn parse(path: &Path) -> io::Result<Parsed> {
    let time = Stamp::read(path)?.modified();
    let mut best = Parsed { agent: Agent::ALL[0], turns: Vec::new(), time };
    for agent in Agent::ALL {
        let mut turns = read_once(path, agent)?;
        turns.retain(|turn| turn.started_by == Starter::Person && !turn.copied && !turn.rewound);
        if turns.len() > best.turns.len() {
            best = Parsed { agent, turns, time };
        }
    }
    Ok(best)
}
