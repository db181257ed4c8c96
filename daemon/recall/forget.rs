//! Erases history for good: from the databases' bytes, from the vault's feedstocks, from the wikis'
//! transcripts, and from every later reading of the logs. Claims and ledger rows are the user's,
//! so those are only listed.

use std::{collections::BTreeMap, fs, path::PathBuf};

use anyhow::{Context, Result, bail, ensure};
use chrono::Utc;
use itertools::Itertools;
use stillroom::time::Time;

use crate::{
    almanac::Almanac,
    fault::Fault,
    files::if_found,
    git,
    ingest::Ingest,
    knowledge::{Filed, Knowledge},
    ledger::{Ledger, Located},
    paths::{normalize, resolve_links},
    privacy::{Place, Rule, Screen},
    progress::Reporter,
    store::{
        Store,
        forgotten::{self, Outline},
        parked, scrub,
        turns::Role,
    },
};

pub enum Target {
    /// Sessions and turns, each by its id or by an unambiguous start of it.
    Ids(Vec<String>),
    /// What came before a time, or else before now, in one repository or in all.
    Span { repository: Option<Repository>, before: Option<Time> },
}

pub enum Repository {
    /// An absolute path in it. Outside a repository it stands for the folder and those below it.
    At(PathBuf),
    Remote(String),
}

/// What a target comes to.
pub struct Erasure {
    screen: Screen,
    pub turns: Vec<Outline>,
    pub feedstocks: Vec<PathBuf>,
    pub transcripts: Vec<PathBuf>,
    pub claims: Vec<Filed>,
    pub ledger_rows: Vec<Located>,
}

pub struct Eraser<'a> {
    pub store: &'a Store,
    pub ingest: &'a Ingest,
    pub knowledge: &'a Knowledge,
    pub ledger: &'a Ledger,
    pub almanac: &'a Almanac,
}

impl Eraser<'_> {
    /// Changes nothing. The index should have caught up first.
    pub async fn plan(&self, target: Target) -> Result<Erasure> {
        let names_a_repository =
            matches!(target, Target::Span { repository: Some(_), before: None });
        let screen = Screen::new(match target {
            Target::Ids(ids) => self.rules_for(&ids).await?,
            Target::Span { repository, before } => {
                // What has not happened yet is for an exclusion to keep out.
                let time = before.into_iter().fold(Utc::now(), Time::min);
                let places = repository.map(places).transpose()?;
                let places = places.map_or(vec![None], |it| it.into_iter().map(Some).collect());
                places.into_iter().map(|place| Rule::Before { time, place }).collect()
            }
        });
        let turns = self.turns(|turn| screen.bars(&turn.into())).await?;
        let ids = turns.iter().map(|turn| turn.id.clone()).collect_vec();
        let ledger_rows = self.ledger.rows_barred_by(&screen).await?;
        ensure!(
            !(names_a_repository && turns.is_empty() && ledger_rows.is_empty()),
            Fault::NotFound(
                "no turn is known from there. `stillroom session list` shows where sessions ran."
                    .into()
            )
        );
        let transcripts = self.almanac.transcripts_of(&turns).await?;
        Ok(Erasure {
            feedstocks: turns
                .iter()
                .filter_map(|turn| turn.note.as_ref())
                .map(Into::into)
                .collect(),
            claims: self.knowledge.all_citing(&ids).await?,
            transcripts,
            ledger_rows,
            turns,
            screen,
        })
    }

    /// Once the rules are recorded, the next catch-up clears the databases even after a crash.
    pub async fn carry_out(&self, erasure: &mut Erasure) -> Result<()> {
        // These come first, since nothing would lead to them again.
        let transcripts_deleted = delete_all(&erasure.transcripts);
        let ids = erasure.turns.iter().map(|turn| turn.id.clone()).collect_vec();
        parked::unpark(self.store, &ids).await?;

        erasure.screen.record(self.store).await?;
        erasure.ledger_rows = self.ledger.rows_barred_by(&erasure.screen).await?;
        // A vault that cannot be written is no reason to keep the dialogue.
        let deleted = self.knowledge.delete_feedstocks(&erasure.feedstocks).await;
        self.ingest.catch_up(&Reporter::default()).await?;
        scrub::if_due(self.store).await?;
        deleted.context(
            "the dialogue is forgotten, but its feedstocks are left. `stillroom sync`, then \
             `stillroom status`, lists them for you to delete",
        )?;
        transcripts_deleted
    }

    async fn rules_for(&self, ids: &[String]) -> Result<Vec<Rule>> {
        let mut rules = Vec::new();
        for typed in ids {
            let is_named = |it: &Outline| it.id.starts_with(typed) || it.session.starts_with(typed);
            rules.extend(resolve(typed, &self.turns(is_named).await?)?);
        }
        // Ledger rows do not say whose subagent wrote them, so those sessions are named as well.
        let screen = Screen::new(rules.clone());
        let is_helper = |it: &Outline| it.role == Some(Role::Delegated) && screen.bars(&it.into());
        let helpers = self.turns(is_helper).await?;
        rules.extend(helpers.into_iter().map(|turn| Rule::Session { session: turn.session }));
        Ok(rules)
    }

    /// The turns of the index and of the archive that pass a test.
    async fn turns(&self, keep: impl Fn(&Outline) -> bool) -> Result<Vec<Outline>> {
        let mut turns = forgotten::archived(self.store, &keep).await?;
        turns.extend(forgotten::indexed(self.store, &keep).await?);
        let by_id: BTreeMap<_, _> = turns.into_iter().map(|turn| (turn.id.clone(), turn)).collect();
        Ok(by_id.into_values().collect())
    }
}

/// Tries every one, and names those that are left.
fn delete_all(transcripts: &[PathBuf]) -> Result<()> {
    let failure = |path: &PathBuf| {
        if_found(fs::remove_file(path)).err().map(|error| format!("{}: {error}", path.display()))
    };
    let left = transcripts.iter().filter_map(failure).join(", ");
    ensure!(left.is_empty(), "the dialogue is forgotten, but delete its transcripts: {left}");
    Ok(())
}

/// The rules for the one turn or session that `typed` names among the turns that start so.
fn resolve(typed: &str, named: &[Outline]) -> Result<Vec<Rule>> {
    let name = |turn: &'_ Outline| {
        if turn.session.starts_with(typed) { turn.session.clone() } else { turn.id.clone() }
    };
    let names = named.iter().map(name).unique().collect_vec();
    let name = match &names[..] {
        _ if names.iter().any(|name| name == typed) => typed,
        [only] if !typed.is_empty() => only.as_str(),
        [_, _, ..] => bail!(Fault::Invalid(format!(
            "several sessions or turns have an id that starts with {typed:?}. Give more of it."
        ))),
        _ => bail!(Fault::NotFound(format!(
            "no session or turn has the id {typed:?}. `stillroom session list` and `stillroom \
             feedstock` list them. For a repository, use --repo."
        ))),
    };
    let session = named.iter().any(|turn| turn.session == name);
    // A fork's own session is forgotten without the turns that it took over from its parent.
    let own = |turn: &&Outline| turn.session == name && turn.role != Some(Role::Copy);
    let turns = named.iter().filter(|turn| own(turn) || turn.id == name).map(|turn| Rule::Turn {
        session: turn.session.clone(),
        turn_id: turn.turn_id.clone(),
        began: turn.at,
        ended: turn.changed_at.map_or(turn.at, Time::from),
    });
    Ok(turns.chain(session.then(|| Rule::Session { session: name.to_owned() })).collect())
}

/// A log may name a folder with its links resolved or not.
fn places(repository: Repository) -> Result<Vec<Place>> {
    let path = match repository {
        Repository::At(path) => normalize(&path),
        Repository::Remote(address) => {
            let Some(prefix) = git::remote_prefix(&address) else {
                bail!(Fault::Invalid(format!(
                    "{address:?} is neither a folder nor a remote's address."
                )));
            };
            return Ok(vec![Place::Remote { prefix }]);
        }
    };
    // What is above a deleted folder may be another repository.
    Ok(match git::discover(&path).filter(|_| path.exists()) {
        Some(git::Repository { root, remote, .. }) => {
            let remote = remote.as_deref().and_then(git::canonical_remote);
            vec![Place::Repository { root, remote }]
        }
        None => [resolve_links(&path), path]
            .into_iter()
            .dedup()
            .map(|path| Place::Folder { path })
            .collect(),
    })
}
