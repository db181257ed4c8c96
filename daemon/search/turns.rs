//! Turns by their summary, dialogue, files and commands.

use chrono::Utc;
use sqlx::{QueryBuilder, Sqlite, SqliteConnection, types::Json};

use super::{Found, Query, excerpt::Excerpter, terms};
use crate::{
    store::{
        Store, nanos,
        turns::{self, Key, Place, StoredTurn},
    },
    transcript::Agent,
};

pub struct Filter {
    pub agent: Option<Agent>,
    pub session: Option<String>,
    pub kind: Option<String>,
    pub subject: Option<OfSubject>,
}

/// Admits the turns that a subject's claims cite, and those in its places.
pub struct OfSubject {
    pub name: String,
    pub places: Vec<Place>,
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
    let passes = match &expression {
        Some(expression) => vec![Pass::Words(expression), Pass::PartsOfSummary(expression)],
        None => vec![Pass::All],
    };
    let (mut total, mut ids) = (0, Vec::<String>::new());
    for pass in passes {
        let select = |columns| matching(columns, pass, query, filter);
        let count: u64 = select("count(*)").build_query_scalar().fetch_one(store.reader()).await?;
        total += count;
        let room = query.limit - ids.len() as u32;
        if count == 0 || room == 0 {
            continue;
        }
        let mut best = select("turns.id");
        best.push(match pass {
            // A word counts for more in the summary or the person's message than in the agent's work.
            Pass::Words(_) => " ORDER BY bm25(turns_text, 3, 2, 1, 0.5),",
            _ => " ORDER BY",
        });
        best.push(" at DESC, position DESC LIMIT ").push_bind(room);
        ids.extend(best.build_query_scalar::<String>().fetch_all(store.reader()).await?);
    }

    let excerpter = Excerpter::new(&query.keywords);
    let hit = |turn| {
        let [_, prompt, answer, actions] = searchable_text(&turn);
        Hit { excerpt: excerpter.excerpt(&[&prompt, &answer, &turn.summary, &actions]), turn }
    };
    let hits = turns::by_ids(store, &ids).await?.into_iter().map(hit).collect();
    Ok(Found { hits, total, warnings: Vec::new() })
}

/// One way to find turns. The text is an FTS5 expression.
#[derive(Clone, Copy)]
enum Pass<'a> {
    All,
    Words(&'a str),
    /// Those that have the keywords in their summary, though not as words.
    PartsOfSummary(&'a str),
}

fn matching(columns: &str, pass: Pass<'_>, query: &Query, filter: &Filter) -> QueryBuilder<Sqlite> {
    let mut sql = QueryBuilder::new(format!("SELECT {columns} FROM "));
    match pass {
        Pass::All => sql.push("turns WHERE"),
        // CROSS keeps the text index as the outer loop.
        Pass::Words(expression) => sql
            .push("turns_text CROSS JOIN turns ON key = turns_text.rowid WHERE turns_text MATCH ")
            .push_bind(expression)
            .push(" AND"),
        Pass::PartsOfSummary(expression) => {
            sql.push("turns INDEXED BY turns_by_summary WHERE summary <> '' AND ");
            for substring in terms::substrings(&query.keywords) {
                sql.push("instr(lower(summary), ").push_bind(substring).push(") AND ");
            }
            sql.push("key NOT IN (SELECT rowid FROM turns_text WHERE turns_text MATCH ")
                .push_bind(expression)
                .push(") AND")
        }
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
    if let Some(OfSubject { name, places }) = &filter.subject {
        sql.push(" AND (json_array(cwd, repo_root, repo) IN (SELECT value FROM json_each(")
            .push_bind(Json(places))
            .push(")) OR turns.id IN (SELECT value FROM claims, json_each(feedstocks) WHERE subject = ")
            .push_bind(name)
            .push("))");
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
