//! A session as the writer and the reviewer see it. Pure.

use std::path::Path;

use itertools::Itertools;
use serde_json::{Value, json};
use stillroom::text::{cut_end, cut_middle};

use crate::logs::{Event, Kind, TurnSummary};

/// For all turns together. A longer session is shortened evenly, so that no turn is left out.
const SESSION_BYTES: usize = 160_000;
const MIN_TEXT_BYTES: usize = 200;
const MAX_ITEMS: usize = 20;
const COMMAND_BYTES: usize = 160;
const FAILURE_BYTES: usize = 400;

/// What a capture needs of a turn. It is redacted.
pub struct Exchange {
    /// The feedstock id.
    pub id: String,
    pub answer: Option<String>,
    prompt: String,
    inputs: Vec<String>,
    files: Vec<String>,
    commands: Vec<String>,
    /// Each call that failed, with its error.
    failures: Vec<String>,
}

impl Exchange {
    pub fn of(id: String, events: &[Event]) -> Self {
        let TurnSummary { prompt, answer, inputs, files, commands, .. } = TurnSummary::of(events);
        let [inputs, files, commands] =
            [inputs, files, commands].map(|texts| texts.into_iter().map_into().collect());
        let failures = events.iter().filter(|event| event.kind == Kind::Failure);
        let failure =
            |it: &Event| format!("{}: {}", it.subject, cut_middle(&it.text, FAILURE_BYTES));
        Self {
            id,
            answer: answer.map(str::to_owned),
            prompt: prompt.to_owned(),
            inputs,
            files,
            commands,
            failures: failures.map(failure).unique().take(MAX_ITEMS).collect(),
        }
    }
}

pub fn describe(turns: &[Exchange], root: &Path) -> Value {
    let lists = |turn: &Exchange| {
        let file = |file: &String| {
            Path::new(file).strip_prefix(root).map_or(file.clone(), |it| it.display().to_string())
        };
        let commands = turn.commands.iter().unique().map(|it| cut_end(it, COMMAND_BYTES));
        let files = turn.files.iter().map(file).take(MAX_ITEMS).join("\n");
        [files, commands.take(MAX_ITEMS).join("\n")]
    };
    let texts = |turn: &Exchange| {
        let [files, commands] = lists(turn);
        let answer = turn.answer.clone().unwrap_or_default();
        [
            turn.prompt.clone(),
            turn.inputs.join("\n"),
            answer,
            files,
            commands,
            turn.failures.join("\n"),
        ]
    };
    let texts = turns.iter().map(texts).collect_vec();
    let cap = share(texts.iter().flatten().map(String::len).collect(), SESSION_BYTES);
    let turn = |texts: &[String; 6]| {
        let named = ["user", "interjections", "assistant", "files", "commands", "failures"]
            .into_iter()
            .zip(texts);
        let present = named.filter(|(_, text)| !text.is_empty());
        present.map(|(key, text)| (key, json!(cut_middle(text, cap)))).collect::<Value>()
    };
    texts.iter().map(turn).collect()
}

/// The longest that a text may be for all to fit. What short ones leave goes to the long ones.
fn share(mut lengths: Vec<usize>, mut room: usize) -> usize {
    lengths.sort_unstable();
    for (index, &length) in lengths.iter().enumerate() {
        let even = room / (lengths.len() - index);
        if length > even {
            return even.max(MIN_TEXT_BYTES);
        }
        room -= length;
    }
    usize::MAX
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_texts_share_what_short_ones_leave() {
        assert_eq!(share(vec![9000, 100, 5000, 0], 2100), 1000);
        assert_eq!(share(vec![1000, 1100], 2100), usize::MAX);
    }
}
