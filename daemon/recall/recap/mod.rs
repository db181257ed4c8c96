//! A hand-over: what the latest sessions set out to do, how far they got and what is left, for
//! another agent to go on from.

mod markdown;
pub mod progress;

use std::path::Path;

use anyhow::Result;
use chrono::Utc;
use itertools::Itertools;
use stillroom::time::Time;

use super::checkouts;
use crate::{
    logs::{Event, Kind},
    store::{
        Store,
        history::{
            events, landmarks, sessions,
            turns::{Key, StoredTurn},
            work::{self, EndedTurn, Scope},
        },
    },
};

const MAX_SESSIONS: usize = 5;
const TURNS_OF_EACH: usize = 3;
/// When one session is asked for.
const TURNS_OF_ONE: usize = 10;
/// How many of the last turns a failure is looked for in.
const TURNS_OF_A_FAILURE: usize = 3;
/// How many turns with tasks, or with commits, are read.
const MAX_LANDMARK_TURNS: u32 = 20;

pub enum Target<'a> {
    /// The repository around a folder, or else the folder and those below it, without the sessions
    /// that ask: they know their own work.
    Folder { folder: &'a Path, askers: &'a [String] },
    /// A session id, or the start of one.
    Session(&'a str),
}

pub struct Recap {
    /// The latest first. Their text is abridged.
    pub sessions: Vec<SessionRecap>,
    /// Whether earlier turns or sessions were left out.
    pub has_more: bool,
    /// Markdown. Empty when there was no work.
    pub text: String,
}

/// Where one session stands.
pub struct SessionRecap {
    /// The agent's own.
    pub title: Option<String>,
    pub goal: String,
    pub corrections: Vec<String>,
    /// The last ones, oldest first, and never none. Their files include their subagents'.
    pub turns: Vec<StoredTurn>,
    pub ending: Ending,
    /// The events of the last turn.
    pub last_events: Vec<Event>,
    /// The last one that the agent proposed in those turns.
    pub plan: Option<String>,
    pub open_tasks: Vec<String>,
    /// Each is a hash, which a quiet commit lacks, and a subject.
    pub commits: Vec<(String, String)>,
    pub pull_requests: Vec<String>,
    pub failure: Option<Event>,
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

impl Ending {
    pub fn of(last: &EndedTurn, now: Time) -> Self {
        // A command that the person ran by themselves asks for no answer.
        let is_answered = last.turn.answer.is_some() || last.turn.prompt.starts_with('!');
        match last.open_until.map(Time::from) {
            Some(idle_at) if now < idle_at => Self::Running,
            None if !last.cut_short && is_answered => Self::Finished,
            _ => Self::Stopped,
        }
    }
}

pub async fn recap(store: &Store, target: Target<'_>, since: Option<Time>) -> Result<Recap> {
    let (scope, mut ids, depth) = match target {
        Target::Folder { folder, askers } => {
            let scope = Scope { places: Some(checkouts::places(store, folder).await?), since };
            // Here and below, one more than is shown tells whether there are more.
            let ids = work::latest_sessions(store, &scope, askers, MAX_SESSIONS + 1).await?;
            (scope, ids, TURNS_OF_EACH)
        }
        Target::Session(typed) => (
            Scope { since, ..Scope::default() },
            vec![sessions::resolve(store, typed).await?],
            TURNS_OF_ONE,
        ),
    };
    let mut has_more = ids.len() > MAX_SESSIONS;
    ids.truncate(MAX_SESSIONS);

    let mut sessions = Vec::new();
    for id in &ids {
        let mut last = work::last_turns(store, &scope, id, depth + 1).await?;
        has_more |= last.len() > depth;
        last.truncate(depth);
        sessions.extend(of_session(store, id, last).await?);
    }
    Ok(markdown::write(sessions, has_more))
}

/// The tasks that a session's agent has yet to do.
pub async fn open_tasks(store: &Store, session: &str) -> Result<Vec<String>> {
    Ok(progress::open_tasks(with_landmarks(store, session, &[Kind::Task]).await?.iter()))
}

/// `last` are its last turns, newest first.
async fn of_session(store: &Store, id: &str, last: Vec<EndedTurn>) -> Result<Option<SessionRecap>> {
    let Some(ending) = last.first().map(|it| Ending::of(it, Utc::now())) else { return Ok(None) };
    let mut turns = last.into_iter().rev().map(|it| it.turn).collect_vec();
    let delegated = work::delegated(store, &turns[0]).await?;
    for turn in &mut turns {
        let theirs =
            delegated.iter().filter(|it| it.credited_turn == turn.id).flat_map(|it| &it.files);
        turn.files = turn.files.iter().chain(theirs).unique().cloned().collect();
    }
    let keys = turns.iter().map(|turn| turn.key).tail(TURNS_OF_A_FAILURE).collect_vec();
    let mut recent = in_order(store, &keys).await?;
    let (plan, failure) = {
        let events = recent.iter().flatten().collect_vec();
        let plan = events.iter().rfind(|event| event.kind == Kind::Plan);
        (plan.map(|plan| plan.text.clone()), progress::standing_failure(&events).cloned())
    };
    let results = with_landmarks(store, id, &[Kind::Commit, Kind::PullRequest]).await?;
    let pull_requests = results.iter().filter(|event| event.kind == Kind::PullRequest);
    let requests = work::requests(store, id).await?;
    Ok(Some(SessionRecap {
        title: sessions::get(store, id).await?.and_then(|session| session.title),
        goal: progress::goal(&requests).unwrap_or(&turns[0].prompt).to_owned(),
        corrections: progress::corrections(&requests).into_iter().map(str::to_owned).collect(),
        open_tasks: open_tasks(store, id).await?,
        commits: progress::commits(results.iter()),
        pull_requests: pull_requests.map(|event| event.text.clone()).unique().collect(),
        last_events: recent.pop().unwrap_or_default(),
        turns,
        ending,
        plan,
        failure,
    }))
}

/// The events of a session's latest turns that have one of these kinds.
async fn with_landmarks(store: &Store, session: &str, kinds: &[Kind]) -> Result<Vec<Event>> {
    let turns = landmarks::turns_with(store, session, kinds, MAX_LANDMARK_TURNS).await?;
    Ok(in_order(store, &turns).await?.concat())
}

async fn in_order(store: &Store, turns: &[Key]) -> Result<Vec<Vec<Event>>> {
    let mut events = events::of_turns(store, turns).await?;
    Ok(turns.iter().map(|key| events.remove(key).unwrap_or_default()).collect())
}
