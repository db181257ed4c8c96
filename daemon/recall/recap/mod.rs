//! Where work stopped: the last turns of the latest sessions, for another agent to go on from.

mod markdown;

use std::path::Path;

use anyhow::Result;
use chrono::Utc;
use stillroom::time::Time;

use super::{
    abridge,
    checkouts::{self, Surroundings},
};
use crate::store::{
    Store,
    history::{
        sessions,
        turns::StoredTurn,
        work::{self, Scope, Step},
    },
};

const MOST_SESSIONS: usize = 5;
const TURNS_OF_EACH: usize = 3;
/// When one session is asked for.
const TURNS_OF_ONE: usize = 10;

const REQUEST_BYTES: usize = 500;
const ANSWER_BYTES: usize = 400;
/// A session's last answer tends to say what is left to do.
const LAST_ANSWER_BYTES: usize = 1_500;

/// About 3,000 tokens.
const MOST_BYTES: usize = 12_000;

pub enum Subject<'a> {
    /// The repository around a folder, or else the folder and those below it.
    Folder(&'a Path),
    /// A session id, or the start of one.
    Session(&'a str),
}

pub struct Recap {
    /// The latest first.
    pub threads: Vec<Thread>,
    /// Whether earlier turns or sessions were left out.
    pub has_more: bool,
    /// Markdown. Empty when there was no work.
    pub text: String,
}

/// The end of one session.
pub struct Thread {
    /// Abridged, oldest first, and never none. Their files include their subagents'.
    pub turns: Vec<StoredTurn>,
    pub ending: Ending,
}

/// What became of a session's last turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Finished,
    /// It was interrupted, it failed, or its agent went away.
    Stopped,
    /// It has no end yet, and its log is not idle.
    Running,
}

pub async fn recap(store: &Store, subject: Subject<'_>, since: Option<Time>) -> Result<Recap> {
    let (scope, mut ids, depth) = match subject {
        Subject::Folder(folder) => {
            let scope = scope(checkouts::around(store, folder).await?, since);
            // Here and below, one more than is shown tells whether there are more.
            let ids = work::latest_sessions(store, &scope, MOST_SESSIONS + 1).await?;
            (scope, ids, TURNS_OF_EACH)
        }
        Subject::Session(typed) => (
            Scope { since, ..Scope::default() },
            vec![sessions::resolve(store, typed).await?],
            TURNS_OF_ONE,
        ),
    };
    let mut has_more = ids.len() > MOST_SESSIONS;
    ids.truncate(MOST_SESSIONS);

    let mut threads = Vec::new();
    for id in &ids {
        let mut steps = work::last_steps(store, &scope, id, depth + 1).await?;
        has_more |= steps.len() > depth;
        steps.truncate(depth);
        threads.extend(thread(store, steps).await?);
    }
    Ok(fit(threads, has_more))
}

fn scope(Surroundings { path, checkouts, .. }: Surroundings, since: Option<Time>) -> Scope {
    let (folders, roots) = match checkouts {
        Some(checkouts) => (Vec::from_iter(checkouts.tops), Vec::from_iter(checkouts.roots)),
        None => (vec![path], Vec::new()),
    };
    let folders = folders.iter().map(|folder| folder.to_string_lossy().into_owned()).collect();
    Scope { folders, roots, since }
}

/// `steps` come newest first.
async fn thread(store: &Store, steps: Vec<Step>) -> Result<Option<Thread>> {
    let Some(ending) = steps.first().map(|last| ending(last, Utc::now())) else { return Ok(None) };
    let delegated = work::delegated_edits(store, &steps[steps.len() - 1].turn).await?;
    let mut turns = Vec::new();
    for Step { mut turn, .. } in steps {
        for file in delegated.iter().filter(|it| it.turn == turn.id).flat_map(|it| &it.files) {
            if !turn.files.contains(file) {
                turn.files.push(file.clone());
            }
        }
        abridge(
            &mut turn,
            REQUEST_BYTES,
            if turns.is_empty() { LAST_ANSWER_BYTES } else { ANSWER_BYTES },
        );
        turns.insert(0, turn);
    }
    Ok(Some(Thread { turns, ending }))
}

fn ending(last: &Step, now: Time) -> Ending {
    match last.open_until.map(Time::from) {
        Some(idle_at) if now < idle_at => Ending::Running,
        None if !last.cut_short && last.turn.answer.is_some() => Ending::Finished,
        _ => Ending::Stopped,
    }
}

/// Leaves out the oldest turns of the oldest sessions until the text is small enough.
fn fit(mut threads: Vec<Thread>, mut has_more: bool) -> Recap {
    loop {
        let text = markdown::render(&threads, has_more);
        match threads.last_mut().filter(|_| text.len() > MOST_BYTES) {
            None => return Recap { threads, has_more, text },
            Some(oldest) if oldest.turns.len() > 1 => drop(oldest.turns.remove(0)),
            Some(_) => drop(threads.pop()),
        }
        has_more = true;
    }
}
