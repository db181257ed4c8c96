//! The body of a claim's note: our sections, and any that the user has added.

use std::ops::Range;

use itertools::Itertools;

use crate::fs::conflicts::escape_markers;

const CLAIM: &str = "## Claim";
const RATIONALE: &str = "## Rationale";
const PREVENTS: &str = "## Prevents";
const WHEN: &str = "## When";
pub const RESTS_ON: &str = "## Rests on";
pub const EVIDENCE: &str = "## Evidence";
const HEADINGS: [&str; 6] = [CLAIM, RATIONALE, PREVENTS, WHEN, RESTS_ON, EVIDENCE];

/// knowbrew takes all text before a Rationale heading for the claim, so there must always be one.
const NO_REASON: &str = "No reason was recorded.";
/// How the lines that we write under Evidence start.
const EVIDENCE_STARTS: [&str; 5] = [">", "Said by ", "Given to ", "Imported from ", "- `"];

/// Our parts of a claim's body. A missing one is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sections<'a> {
    pub statement: &'a str,
    pub rationale: &'a str,
    /// The mistake that an agent would make without the claim.
    pub prevents: &'a str,
    /// A list of what a person might type when the claim matters.
    pub when: &'a str,
    /// A list of the names and paths that the repository must have for the claim to hold.
    pub rests_on: &'a str,
    pub evidence: &'a str,
}

impl<'a> Sections<'a> {
    pub(super) fn of(body: &'a str) -> Self {
        let spans = spans(body);
        let [statement, rationale, prevents, when, rests_on, evidence] =
            HEADINGS.map(|heading| find(&spans, heading).map_or("", |text| body[text].trim()));
        let rationale = if rationale == NO_REASON { "" } else { rationale };
        Self { statement, rationale, prevents, when, rests_on, evidence }
    }

    pub fn render(self) -> String {
        let Self { statement, rationale, prevents, when, rests_on, evidence } = self;
        let rationale = if rationale.trim().is_empty() { NO_REASON } else { rationale };
        let texts =
            [statement, rationale, prevents, when, rests_on, evidence].map(without_headings);
        let present = HEADINGS.iter().zip(&texts).filter(|(_, text)| !text.is_empty());
        let body = present.map(|(heading, text)| format!("{heading}\n\n{text}")).join("\n\n");
        escape_markers(&body).into_owned()
    }
}

/// The items of a list, however it is marked. A line without a mark is an item too.
pub fn items(list: &str) -> impl Iterator<Item = &str> {
    list.lines().map(item).filter(|item| !item.is_empty())
}

fn item(line: &str) -> &str {
    let is_mark = |word: &str| {
        word.chars().all(|it| "-*+".contains(it))
            || word.ends_with(['.', ')']) && word[..word.len() - 1].parse::<u8>().is_ok()
    };
    let line = line.trim();
    line.split_once(' ').filter(|(first, _)| is_mark(first)).map_or(line, |(_, rest)| rest.trim())
}

pub fn list<'a>(items: impl IntoIterator<Item = &'a str>) -> String {
    items.into_iter().unique().map(|item| format!("- {item}")).join("\n")
}

/// The body with other text in one section, which goes last if it is new. All else stays.
pub fn replace(body: &str, heading: &str, text: &str) -> String {
    let replaced = match find(&spans(body), heading) {
        Some(old) => format!("{}\n\n{text}\n\n{}", body[..old.start].trim_end(), &body[old.end..]),
        None => format!("{body}\n\n{heading}\n\n{text}"),
    };
    replaced.trim_end().to_owned()
}

/// Whether a body has more than a draw writes: another section, or a further paragraph in one.
pub(super) fn has_own_text(body: &str) -> bool {
    spans(body).into_iter().any(|(heading, text)| {
        let text = body[text].trim();
        match HEADINGS.into_iter().find(|ours| ours.eq_ignore_ascii_case(heading)) {
            Some(EVIDENCE) => text.lines().any(|line| {
                !line.is_empty() && !EVIDENCE_STARTS.iter().any(|start| line.starts_with(start))
            }),
            Some(_) => text.contains("\n\n"),
            None => !text.is_empty(),
        }
    })
}

/// Each heading with the place of the text under it. What comes first has an empty heading.
fn spans(body: &str) -> Vec<(&str, Range<usize>)> {
    let (mut spans, mut offset) = (vec![("", 0..0)], 0);
    for (line, is_heading) in lines(body) {
        offset += line.len();
        match spans.last_mut() {
            Some((_, text)) if !is_heading => text.end = offset,
            _ => spans.push((line.trim_end(), offset..offset)),
        }
    }
    spans
}

fn find(spans: &[(&str, Range<usize>)], heading: &str) -> Option<Range<usize>> {
    spans.iter().find(|(it, _)| it.eq_ignore_ascii_case(heading)).map(|(_, text)| text.clone())
}

/// Each line, with whether it starts a section. Ours do even after a code block that is left open.
fn lines(text: &str) -> impl Iterator<Item = (&str, bool)> {
    text.split_inclusive('\n').scan(false, |is_code, line| {
        let is_ours = HEADINGS.iter().any(|ours| line.trim_end().eq_ignore_ascii_case(ours));
        *is_code = !is_ours && *is_code != line.trim_start().starts_with("```");
        Some((line, is_ours || !*is_code && (line.starts_with("# ") || line.starts_with("## "))))
    })
}

/// A model's text must not start a section of its own.
fn without_headings(text: &str) -> String {
    let text = text.trim().replace("\r\n", "\n").replace('\r', " ");
    let demote = |(line, is_heading)| {
        if is_heading { str::trim_start_matches(line, ['#', ' ']) } else { line }
    };
    lines(&text).map(demote).collect()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn a_section_of_the_users_own_is_no_part_of_the_claim() {
        let body = "## CLAIM\nRun:\n```\n# twice\n```\n## Mine\nPrivate.\n## rationale\nHabit.";
        let read = Sections::of(body);
        assert_eq!((read.statement, read.rationale), ("Run:\n```\n# twice\n```", "Habit."));
        assert!(has_own_text(body));
    }

    #[test]
    fn a_list_is_read_however_it_is_marked() {
        let list = "- a b\n* c\n\n12. d\n--force push\n3.10 tests";
        assert_eq!(items(list).collect_vec(), ["a b", "c", "d", "--force push", "3.10 tests"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_statement_cannot_forge_or_hide_a_section(statement in "(## Evidence|## When|# |```|\n|\r|a){0,9}") {
            let body = Sections { statement: &statement, evidence: "> said", ..Sections::default() }.render();
            let body = replace(&replace(&body, RESTS_ON, "- a"), RESTS_ON, "- b");
            let read = Sections::of(&body);
            prop_assert_eq!((read.when, read.rests_on, read.evidence), ("", "- b", "> said"));
        }
    }
}
