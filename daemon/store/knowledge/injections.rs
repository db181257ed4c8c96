//! What sessions were given. The index has each recent session's items, and the durable database
//! counts them by claim for good.

use chrono::TimeDelta;
use itertools::Itertools;
use serde::Serialize;
use sqlx::{SqliteConnection, types::Json};
use stillroom::time::Time;

use crate::{
    redact::redact,
    store::{Nanos, Store, nanos, prefix_end},
};

/// A session that is resumed after this long may be given an item again.
const KEPT_FOR: TimeDelta = TimeDelta::days(30);
const MAX_KEPT: i64 = 50_000;
const NANOS_PER_DAY: i64 = 86_400_000_000_000;

/// One conversation with a model: a session's own, or that of one of its subagents.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, sqlx::FromRow)]
pub struct Thread {
    /// Empty if the agent named none.
    pub session: String,
    pub subagent: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, sqlx::Type)]
#[sqlx(rename_all = "lowercase")]
pub enum Occasion {
    Start,
    Prompt,
    File,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, sqlx::Type)]
#[serde(rename_all = "lowercase")]
#[sqlx(rename_all = "lowercase")]
pub enum Kind {
    Claim,
    Document,
    Page,
    /// The session's own work, or a pointer to another's.
    Session,
}

/// Something that can be given.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, sqlx::FromRow)]
pub struct Item {
    pub kind: Kind,
    #[sqlx(rename = "item")]
    pub id: String,
    /// Tells it from other items, and from its own other wordings.
    pub edition: i64,
    pub reason: String,
}

/// The items of one hook.
pub struct Delivery {
    pub thread: Thread,
    pub cwd: String,
    pub at: Time,
    pub occasion: Occasion,
    pub items: Vec<Item>,
}

pub enum Change {
    Given(Delivery),
    /// The thread's context was cleared or compacted.
    Emptied(Thread),
}

impl Change {
    pub fn delivery(&self) -> Option<&Delivery> {
        if let Self::Given(delivery) = self { Some(delivery) } else { None }
    }
}

/// A session in a folder, and when it was first given something there.
#[derive(sqlx::FromRow)]
pub struct Recipient {
    pub session: String,
    pub cwd: String,
    #[sqlx(try_from = "Nanos")]
    pub at: Time,
}

#[derive(sqlx::FromRow)]
pub struct Record {
    #[sqlx(flatten)]
    pub item: Item,
    pub subagent: String,
    #[sqlx(try_from = "Nanos")]
    pub at: Time,
    pub occasion: Occasion,
    pub in_context: bool,
}

#[derive(Debug, sqlx::FromRow)]
pub struct ClaimCount {
    pub claim: String,
    pub count: u64,
    #[sqlx(try_from = "Nanos")]
    pub last_at: Time,
}

/// How often each claim was injected, the most often first. `since` counts to the day.
pub async fn claim_counts(store: &Store, since: Option<Time>) -> sqlx::Result<Vec<ClaimCount>> {
    let sql = "SELECT claim, sum(count) AS count, max(last_at) AS last_at FROM claim_injections
               WHERE last_at >= ? GROUP BY claim ORDER BY 2 DESC, claim";
    sqlx::query_as(sql).bind(since.map_or(i64::MIN, nanos)).fetch_all(&store.durable).await
}

/// Saves changes in their order, and drops the records that are too old or too many.
pub async fn save(store: &Store, changes: &[Change], now: Time) -> sqlx::Result<()> {
    let mut db = store.write().await?;
    let mut claims = Vec::new();
    for change in changes {
        match change {
            Change::Emptied(thread) => release(&mut db, thread).await?,
            Change::Given(delivery) => {
                insert(&mut db, delivery).await?;
                let given = delivery.items.iter().filter(|item| item.kind == Kind::Claim);
                claims.extend(given.map(|item| &item.id));
            }
        }
    }
    let prune =
        "DELETE FROM injections WHERE at < ? OR key <= (SELECT max(key) FROM injections) - ?";
    sqlx::query(prune).bind(nanos(now - KEPT_FOR)).bind(MAX_KEPT).execute(&mut *db).await?;
    db.commit().await?;

    if !claims.is_empty() {
        let sql = "INSERT INTO claim_injections SELECT key, ?, value, ? FROM json_each(?) WHERE true
                   ON CONFLICT DO UPDATE SET count = count + excluded.count, last_at = excluded.last_at";
        let (at, counts) = (nanos(now), claims.into_iter().counts());
        let upsert = sqlx::query(sql).bind(at / NANOS_PER_DAY).bind(at).bind(Json(counts));
        upsert.execute(&store.durable).await?;
    }
    Ok(())
}

async fn insert(db: &mut SqliteConnection, delivery: &Delivery) -> sqlx::Result<()> {
    let Delivery { thread, cwd, at, occasion, items } = delivery;
    let sql = "INSERT INTO injections SELECT NULL, ?, ?, ?, ?, ?,
                   value ->> 'kind', value ->> 'id', value ->> 'edition', value ->> 'reason', true
               FROM json_each(?)";
    let redacted = |item: &Item| Item { reason: redact(&item.reason).into_owned(), ..item.clone() };
    let (cwd, items) = (redact(cwd).into_owned(), items.iter().map(redacted).collect_vec());
    let query = sqlx::query(sql).bind(&thread.session).bind(&thread.subagent).bind(cwd);
    query.bind(nanos(*at)).bind(occasion).bind(Json(items)).execute(db).await.map(drop)
}

async fn release(db: &mut SqliteConnection, thread: &Thread) -> sqlx::Result<()> {
    let sql = "UPDATE injections SET in_context = false WHERE session = ? AND subagent = ? AND in_context";
    sqlx::query(sql).bind(&thread.session).bind(&thread.subagent).execute(db).await.map(drop)
}

pub async fn recipients(store: &Store) -> sqlx::Result<Vec<Recipient>> {
    let sql = "SELECT session, cwd, min(at) AS at FROM injections GROUP BY session, cwd";
    sqlx::query_as(sql).fetch_all(store.reader()).await
}

/// Drops all that these sessions were given. The counts by claim stay.
pub async fn forget(db: &mut SqliteConnection, sessions: &[String]) -> sqlx::Result<()> {
    let sql = "DELETE FROM injections WHERE session IN (SELECT value FROM json_each(?))";
    sqlx::query(sql).bind(Json(sessions)).execute(db).await.map(drop)
}

/// The editions that a thread's context holds.
pub async fn editions_in_context(store: &Store, thread: &Thread) -> sqlx::Result<Vec<i64>> {
    let sql = "SELECT edition FROM injections WHERE session = ? AND subagent = ? AND in_context";
    sqlx::query_scalar(sql)
        .bind(&thread.session)
        .bind(&thread.subagent)
        .fetch_all(store.reader())
        .await
}

/// Oldest first.
pub async fn of_session(store: &Store, session: &str) -> sqlx::Result<Vec<Record>> {
    let query = sqlx::query_as("SELECT * FROM injections WHERE session = ? ORDER BY key");
    query.bind(session).fetch_all(store.reader()).await
}

/// Up to two sessions whose id starts so.
pub async fn sessions_starting(store: &Store, start: &str) -> sqlx::Result<Vec<String>> {
    let sql =
        "SELECT DISTINCT session FROM injections WHERE session BETWEEN ? AND ? ORDER BY 1 LIMIT 2";
    sqlx::query_scalar(sql).bind(start).bind(prefix_end(start)).fetch_all(store.reader()).await
}

/// The session that was last given something at or under a folder.
pub async fn latest_session(store: &Store, folder: &str) -> sqlx::Result<Option<String>> {
    let sql = "SELECT session FROM injections
               WHERE session <> '' AND instr(cwd || '/', rtrim(?, '/') || '/') = 1
               ORDER BY key DESC LIMIT 1";
    sqlx::query_scalar(sql).bind(folder).fetch_optional(store.reader()).await
}

pub async fn last_reminder(store: &Store) -> sqlx::Result<Option<Time>> {
    let at = sqlx::query_scalar::<_, Nanos>("SELECT at FROM review_reminder");
    Ok(at.fetch_optional(&store.durable).await?.map(Time::from))
}

pub async fn record_reminder(store: &Store, at: Time) -> sqlx::Result<()> {
    let upsert = sqlx::query("INSERT OR REPLACE INTO review_reminder VALUES (1, ?)");
    upsert.bind(nanos(at)).execute(&store.durable).await.map(drop)
}

/// The starts of what the person last typed in a repository, or outside any.
pub async fn latest_prompts(
    store: &Store,
    root: Option<&str>,
    count: u32,
) -> sqlx::Result<Vec<String>> {
    let sql = "SELECT json_group_array(start) FROM (
                   SELECT substr(prompt, 1, 600) AS start FROM turns
                   WHERE role = 'own' AND key IN (SELECT key FROM turns WHERE repo_root IS ?)
                   ORDER BY at DESC LIMIT ?
               )";
    let query = sqlx::query_scalar(sql).bind(root).bind(count);
    query.fetch_one(store.reader()).await.map(|Json(prompts)| prompts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_sessions_records_are_pruned_and_the_counts_are_not() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).await.unwrap();
        let (first, later) = (Time::UNIX_EPOCH, Time::UNIX_EPOCH + TimeDelta::days(31));
        for (session, at) in [("old", first), ("old", first), ("new", later)] {
            let item = Item { kind: Kind::Claim, id: "a".into(), edition: -1, reason: "".into() };
            let thread = Thread { session: session.into(), ..Thread::default() };
            let (cwd, occasion) = ("/".into(), Occasion::Prompt);
            let given = Change::Given(Delivery { thread, cwd, at, occasion, items: vec![item] });
            save(&store, &[given], at).await.unwrap();
        }
        assert_eq!(sessions_starting(&store, "").await.unwrap(), ["new"]);
        for (since, count) in [(None, 3), (Some(later), 1)] {
            let counts = claim_counts(&store, since).await.unwrap();
            assert_eq!(
                (&*counts[0].claim, counts[0].count, counts[0].last_at),
                ("a", count, later)
            );
        }
    }
}
