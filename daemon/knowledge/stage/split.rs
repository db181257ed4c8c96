//! Which part of a batch to ask about next, once the whole has failed or exceeds the budget. Pure.
//!
//! A failure may be one item's doing or the backend's. So the batch's first and last items are
//! tried alone: if both fail too, the backend is taken to be down. Otherwise the rest is halved
//! until the bad item stands alone.

use std::ops::Range;

/// Enough to find one bad item among forty. What is left over waits for the next run.
const MAX_CALLS: usize = 16;
/// The whole batch, and each of its ends.
const FAILED_PROBES_BEFORE_GIVING_UP: usize = 3;

pub struct Splitter {
    /// The last is next.
    waiting: Vec<Range<usize>>,
    calls: usize,
    failures: usize,
    recovered: bool,
}

impl Splitter {
    pub fn new(items: usize) -> Self {
        let whole = 0..items;
        Self { waiting: vec![whole], calls: 0, failures: 0, recovered: false }
    }

    /// The caller reports how the part fared before it takes another.
    pub fn next(&mut self) -> Option<Range<usize>> {
        let is_down = self.failures >= FAILED_PROBES_BEFORE_GIVING_UP && !self.recovered;
        if is_down || (self.failures > 0 && self.calls >= MAX_CALLS) {
            return None;
        }
        self.waiting.pop()
    }

    pub fn answered(&mut self) {
        self.calls += 1;
        self.recovered = self.failures > 0;
    }

    /// A part of several items comes back in smaller ones.
    pub fn failed(&mut self, part: Range<usize>) {
        self.calls += 1;
        self.failures += 1;
        let Range { start, end } = part;
        if self.failures == 1 && part.len() > 2 {
            self.waiting.extend([start + 1..end - 1, end - 1..end, start..start + 1]);
        } else if part.len() > 1 {
            self.halve(part);
        }
    }

    /// For a part of several items that no call was made for.
    pub fn halve(&mut self, Range { start, end }: Range<usize>) {
        let middle = start.midpoint(end);
        self.waiting.extend([middle..end, start..middle]);
    }

    /// Whether the backend has answered since it first failed, so that items can be blamed.
    pub fn has_recovered(&self) -> bool {
        self.recovered
    }

    /// The items that were never tried.
    pub fn rest(self) -> impl Iterator<Item = usize> {
        self.waiting.into_iter().rev().flatten()
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[derive(Default)]
    struct Trace {
        calls: usize,
        answered: Vec<usize>,
        failed_alone: Vec<usize>,
        rest: Vec<usize>,
        recovered: bool,
    }

    fn trace(is_bad: &[bool]) -> Trace {
        let (mut splitter, mut trace) = (Splitter::new(is_bad.len()), Trace::default());
        while let Some(part) = splitter.next() {
            trace.calls += 1;
            if is_bad[part.clone()].contains(&true) {
                trace.failed_alone.extend((part.len() == 1).then_some(part.start));
                splitter.failed(part);
            } else {
                trace.answered.extend(part);
                splitter.answered();
            }
        }
        Trace { recovered: splitter.has_recovered(), rest: splitter.rest().collect(), ..trace }
    }

    #[test]
    fn one_bad_item_is_found_wherever_it_is() {
        for items in 2..=40 {
            for bad in 0..items {
                let trace = trace(&Vec::from_iter((0..items).map(|item| item == bad)));
                assert_eq!((trace.failed_alone, trace.answered.len()), (vec![bad], items - 1));
                assert!(trace.recovered);
            }
        }
    }

    #[test]
    fn an_outage_costs_three_calls_and_blames_no_item() {
        let trace = trace(&[true; 20]);
        assert_eq!((trace.calls, trace.recovered), (3, false));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn calls_are_bounded_and_each_item_ends_in_one_place(
            is_bad in prop::collection::vec(prop::bool::weighted(0.2), 1..40),
        ) {
            let Trace { calls, answered, failed_alone, rest, .. } = trace(&is_bad);
            prop_assert!(calls <= MAX_CALLS);
            prop_assert!(itertools::sorted([answered, failed_alone, rest].concat()).eq(0..is_bad.len()));
        }
    }
}
