//! Takes feedstocks into the index, where each is part of its turn.

use std::{path::PathBuf, sync::atomic::Ordering};

use anyhow::Result;
use futures_util::{StreamExt, stream};
use itertools::Itertools;
use tokio::task::spawn_blocking;

use super::{Index, Reliability, renamed_among};
use crate::{
    fs::{files::MarkdownFile, stamp::Stamp},
    knowledge::{
        claims::remember,
        vault::{
            Vault,
            scan::{self, Changes, Stale},
        },
    },
    redact::redact,
    search,
    store::{
        history::turns::{self, Feedstock},
        knowledge::vault::{self as sql, Folder},
    },
};

/// A large vault is indexed in steps, so that other writers get their turn.
const FEEDSTOCKS_PER_TRANSACTION: usize = 2_000;

impl Index {
    /// Indexes feedstocks that were just written, without a walk over all the others.
    pub async fn refresh_feedstocks(&self, vault: &Vault, paths: Vec<PathBuf>) -> Result<()> {
        let _indexing = self.feedstocks.lock().await;
        let load = |path: PathBuf| scan::load(MarkdownFile { stamp: Stamp::read(&path), path });
        let read = vault.blocking(move |_| Ok(paths.into_iter().map(load).collect())).await?;
        self.save_feedstocks(Changes { read, removed: Vec::new() }).await
    }

    pub(super) async fn catch_up_with_feedstocks(&self, vault: &Vault) -> Result<()> {
        let _indexing = self.feedstocks.lock().await;
        self.feedstock_watch.retry().await;
        let is_exact = self.feedstock_watch.catch_up(vault).await? == Reliability::Exact;
        let hints = self.feedstock_watch.hints();
        match hints.paths.as_deref().filter(|_| is_exact) {
            Some([]) => {}
            Some(paths) => {
                let id = |feedstock: &Feedstock| feedstock.id.clone();
                self.save_feedstocks(self.scan(vault, Folder::Feedstocks, Some(paths), id).await?)
                    .await?;
            }
            None => self.scan_all_feedstocks(vault).await?,
        }
        self.feedstock_watch.dismiss(&hints);
        Ok(())
    }

    async fn scan_all_feedstocks(&self, vault: &Vault) -> Result<()> {
        let known = sql::stamps(&self.store, Folder::Feedstocks).await?;
        let stale = vault.blocking(|vault| scan::stale(vault, Folder::Feedstocks, known)).await?;
        let read = |batch: Stale| spawn_blocking(move || batch.read());
        // One batch is parsed while the one before it is written.
        let mut batches =
            stream::iter(stale.in_batches(FEEDSTOCKS_PER_TRANSACTION)).map(read).buffered(2);
        while let Some(changes) = batches.next().await {
            self.save_feedstocks(changes?).await?;
        }
        Ok(())
    }

    async fn save_feedstocks(&self, mut changes: Changes<Feedstock>) -> Result<()> {
        for (row, feedstock) in &mut changes.read {
            if let Some(Feedstock { id, session, summary, .. }) = feedstock {
                row.id.clone_from(id);
                let is_remembered = session == turns::REMEMBER_SESSION;
                *summary =
                    if is_remembered { remember::SUMMARY.into() } else { redact(summary).into() };
            }
        }
        self.withhold_feedstocks(&mut changes).await?;
        for paths in changes.removed.chunks(FEEDSTOCKS_PER_TRANSACTION) {
            let mut db = self.store.write().await?;
            for path in paths {
                sql::remove_note(&mut db, path).await?;
                let keys = turns::remove_feedstock(&mut db, path).await?;
                search::turns::reindex(&mut db, &keys).await?;
            }
            db.commit().await?;
        }
        for notes in changes.read.chunks(FEEDSTOCKS_PER_TRANSACTION) {
            let rows = notes.iter().map(|(row, _)| row).collect_vec();
            // The turn of a broken feedstock keeps what the note said when it was whole.
            let whole =
                notes.iter().filter_map(|(row, it)| Some((&*row.path, it.as_ref()?))).collect_vec();
            let mut db = self.store.write().await?;
            sql::put_notes(&mut db, Folder::Feedstocks, &rows).await?;
            let mut keys = turns::put_feedstocks(&mut db, &whole).await?;
            let withheld = rows.iter().filter(|row| row.content.is_some()).collect_vec();
            for row in &withheld {
                keys.extend(turns::remove_feedstock(&mut db, &row.path).await?);
            }
            search::turns::reindex(&mut db, &keys).await?;
            db.commit().await?;
            self.must_settle_all.fetch_or(!withheld.is_empty(), Ordering::Relaxed);
        }
        if !changes.is_empty() {
            // A claim's age is that of its turns.
            self.report_other_change();
        }
        self.relink(renamed_among(&changes).map(|(name, _)| name).collect()).await.map(drop)
    }
}
