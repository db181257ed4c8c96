//! A claim that somebody states outright. It needs no model, but an approval like any other.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use chrono::Utc;
use itertools::Itertools;
use stillroom::{agents::Agent, time::Time};

use super::footprint;
use crate::{
    fault::{Fault, Warning},
    knowledge::{
        Claim, Filed, Knowledge, Status,
        note::{self, Sections, Subject},
        subject::Location,
        vault::{Edit, Masters, Vault},
    },
    logs::feedstock_id,
    redact::redact,
    store::{
        history::{sessions, turns::Feedstock},
        knowledge::vault::ClaimFilter,
    },
};

const DEFAULT_TYPE: &str = "decision";
/// The session of the feedstocks that are made where there is no turn to cite.
pub const SESSION: &str = "stillroom-remember";
/// A summary is searched as history, so it must not repeat a claim that nobody has approved.
pub const SUMMARY: &str = "A claim was given to `remember`.";

pub struct Statement {
    pub text: String,
    pub kind: Option<String>,
    pub subject: Option<String>,
    pub cwd: PathBuf,
    /// The sessions that the caller runs in: more than one, if an agent started another.
    pub sessions: Vec<String>,
}

pub struct Remembered {
    pub filed: Filed,
    /// False if the subject had an equal claim, which is then the one returned.
    pub is_new: bool,
    pub warnings: Vec<Warning>,
}

impl Knowledge {
    pub async fn remember(&self, statement: Statement) -> Result<Remembered> {
        let text = redact(statement.text.trim());
        ensure!(!text.is_empty(), Fault::Invalid("give the claim to remember.".into()));
        let kind = statement.kind.as_deref().unwrap_or(DEFAULT_TYPE);
        self.check_type(kind).await?;

        let _alone = self.remembering.lock().await;
        let vault = self.vault();
        self.index.refresh_all(&vault).await?;
        let masters = vault.masters().await?;
        let location = vault.blocking(|_| Ok(Location::of(Some(statement.cwd)))).await?;
        let subject = subject_for(statement.subject.as_deref(), &location, &masters)?;

        let now = Utc::now();
        let source = self.source(&vault, &statement.sessions, &location).await?;
        let source = source.unwrap_or_else(|| Source::made_for(&vault, kind, &location, now));
        let body =
            Sections { statement: &text, rationale: "", evidence: &source.evidence }.render();
        let claim = Claim::new(&source.feedstock.id, kind, Some(&subject.name), body, now);

        let (mut edits, mut warnings) = (Vec::new(), Vec::new());
        let equal = self.equal_to(&claim).await?;
        let is_new = equal.is_none();
        let id = equal.as_ref().map_or(&claim, |equal| &equal.claim).id.clone();
        let organized =
            |claim| Claim { approved: false, organized_at: Some(now), updated: now, ..claim };
        match equal {
            Some(Filed { claim, .. }) if claim.is_live() => {}
            Some(Filed { claim, .. }) if claim.status() == Status::Invalidated => {
                bail!(Fault::Precondition(format!(
                    "this claim was rejected. To take that back, run `stillroom approve {id}`."
                )));
            }
            Some(Filed { path, claim }) => {
                edits.push(Edit::note(path, Some(claim.clone()), Some(organized(claim))));
            }
            None => {
                vault.add_default_masters().await?;
                let (path, known) =
                    (vault.subject_path(&subject.name), masters.subjects.get(&subject.name));
                if known.is_none() && subject.aliases.is_empty() {
                    let advice = "this subject is new. Add its folders as `aliases` to have its claims injected.";
                    warnings.push(Warning::new(&path, advice));
                }
                edits.extend([
                    Edit::note(path, known.cloned(), Some(subject)),
                    Edit::update(source.path.clone(), source.feedstock, Ok),
                    Edit::note(vault.claim_path(&id), None, Some(organized(claim))),
                ]);
            }
        }
        vault.commit(edits).await?;
        if is_new {
            self.index.refresh_feedstocks(&vault, vec![source.path]).await?;
        }
        Ok(Remembered { filed: self.get(&[id]).await?.remove(0), is_new, warnings })
    }

    /// The claim of the same subject and wording that still counts, a live one before any other.
    async fn equal_to(&self, claim: &Claim) -> Result<Option<Filed>> {
        let filter = ClaimFilter { subject: claim.subject.as_deref(), ..ClaimFilter::default() };
        let wording = claim.wording();
        let known = self.index.claims(&filter).await?.into_iter();
        let equal = known
            .filter(|it| it.claim.status() != Status::Superseded && it.claim.wording() == wording);
        Ok(equal.min_by_key(|it| (!it.claim.is_live(), it.claim.status() == Status::Unbrewed)))
    }

    /// The turn that the caller is in. A feedstock made here is bare, so the turn is still drawn.
    async fn source(
        &self,
        vault: &Vault,
        sessions: &[String],
        location: &Location,
    ) -> Result<Option<Source>> {
        let Some(turn) = sessions::latest_turn(&self.store, sessions).await? else {
            return Ok(None);
        };
        let top = location.repository.as_ref().map(|repository| repository.top.clone());
        let files = turn.files.clone();
        let files = vault.blocking(move |_| Ok(footprint::files_edited(&files, top.as_deref())));
        let evidence = format!("Given to `remember` in [[{}]].{}", turn.id, files.await?);
        let (path, feedstock) = (vault.feedstock_path_of(&turn), Feedstock::bare(&turn));
        Ok(Some(Source { path, feedstock, evidence }))
    }
}

/// What a remembered claim cites.
struct Source {
    path: PathBuf,
    feedstock: Feedstock,
    evidence: String,
}

impl Source {
    /// A finished feedstock that no log backs. knowbrew accepts it only under an agent's name.
    fn made_for(vault: &Vault, kind: &str, location: &Location, now: Time) -> Self {
        let (agent, turn_id) = (Agent::Claude, uuid::Uuid::new_v4().to_string());
        let feedstock = Feedstock {
            id: feedstock_id(agent, SESSION, &turn_id),
            agent,
            session: SESSION.to_owned(),
            turn_id,
            at: now,
            cwd: location.cwd.as_ref().map(|cwd| cwd.to_string_lossy().into_owned()),
            repo: location.repository.as_ref().and_then(|repository| repository.remote.clone()),
            branch: None,
            types: vec![kind.to_owned()],
            summary: SUMMARY.to_owned(),
            drafted_at: Some(now),
            extracted_at: Some(now),
        };
        let evidence = "Given to `remember`, in no known turn.".to_owned();
        Self { path: vault.feedstock_path(&feedstock), feedstock, evidence }
    }
}

/// The subject that was named, or else the caller's. It may be new, or have gained an alias.
fn subject_for(
    name: Option<&str>,
    location: &Location,
    masters: &Masters,
) -> Result<Subject, Fault> {
    let subjects = &masters.subjects;
    let here = location.registration(subjects).or_else(|| location.best(subjects).cloned());
    let Some(name) = name else {
        return here.ok_or_else(|| {
            let known = subjects.keys().map(String::as_str).chain(["a new name"]).join(", ");
            Fault::Invalid(format!("this folder is in no repository. Give --subject: {known}."))
        });
    };
    let name = note::checked_name(name).map_err(|error| Fault::Invalid(error.to_string()))?;
    // Some file systems ignore case.
    let named = here.iter().chain(subjects.values()).find(|it| it.name.eq_ignore_ascii_case(&name));
    Ok(named.cloned().unwrap_or_else(|| Subject::new(name)))
}
