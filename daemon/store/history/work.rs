//! Turns by the files that they changed, and by where they took place.

use futures_util::TryStreamExt;
use sqlx::{QueryBuilder, Sqlite, types::Json};
use stillroom::time::Time;

use crate::store::{
    Nanos, Store,
    history::turns::{Place, StoredTurn},
    nanos,
};

/// The files that an agent changed in one turn.
#[derive(sqlx::FromRow)]
pub struct Edits {
    /// A feedstock id. For a subagent it is that of the turn that started it, if that is known.
    pub turn: String,
    pub subagent: Option<String>,
    pub repo_root: Option<String>,
    pub repo: Option<String>,
    #[sqlx(json)]
    pub files: Vec<String>,
}

/// Which turns are meant.
#[derive(Default)]
pub struct Scope {
    /// With none, those of any place.
    pub places: Option<Vec<Place>>,
    pub since: Option<Time>,
}

/// A turn, and how it ended.
#[derive(sqlx::FromRow)]
pub struct EndedTurn {
    #[sqlx(flatten)]
    pub turn: StoredTurn,
    pub cut_short: bool,
    /// If the log has no end for the turn: when it counts as idle.
    pub open_until: Option<Nanos>,
}

const SELECT_EDITS: &str =
    "SELECT files, repo_root, repo, iif(role = 'delegated', session, NULL) AS subagent,
    coalesce(iif(role = 'delegated', (
        SELECT id FROM turns AS parent
        WHERE parent.session = turns.parent_session AND parent.agent = turns.agent
            AND parent.role IN ('own', 'automatic') AND parent.at <= turns.at
        ORDER BY parent.at DESC
    ), NULL), id) AS turn FROM ";

/// The edits of the turns that match an FTS5 expression, or else of all turns. Newest first.
pub async fn edits_matching(store: &Store, expression: Option<&str>) -> sqlx::Result<Vec<Edits>> {
    let mut sql = QueryBuilder::new(SELECT_EDITS);
    sql.push("stored_turns AS turns WHERE true");
    if let Some(expression) = expression {
        sql.push(" AND key IN (SELECT rowid & 0xffffffff FROM turns_text WHERE turns_text MATCH ");
        sql.push_bind(expression).push(")");
    }
    sql.push(" AND role <> 'copy' AND files <> '[]' ORDER BY at DESC, position DESC");
    sql.build_query_as().fetch_all(store.reader()).await
}

/// The edits of the subagents that a session started in this turn and after it.
pub async fn delegated_edits(store: &Store, from: &StoredTurn) -> sqlx::Result<Vec<Edits>> {
    let mut sql = QueryBuilder::new(SELECT_EDITS);
    sql.push("stored_turns AS turns WHERE role = 'delegated' AND at >= ").push_bind(nanos(from.at));
    sql.push(" AND parent_session = ").push_bind(&from.session).push(" ORDER BY at");
    sql.build_query_as().fetch_all(store.reader()).await
}

/// The sessions in which a person spoke last, the latest first.
pub async fn latest_sessions(
    store: &Store,
    scope: &Scope,
    count: usize,
) -> sqlx::Result<Vec<String>> {
    let mut sql = within("session", scope);
    sql.push(" AND role = 'own' ORDER BY at DESC");
    // Walking back through time can stop early, which grouping could not.
    let mut rows = sql.build_query_scalar().fetch(store.reader());
    let mut sessions = Vec::new();
    while sessions.len() < count
        && let Some(session) = rows.try_next().await?
    {
        if !sessions.contains(&session) {
            sessions.push(session);
        }
    }
    Ok(sessions)
}

/// A session's last turns, finished or not, the latest first.
pub async fn last_turns(
    store: &Store,
    scope: &Scope,
    session: &str,
    count: usize,
) -> sqlx::Result<Vec<EndedTurn>> {
    let mut sql = within("*, nullif(settled_at, 0) AS open_until", scope);
    sql.push(" AND role <> 'copy' AND session = ").push_bind(session);
    sql.push(" ORDER BY at DESC, position DESC LIMIT ").push(count);
    sql.build_query_as().fetch_all(store.reader()).await
}

fn within(columns: &str, scope: &Scope) -> QueryBuilder<Sqlite> {
    let mut sql = QueryBuilder::new(format!(
        "SELECT {columns} FROM stored_turns WHERE NOT rewound AND at >= "
    ));
    sql.push_bind(scope.since.map_or(i64::MIN, nanos));
    if let Some(places) = &scope.places {
        sql.push(" AND json_array(cwd, repo_root, repo) IN (SELECT json(value) FROM json_each(");
        sql.push_bind(Json(places)).push("))");
    }
    sql
}
