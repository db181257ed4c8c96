//! `index.archive`: keeps a copy of the dialogue in the durable database, so that it outlives both
//! its log and the index.

use std::{collections::HashMap, path::Path};
use stillroom::text::counted;

use crate::{
    fault::Warning,
    fs::stamp::Stamp,
    logs::{Place, Session, Turn, source::LogFile},
    privacy::Blocklist,
    search,
    store::{
        Store,
        history::{
            archive::{self, ArchivedTurn, Source},
            dialogue::{self, Entry},
            logs::{self, Log},
            turns::Role,
        },
        nanos,
        privacy::scrub,
    },
};

/// Bounds the memory of one transaction.
const TURNS_AT_ONCE: usize = 500;

/// `deleted` names the logs that the index has and the disk has not.
pub async fn keep_up(store: &Store, deleted: &[String], blocklist: &Blocklist) -> sqlx::Result<()> {
    copy(store).await?;
    archive::mark_gone(store, deleted).await?;
    restore(store, blocklist).await
}

/// Copies each log that has changed since it was last copied.
async fn copy(store: &Store) -> sqlx::Result<()> {
    let version = |source: Source| (source.path, (source.stamp, source.pass));
    let copied: HashMap<String, (Stamp, i64)> =
        archive::sources(store).await?.into_iter().map(version).collect();
    let (mut batch, mut size) = (Vec::new(), 0);
    for source in archive::indexed_sources(store).await? {
        if copied.get(&source.path) != Some(&(source.stamp, source.pass)) {
            let turns = archive::indexed_turns(store, &source.path).await?;
            size += turns.len();
            batch.push((source, turns));
        }
        if size >= TURNS_AT_ONCE {
            archive::put(store, &batch).await?;
            (batch, size) = (Vec::new(), 0);
        }
    }
    archive::put(store, &batch).await
}

/// Puts back what the index lacks of logs that are gone, as after a rebuild.
async fn restore(store: &Store, blocklist: &Blocklist) -> sqlx::Result<()> {
    let mut missing: HashMap<_, _> =
        archive::sources(store).await?.into_iter().map(|it| (it.path.clone(), it)).collect();
    for indexed in archive::indexed_sources(store).await? {
        missing.remove(&indexed.path);
    }
    missing.retain(|path, _| !Path::new(path).exists());
    archive::mark_gone(store, &missing.keys().cloned().collect::<Vec<_>>()).await?;
    for source in missing.into_values() {
        let mut turns = archive::turns(store, &source.path).await?;
        if turns.is_empty() {
            archive::remove(store, &source.path).await?;
            continue;
        }
        turns.retain(|turn| !blocklist.blocks(&(&turn.outline).into()));
        index(store, source, turns).await?;
    }
    Ok(())
}

/// With the archive off, a copy would outlive its log. Only what has no log any more is kept.
pub async fn wind_down(store: &Store) -> sqlx::Result<()> {
    if archive::drop_all_but_gone(store).await? {
        let mut db = store.write().await?;
        scrub::request(&mut db).await?;
        db.commit().await?;
    }
    Ok(())
}

/// What to tell someone who has turned the archive off.
pub async fn leftovers(store: &Store) -> sqlx::Result<Option<Warning>> {
    let turns = archive::turns_of_gone_logs(store).await?;
    let reason = format!(
        "the archive still holds {} from deleted logs. Set index.archive = true to search there, \
         or erase it with `stillroom forget --before DATE`.",
        counted(turns, "turn")
    );
    Ok((turns > 0).then(|| Warning::new("", reason)))
}

async fn index(store: &Store, source: Source, turns: Vec<ArchivedTurn>) -> sqlx::Result<()> {
    let file = LogFile { path: source.path.into(), agent: source.agent, stamp: source.stamp };
    // It counts as unread, so that the log is read whole if it ever comes back.
    let unread = Log::unread(&file, source.born_at);
    let log = Log { pass: source.pass, began_at: source.began_at, ..unread };

    let mut db = store.write().await?;
    let (id, mut written) = (logs::save(&mut db, &log).await?, Vec::new());
    for archived in turns {
        let outline = archived.outline.clone();
        let entry = Entry {
            turn: &as_parsed(archived),
            agent: source.agent,
            log: id,
            pass: log.pass,
            role: outline.role.unwrap_or(Role::Own),
            parent_session: outline.parent_session.as_deref(),
            at: nanos(outline.at),
            settled_at: 0,
            repo: outline.repo.as_deref(),
            repo_root: outline.repo_root.as_deref(),
        };
        written.extend(dialogue::put(&mut db, &entry).await?.map(|it| it.key));
    }
    search::turns::reindex(&mut db, &written).await?;
    db.commit().await
}

fn as_parsed(turn: ArchivedTurn) -> Turn {
    let outline = turn.outline;
    Turn {
        id: outline.turn_id,
        session: Session { id: outline.session, cwd: outline.session_cwd, ..Session::default() },
        position: turn.position,
        changed_at: outline.changed_at.map(Into::into),
        place: Place { cwd: outline.cwd, branch: turn.branch, remote: None },
        prompt: turn.prompt,
        answer: turn.answer,
        inputs: turn.inputs,
        files: turn.files,
        commands: turn.commands,
        cut_short: turn.cut_short,
        ..Turn::default()
    }
}
