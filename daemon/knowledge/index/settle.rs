//! From the notes on disk to the claims that count. Pure.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use anyhow::Result;
use stillroom::time::Time;

use super::Filed;
use crate::{
    fault::Warning,
    knowledge::{
        lifecycle::{self, Claims},
        note::Status,
        vault::{Edit, copies, stem},
    },
    store::knowledge::vault::NoteRow,
};

const EARLY_APPROVAL: &str =
    "an approval counts only after `stillroom brew`. Approve it again then.";

pub struct Settled {
    pub filed: Vec<Filed>,
    /// What would bring the notes in line with `filed`.
    pub edits: Vec<Edit>,
    pub warnings: Vec<Warning>,
}

pub fn settle(claims: Vec<NoteRow>, documents: Vec<NoteRow>, now: Time) -> Result<Settled> {
    let (rows, mut warnings) = originals(claims);
    warnings.extend(originals(documents).1);

    let (mut written, mut unreadable) = (Claims::new(), BTreeSet::new());
    for (id, row) in &rows {
        if let Some(content) = &row.content {
            written.insert(id.clone(), serde_json::from_str(content)?);
        } else {
            unreadable.insert(id.clone());
        }
    }
    let mut settled = written.clone();
    let snags = lifecycle::reconcile(&mut settled, &unreadable, now);
    warnings.extend(snags.into_iter().map(|snag| Warning::new(&rows[&snag.id].path, snag.reason)));

    let (mut filed, mut edits) = (Vec::new(), Vec::new());
    for (before, claim) in written.into_values().zip(settled.into_values()) {
        let path = PathBuf::from(&rows[&claim.id].path);
        if claim.approved && claim.status() == Status::Unbrewed {
            warnings.push(Warning::new(&path, EARLY_APPROVAL));
        }
        if before != claim {
            edits.push(Edit::note(path.clone(), Some(before), Some(claim.clone())));
        }
        filed.push(Filed { path, claim });
    }
    Ok(Settled { filed, edits, warnings })
}

/// Picks one note for each id, and warns of the others.
///
/// Sync tools name a conflict copy by adding to the original's name. A broken original still
/// wins, and a numbered copy never does, so that an approval in a copy cannot take effect.
pub fn originals(mut rows: Vec<NoteRow>) -> (BTreeMap<String, NoteRow>, Vec<Warning>) {
    rows.sort_by_cached_key(|row| {
        (stem(Path::new(&row.path)) != row.id, row.path.len(), row.path.clone())
    });
    let (mut originals, mut warnings) = (BTreeMap::<_, NoteRow>::new(), Vec::new());
    for row in rows {
        if let Some(original) = originals.get(&row.id) {
            let reason =
                format!("it is ignored as a copy of {}. Keep one of the two.", original.path);
            warnings.push(Warning::new(row.path, reason));
        } else if is_numbered_copy(&row) {
            warnings.push(Warning::new(row.path, copies::IGNORED));
        } else {
            originals.insert(row.id.clone(), row);
        }
    }
    (originals, warnings)
}

/// A claim's file is named after its id, and a document's after the last part of its id.
fn is_numbered_copy(row: &NoteRow) -> bool {
    copies::unnumbered(&stem(Path::new(&row.path))) == row.id.rsplit('/').next()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{fs::stamp::Stamp, knowledge::Claim};

    fn row(name: &str, claim: Option<&Claim>) -> NoteRow {
        let content = claim.map(|claim| serde_json::to_string(claim).unwrap());
        NoteRow {
            path: format!("/v/{name}.md"),
            stamp: Stamp::default(),
            id: "a".into(),
            problem: None,
            content,
        }
    }

    #[test]
    fn an_approval_in_a_conflict_copy_never_counts() {
        let [pending, active] =
            [Status::Pending, Status::Active].map(|it| Claim::example("a", it, "x"));
        for original in [Some(&pending), None] {
            let rows = vec![row("a 2", Some(&active)), row("a", original)];
            let settled = settle(rows, Vec::new(), Time::UNIX_EPOCH).unwrap();
            assert_eq!(settled.filed.first().map(|filed| &filed.claim), original);
            assert_eq!(settled.warnings[0].path, "/v/a 2.md");
        }
    }
}
