//! Which skills a message shows to be in use. The rules are ag-ledger's, quirks included.

use std::{collections::BTreeSet, fs, path::PathBuf, sync::LazyLock};

use itertools::Itertools;
use regex::Regex;
use serde::{Deserialize, Serialize};

const SEPARATORS: [char; 3] = ['-', '_', '.'];

/// Each finds a name, which counts if it is exactly a skill's.
static MENTIONS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    [
        r"`\$?(NAME)",
        r"(?:^|[^A-Za-z0-9_.-])\$(NAME)",
        r"/(?:active|drafts)/(NAME)(?:/|$)",
        r#""(?:invoked_)?skill"\s*:\s*"(NAME)""#,
    ]
    .map(|pattern| {
        Regex::new(&pattern.replace("NAME", "[A-Za-z0-9][A-Za-z0-9_.-]*")).expect("a valid pattern")
    })
});

static VERB: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\b(?:using|use|running|run|invoking|invoke)\s+(the\s+)?")
        .expect("a valid pattern")
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Invocation {
    pub skills: Vec<String>,
    pub trigger: Trigger,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Trigger {
    CatalogOnly,
    RequiredByRepo,
    Explicit,
    Implicit,
}

impl Trigger {
    pub fn name(self) -> &'static str {
        match self {
            Self::CatalogOnly => "catalog-only",
            Self::RequiredByRepo => "required-by-repo",
            Self::Explicit => "explicit",
            Self::Implicit => "implicit",
        }
    }

    fn of(text: &str) -> Self {
        let lower = text.to_lowercase();
        if text.starts_with("# AGENTS.md instructions") || text.starts_with("<skill>") {
            Self::CatalogOnly
        } else if lower.contains("required") && lower.contains("skill") {
            Self::RequiredByRepo
        } else if ["using", "running", "invoke", "$", "/active/"]
            .iter()
            .any(|sign| lower.contains(sign))
        {
            Self::Explicit
        } else {
            Self::Implicit
        }
    }
}

/// The names of the installed skills.
#[derive(Default)]
pub struct Skills(pub BTreeSet<String>);

impl Skills {
    /// A skill is a folder that holds a `SKILL.md`. This blocks.
    pub fn under(folders: &[PathBuf]) -> Self {
        let entries = folders.iter().flat_map(fs::read_dir).flatten().flatten();
        let skills = entries.filter(|entry| entry.path().join("SKILL.md").is_file());
        Self(skills.filter_map(|entry| entry.file_name().into_string().ok()).collect())
    }

    pub fn detect(&self, text: &str) -> Option<Invocation> {
        if self.0.is_empty() {
            return None;
        }
        let mentions =
            MENTIONS.iter().flat_map(|pattern| pattern.captures_iter(text)).filter_map(|found| {
                let name = found.get(1)?;
                Some((name.start(), self.0.get(name.as_str())?))
            });
        let commands = VERB.captures_iter(text).flat_map(|found| {
            let verb = found.get_match();
            // "the" may also be the first word of a name.
            let starts = [found.get(1).map_or(verb.end(), |article| article.start()), verb.end()];
            let named = move |skill: &&String| {
                starts.iter().any(|&start| starts_with_name(&text[start..], skill))
            };
            self.0.iter().filter(named).map(move |skill| (verb.start(), skill))
        });
        let skills = mentions
            .chain(commands)
            .sorted()
            .map(|(_, skill)| skill.clone())
            .unique()
            .collect_vec();
        (!skills.is_empty()).then(|| Invocation { skills, trigger: Trigger::of(text) })
    }
}

/// Matches a name loosely: in any case, and with any separators or spaces between its words.
fn starts_with_name(text: &str, name: &str) -> bool {
    let mut rest = text.strip_prefix('$').unwrap_or(text);
    for (index, word) in name.split(SEPARATORS).filter(|word| !word.is_empty()).enumerate() {
        if index > 0 {
            let after =
                rest.trim_start_matches(|c: char| c.is_whitespace() || SEPARATORS.contains(&c));
            if after.len() == rest.len() {
                return false;
            }
            rest = after;
        }
        match rest.split_at_checked(word.len()) {
            Some((start, after)) if start.eq_ignore_ascii_case(word) => rest = after,
            _ => return false,
        }
    }
    !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rule_finds_what_ag_ledger_finds() {
        let skills = Skills(["lint", "dev.review", "ag-ledger"].map(String::from).into());
        for (text, names, trigger) in [
            ("Using dev review, then `lint", "dev.review lint", "explicit"),
            ("`ag-ledger sync` is required by the skill", "ag-ledger", "required-by-repo"),
            ("RUN the lint-all job", "lint", "implicit"),
            ("see /drafts/lint", "lint", "implicit"),
            (r#"{"skill" : "lint"} is causing it"#, "lint", "explicit"),
            ("<skill> $lint", "lint", "catalog-only"),
            ("Next is $lint. Or a$lint, `Lint`, rerun lint, run linter, use devreview", "", ""),
        ] {
            let found =
                skills.detect(text).map(|found| (found.skills.join(" "), found.trigger.name()));
            assert_eq!(found.unwrap_or_default(), (names.to_owned(), trigger), "{text}");
        }
    }
}
