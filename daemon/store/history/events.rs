//! The events of turns. Those that one transaction appended to one turn are packed into one row.

use std::collections::HashMap;

use anyhow::{Context, Result};
use sqlx::{QueryBuilder, SqliteConnection, types::Json};

use crate::{
    logs::Event,
    store::{ROWS_PER_INSERT, Store, history::turns::Key, packed},
};

/// Some events of a turn, one after another.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Part {
    /// How many events of the turn come before these.
    pub first: u32,
    /// A JSON list, compressed with zstd.
    pub data: Vec<u8>,
}

#[derive(sqlx::FromRow)]
struct Row {
    turn: Key,
    #[sqlx(flatten)]
    part: Part,
}

impl Part {
    pub fn pack(first: u32, events: &[Event]) -> Self {
        let json = serde_json::to_vec(events).expect("events are plain data");
        Self { first, data: packed::pack(&json) }
    }

    pub fn unpack(&self) -> Result<Vec<Event>> {
        let unpack = || anyhow::Ok(serde_json::from_str(&packed::unpack(&self.data)?)?);
        unpack().context("the stored events of a turn are damaged")
    }
}

/// The events of some parts, less those before the one with the number `from`.
pub fn unpack(parts: &[Part], from: u32) -> Result<Vec<Event>> {
    let mut events = Vec::new();
    for part in parts {
        events.extend(part.unpack()?.into_iter().skip(from.saturating_sub(part.first) as usize));
    }
    Ok(events)
}

/// All events of these turns, in order. A turn that only the vault knows is left out.
pub async fn of_turns(store: &Store, turns: &[Key]) -> Result<HashMap<Key, Vec<Event>>> {
    load(&mut *store.reader().acquire().await?, turns).await
}

/// The same, within a transaction.
pub async fn load(db: &mut SqliteConnection, turns: &[Key]) -> Result<HashMap<Key, Vec<Event>>> {
    let wanted: Vec<_> = turns.iter().map(|&turn| (turn, 0)).collect();
    let parts = parts(db, &wanted).await?.into_iter();
    parts.map(|(turn, parts)| Ok((turn, unpack(&parts, 0)?))).collect()
}

/// The parts of each turn, from the one that holds the event with that number.
pub async fn parts(
    db: &mut SqliteConnection,
    turns: &[(Key, u32)],
) -> sqlx::Result<HashMap<Key, Vec<Part>>> {
    let query = sqlx::query_as(
        "SELECT turn, first, data FROM json_each(?) CROSS JOIN events ON turn = value ->> 0 AND first >= coalesce(
             (SELECT max(first) FROM events WHERE turn = value ->> 0 AND first <= value ->> 1), 0
         )",
    );
    let mut parts = HashMap::<_, Vec<Part>>::new();
    for Row { turn, part } in query.bind(Json(turns)).fetch_all(db).await? {
        parts.entry(turn).or_default().push(part);
    }
    parts.values_mut().for_each(|parts| parts.sort_by_key(|part| part.first));
    Ok(parts)
}

pub async fn insert(db: &mut SqliteConnection, parts: &[(Key, &Part)]) -> sqlx::Result<()> {
    for parts in parts.chunks(ROWS_PER_INSERT) {
        let mut insert = QueryBuilder::new("INSERT INTO events (turn, first, data) ");
        insert.push_values(parts, |mut row, (turn, part)| {
            row.push_bind(turn).push_bind(part.first).push_bind(&part.data);
        });
        insert.build().persistent(false).execute(&mut *db).await?;
    }
    Ok(())
}

/// Puts these in place of all that each turn has. The turns must then be indexed again.
pub async fn replace(db: &mut SqliteConnection, turns: &[(Key, &[Event])]) -> sqlx::Result<()> {
    let keys: Vec<_> = turns.iter().map(|(key, _)| key).collect();
    let delete = sqlx::query("DELETE FROM events WHERE turn IN (SELECT value FROM json_each(?))");
    delete.bind(Json(keys)).execute(&mut *db).await?;
    let parts: Vec<_> = turns.iter().map(|&(key, events)| (key, Part::pack(0, events))).collect();
    insert(db, &parts.iter().map(|(key, part)| (*key, part)).collect::<Vec<_>>()).await
}

/// Some turns that were read in several parts, and whose log has not changed since a time.
pub async fn split_turns(store: &Store, quiet_since: i64, limit: u32) -> sqlx::Result<Vec<Key>> {
    let query = sqlx::query_scalar(
        "SELECT DISTINCT turn FROM events INDEXED BY events_appended
         CROSS JOIN turns ON key = turn CROSS JOIN logs ON logs.id = log
         WHERE first > 0 AND modified_ns < ? LIMIT ?",
    );
    query.bind(quiet_since).bind(limit).fetch_all(store.reader()).await
}
