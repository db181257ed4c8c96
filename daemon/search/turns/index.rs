//! Writes what turns are found by. A turn's words are stored under its own key and nowhere else.

use itertools::Itertools;
use sqlx::{QueryBuilder, Sqlite, SqliteConnection, types::Json};
use tokio::task::spawn_blocking;

use crate::{
    logs::Turn,
    search::{
        keys::Key,
        postings::{self, TextIndex},
        words::{self, Indexer},
    },
    store::history::turns::{self, StoredTurn},
};

/// A word counts for more in the summary or the person's message than in the agent's work.
pub(super) const INDEX: TextIndex = TextIndex {
    name: "turns_text",
    weights: &[("summary", 2.0), ("prompt", 1.2), ("actions", 0.5)],
};

/// FTS5 may write a segment for each statement, so one statement takes many turns.
const TURNS_PER_STATEMENT: usize = 512;

/// What a turn is found by, prepared for the three tables.
pub struct Words {
    terms: [String; 4],
    length: u32,
    /// Folded, and empty if the turn is not drawn.
    summary: String,
}

impl Words {
    /// For a turn that has no feedstock. This is slow, and needs no database.
    pub fn of_undrawn(turn: &Turn, indexer: &mut Indexer) -> Self {
        let Turn { prompt, inputs, answer, files, commands, .. } = turn;
        let [prompt, answer, actions] =
            dialogue(prompt, inputs, answer.as_deref(), files, commands);
        Self::of([String::new(), prompt, answer, actions], indexer)
    }

    fn of(columns: [String; 4], indexer: &mut Indexer) -> Self {
        let summary = words::fold(columns[0].trim());
        let columns = columns.map(|text| indexer.indexable(&text));
        let length = columns.iter().map(|column| column.words).sum();
        Self { terms: columns.map(|column| column.terms), length, summary }
    }
}

/// Indexes rows that were written in this transaction, by words that were prepared before it.
pub async fn index(
    db: &mut SqliteConnection,
    mut turns: Vec<(turns::Key, &Words)>,
) -> sqlx::Result<()> {
    // FTS5 writes out a segment whenever a key is lower than the last.
    turns.sort_by_key(|&(key, _)| Key::from(key));
    for turns in turns.chunks(TURNS_PER_STATEMENT) {
        write(db, turns).await?;
    }
    Ok(())
}

/// Brings the text index up to date for rows that changed in this transaction. Give it many at
/// once. Rows that were deleted need no call: a trigger takes them out.
pub async fn reindex(db: &mut SqliteConnection, keys: &[turns::Key]) -> sqlx::Result<()> {
    let mut indexer = Indexer::default();
    for keys in keys.chunks(TURNS_PER_STATEMENT) {
        let select = sqlx::query_as(
            "SELECT * FROM turns WHERE key IN (SELECT value FROM json_each(?)) ORDER BY key",
        );
        let turns: Vec<StoredTurn> = select.bind(Json(keys)).fetch_all(&mut *db).await?;
        if turns.is_empty() {
            continue;
        }
        let preparing = spawn_blocking(move || {
            let prepare = |turn: &StoredTurn| (turn.key, Words::of(columns(turn), &mut indexer));
            (turns.iter().map(prepare).collect_vec(), indexer)
        });
        let prepared;
        (prepared, indexer) = preparing.await.map_err(std::io::Error::from)?;
        let prepared = prepared.iter().map(|(key, words)| (*key, words)).collect_vec();
        write(db, &prepared).await?;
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
    let StoredTurn { summary, types, prompt, inputs, answer, files, commands, .. } = turn;
    let [prompt, answer, actions] = dialogue(prompt, inputs, answer.as_deref(), files, commands);
    [format!("{summary}\n{}", types.join(" ")), prompt, answer, actions]
}

/// The text for the columns that come from a log.
fn dialogue(
    prompt: &str,
    inputs: &[String],
    answer: Option<&str>,
    files: &[String],
    commands: &[String],
) -> [String; 3] {
    [
        format!("{prompt}\n{}", inputs.join("\n")),
        answer.unwrap_or_default().to_owned(),
        format!("{}\n{}", files.join("\n"), commands.join("\n")),
    ]
}

async fn write(db: &mut SqliteConnection, turns: &[(turns::Key, &Words)]) -> sqlx::Result<()> {
    let lengths = turns.iter().map(|(key, words)| (key, words.length)).collect_vec();
    let summaries = turns
        .iter()
        .filter(|(_, words)| !words.summary.is_empty())
        .map(|(key, words)| (key, &words.summary))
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
    insert.push_values(turns, |mut row, (key, words)| {
        row.push_bind(key);
        for terms in &words.terms {
            row.push_bind(terms);
        }
    });
    // Each number of turns is another statement, and they would crowd the others out of the cache.
    insert.build().persistent(false).execute(db).await.map(drop)
}
