//! What a person needs in order to judge one claim: where it was said, and what it would replace.

use std::{mem, ops::Range, path::PathBuf};

use anyhow::Result;
use itertools::Itertools;
use stillroom::{
    agents::Agent,
    text::{cut_end, cut_middle, one_line},
    time::Time,
};

use crate::{
    knowledge::{Claim, ClaimFile, Knowledge, claims::edited_files},
    store::{history::turns, knowledge::vault as sql},
};

/// A claim that was said again and again shows only this many of its turns.
const MAX_SOURCES: usize = 5;

pub struct Dossier {
    pub filed: ClaimFile,
    pub sources: Vec<Source>,
    pub files: Vec<String>,
    pub missing_names: Vec<String>,
    pub replaced: Vec<ClaimFile>,
}

pub struct Source {
    pub turn: String,
    pub origin: Option<(Agent, Time)>,
    pub speeches: Vec<Speech>,
    pub is_log_gone: bool,
}

impl Knowledge {
    /// Answers from the index as it stands, since this is asked for at every move of a cursor.
    pub async fn dossier(&self, id: &str, cwd: Option<PathBuf>) -> Result<Dossier> {
        let filed = ClaimFile::try_from(sql::claim(&self.store, id).await?)?;
        let replaced = self.known(&filed.claim.supersedes).await?;
        let mut sources = Vec::new();
        for citation in citations(&filed.claim).into_iter().take(MAX_SOURCES) {
            let turn =
                turns::by_ids(&self.store, std::slice::from_ref(&citation.turn)).await?.pop();
            let logged = turn.as_ref().filter(|turn| turn.role.is_some());
            let messages = logged.into_iter().flat_map(|turn| {
                let asked = [&turn.prompt].into_iter().chain(&turn.inputs).map(|it| (true, &**it));
                asked.chain(turn.answer.as_deref().map(|it| (false, it)))
            });
            sources.push(Source {
                speeches: citation.within(messages),
                is_log_gone: logged.is_none(),
                origin: turn.as_ref().map(|turn| (turn.agent, turn.at)),
                turn: citation.turn,
            });
        }
        let files =
            edited_files::read(filed.claim.sections().evidence).map(str::to_owned).collect();
        let missing_names = self.missing_names(std::slice::from_ref(&filed), cwd).await?.remove(0);
        Ok(Dossier { filed, sources, files, missing_names, replaced })
    }
}

/// So little comes before a quote that it is in sight on a small screen.
const BYTES_BEFORE: usize = 160;
const BYTES_AFTER: usize = 400;
/// Of a message without the quote.
const OTHER_BYTES: usize = 300;

/// A turn that a claim's evidence names.
#[derive(Debug, PartialEq)]
pub struct Citation {
    pub turn: String,
    /// Empty for a claim that was remembered, or that knowbrew drew.
    quote: String,
    by_user: bool,
}

/// One message, in three parts that read on. With no quote in it, all is in `before`.
#[derive(Debug, Default, PartialEq)]
pub struct Speech {
    pub by_user: bool,
    pub before: String,
    pub quote: String,
    pub after: String,
}

/// Each quote with the turn that is named after it. With no quote, the turn that began the claim.
pub fn citations(claim: &Claim) -> Vec<Citation> {
    let origin = claim.established_by.iter().chain(&claim.feedstocks).next();
    let (mut found, mut quote) = (Vec::new(), String::new());
    for line in claim.sections().evidence.lines() {
        if let Some(quoted) = line.strip_prefix('>') {
            quote = one_line(&format!("{quote} {quoted}"));
        } else if let Some((lead, rest)) = line.split_once("[[")
            && let Some((turn, _)) = rest.split_once("]]")
        {
            let (quote, by_user) = (mem::take(&mut quote), !lead.contains("the agent"));
            found.push(Citation { turn: turn.to_owned(), quote, by_user });
        }
    }
    if found.is_empty() || !quote.is_empty() {
        found.extend(origin.map(|turn| Citation { turn: turn.clone(), quote, by_user: true }));
    }
    found
}

impl Citation {
    /// Abridges a turn's messages, each with whether the user said it, around the quote.
    /// A quote that none of them holds stands alone, before them.
    pub fn within<'a>(&self, messages: impl Iterator<Item = (bool, &'a str)>) -> Vec<Speech> {
        let mut is_found = self.quote.is_empty();
        let mut speeches = Vec::new();
        for (by_user, text) in messages {
            let text = one_line(text);
            let is_candidate = !is_found && by_user == self.by_user;
            speeches.push(match is_candidate.then(|| locate(&self.quote, &text)).flatten() {
                Some(range) => {
                    is_found = true;
                    Speech::around(by_user, &text, range)
                }
                None => {
                    let before = one_line(&cut_middle(&text, OTHER_BYTES));
                    Speech { by_user, before, ..Speech::default() }
                }
            });
        }
        if !is_found {
            let (by_user, quote) = (self.by_user, self.quote.clone());
            speeches.insert(0, Speech { by_user, quote, ..Speech::default() });
        }
        speeches
    }
}

impl Speech {
    fn around(by_user: bool, text: &str, quote: Range<usize>) -> Self {
        let start = text.ceil_char_boundary(quote.start.saturating_sub(BYTES_BEFORE));
        let ellipsis = if start > 0 { "…" } else { "" };
        Self {
            by_user,
            before: format!("{ellipsis}{}", &text[start..quote.start]),
            after: cut_end(&text[quote.end..], BYTES_AFTER).into_owned(),
            quote: text[quote].to_owned(),
        }
    }
}

/// Where `text` says `quote`, spacing aside, as draw checked it. A long quote was cut short.
fn locate(quote: &str, text: &str) -> Option<Range<usize>> {
    let letters = quote.trim_end_matches('…').split_whitespace().collect::<String>();
    let solid = text.split_whitespace().collect::<String>();
    let skipped = solid[..solid.find(&letters)?].chars().count();
    let places = text.char_indices().filter(|(_, letter)| !letter.is_whitespace());
    let places = places.skip(skipped).take(letters.chars().count());
    let ((start, _), (end, last)) = places.minmax().into_option()?;
    Some(start..end + last.len_utf8())
}

#[cfg(test)]
mod tests {

    use super::*;
    use crate::knowledge::{Status, note::Sections};

    fn cited(evidence: &str) -> Vec<Citation> {
        let body = Sections { statement: "x", evidence, ..Sections::default() }.render();
        citations(&Claim { body, ..Claim::example("a", Status::Pending, "x") })
    }

    fn shown(citation: &Citation, messages: &[(bool, &str)]) -> Vec<String> {
        let speeches = citation.within(messages.iter().copied());
        speeches.iter().map(|it| format!("{}[{}]{}", it.before, it.quote, it.after)).collect()
    }

    #[test]
    fn a_quote_is_found_in_its_speakers_words_however_it_is_spaced_or_cut() {
        let evidence = "> as cents\n\nSaid by the user in [[fs-1]]. Files edited:\n\n- `a`\n\n\
                        > 金額は 整数…\n\nSaid by the agent in [[fs-2]].";
        let [first, second] = &cited(evidence)[..] else { panic!() };
        let turn =
            [(true, "Store\nmoney as  cents. 金額は整数"), (false, "はい、金額は整数で持つ。")];
        assert_eq!(shown(first, &turn)[0], "Store money [as cents]. 金額は整数");
        assert_eq!(shown(second, &turn)[1], "はい、[金額は整数]で持つ。");
        assert_eq!(shown(first, &[]), ["[as cents]"]);

        let long = format!("{} as cents", "金".repeat(500));
        assert!(shown(first, &[(true, &long)])[0].starts_with(&format!("…{} [", "金".repeat(53))));
    }

    #[test]
    fn a_claim_without_evidence_cites_the_turn_that_began_it() {
        let [only] = &cited("")[..] else { panic!() };
        assert_eq!(
            (&*only.turn, shown(only, &[(true, "Hello")])),
            ("fs-a", vec!["Hello[]".into()])
        );
    }
}
