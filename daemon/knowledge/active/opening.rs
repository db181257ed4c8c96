//! What a session is told of a subject as it starts: its documents, and the claims that no
//! document speaks for.

use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

use anyhow::Result;
use itertools::Itertools;

use super::{
    ActiveClaims, Candidate, ClaimView, FolderView, cache::edition, revalidate::Dependencies,
};
use crate::{
    fault::Warning,
    knowledge::{
        Claim, Inject,
        distill::documents::{DocumentSlot, SubjectDocuments},
        note::Subject,
    },
    store::knowledge::families,
};

/// No list item is shorter, so a budget tells how many claims are worth reading.
const SHORTEST_ITEM: usize = 64;
/// A longer item may be passed over for those after it, so it is not counted on to fill more.
const LONG_ITEM: usize = 256;
/// The least that an item has besides its statement and id.
const AROUND_ITEM: usize = "-  [, 1 day old]\n".len();

pub struct Opening {
    pub subject_openings: Vec<Arc<SubjectOpening>>,
    /// The ids of the claims that were found to be possibly stale.
    pub stale: BTreeSet<String>,
    pub warnings: Vec<Warning>,
}

pub struct SubjectOpening {
    pub subject: String,
    pub documents: Vec<OpeningDocument>,
    /// The claims that are in none of the documents, and that a distill might yet add.
    pub undistilled: Listing,
    /// The most bytes that it was cut for.
    budget: usize,
    dependencies: Arc<Dependencies>,
}

pub struct OpeningDocument {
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
    pub claims: Vec<ClaimView>,
    pub more: u64,
}

impl FolderView<'_> {
    /// Enough to fill `budget` bytes.
    pub async fn opening(&self, budget: usize) -> Result<Opening> {
        let dependencies = |all: &[Arc<SubjectOpening>]| {
            all.iter().map(|it| Arc::clone(&it.dependencies)).collect()
        };
        let mut subject_openings = self.subject_openings(budget).await?;
        let mut findings = self.revalidate(dependencies(&subject_openings)).await?;
        if findings.was_behind {
            subject_openings = self.subject_openings(budget).await?;
            findings = self.revalidate(dependencies(&subject_openings)).await?;
        }
        let documents =
            subject_openings.iter().flat_map(|subject_opening| &subject_opening.documents);
        let problems =
            documents.filter_map(|it| Some(Warning::new(&it.source, it.problem.as_ref()?)));
        let warnings = self.masters.warnings.iter().cloned().chain(problems).collect();
        Ok(Opening { subject_openings, stale: findings.stale, warnings })
    }

    async fn subject_openings(&self, budget: usize) -> Result<Vec<Arc<SubjectOpening>>> {
        let mut subject_openings = Vec::new();
        for (subject, is_here) in self.subjects() {
            if !subject.documents.is_empty() {
                subject_openings.push(self.subject_opening(subject, is_here, budget).await?);
            }
        }
        Ok(subject_openings)
    }

    async fn subject_opening(
        &self,
        subject: &Subject,
        is_here: bool,
        budget: usize,
    ) -> Result<Arc<SubjectOpening>> {
        let Self { knowledge, vault, masters, .. } = self;
        let (mut cached, key) = (knowledge.cached().await?, (subject.name.clone(), is_here));
        if let Some(subject_opening) =
            cached.subject_openings.get(&key).filter(|it| it.budget >= budget)
        {
            return Ok(Arc::clone(subject_opening));
        }
        let templates = subject.documents.iter().filter_map(|name| masters.templates.get(name));
        let templates = templates
            .filter(|template| template.inject.is_some_and(|it| it == Inject::Always || is_here))
            .collect_vec();
        let paths = templates.iter().map(|template| vault.document_path(&subject.name, template));
        let paths = paths.map(|path| path.to_string_lossy().into_owned()).collect_vec();
        // Stamps are read first, so that they are never newer than the notes that they stand for.
        let mut notes = families::stamps_at(&knowledge.store, &paths).await?;
        let mut state =
            SubjectDocuments { subject: subject.name.clone(), ..SubjectDocuments::default() };
        for template in templates {
            state.slots.push(knowledge.slot(vault, &subject.name, template.clone()).await?);
        }
        let claims = knowledge.claims_in(&mut cached, &subject.name).await?;
        let (wanted, unread) = wanted(&state.slots, &claims, budget / SHORTEST_ITEM);
        let claim_notes = families::notes(&knowledge.store, &wanted).await?;
        state.claims = knowledge.active(&wanted).await?;
        state.claims.sort_by(|one, other| (other.updated, &one.id).cmp(&(one.updated, &other.id)));

        let mut subject_opening = SubjectOpening::new(&state, unread, budget);
        let rests_on = subject_opening.rests_on(&state);
        let is_left_out = |id: &String| wanted.contains(id) && !rests_on.contains(id);
        notes.extend(claim_notes.into_iter().filter(|note| !is_left_out(&note.id)));
        subject_opening.dependencies = Dependencies::new(notes, subject_opening.given());

        let subject_opening = Arc::new(subject_opening);
        cached.subject_openings.insert(key, Arc::clone(&subject_opening));
        Ok(subject_opening)
    }
}

/// The claims that documents cite and the first `most` undistilled ones, and how many are left.
fn wanted(slots: &[DocumentSlot], claims: &ActiveClaims, most: usize) -> (BTreeSet<String>, u64) {
    let documents = slots.iter().filter_map(|slot| slot.document.as_ref());
    let cited: BTreeSet<_> = documents.flat_map(|it| &it.claims).map(String::as_str).collect();
    let is_passed_over = |candidate: &Candidate, slot: &DocumentSlot| {
        slot.last
            .passed_over
            .get(&*candidate.id)
            .is_some_and(|mark| edition(mark) == candidate.edition)
    };
    let (cited, others): (Vec<_>, Vec<_>) =
        claims.candidates.iter().partition(|candidate| cited.contains(&*candidate.id));
    let mut undistilled = others
        .into_iter()
        .filter(|candidate| !slots.iter().all(|slot| is_passed_over(candidate, slot)));
    let candidates = cited.into_iter().chain(undistilled.by_ref().take(most));
    let ids = candidates.map(|candidate| candidate.id.to_string()).collect();
    (ids, undistilled.count() as u64)
}

impl SubjectOpening {
    /// `unread` more undistilled claims were not loaded.
    fn new(state: &SubjectDocuments, unread: u64, budget: usize) -> Self {
        let document = |slot: &DocumentSlot| {
            let text = state.current_text(slot);
            // A document gives all of its claims, in no more room than its text takes.
            let room = if text.is_some() { usize::MAX } else { budget };
            OpeningDocument {
                template: slot.template.name.clone(),
                inject: slot.template.inject,
                source: slot.source.clone(),
                // What is longer than the budget is cut or left out, whatever its length.
                text: text.map(|it| it[..it.ceil_char_boundary(budget)].to_owned()),
                cited: Listing::new(state.cited(slot), 0, room),
                problem: slot.problem.clone(),
            }
        };
        Self {
            subject: state.subject.clone(),
            documents: state.slots.iter().map(document).collect(),
            undistilled: Listing::new(state.undistilled(), unread, budget),
            budget,
            dependencies: Arc::default(),
        }
    }

    /// The ids of the claims whose withdrawal would change what it says.
    fn rests_on(&self, state: &SubjectDocuments) -> BTreeSet<String> {
        let cited = state.slots.iter().flat_map(|slot| state.cited(slot)).map(|claim| &claim.id);
        cited.chain(self.undistilled.claims.iter().map(|claim| &claim.id)).cloned().collect()
    }

    /// The claims that a session is told of, starting with those that no document speaks for.
    fn given(&self) -> impl Iterator<Item = &ClaimView> {
        let cited = |is_current: bool| {
            let documents = self.documents.iter().filter(move |it| it.text.is_some() == is_current);
            documents.flat_map(|document| &document.cited.claims)
        };
        cited(false).chain(&self.undistilled.claims).chain(cited(true))
    }
}

impl Listing {
    /// As many as fill `budget` bytes. Each costs every hook a look at its note and its files.
    fn new<'a>(mut claims: impl Iterator<Item = &'a Claim>, unread: u64, budget: usize) -> Self {
        let (mut listed, mut size) = (Vec::new(), 0);
        while size < budget
            && let Some(claim) = claims.next().map(ClaimView::of)
        {
            let item = claim.statement.len() + claim.id.len() + AROUND_ITEM;
            size += item.clamp(SHORTEST_ITEM, LONG_ITEM);
            listed.push(claim);
        }
        Self { claims: listed, more: claims.count() as u64 + unread }
    }
}

#[cfg(test)]
impl Opening {
    /// For a subject whose claims are `now`, since a distill cited all of `cited` in `body`.
    pub fn example(cited: Vec<Claim>, body: &str, now: Vec<Claim>) -> Self {
        let state = SubjectDocuments { claims: now, ..SubjectDocuments::example(cited, body) };
        let subject_openings = vec![Arc::new(SubjectOpening::new(&state, 0, 8000))];
        Self { subject_openings, stale: BTreeSet::new(), warnings: Vec::new() }
    }
}

#[cfg(test)]
mod tests {

    use super::*;
    use crate::knowledge::Status;

    #[test]
    fn a_listing_fills_its_budget_and_a_huge_claim_does_not_end_it() {
        let listing = |sizes: &[usize]| {
            let claim = |&size: &usize| Claim::example("a", Status::Active, &"x".repeat(size));
            let Listing { claims, more } =
                Listing::new(sizes.iter().map(claim).collect_vec().iter(), 100, 500);
            (claims.len(), more)
        };
        assert_eq!(listing(&[200; 5]), (3, 102));
        assert_eq!(listing(&[9000, 10, 10]), (3, 100));
    }

    #[test]
    fn cited_claims_are_cut_only_when_they_stand_in_for_their_document() {
        let claim = |id: u8| Claim::example(&id.to_string(), Status::Active, &"x".repeat(300));
        let claims = (0..100).map(claim).collect_vec();
        let given = |now: &[Claim]| {
            Opening::example(claims.clone(), "Short.", now.to_vec()).subject_openings[0]
                .given()
                .count()
        };
        assert_eq!((given(&claims), given(&claims[1..])), (100, 32));
    }
}
