//! Gives a session what was learned: at its start, on a prompt, and on a file.
//!
//! Each hook has two halves. Gathering may have to catch up with the vault, so it runs as a task
//! that outlives a hook which gives up. Giving waits for nothing, so an item is only recorded as
//! given while the hook is still there to take it.

mod continuity;
mod dedup;
pub mod explain;
mod file;
mod prompt;
mod text;

use std::{collections::HashSet, path::PathBuf, sync::Arc};

use anyhow::Result;
use chrono::{TimeDelta, Utc};
use indexmap::IndexMap;
use itertools::Itertools;
use stillroom::{agents::Agent, text::counted, time::Time};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use self::{
    dedup::Dedup,
    text::{RenderedItem, STATEMENT_BYTES},
};
use super::Budget;
use crate::{
    almanac::Almanac,
    config::ConfigFile,
    knowledge::{
        Knowledge,
        active::{ClaimView, FolderView},
    },
    search::vectors::Vectors,
    store::{
        Store,
        knowledge::injections::{self, Occasion, Thread},
    },
};

pub(super) mod opening;

pub struct Injector {
    store: Store,
    config: Arc<ConfigFile>,
    knowledge: Arc<Knowledge>,
    almanac: Arc<Almanac>,
    vectors: Arc<Vectors>,
    dedup: Dedup,
    reminder: LastReviewReminder,
    histories: Arc<prompt::Histories>,
}

/// Who is asking.
#[derive(Clone)]
pub struct HookCaller {
    pub thread: Thread,
    pub cwd: PathBuf,
    /// Known only if the session's log lies in one of the sources.
    pub agent: Option<Agent>,
}

pub struct Start {
    pub source: StartReason,
    pub budget: Budget,
    /// The name that the agent knows us by.
    pub program: &'static str,
    /// Whether the hook can show the user a message.
    pub takes_notice: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StartReason {
    New,
    /// The context still holds what it was given.
    Resumed,
    Compacted,
}

#[derive(Default)]
pub struct Injection {
    /// For the model.
    pub context: String,
    /// For the user.
    pub notice: String,
}

impl Injector {
    pub fn new(
        store: Store,
        config: Arc<ConfigFile>,
        knowledge: Arc<Knowledge>,
        almanac: Arc<Almanac>,
        vectors: Arc<Vectors>,
    ) -> Self {
        let (dedup, reminder) =
            (Dedup::new(store.clone(), Arc::clone(&config)), LastReviewReminder::default());
        Self {
            store,
            config,
            knowledge,
            almanac,
            vectors,
            dedup,
            reminder,
            histories: Arc::default(),
        }
    }

    /// Records what is given, until `stop` is cancelled.
    pub async fn keep_records(self: Arc<Self>, stop: CancellationToken) -> Result<()> {
        self.dedup.keep_saving(stop).await;
        Ok(())
    }

    pub async fn start(self: &Arc<Self>, caller: &HookCaller, start: Start) -> Result<Injection> {
        match start.source {
            StartReason::Resumed => self.dedup.open(&caller.thread).await?,
            source => self.dedup.restart(&caller.thread, source == StartReason::Compacted),
        }
        let (switches, budget) = (self.config.current().context.clone(), start.budget.bytes());
        let note = continuity::note(&self.store, &switches, caller, start.source, budget).await;
        let budget = budget - note.as_ref().map_or(0, |note| note.text.len() + "\n".len());
        let (knowledge, HookCaller { cwd, agent, .. }) =
            (Arc::clone(&self.knowledge), caller.clone());
        let gather = async move {
            let (view, exported) =
                tokio::try_join!(knowledge.view(&cwd, true), knowledge.exported(&cwd, agent))?;
            let opening =
                if switches.on_start { Some(view.opening(budget, &exported).await?) } else { None };
            anyhow::Ok(
                opening.map(|it| opening::sections(&it, budget, Utc::now())).unwrap_or_default(),
            )
        };
        let mut sections = tokio::spawn(gather).await??;
        // Nobody is watching the screen when an agent compacts its context.
        let may_remind = start.takes_notice && start.source != StartReason::Compacted;
        let notice =
            if may_remind && switches.review_reminder { self.remind().await? } else { None };

        let context = self.dedup.admit(caller, Occasion::Start, |is_new| {
            let (text, items) = opening::render(&sections, budget, start.program);
            if items.iter().all(is_new) {
                return (text, items);
            }
            // A resumed context has some of these already. Give only the new ones, and do not fill
            // the freed room with items that were left out before.
            let new = items.iter().filter(|item| is_new(item)).map(|item| item.edition);
            let new: HashSet<_> = new.collect();
            opening::retain(&mut sections, |item| new.contains(&item.edition));
            opening::render(&sections, budget, start.program)
        });
        let give = |RenderedItem { text, item }| {
            self.dedup.admit(caller, Occasion::Start, |_| (text, vec![item]))
        };
        let context =
            [context].into_iter().filter(|it| !it.is_empty()).chain(note.map(give)).join("\n");
        let mistakes = if may_remind { self.config.mistakes() } else { Vec::new() };
        let mistakes = mistakes.iter().map(|it| format!("stillroom: {}: {}", it.path, it.reason));
        Ok(Injection { context, notice: mistakes.chain(notice).join("\n") })
    }

    pub async fn prompt(
        self: &Arc<Self>,
        caller: &HookCaller,
        prompt: String,
    ) -> Result<Injection> {
        let (injector, asker) = (Arc::clone(self), caller.clone());
        let gather = async move { injector.relevant_to(&prompt, &asker).await };
        self.mid_session(caller, Occasion::Prompt, gather).await
    }

    /// The paths are absolute.
    pub async fn files(
        self: &Arc<Self>,
        caller: &HookCaller,
        paths: Vec<PathBuf>,
    ) -> Result<Injection> {
        let (injector, asker) = (Arc::clone(self), caller.clone());
        self.mid_session(
            caller,
            Occasion::File,
            async move { injector.linked_to(&paths, &asker).await },
        )
        .await
    }

    /// Takes note that a context is losing what it was given.
    pub fn compacted(&self, thread: &Thread) {
        self.dedup.compacted(thread);
    }

    /// List items for those of some claims that are still active, and that the agent has not
    /// already read in an exported block of `AGENTS.md`.
    async fn claim_items(
        &self,
        view: &FolderView<'_>,
        reasons: IndexMap<String, String>,
        caller: &HookCaller,
    ) -> Result<Vec<RenderedItem>> {
        let (mut claims, stale) =
            view.still_active(&reasons.keys().cloned().collect::<Vec<_>>()).await?;
        if !claims.is_empty() {
            let exported = self.knowledge.exported(&caller.cwd, caller.agent).await?;
            claims.retain(|claim| !claim.is_in(&exported));
        }
        let item = |claim: &ClaimView| {
            RenderedItem::claim(claim, &stale, &reasons[&claim.id], STATEMENT_BYTES, Utc::now())
        };
        Ok(claims.iter().map(item).collect())
    }

    async fn mid_session(
        &self,
        caller: &HookCaller,
        occasion: Occasion,
        gather: impl Future<Output = Result<Vec<text::ItemList>>> + Send + 'static,
    ) -> Result<Injection> {
        let switches = self.config.current().context.clone();
        let is_on = if occasion == Occasion::File { switches.on_file } else { switches.on_prompt };
        if !is_on {
            return Ok(Injection::default());
        }
        let gathering = tokio::spawn(gather);
        self.dedup.open(&caller.thread).await?;
        let parts = gathering.await??;
        let budget = Budget { max_tokens: switches.max_tokens.get(), for_hook: true }.bytes();
        let context =
            self.dedup.admit(caller, occasion, |is_new| text::render(parts, budget, is_new));
        Ok(Injection { context, ..Injection::default() })
    }
}

/// When the user was last reminded that claims wait for review. Unset until the database has been
/// asked.
#[derive(Default)]
pub struct LastReviewReminder(Mutex<Option<Time>>);

impl Injector {
    async fn remind(&self) -> Result<Option<String>> {
        let (mut last, now) = (self.reminder.0.lock().await, Utc::now());
        if last.is_none() {
            *last = Some(injections::last_reminder(&self.store).await?.unwrap_or(Time::UNIX_EPOCH));
        }
        // A clock that was set back must not silence it for good.
        if last.is_some_and(|last| (now - last).abs() < TimeDelta::days(1)) {
            return Ok(None);
        }
        let waiting = self.knowledge.pending_count().await?;
        if waiting == 0 {
            return Ok(None);
        }
        *last = Some(now);
        // The hook does not wait for the disk. If this is lost, one reminder comes early.
        let store = self.store.clone();
        tokio::spawn(async move { injections::record_reminder(&store, now).await });
        let (claims, verb) =
            (counted(waiting, "claim"), if waiting == 1 { "waits" } else { "wait" });
        Ok(Some(format!(
            "{claims} {verb} for your approval. Run `stillroom review` in a terminal."
        )))
    }
}
