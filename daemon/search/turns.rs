//! Turns by their summary, dialogue, files and commands.

use chrono::Utc;
use sqlx::{QueryBuilder, Sqlite, SqliteConnection};

use super::{Found, Query, excerpt::Excerpter, terms};
use crate::{
    store::{
        Store, nanos,
        turns::{self, Key, StoredTurn},
    },
    transcript::Agent,
};

pub struct Filter {
    pub agent: Option<Agent>,
    pub session: Option<String>,
    pub kind: Option<String>,
}

pub struct Hit {
    pub turn: StoredTurn,
    pub excerpt: String,
}

/// Brings the text index up to date for rows that changed in this transaction.
pub async fn reindex(db: &mut SqliteConnection, keys: &[Key]) -> sqlx::Result<()> {
    for &key in keys {
        let row = sqlx::query_as("SELECT * FROM turns WHERE key = ?").bind(key);
        let Some::<StoredTurn>(turn) = row.fetch_optional(&mut *db).await? else { continue };
        let mut insert = sqlx::query(
            "INSERT OR REPLACE INTO turns_text (rowid, summary, prompt, answer, actions) VALUES (?, ?, ?, ?, ?)",
        )
        .bind(key);
        for column in searchable_text(&turn) {
            insert = insert.bind(terms::indexable(&column).into_owned());
        }
        insert.execute(&mut *db).await?;
    }
    Ok(())
}

/// The best matches, or with no keywords the newest turns.
pub async fn search(store: &Store, query: &Query, filter: &Filter) -> sqlx::Result<Found<Hit>> {
    let expression = terms::all_of(&query.keywords);
    let select = |columns| matching(columns, expression.as_deref(), query, filter);
    let total = select("count(*)").build_query_scalar().fetch_one(store.reader()).await?;

    let mut best = select("turns.id");
    // A word counts for more in the summary or the person's message than in what the agent did.
    best.push(if expression.is_some() {
        " ORDER BY bm25(turns_text, 3, 2, 1, 0.5),"
    } else {
        " ORDER BY"
    });
    best.push(" at DESC, position DESC LIMIT ").push_bind(query.limit);
    let ids: Vec<String> = best.build_query_scalar().fetch_all(store.reader()).await?;

    let excerpter = Excerpter::new(&query.keywords);
    let hit = |turn| {
        let [_, prompt, answer, actions] = searchable_text(&turn);
        Hit { excerpt: excerpter.excerpt(&[&prompt, &answer, &turn.summary, &actions]), turn }
    };
    let hits = turns::by_ids(store, &ids).await?.into_iter().map(hit).collect();
    Ok(Found { hits, total, warnings: Vec::new() })
}

fn matching(
    columns: &str,
    expression: Option<&str>,
    query: &Query,
    filter: &Filter,
) -> QueryBuilder<Sqlite> {
    let mut sql = QueryBuilder::new(format!("SELECT {columns} FROM "));
    match expression {
        // CROSS keeps the text index as the outer loop.
        Some(expression) => sql
            .push("turns_text CROSS JOIN turns ON key = turns_text.rowid WHERE turns_text MATCH ")
            .push_bind(expression)
            .push(" AND"),
        None => sql.push("turns WHERE"),
    };
    let (since, until) = query.time_range();
    sql.push(" at BETWEEN ").push_bind(since).push(" AND ").push_bind(until);
    sql.push(" AND (note IS NOT NULL OR role = 'own' AND settled_at <= ")
        .push_bind(nanos(Utc::now()))
        .push(")");
    if let Some(agent) = filter.agent {
        sql.push(" AND agent = ").push_bind(agent);
    }
    if let Some(session) = &filter.session {
        sql.push(" AND session = ").push_bind(session);
    }
    if let Some(kind) = &filter.kind {
        sql.push(" AND ").push_bind(kind).push(" IN (SELECT value FROM json_each(types))");
    }
    sql
}

/// The columns of `turns_text`.
fn searchable_text(turn: &StoredTurn) -> [String; 4] {
    [
        format!("{}\n{}", turn.summary, turn.types.join(" ")),
        format!("{}\n{}", turn.prompt, turn.inputs.join("\n")).trim().to_owned(),
        turn.answer.clone().unwrap_or_default(),
        format!("{}\n{}", turn.files.join("\n"), turn.commands.join("\n")),
    ]
}
