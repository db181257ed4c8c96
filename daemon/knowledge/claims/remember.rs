//! A claim that somebody states outright. It needs no model, but an approval like any other.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use anyhow::{Result, bail, ensure};
use chrono::Utc;
use itertools::Itertools;
use stillroom::{agents::Agent, time::Time};

use super::edited_files;
use crate::{
    fault::{Fault, Warning},
    knowledge::{
        Claim, ClaimFile, Knowledge, Status,
        note::{self, Sections, Subject},
        subject::{self, Location},
        vault::{Edit, Masters, Vault},
    },
    logs::feedstock_id,
    origin::origins,
    privacy::Blocklist,
    redact::redact,
    store::{
        history::{
            sessions,
            turns::{Feedstock, REMEMBER_SESSION},
        },
        knowledge::vault::ClaimFilter,
    },
};

pub(super) const DEFAULT_TYPE: &str = "decision";
/// In bytes. Its note stays far below the size that can still be read.
const LONGEST_CLAIM: usize = 64 << 10;
/// A summary is searched as history, so it must not repeat a claim that nobody has approved.
pub const SUMMARY: &str = "A claim was given to `remember`.";

pub struct Statement {
    pub text: String,
    pub kind: Option<String>,
    pub subject: SubjectChoice,
    /// The id of a claim that it supersedes, or the start of one.
    pub replaces: Option<String>,
    pub cwd: PathBuf,
    /// The sessions that the caller runs in: more than one, if an agent started another.
    pub sessions: Vec<String>,
}

/// What a claim that is added by hand is about.
pub enum SubjectChoice {
    /// The caller's repository.
    Here,
    Named(String),
    /// Every project.
    Global,
}

pub struct Remembered {
    pub filed: ClaimFile,
    /// False if the subject had an equal claim, which is then the one returned.
    pub is_new: bool,
    pub warnings: Vec<Warning>,
}

impl Knowledge {
    pub async fn remember(&self, statement: Statement) -> Result<Remembered> {
        ensure!(
            statement.text.len() <= LONGEST_CLAIM,
            Fault::Invalid(format!(
                "a claim has at most {} KiB. Say it in a sentence or two.",
                LONGEST_CLAIM >> 10
            ))
        );
        let text = redact(statement.text.trim());
        ensure!(!text.is_empty(), Fault::Invalid("give the claim to remember.".into()));
        let replaced = self.replaced(statement.replaces).await?;
        let kind = statement
            .kind
            .as_deref()
            .or(replaced.as_ref().map(|it| &*it.kind))
            .unwrap_or(DEFAULT_TYPE);
        self.check_type(kind).await?;

        let config = self.config.current();
        ensure!(
            !Blocklist::excludes(&self.store, &config.privacy, &statement.cwd).await?,
            Fault::Precondition(
                "[privacy] excludes this folder, so nothing from it is remembered. Run this in \
                 another folder, with --subject or --global."
                    .into()
            )
        );

        let _alone = self.remembering.lock().await;
        let vault = self.vault();
        self.index.refresh_all(&vault).await?;
        let masters = vault.masters().await?;
        let location = self.locate_to_register(statement.cwd).await?;
        let subject = match (statement.subject, replaced.as_ref().and_then(|it| it.subject.clone()))
        {
            (SubjectChoice::Here, Some(name)) => SubjectChoice::Named(name),
            (choice, _) => choice,
        };
        let subject = subject.resolve(&location, &masters)?;

        let now = Utc::now();
        let source = self.source(&vault, &statement.sessions, &location).await?;
        let source = source.unwrap_or_else(|| Source::made_for(&vault, kind, &location, now));
        let body = Sections { statement: &text, evidence: &source.evidence, ..Sections::default() }
            .render();
        let claim = Claim::new(&source.feedstock.id, kind, Some(&subject.name), body, now);

        let (mut edits, mut warnings) = (Vec::new(), Vec::new());
        let equal = self.equal_to(&claim).await?;
        let is_new = equal.is_none();
        let id = equal.as_ref().map_or(&claim, |equal| &equal.claim).id.clone();
        let supersedes = self.to_supersede(replaced.as_ref()).await?;
        let organized = |claim: Claim| Claim {
            approved: false,
            supersedes: &claim.supersedes | &supersedes,
            organized_at: Some(now),
            updated: now,
            ..claim
        };
        match equal {
            Some(ClaimFile { claim, .. })
                if claim.is_live() && supersedes.is_subset(&claim.supersedes) => {}
            Some(ClaimFile { claim, .. })
                if claim.status() == Status::Active || supersedes.contains(&id) =>
            {
                bail!(Fault::Precondition(format!(
                    "{id} says this already. To withdraw a claim, run `stillroom reject`."
                )));
            }
            Some(ClaimFile { claim, .. }) if claim.status() == Status::Invalidated => {
                bail!(Fault::Precondition(format!(
                    "this claim was rejected. To take that back, run `stillroom approve {id}`."
                )));
            }
            Some(ClaimFile { path, claim }) => {
                edits.push(Edit::note(path, Some(claim.clone()), Some(organized(claim))));
            }
            None => {
                vault.add_default_masters().await?;
                warnings.extend(unplaced(&subject, &masters, &vault));
                edits.extend(masters.subject_edit(&vault, subject));
                edits.extend([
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

    /// Also records the repository, so that its subject follows it from now on.
    pub(super) async fn locate_to_register(&self, cwd: PathBuf) -> Result<Location> {
        let location = self.locate(Some(cwd)).await?;
        origins(&self.store, location.top().and_then(Path::to_str).into_iter().collect()).await?;
        Ok(location)
    }

    async fn replaced(&self, id: Option<String>) -> Result<Option<Claim>> {
        let Some(ClaimFile { claim, .. }) = self.get(id.as_slice()).await?.pop() else {
            return Ok(None);
        };
        let reason =
            format!("{} is {}, so it cannot be replaced.", claim.id, claim.status().name());
        ensure!(claim.is_live(), Fault::Precondition(reason));
        Ok(Some(claim))
    }

    /// A pending claim has not yet retired what it supersedes, so its successor must.
    async fn to_supersede(&self, replaced: Option<&Claim>) -> Result<BTreeSet<String>> {
        let Some(replaced) = replaced else { return Ok(BTreeSet::new()) };
        let earlier = self.known(&replaced.supersedes).await?.into_iter().map(|it| it.claim);
        let active = earlier.filter(|it| it.status() == Status::Active).map(|it| it.id);
        Ok(active.chain([replaced.id.clone()]).collect())
    }

    /// The claim of the same subject and wording that still counts, a live one before any other.
    async fn equal_to(&self, claim: &Claim) -> Result<Option<ClaimFile>> {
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
        let files = edited_files::list(&turn.files, location.top());
        let evidence = format!("Given to `remember` in [[{}]].{files}", turn.id);
        let (path, feedstock) = (vault.feedstock_path_of(&turn), Feedstock::bare(&turn));
        Ok(Some(Source { path, feedstock, evidence }))
    }
}

/// What a remembered claim cites.
pub(super) struct Source {
    pub path: PathBuf,
    pub feedstock: Feedstock,
    evidence: String,
}

impl Source {
    /// A finished feedstock that no log backs. knowbrew accepts it only under an agent's name.
    pub fn made_for(vault: &Vault, kind: &str, location: &Location, now: Time) -> Self {
        let (agent, turn_id) = (Agent::ALL[0], uuid::Uuid::new_v4().to_string());
        let feedstock = Feedstock {
            id: feedstock_id(agent, REMEMBER_SESSION, &turn_id),
            agent,
            session: REMEMBER_SESSION.to_owned(),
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

impl SubjectChoice {
    /// The subject may be new, or have gained an alias.
    pub(in crate::knowledge) fn resolve(
        self,
        location: &Location,
        masters: &Masters,
    ) -> Result<Subject, Fault> {
        let subjects = &masters.subjects;
        let here = location.registration(subjects).or_else(|| location.best(subjects).cloned());
        match self {
            Self::Global => Ok(Subject::global(subjects)),
            Self::Here => here.ok_or_else(|| {
                let known = subjects.keys().map(String::as_str).chain(["a new name"]).join(", ");
                Fault::Invalid(format!(
                    "this folder is in no repository. Give --global, or --subject: {known}."
                ))
            }),
            Self::Named(name) => {
                let name =
                    note::checked_name(&name).map_err(|error| Fault::Invalid(error.to_string()))?;
                let here = here.filter(|it| it.name.eq_ignore_ascii_case(&name));
                Ok(here
                    .or_else(|| subject::named(subjects, &name).cloned())
                    .unwrap_or_else(|| Subject::new(name)))
            }
        }
    }
}

/// A warning if the subject is new and belongs nowhere yet.
pub(super) fn unplaced(subject: &Subject, masters: &Masters, vault: &Vault) -> Option<Warning> {
    let advice = "this subject is new. Add its folders as `aliases` to have its claims injected.";
    let is_unplaced = subject.aliases.is_empty() && !masters.subjects.contains_key(&subject.name);
    is_unplaced.then(|| Warning::new(masters.subject_path(vault, &subject.name), advice))
}
