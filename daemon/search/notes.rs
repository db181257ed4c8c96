//! Claims, documents and any other kind of note: a name, a title and a body.
//!
//! To add a kind, name it in [`Kind`], [`put`] its notes as they change, and implement
//! [`Collection`]. A trigger on its own table that deletes from `notes` keeps the two in step.

use std::collections::HashMap;

use anyhow::Result;
use itertools::Itertools;
use sqlx::{SqliteConnection, types::Json};

pub use super::note::{Entry, Kind};
use super::{
    Found, Hit, Query,
    evidence::{Postings, usual_length},
    excerpt::{Excerpt, Excerpter},
    fusion::Method,
    keys::{self, Key, KeySet},
    postings::{self, SearchScope, TextIndex},
    question::Question,
    ranking::{Candidate, Candidates},
    vectors::{self, Probe},
    words,
};
use crate::store::Store;

const INDEX: TextIndex =
    TextIndex { name: "notes_text", columns: &[("title", 2.0), ("body", 1.0)] };
/// A note answers a question if one passage has this share of its keywords.
const ANSWER_COVERAGE: f32 = 0.6;
const NOTES_PER_STATEMENT: usize = 500;

/// The notes of one kind, as the filter of one search narrows them.
pub trait Collection: Sync {
    const KIND: Kind;
    type Note;

    /// The name and time in nanoseconds of the notes that pass, among some or else among all.
    fn admit(
        &self,
        among: Option<&[String]>,
    ) -> impl Future<Output = Result<Vec<(String, i64)>>> + Send;

    /// The notes that still exist, by name.
    fn fetch(
        &self,
        names: &[String],
    ) -> impl Future<Output = Result<HashMap<String, Self::Note>>> + Send;

    fn excerpt(note: &Self::Note, excerpter: &Excerpter) -> Option<Excerpt>;
}

/// Adds notes to the index, in place of those with their names.
pub async fn put(db: &mut SqliteConnection, kind: Kind, entries: &[Entry]) -> sqlx::Result<()> {
    let mut indexer = words::Indexer::default();
    for entries in entries.chunks(NOTES_PER_STATEMENT) {
        let row = |Entry { name, title, body }: &Entry| {
            let folded = words::fold(&format!("{title}\n{body}"));
            let stems = words::foreign_stems(&format!("{title}\n{body}"));
            let [title, body] = [title, body].map(|text| indexer.indexable(text));
            (name.clone(), title.words + body.words, folded, title.terms, body.terms + &stems)
        };
        let rows = Json(entries.iter().map(row).collect_vec());
        for statement in [
            "INSERT INTO notes (kind, name, length, folded)
             SELECT ?, value ->> 0, value ->> 1, value ->> 2 FROM json_each(?) WHERE true
             ON CONFLICT DO UPDATE SET length = excluded.length, folded = excluded.folded",
            "INSERT OR REPLACE INTO notes_text (rowid, title, body)
             SELECT notes.key, value ->> 3, value ->> 4
             FROM json_each(?2) CROSS JOIN notes ON kind = ?1 AND name = value ->> 0 ORDER BY 1",
        ] {
            sqlx::query(statement).bind(kind).bind(&rows).execute(&mut *db).await?;
        }
        vectors::put_passages(db, kind, entries).await?;
    }
    Ok(())
}

/// For a kind that has no table of its own to follow.
pub async fn remove(db: &mut SqliteConnection, kind: Kind, names: &[String]) -> sqlx::Result<()> {
    let sql = "DELETE FROM notes WHERE kind = ? AND name IN (SELECT value FROM json_each(?))";
    sqlx::query(sql).bind(kind).bind(Json(names)).execute(db).await.map(drop)
}

/// The best matches, or with no keywords the newest notes.
pub async fn search<F: Collection>(
    store: &Store,
    query: &Query,
    filter: &F,
) -> Result<Found<F::Note>> {
    let question = query.question.clone();
    let probe = query.probe().await?;
    let any = sqlx::query_scalar("SELECT EXISTS (SELECT 1 FROM notes WHERE kind = ?)");
    if !any.bind(F::KIND).fetch_one(store.reader()).await? {
        let warnings = Vec::from_iter(probe.and_then(|it| it.warning));
        return Ok(Found { hits: Vec::new(), total: 0, warnings });
    }
    let candidates = match (&question, &probe) {
        (Some(question), Some(probe)) => by_meaning(store, query, question, filter, probe).await?,
        (Some(question), None) => by_text(store, query, question, filter).await?,
        (None, _) => {
            let admitted = admit(query, filter, None).await?;
            let list = admitted.into_iter().map(|(name, at)| Candidate::listed(name, at));
            Candidates { total: list.len() as u64, list: list.collect() }
        }
    };
    let total = candidates.total;
    let best = query.best(candidates, probe.as_ref());

    let names = best.iter().map(|(name, _)| name.clone()).collect_vec();
    let mut notes = filter.fetch(&names).await?;
    let excerpter = Excerpter::new(question);
    let hits = best.into_iter().filter_map(|(name, rank)| {
        let record = notes.remove(&name)?;
        Some(Hit { excerpt: F::excerpt(&record, &excerpter).unwrap_or_default(), record, rank })
    });
    Ok(Found {
        hits: hits.collect(),
        total,
        warnings: Vec::from_iter(probe.and_then(|it| it.warning)),
    })
}

/// The notes that pass all filters, in the order of their names.
async fn admit(
    query: &Query,
    filter: &impl Collection,
    among: Option<&[String]>,
) -> Result<Vec<(String, i64)>> {
    let (since, until) = query.time_range();
    let admitted = filter.admit(among).await?.into_iter();
    Ok(admitted.filter(|(_, at)| (since..=until).contains(at)).sorted().collect())
}

/// Beside the words, or instead of them.
async fn by_meaning<F: Collection>(
    store: &Store,
    query: &Query,
    question: &Question,
    filter: &F,
    probe: &Probe<'_>,
) -> Result<Candidates<String>> {
    let (method, text) = (probe.method(), query.keywords.join(" "));
    let by_words = async {
        match method {
            Method::Nearest => Ok(Candidates::default()),
            Method::Hybrid(_) => by_text(store, query, question, filter).await,
        }
    };
    let (scan, by_words) = tokio::try_join!(probe.notes(F::KIND, &text), by_words)?;

    let reached = scan.iter().filter(|it| method.reaches(it.1)).map(|it| it.0.to_string());
    let reached = reached.collect_vec();
    let mut times: HashMap<_, _> =
        admit(query, filter, Some(&reached)).await?.into_iter().collect();
    times.extend(by_words.list.iter().map(|it| (it.key.clone(), it.at)));
    let passing = scan.into_iter().filter(|it| times.contains_key(&*it.0));
    let passing = passing.map(|(name, similarity)| (name.to_string(), similarity));
    let neighbours = method.neighbours(passing, &by_words, query.limit);
    let newcomer = |name: String| {
        let at = times[&name];
        Candidate::unmatched(name, at, question)
    };
    let newcomers = neighbours.newcomers(&by_words).into_iter().map(newcomer).collect();
    Ok(method.fuse(by_words, newcomers, &neighbours, query.limit))
}

async fn by_text<F: Collection>(
    store: &Store,
    query: &Query,
    question: &Question,
    filter: &F,
) -> Result<Candidates<String>> {
    // The connection goes back before the filter asks for one, or many searches could deadlock.
    let (evidence, rows) = {
        let mut db = store.reader().acquire().await?;
        let keys = postings::key_range(&mut db, "notes").await?;
        // Claims are most of the notes, and are quickest to read without the index of kinds.
        let rows = match F::KIND {
            Kind::Claim => "notes",
            Kind::Document | Kind::Page => "(SELECT * FROM notes WHERE kind > 'claim')",
        };
        let containing = postings::containing(&mut db, rows, question).await?;
        // Filters come later, so no term may be left unread.
        let everything = keys::up_to(*keys.end());
        let scope = SearchScope { keys, admitted: &everything, containing, wanted: usize::MAX };
        let evidence = INDEX.gather(&mut db, question, scope).await?;
        let Json::<Vec<(String, Key, f32)>>(rows) = sqlx::query_scalar(
            "SELECT json_group_array(json_array(name, notes.key, length))
             FROM json_each(?) CROSS JOIN notes ON notes.key = value WHERE kind = ?",
        )
        .bind(Json(evidence.any_match().ones().collect_vec()))
        .bind(F::KIND)
        .fetch_one(&mut *db)
        .await?;
        (evidence, rows)
    };
    if rows.is_empty() {
        return Ok(Candidates::default());
    }
    let usual = usual_length(rows.iter().map(|row| row.2));
    let names = rows.iter().map(|row| row.0.clone()).collect_vec();
    let admitted = admit(query, filter, Some(&names)).await?;
    let rows: HashMap<_, _> =
        rows.into_iter().map(|(name, key, length)| (name, (key, length))).collect();

    let passing: KeySet = admitted.iter().filter_map(|it| Some(rows.get(&it.0)?.0)).collect();
    let matches = evidence.matches(&passing);
    let candidate = |(name, at): (String, i64)| {
        let &(key, length) = rows.get(&name).filter(|row| matches.contains(row.0))?;
        let score = evidence.score(|term: &Postings| term.frequency(key, length / usual));
        Some(Candidate {
            key: name,
            score: evidence.with_passage(score, key, usual),
            is_complete: evidence.leads(key),
            is_answer: evidence.coverage(key) >= ANSWER_COVERAGE,
            is_dated: question.names_time(at),
            at,
        })
    };
    let list = admitted.into_iter().filter_map(candidate).collect_vec();
    Ok(Candidates { total: list.len() as u64, list })
}
