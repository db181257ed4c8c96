//! Whether the databases are sound, and have room to grow.

use std::{
    io::{self, Write},
    path::Path,
};

use sqlx::Connection;
use tokio::task::block_in_place;

use crate::{
    health::{Check, Level},
    store::{Store, soundness},
};

/// About what one large transaction writes.
const LEAST_ROOM_BYTES: usize = 2 << 20;

impl Store {
    pub async fn health(&self) -> Vec<Check> {
        let [index, durable] = self.files();
        let rebuild = "Run `stillroom daemon stop` and delete that file. It is rebuilt.";
        let restore = "Run `stillroom daemon stop`, and restore that file from a backup. \
                       Without one, move it away: archived history and the day's spend are lost.";
        vec![
            integrity(&index, rebuild).await,
            integrity(&durable, restore).await,
            block_in_place(|| room(&self.folder)),
        ]
    }
}

async fn integrity(path: &Path, repair: &str) -> Check {
    const NAME: &str = "database";
    let check = async {
        // On a connection that has searched before, FTS5 checks a structure that is out of date.
        let mut db = soundness::inspect(path).await?;
        let verdict = sqlx::query_scalar::<_, String>("PRAGMA quick_check(1)").fetch_one(&mut db);
        let verdict = verdict.await;
        db.close().await.and(verdict)
    };
    let (verdict, path) = (check.await, path.display());
    let (trouble, fix) = match verdict.map_err(|error| error.to_string()) {
        Ok(verdict) if verdict == "ok" => return Check::ok(NAME, format!("{path} is sound")),
        Ok(damage) => (damage, repair),
        Err(error) if soundness::suspect(&error) => (error, "Run `stillroom doctor` again."),
        // This says nothing against the file, so nobody is told to delete it.
        Err(error) => (error, "Check that its disk works and has room."),
    };
    Check::new(NAME, Level::Failure, format!("{path}: {trouble}"), fix)
}

/// Tries a write, since the free space of a disk tells nothing of quotas and limits. This blocks.
fn room(folder: &Path) -> Check {
    const NAME: &str = "disk";
    let write = || -> io::Result<()> {
        let mut file = tempfile::tempfile_in(folder)?;
        file.write_all(&vec![0; LEAST_ROOM_BYTES])?;
        file.sync_data()
    };
    let folder = folder.display();
    match write() {
        Ok(()) => Check::ok(NAME, format!("{folder} has room")),
        Err(error) => {
            let fix = "Make room on that disk, and run `stillroom sync`.";
            Check::new(NAME, Level::Failure, format!("cannot write in {folder}: {error}"), fix)
        }
    }
}
