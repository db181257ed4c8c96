//! One job's use of the model: its calls, its spend and its progress.

use std::{collections::HashMap, sync::OnceLock};

use anyhow::{Result, anyhow, bail};
use itertools::Itertools;

use super::Knowledge;
use crate::{
    fault::Fault,
    model::{Model, ModelError, Stage, Task, Usage},
    progress::{Progress, Reporter},
};

/// Who asked for model work.
pub struct Caller<'a> {
    /// The caller's values for [`stillroom::MODEL_VARIABLES`].
    pub variables: &'a HashMap<String, String>,
    pub reporter: &'a Reporter,
}

/// What a job cost.
#[derive(Default)]
pub struct Spend {
    pub backend: &'static str,
    pub model: String,
    pub usage: Usage,
}

pub struct Run<'a> {
    /// A backend that cannot be set up matters only once there is work for it.
    model: Result<Model, ModelError>,
    /// The first failure that every further call would repeat.
    fatal: OnceLock<String>,
    reporter: &'a Reporter,
}

impl Knowledge {
    pub(super) fn start_run<'a>(&self, caller: &Caller<'a>) -> Run<'a> {
        let model = Model::new(&self.config.current().llm, caller.variables, self.store.folder());
        Run { model, fatal: OnceLock::new(), reporter: caller.reporter }
    }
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
        if let Some(reason) = self.fatal.get() {
            bail!("{reason}");
        }
        let answer = model.ask(task).await;
        let Usage { input_tokens, output_tokens, .. } = model.usage();
        self.reporter
            .send_modify(|it| (it.input_tokens, it.output_tokens) = (input_tokens, output_tokens));
        answer.map_err(|error| {
            if error.is_fatal() {
                self.fatal.get_or_init(|| error.to_string());
            }
            anyhow!(error)
        })
    }

    pub fn spend(&self, stages: &[Stage]) -> Spend {
        let Ok(model) = &self.model else { return Spend::default() };
        let names = stages.iter().filter_map(|&stage| model.name(stage)).unique().join(", ");
        Spend { backend: model.backend(), model: names, usage: model.usage() }
    }

    fn model(&self) -> Result<&Model, Fault> {
        self.model.as_ref().map_err(|error| Fault::Precondition(error.to_string()))
    }
}
