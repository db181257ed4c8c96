//! What a job is asked to do, and how to tell whether it did.

use std::path::PathBuf;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{
    almanac::scribe::{self, WikiTask},
    config::{Config, Feature},
    knowledge::{brew, distill, draw},
    store::jobs::stages::Stage,
};

/// Enough to run a job again. It is stored, so it holds no key.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Work {
    Sync(SyncScope),
    Draw(draw::Selection),
    Brew { max: Option<usize> },
    Distill(distill::Selection),
    Wiki(WikiTask),
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SyncScope {
    /// The ledger's root, unless it is the live one.
    pub ledger: Option<PathBuf>,
    pub all: bool,
}

impl Work {
    /// The name of the command that does it, and of its key in `[schedule]`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Wiki(WikiTask::Bootstrap(_)) => "bootstrap",
            Self::Wiki(WikiTask::Capture(_)) => "capture",
            _ => self.model_stage().map_or("sync", Stage::name),
        }
    }

    /// The ledger, logs, turn or documents that it is confined to, for people. Empty if it is not.
    pub fn scope(&self) -> String {
        match self {
            Self::Sync(sync) => sync.ledger.iter().map(|root| root.display()).join(""),
            Self::Brew { .. } => String::new(),
            Self::Draw(draw::Selection { turn: Some(turn), .. }) => turn.clone(),
            Self::Draw(draw) => draw.paths.iter().map(|path| path.display()).join(", "),
            Self::Distill(distill) => distill.subject.iter().chain(&distill.template).join("/"),
            Self::Wiki(WikiTask::Bootstrap(bootstrap)) => bootstrap.folder.display().to_string(),
            Self::Wiki(WikiTask::Capture(capture)) => capture.folder.display().to_string(),
        }
    }

    pub(super) fn calls_model(&self) -> bool {
        self.model_stage().is_some() || matches!(self, Self::Wiki(_))
    }

    /// Why a mistake in the config keeps this from running, if one does.
    pub(super) fn blocker(&self, config: &Config) -> Option<String> {
        let own = match self {
            Self::Sync(_) => return None,
            Self::Draw(_) => config.blocker(Feature::Draw),
            Self::Wiki(_) => config.blocker(Feature::Wiki),
            Self::Brew { .. } | Self::Distill(_) => None,
        };
        own.or_else(|| config.blocker(Feature::Models))
    }

    pub(super) fn reads_turns(&self) -> bool {
        matches!(self, Self::Draw(_) | Self::Wiki(WikiTask::Capture(_)))
    }

    pub(super) fn model_stage(&self) -> Option<Stage> {
        match self {
            Self::Sync(_) | Self::Wiki(_) => None,
            Self::Draw(_) => Some(Stage::Draw),
            Self::Brew { .. } => Some(Stage::Brew),
            Self::Distill(_) => Some(Stage::Distill),
        }
    }
}

/// What a job left undone, although it ran to its end.
#[derive(Clone, Default)]
pub struct Shortfall {
    /// The reason for the first of its items to fail.
    pub failure: Option<String>,
    /// Why some of it must wait: a spent budget, or a usage limit.
    pub postponed: Option<String>,
}

/// A job's report.
pub trait Outcome {
    fn shortfall(&self) -> Shortfall;
}

impl Outcome for Shortfall {
    fn shortfall(&self) -> Shortfall {
        self.clone()
    }
}

impl Outcome for draw::Report {
    fn shortfall(&self) -> Shortfall {
        let failure = self.tally.failures.first().map(|failure| failure.reason.clone());
        Shortfall { failure, postponed: self.spend.postponed.clone() }
    }
}

impl Outcome for brew::Report {
    fn shortfall(&self) -> Shortfall {
        let failure = self.failures.first().map(|failure| failure.reason.clone());
        Shortfall { failure, postponed: self.spend.postponed.clone() }
    }
}

impl Outcome for distill::Report {
    fn shortfall(&self) -> Shortfall {
        let failure = self.failures.first().map(|failure| failure.reason.clone());
        Shortfall { failure, postponed: self.spend.postponed.clone() }
    }
}

impl Outcome for scribe::Report {
    fn shortfall(&self) -> Shortfall {
        let reason = |will_pass| {
            let failure = self.failure.as_ref().filter(|failure| failure.is_temporary == will_pass);
            failure.map(|failure| failure.reason.clone())
        };
        Shortfall { failure: reason(false), postponed: reason(true) }
    }
}
