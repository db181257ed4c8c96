//! Writes what turns are found by. The events of each append make one row of the text index.

use std::collections::HashSet;

use anyhow::Result;
use itertools::Itertools;
use sqlx::{QueryBuilder, Sqlite, SqliteConnection, types::Json};
use tokio::task::spawn_blocking;

use crate::{
    logs::{Event, Kind},
    search::{
        keys::{self, Key},
        postings::{self, TextIndex},
        words::{self, Indexer},
    },
    store::history::{events, turns},
};

/// A word counts for more in the summary or from a person than in the agent's work.
pub(super) const INDEX: TextIndex = TextIndex {
    name: "turns_text",
    columns: &[
        ("summary", 2.0),
        ("typed", 1.5),
        ("said", 1.0),
        ("failed", 1.0),
        ("work", 0.5),
        ("code", 0.3),
    ],
};

/// FTS5 may write a segment for each statement, so one statement takes many turns.
const TURNS_PER_STATEMENT: usize = 512;

/// The columns of `turns_text`, in their order.
#[derive(Clone, Copy)]
enum Column {
    Summary,
    Typed,
    Said,
    Failed,
    Work,
    Code,
}

/// What some events of a turn are found by.
pub struct Words {
    terms: [String; 6],
    length: u32,
    /// Folded, and empty if the turn is not drawn.
    summary: String,
}

impl Words {
    /// This is slow, and needs no database. A line that a tool repeats counts once.
    pub fn of(summary: &str, events: &[Event], indexer: &mut Indexer) -> Self {
        let mut texts: [String; 6] = Default::default();
        texts[Column::Summary as usize].push_str(summary);
        let mut stems = [words::foreign_stems(summary), String::new(), String::new()];
        let mut seen = HashSet::<_, foldhash::fast::RandomState>::default();
        for (column, text) in events.iter().flat_map(searched) {
            let is_speech = matches!(column, Column::Typed | Column::Said);
            if is_speech {
                stems[column as usize] += &words::foreign_stems(text);
            }
            for line in text.lines().filter(|&line| is_speech || seen.insert(line)) {
                texts[column as usize].extend([line, "\n"]);
            }
        }
        let mut columns = texts.map(|text| indexer.indexable(&text));
        columns.iter_mut().zip(stems).for_each(|(column, stems)| column.terms += &stems);
        let length = columns.iter().map(|column| column.words).sum();
        Self { terms: columns.map(|it| it.terms), length, summary: words::fold(summary.trim()) }
    }
}

/// The texts of an event that are searched.
pub(super) fn texts(event: &Event) -> impl Iterator<Item = &str> {
    searched(event).map(|(_, text)| text)
}

fn searched(event: &Event) -> impl Iterator<Item = (Column, &str)> {
    let column = match event.kind {
        kind if kind.is_typed() => Some(Column::Typed),
        Kind::Reply | Kind::Question | Kind::Plan | Kind::Task | Kind::Title | Kind::Commit => {
            Some(Column::Said)
        }
        Kind::Failure => Some(Column::Failed),
        Kind::Edit => Some(Column::Code),
        kind => (kind.is_shown() && kind != Kind::Cut).then_some(Column::Work),
    };
    let has_subject =
        matches!(event.kind, Kind::Command | Kind::Edit | Kind::Commit | Kind::Delegation);
    let subject = has_subject.then_some((Column::Work, event.subject.as_str()));
    column.map(|column| (column, event.text.as_str())).into_iter().chain(subject)
}

/// Indexes events that were written in this transaction, by words that were prepared before it.
/// Each turn comes with the number of the first of those events.
pub async fn index(
    db: &mut SqliteConnection,
    mut rows: Vec<(turns::Key, u32, &Words)>,
) -> sqlx::Result<()> {
    // FTS5 writes out a segment whenever a rowid is lower than the last.
    rows.sort_by_key(|&(key, first, _)| (first, Key::from(key)));
    for rows in rows.chunks(TURNS_PER_STATEMENT) {
        write(db, rows).await?;
    }
    Ok(())
}

/// Indexes turns afresh, each as one row. Give it many at once. Turns that were deleted need no
/// call: a trigger takes them out.
pub async fn reindex(db: &mut SqliteConnection, keys: &[turns::Key]) -> Result<()> {
    let mut indexer = Indexer::default();
    for keys in keys.chunks(TURNS_PER_STATEMENT) {
        let select = sqlx::query_as(
            "SELECT key, summary, types FROM turns WHERE key IN (SELECT value FROM json_each(?)) ORDER BY key",
        );
        let turns: Vec<(turns::Key, String, Json<Vec<String>>)> =
            select.bind(Json(keys)).fetch_all(&mut *db).await?;
        if turns.is_empty() {
            continue;
        }
        let mut events = events::load(db, keys).await?;
        let delete = sqlx::query(
            "DELETE FROM turns_text WHERE rowid IN (
                 SELECT (first << 32) + turn FROM events WHERE first > 0 AND turn IN (SELECT value FROM json_each(?))
             )",
        );
        delete.bind(Json(keys)).execute(&mut *db).await?;
        let preparing = spawn_blocking(move || {
            let prepare = |(key, summary, Json(types)): (_, _, Json<Vec<String>>)| {
                let (summary, events) =
                    (format!("{summary}\n{}", types.join(" ")), events.remove(&key));
                (key, Words::of(&summary, &events.unwrap_or_default(), &mut indexer))
            };
            (turns.into_iter().map(prepare).collect_vec(), indexer)
        });
        let prepared;
        (prepared, indexer) = preparing.await?;
        write(db, &prepared.iter().map(|(key, words)| (*key, 0, words)).collect_vec()).await?;
    }
    Ok(())
}

/// The `MATCH` expression for the turns whose edits or commands name one of these paths. Returns
/// nothing if the index cannot tell.
pub fn naming_any_file<'a>(paths: impl IntoIterator<Item = &'a String>) -> Option<String> {
    postings::any_phrase_in("work", paths)
}

/// The same for the turns that have a keyword anywhere.
pub fn having_word(keyword: &String) -> Option<String> {
    postings::any_phrase_in("{summary typed said failed work code}", [keyword])
}

async fn write(db: &mut SqliteConnection, rows: &[(turns::Key, u32, &Words)]) -> sqlx::Result<()> {
    let lengths = rows.iter().map(|(key, first, words)| (key, first, words.length)).collect_vec();
    for statement in [
        "INSERT OR REPLACE INTO turn_outlines
         SELECT turns.key, turns.log, turns.position, turns.at, (value ->> 2) + iif(value ->> 1, coalesce(length, 0), 0)
         FROM json_each(?) CROSS JOIN turns ON turns.key = value ->> 0
         LEFT JOIN turn_outlines AS earlier ON earlier.key = turns.key",
        "DELETE FROM turn_summaries WHERE key IN (SELECT value ->> 0 FROM json_each(?) WHERE value ->> 1 = 0)",
    ] {
        sqlx::query(statement).bind(Json(&lengths)).execute(&mut *db).await?;
    }
    let summaries = rows.iter().map(|(key, _, words)| (key, &words.summary));
    let summaries = summaries.filter(|(_, summary)| !summary.is_empty()).collect_vec();
    if !summaries.is_empty() {
        let sql = "INSERT INTO turn_summaries SELECT value ->> 0, value ->> 1 FROM json_each(?)";
        sqlx::query(sql).bind(Json(summaries)).execute(&mut *db).await?;
    }
    let rows =
        rows.iter().filter(|(_, first, words)| *first == 0 || words.length > 0).collect_vec();
    if rows.is_empty() {
        return Ok(());
    }
    let mut insert = QueryBuilder::<Sqlite>::new(
        "INSERT OR REPLACE INTO turns_text (rowid, summary, typed, said, failed, work, code) ",
    );
    insert.push_values(rows, |mut row, &(key, first, words)| {
        row.push_bind(keys::rowid(key.into(), first));
        for terms in &words.terms {
            row.push_bind(terms);
        }
    });
    // Each number of turns is another statement, and they would crowd the others out of the cache.
    insert.build().persistent(false).execute(db).await.map(drop)
}
