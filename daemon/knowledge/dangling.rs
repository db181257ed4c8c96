//! Finds the links that lead to no master. Such a note reads well, so nothing else tells of it.

use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use stillroom::text::counted;

use super::{
    Knowledge, Status,
    vault::{Masters, Vault},
};
use crate::{
    fault::Warning,
    store::knowledge::vault::{self as sql, MasterLink},
};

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
            warnings.extend(reasons.map(|it| Warning::new(vault.subject_path(&subject.name), it)));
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
