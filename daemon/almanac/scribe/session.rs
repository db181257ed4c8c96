//! Finds the session that a capture is about, and those of its turns that are still to capture.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Scribe, dialogue::Exchange, loose_log};
use crate::{
    fault::Fault,
    fs::paths::resolve_links,
    logs::source::is_there,
    privacy::Blocklist,
    store::{
        almanac::captures,
        history::{events, sessions, turns::Role},
    },
};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Which {
    Log(PathBuf),
    /// An id, or the start of one.
    Session(String),
    Latest,
}

pub struct Uncaptured {
    pub session: String,
    pub turns: Vec<Exchange>,
    /// How many have been captured.
    pub earlier: usize,
}

impl Scribe {
    /// The caller has brought the index up to date. `root` is the wiki's repository.
    pub(super) async fn uncaptured(&self, which: &Which, root: &Path) -> Result<Uncaptured> {
        let (session, mut turns) = match which {
            Which::Log(path) => self.in_log(path).await?,
            Which::Session(id) => self.in_index(self.resolve(id).await?).await?,
            Which::Latest => self.in_index(self.latest_in(root).await?).await?,
        };
        // A last turn that has no answer may yet get one.
        turns.pop_if(|turn| turn.answer.is_none());
        let ids = turns.iter().map(|turn| turn.id.as_str()).collect_vec();
        let captured = captures::captured(&self.store, &ids).await?;
        turns.retain(|turn| !captured.contains(&turn.id));
        Ok(Uncaptured { session, turns, earlier: captured.len() })
    }

    async fn in_index(&self, id: String) -> Result<(String, Vec<Exchange>)> {
        let mut turns = match sessions::get(&self.store, &id).await? {
            Some(session) => sessions::turns(&self.store, &session, 0, None).await?,
            None => Vec::new(),
        };
        turns.retain(|turn| turn.role == Some(Role::Own) && !turn.rewound);
        let keys: Vec<_> = turns.iter().map(|turn| turn.key).collect();
        let mut events = events::of_turns(&self.store, &keys).await?;
        let exchanges = turns
            .into_iter()
            .map(|turn| Exchange::of(turn.id, &events.remove(&turn.key).unwrap_or_default()));
        Ok((id, exchanges.collect()))
    }

    /// The index is asked first, since it knows which turns a fork has copied.
    async fn in_log(&self, path: &Path) -> Result<(String, Vec<Exchange>)> {
        if path.is_dir() || !is_there(path) {
            bail!(Fault::NotFound(format!("transcript not found: {}", path.display())));
        }
        let real = resolve_links(path).to_string_lossy().into_owned();
        if let Some(id) = captures::session_of(&self.store, &real).await? {
            return self.in_index(id).await;
        }
        let config = self.config.current();
        let blocklist = Blocklist::load(&self.store, &config.privacy).await?;
        loose_log::read(&self.store, &blocklist, path).await
    }

    async fn resolve(&self, id: &str) -> Result<String> {
        match sessions::resolve(&self.store, id).await {
            Err(error) if matches!(error.downcast_ref(), Some(Fault::NotFound(_))) => {
                let config = self.config.current();
                let folders = config.sources.iter().map(|it| it.folder.display()).join(", ");
                let reason = format!("no transcript found for session {id} under {folders}");
                bail!(Fault::NotFound(reason))
            }
            resolved => resolved,
        }
    }

    async fn latest_in(&self, root: &Path) -> Result<String> {
        let folder = root.to_string_lossy();
        match captures::latest_session_in(&self.store, &folder).await? {
            Some(id) => Ok(id),
            None => bail!(Fault::NotFound(format!(
                "could not auto-resolve transcript: no session began in {folder}. \
                 Give its path, or --session."
            ))),
        }
    }
}
