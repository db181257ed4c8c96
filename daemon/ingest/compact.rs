//! Compacts the events of quiet turns in the index.

use anyhow::Result;
use chrono::Utc;
use itertools::Itertools;

use crate::{
    logs::source::IDLE,
    search,
    store::{Store, history::events, nanos},
};

/// Bounds the memory of one transaction.
const TURNS_AT_ONCE: u32 = 50;

/// Joins the parts in which a live turn was read, once its log is quiet. They compress far better
/// so.
pub async fn quiet_turns(store: &Store) -> Result<()> {
    loop {
        let turns = events::split_turns(store, nanos(Utc::now() - IDLE), TURNS_AT_ONCE).await?;
        if turns.is_empty() {
            return Ok(());
        }
        let mut db = store.write().await?;
        let whole = events::load(&mut db, &turns).await?;
        let whole = whole.iter().map(|(&key, events)| (key, &events[..])).collect_vec();
        events::replace(&mut db, &whole).await?;
        search::turns::reindex(&mut db, &turns).await?;
        db.commit().await?;
    }
}
