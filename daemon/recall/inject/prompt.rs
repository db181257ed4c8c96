//! The few approved claims that bear on a prompt. Usually there are none.

use std::{collections::HashMap, path::Path, sync::Arc, time::Duration};

use anyhow::Result;
use chrono::Utc;
use indexmap::IndexMap;
use itertools::Itertools;
use tokio::time::Instant;

use super::{
    Injector,
    text::{ItemList, ListItem, STATEMENT_BYTES},
};
use crate::{
    knowledge::active::{ActiveClaims, Candidate, CheckedClaim},
    redact::{MARK, redact},
    search::{
        relevance::{self, Prompt},
        vectors::Similarity,
    },
};

const MOST_CLAIMS: usize = 3;
/// If the prompt is not embedded by then, its words decide alone.
const EMBEDDING_TIMEOUT: Duration = Duration::from_millis(80);

impl Injector {
    pub(super) async fn relevant_to(&self, text: &str, cwd: &Path) -> Result<Vec<ItemList>> {
        // Some of its words are recorded, as the reason for a claim.
        let redacted = redact(text).replace(MARK, " ");
        let text = redacted.as_str();
        let view = self.knowledge.view(cwd).await?;
        let by_subject = view.by_subject().await?;
        let prompt = Prompt::new(text, &by_subject.iter().map(|it| it.concordance()).collect_vec());
        if prompt.is_empty() || by_subject.iter().all(|claims| claims.candidates.is_empty()) {
            return Ok(Vec::new());
        }
        let alike = self.vectors.claims_like(text, Instant::now() + EMBEDDING_TIMEOUT).await;
        let reasons = pick(&prompt, &by_subject, &alike.unwrap_or_default());
        let ids = reasons.keys().cloned().collect_vec();
        let entry = |CheckedClaim { claim, is_stale }: &CheckedClaim| {
            ListItem::claim(claim, *is_stale, &reasons[&claim.id], STATEMENT_BYTES, Utc::now())
        };
        let entries = view.still_active(&ids).await?.iter().map(entry).collect();
        Ok(vec![ItemList {
            heading: "Approved claims that may bear on this prompt:".into(),
            entries,
        }])
    }
}

/// The reason for each claim by its id, the best claim first.
fn pick(
    prompt: &Prompt<'_>,
    by_subject: &[Arc<ActiveClaims>],
    alike: &HashMap<Arc<str>, Similarity>,
) -> IndexMap<String, String> {
    let score = |candidate: &Candidate| {
        prompt.score(&candidate.gist) + alike.get(&*candidate.id).map_or(0.0, relevance::by_meaning)
    };
    let reason = |candidate: &Candidate| {
        let reason = match prompt.shared_words(&candidate.gist).join(", ") {
            words if words.is_empty() => "it is close to the prompt in meaning".to_owned(),
            words => format!("it shares words with the prompt: {words}"),
        };
        (candidate.id.to_string(), reason)
    };
    let mut candidates = Vec::new();
    for claims in by_subject {
        if alike.is_empty() {
            candidates
                .extend(claims.concordance().sharing(prompt).map(|at| &claims.candidates[at]));
        } else {
            // A claim can be close in meaning and share no word.
            candidates.extend(&claims.candidates);
        }
    }
    let scored = candidates.into_iter().map(|candidate| (score(candidate), candidate));
    relevance::best(scored, MOST_CLAIMS).into_iter().map(reason).collect()
}
