//! What a model is shown of a turn, and of those before it.

use std::{borrow::Cow, collections::HashSet, iter, sync::LazyLock};

use anyhow::Result;
use itertools::Itertools;
use regex::{Captures, Regex};
use stillroom::text::{cut_end, cut_middle};

use super::Phase;
use crate::{
    knowledge::Knowledge,
    logs::{Event, Kind},
    model::tasks::{self, Exchange, FailedCall},
    privacy::Blocklist,
    store::{
        Store,
        history::{
            events,
            turns::{self, StoredTurn},
        },
    },
};

// A summary needs only the request and the outcome.
const DRAFT_USER_BYTES: usize = 600;
const DRAFT_REPLY_BYTES: usize = 450;
// What a person says settles more than what the agent answers, so it gets more room.
const MESSAGE_BYTES: usize = 4_000;
const USER_BYTES: usize = 12_000;
const REPLY_BYTES: usize = 900;
/// A longer block is a listing or a log, not a command or a rule.
const CODE_BLOCK_BYTES: usize = 300;

const MAX_FAILURES: usize = 5;
const MAX_COMMITS: usize = 8;
const COMMAND_BYTES: usize = 160;
const ERROR_BYTES: usize = 300;
const REMARK_BYTES: usize = 300;

const EARLIER_BYTES: usize = 300;
/// The answer just before a turn holds the proposal that "yes, do that" accepts.
const PROPOSAL_BYTES: usize = 1_200;
/// Bounds a request whatever number of turns the config allows.
const WINDOW_BYTES: usize = 36_000;

/// How far back a model may look from a turn.
#[derive(Clone, Copy)]
pub enum Window {
    /// Up to this many turns, in brief, and only those that the batch does not hold anyway.
    Near(usize),
    /// Up to this many, any of which may hold the proposal. A model has to ask for it.
    Wide(usize),
}

pub struct Shown<'a> {
    pub turn: &'a StoredTurn,
    /// Without its id, session and subject.
    pub view: tasks::Turn,
    /// Its earlier turns if a split puts it first in a call, away from those above it.
    pub earlier_if_first: Vec<Exchange>,
}

impl Shown<'_> {
    pub fn size(&self) -> usize {
        json_size(&self.view)
    }
}

/// Cuts turns to size, and adds those just before them.
pub async fn show<'t>(
    knowledge: &Knowledge,
    turns: &[&'t StoredTurn],
    phase: Phase,
    window: Window,
) -> Result<Vec<Shown<'t>>> {
    let (count, seen, older_room) = match window {
        Window::Near(count) => (count, turns.iter().map(|turn| &turn.id).collect(), EARLIER_BYTES),
        Window::Wide(count) => (count, HashSet::new(), PROPOSAL_BYTES),
    };
    let (store, config) = (&knowledge.store, knowledge.config.current());
    let blocklist = Blocklist::load(store, &config.privacy).await?;
    let mut shown = Vec::new();
    for &turn in turns {
        let mut before = turns::before(store, turn.key, count).await?;
        before.retain(|it| !it.rewound && !blocklist.blocks(&it.into()));
        let rooms = iter::once(PROPOSAL_BYTES).chain(iter::repeat(older_room));
        let earlier =
            before.iter().rev().zip(rooms).map(|(it, room)| exchange(it, EARLIER_BYTES, room));
        let fitting = earlier.scan(WINDOW_BYTES, |left, it| {
            *left = left.checked_sub(json_size(&it))?;
            Some(it)
        });
        let mut earlier_if_first = fitting.collect_vec();
        earlier_if_first.reverse();
        let unseen = before.iter().rev().take_while(|it| !seen.contains(&it.id)).count();
        let earlier = earlier_if_first[earlier_if_first.len().saturating_sub(unseen)..].to_vec();
        let view = match phase {
            Phase::Draft => in_brief(turn),
            Phase::Extract => in_full(store, turn).await?,
        };
        shown.push(Shown { turn, view: tasks::Turn { earlier, ..view }, earlier_if_first });
    }
    Ok(shown)
}

fn in_brief(turn: &StoredTurn) -> tasks::Turn {
    let Exchange { user, assistant } = exchange(turn, DRAFT_USER_BYTES, DRAFT_REPLY_BYTES);
    tasks::Turn { user, assistant, ..Default::default() }
}

pub async fn in_full(store: &Store, turn: &StoredTurn) -> Result<tasks::Turn> {
    let events = events::of_turns(store, &[turn.key]).await?.remove(&turn.key).unwrap_or_default();
    let answer = turn.answer.as_deref().unwrap_or_default();
    let typed = messages(turn).map(|message| shorten(message, MESSAGE_BYTES)).join("\n\n");
    let commits = events.iter().filter(|it| it.kind == Kind::Commit && !it.text.is_empty());
    let commits = commits.map(|it| cut_end(&it.text, COMMAND_BYTES).into_owned());
    Ok(tasks::Turn {
        date: Some(turn.at.date_naive()),
        user: cut_middle(&typed, USER_BYTES).into_owned(),
        failures: failures(&events, answer),
        assistant: shorten(answer, REPLY_BYTES),
        commits: commits.unique().take(MAX_COMMITS).collect(),
        ..Default::default()
    })
}

/// All that the person typed. Answers to the agent's questions are where many decisions are made.
pub fn messages(turn: &StoredTurn) -> impl Iterator<Item = &String> {
    iter::once(&turn.prompt).chain(&turn.inputs)
}

fn exchange(turn: &StoredTurn, user_bytes: usize, assistant_bytes: usize) -> Exchange {
    Exchange {
        user: shorten(&messages(turn).join("\n\n"), user_bytes),
        assistant: shorten(turn.answer.as_deref().unwrap_or_default(), assistant_bytes),
    }
}

/// A turn's failed calls, each with what the agent said and ran before the next one failed.
fn failures(events: &[Event], answer: &str) -> Vec<FailedCall> {
    let of_kind = |kind| events.iter().filter(move |it| it.kind == kind);
    let is_command = |failure: &Event| of_kind(Kind::Command).any(|run| is_of(failure, run));
    let has_failed = |run: &Event| of_kind(Kind::Failure).any(|failure| is_of(failure, run));
    let failed = events.iter().enumerate().filter(|(_, it)| it.kind == Kind::Failure);
    let failed = failed.map(|(at, failure)| {
        let next = events[at + 1..].iter().take_while(|it| it.kind != Kind::Failure);
        let remarks = next.clone().filter(|it| it.kind == Kind::Reply && it.text != answer);
        let mut commands = next.filter(|it| it.kind == Kind::Command);
        // The same command again tells that something between the two was the remedy.
        let passed = commands.find(|run| is_of(failure, run) || !has_failed(run));
        let call = FailedCall {
            call: cut_end(&failure.subject, COMMAND_BYTES).into_owned(),
            error: cut_middle(&failure.text, ERROR_BYTES).into_owned(),
            remarks: remarks.take(2).map(|it| shorten(&it.text, REMARK_BYTES)).collect(),
            next_command: passed.map(|it| cut_end(&it.text, COMMAND_BYTES).into_owned()),
        };
        (at, is_command(failure), call)
    });
    // If a tool other than the shell fails and the agent says nothing of it, it was trivial, like
    // an edit that did not match.
    let telling = failed.filter(|(_, is_command, call)| *is_command || !call.remarks.is_empty());
    let ranked = telling.sorted_by_key(|(_, is_command, it)| (it.remarks.is_empty(), !is_command));
    let kept = ranked.unique_by(|(.., call)| call.error.clone()).take(MAX_FAILURES);
    kept.sorted_by_key(|(at, ..)| *at).map(|(.., call)| call).collect()
}

/// A failure names its command, or only the start of a long one.
fn is_of(failure: &Event, command: &Event) -> bool {
    let start = failure.subject.strip_suffix('…');
    start.map_or(command.text == failure.subject, |start| command.text.starts_with(start))
}

/// Cuts a text to size. Its long code blocks go first.
fn shorten(text: &str, bytes: usize) -> String {
    let text = if text.len() > bytes { without_long_code(text) } else { text.into() };
    cut_middle(&text, bytes).into_owned()
}

pub fn without_long_code(text: &str) -> Cow<'_, str> {
    static BLOCK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?s)```.*?```").expect("the pattern is valid"));
    BLOCK.replace_all(text, |block: &Captures| {
        if block[0].len() > CODE_BLOCK_BYTES { "[…]" } else { &block[0] }.to_owned()
    })
}

pub fn json_size(value: &impl serde::Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn event(kind: Kind, subject: &str, text: &str) -> Event {
        Event { kind, line: 0, at: None, subject: subject.into(), text: text.into() }
    }

    #[test]
    fn a_failure_comes_with_what_followed_it_and_a_silent_slip_does_not_come() {
        let events = [
            event(Kind::Failure, "Edit", "no such text"),
            event(Kind::Command, "", "make test"),
            event(Kind::Failure, "make test", "connection refused"),
            event(Kind::Reply, "", "Redis is down."),
            event(Kind::Command, "", "make redis test"),
            event(Kind::Reply, "", "Done."),
        ];
        let [failure] = failures(&events, "Done.").try_into().unwrap();
        assert_eq!(failure.call, "make test");
        assert_eq!(failure.remarks, ["Redis is down."]);
        assert_eq!(failure.next_command.as_deref(), Some("make redis test"));
    }

    #[test]
    fn a_listing_gives_way_to_the_words_around_it() {
        let listing = format!("```\n{}```", "line\n".repeat(100));
        let text = format!("{listing} Run ```make```, never cargo. {listing}");
        assert_eq!(shorten(&text, 100), "[…] Run ```make```, never cargo. […]");
    }
}
