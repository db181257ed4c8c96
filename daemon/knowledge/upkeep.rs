//! The `index` commands: how the vault's index stands, and bringing it up to date on request.

use std::collections::HashSet;

use anyhow::Result;
use stillroom::time::Time;

use super::{
    Knowledge, Status,
    note::{Claim, Document, Parse},
    vault::scan,
};
use crate::{
    fault::{Warning, explain},
    store::{
        history::turns::Feedstock,
        jobs::stages::{self, Stage},
        knowledge::vault::{self as sql, Folder},
    },
};

pub struct Standing {
    /// Of the index's tables.
    pub version: i64,
    /// Feedstocks, brewed claims and documents.
    pub records: u64,
    /// Notes that were added, changed or removed since.
    pub unsynchronized: u64,
    pub synchronized_at: Option<Time>,
    pub last_error: Option<String>,
    pub warnings: Vec<Warning>,
}

impl Knowledge {
    /// Returns how many notes had gone. With `reread`, even those that look unchanged are read.
    pub async fn sync_index(&self, reread: bool) -> Result<u64> {
        let before = sql::note_paths(&self.store).await?;
        if reread {
            sql::forget_stamps(&self.store).await?;
        }
        let outcome = self.refresh_all().await;
        let failure = outcome.as_ref().err().map(explain);
        stages::record(&self.store, Stage::Vault, failure.as_deref()).await;
        outcome?;
        let after: HashSet<_> = sql::note_paths(&self.store).await?.into_iter().collect();
        Ok(before.iter().filter(|path| !after.contains(*path)).count() as u64)
    }

    /// Changes nothing. A vault that cannot be read is reported beside the last known counts.
    pub async fn index_standing(&self) -> Result<Standing> {
        let behind = tokio::try_join!(
            self.changed::<Feedstock>(Folder::Feedstocks),
            self.changed::<Claim>(Folder::Knowledge),
            self.changed::<Document>(Folder::Documents),
        );
        let record = stages::read(&self.store, Stage::Vault).await?;
        Ok(Standing {
            version: sql::version(&self.store).await?,
            records: sql::records(&self.store, Status::Unbrewed.name()).await?,
            unsynchronized: behind.as_ref().map_or(0, |(a, b, c)| a + b + c),
            synchronized_at: record.last_success.map(Time::from),
            last_error: behind.err().map(|error| explain(&error)).or(record.last_error),
            warnings: self.warnings().await?,
        })
    }

    async fn changed<N: Parse + Send + 'static>(&self, folder: Folder) -> Result<u64> {
        let known = sql::stamps(&self.store, folder).await?;
        let changes =
            self.vault().blocking(move |vault| scan::changes::<N>(vault, folder, known)).await?;
        Ok((changes.read.len() + changes.removed.len()) as u64)
    }
}
