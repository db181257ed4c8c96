//! The rules of `forget`, and how far the index has been brought in line with them.

use std::{any::Any, collections::HashSet, fs, sync::Arc};

use futures_util::{StreamExt, TryStreamExt, future, stream::BoxStream};
use itertools::Itertools;
use sqlx::{QueryBuilder, SqliteConnection, types::Json};
use stillroom::{files::open_private, time::Time};
use tokio::sync::Mutex;

use super::lookup::{self, Lookup};
use crate::{
    digest,
    fault::Warning,
    fs::files::{self, if_found, temp_files},
    store::{
        Nanos, Store,
        history::{
            filing::TurnHead,
            turns::{Key, Role},
        },
        prefix_end,
    },
};

/// A second copy of the rules, one a line, in the state folder.
const COPY_FILE: &str = "forgotten.jsonl";
/// An empty file in the state folder, which outlasts both databases.
const LOSS_MARK: &str = "forgotten.lost";

/// A turn without its words.
#[derive(Clone, sqlx::FromRow)]
pub struct TurnMetadata {
    /// Absent for a turn that only the archive has.
    pub key: Option<Key>,
    pub id: String,
    pub session: String,
    pub turn_id: String,
    /// The digest of its message.
    pub gist: i64,
    pub role: Option<Role>,
    /// Whether its log marks it as a copy.
    pub copied: bool,
    pub parent_session: Option<String>,
    #[sqlx(try_from = "Nanos")]
    pub at: Time,
    pub changed_at: Option<Nanos>,
    pub cwd: Option<String>,
    pub session_cwd: Option<String>,
    pub repo_root: Option<String>,
    pub repo: Option<String>,
    /// The feedstock's path, if there is one.
    pub note: Option<String>,
}

impl From<&TurnHead> for TurnMetadata {
    fn from(head: &TurnHead) -> Self {
        let TurnHead {
            id,
            session,
            turn_id,
            parent_session,
            cwd,
            session_cwd,
            repo_root,
            repo,
            ..
        } = head.clone();
        Self {
            key: None,
            id,
            session,
            turn_id,
            gist: head.gist,
            role: Some(head.role),
            copied: head.copied,
            parent_session,
            at: Time::from_timestamp_nanos(head.at),
            changed_at: Some(Nanos(head.changed_at)),
            cwd,
            session_cwd,
            repo_root,
            repo,
            note: None,
        }
    }
}

#[derive(Debug, PartialEq, Eq, sqlx::FromRow)]
pub struct AppliedPrivacy {
    pub settings: String,
    pub forgotten: i64,
}

/// How many there were at the last call of [`rules`], and what it made of them. A rule's type belongs to a layer above this one.
pub(in crate::store) type Cache = Mutex<Option<(i64, Arc<dyn Any + Send + Sync>)>>;

/// All rules, as `parse` makes them of their JSON. It is called again only once there are more.
pub async fn rules<T: Any + Send + Sync>(
    store: &Store,
    parse: fn(&[String]) -> anyhow::Result<T>,
) -> anyhow::Result<Arc<T>> {
    let (count, mut cache) = (count(store).await?, store.forgotten.lock().await);
    let current = cache.clone().filter(|(cached, _)| *cached == count);
    if let Some(rules) = current.and_then(|(_, rules)| rules.downcast().ok()) {
        return Ok(rules);
    }
    let rules = Arc::new(parse(&read(store).await?)?);
    *cache = Some((count, rules.clone()));
    Ok(rules)
}

/// The rules that the index has not been brought in line with.
pub async fn unapplied(store: &Store) -> sqlx::Result<Vec<String>> {
    let applied = sqlx::query_scalar("SELECT json_group_array(digest) FROM applied_rules");
    let Json::<HashSet<i64>>(applied) = applied.fetch_one(store.reader()).await?;
    let rules = read(store).await?.into_iter();
    Ok(rules.filter(|rule| !applied.contains(&digest::number(rule))).collect())
}

async fn read(store: &Store) -> sqlx::Result<Vec<String>> {
    let all = sqlx::query_scalar("SELECT json_group_array(rule) FROM forgotten");
    all.fetch_one(&store.durable).await.map(|Json(rules)| rules)
}

pub async fn count(store: &Store) -> sqlx::Result<i64> {
    sqlx::query_scalar("SELECT count(*) FROM forgotten").fetch_one(&store.durable).await
}

/// Adds rules to the database and to its copy, and gives each the rules that only the other has.
pub async fn add(store: &Store, new: &[String]) -> anyhow::Result<()> {
    temp_files::sweep(&store.folder);
    let path = store.folder.join(COPY_FILE);
    let copy = if_found(fs::read(&path))?.unwrap_or_default();
    let copy = String::from_utf8_lossy(&copy);
    // The transaction also keeps two callers from replacing the copy at once.
    let mut db = store.durable.begin().await?;
    sqlx::query(
        "INSERT OR IGNORE INTO forgotten SELECT value FROM json_each(?) WHERE json_valid(value)",
    )
    .bind(Json(copy.lines().chain(new.iter().map(String::as_str)).collect_vec()))
    .execute(&mut *db)
    .await?;
    let all = "SELECT coalesce(group_concat(rule || char(10), ''), '') FROM forgotten";
    let all: String = sqlx::query_scalar(all).fetch_one(&mut *db).await?;
    if all != copy {
        open_private(&path)?;
        files::replace(&path, all)?;
    }
    Ok(db.commit().await?)
}

/// Notes that rules have gone missing, for [`loss`] to tell. If they are given again, they are new.
pub async fn mark_loss(store: &Store) -> anyhow::Result<()> {
    open_private(&store.folder.join(LOSS_MARK))?;
    sqlx::query("DELETE FROM applied_rules").execute(&store.writer).await?;
    Ok(())
}

/// Stands until its owner deletes the mark, since only they know what is to be forgotten again.
pub fn loss(store: &Store) -> Option<Warning> {
    let mark = store.folder.join(LOSS_MARK);
    let reason = "both copies of the list of what was forgotten have lost entries, so those \
                  turns can come back. Run each `stillroom forget` again, then delete this file.";
    mark.exists().then(|| Warning::new(mark, reason))
}

/// The ledger's sessions whose ids start so: the first two, which is enough to tell one from many.
pub async fn ledger_sessions(store: &Store, start: &str) -> sqlx::Result<Vec<String>> {
    let query = sqlx::query_scalar(
        "SELECT DISTINCT session FROM ledger_rows WHERE session BETWEEN ? AND ? ORDER BY 1 LIMIT 2",
    );
    query.bind(start).bind(prefix_end(start)).fetch_all(store.reader()).await
}

/// The turns of the index that a lookup finds, and that pass a test.
pub async fn indexed(
    store: &Store,
    lookup: Option<&Lookup>,
    keep: impl Fn(&TurnMetadata) -> bool,
) -> sqlx::Result<Vec<TurnMetadata>> {
    let mut sql = QueryBuilder::new(
        "SELECT key, id, session, turn_id, gist, role, copied, parent_session, at, changed_at, cwd,
             session_cwd, repo_root, repo, note
         FROM turns WHERE ",
    );
    lookup::push(&mut sql, "turns", lookup);
    those(sql.build_query_as().fetch(store.reader()), keep).await
}

/// The same for the archive.
pub async fn archived(
    store: &Store,
    lookup: Option<&Lookup>,
    keep: impl Fn(&TurnMetadata) -> bool,
) -> sqlx::Result<Vec<TurnMetadata>> {
    let mut sql = QueryBuilder::new("SELECT head FROM archived_turns WHERE ");
    lookup::push(&mut sql, "archived_turns", lookup);
    let all = sql.build_query_scalar().fetch(&store.durable);
    those(all.map_ok(|Json::<TurnHead>(head)| TurnMetadata::from(&head)).boxed(), keep).await
}

async fn those(
    all: BoxStream<'_, sqlx::Result<TurnMetadata>>,
    keep: impl Fn(&TurnMetadata) -> bool,
) -> sqlx::Result<Vec<TurnMetadata>> {
    all.try_filter(|turn| future::ready(keep(turn))).try_collect().await
}

pub async fn applied(store: &Store) -> sqlx::Result<AppliedPrivacy> {
    sqlx::query_as("SELECT settings, forgotten FROM privacy").fetch_one(store.reader()).await
}

/// Drops the saved states of the logs that a lookup finds, since one may hold words that have yet
/// to be recorded. Such a log is read from its start when it grows.
pub async fn drop_states(db: &mut SqliteConnection, lookup: Option<&Lookup>) -> sqlx::Result<()> {
    let mut sql = QueryBuilder::new("UPDATE logs SET parser = ''");
    if let Some(found) = lookup {
        // Logs of one session may be copies of each other. One that has no turn yet has no session.
        sql.push(" WHERE session IS NULL OR session IN (SELECT value FROM json_each(");
        sql.push_bind(Json(&found.ids));
        sql.push(") UNION ALL SELECT session FROM logs WHERE id IN (SELECT log FROM turns WHERE ");
        lookup::push(&mut sql, "turns", lookup);
        sql.push("))");
    }
    let paths: Vec<String> =
        sql.push(" RETURNING path").build_query_scalar().fetch_all(&mut *db).await?;
    let sql = "UPDATE ledger_logs SET state = '' WHERE path IN (SELECT value FROM json_each(?))";
    sqlx::query(sql).bind(Json(paths)).execute(db).await.map(drop)
}

/// `rules` are those that were [`unapplied`]. With `reread`, every log is read again at once.
pub async fn record_applied(
    db: &mut SqliteConnection,
    applied: &AppliedPrivacy,
    rules: &[String],
    reread: bool,
) -> sqlx::Result<()> {
    let update = sqlx::query("UPDATE privacy SET settings = ?, forgotten = ?, scrub_due = 1");
    update.bind(&applied.settings).bind(applied.forgotten).execute(&mut *db).await?;
    if reread {
        let reset = "UPDATE privacy SET archive_on = NULL; UPDATE logs SET version = 0";
        sqlx::query(reset).execute(&mut *db).await?;
    }
    let insert = sqlx::query("INSERT OR IGNORE INTO applied_rules SELECT value FROM json_each(?)");
    insert.bind(Json(rules.iter().map(digest::number).collect_vec())).execute(db).await.map(drop)
}
