//! Checks what a model said of a turn before any of it is kept. Pure.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use stillroom::{
    text::{cut_end, one_line},
    time::Time,
};

use super::evidence::Record;
use crate::{
    knowledge::{
        note::{Claim, Sections},
        vault::Masters,
    },
    model::tasks::{Drafted, Extracted},
};

const SUMMARY_BYTES: usize = 1_000;

pub struct Draft {
    pub summary: String,
    /// Sorted. With none, the turn settled nothing.
    pub types: Vec<String>,
}

pub fn draft(answers: &[Drafted], alias: &str, masters: &Masters) -> Result<Draft> {
    let answer =
        answers.iter().find(|it| it.id.trim() == alias).context("the model left this turn out")?;
    let summary = cut_end(&one_line(&answer.summary), SUMMARY_BYTES).into_owned();
    ensure!(!summary.is_empty(), "the model gave no summary");
    let known = answer.types.iter().filter(|name| masters.types.contains_key(*name));
    let types = known.cloned().sorted().dedup().collect_vec();
    // Without a type the turn would be closed for good, although the model saw something in it.
    ensure!(types.is_empty() == answer.types.is_empty(), "the model named only unknown types");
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
    let sections = Sections {
        statement: Some(answer.statement.trim()).filter(|statement| !statement.is_empty())?,
        rationale: answer.rationale.as_deref().unwrap_or_default(),
        evidence: &record.evidence(&answer.quote)?,
    };
    Some(Claim::new(record.feedstock, &kind.name, named.or(subject), sections.render(), now))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::knowledge::note::{ClaimType, Scope};

    fn masters() -> Masters {
        let decision = ClaimType { name: "decision".into(), scope: Scope::default() };
        Masters { types: [(decision.name.clone(), decision)].into(), ..Masters::default() }
    }

    #[test]
    fn unknown_types_are_dropped_but_never_taken_for_none() {
        let types = |names: &[&str]| {
            let types = names.iter().map(|&name| name.to_owned()).collect();
            let answers = [Drafted { id: "t1".into(), summary: "Chose tabs.".into(), types }];
            draft(&answers, "t1", &masters()).ok().map(|draft| draft.types)
        };
        assert_eq!(types(&["rule", "decision", "decision"]).unwrap(), ["decision"]);
        assert_eq!(types(&["rule"]), None);
    }

    #[test]
    fn a_model_cannot_invent_a_subject() {
        let record = Record {
            feedstock: "fs-1",
            user: "Use tabs.",
            is_headless: false,
            assistant: "",
            files: &[],
            top: None,
        };
        let answer = Extracted {
            turn: "t1".into(),
            r#type: "decision".into(),
            subject: Some("../elsewhere".into()),
            statement: "Tabs are used.".into(),
            rationale: None,
            quote: "Use tabs.".into(),
        };
        let claim = claim(&answer, &record, Some("app"), &masters(), Time::UNIX_EPOCH).unwrap();
        assert_eq!(claim.subject.as_deref(), Some("app"));
    }
}
