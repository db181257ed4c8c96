//! The wikis' part in `forget`: a capture's transcript holds its session's dialogue.

use std::{collections::BTreeSet, path::PathBuf};

use anyhow::Result;
use tokio::task::spawn_blocking;

use super::transcript;
use crate::{
    almanac::{Almanac, Wiki},
    store::privacy::forgotten::Outline,
};

impl Almanac {
    /// The transcripts of these turns' sessions, in the registered wikis and where they began.
    pub async fn transcripts_of(&self, turns: &[Outline]) -> Result<Vec<PathBuf>> {
        let name = |turn: &Outline| transcript::file_name(&transcript::of_capture(&turn.session));
        let names: BTreeSet<String> = turns.iter().map(name).collect();
        let folders: BTreeSet<String> =
            turns.iter().filter_map(|turn| turn.session_cwd.clone()).collect();
        // A broken registry is no reason to keep the dialogue.
        let registered = self.with_registry(|it| it.named_wikis()).await.unwrap_or_default();
        let home = self.home.clone();
        let find = move || {
            let around = folders.iter().filter_map(|folder| Wiki::around(folder.as_ref(), &home));
            let wikis = registered.into_iter().map(|(_, wiki)| wiki).chain(around);
            let wikis: BTreeSet<PathBuf> = wikis.map(|wiki| wiki.folder()).collect();
            let paths = wikis.iter().flat_map(|wiki| names.iter().map(move |name| wiki.join(name)));
            paths.filter(|path| path.is_file()).collect::<Vec<PathBuf>>()
        };
        Ok(spawn_blocking(find).await?)
    }
}
