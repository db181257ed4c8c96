//! Reads turns, and attaches feedstocks to them. Turns from logs are written in [`super::filing`].
//!
//! A write returns the keys of the rows whose text changed, for `search::turns::reindex`.

use anyhow::Result;
use sqlx::{QueryBuilder, SqliteConnection, types::Json};
use stillroom::{agents::Agent, time::Time};

use crate::{
    logs::{Starter, Tokens},
    store::{Nanos, ROWS_PER_INSERT, Store, nanos, packed::Packed, prefix_end, resolve_prefix},
};

/// The session of the feedstocks that `remember` makes where there is no turn to cite.
pub const REMEMBER_SESSION: &str = "stillroom-remember";

/// A row's identity in the index, and in the text index beside it.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    sqlx::Type,
    serde::Serialize,
    serde::Deserialize,
)]
#[sqlx(transparent)]
pub struct Key(i64);

/// SQLite chooses the keys, and counts up from 1.
impl From<Key> for usize {
    fn from(Key(key): Key) -> Self {
        key as Self
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, sqlx::Type, serde::Serialize, serde::Deserialize)]
#[sqlx(rename_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// A person started it.
    Own,
    /// A teammate, a scheduler or the like did. It is searched, but never drawn.
    Automatic,
    /// A subagent's work.
    Delegated,
    /// A fork's repeat of a turn that belongs to its parent.
    Copy,
}

/// A row of `stored_turns`. All else that happened in it is in its [events](super::events).
#[derive(Clone, sqlx::FromRow)]
pub struct StoredTurn {
    pub key: Key,
    /// The feedstock id.
    pub id: String,
    pub agent: Agent,
    pub session: String,
    pub turn_id: String,
    #[sqlx(try_from = "Nanos")]
    pub at: Time,
    /// Absent, like the dialogue, when only the vault knows the turn.
    pub role: Option<Role>,
    pub started_by: Starter,
    /// Whether a script may have written the prompt.
    pub headless: bool,
    /// Whether a person undid it.
    pub rewound: bool,
    #[sqlx(flatten)]
    pub tokens: Tokens,
    pub cwd: Option<String>,
    /// The remote's address.
    pub repo: Option<String>,
    pub repo_root: Option<String>,
    pub branch: Option<String>,
    /// The feedstock's path, if there is one.
    pub note: Option<String>,
    pub drafted_at: Option<Nanos>,
    #[sqlx(json)]
    pub types: Vec<String>,
    pub summary: String,
    pub prompt: String,
    #[sqlx(try_from = "Packed")]
    pub answer: Option<String>,
    #[sqlx(json)]
    pub inputs: Vec<String>,
    #[sqlx(json)]
    pub files: Vec<String>,
}

/// What a feedstock says of its turn.
#[derive(Clone, Debug, PartialEq)]
pub struct Feedstock {
    pub id: String,
    pub agent: Agent,
    pub session: String,
    pub turn_id: String,
    pub at: Time,
    pub cwd: Option<String>,
    pub repo: Option<String>,
    pub branch: Option<String>,
    pub types: Vec<String>,
    pub summary: String,
    pub drafted_at: Option<Time>,
    pub extracted_at: Option<Time>,
}

impl Feedstock {
    /// What it says before its turn is drafted.
    pub fn bare(turn: &StoredTurn) -> Self {
        Self {
            id: turn.id.clone(),
            agent: turn.agent,
            session: turn.session.clone(),
            turn_id: turn.turn_id.clone(),
            at: turn.at,
            cwd: turn.cwd.clone(),
            repo: turn.repo.clone(),
            branch: turn.branch.clone(),
            types: Vec::new(),
            summary: String::new(),
            drafted_at: None,
            extracted_at: None,
        }
    }
}

/// A turn's folder, main worktree and remote.
#[derive(serde::Serialize, serde::Deserialize, sqlx::FromRow)]
pub struct TurnPlace(pub Option<String>, pub Option<String>, pub Option<String>);

/// Fetches a turn by its feedstock id, or by an unambiguous start of it.
pub async fn get(store: &Store, typed: &str) -> Result<StoredTurn> {
    let starting =
        sqlx::query_scalar("SELECT id FROM turns WHERE id BETWEEN ? AND ? ORDER BY id LIMIT 2");
    let matches = starting.bind(typed).bind(prefix_end(typed)).fetch_all(store.reader()).await?;
    let id = resolve_prefix(typed, matches, "turn", "feedstock")?;
    Ok(sqlx::query_as("SELECT * FROM stored_turns WHERE id = ?")
        .bind(id)
        .fetch_one(store.reader())
        .await?)
}

/// Fetches the turns that still exist, in the order of `ids`.
pub async fn by_ids(store: &Store, ids: &[String]) -> sqlx::Result<Vec<StoredTurn>> {
    sqlx::query_as("SELECT turns.* FROM json_each(?) AS wanted JOIN stored_turns AS turns ON turns.id = wanted.value ORDER BY wanted.key")
        .bind(Json(ids))
        .fetch_all(store.reader())
        .await
}

/// Up to `count` turns that come just before one in its log, oldest first.
pub async fn before(store: &Store, turn: Key, count: usize) -> sqlx::Result<Vec<StoredTurn>> {
    sqlx::query_as(
        "SELECT earlier.* FROM turns AS this JOIN stored_turns AS earlier USING (log, pass)
         WHERE this.key = ? AND earlier.position BETWEEN this.position - ? AND this.position - 1
             AND earlier.role IN ('own', 'copy')
         ORDER BY earlier.position",
    )
    .bind(turn)
    .bind(i64::try_from(count).unwrap_or(i64::MAX))
    .fetch_all(store.reader())
    .await
}

/// The latest turns that a person typed before this one in its repository, or else its folder.
pub async fn earlier_in_repository(
    store: &Store,
    turn: &StoredTurn,
    count: u32,
) -> sqlx::Result<Vec<StoredTurn>> {
    let folder = turn.repo_root.as_ref().or(turn.cwd.as_ref());
    let mut places = places(store).await?;
    places.retain(|TurnPlace(cwd, root, remote)| {
        let is_same_folder = || folder.is_some() && root.as_ref().or(cwd.as_ref()) == folder;
        *remote == turn.repo && (remote.is_some() || is_same_folder())
    });
    sqlx::query_as(
        "SELECT * FROM stored_turns WHERE key IN (
             SELECT key FROM turns INDEXED BY turns_by_place
             WHERE place IN (SELECT value FROM json_each(?)) AND at < ?
                 AND role = 'own' AND NOT (headless OR rewound)
             ORDER BY at DESC LIMIT ?
         ) ORDER BY at DESC",
    )
    .bind(Json(places))
    .bind(nanos(turn.at))
    .bind(count)
    .fetch_all(store.reader())
    .await
}

/// Steps through the index from one place to the next, where `DISTINCT` would read every turn.
pub async fn places(store: &Store) -> sqlx::Result<Vec<TurnPlace>> {
    let query = sqlx::query_scalar(
        "WITH RECURSIVE found (last) AS (
             SELECT min(place) FROM turns
             UNION ALL
             SELECT (SELECT min(place) FROM turns WHERE place > last) FROM found WHERE last IS NOT NULL
         )
         SELECT json_group_array(json(last)) FROM found WHERE last IS NOT NULL",
    );
    query.fetch_one(store.reader()).await.map(|Json(places)| places)
}

/// Records feedstocks, each with its file. Where a log knows better, the log's word stands.
pub async fn put_feedstocks(
    db: &mut SqliteConnection,
    notes: &[(&str, &Feedstock)],
) -> sqlx::Result<Vec<Key>> {
    let mut keys = Vec::new();
    for notes in notes.chunks(ROWS_PER_INSERT) {
        let mut insert = QueryBuilder::new(
            "INSERT INTO turns (id, agent, session, turn_id, at, cwd, repo, branch, note, types, summary, drafted_at, extracted_at) ",
        );
        insert.push_values(notes, |mut values, &(note, it)| {
            values.push_bind(&it.id).push_bind(it.agent).push_bind(&it.session);
            values.push_bind(&it.turn_id).push_bind(nanos(it.at));
            values.push_bind(&it.cwd).push_bind(&it.repo).push_bind(&it.branch);
            values.push_bind(note).push_bind(Json(&it.types)).push_bind(&it.summary);
            values.push_bind(it.drafted_at.map(nanos)).push_bind(it.extracted_at.map(nanos));
        });
        insert.push(
            " ON CONFLICT (id) DO UPDATE SET
                 at = iif(log IS NULL, excluded.at, at), repo = coalesce(repo, excluded.repo),
                 note = excluded.note, types = excluded.types, summary = excluded.summary,
                 drafted_at = excluded.drafted_at, extracted_at = excluded.extracted_at
             RETURNING key",
        );
        let insert = insert.build_query_scalar::<Key>().persistent(false);
        keys.extend(insert.fetch_all(&mut *db).await?);
    }
    Ok(keys)
}

/// Forgets the feedstock that was in the file `note`. Its turn stays if a log has it.
pub async fn remove_feedstock(db: &mut SqliteConnection, note: &str) -> sqlx::Result<Vec<Key>> {
    sqlx::query("DELETE FROM turns WHERE note = ? AND log IS NULL")
        .bind(note)
        .execute(&mut *db)
        .await?;
    sqlx::query_scalar(
        "UPDATE turns SET note = NULL, types = '[]', summary = '', drafted_at = NULL, extracted_at = NULL
         WHERE note = ? RETURNING key",
    )
    .bind(note)
    .fetch_all(db)
    .await
}
