//! A subject's active claims, each cut down to what picks it for an injection. Pure.

use std::{cmp::Reverse, collections::BTreeSet, sync::OnceLock};

use stillroom::time::Time;

use super::ties::{self, Tie};
use crate::{
    knowledge::{Claim, shelf},
    search::relevance::{Concordance, Gist, Reader},
};

#[derive(Clone, Default)]
pub struct Stock {
    /// The most recently changed first.
    pub cards: Vec<Card>,
    /// Made when a prompt first needs it.
    concordance: OnceLock<Concordance>,
}

#[derive(Clone)]
pub struct Card {
    pub id: Box<str>,
    pub gist: Gist,
    pub(super) ties: Box<[Tie]>,
    pub(super) edition: u32,
    updated: Time,
}

impl Card {
    pub(super) fn new(claim: &Claim, reader: &mut Reader) -> Self {
        let sections = claim.sections();
        Self {
            id: claim.id.as_str().into(),
            gist: Gist::new(reader, sections.statement, sections.rationale),
            ties: ties::of(sections),
            edition: edition(&shelf::mark(claim)),
            updated: claim.updated,
        }
    }
}

/// A short form of a claim's [`shelf::mark`].
pub fn edition(mark: &str) -> u32 {
    crc32fast::hash(mark.as_bytes())
}

impl Stock {
    /// Its positions are those of [`Self::cards`].
    pub fn concordance(&self) -> &Concordance {
        self.concordance.get_or_init(|| Concordance::new(self.cards.iter().map(|card| &card.gist)))
    }

    /// Takes out the claims that `changed`, and adds those of them that belong here now.
    pub(super) fn revise(&mut self, changed: &BTreeSet<String>, added: Vec<Card>) {
        let removed = self.cards.extract_if(.., |card| changed.contains(&*card.id)).count();
        if removed == 0 && added.is_empty() {
            return;
        }
        self.concordance.take();
        self.cards.extend(added);
        self.cards.sort_by(|one, other| {
            (Reverse(one.updated), &one.id).cmp(&(Reverse(other.updated), &other.id))
        });
    }
}
