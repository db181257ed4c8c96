//! The few approved claims that bear on a prompt. Usually there are none.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use anyhow::Result;
use indexmap::IndexMap;
use itertools::Itertools;
use tokio::{task::spawn_blocking, time::Instant};

use super::{HookCaller, Injector, text::ItemList};
use crate::{
    knowledge::active::{ActiveClaims, Candidate},
    logs::formats,
    redact::{MARK, redact},
    search::{
        relevance::{self, History, Prompt},
        vectors::Similarity,
    },
    store::{Store, knowledge::injections},
};

const MAX_CLAIMS: usize = 3;
/// If the prompt is not embedded by then, its words decide alone.
const EMBEDDING_TIMEOUT: Duration = Duration::from_millis(80);

const PROMPTS_IN_HISTORY: u32 = 1_000;
/// An older history is still used, while a new one is read.
const HISTORY_LASTS: Duration = Duration::from_secs(60);
const MAX_HISTORIES: usize = 8;

/// The prompt histories of the latest repositories, by main worktree.
#[derive(Default)]
pub struct Histories(Mutex<Cached>);

type Cached = HashMap<Option<String>, (Instant, Arc<History>)>;

impl Injector {
    pub(super) async fn relevant_to(
        &self,
        text: &str,
        caller: &HookCaller,
    ) -> Result<Vec<ItemList>> {
        if formats::is_from_a_machine(text) {
            return Ok(Vec::new());
        }
        // Some of its words are recorded, as the reason for a claim.
        let text = redact(text).replace(MARK, " ");
        let view = self.knowledge.view(&caller.cwd, true).await?;
        let by_subject = view.by_subject().await?;
        if by_subject.iter().all(|claims| claims.candidates.is_empty()) {
            return Ok(Vec::new());
        }
        let root = view.root().map(|root| root.to_string_lossy().into_owned());
        let history = self.histories.get(&self.store, root).await?;
        let prompt =
            Prompt::new(&text, &by_subject.iter().map(|it| it.index()).collect_vec(), &history);
        if prompt.is_empty() {
            return Ok(Vec::new());
        }
        let alike = self.vectors.claims_like(&text, Instant::now() + EMBEDDING_TIMEOUT).await;
        let reasons = pick(&prompt, &by_subject, &alike.unwrap_or_default());
        let entries = self.claim_items(&view, reasons, caller).await?;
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
    let is_close =
        |candidate: &Candidate| alike.get(&*candidate.id).is_some_and(relevance::is_close);
    let mut candidates = Vec::new();
    for claims in by_subject {
        // A claim can be close in meaning and share no word.
        let close = claims
            .candidates
            .iter()
            .take(if alike.is_empty() { 0 } else { usize::MAX })
            .positions(is_close);
        candidates.extend(
            claims.index().sharing(prompt).merge(close).dedup().map(|at| &claims.candidates[at]),
        );
    }
    let scored = candidates.into_iter().map(|it| (prompt.score(&it.terms, alike.get(&*it.id)), it));
    let with_reason = |it: &Candidate| (it.id.to_string(), prompt.reason(&it.terms));
    relevance::best(scored, MAX_CLAIMS).into_iter().map(with_reason).collect()
}

impl Histories {
    async fn get(self: &Arc<Self>, store: &Store, root: Option<String>) -> Result<Arc<History>> {
        let read = Arc::clone(self).read(store.clone(), root.clone());
        let cached = self.cached().get_mut(&root).map(|(read_at, history)| {
            let is_old = read_at.elapsed() > HISTORY_LASTS;
            if is_old {
                *read_at = Instant::now();
            }
            (is_old, Arc::clone(history))
        });
        let Some((is_old, history)) = cached else { return read.await };
        if is_old {
            // If this fails, the old history serves for another while.
            tokio::spawn(read);
        }
        Ok(history)
    }

    async fn read(self: Arc<Self>, store: Store, root: Option<String>) -> Result<Arc<History>> {
        let prompts =
            injections::latest_prompts(&store, root.as_deref(), PROMPTS_IN_HISTORY).await?;
        let history = Arc::new(spawn_blocking(move || History::new(&prompts)).await?);
        let mut cached = self.cached();
        if cached.len() >= MAX_HISTORIES && !cached.contains_key(&root) {
            cached.clear();
        }
        cached.insert(root, (Instant::now(), Arc::clone(&history)));
        Ok(history)
    }

    fn cached(&self) -> MutexGuard<'_, Cached> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
