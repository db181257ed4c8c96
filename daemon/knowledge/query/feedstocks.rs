//! What the vault adds to commands on turns: their subjects, and summaries written by hand.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use chrono::Utc;
use itertools::Itertools;
use stillroom::text::one_line;

use crate::{
    fault::Fault,
    knowledge::{Knowledge, subject::Location, vault::Edit},
    redact::redact,
    store::history::{
        checkouts::{self, Checkout},
        turns::{self, Feedstock, TurnPlace},
    },
};

impl Knowledge {
    /// What a search needs to know of a subject. An unknown one has no places.
    pub async fn places_of(&self, name: &str) -> Result<Vec<TurnPlace>> {
        let vault = self.vault();
        self.index.refresh(&vault).await?;
        let subject = vault.masters().await?.subjects.remove(name);
        let known = checkouts::all(&self.store).await?;
        let mut places = turns::places(&self.store).await?;
        places.retain(|place| {
            subject.as_ref().is_some_and(|it| location(place, &known).belongs_to(it))
        });
        Ok(places)
    }

    /// Does for one turn what the first step of a draw would. Returns the turn's full id.
    pub async fn draft(&self, id: &str, summary: &str, types: Vec<String>) -> Result<String> {
        let summary = one_line(&redact(summary));
        ensure!(!summary.is_empty(), Fault::Invalid("the summary is empty.".into()));
        for kind in &types {
            self.check_type(kind).await?;
        }
        let vault = self.vault();
        self.index.refresh_all(&vault).await?;
        let turn = turns::get(&self.store, id).await?;
        vault.add_default_masters().await?;

        let path = vault.feedstock_path_of(&turn);
        let edit = Edit::update(path.clone(), Feedstock::bare(&turn), move |old| {
            ensure!(old.drafted_at.is_none(), "it has a summary already. Edit the note instead.");
            let now = Some(Utc::now());
            let extracted_at = now.filter(|_| types.is_empty());
            let types = types.into_iter().sorted().dedup().collect();
            Ok(Feedstock { summary, types, drafted_at: now, extracted_at, ..old })
        });
        vault.commit(vec![edit]).await?;
        self.index.refresh_feedstocks(&vault, vec![path]).await?;
        Ok(turn.id)
    }
}

fn location(TurnPlace(cwd, root, remote): &TurnPlace, known: &[Checkout]) -> Location {
    let [cwd, root] = [cwd, root].map(|path| path.as_ref().map(PathBuf::from));
    Location::recorded(cwd, root, remote.clone(), known)
}
