//! What draw, brew and distill share: one job's model calls, with their spend and progress.

pub mod request;
pub mod split;

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicUsize, Ordering},
};

use anyhow::{Error, Result, bail};
use itertools::Itertools;

use super::{
    Knowledge,
    vault::{Masters, Vault},
};
use crate::{
    config::ConfigFile,
    fault::Fault,
    model::{Blame, CallerVariables, Model, ModelError, Stage, Task, Usage},
    progress::{Progress, Reporter},
};

/// After this many failed calls in a row, the backend as a whole counts as down.
const MAX_FAILURES_IN_A_ROW: usize = 10;

/// Who asked for model work.
pub struct Caller<'a> {
    pub variables: CallerVariables<'a>,
    pub reporter: &'a Reporter,
}

/// What a job cost.
#[derive(Default)]
pub struct Spend {
    pub backend: &'static str,
    pub model: String,
    pub usage: Usage,
    /// Why some work was left for later: a spent budget, or a usage limit.
    pub postponed: Option<String>,
}

pub struct Run<'a> {
    /// The model, or why no call can be made, which matters only once there is work.
    model: Result<Model, String>,
    config: Arc<ConfigFile>,
    /// The first failure that every further call would repeat.
    fatal: OnceLock<String>,
    postponed: OnceLock<String>,
    failures_in_a_row: AtomicUsize,
    reporter: &'a Reporter,
}

impl Knowledge {
    pub fn start_run<'a>(&self, caller: &Caller<'a>) -> Run<'a> {
        let config = self.config.current();
        // An answer that cannot be written down would be paid for twice.
        let model = if self.vault().is_writable() {
            Model::new(&self.config, caller.variables, &self.store).map_err(|it| it.to_string())
        } else {
            let vault = config.vault.display();
            Err(format!("cannot write to the vault {vault}. Give your user access to it."))
        };
        Run {
            model,
            config: Arc::clone(&self.config),
            fatal: OnceLock::new(),
            postponed: OnceLock::new(),
            failures_in_a_row: AtomicUsize::new(0),
            reporter: caller.reporter,
        }
    }
}

/// What is at fault for an error. `None` if it is no model call's.
pub fn blame(error: &Error) -> Option<Blame> {
    error.downcast_ref().map(ModelError::blame)
}

impl Run<'_> {
    /// Announces `total` items of work. Fails if there are any and no backend to do them.
    pub fn begin(&self, activity: &str, total: usize) -> Result<()> {
        if total > 0 {
            self.model()?;
        }
        self.announce(activity, total);
        Ok(())
    }

    pub fn announce(&self, activity: &str, total: usize) {
        let progress =
            Progress { activity: activity.to_owned(), total: total as u64, ..Progress::default() };
        self.reporter.send_replace(progress);
    }

    pub fn advance(&self, items: usize) {
        self.reporter.send_modify(|progress| progress.done += items as u64);
    }

    pub async fn ask<T: Task>(&self, task: &T) -> Result<T::Answer> {
        let model = self.model()?;
        if let Some(reason) = self.config.bar_to_models() {
            self.fatal.get_or_init(|| reason);
        }
        if let Some(reason) = self.fatal.get() {
            bail!("{reason}");
        }
        let answer = model.ask(task).await;
        let Usage { input_tokens, output_tokens, .. } = model.usage();
        self.reporter
            .send_modify(|it| (it.input_tokens, it.output_tokens) = (input_tokens, output_tokens));
        match &answer {
            Ok(_) => self.failures_in_a_row.store(0, Ordering::Relaxed),
            Err(error) => self.note(error),
        }
        Ok(answer?)
    }

    /// Whether `error` only puts work off, and so is no failure. If so, the report will say why.
    pub fn postpones(&self, error: &Error) -> bool {
        let postpones = matches!(blame(error), Some(Blame::Budget | Blame::UsageLimit));
        if postpones {
            self.postponed.get_or_init(|| error.to_string());
        }
        postpones
    }

    /// Whether `error` says that a call was needed and there is no backend to make it.
    pub fn lacks_backend(&self, error: &Error) -> bool {
        self.model.is_err() && error.is::<Fault>()
    }

    /// Whether there is no point in starting on more items.
    pub fn is_over(&self) -> bool {
        self.fatal.get().or(self.postponed.get()).is_some()
    }

    pub fn spend(&self, stages: &[Stage]) -> Spend {
        let Ok(model) = &self.model else { return Spend::default() };
        Spend {
            backend: model.backend(),
            model: stages.iter().filter_map(|&stage| model.name(stage)).unique().join(", "),
            usage: model.usage(),
            postponed: self.postponed.get().cloned(),
        }
    }

    fn note(&self, error: &ModelError) {
        let is_fatal = match error.blame() {
            Blame::Backend => true,
            // No call was made, so it says nothing of the backend.
            Blame::Request if matches!(error, ModelError::GivenUp) => false,
            Blame::Request => {
                self.failures_in_a_row.fetch_add(1, Ordering::Relaxed) + 1 >= MAX_FAILURES_IN_A_ROW
            }
            Blame::Budget | Blame::UsageLimit => false,
        };
        if is_fatal {
            self.fatal.get_or_init(|| error.to_string());
        }
    }

    fn model(&self) -> Result<&Model, Fault> {
        self.model.as_ref().map_err(|reason| Fault::Precondition(reason.clone()))
    }
}

/// What a stage needs while it calls a model.
pub struct StageContext<'a> {
    pub knowledge: &'a Knowledge,
    pub vault: &'a Vault,
    pub run: &'a Run<'a>,
    pub masters: &'a Masters,
    pub guides: Vec<String>,
}
