//! Settles a git conflict in a note, which arises when two machines have both changed it.
//!
//! There is no common ancestor to go by. So lists are joined, and where an approval is in doubt it
//! does not count. Two wordings of one claim are for a person to choose between.

use anyhow::{Result, ensure};

use super::{Claim, Render, Subject};
use crate::fs::conflicts::{has_markers, sides};

pub trait Merge: Render {
    fn merge(ours: &Self, theirs: Self) -> Option<Self>;
}

/// The text of a note without its conflicts. Nothing if it has none, or they cannot be settled.
pub fn resolve<N: Merge>(stem: &str, text: &str) -> Option<String> {
    let [our_text, their_text] = sides(text)?;
    let (ours, theirs) = (N::parse(stem, &our_text).ok()?, N::parse(stem, &their_text).ok()?);
    // A key of the user's own is no part of a parsed note, and must not be dropped with its side.
    let known = our_text.clone() + &theirs.render();
    their_text.lines().all(|line| known.lines().any(|it| it == line)).then_some(())?;
    ours.revise(&N::merge(&ours, theirs)?, stem, &our_text).ok()
}

/// A conflict in the body alone would otherwise pass for a part of the note.
pub fn ensure_no_conflict(text: &str) -> Result<()> {
    let advice =
        "git has left a conflict in it. Run `stillroom sync`, and if it stays, keep one side";
    ensure!(!has_markers(text), advice);
    Ok(())
}

impl Merge for Claim {
    fn merge(ours: &Self, theirs: Self) -> Option<Self> {
        let is_one_claim = (&ours.id, &ours.kind, &ours.subject, &ours.body)
            == (&theirs.id, &theirs.kind, &theirs.subject, &theirs.body);
        let earliest = |one: Option<_>, other| one.into_iter().chain(other).min();
        is_one_claim.then(|| Self {
            updated: ours.updated.max(theirs.updated),
            feedstocks: &ours.feedstocks | &theirs.feedstocks,
            approved: ours.approved && theirs.approved,
            supersedes: &ours.supersedes | &theirs.supersedes,
            superseded_by: ours.superseded_by.clone().or(theirs.superseded_by),
            superseded_at: ours.superseded_at.or(theirs.superseded_at),
            invalidated_at: earliest(ours.invalidated_at, theirs.invalidated_at),
            organized_at: earliest(ours.organized_at, theirs.organized_at),
            ..ours.clone()
        })
    }
}

impl Merge for Subject {
    fn merge(ours: &Self, theirs: Self) -> Option<Self> {
        (ours.scope == theirs.scope).then(|| Self {
            aliases: &ours.aliases | &theirs.aliases,
            documents: &ours.documents | &theirs.documents,
            ..ours.clone()
        })
    }
}

#[cfg(test)]
mod tests {

    use super::*;
    use crate::knowledge::note::{Document, Parse, Status};

    fn conflict(ours: &str, theirs: &str) -> String {
        format!("<<<<<<< HEAD\n{ours}||||||| base\nold\n=======\n{theirs}>>>>>>> other\n")
    }

    #[test]
    fn evidence_is_joined_and_a_doubtful_approval_does_not_count() {
        let ours = Claim::example("a", Status::Active, "Tabs.");
        let theirs = Claim { approved: false, feedstocks: ["fs-b".into()].into(), ..ours.clone() };
        let text = resolve::<Claim>("a", &conflict(&ours.render(), &theirs.render())).unwrap();
        let merged = Claim::parse("a", &text).unwrap();
        assert_eq!((merged.status(), merged.feedstocks.len()), (Status::Pending, 2));
    }

    #[test]
    fn a_conflict_in_the_body_alone_breaks_a_note() {
        let torn = |text: String| text.replace("Tabs.\n", &conflict("Tabs.\n", "Spaces.\n"));
        let claim = torn(Claim::example("a", Status::Active, "Tabs.").render());
        assert!(Claim::parse("a", &claim).unwrap_err().to_string().contains("conflict"));

        let whole = "---\nsubject: a\ntemplate: b\nknowledge: [c]\n---\n\nTabs.\n";
        assert!(Document::parse("b", &torn(whole.into())).is_err());
    }

    #[test]
    fn what_a_person_wrote_is_left_to_them() {
        let ours = Claim::example("a", Status::Pending, "Tabs.").render();
        for theirs in
            [ours.replace("Tabs", "Spaces"), ours.replace("approved:", "tag: x\napproved:")]
        {
            assert_eq!(resolve::<Claim>("a", &conflict(&ours, &theirs)), None);
        }
        assert_eq!(resolve::<Claim>("a", &ours), None);
    }
}
