//! What a model is shown of a turn, and of those before it.

use std::{collections::HashSet, iter};

use anyhow::Result;
use itertools::Itertools;
use stillroom::text::cut_middle;

use crate::{
    model::tasks::{self, Exchange},
    privacy::Blocklist,
    store::{
        Store,
        history::turns::{self, StoredTurn},
    },
};

// What a person says settles more than what the agent answers, so it gets more room.
const USER_BYTES: usize = 6_000;
const ASSISTANT_BYTES: usize = 2_000;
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
    /// Without its id and subject.
    pub view: tasks::Turn,
    /// Its earlier turns if a split puts it first in a call, away from those above it.
    pub earlier_if_first: Vec<Exchange>,
}

impl Shown<'_> {
    pub fn size(&self) -> usize {
        let earlier: usize = self.view.earlier.iter().map(size).sum();
        earlier + self.view.user.len() + self.view.assistant.len()
    }
}

/// Cuts turns to size, and adds those just before them.
pub async fn show<'t>(
    store: &Store,
    turns: &[&'t StoredTurn],
    window: Window,
) -> Result<Vec<Shown<'t>>> {
    let (count, seen, older_room) = match window {
        Window::Near(count) => (count, turns.iter().map(|turn| &turn.id).collect(), EARLIER_BYTES),
        Window::Wide(count) => (count, HashSet::new(), PROPOSAL_BYTES),
    };
    let forgotten = Blocklist::forgotten(store).await?;
    let mut shown = Vec::new();
    for &turn in turns {
        let mut before = turns::before(store, turn.key, count).await?;
        before.retain(|it| !forgotten.blocks(&it.into()));
        let rooms = iter::once(PROPOSAL_BYTES).chain(iter::repeat(older_room));
        let earlier =
            before.iter().rev().zip(rooms).map(|(it, room)| exchange(it, EARLIER_BYTES, room));
        let fitting = earlier.scan(WINDOW_BYTES, |left, it| {
            *left = left.checked_sub(size(&it))?;
            Some(it)
        });
        let mut earlier_if_first = fitting.collect_vec();
        earlier_if_first.reverse();
        let unseen = before.iter().rev().take_while(|it| !seen.contains(&it.id)).count();
        let earlier = earlier_if_first[earlier_if_first.len().saturating_sub(unseen)..].to_vec();
        let Exchange { user, assistant } = exchange(turn, USER_BYTES, ASSISTANT_BYTES);
        let view = tasks::Turn { earlier, user, assistant, ..Default::default() };
        shown.push(Shown { turn, view, earlier_if_first });
    }
    Ok(shown)
}

/// Answers to the agent's questions are where many decisions are made.
pub fn user_words(turn: &StoredTurn) -> String {
    iter::once(&turn.prompt).chain(&turn.inputs).join("\n\n")
}

fn exchange(turn: &StoredTurn, user_bytes: usize, assistant_bytes: usize) -> Exchange {
    Exchange {
        user: cut_middle(&user_words(turn), user_bytes).into_owned(),
        assistant: cut_middle(turn.answer.as_deref().unwrap_or_default(), assistant_bytes)
            .into_owned(),
    }
}

fn size(exchange: &Exchange) -> usize {
    exchange.user.len() + exchange.assistant.len()
}
