//! Which of two claims was said later. Pure.

use std::collections::HashMap;

use stillroom::time::Time;

use crate::knowledge::Claim;

/// When each turn took place, by feedstock id. The position orders turns of the same instant.
pub struct Chronology(pub HashMap<String, (Time, i64)>);

impl Chronology {
    /// When a claim was last said. If none of its turns is known, when it was drawn.
    pub fn of(&self, claim: &Claim) -> (Time, i64) {
        let known = claim.feedstocks.iter().filter_map(|id| self.0.get(id));
        known.max().copied().unwrap_or((claim.created, 0))
    }
}
