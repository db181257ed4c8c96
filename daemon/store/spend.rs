//! The tokens that model calls have spent, and the pauses that providers have imposed.

use chrono::{NaiveDate, Utc};
use stillroom::time::Time;

use crate::store::{Nanos, Store, nanos};

/// The row that a call is charged to.
#[derive(Clone, Copy)]
pub struct Account {
    pub day: NaiveDate,
    pub stage: &'static str,
}

#[derive(Debug, sqlx::FromRow)]
pub struct Spent {
    pub stage: String,
    pub calls: u64,
    pub tokens: u64,
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Pause {
    pub backend: String,
    #[sqlx(try_from = "Nanos")]
    pub until: Time,
    pub reason: String,
}

/// Charges a call, unless that would take the day's total past `cap`. Returns whether it did.
pub async fn charge(
    store: &Store,
    account: Account,
    tokens: u32,
    cap: Option<u64>,
) -> sqlx::Result<bool> {
    let query = sqlx::query(
        "INSERT INTO spend SELECT ?1, ?2, 1, ?3
         WHERE ?3 + (SELECT total(tokens) FROM spend WHERE day = ?1) <= ?4
         ON CONFLICT DO UPDATE SET calls = calls + 1, tokens = tokens + ?3",
    );
    let cap = cap.and_then(|cap| cap.try_into().ok()).unwrap_or(i64::MAX);
    let query = query.bind(account.day.to_string()).bind(account.stage).bind(tokens).bind(cap);
    Ok(query.execute(&store.durable).await?.rows_affected() > 0)
}

/// Replaces what a call was charged with what it cost.
pub async fn correct(store: &Store, account: Account, charged: u32, cost: u32) -> sqlx::Result<()> {
    let query = sqlx::query("UPDATE spend SET tokens = tokens - ? + ? WHERE day = ? AND stage = ?");
    let query = query.bind(charged).bind(cost).bind(account.day.to_string()).bind(account.stage);
    query.execute(&store.durable).await?;
    Ok(())
}

pub async fn on(store: &Store, day: NaiveDate) -> sqlx::Result<Vec<Spent>> {
    let query = sqlx::query_as("SELECT * FROM spend WHERE day = ? ORDER BY stage");
    query.bind(day.to_string()).fetch_all(&store.durable).await
}

pub async fn pause(store: &Store, pause: &Pause) -> sqlx::Result<()> {
    let query = sqlx::query("INSERT OR REPLACE INTO pauses VALUES (?, ?, ?)");
    let query = query.bind(&pause.backend).bind(nanos(pause.until)).bind(&pause.reason);
    query.execute(&store.durable).await?;
    Ok(())
}

/// The pauses that have not run out.
pub async fn pauses(store: &Store) -> sqlx::Result<Vec<Pause>> {
    let query = sqlx::query_as("SELECT * FROM pauses WHERE until > ? ORDER BY backend");
    query.bind(nanos(Utc::now())).fetch_all(&store.durable).await
}

/// Returns how many pauses had not run out.
pub async fn lift_pauses(store: &Store) -> sqlx::Result<u64> {
    let query = sqlx::query("DELETE FROM pauses WHERE until > ?").bind(nanos(Utc::now()));
    Ok(query.execute(&store.durable).await?.rows_affected())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_cap_spans_the_stages_of_one_day() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).await.unwrap();
        let draft = Account { day: NaiveDate::default(), stage: "draft" };
        let brew = Account { stage: "brew", ..draft };
        let fits =
            async |account, tokens| charge(&store, account, tokens, Some(100)).await.unwrap();

        assert!(fits(draft, 70).await);
        assert!(!fits(brew, 40).await);
        correct(&store, draft, 70, 60).await.unwrap();
        assert!(fits(brew, 40).await);
        assert!(!fits(draft, 1).await);
        assert!(fits(Account { day: draft.day.succ_opt().unwrap(), ..draft }, 100).await);
    }
}
