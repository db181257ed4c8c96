//! The history of jobs, in the durable database. It is bounded.

pub mod schedules;
pub mod stages;
pub mod stops;

use stillroom::time::Time;

use crate::store::{Nanos, Store, nanos};

/// How many jobs are kept, and how many standing failures beside them.
const KEPT: u32 = 50;

pub type JobId = i64;

/// What set a job off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, sqlx::Type)]
#[sqlx(rename_all = "lowercase")]
pub enum Origin {
    Command,
    Schedule,
    Hook,
    Retry,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, sqlx::Type)]
#[sqlx(rename_all = "lowercase")]
pub enum Ending {
    Done,
    Failed,
    Cancelled,
    /// A spent budget or a usage limit left some of it for later.
    Postponed,
}

#[derive(Clone, sqlx::FromRow)]
pub struct Ended {
    pub id: JobId,
    /// What was asked for, as JSON. Equal text means the same work.
    pub work: String,
    pub origin: Origin,
    pub ending: Ending,
    pub error: Option<String>,
    #[sqlx(try_from = "Nanos")]
    pub queued_at: Time,
    #[sqlx(try_from = "Nanos")]
    pub ended_at: Time,
    /// Whether it is a failure that nothing has yet put right.
    pub standing: bool,
}

/// Adds a job. If it ran to its end, it takes the place of earlier failures of the same work.
pub async fn record(store: &Store, job: &Ended) -> sqlx::Result<()> {
    let mut db = store.durable.begin_with("BEGIN IMMEDIATE").await?;
    if matches!(job.ending, Ending::Done | Ending::Failed) {
        let supersede = sqlx::query("UPDATE jobs SET standing = 0 WHERE standing AND work = ?");
        supersede.bind(&job.work).execute(&mut *db).await?;
    }
    sqlx::query("INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?)")
        .bind(job.id)
        .bind(&job.work)
        .bind(job.origin)
        .bind(job.ending)
        .bind(&job.error)
        .bind(nanos(job.queued_at))
        .bind(nanos(job.ended_at))
        .bind(job.standing)
        .execute(&mut *db)
        .await?;
    let prune = sqlx::query(
        "DELETE FROM jobs WHERE id IN (
             SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY standing ORDER BY id DESC) AS age FROM jobs)
             WHERE age > ?)",
    );
    prune.bind(KEPT).execute(&mut *db).await?;
    db.commit().await
}

/// Newest first.
pub async fn history(store: &Store) -> sqlx::Result<Vec<Ended>> {
    sqlx::query_as("SELECT * FROM jobs ORDER BY id DESC").fetch_all(&store.durable).await
}

pub async fn get(store: &Store, id: JobId) -> sqlx::Result<Option<Ended>> {
    sqlx::query_as("SELECT * FROM jobs WHERE id = ?").bind(id).fetch_optional(&store.durable).await
}

pub async fn last_id(store: &Store) -> sqlx::Result<JobId> {
    sqlx::query_scalar("SELECT coalesce(max(id), 0) FROM jobs").fetch_one(&store.durable).await
}

pub async fn dismiss(store: &Store, id: JobId) -> sqlx::Result<()> {
    let query = sqlx::query("UPDATE jobs SET standing = 0 WHERE id = ?");
    query.bind(id).execute(&store.durable).await.map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn history_is_bounded_and_successes_never_push_out_a_failure() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).await.unwrap();
        for id in 1..=120 {
            let standing = id <= 60;
            let job = Ended {
                id,
                work: id.to_string(),
                origin: Origin::Command,
                ending: if standing { Ending::Failed } else { Ending::Done },
                error: None,
                queued_at: Time::UNIX_EPOCH,
                ended_at: Time::UNIX_EPOCH,
                standing,
            };
            record(&store, &job).await.unwrap();
        }
        let kept = history(&store).await.unwrap();
        assert!(kept.iter().rev().map(|job| job.id).eq((11..=60).chain(71..=120)));
    }
}
