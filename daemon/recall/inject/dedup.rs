//! Remembers what each context holds, so that nothing is given to it twice.
//!
//! Hooks come in bursts and must not wait for the database's writer. So the recent contexts are
//! kept in memory, which decides, and changes are saved a moment later.

use std::{
    collections::HashSet,
    mem,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use anyhow::Result;
use chrono::Utc;
use indexmap::IndexMap;
use tokio::sync::{self, Notify};
use tokio_util::sync::CancellationToken;

use super::HookCaller;
use crate::{
    config::ConfigFile,
    privacy::Blocklist,
    store::{
        Store,
        knowledge::injections::{self, Change, Delivery, Item, Occasion, Thread},
    },
};

const MAX_CONTEXTS: usize = 128;
/// How long changes are gathered before they are saved.
const GATHERING: Duration = Duration::from_millis(200);

pub struct Dedup {
    store: Store,
    config: Arc<ConfigFile>,
    state: Mutex<State>,
    has_unsaved: Notify,
    /// Held while changes are saved, to keep them in order.
    saving: sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    /// The least recently used first.
    contexts: IndexMap<Thread, Context>,
    unsaved: Vec<Change>,
}

#[derive(Default)]
struct Context {
    editions: HashSet<i64>,
    /// Nothing has happened since a start that followed a compaction.
    is_just_compacted: bool,
}

impl Dedup {
    pub fn new(store: Store, config: Arc<ConfigFile>) -> Self {
        let (state, has_unsaved, saving) = Default::default();
        Self { store, config, state, has_unsaved, saving }
    }

    /// Gets a thread's context ready for [`Self::admit`].
    pub async fn open(&self, thread: &Thread) -> Result<()> {
        let is_known = self.state().contexts.contains_key(thread);
        let saved = if is_known {
            Vec::new()
        } else {
            injections::editions_in_context(&self.store, thread).await?
        };
        let mut state = self.state();
        let context = state.context(thread);
        context.editions.extend(saved);
        context.is_just_compacted = false;
        Ok(())
    }

    /// Begins a thread's context afresh.
    pub fn restart(&self, thread: &Thread, is_after_compaction: bool) {
        let mut state = self.state();
        *state.context(thread) =
            Context { is_just_compacted: is_after_compaction, ..Context::default() };
        state.unsaved.push(Change::Emptied(thread.clone()));
        self.has_unsaved.notify_one();
    }

    /// An agent may report a compaction after the session start that followed it. What that start
    /// gave is still in the context.
    pub fn compacted(&self, thread: &Thread) {
        let is_known = mem::take(&mut self.state().context(thread).is_just_compacted);
        if !is_known {
            self.restart(thread, false);
        }
    }

    /// Has `compose` pick among what the context does not hold, and records the items that it
    /// returns. Two hooks at once cannot both pick one item.
    pub fn admit<T>(
        &self,
        caller: &HookCaller,
        occasion: Occasion,
        compose: impl FnOnce(&dyn Fn(&Item) -> bool) -> (T, Vec<Item>),
    ) -> T {
        let mut state = self.state();
        let mut nameless = HashSet::new();
        let given = match caller.thread.session.as_str() {
            "" => &mut nameless,
            _ => &mut state.context(&caller.thread).editions,
        };
        let (composed, mut items) = compose(&|item| !given.contains(&item.edition));
        items.retain(|item| given.insert(item.edition));
        if !items.is_empty() {
            let (thread, cwd) = (caller.thread.clone(), caller.cwd.to_string_lossy().into_owned());
            let delivery = Delivery { thread, cwd, at: Utc::now(), occasion, items };
            state.unsaved.push(Change::Given(delivery));
            self.has_unsaved.notify_one();
        }
        composed
    }

    /// Saves changes as they come, and the last ones once `stop` is cancelled.
    pub async fn keep_saving(&self, stop: CancellationToken) {
        let mut goes_on = true;
        while goes_on {
            let gathered = async {
                self.has_unsaved.notified().await;
                tokio::time::sleep(GATHERING).await;
            };
            goes_on = stop.run_until_cancelled(gathered).await.is_some();
            if let Err(error) = self.save().await {
                tracing::warn!("cannot record what sessions were given: {error:#}");
            }
        }
    }

    pub async fn save(&self) -> Result<()> {
        let _saving = self.saving.lock().await;
        let mut changes = mem::take(&mut self.state().unsaved);
        if !changes.is_empty() {
            let blocklist = Blocklist::load(&self.store, &self.config.current().privacy).await?;
            blocklist.drop_blocked(&self.store, &mut changes).await?;
            injections::save(&self.store, &changes, Utc::now()).await?;
        }
        Ok(())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn context(&mut self, thread: &Thread) -> &mut Context {
        let known = self.contexts.shift_remove(thread);
        if self.contexts.len() >= MAX_CONTEXTS {
            self.contexts.shift_remove_index(0);
        }
        self.contexts.entry(thread.clone()).or_insert(known.unwrap_or_default())
    }
}
