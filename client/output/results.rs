//! The reply that every search shares, cut to a budget.

use std::borrow::Cow;

use serde_json::{Value, json};
use stillroom::v1::Warning;

use super::{Report, json, layout::Page};

/// One result of a search.
pub trait Hit {
    /// What to say when there is none.
    const NONE: &str;
    /// What to try then.
    const INSTEAD: &str;

    fn json(&self) -> Value;

    fn text(&self, page: &mut Page);

    /// What a person might do with this result.
    fn next_step(&self) -> Option<&'static str>;
}

pub struct Results<H> {
    hits: Vec<H>,
    total: u64,
    /// Whether the budget, not the limit, ended the list.
    over_budget: bool,
    warnings: Vec<Warning>,
}

impl<H: Hit> Results<H> {
    /// Keeps hits while their JSON fits in `budget` bytes. None is shortened or passed over.
    pub fn within(budget: usize, mut hits: Vec<H>, total: u64, warnings: Vec<Warning>) -> Self {
        let mut spent = 0;
        let first_over = hits.iter().position(|hit| {
            spent += json::size(&hit.json());
            spent > budget
        });
        hits.truncate(first_over.unwrap_or(hits.len()));
        Self { hits, total, over_budget: first_over.is_some(), warnings }
    }

    pub fn reverse(&mut self) {
        self.hits.reverse();
    }

    fn has_more(&self) -> bool {
        (self.hits.len() as u64) < self.total
    }
}

impl<H: Hit> Report for Results<H> {
    fn json(&self) -> Value {
        let reply = json!({
            "results": self.hits.iter().map(Hit::json).collect::<Value>(),
            "total": self.total,
            "returned": self.hits.len(),
            "has_more": self.has_more(),
            "truncated": self.has_more(),
            "warnings": json::warnings(&self.warnings),
        });
        json::without_empty(reply, &["warnings"])
    }

    fn text(&self, page: &mut Page) {
        if self.total == 0 {
            page.say(H::NONE);
            page.hint(H::INSTEAD);
        }
        for hit in &self.hits {
            page.gap();
            hit.text(page);
        }
        let flag = if self.over_budget { "--max-tokens" } else { "--limit" };
        let more = format!("{} of {}; raise {flag} for more.", self.hits.len(), self.total);
        let hints = [self.has_more().then_some(&*more), self.hits.iter().find_map(Hit::next_step)];
        let hints: Vec<_> = hints.into_iter().flatten().collect();
        if !hints.is_empty() {
            page.hint(hints.join(" "));
        }
    }

    fn warnings(&self) -> Cow<'_, [Warning]> {
        Cow::from(&self.warnings)
    }
}

#[cfg(test)]
mod tests {
    use stillroom::v1::Claim;

    use super::*;

    #[test]
    fn the_first_hit_that_does_not_fit_ends_the_list() {
        let claim = |length| Claim { statement: "x".repeat(length), ..Claim::default() };
        let reply = Results::within(100, vec![claim(10), claim(100), claim(1)], 3, vec![]).json();
        assert_eq!((&reply["returned"], &reply["has_more"]), (&json!(1), &json!(true)));
    }
}
