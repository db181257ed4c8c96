//! Reads where terms occur from an FTS5 table, at a cost that does not grow with the query.

use std::{collections::HashMap, ops::RangeInclusive};

use itertools::{Itertools, izip};
use sqlx::{AssertSqlSafe, QueryBuilder, Sqlite, SqliteConnection, types::Json};

use super::{
    evidence::{Columns, Evidence, Postings},
    keys::{self, Key, KeySet},
    positions::{self, Position},
    question::{Question, Role, Spelling, Term},
    words,
};

/// Terms are read from the rarest on, until they cover this many records. The commoner ones that
/// remain would take most of the time, and hardly change the order.
const BUDGET: usize = 40_000;
/// Records are counted up to here. Beyond it their number is estimated, and positions are not read.
const COUNTED: usize = 4_096;
/// In a large index so many are counted first. A term that they put above `SURELY_COMMON` needs no more.
const SAMPLED: usize = 512;
const SURELY_COMMON: usize = 3 * COUNTED;
/// A word in more records than this is only noted as present.
const UBIQUITOUS: usize = 60_000;

/// SQLite refuses a pattern of over 50,000 bytes.
const MAX_PATTERN_BYTES: usize = 10_000;

/// A contentless FTS5 table of [`words::Indexable`] text, with an `fts5vocab` table of its
/// instances named `<name>_instances`.
pub struct TextIndex {
    pub name: &'static str,
    pub columns: Columns,
}

/// Where a question is looked for.
pub struct SearchScope<'a> {
    /// The first and last key in the index.
    pub keys: RangeInclusive<Key>,
    /// The records that pass the filters.
    pub admitted: &'a KeySet,
    /// The records that have every keyword as a substring.
    pub containing: KeySet,
    /// The budget is overrun until this many admitted records match.
    pub wanted: usize,
}

impl TextIndex {
    pub async fn gather(
        &self,
        db: &mut SqliteConnection,
        question: &Question,
        scope: SearchScope<'_>,
    ) -> sqlx::Result<Evidence> {
        let SearchScope { keys, admitted, containing, wanted } = scope;
        let records = keys.end() - keys.start() + 1;
        let mut evidence = Evidence::new(records, self.columns, containing, question.is_sentence);
        let is_lone = question.keywords().count() <= 1;
        if !is_lone && !question.is_sentence {
            evidence.add_complete(self.with_all_keywords(db, question).await?.into_iter());
        }
        let of_role = |role| question.terms.iter().filter(move |term| term.role == role);
        let terms =
            question.terms.iter().filter(|it| !matches!(it.role, Role::Pair | Role::Verbatim));
        let terms = terms.collect_vec();
        let sizes = self.estimate(db, &terms, &keys).await?;
        let rare = terms.iter().zip(&sizes).filter(|&(_, size)| (1..COUNTED).contains(size));
        let rare = rare.flat_map(|(term, _)| &term.spellings).filter_map(Spelling::word);
        let located = self.locate(db, rare.unique().collect()).await?;

        // The keywords of a record that has grown may be in different rows, where `AND` misses them.
        let (mut spent, mut with_all, mut unread) =
            (0, None::<KeySet>, question.keywords().count());
        for (term, size) in terms.into_iter().zip(sizes).sorted_by_key(|&(_, size)| size) {
            let is_whole_query = is_lone && term.role.is_keyword();
            let is_affordable = spent == 0 || spent + size <= BUDGET;
            if !is_whole_query
                && !is_affordable
                && evidence.matches(admitted).count_ones(..) >= wanted
            {
                continue;
            }
            spent += size;
            let postings = self.read(db, term, size, &located).await?;
            if term.role.is_keyword() {
                let with_term: KeySet = postings.keys().collect();
                (with_all, unread) =
                    (Some(with_all.map_or(with_term.clone(), |all| &all & &with_term)), unread - 1);
            }
            evidence.add(term.role, postings);
        }
        let with_all = with_all.unwrap_or_default();
        if unread == 0 {
            evidence.add_complete(with_all.ones());
        }
        // FTS5 finds a phrase of common words only by reading all their positions. So the whole
        // query is looked for only if some record has every keyword, and a pair only if it is rare.
        let is_possible = |spelling: &Spelling| {
            let words = spelling.terms().iter().map(|word| located.get(word).map(Vec::as_slice));
            matches!(spelling, Spelling::Prefix(_)) || positions::allow_phrase(&words.collect_vec())
        };
        for verbatim in of_role(Role::Verbatim) {
            let is_possible = verbatim.spellings.iter().any(is_possible);
            if is_possible && question.is_sentence && unread > 0 && !with_all.is_clear() {
                evidence.add_complete(self.with_all_keywords(db, question).await?.into_iter());
            }
            if is_lone || evidence.has_complete() {
                let size = usize::from(is_possible);
                evidence.add(verbatim.role, self.read(db, verbatim, size, &located).await?);
            }
        }
        let is_located = |pair: &Term| {
            pair.spellings.iter().flat_map(Spelling::terms).all(|it| located.contains_key(it))
        };
        for pair in of_role(Role::Pair).filter(|pair| records < COUNTED || is_located(pair)) {
            evidence.add(pair.role, self.read(db, pair, 1, &located).await?);
        }
        Ok(evidence)
    }

    async fn with_all_keywords(
        &self,
        db: &mut SqliteConnection,
        question: &Question,
    ) -> sqlx::Result<Vec<Key>> {
        let all = question.keywords().map(expression).join(" AND ");
        Ok(keys::parse(self.matching(db, all).await?.as_deref()).collect())
    }

    /// About how many records have each term.
    pub async fn estimate(
        &self,
        db: &mut SqliteConnection,
        terms: &[&Term],
        keys: &RangeInclusive<Key>,
    ) -> sqlx::Result<Vec<usize>> {
        let is_large = keys.end() - keys.start() > SURELY_COMMON;
        let mut sizes =
            self.sample(db, terms, keys, if is_large { SAMPLED } else { COUNTED }).await?;
        let doubtful =
            sizes.iter().positions(|size| is_large && (SAMPLED..SURELY_COMMON).contains(size));
        let (places, terms): (Vec<_>, Vec<_>) = doubtful.map(|at| (at, terms[at])).unzip();
        if !terms.is_empty() {
            for (at, size) in places.into_iter().zip(self.sample(db, &terms, keys, COUNTED).await?)
            {
                sizes[at] = size;
            }
        }
        Ok(sizes)
    }

    /// Counts the records that have each term up to a limit, and beyond it goes by how far they reach.
    async fn sample(
        &self,
        db: &mut SqliteConnection,
        terms: &[&Term],
        keys: &RangeInclusive<Key>,
        limit: usize,
    ) -> sqlx::Result<Vec<usize>> {
        let name = self.name;
        let sql = format!(
            "SELECT json_group_array(json((
                 SELECT json_array(count(*), coalesce(max(key), 0))
                 FROM (SELECT rowid AS key FROM {name} WHERE {name} MATCH term.value LIMIT {limit})
             ))) FROM json_each(?) AS term"
        );
        let expressions = terms.iter().copied().map(expression).collect_vec();
        let Json::<Vec<(usize, u64)>>(counts) =
            sqlx::query_scalar(AssertSqlSafe(sql)).bind(Json(expressions)).fetch_one(db).await?;
        let share = |last: Key| {
            (keys.end() - keys.start() + 1) as f32 / (last.saturating_sub(*keys.start()) + 1) as f32
        };
        let size = |(count, last)| match count {
            _ if count == limit => (limit as f32 * share(keys::of_rowid(last).0).max(1.0)) as usize,
            exact => exact,
        };
        Ok(counts.into_iter().map(size).collect())
    }

    /// The sorted positions of each word.
    async fn locate(
        &self,
        db: &mut SqliteConnection,
        words: Vec<&str>,
    ) -> sqlx::Result<HashMap<String, Vec<Position>>> {
        let sql = format!(
            "SELECT value, (
                 SELECT group_concat(doc) || ' ' || group_concat(col) || ' ' || group_concat(offset)
                 FROM {}_instances WHERE term = value
             ) FROM json_each(?)",
            self.name
        );
        let rows: Vec<(String, Option<String>)> =
            sqlx::query_as(AssertSqlSafe(sql)).bind(Json(words)).fetch_all(db).await?;
        let position = |(rowid, column, offset): (&str, &str, &str)| {
            let column = self.columns.iter().position(|it| it.0 == column)? as u8;
            let (key, part) = keys::of_rowid(rowid.parse().ok()?);
            Some(Position { key, text: (part, column), offset: offset.parse().ok()? })
        };
        let positions = |lists: &str| {
            let (rowids, columns, offsets) =
                lists.split(' ').map(|it| it.split(',')).collect_tuple()?;
            Some(izip!(rowids, columns, offsets).filter_map(position).sorted().collect())
        };
        let parsed = |(word, lists): (String, Option<String>)| {
            (word, lists.as_deref().and_then(positions).unwrap_or_default())
        };
        Ok(rows.into_iter().map(parsed).collect())
    }

    async fn read(
        &self,
        db: &mut SqliteConnection,
        term: &Term,
        size: usize,
        located: &HashMap<String, Vec<Position>>,
    ) -> sqlx::Result<Postings> {
        let mut postings = Postings::default();
        for spelling in term.spellings.iter().filter(|_| size > 0) {
            let words = spelling.terms().iter().map(|word| located.get(word).map(Vec::as_slice));
            let found = match (spelling, words.clone().collect::<Option<Vec<_>>>()) {
                (Spelling::Phrase(_), Some(words)) => {
                    Postings::at(positions::of_phrase(&words), self.columns)
                }
                _ => {
                    let list = match spelling.word().filter(|_| size <= UBIQUITOUS) {
                        Some(word) => self.occurrences(db, word).await?,
                        None => self.matching(db, quoted(spelling)).await?,
                    };
                    let counted: Postings =
                        keys::parse(list.as_deref()).map(|key| (key, 1.0)).collect();
                    counted.near(words.flatten().min_by_key(|word| word.len()).unwrap_or_default())
                }
            };
            postings = postings.or(found);
        }
        Ok(postings)
    }

    /// A rowid for each occurrence of a word.
    async fn occurrences(
        &self,
        db: &mut SqliteConnection,
        word: &str,
    ) -> sqlx::Result<Option<String>> {
        let sql = format!("SELECT group_concat(doc) FROM {}_instances WHERE term = ?", self.name);
        sqlx::query_scalar(AssertSqlSafe(sql)).bind(word).fetch_one(db).await
    }

    async fn matching(
        &self,
        db: &mut SqliteConnection,
        expression: String,
    ) -> sqlx::Result<Option<String>> {
        let sql = format!("SELECT group_concat(rowid) FROM {0} WHERE {0} MATCH ?", self.name);
        sqlx::query_scalar(AssertSqlSafe(sql)).bind(expression).fetch_one(db).await
    }
}

/// The rows whose `folded` column has all of the question's substrings, if it has any.
pub async fn containing(
    db: &mut SqliteConnection,
    rows: &str,
    question: &Question,
) -> sqlx::Result<KeySet> {
    if question.substrings.is_empty() {
        return Ok(KeySet::new());
    }
    let mut sql =
        QueryBuilder::<Sqlite>::new(format!("SELECT group_concat(key) FROM {rows} WHERE true"));
    for substring in &question.substrings {
        let substring = &substring[..substring.floor_char_boundary(MAX_PATTERN_BYTES)];
        // `GLOB` skips ahead to a first letter, and so is several times faster than `instr`.
        let literal = substring.replace('[', "[[]").replace('*', "[*]").replace('?', "[?]");
        sql.push(" AND folded GLOB ").push_bind(format!("*{literal}*"));
    }
    sql.build_query_scalar().fetch_one(db).await.map(keys::set)
}

/// The first and last key of a table.
pub async fn key_range(
    db: &mut SqliteConnection,
    table: &'static str,
) -> sqlx::Result<RangeInclusive<Key>> {
    let sql = format!(
        "SELECT coalesce((SELECT min(key) FROM {table}), 0), coalesce((SELECT max(key) FROM {table}), 0)"
    );
    let (first, last): (u64, u64) = sqlx::query_as(AssertSqlSafe(sql)).fetch_one(db).await?;
    Ok(first as Key..=last as Key)
}

/// The `MATCH` expression that requires one of some phrases in a column. Returns nothing if the
/// index cannot tell, because a phrase has no word in it.
pub fn any_phrase_in<'a>(
    column: &str,
    phrases: impl IntoIterator<Item = &'a String>,
) -> Option<String> {
    let phrase = |text: &String| {
        let terms = words::split(text).map(|word| word.term()).collect_vec();
        (!terms.is_empty()).then(|| quoted(&Spelling::Phrase(terms)))
    };
    let phrases: Vec<_> = phrases.into_iter().map(phrase).collect::<Option<_>>()?;
    Some(format!("{column} : ({})", phrases.join(" OR ")))
}

fn expression(term: &Term) -> String {
    format!("({})", term.spellings.iter().map(quoted).join(" OR "))
}

/// Terms hold no ASCII but letters and digits, so there is nothing to escape.
fn quoted(spelling: &Spelling) -> String {
    match spelling {
        Spelling::Phrase(terms) => format!("\"{}\"", terms.join(" ")),
        Spelling::Prefix(terms) => format!("\"{}\"*", terms.join(" ")),
    }
}

#[cfg(test)]
mod tests {
    use chrono::NaiveDate;

    use super::*;
    use crate::store::Store;

    const INDEX: TextIndex =
        TextIndex { name: "notes_text", columns: &[("title", 1.0), ("body", 1.0)] };

    /// The first ten records have "zebra", and all from the sixth on have "pool".
    async fn fill(db: &mut SqliteConnection, last: Key) {
        let fill = sqlx::query(
            "WITH RECURSIVE keys (key) AS (SELECT 1 UNION ALL SELECT key + 1 FROM keys WHERE key < ?)
             INSERT INTO notes_text (rowid, title, body)
             SELECT key, iif(key <= 10, 'zebra', ''), iif(key > 5, 'pool', '') FROM keys",
        );
        fill.bind(last as i64).execute(db).await.unwrap();
    }

    #[tokio::test]
    async fn only_the_last_word_of_an_unfinished_query_is_a_prefix() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).await.unwrap();
        let mut db = store.write().await.unwrap();
        fill(&mut db, 20).await;

        let admitted = &keys::up_to(20);
        for (text, is_unfinished, matches) in
            [("zeb", true, 10), ("zeb", false, 0), ("zebra po", true, 5), ("zeb pool", true, 15)]
        {
            let question = Question::parse(text, is_unfinished, NaiveDate::default()).unwrap();
            let scope =
                SearchScope { keys: 1..=20, admitted, containing: KeySet::new(), wanted: 20 };
            let evidence = INDEX.gather(&mut db, &question, scope).await.unwrap();
            assert_eq!(evidence.matches(admitted).count_ones(..), matches, "{text}");
        }
    }

    #[tokio::test]
    async fn a_common_term_is_read_only_if_too_few_admitted_records_have_a_rarer_one() {
        const LAST: Key = BUDGET + 1_000;
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).await.unwrap();
        let mut db = store.write().await.unwrap();
        fill(&mut db, LAST).await;

        let (all, late) = (keys::up_to(LAST), (100..103_usize).collect::<KeySet>());
        for (text, admitted, wanted, matches, complete) in [
            ("the zebra pool", &all, 10, 10, 5),
            ("the zebra pool", &all, 11, LAST, 5),
            ("the zebra pool", &late, 1, 3, 0),
            ("pool", &all, 1, LAST - 5, LAST - 5),
        ] {
            let question = Question::parse(text, false, NaiveDate::default()).unwrap();
            let scope = SearchScope { keys: 1..=LAST, admitted, containing: KeySet::new(), wanted };
            let evidence = INDEX.gather(&mut db, &question, scope).await.unwrap();
            let found = evidence.matches(admitted);
            let with_all = found.ones().filter(|&key| evidence.is_complete(key)).count();
            assert_eq!((found.count_ones(..), with_all), (matches, complete), "{text}, {wanted}");
        }
    }
}
