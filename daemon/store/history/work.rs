//! Turns by the files that they changed, and by where and when they took place.

use std::ops::RangeInclusive;

use itertools::Itertools;
use sqlx::{QueryBuilder, Sqlite, types::Json};
use stillroom::time::Time;

use crate::store::{
    Nanos, Store,
    history::turns::{Key, StoredTurn, TurnPlace},
    nanos, sql_limit,
};

/// What one agent did in one turn. A subagent's work is credited to the turn that started it.
#[derive(Clone, sqlx::FromRow)]
pub struct TurnActivity {
    /// The turn that has the events.
    pub key: Key,
    #[sqlx(try_from = "Nanos")]
    pub at: Time,
    /// The feedstock id and the session that it is credited to.
    pub credited_turn: String,
    pub credited_session: String,
    pub subagent: Option<String>,
    pub cwd: Option<String>,
    pub repo_root: Option<String>,
    pub repo: Option<String>,
    #[sqlx(json)]
    pub files: Vec<String>,
}

impl TurnActivity {
    pub fn place(&self) -> TurnPlace {
        TurnPlace(self.cwd.clone(), self.repo_root.clone(), self.repo.clone())
    }
}

/// Which turns are meant.
#[derive(Default)]
pub struct Scope {
    /// With none, those of any place.
    pub places: Option<Vec<TurnPlace>>,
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

/// What a person typed in a turn.
#[derive(sqlx::FromRow)]
pub struct Request {
    pub prompt: String,
    #[sqlx(json)]
    pub inputs: Vec<String>,
    pub cut_short: bool,
}

/// A [`TurnActivity`], from `stored_turns AS turns`.
pub(super) const WORK_COLUMNS: &str = "turns.key, at, files, cwd, repo_root, repo,
    iif(role = 'delegated', session, NULL) AS subagent,
    iif(role = 'delegated', coalesce(parent_session, session), session) AS credited_session,
    coalesce(iif(role = 'delegated', (
        SELECT id FROM turns AS parent
        WHERE parent.session = turns.parent_session AND parent.agent = turns.agent
            AND parent.role IN ('own', 'automatic') AND parent.at <= turns.at
        ORDER BY parent.at DESC
    ), NULL), id) AS credited_turn";

/// The turns that edited a file and match an FTS5 expression, if there is one. Newest first.
pub async fn edits_matching(
    store: &Store,
    expression: Option<&str>,
) -> sqlx::Result<Vec<TurnActivity>> {
    let mut sql = select_matching(expression);
    sql.push(" AND files <> '[]' ORDER BY at DESC, position DESC");
    sql.build_query_as().fetch_all(store.reader()).await
}

/// The turns that began in a period and match an FTS5 expression, if there is one.
pub async fn matching_in(
    store: &Store,
    expression: Option<&str>,
    period: RangeInclusive<Time>,
) -> sqlx::Result<Vec<TurnActivity>> {
    let mut sql = select_matching(expression);
    sql.push(" AND at BETWEEN ").push_bind(nanos(*period.start()));
    sql.push(" AND ").push_bind(nanos(*period.end()));
    sql.build_query_as().fetch_all(store.reader()).await
}

/// The work of the subagents that a session started in this turn and after it.
pub async fn delegated(store: &Store, from: &StoredTurn) -> sqlx::Result<Vec<TurnActivity>> {
    let mut sql = select_matching(None);
    sql.push(" AND role = 'delegated' AND at >= ").push_bind(nanos(from.at));
    sql.push(" AND parent_session = ").push_bind(&from.session).push(" ORDER BY at");
    sql.build_query_as().fetch_all(store.reader()).await
}

fn select_matching(expression: Option<&str>) -> QueryBuilder<Sqlite> {
    let mut sql = QueryBuilder::new(format!(
        "SELECT {WORK_COLUMNS} FROM stored_turns AS turns WHERE role <> 'copy'"
    ));
    if let Some(expression) = expression {
        sql.push(" AND key IN (SELECT rowid & 0xffffffff FROM turns_text WHERE turns_text MATCH ");
        sql.push_bind(expression).push(")");
    }
    sql
}

/// When the first turn began.
pub async fn beginning(store: &Store) -> sqlx::Result<Option<Time>> {
    let first: Option<Nanos> =
        sqlx::query_scalar("SELECT min(at) FROM turns").fetch_one(store.reader()).await?;
    Ok(first.map(Time::from))
}

/// The places of the turns since a time.
pub async fn places_since(store: &Store, since: Time) -> sqlx::Result<Vec<TurnPlace>> {
    let sql =
        "SELECT DISTINCT cwd, repo_root, repo FROM turns INDEXED BY turns_by_time WHERE at >= ?";
    sqlx::query_as(sql).bind(nanos(since)).fetch_all(store.reader()).await
}

/// The sessions in which a person typed most recently, the latest first, without `other_than`.
pub async fn latest_sessions(
    store: &Store,
    scope: &Scope,
    other_than: &[String],
    count: usize,
) -> sqlx::Result<Vec<String>> {
    let conditions = |sql: &mut QueryBuilder<Sqlite>| {
        scope.push_onto(sql, "place");
        sql.push(" AND role = 'own' AND session NOT IN (SELECT value FROM json_each(");
        sql.push_bind(Json(other_than)).push("))");
    };
    latest_among(store, conditions, count).await
}

/// The sessions of the latest turns that meet some conditions. Grouping would read every turn, so
/// this reads ever more of the latest until it has enough.
pub(super) async fn latest_among(
    store: &Store,
    conditions: impl Fn(&mut QueryBuilder<Sqlite>),
    count: usize,
) -> sqlx::Result<Vec<String>> {
    let mut window = count;
    loop {
        window = window.saturating_mul(16);
        let mut sql = QueryBuilder::new(
            "SELECT json_group_array(session ORDER BY at DESC, session) FROM (SELECT session, at FROM turns WHERE ",
        );
        conditions(&mut sql);
        sql.push(" ORDER BY at DESC LIMIT ").push_bind(sql_limit(Some(window))).push(")");
        let Json::<Vec<String>>(of_turns) =
            sql.build_query_scalar().fetch_one(store.reader()).await?;
        let sessions = of_turns.iter().unique().take(count).cloned().collect_vec();
        if sessions.len() == count || of_turns.len() < window {
            return Ok(sessions);
        }
    }
}

/// A session's last turns, finished or not, the latest first.
pub async fn last_turns(
    store: &Store,
    scope: &Scope,
    session: &str,
    count: usize,
) -> sqlx::Result<Vec<EndedTurn>> {
    let mut sql =
        QueryBuilder::new("SELECT *, nullif(settled_at, 0) AS open_until FROM stored_turns WHERE ");
    // The sign keeps SQLite from the index of places, which has many more turns than a session.
    scope.push_onto(&mut sql, "+place");
    sql.push(" AND role <> 'copy' AND session = ").push_bind(session);
    sql.push(" ORDER BY at DESC, position DESC LIMIT ").push(count);
    sql.build_query_as().fetch_all(store.reader()).await
}

/// All that a person typed in a session and did not undo, oldest first. For a fork that includes
/// what it copied, which its agent still has in mind.
pub async fn requests(store: &Store, session: &str) -> sqlx::Result<Vec<Request>> {
    let query = sqlx::query_as(
        "SELECT prompt, inputs, cut_short FROM turns
         WHERE session = ? AND role IN ('own', 'copy') AND started_by IN ('person', 'import') AND NOT rewound
         ORDER BY at, position",
    );
    query.bind(session).fetch_all(store.reader()).await
}

impl Scope {
    fn push_onto(&self, sql: &mut QueryBuilder<Sqlite>, place: &str) {
        sql.push("NOT rewound AND at >= ").push_bind(self.since.map_or(i64::MIN, nanos));
        push_places(sql, place, self.places.as_deref());
    }
}

pub(super) fn push_places(
    sql: &mut QueryBuilder<Sqlite>,
    column: &str,
    places: Option<&[TurnPlace]>,
) {
    if let Some(places) = places {
        sql.push(format!(" AND {column} IN (SELECT value FROM json_each("));
        sql.push_bind(Json(places)).push("))");
    }
}
