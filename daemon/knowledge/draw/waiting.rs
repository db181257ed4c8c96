//! Keeps turns pending while a master that they need is broken: a turn is drawn only once.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::{Result, bail, ensure};
use stillroom::text::counted;

use super::places;
use crate::{
    fault::{Fault, Warning},
    fs::git::canonical_remote,
    knowledge::{
        note::Subject,
        subject::Location,
        vault::{BrokenSubject, Masters, Vault},
    },
    store::Store,
};

/// The turns that wait for a subject, and a warning for each such subject.
#[derive(Default)]
pub struct Waiting {
    pub turns: HashSet<String>,
    pub warnings: Vec<Warning>,
}

/// Any turn may hold knowledge of any type, so all wait for a broken one.
pub fn ensure_types(masters: &Masters) -> Result<()> {
    if let Some(Warning { path, reason }) = masters.broken_types.first() {
        bail!(Fault::Precondition(format!(
            "cannot read the type {path}: {reason}. Mend or delete it. Until then all turns stay pending."
        )));
    }
    let hint = "the vault's masters/types has no type. `stillroom status` says why.";
    ensure!(!masters.types.is_empty(), Fault::Precondition(hint.to_owned()));
    Ok(())
}

pub async fn for_subjects(store: &Store, vault: &Vault, ids: &[String]) -> Result<Waiting> {
    let (masters, mut waiting) = (vault.masters().await?, Waiting::default());
    if masters.broken_subjects.is_empty() {
        return Ok(waiting);
    }
    let sites = places::survey(store, vault, ids).await?;
    for broken in &masters.broken_subjects {
        let own = sites.iter().filter(|site| may_own(broken, &site.location, &masters.subjects));
        let turns: Vec<_> = own.flat_map(|site| site.turns.iter().cloned()).collect();
        if !turns.is_empty() {
            let Warning { path, reason } = &broken.warning;
            let count = counted(turns.len() as u64, "turn");
            let reason = format!("{reason}. Mend this subject to draw the {count} left pending.");
            waiting.warnings.push(Warning::new(path, reason));
            waiting.turns.extend(turns);
        }
    }
    Ok(waiting)
}

/// Goes by the note's name and what is legible of its aliases. With none, any unowned place counts.
fn may_own(broken: &BrokenSubject, place: &Location, subjects: &BTreeMap<String, Subject>) -> bool {
    let aliases = legible_aliases(&broken.text);
    if aliases.is_empty() {
        return place.best(subjects).is_none();
    }
    place.belongs_to(&Subject { aliases, ..Subject::default() })
        || place.registration(subjects).is_some_and(|it| it.name.eq_ignore_ascii_case(&broken.name))
}

/// The folders and remotes in YAML that does not parse, from lists in either style.
fn legible_aliases(text: &str) -> BTreeSet<String> {
    let items = text.split(['\n', ',', '[', ']', '"', '\'']);
    let items = items.map(|item| item.trim().trim_start_matches("- ").trim_start());
    // With a space in it, `a: b` is a property.
    let is_remote = |item: &str| !item.contains(' ') && canonical_remote(item).is_some();
    items.filter(|item| item.starts_with('/') || is_remote(item)).map(Into::into).collect()
}
