//! Shows the vault to a model: in bounded batches, and under short ids. Pure.

use anyhow::{Context, Result};
use stillroom::text::cut_middle;

use crate::{
    knowledge::{
        note::{Claim, Scope, Subject, Template},
        vault::Masters,
    },
    model::tasks::{self, Term},
};

/// The most text of turns, or of one list of claims, in a request.
const BATCH_BYTES: usize = 48_000;
/// Far more than a claim needs. It bounds a note into which somebody pasted a page.
const SECTION_BYTES: usize = 4_000;

/// Splits items into runs of at most `count`, each within the byte limit or of a single item.
pub fn batches<T>(items: &[T], count: usize, size: impl Fn(&T) -> usize) -> Vec<&[T]> {
    batches_within(items, count, BATCH_BYTES, size)
}

pub fn batches_within<T>(
    mut items: &[T],
    count: usize,
    bytes: usize,
    size: impl Fn(&T) -> usize,
) -> Vec<&[T]> {
    let mut batches = Vec::new();
    while !items.is_empty() {
        let totals = items.iter().take(count).scan(0, |total, item| {
            *total += size(item);
            Some(*total)
        });
        let (batch, rest) =
            items.split_at(totals.take_while(|&total| total <= bytes).count().max(1));
        batches.push(batch);
        items = rest;
    }
    batches
}

pub fn claim_size(claim: &&Claim) -> usize {
    let sections = claim.sections();
    sections.statement.len().min(SECTION_BYTES) + sections.rationale.len().min(SECTION_BYTES)
}

/// Numbers a list `t1`, `t2`…: such ids cost few tokens, and a model copies them without slips.
pub struct Aliases<'a, T> {
    prefix: char,
    items: &'a [T],
}

impl<'a, T> Aliases<'a, T> {
    pub fn new(prefix: char, items: &'a [T]) -> Self {
        Self { prefix, items }
    }

    pub fn iter(&self) -> impl Iterator<Item = (String, &'a T)> {
        self.items.iter().zip(1..).map(|(item, number)| (format!("{}{number}", self.prefix), item))
    }

    pub fn resolve(&self, alias: &str) -> Result<&'a T> {
        let number = alias.trim().strip_prefix(self.prefix).and_then(|it| it.parse::<usize>().ok());
        let item = number.and_then(|number| self.items.get(number.checked_sub(1)?));
        item.with_context(|| format!("the model named {alias:?}, which it was not given"))
    }
}

impl Aliases<'_, &Claim> {
    pub fn claims(&self) -> Vec<tasks::Claim> {
        let shown = |(id, claim): (String, &&Claim)| {
            let sections = claim.sections();
            let cut = |text| cut_middle(text, SECTION_BYTES).into_owned();
            let rationale = Some(cut(sections.rationale)).filter(|text| !text.is_empty());
            tasks::Claim {
                id,
                r#type: claim.kind.clone(),
                statement: cut(sections.statement),
                rationale,
            }
        };
        self.iter().map(shown).collect()
    }
}

pub fn types(masters: &Masters) -> Vec<Term> {
    masters.types.values().map(|kind| term(&kind.name, &kind.scope)).collect()
}

/// Enough to label a turn with.
pub fn types_in_brief(masters: &Masters) -> Vec<Term> {
    let brief = |Term { name, definition, .. }| Term { name, definition, ..Term::default() };
    types(masters).into_iter().map(brief).collect()
}

/// Aliases are left out: they are paths and addresses, which a model has no use for.
pub fn subject(subject: &Subject) -> Term {
    term(&subject.name, &subject.scope)
}

pub fn template(template: &Template, subject: &Subject) -> tasks::Template {
    let template = template.clone();
    tasks::Template {
        name: template.name,
        description: template.description,
        purpose: template.purpose,
        readers: template.readers,
        covers: template.covers,
        excludes: template.excludes,
        completion: template.completion,
        outline: template.outline.replace("{{subject}}", &subject.name),
    }
}

fn term(name: &str, scope: &Scope) -> Term {
    let Scope { definition, example, includes, excludes } = scope.clone();
    Term { name: name.to_owned(), definition, example, includes, excludes }
}

#[cfg(test)]
mod tests {

    use super::*;

    #[test]
    fn batches_are_bounded_in_count_and_bytes_and_lose_nothing() {
        let sizes = [1, 1, 1, BATCH_BYTES, 2 * BATCH_BYTES, 1];
        let lengths: Vec<_> = batches(&sizes, 2, |&size| size).iter().map(|it| it.len()).collect();
        assert_eq!(lengths, [2, 1, 1, 1, 1]);
    }

    #[test]
    fn only_an_alias_that_was_given_resolves() {
        let aliases = Aliases::new('k', &["first", "second"]);
        assert_eq!(aliases.resolve("k2").unwrap(), &"second");
        assert!(["k0", "k3", "t1", ""].iter().all(|alias| aliases.resolve(alias).is_err()));
    }
}
