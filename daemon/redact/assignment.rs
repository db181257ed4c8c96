//! Values given to a name such as `password`. Prose and code do that too, so each one is judged.

use std::{ops::Range, sync::LazyLock};

use regex::{Captures, Regex};

use super::plain_word::{Given, Sign, names_a_secret};

/// `max_tokens` and `token_count` do not end in any of these.
const NAME: &str = r"(?i-u:passw(?:or)?d|passphrase|secret|token|secret_key_base|(?:api|access|secret|private|auth|account)[ _-]?key)";

/// An unquoted value. It ends at a script without spaces, since there the sentence goes on.
const BARE_VALUE: &str = r"[!#-&(-_a-~\u{A1}-\u{52F}€]+";

/// A path says where a secret is kept. Base64 can start with a slash too, but not like this.
const PATH_STARTS: &[&str] = &[
    "~", ".", "..", "/home", "/Users", "/root", "/etc", "/run", "/var", "/tmp", "/usr", "/opt",
    "/srv", "/mnt",
];

/// A call, an index, a path, a type or a constant.
static CODE: LazyLock<Regex> = LazyLock::new(|| {
    let word = "[A-Za-z_][A-Za-z0-9_]*";
    Regex::new(&format!(
        r"^(?:[&*!]*[A-Za-z_.]*[(\[<{{]|{word}(?:::|->)|{word}(?:\.{word})+(?:$|\()|(?:Uint|Int|Float)[0-9]+Array|(?i-u:true|false|none|null|undefined)$)"
    ))
    .expect("a valid pattern")
});

pub fn pattern() -> String {
    let name = format!("(?<name>{NAME}|[A-Z]_(?:PASS|PWD)|;(?:Pwd|PWD))|(?<key>[A-Z]_KEY)");
    let operator = r#"[\\"'`*\]]*(?:: *&?[A-Za-z]+ *=| *:=| *=>| *[:=])\**[ \t]*"#;
    // Quoted text that starts with a bracket or a space stands between two strings, not inside one.
    let quoted = |quote| format!(r"\\?{quote}[^{quote}\s),;+][^{quote}\n]*{quote}");
    let value = format!("{}|{}|{}|{BARE_VALUE}", quoted('"'), quoted('\''), quoted('`'));
    format!("(?:(?:{name})(?<operator>{operator})|(?:--[a-z-]*|[a-z]_){NAME} )(?<value>{value})")
}

/// Judges a match of [`pattern`] in `whole`.
pub fn secret(found: &Captures, whole: &str) -> Option<Range<usize>> {
    let value = found.name("value")?;
    let quoted = inside_quotes(value.as_str());
    let (is_quoted, range) = (quoted.is_some(), quoted.unwrap_or_else(|| bare(value.as_str())));
    let range = value.start() + range.start..value.start() + range.end;
    let text = whole.get(range.clone())?;
    let has_digit = text.contains(|c: char| c.is_ascii_digit());
    let [name, operator] =
        ["name", "operator"].map(|group| found.name(group).map(|it| it.as_str()));
    let is_secret = match name.zip(operator) {
        _ if is_a_path(text) => false,
        // `SORT_KEY` is no secret, so a key of unknown kind must look like one.
        _ if found.name("key").is_some() => {
            has_digit && text.len() >= 12 && (is_quoted || !CODE.is_match(text))
        }
        Some(_) if is_quoted => true,
        Some((name, "=")) if name.contains("PASS") && is_a_shell_password(text) => true,
        _ if names_a_secret(text) || text.starts_with('-') || CODE.is_match(text) => false,
        Some((name, operator)) if operator == "=" || name == name.to_ascii_uppercase() => {
            text.len() >= 4
        }
        _ if has_digit && text.len() >= 6 => true,
        Some((name, operator)) => sign(operator).is_some_and(|sign| {
            Given { name, sign, word: text, after: &whole[range.end..] }.is_secret()
        }),
        None => false,
    };
    is_secret.then_some(range)
}

/// Returns nothing for the operators that only code has, such as `:=`.
fn sign(operator: &str) -> Option<Sign> {
    match operator.trim_matches(|c: char| c.is_whitespace() || c == '*') {
        "=" => Some(Sign::Equals),
        ":" => Some(Sign::Colon),
        _ => None,
    }
}

fn is_a_path(text: &str) -> bool {
    PATH_STARTS.iter().any(|start| text.strip_prefix(start).is_some_and(|it| it.starts_with('/')))
}

/// In a shell or an `.env` file, dots and brackets are part of a password and no sign of code.
fn is_a_shell_password(text: &str) -> bool {
    let is_variable = match text.rsplit_once('.') {
        Some((_, field)) => names_a_secret(field),
        None => names_a_secret(text) && !text.contains(char::is_lowercase),
    };
    text.len() >= 6
        && text.starts_with(char::is_alphanumeric)
        && !text.ends_with(['(', '['])
        && !is_variable
}

/// What stands between a value's quotes, which in pasted JSON are escaped.
fn inside_quotes(value: &str) -> Option<Range<usize>> {
    let escape = usize::from(value.starts_with('\\'));
    let closing = value[escape..].starts_with(['"', '\'', '`']).then(|| value.len() - 1)?;
    Some(escape + 1..closing - usize::from(escape == 1 && value[..closing].ends_with('\\')))
}

/// An unquoted value without the punctuation that follows it.
fn bare(value: &str) -> Range<usize> {
    // The next argument, or an escaped line break, is no part of it.
    let next_argument = value.match_indices([',', '&', ';']).map(|(at, _)| at).find(|&at| {
        value[at + 1..]
            .trim_start_matches(|c: char| c.is_ascii_lowercase() || c == '_')
            .starts_with('=')
    });
    let end = next_argument.into_iter().chain(value.find("\\n")).min().unwrap_or(value.len());
    0..value[..end].trim_end_matches([',', ';', '.', ')', ']', '}']).len()
}
