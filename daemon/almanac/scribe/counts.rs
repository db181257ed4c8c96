//! What a run has made of a wiki, in the numbers that a person is told. Pure.

use crate::almanac::Catalog;

#[derive(Default)]
pub struct Counts {
    pub pages: u64,
    pub topics: u64,
    pub created: u64,
    /// Apart from those that were archived.
    pub updated: u64,
    pub archived: u64,
}

impl Counts {
    pub fn between(then: &Catalog, now: &Catalog) -> Self {
        let (pages, topics) = (now.pages.len() as u64, now.topics().iter().count() as u64);
        let mut counts = Self { pages, topics, ..Self::default() };
        for (slug, new) in &now.pages {
            match then.pages.get(slug) {
                None => counts.created += 1,
                Some(old) if old.reading.digest == new.reading.digest => {}
                Some(old) if new.page().is_archived() && !old.page().is_archived() => {
                    counts.archived += 1
                }
                Some(_) => counts.updated += 1,
            }
        }
        counts
    }
}
