//! The repository of each folder that a turn took place in.

pub mod lineage;

use std::{collections::HashMap, path::PathBuf, time::Duration};

use crate::{
    fs::git::{self, Repository},
    redact::redact,
    store::{
        Store,
        history::identities::{self, Origin},
    },
};

/// A folder on a dead mount, or one that macOS guards, can block for good.
pub const LOOKUP_DEADLINE: Duration = Duration::from_secs(2);

/// The repository of each folder that is in one. It is also recorded, to be known once the folder
/// is gone.
pub async fn origins(store: &Store, folders: Vec<&str>) -> sqlx::Result<HashMap<String, Origin>> {
    let mut origins = HashMap::new();
    for folder in folders {
        let origin = match look_up(folder.into()).await {
            Some(Lookup { exists: true, repository: None }) => None,
            Some(Lookup { exists: true, repository: Some(repository) }) => {
                let remote = lineage::record(store, &repository).await?;
                let origin = Origin { remote, ..origin_of(repository) };
                identities::remember_origin(store, folder, &origin).await?;
                Some(origin)
            }
            // What is above a deleted worktree may be another repository, so memory comes first.
            gone => identities::recall_origin(store, folder)
                .await?
                .or(gone.and_then(|lookup| lookup.repository).map(origin_of)),
        };
        origins.extend(origin.map(|origin| (folder.to_owned(), origin)));
    }
    Ok(origins)
}

struct Lookup {
    exists: bool,
    repository: Option<Repository>,
}

fn origin_of(repository: Repository) -> Origin {
    Origin {
        root: repository.root.to_string_lossy().into_owned(),
        top: repository.top.to_string_lossy().into_owned(),
        remote: repository.remote.map(|remote| redact(&remote).into_owned()),
    }
}

async fn look_up(folder: PathBuf) -> Option<Lookup> {
    let task = tokio::task::spawn_blocking(move || Lookup {
        exists: folder.is_dir(),
        repository: git::discover(&folder),
    });
    tokio::time::timeout(LOOKUP_DEADLINE, task).await.ok()?.ok()
}
