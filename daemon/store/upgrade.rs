//! Takes over the databases of an older release.
//!
//! An older index is not migrated. It is moved aside, what only it knew is copied, and the rest is
//! derived again. Every step is safe to run twice.
//!
//! Only upgrades from 0.1.0 need `Unconverted`, `OWN_RUN_MARK` and `inherited_lines`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use sqlx::{AssertSqlSafe, SqlitePool};
use stillroom::agents::Agent;

use super::{
    Store,
    history::{
        archive::{self, ArchivedTurn},
        events::Part,
        filing::TurnHead,
        turns::Role,
    },
    integrity::with_suffix,
};
use crate::{
    digest,
    fs::files::if_found,
    logs::{DELEGATED_ID, Event, Kind, Starter, Tokens, feedstock_id},
};

/// The last index that held dialogue in columns, and not as events.
const LAST_WITHOUT_EVENTS: i64 = 11;

/// Its turns go through the archive, so they are found again before their logs have been read, and
/// also if those are on a drive that is away.
const INTO_DURABLE: &str = "
    INSERT OR IGNORE INTO repositories
    SELECT cwd, repo_root, repo_root, repo FROM old.turns WHERE cwd NOT NULL AND repo_root NOT NULL;
    INSERT INTO unconverted_turns
    SELECT turns.id, path, session, turn_id, at, role, position, changed_at, cut_short, session_cwd,
        parent_session, cwd, repo, repo_root, branch, prompt, answer, inputs, files, commands,
        turns.agent, began_at, born_at, 0
    FROM old.turns JOIN old.logs ON logs.id = log;";

/// What the ledger has covered, so that it neither leaves a gap nor brings back a deleted row, and
/// what running sessions have been given.
const INTO_INDEX: &str = "
    INSERT OR IGNORE INTO ledgers SELECT * FROM old.ledgers;
    INSERT OR IGNORE INTO ledger_syncs SELECT * FROM old.ledger_syncs;
    INSERT OR IGNORE INTO ledger_logs (ledger, path, inode, size, modified_ns, due_at, state, inherited_lines)
    SELECT ledger, path, inode, size, modified_ns, due_at, '', iif(due_at IS NULL, lines, 0) FROM old.ledger_logs;
    INSERT OR IGNORE INTO injections
        (key, session, subagent, cwd, at, occasion, kind, item, edition, reason, in_context)
    SELECT * FROM old.injections;";

fn old_index(index: &Path) -> PathBuf {
    with_suffix(index, ".old")
}

/// Makes room for a new index, if this one has an older schema.
pub async fn move_aside(index: &Path, current: i64) -> Result<()> {
    if super::integrity::schema_version(index).await.is_some_and(|version| version < current) {
        for suffix in ["-wal", ""] {
            if_found(fs::rename(
                with_suffix(index, suffix),
                with_suffix(&old_index(index), suffix),
            ))?;
        }
    }
    Ok(())
}

pub async fn take_over(store: &Store, index: &Path) -> Result<()> {
    let old = old_index(index);
    if old.exists() {
        if super::integrity::schema_version(&old).await == Some(LAST_WITHOUT_EVENTS) {
            copy(&old, &store.durable, INTO_DURABLE).await?;
            copy(&old, &store.writer, INTO_INDEX).await?;
        }
        for suffix in ["-shm", "-wal", ""] {
            if_found(fs::remove_file(with_suffix(&old, suffix)))?;
        }
    }
    while convert_some(store).await? {}
    Ok(())
}

async fn copy(old: &Path, into: &SqlitePool, statements: &str) -> Result<()> {
    let mut db = into.acquire().await?;
    sqlx::query("ATTACH ? AS old").bind(old.to_string_lossy()).execute(&mut *db).await?;
    let script = format!("BEGIN; {statements} COMMIT; DETACH old;");
    sqlx::raw_sql(AssertSqlSafe(script)).execute(&mut *db).await?;
    Ok(())
}

/// A turn as the first release stored it.
#[derive(sqlx::FromRow)]
struct Unconverted {
    row: i64,
    id: String,
    log: String,
    agent: Agent,
    began_at: Option<i64>,
    born_at: i64,
    gone: bool,
    session: String,
    turn_id: String,
    at: i64,
    role: Role,
    position: u32,
    changed_at: i64,
    cut_short: bool,
    session_cwd: Option<String>,
    parent_session: Option<String>,
    cwd: Option<String>,
    repo: Option<String>,
    repo_root: Option<String>,
    branch: Option<String>,
    prompt: String,
    answer: Option<String>,
    #[sqlx(json)]
    inputs: Vec<String>,
    #[sqlx(json)]
    files: Vec<String>,
    #[sqlx(json)]
    commands: Vec<String>,
}

/// Says whether there were any. A turn that is there twice comes from the index the second time,
/// which has its later state.
async fn convert_some(store: &Store) -> Result<bool> {
    let mut db = store.durable.begin().await?;
    let select = "SELECT rowid AS row, * FROM unconverted_turns ORDER BY rowid LIMIT 500";
    let mut turns: Vec<Unconverted> = sqlx::query_as(select).fetch_all(&mut *db).await?;
    let Some(last) = turns.last().map(|turn| turn.row) else { return Ok(false) };
    // The first release numbered a subagent's turn if its prompt was logged twice.
    for turn in turns.iter_mut().filter(|turn| turn.role == Role::Delegated) {
        DELEGATED_ID.clone_into(&mut turn.turn_id);
        turn.id = feedstock_id(turn.agent, &turn.session, DELEGATED_ID);
    }
    turns.reverse();
    turns.sort_by(|one, other| one.id.cmp(&other.id));
    turns.dedup_by(|earlier, later| earlier.id == later.id);
    archive::put_in(&mut db, &turns.into_iter().map(convert).collect::<Vec<_>>()).await?;
    sqlx::query("DELETE FROM unconverted_turns WHERE rowid <= ?")
        .bind(last)
        .execute(&mut *db)
        .await?;
    db.commit().await?;
    Ok(true)
}

fn convert(turn: Unconverted) -> ArchivedTurn {
    let (opening, started_by) = match turn.role {
        Role::Delegated => (Kind::Trigger, Starter::Agent),
        _ => (Kind::Prompt, Starter::Person),
    };
    let all = |kind, texts: &[String]| -> Vec<_> {
        texts.iter().map(|text| Event::new(kind, "", text)).collect()
    };
    let events = [
        vec![Event::new(opening, &turn.turn_id, &turn.prompt)],
        all(Kind::Input, &turn.inputs),
        all(Kind::Command, &turn.commands),
        turn.files.iter().map(|file| Event::new(Kind::Edit, file, "")).collect(),
        all(Kind::Reply, turn.answer.as_slice()),
    ];
    let head = TurnHead {
        id: turn.id,
        agent: turn.agent,
        session: turn.session,
        turn_id: turn.turn_id,
        at: turn.at,
        changed_at: turn.changed_at,
        position: turn.position,
        ordinal: None,
        gist: digest::number(&turn.prompt),
        version: 0,
        role: turn.role,
        started_by,
        headless: false,
        copied: false,
        rewound: false,
        cut_short: turn.cut_short,
        tokens: Tokens::default(),
        session_cwd: turn.session_cwd,
        parent_session: turn.parent_session,
        cwd: turn.cwd,
        repo: turn.repo,
        repo_root: turn.repo_root,
        branch: turn.branch,
    };
    let (began_at, born_at) = (turn.began_at, turn.born_at);
    let gone = turn.gone || !Path::new(&turn.log).exists();
    let parts = vec![Part::pack(0, &events.concat())];
    ArchivedTurn { log: turn.log, began_at, born_at, gone, head, parts }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::INDEX_MIGRATIONS;

    /// Only an index knows what the ledger has covered, so a new schema needs a case in `take_over`.
    #[test]
    fn the_index_before_this_one_is_taken_over() {
        let schema = INDEX_MIGRATIONS.iter().map(|migration| migration.version).max();
        assert_eq!(schema, Some(LAST_WITHOUT_EVENTS + 1));
    }
}
