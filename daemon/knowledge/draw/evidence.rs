//! Finds a claim's quote in its turn. A model can invent a claim, but not this. Pure.

use std::path::Path;

use itertools::Itertools;
use stillroom::text::{cut_end, one_line};

/// The vault may be shared, so it holds short quotes only.
const QUOTE_BYTES: usize = 400;
const MOST_FILES: usize = 20;

/// What a claim may rest on.
pub struct Record<'a> {
    pub feedstock: &'a str,
    pub user: &'a str,
    pub assistant: &'a str,
    pub files: &'a [String],
    /// Files under this folder are named relative to it.
    pub top: Option<&'a Path>,
}

impl Record<'_> {
    /// The text of an Evidence section, or nothing if nobody said `quote`.
    pub fn evidence(&self, quote: &str) -> Option<String> {
        let squeeze = |text: &str| text.split_whitespace().collect::<String>();
        let wanted = Some(squeeze(quote)).filter(|wanted| !wanted.is_empty())?;
        let speakers = [("the user", self.user), ("the agent", self.assistant)];
        let (speaker, _) =
            speakers.into_iter().find(|(_, said)| squeeze(said).contains(&wanted))?;

        let quote = one_line(quote);
        let source = format!(
            "> {}\n\nSaid by {speaker} in [[{}]].",
            cut_end(&quote, QUOTE_BYTES),
            self.feedstock
        );
        if self.files.is_empty() {
            return Some(source);
        }
        let item = |file: &String| {
            let relative =
                self.top.and_then(|top| Path::new(file).strip_prefix(top).ok()?.to_str());
            format!("- `{}`", relative.unwrap_or(file).replace(char::is_control, " "))
        };
        Some(format!(
            "{source} Files edited:\n\n{}",
            self.files.iter().take(MOST_FILES).map(item).join("\n")
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
        };
        assert_eq!(
            record.evidence("money as cents").unwrap(),
            "> money as cents\n\nSaid by the user in [[fs-1]]. Files edited:\n\n- `src/money.rs`"
        );
        assert!(record.evidence("Done").unwrap().contains("the agent"));
        for unsaid in ["money as euros", "cents. Done.", " "] {
            assert_eq!(record.evidence(unsaid), None);
        }
    }
}
