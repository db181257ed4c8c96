//! Starts and cancels calls to the daemon, as the UI's state requires.

use std::{future, mem, time::Duration};

use anyhow::Result;
use futures_util::{FutureExt, future::LocalBoxFuture};
use itertools::Itertools;
use stillroom::v1::Receipt;
use tokio::time::{Instant, timeout};
use uuid::Uuid;

use super::{
    link::Link,
    model::{App, Event, Focus, Job, View},
};
use crate::{exit, output::words};

/// How often the waiting claims are polled.
const POLL: Duration = Duration::from_millis(400);
/// The same for the stale ones. Each poll reads the files that all approved claims are about.
const STALE_POLL: Duration = Duration::from_secs(2);
/// The same for the list that is not in view.
const OTHER_POLL: Duration = Duration::from_secs(15);
/// A preview that comes this soon is in the same frame as its key, so the details do not flicker.
const PREVIEW_TIMEOUT: Duration = Duration::from_millis(6);

pub struct Calls<'a> {
    link: Link<'a>,
    /// The outbox's job, or else a poll. They share one slot, so that no listing overtakes a
    /// decision.
    vault: LatestCall<'a, Event>,
    preview: LatestCall<'a, Option<Event>>,
    search: LatestCall<'a, Event>,
    /// What the last preview and search were asked about, and in which view.
    focus: Option<Focus>,
    query: Option<String>,
    view: View,
    /// At the start, after a job and in a new view, the list is looked at without a pause.
    is_poll_urgent: bool,
    other_due: Instant,
}

impl<'a> Calls<'a> {
    pub fn new(link: Link<'a>) -> Self {
        Self {
            link,
            vault: LatestCall::none(),
            preview: LatestCall::none(),
            search: LatestCall::none(),
            focus: None,
            query: None,
            view: View::default(),
            is_poll_urgent: true,
            other_due: Instant::now(),
        }
    }

    /// Starts what is due. A note to edit is returned instead, since that takes the terminal.
    pub fn dispatch(&mut self, app: &mut App) -> Option<String> {
        if app.view != self.view {
            (self.view, self.query, self.is_poll_urgent) = (app.view, None, true);
        }
        if let Some(path) = self.start_job(app) {
            return Some(path);
        }
        if !app.is_browsing
            && app.outbox.is_idle()
            && (self.is_poll_urgent || !self.vault.is_running())
        {
            self.start_poll(app);
        }
        if app.focus() != self.focus {
            self.focus = app.focus();
            if let Some(focus) = self.focus.clone() {
                self.preview.start(self.link.preview(focus));
            }
        }
        if app.view == View::Search && self.query.as_ref() != Some(&app.search.query) {
            self.query = Some(app.search.query.clone());
            self.search.start(self.link.search(app.search.query.clone()));
        }
        None
    }

    /// Hands the model the next answer. None is lost if this is cancelled.
    pub async fn deliver(&mut self, app: &mut App) {
        let event = tokio::select! {
            event = self.vault.end() => Some(event),
            event = self.preview.end() => event,
            event = self.search.end() => Some(event),
        };
        // What is in focus may have changed with the vault, or been missed with the daemon away.
        let is_back = matches!(event, Some(Event::Reached(true))) && app.is_offline;
        if is_back || matches!(event, Some(Event::Listed(..))) {
            self.focus = None;
        }
        event.into_iter().for_each(|event| app.update(event));
    }

    pub async fn await_preview_briefly(&mut self, app: &mut App) {
        if self.preview.is_running()
            && app.preview().is_none()
            && let Ok(Some(event)) = timeout(PREVIEW_TIMEOUT, self.preview.end()).await
        {
            app.update(event);
        }
    }

    /// Works off the outbox.
    pub async fn finish(&mut self, app: &mut App) {
        while !app.outbox.is_idle() {
            let event = match self.start_job(app) {
                // The terminal is given back, so a note that was yet to be edited stays as it is.
                Some(_) => Event::Finished(Ok(Receipt::default())),
                None => self.vault.end().await,
            };
            app.update(event);
        }
    }

    fn start_job(&mut self, app: &mut App) -> Option<String> {
        let (link, job) = (self.link, app.outbox.start()?);
        self.is_poll_urgent = true;
        match job {
            Job::Decide(claims, decision) => {
                self.vault.start(async move { finished(link.decide(claims, decision).await) });
            }
            Job::Undo(receipt) => {
                self.vault.start(async move { finished(link.undo(receipt).await) })
            }
            Job::Edit { path } => {
                self.vault = LatestCall::none();
                return Some(path);
            }
        }
        None
    }

    /// Polls the list that is in view, and now and then the other, whose count is shown too.
    fn start_poll(&mut self, app: &App) {
        let (shown, other) = match app.view {
            View::Stale => (View::Stale, View::Waiting),
            _ => (View::Waiting, View::Stale),
        };
        let now = Instant::now();
        let (view, pause) = if mem::take(&mut self.is_poll_urgent) {
            (shown, Duration::ZERO)
        } else if now >= self.other_due {
            self.other_due = now + OTHER_POLL;
            (other, Duration::ZERO)
        } else {
            (shown, if shown == View::Stale { STALE_POLL } else { POLL })
        };
        let list = if view == View::Stale { &app.stale } else { &app.waiting };
        self.vault.start(self.link.poll(view, list.queue().version.clone(), pause));
    }
}

fn finished(outcome: Result<Receipt>) -> Event {
    Event::Finished(outcome.map_err(|error| shortened(&exit::message(&error))))
}

/// With ids and paths as the rest of the screen has them.
fn shortened(reason: &str) -> String {
    let is_id = |word: &str| word.strip_prefix("kn-").is_some_and(|id| Uuid::try_parse(id).is_ok());
    let mut parts =
        reason.split(' ').map(|word| if is_id(word) { words::short_id(word) } else { word });
    words::with_tilde(&parts.join(" "))
}

/// A call that is under way, of which only the latest matters.
struct LatestCall<'a, T>(Option<LocalBoxFuture<'a, T>>);

impl<'a, T> LatestCall<'a, T> {
    fn none() -> Self {
        Self(None)
    }

    fn is_running(&self) -> bool {
        self.0.is_some()
    }

    /// Cancels the call before it, if that is still running.
    fn start(&mut self, call: impl Future<Output = T> + 'a) {
        self.0 = Some(call.boxed_local());
    }

    /// With no call, this waits for ever. The call goes on if this is cancelled.
    async fn end(&mut self) -> T {
        let Some(call) = &mut self.0 else { return future::pending().await };
        let outcome = call.await;
        self.0 = None;
        outcome
    }
}
