//! How an item is put to an agent. Pure.
use stillroom::{
    text::{counted, cut_end},
    time::Time,
};

use crate::{
    digest,
    knowledge::approved::Listed,
    store::knowledge::injections::{Item, Kind},
};

const STALE_MARK: &str = " (possibly stale: its files are gone or much changed)";

/// An item, and the text that gives it.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub text: String,
    pub item: Item,
}

impl Entry {
    /// A list item. A statement of more than `most_bytes` is cut.
    pub fn claim(
        claim: &Listed,
        is_stale: bool,
        reason: &str,
        most_bytes: usize,
        now: Time,
    ) -> Self {
        let statement = cut_end(&claim.statement, most_bytes).replace('\n', "\n  ");
        let mark = if is_stale { STALE_MARK } else { "" };
        let text = format!("- {statement}{mark} [{}, {}]", claim.id, age(claim.created, now));
        Self { text, item: claim_item(claim, reason) }
    }
}

pub fn claim_item(claim: &Listed, reason: &str) -> Item {
    item(Kind::Claim, &claim.id, &claim.edition.to_be_bytes(), reason)
}

/// Once `wording` changes, the item is news again.
pub fn item(kind: Kind, id: &str, wording: &[u8], reason: &str) -> Item {
    let edition = digest::number([id.as_bytes(), wording].join(&0));
    Item { kind, id: id.to_owned(), edition, reason: reason.to_owned() }
}

pub fn age(since: Time, now: Time) -> String {
    let (count, unit) = match (now - since).num_days().max(0).cast_unsigned() {
        0 => return "less than a day old".into(),
        days @ 1..60 => (days, "day"),
        days @ 60..730 => (days / 30, "month"),
        days => (days / 365, "year"),
    };
    format!("{} old", counted(count, unit))
}

#[cfg(test)]
mod tests {
    use chrono::TimeDelta;

    use super::*;

    #[test]
    fn an_age_is_in_the_largest_unit_that_it_has_two_of() {
        let after = |days| age(Time::UNIX_EPOCH, Time::UNIX_EPOCH + TimeDelta::days(days));
        let ages =
            ["less than a day old", "1 day old", "59 days old", "2 months old", "2 years old"];
        assert_eq!([-3, 1, 59, 60, 730].map(after), ages);
    }
}
