//! Checks what a model said of a turn before any of it is kept. Pure.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use itertools::{Itertools, chain};
use stillroom::{
    text::{cut_end, one_line},
    time::Time,
};

use crate::{
    knowledge::{
        claims::{edited_files, staleness},
        note::{Claim, Sections, sections},
        vault::Masters,
    },
    model::tasks::{Drafted, Extracted, Turn},
};

const SUMMARY_BYTES: usize = 1_000;
const MAX_PHRASES: usize = 10;
const PHRASE_BYTES: usize = 80;
/// The type that only a person's own words can show.
const PREFERENCE: &str = "preference";

pub struct Draft {
    pub summary: String,
    /// Sorted.
    pub types: Vec<String>,
}

pub fn draft(answers: &[Drafted], alias: &str, masters: &Masters) -> Result<Draft> {
    let answer =
        answers.iter().find(|it| it.id.trim() == alias).context("the model left this turn out")?;
    let summary = cut_end(&one_line(&answer.summary), SUMMARY_BYTES).into_owned();
    ensure!(!summary.is_empty(), "the model gave no summary");
    let known = answer.types.iter().filter(|name| masters.types.contains_key(*name));
    let types = known.cloned().sorted().dedup().collect_vec();

    Ok(Draft { summary, types })
}

/// Returns nothing for a claim that must be dropped. `subject` is the turn's.
pub fn claim(
    answer: &Extracted,
    record: &Record,
    subject: Option<&str>,
    masters: &Masters,
    now: Time,
) -> Option<Claim> {
    let kind = masters.types.get(&answer.r#type)?;
    let named = answer.subject.as_deref().filter(|name| masters.subjects.contains_key(*name));
    let evidence = record.evidence(&answer.quote, &kind.name)?;
    let line = |text: &Option<String>| one_line(text.as_deref().unwrap_or_default());
    let statement = Some(one_line(&answer.statement)).filter(|text| !text.is_empty())?;
    let phrases = answer.when.iter().flatten().map(|phrase| one_line(phrase)).collect_vec();
    let phrases = phrases.iter().filter(|phrase| (1..=PHRASE_BYTES).contains(&phrase.len()));
    let sections = Sections {
        statement: &statement,
        rationale: &line(&answer.rationale),
        prevents: &line(&answer.mistake),
        when: &sections::list(phrases.map(String::as_str).take(MAX_PHRASES)),
        rests_on: &rests_on(answer.names.as_deref(), &statement),
        evidence: &evidence,
    };
    Some(Claim::new(record.feedstock, &kind.name, named.or(subject), sections.render(), now))
}

/// The text of the section that lists the names a claim rests on. Empty if the statement alone
/// yields the same names. A name that is not in the statement was invented, and is dropped.
fn rests_on(names: Option<&[String]>, statement: &str) -> String {
    let Some(names) = names else { return String::new() };
    let names = names.iter().map(|name| name.trim_matches(['`', ' ']).to_owned());
    let names =
        names.filter(|name| !name.is_empty() && statement.contains(name)).unique().collect_vec();
    if names.iter().sorted().eq(staleness::names_in(statement).iter().sorted()) {
        String::new()
    } else {
        staleness::list(&names)
    }
}

/// The vault may be shared, so it holds short quotes only.
const QUOTE_BYTES: usize = 400;
/// Fewer letters than this can be found in almost any turn, and so show nothing.
const FEWEST_LETTERS: usize = 6;

/// What a claim may rest on.
#[cfg_attr(test, derive(Default))]
pub struct Record<'a> {
    pub feedstock: &'a str,
    pub user: &'a str,
    /// If so, `user` is no evidence of what a person said.
    pub is_headless: bool,
    pub assistant: &'a str,
    /// The turn as the model saw it, for its failures and commits.
    pub shown: Option<&'a Turn>,
    pub files: &'a [String],
    /// Files under this folder are named relative to it.
    pub top: Option<&'a Path>,
}

impl Record<'_> {
    /// The text of an Evidence section, or nothing if nobody said `quote`.
    fn evidence(&self, quote: &str, kind: &str) -> Option<String> {
        let asker = if self.is_headless { "the caller of a headless run" } else { "the user" };
        let failures = self.shown.iter().flat_map(|turn| &turn.failures);
        let by_agent =
            failures.clone().flat_map(|it| chain!([&it.call], &it.remarks, &it.next_command));
        let by_agent = by_agent.chain(self.shown.iter().flat_map(|turn| &turn.commits));
        let speakers = chain!(
            [(asker, self.user), ("the agent", self.assistant)],
            by_agent.map(|said| ("the agent", said.as_str())),
            failures.map(|it| ("the output of a failed call", it.error.as_str())),
        );
        let mut speakers = speakers.take(if kind == PREFERENCE { 1 } else { usize::MAX });
        let (speaker, _) = speakers.find(|(_, said)| is_quote_of(said, quote))?;

        let quote = one_line(quote);
        let quote = cut_end(&quote, QUOTE_BYTES);
        let files = edited_files::list(self.files, self.top);
        Some(format!("> {quote}\n\nSaid by {speaker} in [[{}]].{files}", self.feedstock))
    }
}

/// Spacing aside, `said` must contain `quote`. A short one must be all that was said, as "yes" may be.
fn is_quote_of(said: &str, quote: &str) -> bool {
    let [said, quote] = [said, quote].map(|text| text.split_whitespace().collect::<String>());
    let is_telling = letters(&quote) >= FEWEST_LETTERS.min(letters(&said));
    !quote.is_empty() && is_telling && said.contains(&quote)
}

/// Counts letters and digits. Those of three bytes or more, as in CJK, say more and count twice.
fn letters(text: &str) -> usize {
    text.chars().filter(|it| it.is_alphanumeric()).map(|it| it.len_utf8().div_ceil(2)).sum()
}

#[cfg(test)]
mod tests {

    use super::*;
    use crate::knowledge::note::{ClaimType, Scope};

    fn masters() -> Masters {
        let decision = ClaimType { name: "decision".into(), scope: Scope::default() };
        let mut masters = Masters::default();
        masters.types.insert(decision.name.clone(), decision);
        masters
    }

    #[test]
    fn unknown_types_are_dropped() {
        let types = |names: &[&str]| {
            let types = names.iter().map(|&name| name.to_owned()).collect();
            let answers = [Drafted { id: "t1".into(), summary: "Chose tabs.".into(), types }];
            draft(&answers, "t1", &masters()).ok().map(|draft| draft.types)
        };
        assert_eq!(types(&["rule", "decision", "decision"]).unwrap(), ["decision"]);
        assert!(types(&["rule"]).unwrap().is_empty());
    }

    #[test]
    fn a_model_cannot_invent_a_subject() {
        let record = Record { feedstock: "fs-1", user: "Use tabs.", ..Record::default() };
        let answer = Extracted {
            turn: "t1".into(),
            r#type: "decision".into(),
            subject: Some("../elsewhere".into()),
            statement: "Tabs are used.".into(),
            quote: "Use tabs.".into(),
            ..Extracted::default()
        };
        let claim = claim(&answer, &record, Some("app"), &masters(), Time::UNIX_EPOCH).unwrap();
        assert_eq!(claim.subject.as_deref(), Some("app"));
    }

    #[test]
    fn a_short_quote_counts_only_as_the_whole_message() {
        let (english, japanese) = ("Yes... Use tabs here.", "はい、タブを使う。");
        for (said, quote) in [
            (english, "Use tabs"),
            (japanese, "タブを使う"),
            ("Yes!", "Yes"),
            ("はい。", "はい"),
            ("👍", "👍"),
        ] {
            assert!(is_quote_of(said, quote), "{quote}");
        }
        for (said, quote) in [
            (english, "e"),
            (english, "Yes..."),
            (english, "..."),
            (japanese, "タブ"),
            ("Yes", "e"),
        ] {
            assert!(!is_quote_of(said, quote), "{quote}");
        }
    }

    #[test]
    fn a_quote_must_have_been_said_but_may_be_spaced_differently() {
        let files = ["/app/src/money.rs".to_owned()];
        let (user, assistant) = ("Store money\nas  cents.", "Done.");
        let record = Record {
            feedstock: "fs-1",
            user,
            assistant,
            files: &files,
            top: Some(Path::new("/app")),
            ..Record::default()
        };
        assert_eq!(
            record.evidence("money as cents", PREFERENCE).unwrap(),
            "> money as cents\n\nSaid by the user in [[fs-1]]. Files edited:\n\n- `src/money.rs`"
        );
        assert!(record.evidence("Done", "decision").unwrap().contains("the agent"));
        assert_eq!(record.evidence("Done", PREFERENCE), None);
        for unsaid in ["money as euros", "cents. Done.", " "] {
            assert_eq!(record.evidence(unsaid, "decision"), None);
        }
    }

    #[test]
    fn names_are_listed_only_where_the_model_corrects_the_statement() {
        let listed = |names: &[&str]| {
            let names = names.iter().map(|&name| name.to_owned()).collect_vec();
            rests_on(Some(&names), "Run bin/setup.sh before the deploy target.")
        };
        assert_eq!(listed(&["`bin/setup.sh`", "made/up.rs"]), "");
        assert_eq!(listed(&["deploy"]), "- `deploy`");
        assert_eq!(listed(&[]), staleness::list(&[]));
    }
}
