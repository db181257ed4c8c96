//! When each schedule is next due, by the config in force and the wall clock.

use anyhow::Result;
use chrono::Local;
use stillroom::time::Time;

use super::{Jobs, SyncScope, Work};
use crate::{
    knowledge::{distill, draw},
    store::jobs::schedules,
};

/// A schedule that is on.
pub struct Appointment {
    pub work: Work,
    pub line: String,
    /// In the past, if the run has yet to start or to end.
    pub due: Time,
}

impl Jobs {
    /// In the pipeline's order. A schedule that is new or was edited counts from `start`.
    pub(super) async fn timetable(&self, start: Time) -> Result<Vec<Appointment>> {
        let config = self.config.current();
        let mut appointments = Vec::new();
        for (work, line) in [
            (Work::Sync(SyncScope::default()), &config.schedule.sync),
            // The default selection leaves old history alone.
            (Work::Draw(draw::Selection::default()), &config.schedule.draw),
            (Work::Brew { max: None }, &config.schedule.brew),
            (Work::Distill(distill::Selection::default()), &config.schedule.distill),
        ] {
            let Some(line) = line.as_ref().filter(|_| config.draw.auto || !work.calls_model())
            else {
                schedules::forget(&self.store, work.kind()).await?;
                continue;
            };
            let from = schedules::follow(&self.store, work.kind(), line.as_str(), start).await?;
            if let Some(due) = line.next_after(from, &Local) {
                appointments.push(Appointment { work, line: line.as_str().to_owned(), due });
            }
        }
        Ok(appointments)
    }
}
