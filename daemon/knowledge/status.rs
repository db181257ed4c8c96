//! Reports on the vault for `index`, `status` and `doctor`: how far the index is behind, whether
//! the vault can be used, and which links lead to no master.

use std::{collections::HashSet, path::Path, time::Duration};

use anyhow::Result;
use itertools::Itertools;
use stillroom::{text::counted, time::Time};
use tokio::time::timeout;

use super::{
    Knowledge, Status,
    note::{Claim, Document, Parse},
    vault::{Masters, Vault, scan},
};
use crate::{
    fault::{Warning, explain},
    health::{Check, Level},
    store::{
        history::turns::Feedstock,
        jobs::stages::{self, Stage},
        knowledge::vault::{self as sql, Folder, MasterLink},
    },
};

pub struct IndexStatus {
    /// Of the index's tables.
    pub version: i64,
    /// Feedstocks, brewed claims and documents.
    pub records: u64,
    /// Notes that were added, changed or removed since.
    pub unsynchronized: u64,
    pub synchronized_at: Option<Time>,
    pub last_error: Option<String>,
    pub warnings: Vec<Warning>,
}

impl Knowledge {
    /// Returns how many notes had gone. With `reread`, even those that look unchanged are read.
    pub async fn sync_index(&self, reread: bool) -> Result<u64> {
        let before = sql::note_paths(&self.store).await?;
        if reread {
            self.index.invalidate_stamps().await?;
        }
        let outcome = self.rescan().await;
        let failure = outcome.as_ref().err().map(explain);
        stages::record(&self.store, Stage::Vault, failure.as_deref()).await;
        outcome?;
        let after: HashSet<_> = sql::note_paths(&self.store).await?.into_iter().collect();
        Ok(before.iter().filter(|path| !after.contains(*path)).count() as u64)
    }

    /// Changes nothing. A vault that cannot be read is reported beside the last known counts.
    pub async fn index_status(&self) -> Result<IndexStatus> {
        let behind = tokio::try_join!(
            self.changed::<Feedstock>(Folder::Feedstocks),
            self.changed::<Claim>(Folder::Knowledge),
            self.changed::<Document>(Folder::Documents),
        );
        let record = stages::read(&self.store, Stage::Vault).await?;
        Ok(IndexStatus {
            version: sql::version(&self.store).await?,
            records: sql::records(&self.store, Status::Unbrewed.name()).await?,
            unsynchronized: behind.as_ref().map_or(0, |(a, b, c)| a + b + c),
            synchronized_at: record.last_success.map(Time::from),
            last_error: behind.err().map(|error| explain(&error)).or(record.last_error),
            warnings: self.warnings().await?,
        })
    }

    async fn changed<N: Parse + Send + 'static>(&self, folder: Folder) -> Result<u64> {
        let known = sql::stamps(&self.store, folder).await?;
        let changes =
            self.vault().blocking(move |vault| scan::changes::<N>(vault, folder, known)).await?;
        Ok((changes.read.len() + changes.removed.len()) as u64)
    }
}

/// On macOS, opening a protected folder can hang until a person answers a system prompt for access.
const TIMEOUT: Duration = Duration::from_secs(20);

const ACCESS: &str = "Give your user access to it, or choose another with `stillroom init --vault \
                      DIR`. On macOS, stillroomd may need Full Disk Access.";

impl Knowledge {
    pub async fn health(&self) -> Check {
        let root = self.config.current().vault.clone();
        let failure = |reason: &str| {
            Check::new("vault", Level::Failure, format!("{}: {reason}", root.display()), ACCESS)
        };
        let overview = match timeout(TIMEOUT, self.overview()).await {
            Ok(Ok(overview)) => overview,
            Ok(Err(error)) => return failure(&format!("{error:#}")),
            Err(_) => return failure("it is taking too long to read"),
        };
        if !self.vault().is_writable() {
            return failure("it is not a folder that can be written to");
        }
        let (active, pending) = (overview.active_claims, overview.pending_claims);
        let detail = format!("{}: {active} active, {pending} waiting for approval", root.display());
        let fix = "Mend or remove those notes. `stillroom status` lists them all.";
        Check::of_warnings("vault", &overview.warnings, fix).unwrap_or(Check::ok("vault", detail))
    }
}

impl Knowledge {
    /// One warning for each master that claims miss, and for each template that a subject does.
    pub(super) async fn dangling_links(
        &self,
        vault: &Vault,
        masters: &Masters,
    ) -> Result<Vec<Warning>> {
        let statuses = [Status::Unbrewed, Status::Pending, Status::Active].map(Status::name);
        let links = sql::master_links(&self.store, &statuses).await?;
        let mut warnings = links.iter().filter_map(|link| of_claims(masters, link)).collect_vec();

        let templates = masters.templates.keys().map(String::as_str).collect_vec();
        for subject in masters.subjects.values() {
            let reasons = subject.documents.iter().filter_map(|name| {
                missing(
                    masters,
                    "template",
                    name,
                    &templates,
                    "that document is never written or injected",
                )
            });
            warnings.extend(
                reasons.map(|it| Warning::new(masters.subject_path(vault, &subject.name), it)),
            );
        }
        Ok(warnings)
    }
}

fn of_claims(masters: &Masters, link: &MasterLink) -> Option<Warning> {
    let claims = counted(link.claims, "claim");
    let (known, effect) = if link.key == "subject" {
        let subjects = masters.subjects.keys().map(String::as_str).collect();
        (subjects, format!("{claims} cannot be injected"))
    } else {
        (masters.type_names(), format!("{claims} cannot be found by type"))
    };
    Some(Warning::new(&link.path, missing(masters, &link.key, &link.name, &known, &effect)?))
}

/// What to say if `name` is none of the `known` masters of a kind. A broken one is named already.
fn missing(
    masters: &Masters,
    kind: &str,
    name: &str,
    known: &[&str],
    effect: &str,
) -> Option<String> {
    let note = format!("masters/{kind}s/{name}.md");
    let is_broken = || masters.warnings.iter().any(|it| Path::new(&it.path).ends_with(&note));
    if known.contains(&name) || is_broken() {
        return None;
    }
    let fix = match known.iter().find(|it| it.eq_ignore_ascii_case(name)) {
        Some(meant) => format!("Letter case matters in a name: write [[{meant}]]."),
        None => format!("Mend the link, or create {note}."),
    };
    Some(format!("there is no {kind} [[{name}]], so {effect}. {fix}"))
}
