//! The rules of `forget`, and how far the index has been brought in line with them.

use std::{fs, io};

use futures_util::{StreamExt, TryStreamExt, future, stream::BoxStream};
use itertools::Itertools;
use sqlx::{SqliteConnection, types::Json};
use stillroom::{places::open_private, time::Time};

use crate::{
    fault::Warning,
    fs::files::{self, drafts, if_found},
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
pub struct Outline {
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

impl From<&TurnHead> for Outline {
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

pub async fn rules(store: &Store) -> sqlx::Result<Vec<String>> {
    sqlx::query_scalar("SELECT rule FROM forgotten").fetch_all(&store.durable).await
}

pub async fn count(store: &Store) -> sqlx::Result<i64> {
    sqlx::query_scalar("SELECT count(*) FROM forgotten").fetch_one(&store.durable).await
}

/// Adds rules to the database and to its copy, and gives each the rules that only the other has.
pub async fn add(store: &Store, new: &[String]) -> anyhow::Result<()> {
    drafts::sweep(&store.folder);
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
    let all = sqlx::query_scalar::<_, String>("SELECT rule || char(10) FROM forgotten");
    let all = all.fetch_all(&mut *db).await?.concat();
    if all != copy {
        open_private(&path)?;
        files::replace(&path, all)?;
    }
    Ok(db.commit().await?)
}

/// Notes that rules have gone missing, for [`loss`] to tell.
pub fn mark_loss(store: &Store) -> io::Result<()> {
    open_private(&store.folder.join(LOSS_MARK)).map(drop)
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

/// The turns of the index that pass a test.
pub async fn indexed(store: &Store, keep: impl Fn(&Outline) -> bool) -> sqlx::Result<Vec<Outline>> {
    let all = sqlx::query_as(
        "SELECT key, id, session, turn_id, gist, role, copied, parent_session, at, changed_at, cwd,
             session_cwd, repo_root, repo, note
         FROM turns",
    );
    those(all.fetch(store.reader()), keep).await
}

/// The turns of the archive that pass a test.
pub async fn archived(
    store: &Store,
    keep: impl Fn(&Outline) -> bool,
) -> sqlx::Result<Vec<Outline>> {
    let all = sqlx::query_scalar("SELECT head FROM archived_turns").fetch(&store.durable);
    those(all.map_ok(|Json::<TurnHead>(head)| Outline::from(&head)).boxed(), keep).await
}

async fn those(
    all: BoxStream<'_, sqlx::Result<Outline>>,
    keep: impl Fn(&Outline) -> bool,
) -> sqlx::Result<Vec<Outline>> {
    all.try_filter(|turn| future::ready(keep(turn))).try_collect().await
}

pub async fn applied(store: &Store) -> sqlx::Result<AppliedPrivacy> {
    sqlx::query_as("SELECT settings, forgotten FROM privacy").fetch_one(store.reader()).await
}

/// Also drops every saved parser state, since one may hold words that have yet to be recorded.
/// With `reread`, every log is read again at once, and otherwise only if it grows.
pub async fn record_applied(
    db: &mut SqliteConnection,
    compliance: &AppliedPrivacy,
    reread: bool,
) -> sqlx::Result<()> {
    sqlx::query("UPDATE privacy SET settings = ?, forgotten = ?, scrub_due = 1, archive_on = iif(?, NULL, archive_on)")
        .bind(&compliance.settings)
        .bind(compliance.forgotten)
        .bind(reread)
        .execute(&mut *db)
        .await?;
    sqlx::query("UPDATE logs SET parser = '', version = iif(?, 0, version)")
        .bind(reread)
        .execute(&mut *db)
        .await?;
    sqlx::query("UPDATE ledger_logs SET state = ''").execute(db).await.map(drop)
}
