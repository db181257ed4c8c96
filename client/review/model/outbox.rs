//! Decisions on their way to the vault, one at a time and in order, and those that can be undone.

use std::collections::{BTreeMap, VecDeque};

use itertools::Itertools;
use stillroom::{
    text::counted,
    v1::{
        QueuedClaim, Receipt, Verdict,
        decide_request::{Confirm, Decision, Global, Shown},
    },
};

use super::cursor::View;

#[derive(Default)]
pub struct Outbox {
    tasks: VecDeque<Task>,
    /// Whether the first task has been started.
    is_running: bool,
    /// What `undo` takes back, last first, whether it is written yet or not.
    history: Vec<Decided>,
    /// The steps that are in the vault, by number.
    written: BTreeMap<usize, (Decided, Receipt)>,
    steps_taken: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Approve,
    Reject,
    Confirm,
    Retire,
    Retype(String),
    Assign(String),
    MakeGlobal,
    Edit,
}

#[derive(Clone)]
pub struct Decided {
    number: usize,
    pub view: View,
    action: Action,
    /// As they were shown.
    pub claims: Vec<QueuedClaim>,
}

struct Task {
    step: Decided,
    is_undo: bool,
}

/// A side effect for the event loop to perform.
#[derive(Debug, PartialEq)]
pub enum Job {
    Decide(Vec<Shown>, Decision),
    Edit { path: String },
    Undo(Receipt),
}

pub struct Finished {
    pub step: Decided,
    pub was_undo: bool,
    /// What to tell the person.
    pub report: Result<String, String>,
}

impl Outbox {
    pub fn is_idle(&self) -> bool {
        self.tasks.is_empty()
    }

    /// The next job, unless one is running.
    pub fn start(&mut self) -> Option<Job> {
        let Task { step, is_undo } = self.tasks.front().filter(|_| !self.is_running)?;
        self.is_running = true;
        Some(if *is_undo { Job::Undo(self.written[&step.number].1.clone()) } else { step.job() })
    }

    /// Such as "3 approved · 1 rejected", of what is written.
    pub fn tally(&self) -> String {
        let count = |action: Action| {
            let steps = self.written.values().filter(|(step, _)| step.action == action);
            let count: usize = steps.map(|(step, _)| step.claims.len()).sum();
            (count > 0).then(|| format!("{count} {}", action.done().to_lowercase()))
        };
        let actions = [Action::Approve, Action::Reject, Action::Confirm, Action::Retire];
        actions.into_iter().filter_map(count).join(" · ")
    }

    pub(super) fn add(&mut self, view: View, action: Action, claims: Vec<QueuedClaim>) {
        self.steps_taken += 1;
        let step = Decided { number: self.steps_taken, view, action, claims };
        self.history.push(step.clone());
        self.tasks.push_back(Task { step, is_undo: false });
    }

    pub(super) fn undo(&mut self) -> Option<Decided> {
        let step = self.history.pop()?;
        self.tasks.push_back(Task { step: step.clone(), is_undo: true });
        Some(step)
    }

    pub(super) fn finish(&mut self, outcome: Result<Receipt, String>) -> Option<Finished> {
        self.is_running = false;
        let Task { step, is_undo } = self.tasks.pop_front()?;
        let report = outcome.map(|receipt| {
            if is_undo {
                self.written.remove(&step.number);
                format!("Undone. {}", step.summary())
            } else if receipt.changes.is_empty() {
                "Nothing changed.".to_owned()
            } else {
                self.written.insert(step.number, (step.clone(), receipt));
                step.summary()
            }
        });
        if !self.written.contains_key(&step.number) {
            self.history.retain(|it| it.number != step.number);
            self.tasks.retain(|it| it.step.number != step.number);
        }
        Some(Finished { step, was_undo: is_undo, report })
    }
}

impl Decided {
    fn job(&self) -> Job {
        let decision = match &self.action {
            Action::Approve => Decision::Verdict(Verdict::Approve.into()),
            Action::Reject | Action::Retire => Decision::Verdict(Verdict::Reject.into()),
            Action::Confirm => Decision::Confirm(Confirm {}),
            Action::Retype(kind) => Decision::Type(kind.clone()),
            Action::Assign(subject) => Decision::Subject(subject.clone()),
            Action::MakeGlobal => Decision::Global(Global {}),
            Action::Edit => return Job::Edit { path: self.claims[0].path.clone() },
        };
        let shown = self.claims.iter().map(|it| Shown { id: it.id.clone(), mark: it.mark });
        Job::Decide(shown.collect(), decision)
    }

    fn summary(&self) -> String {
        match &self.claims[..] {
            [claim] => format!("{}: {}", self.action.done(), claim.statement),
            claims => format!("{}: {}", self.action.done(), counted(claims.len() as u64, "claim")),
        }
    }
}

impl Action {
    /// Whether it says that a claim's text is true.
    pub(super) fn vouches(&self) -> bool {
        matches!(self, Self::Approve | Self::Confirm)
    }

    fn done(&self) -> String {
        match self {
            Self::Approve => "Approved".into(),
            Self::Reject => "Rejected".into(),
            Self::Confirm => "Confirmed".into(),
            Self::Retire => "Retired".into(),
            Self::Retype(kind) => format!("Filed as {kind}"),
            Self::MakeGlobal => "Made global".into(),
            Self::Assign(subject) => format!("Moved to {subject}"),
            Self::Edit => "Edited".into(),
        }
    }
}
