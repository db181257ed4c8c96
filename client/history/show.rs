//! `show`: all that happened in a turn, or with `--raw` its dialogue alone, in pages small enough
//! for an agent to read.

use std::{mem, num::NonZeroU32};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use stillroom::{
    text::counted,
    v1::{Event, GetTurnsRequest, Neighbour, Turn},
};

use super::{
    sessions,
    turn::{self, TurnView},
};
use crate::{
    client::Client,
    compat::{Tool, knowbrew},
    flags::count,
    knowledge::claims,
    output::{
        Encoder, Report, json,
        layout::{Page, accent, dim, plain},
        words,
    },
};

#[derive(Debug, clap::Args)]
pub struct Show {
    /// Ids of one kind, or the start of each (fs-1a2b3c4d, kn-1a2b3c4d)
    #[arg(value_name = "ID", required = true)]
    pub ids: Vec<String>,
    /// Print only the dialogue of one turn
    #[arg(long)]
    pub raw: bool,
    /// The page of a long turn
    #[arg(long, value_name = "N", value_parser = count, default_value = "1")]
    pub page: NonZeroU32,
    /// Add the dialogue of N turns before and after, up to 50
    #[arg(long, value_name = "N", default_value = "0", conflicts_with = "raw")]
    pub around: u32,
}

pub async fn run(client: &Client, args: Show) -> Result<()> {
    // A search lists several kinds of id, and a person should not have to know whose is which.
    if client.tool != Tool::Knowbrew && !args.raw {
        match &args.ids[..] {
            [id] if may_be_a_session(id) => return sessions::show(client, id.clone(), None).await,
            ids if ids.iter().all(|id| id.starts_with("kn-")) => {
                return claims::show(client, ids.to_vec()).await;
            }
            _ => {}
        }
    }
    ensure!(!args.raw || args.ids.len() == 1, "--raw shows one turn at a time. Give one id.");
    let request = GetTurnsRequest {
        ids: args.ids,
        page: if args.raw { 1 } else { args.page.get() },
        around: args.around,
    };
    let reply = client.connect().await?.history().get_turns(request).await?.into_inner();
    if !args.raw {
        return client.printer.print(&TurnPages {
            turns: reply.turns,
            page: args.page.get(),
            tool: client.tool,
        });
    }
    let turn = reply.turns.first().context("the daemon returned no turn")?;
    client.printer.print(&RawPage::of(turn, args.page)?)
}

/// Agents name their sessions as they like, so this is any id that is not of our own making.
fn may_be_a_session(id: &str) -> bool {
    id.len() >= 8 && !id.starts_with("fs-") && !id.starts_with("kn-")
}

/// The same page of some turns.
pub struct TurnPages {
    pub turns: Vec<Turn>,
    pub page: u32,
    pub tool: Tool,
}

impl TurnPages {
    /// The keys that `show` has beside knowbrew's.
    pub fn additions(&self, turn: &Turn) -> Value {
        let event = |event: &Event| {
            let event = json!({ "kind": event.kind, "subject": event.subject, "text": event.text });
            json::without_empty(event, &["subject", "text"])
        };
        let id = |neighbour: &Option<Neighbour>| json!(neighbour.as_ref().map(|it| &it.id));
        let line =
            |neighbour: &Option<Neighbour>| json!(neighbour.as_ref().map(|it| &it.first_line));
        let side = |turns: &[Turn]| json!(turns.iter().map(TurnView::of).collect::<Vec<_>>());
        let additions = json!({
            "previous": id(&turn.previous),
            "previous_line": line(&turn.previous),
            "next": id(&turn.next),
            "next_line": line(&turn.next),
            "branch": turn.branch,
            "started_by": turn.started_by,
            "rewound": turn.rewound,
            "input_tokens": turn.input_tokens,
            "output_tokens": turn.output_tokens,
            "page": self.page,
            "total_pages": turn.pages,
            "has_more": self.page < turn.pages,
            "events": turn.events.iter().map(event).collect::<Value>(),
            "before": side(&turn.before),
            "after": side(&turn.after),
        });
        json::without_empty(additions, &["before", "after"])
    }
}

impl Report for TurnPages {
    const ENCODE: Encoder = knowbrew::encode;

    fn json(&self) -> Value {
        let entry = |turn| match self.tool {
            Tool::Knowbrew => knowbrew::shown_turn(turn),
            _ => json::merged(knowbrew::shown_turn(turn), self.additions(turn)),
        };
        let mut reply = json!({ "feedstocks": self.turns.iter().map(entry).collect::<Value>() });
        if self.turns.len() == 1 && self.tool != Tool::Knowbrew {
            for key in ["previous", "next"] {
                reply[key] = reply["feedstocks"][0][key].clone();
            }
        }
        reply
    }

    fn text(&self, page: &mut Page) {
        let side = |page: &mut Page, turns: &[Turn]| {
            for turn in turns {
                page.gap();
                turn::dialogue(page, turn);
            }
        };
        for turn in &self.turns {
            side(page, &turn.before);
            page.gap();
            turn::heading(page, turn);
            page.fields([
                ("time", words::local_time(turn.time)),
                ("session", turn.session.clone()),
                ("folder", turn.cwd.clone()),
                ("branch", turn.branch.clone()),
            ]);
            page.gap();
            page.section("Summary", &turn.summary);
            turn.events.iter().for_each(|event| turn::event(page, event, &turn.cwd));
            if self.page < turn.pages {
                page.hint(format!(
                    "Page {} of {}. Go on with --page {}.",
                    self.page,
                    turn.pages,
                    self.page + 1
                ));
            }
            side(page, &turn.after);
            if turn.before.is_empty() && turn.after.is_empty() {
                neighbours(page, turn);
            }
        }
    }
}

fn neighbours(page: &mut Page, turn: &Turn) {
    // What the label and the id take.
    let room = page.width() - 23;
    let row = |(label, neighbour): (&str, &Option<Neighbour>)| {
        let Neighbour { id, first_line } = neighbour.as_ref()?;
        Some([dim(label), accent(words::short_id(id)), plain(first_line).cut(room)])
    };
    if turn.previous.is_some() || turn.next.is_some() {
        page.gap();
        page.table(
            [("previous", &turn.previous), ("next", &turn.next)].into_iter().filter_map(row),
        );
    }
}

pub const PAGE_BYTES: usize = 12_000;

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
    const ENCODE: Encoder = knowbrew::encode;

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
        turn::heading(page, self.turn);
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
pub fn paginate(messages: Vec<Message<'_>>, capacity: usize) -> Vec<Vec<Message<'_>>> {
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
