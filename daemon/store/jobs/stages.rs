//! When each stage of the pipeline last worked, and last failed.

use chrono::Utc;
use stillroom::time::Time;

use crate::{
    redact::redact,
    store::{Nanos, Store, integrity, nanos},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, sqlx::Type)]
#[sqlx(rename_all = "lowercase")]
pub enum Stage {
    Ingest,
    Ledger,
    Vault,
    Draw,
    Brew,
    Distill,
}

impl Stage {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ingest => "ingest",
            Self::Ledger => "ledger",
            Self::Vault => "vault",
            Self::Draw => "draw",
            Self::Brew => "brew",
            Self::Distill => "distill",
        }
    }
}

/// What a stage has yet to handle.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Backlog {
    pub waiting: u64,
    pub oldest: Option<Time>,
}

#[derive(Default, sqlx::FromRow)]
pub struct Record {
    pub last_success: Option<Nanos>,
    pub last_error: Option<String>,
    pub last_error_at: Option<Nanos>,
}

/// Notes how a run ended. A failure to note it is only logged: the run's own result matters more.
pub async fn record(store: &Store, stage: Stage, error: Option<&str>) {
    let error = error.map(redact);
    if let Some(error) = &error {
        tracing::warn!("{} failed: {error}", stage.name());
        integrity::suspect(error);
    }
    let saved = sqlx::query(
        "INSERT INTO stages VALUES (?1, iif(?2 IS NULL, ?3, NULL), ?2, iif(?2 IS NULL, NULL, ?3))
         ON CONFLICT DO UPDATE SET last_success = coalesce(excluded.last_success, last_success),
             last_error = excluded.last_error, last_error_at = excluded.last_error_at",
    );
    let saved = saved.bind(stage).bind(error.as_deref()).bind(nanos(Utc::now()));
    if let Err(error) = saved.execute(&store.writer).await {
        tracing::warn!("cannot record the state of {}: {error}", stage.name());
        integrity::suspect(&error.to_string());
    }
}

pub async fn read(store: &Store, stage: Stage) -> sqlx::Result<Record> {
    let query = sqlx::query_as("SELECT * FROM stages WHERE name = ?").bind(stage);
    Ok(query.fetch_optional(store.reader()).await?.unwrap_or_default())
}
