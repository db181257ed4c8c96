//! The state of a review, and how each event changes it. Pure: it draws nothing and calls nobody.
//!
//! A decision shows at once and joins the [`Outbox`], so no key waits for the daemon. Whatever the
//! daemon lists next is the truth.

mod cursor;
mod keys;
mod list;
mod outbox;
mod picker;
mod search;
#[cfg(test)]
pub mod tests;

use ratatui::crossterm::event::KeyEvent;
use stillroom::v1::{ClaimQueue, Dialogue, Dossier, QueuedClaim, Receipt, Turn};

use self::outbox::{Decided, Finished};
pub use self::{
    cursor::{Focus, View},
    list::List,
    outbox::{Action, Job, Outbox},
    picker::{Field, Picker},
    search::{Hit, Search},
};
use crate::output::words;

#[derive(Default)]
pub struct App {
    pub view: View,
    pub mode: Mode,
    pub waiting: List,
    pub stale: List,
    pub search: Search,
    pub outbox: Outbox,
    pub notice: Option<Notice>,
    pub viewport: Viewport,
    pub is_offline: bool,
    pub is_quitting: bool,
    /// Whether the search is the only view.
    pub is_browsing: bool,
    /// The turn whose session the person has asked to resume.
    pub resuming: Option<String>,
    preview: Option<(Focus, Preview)>,
}

/// What the keys are for at the moment.
#[derive(Default)]
pub enum Mode {
    #[default]
    Browse,
    Filter,
    Help,
    Pick(Picker),
    /// Holds a subject's claims as they were when the question was put.
    ApproveAll(Vec<QueuedClaim>),
}

/// How far the panes are scrolled. Only drawing knows their limits, so it corrects this.
#[derive(Clone, Copy, Default)]
pub struct Viewport {
    pub list: usize,
    pub details: usize,
}

/// Lasts until the next key.
#[derive(Debug, PartialEq)]
pub enum Notice {
    Done(String),
    Problem(String),
}

pub enum Preview {
    Claim(Box<Dossier>),
    /// A turn, and what was said just before it, oldest first.
    Conversation(Box<Turn>, Vec<Dialogue>),
}

pub enum Event {
    Key(KeyEvent),
    Pasted(String),
    Listed(View, ClaimQueue),
    /// Whether the daemon answered when it was last polled.
    Reached(bool),
    Previewed(Focus, Preview),
    Found(Vec<Hit>),
    /// The outbox's job has ended.
    Finished(Result<Receipt, String>),
    /// The daemon refused to list or search.
    Failed(String),
}

impl App {
    pub fn browsing(query: String) -> Self {
        let search = Search { query, ..Search::default() };
        Self { view: View::Search, is_browsing: true, search, ..Self::default() }
    }

    pub fn update(&mut self, event: Event) {
        let focus = self.focus();
        match event {
            Event::Key(key) => self.press(key),
            Event::Pasted(text) => self.paste(&text),
            Event::Listed(view, queue) => self.listed(view, queue),
            Event::Reached(is_reached) => self.is_offline = !is_reached,
            Event::Previewed(focus, preview) => self.preview = Some((focus, preview)),
            Event::Found(hits) => self.search.replace(hits),
            Event::Finished(outcome) => self.finished(outcome),
            Event::Failed(reason) => self.complain(reason),
        }
        if self.focus() != focus {
            self.viewport.details = 0;
        }
    }

    /// The claims of the current view. Search keeps the waiting ones at hand.
    pub fn list(&self) -> &List {
        if self.view == View::Stale { &self.stale } else { &self.waiting }
    }

    pub fn focus(&self) -> Option<Focus> {
        match self.view {
            View::Search => self.search.focus(),
            _ => Some(Focus::Claim(self.list().current()?.id.clone())),
        }
    }

    /// Nothing while the answer for what is in focus is still on its way.
    pub fn preview(&self) -> Option<&Preview> {
        let (focus, preview) = self.preview.as_ref()?;
        (Some(focus) == self.focus().as_ref()).then_some(preview)
    }

    fn list_of(&mut self, view: View) -> &mut List {
        if view == View::Stale { &mut self.stale } else { &mut self.waiting }
    }

    fn listed(&mut self, view: View, queue: ClaimQueue) {
        self.is_offline = false;
        // It would bring back the claims whose decisions are not written yet.
        if !self.outbox.is_idle() {
            return;
        }
        let known = &self.waiting.queue().warnings;
        let news = queue.warnings.iter().find(|it| view == View::Waiting && !known.contains(it));
        if let Some(warning) = news {
            self.complain(words::brief(warning));
        }
        self.list_of(view).replace(queue);
    }

    /// Does `action` to the selected claims, or else to the one under the cursor.
    fn decide(&mut self, action: Action) {
        self.decide_on(self.list().targets(), action);
    }

    fn decide_on(&mut self, claims: Vec<QueuedClaim>, action: Action) {
        let list = self.list_of(self.view);
        if action.vouches() && list.turn_to_changed(&claims) {
            return self.complain("This claim has just changed. Read it again before you decide.");
        }
        if action == Action::Approve && claims.iter().any(|claim| claim.subject.is_none()) {
            return self.complain("A claim needs a subject first. Press s to give it one.");
        }
        if !claims.is_empty() {
            self.list_of(self.view).anticipate(&claims, &action);
            self.outbox.add(self.view, action, claims);
        }
    }

    fn undo(&mut self) {
        let Some(Decided { view, claims, .. }) = self.outbox.undo() else {
            return self.complain("There is nothing to undo.");
        };
        self.view = view;
        self.list_of(view).put_back(&claims, true);
    }

    fn finished(&mut self, outcome: Result<Receipt, String>) {
        let Some(Finished { step, was_undo, report }) = self.outbox.finish(outcome) else { return };
        // Amid a run of keys, the cursor stays where the next one is aimed.
        let may_jump = self.outbox.is_idle();
        match report {
            Ok(_) if matches!(self.notice, Some(Notice::Problem(_))) => {}
            Ok(report) => self.notice = Some(Notice::Done(report)),
            Err(reason) => {
                if !was_undo {
                    self.list_of(step.view).put_back(&step.claims, may_jump);
                }
                self.complain(reason);
            }
        }
    }

    fn complain(&mut self, reason: impl Into<String>) {
        self.notice = Some(Notice::Problem(reason.into()));
    }
}
