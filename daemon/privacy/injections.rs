//! The records of what sessions were given. They name folders, files and words of prompts.

use itertools::Itertools;

use super::{Screen, Trace};
use crate::{
    origin::origins,
    store::{
        Store,
        knowledge::injections::{self, Change, Delivery},
    },
};

impl Screen {
    /// Drops the deliveries that must not be recorded.
    pub async fn sift(&self, store: &Store, changes: &mut Vec<Change>) -> sqlx::Result<()> {
        if self.is_open() {
            return Ok(());
        }
        let folders = changes
            .iter()
            .filter_map(Change::delivery)
            .map(|it| it.cwd.as_str())
            .unique()
            .collect_vec();
        let origins = origins(store, folders).await?;
        let bars = |Delivery { thread, cwd, at, .. }: &Delivery| {
            self.bars(&Trace::in_folder(&thread.session, *at, Some(cwd), &origins))
        };
        changes.retain(|change| !change.delivery().is_some_and(bars));
        Ok(())
    }

    /// The sessions that have a record which this bars, whether or not they have a turn.
    pub async fn barred_recipients(&self, store: &Store) -> sqlx::Result<Vec<String>> {
        let recipients = injections::recipients(store).await?;
        let folders = recipients.iter().map(|it| it.cwd.as_str()).unique().collect_vec();
        let origins = origins(store, folders).await?;
        let barred = recipients
            .iter()
            .filter(|it| self.bars(&Trace::in_folder(&it.session, it.at, Some(&it.cwd), &origins)));
        Ok(barred.map(|it| it.session.clone()).collect())
    }
}
