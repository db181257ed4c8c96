//! What a session is told, most important first. Pure.

use crate::knowledge::{Claim, Inject, Shelf, Slot};

const STALE_MARK: &str = " (possibly stale: its files are gone or much changed)";

pub struct Section {
    /// The heading that it shares with its neighbours.
    pub group: String,
    pub heading: String,
    pub content: Content,
}

#[derive(Debug, PartialEq)]
pub enum Content {
    /// Given whole or not at all.
    Document(String),
    /// List items, of which as many are given as fit.
    Claims(Vec<String>),
}

pub fn of(shelves: &[Shelf]) -> Vec<Section> {
    let given = |inject| shelves.iter().flat_map(move |shelf| documents(shelf, inject));
    given(Inject::Always)
        .chain(given(Inject::Subject))
        .chain(shelves.iter().filter_map(recent))
        .collect()
}

fn documents(shelf: &Shelf, inject: Inject) -> impl Iterator<Item = Section> {
    let group = match inject {
        Inject::Always => "## Always-injected documents".to_owned(),
        Inject::Subject => format!("## Working context: {} (resolved from cwd)", shelf.subject),
    };
    let slots = shelf.slots.iter().filter(move |slot| slot.template.inject == Some(inject));
    slots.flat_map(move |slot| document(shelf, slot, &group))
}

/// A document, and after it those of its claims that are possibly stale.
fn document(shelf: &Shelf, slot: &Slot, group: &str) -> Vec<Section> {
    let title = format!("### {} / {}", shelf.subject, slot.template.name);
    let section = |suffix: &str, content| Section {
        group: group.to_owned(),
        heading: format!("{title}{suffix}"),
        content,
    };
    let Some(text) = shelf.sound_text(slot) else {
        // Prose cannot be trusted to have lost just one claim, so all of it goes.
        return Vec::from_iter(list(shelf, shelf.cited(slot)).map(|it| section("", it)));
    };
    let source = format!("\n\nSource: {}", slot.source.display());
    let mut sections = vec![section(&source, Content::Document(text.to_owned()))];
    let stale = shelf.cited(slot).filter(|claim| shelf.stale.contains(&claim.id));
    sections.extend(list(shelf, stale).map(|it| section(": claims to check", it)));
    sections
}

/// An approval takes effect at once, without waiting for a distill.
fn recent(shelf: &Shelf) -> Option<Section> {
    let group = "## Approved since the last distill".to_owned();
    Some(Section {
        group,
        heading: format!("### {}", shelf.subject),
        content: list(shelf, shelf.undistilled())?,
    })
}

fn list<'a>(shelf: &Shelf, claims: impl Iterator<Item = &'a Claim>) -> Option<Content> {
    let item = |claim: &Claim| {
        let mark = if shelf.stale.contains(&claim.id) { STALE_MARK } else { "" };
        format!("- {}{mark}", claim.statement().replace('\n', "\n  "))
    };
    let items: Vec<_> = claims.map(item).collect();
    (!items.is_empty()).then_some(Content::Claims(items))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::knowledge::Status;

    fn claim(id: &str, statement: &str) -> Claim {
        Claim::example(id, Status::Active, statement)
    }

    /// What is given once the subject's active claims have become `now`.
    fn given(now: Vec<Claim>) -> Vec<Content> {
        let distilled =
            Shelf::example(vec![claim("a", "One."), claim("b", "Two.")], "One and two.");
        of(&[Shelf { claims: now, ..distilled }])
            .into_iter()
            .map(|section| section.content)
            .collect()
    }

    fn items(items: &[&str]) -> Content {
        Content::Claims(items.iter().map(|&item| item.to_owned()).collect())
    }

    #[test]
    fn a_new_approval_follows_the_document() {
        let now = vec![claim("a", "One."), claim("b", "Two."), claim("c", "Three.")];
        assert_eq!(given(now), [Content::Document("One and two.".into()), items(&["- Three."])]);
    }

    #[test]
    fn a_withdrawal_or_a_rewording_takes_the_document_down() {
        assert_eq!(given(vec![claim("a", "One.")]), [items(&["- One."])]);
        assert_eq!(
            given(vec![claim("a", "One."), claim("b", "Deux.")]),
            [items(&["- One.", "- Deux."])]
        );
        assert_eq!(given(vec![]), []);
    }
}
