//! The budget on the wire: what `status` shows of it, and `Resume`.

use anyhow::Result;
use chrono::Local;
use itertools::Itertools;
use stillroom::{time::to_wire, v1};

use super::Api;
use crate::store::{
    knowledge::{
        attempts,
        parked::{self, Parked},
    },
    spend::{self, Pause, Spent},
};

impl Api {
    pub(super) async fn describe_budget(&self) -> Result<v1::Budget> {
        let spent = |Spent { stage, calls, tokens }| v1::budget::Spent { stage, calls, tokens };
        let pause = |Pause { backend, until, reason }| v1::budget::Pause {
            backend,
            until: Some(to_wire(until)),
            reason,
        };
        let parked = |Parked { turn, stage, reason, at }| v1::budget::Parked {
            feedstock_id: turn,
            stage,
            reason,
            at: Some(to_wire(at)),
        };
        let today = spend::on(&self.store, Local::now().date_naive()).await?;
        Ok(v1::Budget {
            daily_tokens: self.config.current().llm.daily_tokens,
            today: today.into_iter().map(spent).collect(),
            pauses: spend::pauses(&self.store).await?.into_iter().map(pause).collect(),
            parked: parked::list(&self.store).await?.into_iter().map(parked).collect(),
        })
    }

    pub(super) async fn resume_model_work(&self) -> Result<v1::ResumeResponse> {
        let turns = parked::list(&self.store).await?.into_iter().map(|it| it.turn).collect_vec();
        let lifted = v1::ResumeResponse {
            pauses_lifted: spend::lift_pauses(&self.store).await?,
            turns_unparked: parked::unpark(&self.store, &turns).await?,
        };
        attempts::clear(&self.store).await?;
        self.jobs.wake();
        Ok(lifted)
    }
}
