//! The text that is embedded. Time grows with its length, and a small model reads little anyway.

use itertools::Itertools;
use stillroom::text::{cut_end, cut_middle};

use crate::{
    search::note::{Entry, Kind},
    store::history::turns::StoredTurn,
};

const QUERY_BYTES: usize = 300;
const SUMMARY_BYTES: usize = 400;
const PROMPT_BYTES: usize = 600;
const PASSAGE_BYTES: usize = 1500;

pub fn of_query(text: &str) -> String {
    cut_middle(text, QUERY_BYTES).into_owned()
}

/// A claim's title is its statement, which its evidence would only blur.
pub fn of_note(kind: Kind, Entry { title, body, .. }: &Entry) -> String {
    let body = if kind == Kind::Claim { "" } else { body };
    cut_end(format!("{title}\n{body}").trim_end(), PASSAGE_BYTES).into_owned()
}

/// A long message leaves room for the start of its answer.
pub fn of_turn(turn: &StoredTurn) -> String {
    let parts = [
        cut_end(&turn.summary, SUMMARY_BYTES),
        cut_middle(&turn.prompt, PROMPT_BYTES),
        cut_end(turn.answer.as_deref().unwrap_or_default(), PASSAGE_BYTES),
    ];
    cut_end(&parts.iter().filter(|part| !part.is_empty()).join("\n"), PASSAGE_BYTES).into_owned()
}
