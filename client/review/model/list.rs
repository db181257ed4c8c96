//! A queue of claims with its cursor, filter and selection, all of which outlast an update.

use std::collections::{HashMap, HashSet};

use stillroom::v1::{ClaimQueue, QueuedClaim};

use super::{cursor::moved, outbox::Action};

#[derive(Default)]
pub struct List {
    queue: ClaimQueue,
    is_loaded: bool,
    filter: String,
    /// The places in the queue of the claims that pass the filter.
    visible: Vec<usize>,
    /// A place in `visible`.
    cursor: usize,
    /// Only ever of visible claims, so that no key acts on one that cannot be seen.
    selected: HashSet<String>,
    /// Claims that somebody else changed, and that the cursor has not come to since.
    changed: HashSet<String>,
    /// Claims whose next change is our own.
    touched: HashSet<String>,
}

impl List {
    pub fn queue(&self) -> &ClaimQueue {
        &self.queue
    }

    pub fn is_loaded(&self) -> bool {
        self.is_loaded
    }

    pub fn filter(&self) -> &str {
        &self.filter
    }

    pub fn visible(&self) -> impl ExactSizeIterator<Item = &QueuedClaim> {
        self.visible.iter().map(|&place| &self.queue.claims[place])
    }

    pub fn current(&self) -> Option<&QueuedClaim> {
        self.visible.get(self.cursor).map(|&place| &self.queue.claims[place])
    }

    pub fn selected(&self) -> &HashSet<String> {
        &self.selected
    }

    pub fn has_changed(&self, claim: &QueuedClaim) -> bool {
        self.changed.contains(&claim.id)
    }

    /// The selected claims, or else the one under the cursor.
    pub(super) fn targets(&self) -> Vec<QueuedClaim> {
        if self.selected.is_empty() {
            return self.current().into_iter().cloned().collect();
        }
        self.visible().filter(|claim| self.selected.contains(&claim.id)).cloned().collect()
    }

    /// The visible claims of the subject under the cursor.
    pub(super) fn group(&self) -> Vec<QueuedClaim> {
        let subject = self.current().map(|claim| &claim.subject);
        self.visible().filter(|claim| Some(&claim.subject) == subject).cloned().collect()
    }

    pub(super) fn step(&mut self, rows: isize) {
        let cursor = moved(self.cursor, rows, self.visible.len());
        if cursor != self.cursor {
            self.arrive(cursor);
        }
    }

    pub(super) fn toggle(&mut self) {
        if let Some(id) = self.current().map(|claim| claim.id.clone())
            && !self.selected.remove(&id)
        {
            self.selected.insert(id);
        }
        self.step(1);
    }

    /// Drops the selection, or with none the filter.
    pub(super) fn widen(&mut self) {
        if self.selected.is_empty() {
            self.edit_filter(String::clear)
        } else {
            self.selected.clear()
        }
    }

    pub(super) fn edit_filter(&mut self, edit: impl FnOnce(&mut String)) {
        self.rearrange(|list| edit(&mut list.filter));
    }

    /// Takes the daemon's word for what the queue is.
    pub(super) fn replace(&mut self, queue: ClaimQueue) {
        let marks: HashMap<_, _> = self.queue.claims.iter().map(|it| (&it.id, it.mark)).collect();
        let changed = queue.claims.iter().filter(|claim| {
            marks.get(&claim.id).is_some_and(|&mark| mark != claim.mark)
                && !self.touched.contains(&claim.id)
        });
        self.changed.extend(changed.map(|claim| claim.id.clone()));
        self.touched.clear();
        self.is_loaded = true;
        self.rearrange(|list| list.queue = queue);
    }

    /// Moves the cursor to the first of `claims` that has changed unseen, if any has.
    pub(super) fn turn_to_changed(&mut self, claims: &[QueuedClaim]) -> bool {
        let Some(claim) = claims.iter().find(|claim| self.has_changed(claim)) else { return false };
        self.turn_to(&claim.id);
        true
    }

    /// Shows the queue as it will be once `action` is written.
    pub(super) fn anticipate(&mut self, claims: &[QueuedClaim], action: &Action) {
        let revised = claims.iter().cloned().filter_map(|claim| match action {
            Action::Approve | Action::Reject | Action::Confirm | Action::Retire => None,
            Action::Retype(kind) => Some(QueuedClaim { r#type: kind.clone(), ..claim }),
            Action::Assign(name) => Some(QueuedClaim { subject: Some(name.clone()), ..claim }),
            Action::MakeGlobal | Action::Edit => Some(claim),
        });
        self.exchange(claims, revised.collect());
    }

    pub(super) fn put_back(&mut self, claims: &[QueuedClaim], with_cursor: bool) {
        self.exchange(claims, claims.to_vec());
        if let Some(first) = claims.first().filter(|_| with_cursor) {
            self.turn_to(&first.id);
        }
    }

    fn exchange(&mut self, old: &[QueuedClaim], new: Vec<QueuedClaim>) {
        let ids: HashSet<_> = old.iter().map(|claim| claim.id.clone()).collect();
        self.rearrange(|List { queue, .. }| {
            // This is no longer a version that the daemon knows.
            queue.version.clear();
            queue.claims.retain(|claim| !ids.contains(&claim.id));
            queue.claims.extend(new);
            queue.claims.sort_by(|a, b| rank(a).cmp(&rank(b)));
        });
        self.touched.extend(ids);
    }

    /// Keeps the cursor on its claim, or else on the next that is left.
    fn rearrange(&mut self, change: impl FnOnce(&mut Self)) {
        let anchor = self.current().cloned();
        change(self);
        let filter = self.filter.to_lowercase();
        let claims = &self.queue.claims;
        self.visible = (0..claims.len()).filter(|&at| passes(&claims[at], &filter)).collect();
        let kept = self.visible().map(|claim| &claim.id).filter(|id| self.selected.contains(*id));
        self.selected = kept.cloned().collect();
        let Some(anchor) = anchor else { return self.arrive(0) };
        match self.position(&anchor.id) {
            Some(same) => self.cursor = same,
            None => {
                let next = self.visible().take_while(|claim| rank(claim) < rank(&anchor)).count();
                self.arrive(next.min(self.visible.len().saturating_sub(1)));
            }
        }
    }

    fn position(&self, id: &str) -> Option<usize> {
        self.visible().position(|claim| claim.id == id)
    }

    fn turn_to(&mut self, id: &str) {
        if self.position(id).is_none() {
            self.edit_filter(String::clear);
        }
        self.arrive(self.position(id).unwrap_or(self.cursor));
    }

    /// A claim that the cursor comes to is read afresh.
    fn arrive(&mut self, cursor: usize) {
        self.cursor = cursor;
        if let Some(&place) = self.visible.get(cursor) {
            self.changed.remove(&self.queue.claims[place].id);
        }
    }
}

/// The order in which the daemon lists claims.
fn rank(claim: &QueuedClaim) -> impl Ord {
    let created = claim.created.map(|time| (time.seconds, time.nanos));
    (claim.subject.is_none(), claim.subject(), created, &claim.id)
}

/// Whether every word of a filter, which is in lower case, is somewhere in the claim.
fn passes(claim: &QueuedClaim, filter: &str) -> bool {
    let texts = [claim.statement.as_str(), claim.subject(), &claim.r#type];
    filter.split_whitespace().all(|word| {
        word.starts_with("kn-") && claim.id.starts_with(word)
            || texts.iter().any(|text| text.to_lowercase().contains(word))
    })
}
