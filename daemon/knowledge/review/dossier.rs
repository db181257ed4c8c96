//! What a person needs in order to judge one claim: where it was said, and what it would replace.

use std::path::PathBuf;

use anyhow::Result;
use stillroom::{agents::Agent, time::Time};

use super::quotes::{self, Speech};
use crate::{
    knowledge::{Filed, Knowledge, StaleFile, footprint},
    store::{history::turns, knowledge::vault as sql},
};

/// A claim that was said again and again shows only this many of its turns.
const MOST_SOURCES: usize = 5;

pub struct Dossier {
    pub filed: Filed,
    pub sources: Vec<Source>,
    pub files: Vec<String>,
    pub stale_files: Vec<StaleFile>,
    pub replaced: Vec<Filed>,
}

pub struct Source {
    pub turn: String,
    pub origin: Option<(Agent, Time)>,
    pub speeches: Vec<Speech>,
    pub is_log_gone: bool,
}

impl Knowledge {
    /// Answers from the index as it stands, since this is asked for at every move of a cursor.
    pub async fn dossier(&self, id: &str, cwd: Option<PathBuf>) -> Result<Dossier> {
        let filed = Filed::try_from(sql::claim(&self.store, id).await?)?;
        let replaced = self.known(&filed.claim.supersedes).await?;
        let mut sources = Vec::new();
        for citation in quotes::citations(&filed.claim).into_iter().take(MOST_SOURCES) {
            let turn =
                turns::by_ids(&self.store, std::slice::from_ref(&citation.turn)).await?.pop();
            let logged = turn.as_ref().filter(|turn| turn.role.is_some());
            let messages = logged.into_iter().flat_map(|turn| {
                let asked = [&turn.prompt].into_iter().chain(&turn.inputs).map(|it| (true, &**it));
                asked.chain(turn.answer.as_deref().map(|it| (false, it)))
            });
            sources.push(Source {
                speeches: citation.within(messages),
                is_log_gone: logged.is_none(),
                origin: turn.as_ref().map(|turn| (turn.agent, turn.at)),
                turn: citation.turn,
            });
        }
        let files = footprint::entries(filed.claim.sections().evidence);
        let stale_files = self.stale_files(std::slice::from_ref(&filed), cwd).await?.remove(0);
        let files = files.into_iter().map(|entry| entry.path).collect();
        Ok(Dossier { filed, sources, files, stale_files, replaced })
    }
}
