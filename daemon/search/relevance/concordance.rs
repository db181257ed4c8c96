//! Which claims have each term, so that a prompt is compared with those alone. Pure.

use itertools::Itertools;

use super::{Gist, Prompt, terms::Term};

/// A claim is known here by its position among the gists that this was made from.
#[derive(Clone)]
pub struct Concordance {
    pub(super) claims: usize,
    /// Sorted, and each once.
    occurrences: Box<[(Term, u32)]>,
}

impl Concordance {
    pub fn new<'a>(gists: impl ExactSizeIterator<Item = &'a Gist>) -> Self {
        let claims = gists.len();
        let in_claim = |(gist, position): (&'a Gist, u32)| {
            gist.terms.iter().map(move |&term| (term, position))
        };
        let mut occurrences = gists.zip(0..).flat_map(in_claim).collect_vec();
        occurrences.sort_unstable();
        occurrences.dedup();
        Self { claims, occurrences: occurrences.into() }
    }

    /// The claims that share a term with a prompt, in order. All others score nothing.
    pub fn sharing(&self, prompt: &Prompt<'_>) -> impl Iterator<Item = usize> {
        prompt.clues.iter().map(|clue| self.having(clue.term)).kmerge().dedup()
    }

    pub(super) fn having(&self, term: Term) -> impl ExactSizeIterator<Item = usize> {
        let from = &self.occurrences[self.occurrences.partition_point(|&(it, _)| it < term)..];
        let own = &from[..from.partition_point(|&(it, _)| it == term)];
        own.iter().map(|&(_, position)| position as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::{super::Reader, *};

    #[test]
    fn a_claim_is_found_once_however_many_terms_it_shares() {
        let gists = [("Round each invoice.", "Invoices vary."), ("Use tabs.", ""), ("No.", "VAT")]
            .map(|(statement, rationale)| Gist::new(&mut Reader::default(), statement, rationale));
        let concordance = Concordance::new(gists.iter());
        let prompt = Prompt::new("Is VAT rounded on an invoice?", &[&concordance]);
        assert_eq!(concordance.sharing(&prompt).collect_vec(), [0, 2]);
    }
}
