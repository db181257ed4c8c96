//! Sizes a draw without making it.

use std::num::NonZero;

use anyhow::Result;
use itertools::Itertools;

use super::{
    Selection, TURNS_PER_BATCH,
    view::{self, Shown, Window},
};
use crate::{
    knowledge::{Knowledge, stage::request},
    model::{
        self,
        tasks::{Draft, Extract},
    },
    store::history::turns,
};

/// Only a draft tells which turns are read again for claims. One in this many is assumed.
const TURNS_PER_EXTRACTED: usize = 4;
/// The default types and guides, which a vault has only after its first draw.
const DEFAULT_MASTERS_BYTES: usize = 3_000;

#[derive(Default)]
pub struct Estimate {
    pub turns: u64,
    pub calls: u64,
    pub tokens: u64,
    /// The cap, if there is one.
    pub daily_tokens: Option<NonZero<u64>>,
}

impl Estimate {
    /// How many days' budgets the draw would take.
    pub fn days(&self) -> Option<u64> {
        self.daily_tokens.map(|cap| self.tokens.div_ceil(cap.get()))
    }

    fn add_calls(&mut self, turns: &[&Shown], fixed_bytes: usize) {
        for batch in request::batches(turns, TURNS_PER_BATCH, |it| it.size()) {
            let bytes: usize = batch.iter().map(|it| it.size()).sum();
            self.calls += 1;
            self.tokens += u64::from(model::tokens_for(fixed_bytes + bytes));
        }
    }
}

impl Knowledge {
    /// Calls no model, and adds nothing to the vault.
    pub async fn estimate_draw(&self, selection: Selection) -> Result<Estimate> {
        let (vault, config) = (self.vault(), self.config.current());
        let ids = self.choose_turns(&vault, selection).await?.ids;
        let masters = vault.masters().await?;
        let unwritten = if masters.types.is_empty() { DEFAULT_MASTERS_BYTES } else { 0 };
        let draft = Draft { types: request::types(&masters), turns: Vec::new() };
        let extract = Extract {
            types: request::types(&masters),
            subjects: masters.subjects.values().map(request::subject).collect(),
            guides: vault.guides("knowledge").await?,
            turns: Vec::new(),
        };
        let draft_bytes = unwritten + model::request_bytes(&config.llm, &draft);
        let extract_bytes = unwritten + model::request_bytes(&config.llm, &extract);

        let mut estimate = Estimate {
            turns: ids.len() as u64,
            daily_tokens: NonZero::new(config.llm.daily_tokens),
            ..Estimate::default()
        };
        for ids in ids.chunks(TURNS_PER_BATCH) {
            let turns = turns::by_ids(&self.store, ids).await?;
            let window = Window::Near(config.draw.context_turns);
            let shown = view::show(&self.store, &turns.iter().collect_vec(), window).await?;
            let (fresh, mut to_extract): (Vec<_>, Vec<_>) =
                shown.iter().partition(|it| it.turn.drafted_at.is_none());
            to_extract.extend(fresh.iter().step_by(TURNS_PER_EXTRACTED));
            estimate.add_calls(&fresh, draft_bytes);
            estimate.add_calls(&to_extract, extract_bytes);
        }
        Ok(estimate)
    }
}
