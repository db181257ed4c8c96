//! `show --raw`: a turn's whole dialogue, in pages small enough for an agent to read.

use std::{mem, num::NonZeroU32};

use anyhow::{Result, bail};
use serde_json::{Value, json};
use stillroom::{text::counted, v1::Turn};

use super::turns;
use crate::output::{Report, layout::Page};

const PAGE_BYTES: usize = 12_000;

/// A role, and some or all of what it said.
type Message<'a> = (&'static str, &'a str);

pub struct RawPage<'a> {
    turn: &'a Turn,
    number: usize,
    total: usize,
    messages: Vec<Message<'a>>,
}

impl<'a> RawPage<'a> {
    pub fn of(turn: &'a Turn, number: NonZeroU32) -> Result<Self> {
        let Some(dialogue) = &turn.dialogue else {
            bail!(
                "the log that {} came from is not on this machine. \
                 Leave out --raw to see its summary.",
                turn.id
            );
        };
        let mut messages = vec![("user", dialogue.user.as_str())];
        messages.extend(dialogue.in_turn_input.iter().map(|input| ("user", input.as_str())));
        messages.push(("assistant", dialogue.assistant()));

        let pages = paginate(messages, PAGE_BYTES);
        let (number, total) = (number.get() as usize, pages.len());
        let Some(messages) = pages.into_iter().nth(number - 1) else {
            bail!("there is no page {number}: this turn has {}", counted(total as u64, "page"));
        };
        Ok(Self { turn, number, total, messages })
    }
}

impl Report for RawPage<'_> {
    fn json(&self) -> Value {
        let message = |&(role, content): &Message| json!({ "role": role, "content": content });
        json!({
            "feedstock_id": self.turn.id,
            "turn_id": self.turn.turn_id,
            "page": self.number,
            "total_pages": self.total,
            "has_more": self.number < self.total,
            "messages": self.messages.iter().map(message).collect::<Value>(),
        })
    }

    fn text(&self, page: &mut Page) {
        turns::heading(page, self.turn);
        for &(role, content) in &self.messages {
            page.gap();
            page.section(if role == "user" { "User" } else { "Assistant" }, content);
        }
        let Self { number, total, .. } = self;
        if number < total {
            page.hint(format!("Page {number} of {total}. Go on with --page {}.", number + 1));
        }
    }
}

/// Fills pages of `capacity` bytes, splitting messages between characters. There is always a page.
fn paginate(messages: Vec<Message<'_>>, capacity: usize) -> Vec<Vec<Message<'_>>> {
    debug_assert!(capacity >= 4, "a page must hold any one character");
    let (mut pages, mut page, mut room) = (Vec::new(), Vec::new(), capacity);
    for (role, mut rest) in messages {
        while !rest.is_empty() {
            let (fitting, left) = rest.split_at(rest.floor_char_boundary(room));
            if fitting.is_empty() {
                pages.push(mem::take(&mut page));
                room = capacity;
            } else {
                page.push((role, fitting));
                room -= fitting.len();
            }
            rest = left;
        }
    }
    pages.push(page);
    pages
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_continues_on_the_next_page() {
        assert_eq!(
            paginate(vec![("user", "ab"), ("assistant", "金額は")], 6),
            [vec![("user", "ab"), ("assistant", "金")], vec![("assistant", "額は")]]
        );
    }

    #[test]
    fn a_full_page_is_not_followed_by_an_empty_one() {
        assert_eq!(paginate(vec![("user", "abcd"), ("assistant", "")], 4), [[("user", "abcd")]]);
    }
}
