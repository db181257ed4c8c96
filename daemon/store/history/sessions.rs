//! Sessions. They have no table: a session is the turns that name it.

use anyhow::Result;
use sqlx::{QueryBuilder, Sqlite, types::Json};
use stillroom::{agents::Agent, time::Time};

use crate::{
    fault::Fault,
    logs::Tokens,
    store::{
        Nanos, Store,
        history::{
            turns::{StoredTurn, TurnPlace},
            work,
        },
        nanos, prefix_end, resolve_prefix, sql_limit,
    },
};

/// How much of a session's id lists print.
pub const SHORT_ID_LENGTH: usize = 8;

#[derive(sqlx::FromRow)]
pub struct Session {
    pub session: String,
    pub agent: Agent,
    pub cwd: Option<String>,
    pub parent: Option<String>,
    /// The agent's own, if it gave one.
    pub title: Option<String>,
    /// Its start.
    pub first_request: Option<String>,
    /// The one that it ended on.
    pub branch: Option<String>,
    pub repo_root: Option<String>,
    pub is_subagent: bool,
    /// How many it started.
    pub subagents: u32,
    /// The short hashes of its commits and its subagents'. That of a quiet commit is empty.
    #[sqlx(json)]
    pub commits: Vec<String>,
    pub turn_count: u64,
    #[sqlx(flatten)]
    pub tokens: Tokens,
    #[sqlx(try_from = "Nanos")]
    pub started_at: Time,
    #[sqlx(try_from = "Nanos")]
    pub last_turn_at: Time,
}

/// A session passes if one of its turns does.
#[derive(Default)]
pub struct Filter {
    pub places: Option<Vec<TurnPlace>>,
    pub since: Option<Time>,
    pub until: Option<Time>,
    pub agent: Option<Agent>,
    /// For FTS5. Each may match another turn.
    pub expressions: Vec<String>,
    /// Leaves out the subagents whose parent is known.
    pub without_subagents: bool,
}

/// How many sessions and turns the logs hold.
pub async fn totals(store: &Store) -> sqlx::Result<(u64, u64)> {
    sqlx::query_as("SELECT sessions, own_turns FROM totals").fetch_one(store.reader()).await
}

/// The most recently active first.
pub async fn list(
    store: &Store,
    filter: &Filter,
    limit: Option<usize>,
) -> sqlx::Result<Vec<Session>> {
    let limit = limit.unwrap_or(usize::MAX);
    describe(store, &work::latest_among(store, |sql| filter.push_onto(sql), limit).await?).await
}

impl Filter {
    fn push_onto(&self, sql: &mut QueryBuilder<Sqlite>) {
        sql.push("role IS NOT NULL AND at BETWEEN ").push_bind(self.since.map_or(i64::MIN, nanos));
        sql.push(" AND ").push_bind(self.until.map_or(i64::MAX, nanos));
        work::push_places(sql, "place", self.places.as_deref());
        if let Some(agent) = self.agent {
            sql.push(" AND agent = ").push_bind(agent);
        }
        for expression in &self.expressions {
            sql.push(" AND session IN (SELECT session FROM turns WHERE key IN (");
            sql.push("SELECT rowid & 0xffffffff FROM turns_text WHERE turns_text MATCH ");
            sql.push_bind(expression).push("))");
        }
        if self.without_subagents {
            sql.push(" AND (role <> 'delegated' OR NOT EXISTS (");
            sql.push("SELECT 1 FROM turns AS parent WHERE parent.session = turns.parent_session))");
        }
    }
}

/// The full id of the session that an id, or an unambiguous start of one, names.
pub async fn resolve(store: &Store, typed: &str) -> Result<String> {
    let starting = sqlx::query_scalar(
        "SELECT DISTINCT session FROM turns WHERE session BETWEEN ? AND ? ORDER BY 1 LIMIT 2",
    );
    let matches = starting.bind(typed).bind(prefix_end(typed)).fetch_all(store.reader()).await?;
    Ok(resolve_prefix(typed, matches, "session", "session list")?)
}

/// For a filter, where an unknown session is no error: a short id, as lists print it, made whole.
pub async fn expand(store: &Store, typed: String) -> Result<String> {
    match resolve(store, &typed).await {
        Err(error) if matches!(error.downcast_ref(), Some(Fault::NotFound(_))) => Ok(typed),
        resolved => resolved,
    }
}

pub async fn get(store: &Store, id: &str) -> sqlx::Result<Option<Session>> {
    Ok(describe(store, &[id.to_owned()]).await?.pop())
}

/// The paths of a session's logs, the latest first. They need not exist any more.
pub async fn logs(store: &Store, id: &str) -> sqlx::Result<Vec<String>> {
    let query = sqlx::query_scalar(
        "SELECT path FROM logs WHERE id IN (SELECT log FROM turns WHERE session = ?) AND NOT gone
         ORDER BY modified_ns DESC",
    );
    query.bind(id).fetch_all(store.reader()).await
}

/// Up to `count` turns to either side of one in its session, each side oldest first.
pub async fn around(
    store: &Store,
    turn: &StoredTurn,
    count: u32,
) -> sqlx::Result<[Vec<StoredTurn>; 2]> {
    let side = async |beyond: &str, order: &str| {
        let mut sql = QueryBuilder::new(format!(
            "SELECT * FROM stored_turns WHERE key IN (
                 SELECT other.key FROM turns AS this CROSS JOIN turns AS other USING (session, agent)
                 WHERE other.role <> 'copy' AND (other.at, other.position) {beyond} (this.at, this.position)
                     AND this.key = "
        ));
        sql.push_bind(turn.key)
            .push(format!(" ORDER BY other.at {order}, other.position {order} LIMIT "));
        sql.push_bind(count).push(") ORDER BY at, position");
        sql.build_query_as().fetch_all(store.reader()).await
    };
    Ok([side("<", "DESC").await?, side(">", "ASC").await?])
}

/// A session's turns in the order they were taken, across all its logs.
pub async fn turns(
    store: &Store,
    session: &Session,
    offset: u32,
    limit: Option<usize>,
) -> sqlx::Result<Vec<StoredTurn>> {
    sqlx::query_as(
        "SELECT * FROM stored_turns WHERE session = ? AND agent = ? AND role <> 'copy'
         ORDER BY at, position LIMIT ? OFFSET ?",
    )
    .bind(&session.session)
    .bind(session.agent)
    .bind(sql_limit(limit))
    .bind(offset)
    .fetch_all(store.reader())
    .await
}

/// The turn that began last in any of these sessions, finished or not.
pub async fn latest_turn(store: &Store, sessions: &[String]) -> sqlx::Result<Option<StoredTurn>> {
    sqlx::query_as(
        "SELECT * FROM stored_turns WHERE session IN (SELECT value FROM json_each(?)) AND role = 'own'
         ORDER BY at DESC, position DESC LIMIT 1",
    )
    .bind(Json(sessions))
    .fetch_optional(store.reader())
    .await
}

/// The most recently active first.
async fn describe(store: &Store, ids: &[String]) -> sqlx::Result<Vec<Session>> {
    let query = sqlx::query_as(
        "SELECT chosen.*, first.session_cwd AS cwd, first.repo_root, last.branch,
             (SELECT title FROM turns WHERE session = chosen.session AND title IS NOT NULL ORDER BY at DESC) AS title,
             (SELECT substr(prompt, 1, 400) FROM turns WHERE key = coalesce(first_own, first.key)) AS first_request,
             (SELECT count(*) FROM turns WHERE parent_session = chosen.session AND role = 'delegated') AS subagents,
             (SELECT json_group_array(name ORDER BY time) FROM turns CROSS JOIN landmarks ON turn = key
              WHERE +kind = 'commit' AND (
                  session = chosen.session AND role <> 'copy' OR parent_session = chosen.session AND role = 'delegated'
              )) AS commits
         FROM (
             SELECT session, agent, sum(role = 'own') AS turn_count, min(at) AS started_at, max(at) AS last_turn_at,
                 max(role = 'delegated') AS is_subagent, max(parent_session) AS parent,
                 sum(input_tokens) AS input_tokens, sum(output_tokens) AS output_tokens,
                 json_group_array(key ORDER BY at, position) AS keys,
                 json_group_array(key ORDER BY at, position) FILTER (WHERE role = 'own') ->> 0 AS first_own
             FROM turns WHERE role IS NOT NULL AND session IN (SELECT value FROM json_each(?))
             GROUP BY session, agent
         ) AS chosen
         CROSS JOIN turns AS first ON first.key = keys ->> 0
         CROSS JOIN turns AS last ON last.key = keys ->> '$[#-1]'
         ORDER BY last_turn_at DESC, chosen.session",
    );
    query.bind(Json(ids)).fetch_all(store.reader()).await
}
