//! Has the real binaries draw the set, and reads back what they made of each turn.

use anyhow::{Context, Result, ensure};
use chrono::{TimeDelta, Utc};
use itertools::Itertools;
use serde::Deserialize;

use crate::{
    logs,
    scratch::Scratch,
    set::{Set, Turn},
};

pub struct Drawing<'a> {
    pub summary: Summary,
    pub turns: Vec<Drawn<'a>>,
}

/// What `draw` says of its run.
#[derive(Deserialize)]
pub struct Summary {
    turns_pending: u64,
    pub knowledge_dropped: u64,
    pub usage: Usage,
}

#[derive(Deserialize)]
pub struct Usage {
    pub backend: String,
    pub model: String,
    pub total_input_tokens: u64,
    pub output_tokens: u64,
}

pub struct Drawn<'a> {
    /// The session's name and the turn's number in it.
    pub name: String,
    pub turn: &'a Turn,

    pub statements: Vec<String>,
}

pub fn draw<'a>(set: &'a Set, scratch: &Scratch) -> Result<Drawing<'a>> {
    // Sessions an hour apart make the same batches on every run.
    let starts = (1..).map(|hours| Utc::now() - TimeDelta::hours(hours));
    let mut ids = Vec::new();
    for (session, start) in set.sessions.iter().zip(starts) {
        let folder = scratch.logs().join(&session.repository);
        ids.push(logs::write(session, &folder, &scratch.repository(&session.repository)?, start)?);
    }

    let summary: Summary = scratch.run(&["draw"])?;
    let undrawn = summary.turns_pending;
    ensure!(
        undrawn == 0,
        "{undrawn} turns were not drawn, so there is no score. See above for why."
    );

    let mut statements = claims(scratch)?.into_iter().into_group_map();
    let mut turns = Vec::new();
    for (session, id) in set.sessions.iter().zip(&ids) {
        let feedstocks = feedstocks(scratch, id)?;
        let is_whole = feedstocks.len() == session.turns.len();
        ensure!(is_whole, "a message of session {} was not read as a turn", session.name);
        for ((turn, feedstock), number) in session.turns.iter().zip(feedstocks).zip(1..) {
            turns.push(Drawn {
                name: format!("{} {number}", session.name),
                turn,

                statements: statements.remove(&feedstock.id).unwrap_or_default(),
            });
        }
    }
    Ok(Drawing { summary, turns })
}

#[derive(Deserialize)]
struct Feedstock {
    id: String,
}

/// Oldest first.
fn feedstocks(scratch: &Scratch, session: &str) -> Result<Vec<Feedstock>> {
    #[derive(Deserialize)]
    struct Found {
        results: Vec<Feedstock>,
    }
    Ok(scratch.run::<Found>(&["feedstock", "--session", session, "--last", "1000"])?.results)
}

/// Each claim's feedstock and statement.
fn claims(scratch: &Scratch) -> Result<Vec<(String, String)>> {
    #[derive(Deserialize)]
    struct Shown {
        knowledge: [Note; 1],
    }
    #[derive(Deserialize)]
    struct Note {
        knowledge: Properties,
        body: String,
    }
    #[derive(Deserialize)]
    struct Properties {
        established_by: String,
    }

    let read = |id: &String| {
        let Shown { knowledge: [note] } = scratch.run(&["knowledge", "show", id])?;
        let statement = statement(&note.body).with_context(|| format!("{id} has no statement"))?;
        Ok((note.knowledge.established_by, statement.to_owned()))
    };
    scratch.claim_ids()?.iter().map(read).collect()
}

/// The rest of the body must not be scored: its quote would hold the key phrases anyway.
fn statement(body: &str) -> Option<&str> {
    let (_, rest) = body.split_once("## Claim\n")?;
    Some(rest.split_once("\n## Rationale\n")?.0.trim())
}
