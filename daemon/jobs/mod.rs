//! Work that outlasts a request: catching up, the schedule, and the queue for model work.

mod catch_up;
mod schedule;

use std::sync::Arc;

use anyhow::Result;
use tokio::sync::{Mutex, watch};

pub use self::schedule::run_schedule;
use crate::{
    ingest::Ingest,
    knowledge::Knowledge,
    progress::{Progress, Reporter},
    store::{
        Store,
        stages::{self, Stage},
    },
};

pub struct Jobs {
    store: Store,
    ingest: Ingest,
    knowledge: Arc<Knowledge>,
    /// Model work runs one job at a time, in the order asked.
    model_queue: Mutex<()>,
    caught_up_once: watch::Sender<bool>,
}

/// A job's report, in which single items may have failed.
pub trait Outcome {
    /// The reason for the first failure, if there was one.
    fn first_failure(&self) -> Option<&str>;
}

impl Jobs {
    pub fn new(store: Store, ingest: Ingest, knowledge: Arc<Knowledge>) -> Self {
        Self {
            store,
            ingest,
            knowledge,
            model_queue: Mutex::new(()),
            caught_up_once: watch::Sender::new(false),
        }
    }

    /// Runs a model stage when its turn comes, and records how it went.
    pub async fn run_stage<R: Outcome>(
        &self,
        stage: Stage,
        reporter: &Reporter,
        work: impl Future<Output = Result<R>>,
    ) -> Result<R> {
        reporter.send_replace(Progress {
            activity: "Waiting for an earlier job".to_owned(),
            ..Progress::default()
        });
        let _turn = self.model_queue.lock().await;
        if stage == Stage::Draw {
            self.ingest.catch_up(reporter).await?;
        }
        let result = work.await;
        match &result {
            Ok(report) => stages::record(&self.store, stage, report.first_failure()).await,
            Err(error) => stages::record(&self.store, stage, Some(&format!("{error:#}"))).await,
        }
        result
    }
}
