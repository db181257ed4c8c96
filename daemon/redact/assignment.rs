//! Reads a name such as `password`, a sign and a value. [`Given`] judges what was read.

use std::{ops::Range, sync::LazyLock};

use regex::{Captures, Regex};

use super::{
    given::{Given, Sign},
    name::{self, Kind},
};

/// How many bytes on either side are judged, so that one long line takes no quadratic time.
const CONTEXT: usize = 500;

/// Each form of a value has one group, for what stands inside its quotes.
const QUOTED: &[&str] = &[
    r#""""((?s:.*?))""""#,
    r"'''((?s:.*?))'''",
    r#""((?:\\.|[^"\n])*)""#,
    r"'((?:\\.|[^'\n])*)'",
    // In pasted JSON the quotes are escaped, and a quote between them is escaped twice.
    r#"\\"((?:\\\\\\.|.)*?)\\""#,
    r"\\'(.*?)\\'",
    r##"#+"(.*?)"#"##,
    r"`([^`\n]*)`",
    r"“([^”\n]*)”",
];

/// What an unquoted value is made of. At a script without spaces, the sentence goes on.
const BARE: &str = r"!#-&(-_a-~\u{A1}-\u{52F}€";

/// Kept out of the rules' patterns, where it would multiply the states of their set.
static VALUE: LazyLock<Regex> = LazyLock::new(|| {
    let quoted = format!("(?:[bru]|br|rb|@)?(?:{})", QUOTED.join("|"));
    // The next argument, or an escaped line break, is no part of it.
    let bare = format!(r"(?<bare>[{BARE}]+?)(?:[,&;][a-z_]*=|\\n|[^{BARE}]|$)");
    Regex::new(&format!("^(?:{quoted}|{bare})")).expect("a valid pattern")
});

/// `password = `, `"password": ` and the like, up to where the value starts.
pub fn with_a_sign() -> String {
    let signs = [
        // Kubernetes and others list a variable's name and value as two fields.
        r#"(?<field>,?[ \t\r\n]+"?value"?:)"#,
        r"(?<code>: *&?[A-Za-z]+ +=|[ \t]*(?::=|=>|\?=))",
        r"(?<below>:[ \t]*(?:[|>]-?)?\r?\n)",
        r"(?<colon>[ \t]*:)",
        r"(?<equals>[ \t]+=|=[ \t])",
        "=",
    ];
    format!(
        r#"(?<name>{})(?<closing>[\\"'`*\]]*)(?:{})\**[ \t]*"#,
        name::pattern(),
        signs.join("|")
    )
}

/// `--password `, `ENV PASSWORD ` and `aws_secret_access_key `, up to where the value starts.
pub fn with_a_space() -> String {
    format!(
        r"(?:(?<flag>--[a-z-]*)|(?<field>ENV [A-Z0-9_]*)|(?<space>_))(?<name>{})[ \t]+",
        name::pattern()
    )
}

/// Judges the value that follows a match of [`with_a_sign`] or [`with_a_space`] in `whole`.
pub fn secret(found: &Captures, whole: &str) -> Option<Range<usize>> {
    let telling = found.name("name")?;
    let before = whole[..telling.start()]
        .trim_end_matches(|c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'));
    let name = &whole[before.len()..telling.end()];
    let (range, is_quoted) = value(whole, found.get_match().end())?;
    let sign = sign(found);
    let given = Given {
        kind: kind(name, sign)?,
        is_upper_case: !telling.as_str().contains(char::is_lowercase),
        sign,
        is_quoted,
        value: &whole[range.clone()],
        before: &before[before.floor_char_boundary(before.len().saturating_sub(CONTEXT))..],
        after: &whole[range.end..whole.floor_char_boundary(range.end + CONTEXT)],
    };
    given.is_secret().then_some(range)
}

fn sign(found: &Captures) -> Sign {
    let is_json = found.name("closing").is_some_and(|it| it.as_str().contains('"'));
    [
        ("field", Sign::Setting),
        ("code", Sign::Code),
        ("below", if is_json { Sign::Code } else { Sign::Space }),
        ("colon", Sign::Colon),
        ("equals", Sign::Equals),
        ("flag", Sign::Code),
        ("space", Sign::Space),
    ]
    .into_iter()
    .find_map(|(group, sign)| found.name(group).map(|_| sign))
    .unwrap_or(Sign::Setting)
}

/// What a name says of its value when this sign joins them.
fn kind(name: &str, sign: Sign) -> Option<Kind> {
    match (name::kind(name)?, sign) {
        // A test runner's verdict.
        (_, Sign::Colon) if name == "PASS" => None,
        (_, Sign::Space) => Some(Kind::Doubtful),
        (Kind::Abbreviation, _) if sign == Sign::Setting || !name.contains(char::is_lowercase) => {
            Some(Kind::Password)
        }
        (kind, _) => Some(kind),
    }
}

/// The value that starts at `start`, and whether it is quoted.
fn value(whole: &str, start: usize) -> Option<(Range<usize>, bool)> {
    let found = VALUE.captures(&whole[start..])?;
    let group = found.iter().skip(1).flatten().next()?;
    let (start, text) = (start + group.start(), group.as_str());
    if found.name("bare").is_some() {
        let text = text.trim_end_matches([',', ';', ':', '.', ')', ']', '}']);
        return Some((start..start + text.len(), false));
    }
    (!is_between_strings(text)).then(|| (start..start + text.len(), true))
}

/// In `ask("Password: ") + ask("Name: ")`, the quote after the name closes a string.
fn is_between_strings(text: &str) -> bool {
    text.starts_with([' ', '\t', ')', ',', ';', '+'])
        && (text.contains([' ', '\t']) || text.ends_with(['(', '[', '{', ',', ':', '+']))
}
