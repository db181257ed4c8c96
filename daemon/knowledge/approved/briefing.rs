//! What a session is told of a subject as it starts: its documents, and the claims that no
//! document speaks for.

use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

use anyhow::Result;
use itertools::Itertools;
use stillroom::time::Time;

use super::{Card, Outlook, Stamps, Stock, stock::edition};
use crate::{
    fault::Warning,
    knowledge::{
        Claim, Filed, Inject, Status,
        footprint::{self, Entry},
        note::Subject,
        shelf::{self, Shelf, Slot},
        watch::Sight,
    },
    store::families,
};

/// No list item is shorter, so a budget tells how many claims are worth reading.
const SHORTEST_ITEM: usize = 64;
/// Bounds on what a hook spends on a second look: where events are exact, and on staleness.
const CONFIRMED_NOTES: usize = 200;
const INSPECTED_CLAIMS: usize = 80;

pub struct Opening {
    pub briefings: Vec<Arc<Briefing>>,
    /// The ids of the claims that were found to be possibly stale.
    pub stale: BTreeSet<String>,
    pub warnings: Vec<Warning>,
}

pub struct Briefing {
    pub subject: String,
    pub documents: Vec<Brief>,
    /// The claims that are in none of the documents, and that a distill might yet add.
    pub undistilled: Listing,
    /// The most bytes that it was cut for.
    budget: usize,
    stamps: Arc<Stamps>,
}

pub struct Brief {
    pub template: String,
    pub inject: Option<Inject>,
    /// Relative to the vault.
    pub source: PathBuf,
    /// Absent unless every claim under it is still active and says what it did.
    pub text: Option<String>,
    pub cited: Listing,
    problem: Option<String>,
}

/// The most recently changed of some claims.
pub struct Listing {
    pub claims: Vec<Listed>,
    pub more: u64,
}

/// What an injection shows of a claim.
#[derive(Clone)]
pub struct Listed {
    pub id: String,
    pub statement: String,
    pub created: Time,
    /// Changes with the wording.
    pub edition: u32,
    pub(super) subject: String,
    pub(super) footprint: Arc<[Entry]>,
}

impl Listed {
    pub(super) fn of(claim: &Claim) -> Self {
        let sections = claim.sections();
        Self {
            id: claim.id.clone(),
            statement: sections.statement.to_owned(),
            created: claim.created,
            edition: edition(&shelf::mark(claim)),
            subject: claim.subject.clone().unwrap_or_default(),
            footprint: footprint::entries(sections.evidence).into(),
        }
    }
}

impl Outlook<'_> {
    /// Enough to fill `budget` bytes.
    pub async fn opening(&self, budget: usize) -> Result<Opening> {
        let most = if self.sight == Sight::Late { usize::MAX } else { CONFIRMED_NOTES };
        let mut briefings = Vec::new();
        let mut subjects = self.subjects();
        subjects.retain(|(subject, _)| !subject.documents.is_empty());
        for (subject, is_here) in subjects {
            let mut briefing = self.briefing(subject, is_here, budget).await?;
            if !self.confirm(Arc::clone(&briefing.stamps), most).await? {
                briefing = self.briefing(subject, is_here, budget).await?;
            }
            briefings.push(briefing);
        }
        let given = briefings.iter().flat_map(|it| it.given().take(INSPECTED_CLAIMS)).collect_vec();
        let stale = self.stale_among(given).await?;
        let documents = briefings.iter().flat_map(|briefing| &briefing.documents);
        let problems =
            documents.filter_map(|it| Some(Warning::new(&it.source, it.problem.as_ref()?)));
        let warnings = self.masters.warnings.iter().cloned().chain(problems).collect();
        Ok(Opening { briefings, stale, warnings })
    }

    async fn briefing(
        &self,
        subject: &Subject,
        is_here: bool,
        budget: usize,
    ) -> Result<Arc<Briefing>> {
        let Self { knowledge, vault, masters, .. } = self;
        let (mut cached, key) = (knowledge.cached().await?, (subject.name.clone(), is_here));
        if let Some(briefing) = cached.briefings.get(&key).filter(|it| it.budget >= budget) {
            return Ok(Arc::clone(briefing));
        }
        let mut shelf = Shelf { subject: subject.name.clone(), ..Shelf::default() };
        for name in &subject.documents {
            if let Some(template) = masters.templates.get(name)
                && template.inject.is_some_and(|it| it == Inject::Always || is_here)
            {
                shelf.slots.push(knowledge.slot(vault, &subject.name, template.clone()).await?);
            }
        }
        let stock = knowledge.stock_in(&mut cached, &subject.name).await?;
        let (wanted, unread) = wanted(&shelf.slots, &stock, budget / SHORTEST_ITEM);
        for row in families::claims(&knowledge.store, &wanted).await? {
            shelf.claims.push(Filed::try_from(row)?.claim);
        }
        shelf.claims.retain(|claim| claim.status() == Status::Active);
        shelf.claims.sort_by(|one, other| (other.updated, &one.id).cmp(&(one.updated, &other.id)));

        let paths = shelf.slots.iter().map(|slot| vault.root().join(&slot.source));
        let paths = paths.map(|path| path.to_string_lossy().into_owned()).collect_vec();
        let documents = families::stamps_at(&knowledge.store, &paths).await?;
        let mut stamps = documents.into_iter().map(|it| (it.path.into(), it.stamp)).collect_vec();
        stamps.extend(knowledge.family_stamps(&wanted).await?);

        let briefing = Arc::new(Briefing::new(&shelf, unread, budget, stamps));
        cached.briefings.insert(key, Arc::clone(&briefing));
        Ok(briefing)
    }
}

/// The claims that documents cite and the first `most` undistilled ones, and how many are left.
fn wanted(slots: &[Slot], stock: &Stock, most: usize) -> (BTreeSet<String>, u64) {
    let documents = slots.iter().filter_map(|slot| slot.document.as_ref());
    let cited: BTreeSet<_> = documents.flat_map(|it| &it.claims).map(String::as_str).collect();
    let is_passed_over = |card: &Card, slot: &Slot| {
        slot.last.passed_over.get(&*card.id).is_some_and(|mark| edition(mark) == card.edition)
    };
    let (cited, others): (Vec<_>, Vec<_>) =
        stock.cards.iter().partition(|card| cited.contains(&*card.id));
    let mut undistilled =
        others.into_iter().filter(|card| !slots.iter().all(|slot| is_passed_over(card, slot)));
    let cards = cited.into_iter().chain(undistilled.by_ref().take(most));
    let ids = cards.map(|card| card.id.to_string()).collect();
    (ids, undistilled.count() as u64)
}

impl Briefing {
    /// `unread` more undistilled claims are not on the shelf.
    fn new(shelf: &Shelf, unread: u64, budget: usize, stamps: Stamps) -> Self {
        let list = |claims: Vec<&Claim>, unread: u64| {
            let listed = claims.iter().take(budget / SHORTEST_ITEM).map(|it| Listed::of(it));
            let listed = listed.collect_vec();
            Listing { more: (claims.len() - listed.len()) as u64 + unread, claims: listed }
        };
        let brief = |slot: &Slot| Brief {
            template: slot.template.name.clone(),
            inject: slot.template.inject,
            source: slot.source.clone(),
            // What is longer than the budget is cut or left out, whatever its length.
            text: shelf.sound_text(slot).map(|it| it[..it.ceil_char_boundary(budget)].to_owned()),
            cited: list(shelf.cited(slot).collect(), 0),
            problem: slot.problem.clone(),
        };
        Self {
            subject: shelf.subject.clone(),
            documents: shelf.slots.iter().map(brief).collect(),
            undistilled: list(shelf.undistilled().collect(), unread),
            budget,
            stamps: Arc::new(stamps),
        }
    }

    /// The claims that a session is told of, starting with those that no document speaks for.
    fn given(&self) -> impl Iterator<Item = &Listed> {
        let cited = |is_sound: bool| {
            let documents = self.documents.iter().filter(move |it| it.text.is_some() == is_sound);
            documents.flat_map(|document| &document.cited.claims)
        };
        cited(false).chain(&self.undistilled.claims).chain(cited(true))
    }
}

#[cfg(test)]
impl Opening {
    pub fn example(shelf: &Shelf) -> Self {
        let briefings = vec![Arc::new(Briefing::new(shelf, 0, 8000, Vec::new()))];
        Self { briefings, stale: BTreeSet::new(), warnings: Vec::new() }
    }
}
