//! The few approved claims that bear on a prompt. Usually there are none.

use std::{collections::HashMap, path::Path, sync::Arc, time::Duration};

use anyhow::Result;
use chrono::Utc;
use indexmap::IndexMap;
use itertools::Itertools;
use tokio::time::Instant;

use super::{
    Flow,
    text::{Entry, Part, STATEMENT_BYTES},
};
use crate::{
    knowledge::active::{Card, Stock, Vouched},
    redact::{MARK, redact},
    search::{
        relevance::{self, Prompt},
        vectors::Similarity,
    },
};

const MOST_CLAIMS: usize = 3;
/// If the prompt is not embedded by then, its words decide alone.
const MODEL_PATIENCE: Duration = Duration::from_millis(80);

impl Flow {
    pub(super) async fn bearing_on(&self, text: &str, cwd: &Path) -> Result<Vec<Part>> {
        // Some of its words are recorded, as the reason for a claim.
        let redacted = redact(text).replace(MARK, " ");
        let text = redacted.as_str();
        let outlook = self.knowledge.outlook(cwd).await?;
        let stocks = outlook.stocks().await?;
        let prompt = Prompt::new(text, &stocks.iter().map(|it| it.concordance()).collect_vec());
        if prompt.is_empty() || stocks.iter().all(|stock| stock.cards.is_empty()) {
            return Ok(Vec::new());
        }
        let alike = self.vectors.claims_like(text, Instant::now() + MODEL_PATIENCE).await;
        let reasons = pick(&prompt, &stocks, &alike.unwrap_or_default());
        let ids = reasons.keys().cloned().collect_vec();
        let entry = |Vouched { claim, is_stale }: &Vouched| {
            Entry::claim(claim, *is_stale, &reasons[&claim.id], STATEMENT_BYTES, Utc::now())
        };
        let entries = outlook.vouch(&ids).await?.iter().map(entry).collect();
        Ok(vec![Part { heading: "Approved claims that may bear on this prompt:".into(), entries }])
    }
}

/// The reason for each claim by its id, the best claim first.
fn pick(
    prompt: &Prompt<'_>,
    stocks: &[Arc<Stock>],
    alike: &HashMap<Arc<str>, Similarity>,
) -> IndexMap<String, String> {
    let score = |card: &Card| {
        prompt.score(&card.gist) + alike.get(&*card.id).map_or(0.0, relevance::by_meaning)
    };
    let reason = |card: &Card| {
        let reason = match prompt.shared_words(&card.gist).join(", ") {
            words if words.is_empty() => "it is close to the prompt in meaning".to_owned(),
            words => format!("it shares words with the prompt: {words}"),
        };
        (card.id.to_string(), reason)
    };
    let mut candidates = Vec::new();
    for stock in stocks {
        if alike.is_empty() {
            candidates.extend(stock.concordance().sharing(prompt).map(|at| &stock.cards[at]));
        } else {
            // A claim can be close in meaning and share no word.
            candidates.extend(&stock.cards);
        }
    }
    let scored = candidates.into_iter().map(|card| (score(card), card));
    relevance::best(scored, MOST_CLAIMS).into_iter().map(reason).collect()
}
