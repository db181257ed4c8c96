//! What a session is told of a subject as it starts: its documents, and the claims that no
//! document speaks for.

use std::{
    collections::{BTreeSet, HashMap},
    path::PathBuf,
    sync::Arc,
};

use anyhow::Result;
use itertools::Itertools;

use super::{
    ActiveClaims, Candidate, ClaimView, FolderView, Stale,
    candidates::{priority, text_crc},
    revalidate::stamps,
};
use crate::{
    fault::Warning,
    fs::stamp::Stamp,
    knowledge::{
        Exported, Inject,
        distill::documents::{DocumentSlot, SubjectDocuments},
        note::Subject,
    },
    store::knowledge::families,
};

/// No list item is shorter, so a budget tells how many claims are worth reading.
const SHORTEST_ITEM: usize = 64;
/// The most that one item counts towards filling the budget. A longer one may be skipped for lack
/// of room, and then shorter ones are needed in its place.
const LONG_ITEM: usize = 256;
/// The least that an item has besides its statement and id.
const AROUND_ITEM: usize = "-  [, 1 day old]\n".len();

pub struct Opening {
    pub subjects: Vec<Arc<SubjectOpening>>,
    pub stale: Stale,
    pub warnings: Vec<Warning>,
}

pub struct SubjectOpening {
    pub subject: String,
    pub documents: Vec<OpeningDocument>,
    /// The claims that are in none of the documents, and that a distill might yet add.
    pub undistilled: Listing,
    /// The budget that it was built for. It can be reused for any smaller one.
    budget: usize,
    /// The notes whose change could withdraw a part of it.
    notes: Vec<(PathBuf, Stamp)>,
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

/// The first of some claims, by priority.
pub struct Listing {
    pub claims: Vec<ClaimView>,
    pub more: u64,
}

impl FolderView<'_> {
    /// Enough to fill `budget` bytes, without the claims that the agent already reads in an
    /// exported block.
    pub async fn opening(&self, budget: usize, exported: &Exported) -> Result<Opening> {
        let mut subjects = self.subject_openings(budget, exported).await?;
        let mut was_behind = false;
        for subject in &subjects {
            was_behind |= self.revalidate(subject.notes.clone()).await?;
        }
        if was_behind {
            subjects = self.subject_openings(budget, exported).await?;
        }
        let stale = self.stale_among(subjects.iter().flat_map(|it| it.given()).collect()).await?;
        let documents = subjects.iter().flat_map(|subject| &subject.documents);
        let problems =
            documents.filter_map(|it| Some(Warning::new(&it.source, it.problem.as_ref()?)));
        let warnings = self.masters.warnings.iter().cloned().chain(problems).collect();
        Ok(Opening { subjects, stale, warnings })
    }

    async fn subject_openings(
        &self,
        budget: usize,
        exported: &Exported,
    ) -> Result<Vec<Arc<SubjectOpening>>> {
        let mut openings = Vec::new();
        for (subject, is_here) in self.subjects() {
            let mut cached = self.knowledge.cached().await?;
            let key = (subject.name.clone(), is_here, exported.clone());
            if cached.openings.get(&key).is_none_or(|it| it.budget < budget) {
                let claims = self.knowledge.claims_in(&mut cached, &subject.name).await?;
                let opening =
                    self.subject_opening(subject, is_here, &claims, budget, exported).await?;
                cached.openings.insert(key.clone(), Arc::new(opening));
            }
            openings.push(Arc::clone(&cached.openings[&key]));
        }
        Ok(openings)
    }

    async fn subject_opening(
        &self,
        subject: &Subject,
        is_here: bool,
        claims: &ActiveClaims,
        budget: usize,
        exported: &Exported,
    ) -> Result<SubjectOpening> {
        let Self { knowledge, vault, masters, .. } = self;
        let templates = subject.documents.iter().filter_map(|name| masters.templates.get(name));
        let templates = templates
            .filter(|template| template.inject.is_some_and(|it| it == Inject::Always || is_here))
            .collect_vec();

        let mut state =
            SubjectDocuments { subject: subject.name.clone(), ..SubjectDocuments::default() };
        for template in templates {
            state.slots.push(knowledge.slot(vault, &subject.name, template.clone()).await?);
        }
        let (wanted, unread) = wanted(&state.slots, claims, exported, budget / SHORTEST_ITEM);
        // Stamps are read first, so that they are never newer than the claims that they stand for.
        let claim_notes = families::notes(&knowledge.store, &wanted).await?;
        state.claims = knowledge.active(&wanted).await?;
        state.claims.sort_by_cached_key(|claim| (priority(claim), claim.id.clone()));
        let said_at = families::said_at(&knowledge.store, &wanted).await?;

        let opening = SubjectOpening::new(&state, unread, budget, &said_at);
        let rests_on = opening.rests_on(&state);
        let is_left_out = |id: &String| wanted.contains(id) && !rests_on.contains(id);
        let documents = state.slots.into_iter().filter_map(|slot| slot.note);
        let notes = documents.chain(claim_notes.into_iter().filter(|note| !is_left_out(&note.id)));
        Ok(SubjectOpening { notes: stamps(notes.collect()), ..opening })
    }
}

/// The claims that documents cite and the first `most` undistilled ones, and how many are left.
fn wanted(
    slots: &[DocumentSlot],
    claims: &ActiveClaims,
    exported: &Exported,
    most: usize,
) -> (BTreeSet<String>, u64) {
    let documents = slots.iter().filter_map(|slot| slot.document.as_ref());
    let cited: BTreeSet<_> = documents.flat_map(|it| &it.claims).map(String::as_str).collect();
    let is_passed_over = |candidate: &Candidate, slot: &DocumentSlot| {
        slot.last
            .passed_over
            .get(&*candidate.id)
            .is_some_and(|digest| text_crc(digest) == candidate.text_crc)
    };
    let (cited, others): (Vec<_>, Vec<_>) = claims
        .candidates
        .iter()
        .filter(|it| !exported.has(it.checksum))
        .partition(|candidate| cited.contains(&*candidate.id));
    let mut undistilled = others.into_iter().filter(|candidate| {
        slots.is_empty() || !slots.iter().all(|slot| is_passed_over(candidate, slot))
    });
    let candidates = cited.into_iter().chain(undistilled.by_ref().take(most));
    let ids = candidates.map(|candidate| candidate.id.to_string()).collect();
    (ids, undistilled.count() as u64)
}

impl SubjectOpening {
    /// `unread` more undistilled claims were not loaded.
    fn new(
        state: &SubjectDocuments,
        unread: u64,
        budget: usize,
        said_at: &HashMap<String, i64>,
    ) -> Self {
        let view = |claim| ClaimView::of(claim, said_at);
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
                cited: Listing::new(state.cited(slot).map(view), 0, room),
                problem: slot.problem.clone(),
            }
        };
        Self {
            subject: state.subject.clone(),
            documents: state.slots.iter().map(document).collect(),
            undistilled: Listing::new(state.undistilled().map(view), unread, budget),
            budget,
            notes: Vec::new(),
        }
    }

    /// The ids of the claims whose withdrawal would change what it says.
    fn rests_on(&self, state: &SubjectDocuments) -> BTreeSet<String> {
        let cited = state.slots.iter().flat_map(|slot| state.cited(slot)).map(|claim| &claim.id);
        cited.chain(self.undistilled.claims.iter().map(|claim| &claim.id)).cloned().collect()
    }

    /// The claims that a session is told of, starting with those that no document speaks for.
    pub fn given(&self) -> impl Iterator<Item = &ClaimView> {
        let cited = |is_current: bool| {
            let documents = self.documents.iter().filter(move |it| it.text.is_some() == is_current);
            documents.flat_map(|document| &document.cited.claims)
        };
        cited(false).chain(&self.undistilled.claims).chain(cited(true))
    }
}

impl Listing {
    /// As many as fill `budget` bytes. No more are kept, since every hook must `stat` the note of
    /// each.
    fn new(mut claims: impl Iterator<Item = ClaimView>, unread: u64, budget: usize) -> Self {
        let (mut listed, mut size) = (Vec::new(), 0);
        while size < budget
            && let Some(claim) = claims.next()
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
    pub fn example(
        cited: Vec<crate::knowledge::Claim>,
        body: &str,
        now: Vec<crate::knowledge::Claim>,
    ) -> Self {
        let state = SubjectDocuments { claims: now, ..SubjectDocuments::example(cited, body) };
        let subjects = vec![Arc::new(SubjectOpening::new(&state, 0, 8000, &HashMap::new()))];
        Self { subjects, stale: Stale::new(), warnings: Vec::new() }
    }
}

#[cfg(test)]
mod tests {

    use super::*;
    use crate::knowledge::{Claim, Status};

    #[test]
    fn a_listing_fills_its_budget_and_a_huge_claim_does_not_end_it() {
        let listing = |sizes: &[usize]| {
            let claim = |&size: &usize| Claim::example("a", Status::Active, &"x".repeat(size));
            let Listing { claims, more } = Listing::new(
                sizes.iter().map(|size| ClaimView::of(&claim(size), &HashMap::new())),
                100,
                500,
            );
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
            Opening::example(claims.clone(), "Short.", now.to_vec()).subjects[0].given().count()
        };
        assert_eq!((given(&claims), given(&claims[1..])), (100, 32));
    }
}
