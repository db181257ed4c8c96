//! Writes what turns are found by. A turn's words are stored under its own key and nowhere else.

use itertools::Itertools;
use sqlx::{QueryBuilder, Sqlite, SqliteConnection, types::Json};
use tokio::task::spawn_blocking;

use crate::{
    search::{
        keys::Key,
        postings::{self, TextIndex},
        words,
    },
    store::turns::{self, StoredTurn},
};

/// A word counts for more in the summary or the person's message than in the agent's work.
pub(super) const INDEX: TextIndex = TextIndex {
    name: "turns_text",
    weights: &[("summary", 2.0), ("prompt", 1.2), ("actions", 0.5)],
};

/// FTS5 may write a segment for each statement, so one statement takes many turns.
const TURNS_PER_STATEMENT: usize = 256;

/// A turn, prepared for the three tables.
struct Prepared {
    key: Key,
    terms: [String; 4],
    length: u32,
    /// Folded, and empty if the turn is not drawn.
    summary: String,
}

/// Brings the text index up to date for rows that changed in this transaction. Give it many at
/// once. Rows that were deleted need no call: a trigger takes them out.
pub async fn reindex(db: &mut SqliteConnection, keys: &[turns::Key]) -> sqlx::Result<()> {
    let mut indexer = words::Indexer::default();
    for keys in keys.chunks(TURNS_PER_STATEMENT) {
        let select = sqlx::query_as(
            "SELECT * FROM turns WHERE key IN (SELECT value FROM json_each(?)) ORDER BY key",
        );
        let turns: Vec<StoredTurn> = select.bind(Json(keys)).fetch_all(&mut *db).await?;
        if turns.is_empty() {
            continue;
        }
        let preparing = spawn_blocking(move || {
            (turns.iter().map(|turn| prepare(turn, &mut indexer)).collect_vec(), indexer)
        });
        let prepared;
        (prepared, indexer) = preparing.await.map_err(std::io::Error::from)?;
        write(db, prepared).await?;
    }
    Ok(())
}

/// The `MATCH` expression for the turns whose files or commands name one of these paths. Returns
/// nothing if the index cannot tell.
pub fn naming_any_file<'a>(paths: impl IntoIterator<Item = &'a String>) -> Option<String> {
    postings::any_phrase_in("actions", paths)
}

/// The text for each column of `turns_text`.
pub(super) fn columns(turn: &StoredTurn) -> [String; 4] {
    [
        format!("{}\n{}", turn.summary, turn.types.join(" ")),
        format!("{}\n{}", turn.prompt, turn.inputs.join("\n")),
        turn.answer.clone().unwrap_or_default(),
        format!("{}\n{}", turn.files.join("\n"), turn.commands.join("\n")),
    ]
}

fn prepare(turn: &StoredTurn, indexer: &mut words::Indexer) -> Prepared {
    let columns = columns(turn);
    let summary = words::fold(columns[0].trim());
    let columns = columns.map(|text| indexer.indexable(&text));
    let length = columns.iter().map(|column| column.words).sum();
    Prepared { key: turn.key.into(), terms: columns.map(|column| column.terms), length, summary }
}

async fn write(db: &mut SqliteConnection, turns: Vec<Prepared>) -> sqlx::Result<()> {
    let lengths = turns.iter().map(|it| (it.key, it.length)).collect_vec();
    let summaries = turns
        .iter()
        .filter(|it| !it.summary.is_empty())
        .map(|it| (it.key, &it.summary))
        .collect_vec();
    for statement in [
        "INSERT OR REPLACE INTO turn_outlines
         SELECT turns.key, log, position, at, value ->> 1
         FROM json_each(?) CROSS JOIN turns ON turns.key = value ->> 0",
        "DELETE FROM turn_summaries WHERE key IN (SELECT value ->> 0 FROM json_each(?))",
    ] {
        sqlx::query(statement).bind(Json(&lengths)).execute(&mut *db).await?;
    }
    if !summaries.is_empty() {
        let sql = "INSERT INTO turn_summaries SELECT value ->> 0, value ->> 1 FROM json_each(?)";
        sqlx::query(sql).bind(Json(summaries)).execute(&mut *db).await?;
    }
    let mut insert = QueryBuilder::<Sqlite>::new(
        "INSERT OR REPLACE INTO turns_text (rowid, summary, prompt, answer, actions) ",
    );
    insert.push_values(turns, |mut row, turn| {
        row.push_bind(turn.key as i64);
        for terms in turn.terms {
            row.push_bind(terms);
        }
    });
    // Each number of turns is another statement, and they would crowd the others out of the cache.
    insert.build().persistent(false).execute(db).await.map(drop)
}
