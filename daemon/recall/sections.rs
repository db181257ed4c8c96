//! What a session is told as it starts, most important first. Pure.

use std::collections::BTreeSet;
use stillroom::time::Time;

use super::entry::{self, Entry};
use crate::{
    knowledge::{
        Inject,
        approved::{Brief, Briefing, Listed, Opening},
    },
    store::knowledge::injections::{Item, Kind},
};

pub struct Section {
    /// The heading that it shares with its neighbours.
    pub group: String,
    pub heading: String,
    pub content: Content,
}

pub enum Content {
    /// Given whole or not at all, and with it the claims that it cites.
    Document { entry: Entry, cited: Vec<Item> },
    /// List items, of which as many are given as fit. `more` would not have.
    Claims { entries: Vec<Entry>, more: u64 },
}

pub fn of(Opening { briefings, stale, .. }: &Opening, now: Time) -> Vec<Section> {
    let writer = &Writer { stale, now };
    let given = |inject| briefings.iter().flat_map(move |it| writer.documents(it, inject));
    let recent = briefings.iter().filter_map(|briefing| writer.recent(briefing));
    given(Inject::Always).chain(given(Inject::Subject)).chain(recent).collect()
}

/// Cuts sections down to some of their items.
pub fn retain(sections: &mut Vec<Section>, is_wanted: impl Fn(&Item) -> bool) {
    sections.retain_mut(|section| match &mut section.content {
        Content::Document { entry, .. } => is_wanted(&entry.item),
        Content::Claims { entries, more } => {
            entries.retain(|entry| is_wanted(&entry.item));
            *more = 0;
            !entries.is_empty()
        }
    });
}

struct Writer<'a> {
    stale: &'a BTreeSet<String>,
    now: Time,
}

impl Writer<'_> {
    fn documents(&self, briefing: &Briefing, inject: Inject) -> Vec<Section> {
        let subject = &briefing.subject;
        let (group, reason) = match inject {
            Inject::Always => ("## Always-injected documents".into(), "every session is given it"),
            Inject::Subject => (
                format!("## Working context: {subject} (resolved from cwd)"),
                "the session works in a folder of its subject",
            ),
        };
        let briefs = briefing.documents.iter().filter(|brief| brief.inject == Some(inject));
        briefs.flat_map(|brief| self.document(subject, brief, &group, reason)).collect()
    }

    /// A document, and after it those of its claims that are possibly stale.
    fn document(&self, subject: &str, brief: &Brief, group: &str, reason: &str) -> Vec<Section> {
        let (id, claims) = (format!("{subject}/{}", brief.template), &brief.cited.claims);
        let section = |suffix: &str, content| Section {
            group: group.to_owned(),
            heading: format!("### {subject} / {}{suffix}", brief.template),
            content,
        };
        let Some(text) = &brief.text else {
            // Prose cannot be trusted to have lost just one claim, so all of it goes.
            let reason = format!("it stands in for {id}, which is out of date");
            let list = self.list(claims.iter(), brief.cited.more, &reason);
            return Vec::from_iter(list.map(|it| section("", it)));
        };
        let item = entry::item(Kind::Document, &id, text.as_bytes(), reason);
        let reason = format!("it is part of {id}");
        let cited = claims.iter().map(|claim| entry::claim_item(claim, &reason)).collect();
        let document = Content::Document { entry: Entry { text: text.clone(), item }, cited };
        let mut sections =
            vec![section(&format!("\n\nSource: {}", brief.source.display()), document)];
        let stale = claims.iter().filter(|claim| self.stale.contains(&claim.id));
        sections.extend(self.list(stale, 0, &reason).map(|it| section(": claims to check", it)));
        sections
    }

    /// An approval takes effect at once, without waiting for a distill.
    fn recent(&self, Briefing { subject, undistilled, .. }: &Briefing) -> Option<Section> {
        let reason = format!("it was approved since the last distill of {subject}");
        Some(Section {
            group: "## Approved since the last distill".to_owned(),
            heading: format!("### {subject}"),
            content: self.list(undistilled.claims.iter(), undistilled.more, &reason)?,
        })
    }

    fn list<'a>(
        &self,
        claims: impl Iterator<Item = &'a Listed>,
        more: u64,
        reason: &str,
    ) -> Option<Content> {
        let entry = |claim: &Listed| {
            Entry::claim(claim, self.stale.contains(&claim.id), reason, usize::MAX, self.now)
        };
        let entries: Vec<_> = claims.map(entry).collect();
        (!entries.is_empty() || more > 0).then_some(Content::Claims { entries, more })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::knowledge::{Claim, Status};

    fn claim(id: &str, statement: &str) -> Claim {
        Claim::example(id, Status::Active, statement)
    }

    /// What is given once the subject's active claims have become `now`, without ids and ages.
    fn given(now: Vec<Claim>) -> Vec<String> {
        let opening =
            Opening::example(vec![claim("a", "One."), claim("b", "Two.")], "One and two.", now);
        let entries = |section: Section| match section.content {
            Content::Document { entry, .. } => vec![entry],
            Content::Claims { entries, .. } => entries,
        };
        let entries = of(&opening, Time::UNIX_EPOCH).into_iter().flat_map(entries);
        entries.map(|entry| entry.text.split(" [").take(1).collect()).collect()
    }

    #[test]
    fn a_new_approval_follows_the_document() {
        let now = vec![claim("a", "One."), claim("b", "Two."), claim("c", "Three.")];
        assert_eq!(given(now), ["One and two.", "- Three."]);
    }

    #[test]
    fn a_withdrawal_or_a_rewording_takes_the_document_down() {
        assert_eq!(given(vec![claim("a", "One.")]), ["- One."]);
        assert_eq!(given(vec![claim("a", "One."), claim("b", "Deux.")]), ["- One.", "- Deux."]);
        assert!(given(vec![]).is_empty());
    }
}
