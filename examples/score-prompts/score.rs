//! The scoring rule: which of a turn's claims are right, which are junk, and what is missing. Pure.

use stillroom::text::one_line;

use crate::set::Expectation;

/// How one turn's statements compare with its labels.
#[derive(Debug, Default, PartialEq)]
pub struct Marks<'a> {
    /// Statements that were the first to meet a required expectation.
    pub right: usize,
    /// Required expectations that were met. One statement may meet several.
    pub found: usize,
    pub junk: Vec<&'a str>,
    pub missed: Vec<&'a Expectation>,
}

/// A repeat is junk, since a person has to review it. A borderline statement is not counted.
pub fn mark<'a>(expected: &'a [Expectation], statements: &'a [String]) -> Marks<'a> {
    let (optional, required): (Vec<_>, Vec<_>) = expected.iter().partition(|it| it.optional);
    let is_borderline = |statement: &str| optional.iter().any(|it| it.is_met_by(statement));
    // Claims come in no order. Were a borderline one to take a required expectation first, the
    // statement that meets nothing else would pass for a repeat.
    let mut statements: Vec<_> = statements.iter().map(String::as_str).collect();
    statements.sort_by_key(|&statement| (is_borderline(statement), statement));

    let mut marks = Marks { missed: required, ..Marks::default() };
    for statement in statements {
        let met = marks.missed.extract_if(.., |it| it.is_met_by(statement)).count();
        marks.found += met;
        if met > 0 {
            marks.right += 1;
        } else if !is_borderline(statement) {
            marks.junk.push(statement);
        }
    }
    marks
}

impl Expectation {
    pub fn is_met_by(&self, statement: &str) -> bool {
        let statement = one_line(statement).to_lowercase();
        let has = |phrase: &String| has_phrase(&statement, &phrase.to_lowercase());
        self.holds.iter().all(|group| group.iter().any(has)) && !self.lacks.iter().any(has)
    }
}

/// A phrase may be the start of a longer word, so that a stem matches, but not of a longer number.
/// Only ASCII has word boundaries here: Japanese is written without them.
fn has_phrase(text: &str, phrase: &str) -> bool {
    let joins = |left: &str, right: &str, class: fn(&char) -> bool| {
        left.ends_with(|it| class(&it)) && right.starts_with(|it| class(&it))
    };
    text.match_indices(phrase).any(|(at, _)| {
        let (before, after) = (&text[..at], &text[at + phrase.len()..]);
        !joins(before, phrase, char::is_ascii_alphanumeric)
            && !joins(phrase, after, char::is_ascii_digit)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn required(holds: &[&[&str]]) -> Expectation {
        let holds = holds.iter().map(|group| strings(group)).collect();
        Expectation { claim: String::new(), holds, lacks: Vec::new(), optional: false }
    }

    fn optional(holds: &[&[&str]]) -> Expectation {
        Expectation { optional: true, ..required(holds) }
    }

    fn strings(texts: &[&str]) -> Vec<String> {
        texts.iter().map(|&text| text.to_owned()).collect()
    }

    /// Right, found, junk and missed.
    fn counts(expected: &[Expectation], statements: &[&str]) -> [usize; 4] {
        let statements = strings(statements);
        let marks = mark(expected, &statements);
        [marks.right, marks.found, marks.junk.len(), marks.missed.len()]
    }

    #[test]
    fn a_statement_needs_a_phrase_of_each_group_and_none_that_is_ruled_out() {
        let holds = required(&[&["indent"], &["Hard tab", "tab character"]]);
        let expected = Expectation { lacks: strings(&["spaces"]), ..holds };
        assert!(expected.is_met_by("Indentation uses hard\ntabs."));
        assert!(!expected.is_met_by("Files use hard tabs."));
        assert!(!expected.is_met_by("Indent with hard tabs or spaces."));
    }

    #[test]
    fn a_phrase_does_not_match_inside_a_word_or_a_number() {
        assert!(has_phrase("a decision on ci", "ci") && !has_phrase("a decision", "ci"));
        assert!(has_phrase("after 90s", "90") && !has_phrase("900 or 190", "90"));
        assert!(has_phrase("時刻はutcで保存する", "utc") && has_phrase("で保存する", "保存"));
    }

    #[test]
    fn a_wrong_statement_is_junk_and_leaves_a_miss() {
        let (expected, statements) = ([required(&[&["tabs"]])], strings(&["Use spaces."]));
        let wanted =
            Marks { right: 0, found: 0, junk: vec!["Use spaces."], missed: vec![&expected[0]] };
        assert_eq!(mark(&expected, &statements), wanted);
    }

    #[test]
    fn a_repeat_is_junk_but_a_merged_statement_finds_both() {
        let expected = [required(&[&["tabs"]]), required(&[&["utf-8"]])];
        assert_eq!(counts(&expected, &["Use tabs.", "Tabs are used."]), [1, 1, 1, 1]);
        assert_eq!(counts(&expected, &["Use tabs and UTF-8."]), [1, 2, 0, 0]);
    }

    #[test]
    fn a_borderline_claim_counts_neither_way() {
        let expected = [required(&[&["tabs"]]), optional(&[&["wide"]])];
        assert_eq!(counts(&expected, &["Use tabs."]), [1, 1, 0, 0]);
        assert_eq!(counts(&expected, &["Tabs are four wide.", "Use tabs."]), [1, 1, 0, 0]);
        assert_eq!(counts(&expected, &["Lines are 100 wide."]), [0, 0, 0, 1]);
    }
}
