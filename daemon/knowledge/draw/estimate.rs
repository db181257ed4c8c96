//! Sizes a draw without making it.

use std::num::NonZero;

use anyhow::Result;
use itertools::Itertools;

use super::{
    Phase, Selection, plan,
    prior_context::PriorContext,
    subjects::{self, TurnSubjects},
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

    fn add_call(&mut self, turns: &[Shown], other_bytes: usize) {
        let bytes: usize = turns.iter().map(Shown::size).sum();
        self.calls += 1;
        self.tokens += u64::from(model::tokens_for(other_bytes + bytes));
    }
}

impl Knowledge {
    /// Calls no model, and adds nothing to the vault.
    pub async fn estimate_draw(&self, selection: Selection) -> Result<Estimate> {
        let (vault, config) = (self.vault(), self.config.current());
        let ids = self.choose_turns(&vault, selection, false).await?.ids;
        let masters = vault.masters().await?;
        let unwritten = if masters.types.is_empty() { DEFAULT_MASTERS_BYTES } else { 0 };
        let draft = Draft { types: request::types_in_brief(&masters), turns: Vec::new() };
        let extract = Extract {
            types: request::types(&masters),
            subjects: masters.subjects.values().map(request::subject).collect(),
            guides: vault.guides("knowledge").await?,
            guidance: Vec::new(),
            asked_before: Vec::new(),
            turns: Vec::new(),
        };
        let draft_bytes = unwritten + model::request_bytes(&config.llm, &draft);
        let extract_bytes = unwritten + model::request_bytes(&config.llm, &extract);

        let mut estimate = Estimate {
            turns: ids.len() as u64,
            daily_tokens: NonZero::new(config.llm.daily_tokens),
            ..Estimate::default()
        };
        let (store, selected) = (&self.store, ids.iter().collect());
        let places =
            TurnSubjects::new(subjects::group_by_place(store, &vault, &ids).await?, &masters);
        let window = Window::Near(config.draw.context_turns);
        for ids in plan::batches(store, &places, &ids).await? {
            let turns = turns::by_ids(store, &ids).await?;
            let fresh = turns.iter().filter(|turn| turn.drafted_at.is_none()).collect_vec();
            let shown = view::show(self, &fresh, Phase::Draft, window).await?;
            for call in plan::calls(&shown, Phase::Draft) {
                estimate.add_call(call, draft_bytes);
            }
            let shown =
                view::show(self, &turns.iter().collect_vec(), Phase::Extract, window).await?;
            let prior_context = PriorContext::gather(self, &places, &shown, &selected).await?;
            for call in plan::calls(&shown, Phase::Extract) {
                estimate.add_call(call, extract_bytes + prior_context.size());
            }
        }
        Ok(estimate)
    }
}
