//! What a job is asked to do, and how to tell whether it did.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{
    knowledge::{brew, distill, draw},
    store::stages::Stage,
};

/// Enough to run a job again. It is stored, so it holds no key.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Work {
    Sync,
    Draw(draw::Selection),
    Brew { max: Option<usize> },
    Distill(distill::Selection),
}

impl Work {
    /// The name of the command that does it, and of its key in `[schedule]`.
    pub fn kind(&self) -> &'static str {
        self.model_stage().map_or("sync", Stage::name)
    }

    /// The logs or documents that it is confined to, for people. Empty if it is not.
    pub fn scope(&self) -> String {
        match self {
            Self::Sync | Self::Brew { .. } => String::new(),
            Self::Draw(draw) => draw.paths.iter().map(|path| path.display()).join(", "),
            Self::Distill(distill) => distill.subject.iter().chain(&distill.template).join("/"),
        }
    }

    pub(super) fn calls_model(&self) -> bool {
        self.model_stage().is_some()
    }

    pub(super) fn model_stage(&self) -> Option<Stage> {
        match self {
            Self::Sync => None,
            Self::Draw(_) => Some(Stage::Draw),
            Self::Brew { .. } => Some(Stage::Brew),
            Self::Distill(_) => Some(Stage::Distill),
        }
    }
}

/// A job's report, in which single items may have failed.
pub trait Outcome {
    /// The reason for the first failure, if there was one.
    fn first_failure(&self) -> Option<&str>;
}

impl Outcome for () {
    fn first_failure(&self) -> Option<&str> {
        None
    }
}

impl Outcome for draw::Report {
    fn first_failure(&self) -> Option<&str> {
        self.tally.failures.first().map(|failure| failure.reason.as_str())
    }
}

impl Outcome for brew::Report {
    fn first_failure(&self) -> Option<&str> {
        self.failures.first().map(|failure| failure.reason.as_str())
    }
}

impl Outcome for distill::Report {
    fn first_failure(&self) -> Option<&str> {
        self.failures.first().map(|failure| failure.reason.as_str())
    }
}
