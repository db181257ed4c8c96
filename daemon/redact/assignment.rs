//! Values given to a name such as `password`. Prose and code do that too, so each one is judged.

use std::{ops::Range, sync::LazyLock};

use regex::{Captures, Regex};

/// `max_tokens` and `token_count` do not end in any of these.
const NAME: &str = r"(?i-u:passw(?:or)?d|passphrase|secret|token|secret_key_base|(?:api|access|secret|private|auth|account)[ _-]?key)";

/// An unquoted value. It ends at a script without spaces, since there the sentence goes on.
const BARE_VALUE: &str = r"[!#-&(-_a-~\u{A1}-\u{52F}€]+";

/// A path says where a secret is kept. Base64 can start with a slash too, but not like this.
static PATH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:~|\.\.?|/(?:home|Users|root|etc|run|var|tmp|usr|opt|srv|mnt))/")
        .expect("a valid pattern")
});

/// A call, an index, a path, a type or a constant.
static CODE: LazyLock<Regex> = LazyLock::new(|| {
    let word = "[A-Za-z_][A-Za-z0-9_]*";
    Regex::new(&format!(
        r"^(?:[&*!]*[A-Za-z_.]*[(\[<{{]|{word}(?:::|->)|{word}(?:\.{word})+(?:$|\()|(?:Uint|Int|Float)[0-9]+Array|(?i-u:true|false|none|null|undefined)$)"
    ))
    .expect("a valid pattern")
});

static SECRET_NAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!("^[A-Za-z_]*{NAME}$")).expect("a valid pattern"));

pub fn pattern() -> String {
    let name = format!("(?<name>{NAME}|[A-Z]_(?:PASS|PWD)|;(?:Pwd|PWD))|(?<key>[A-Z]_KEY)");
    let operator = r#"[\\"'`*\]]*(?:: *&?[A-Za-z]+ *=| *:=| *=>| *[:=])\**[ \t]*"#;
    // Quoted text that starts with a bracket or a space stands between two strings, not inside one.
    let quoted = |quote| format!(r"\\?{quote}[^{quote}\s),;+][^{quote}\n]*{quote}");
    let value = format!("{}|{}|{}|{BARE_VALUE}", quoted('"'), quoted('\''), quoted('`'));
    format!("(?:(?:{name})(?<operator>{operator})|(?:--[a-z-]*|[a-z]_){NAME} )(?<value>{value})")
}

pub fn secret(found: &Captures) -> Option<Range<usize>> {
    let value = found.name("value")?;
    let (quoted, range) = unwrap(value.as_str());
    let text = value.as_str().get(range.clone())?;
    let has_digit = text.contains(|c: char| c.is_ascii_digit());
    let name = found.name("name").map(|name| name.as_str());
    let is_secret = match (name, found.name("operator")) {
        _ if PATH.is_match(text) => false,
        // `SORT_KEY` is no secret, so a key of unknown kind must look like one.
        _ if found.name("key").is_some() => {
            has_digit && text.len() >= 12 && (quoted || !CODE.is_match(text))
        }
        (_, Some(_)) if quoted => true,
        (Some(name), Some(operator))
            if name.contains("PASS") && operator.as_str() == "=" && may_be_a_password(text) =>
        {
            true
        }
        _ if CODE.is_match(text) || SECRET_NAME.is_match(text) || text.starts_with('-') => false,
        (Some(name), Some(operator))
            if operator.as_str() == "=" || name == name.to_ascii_uppercase() =>
        {
            text.len() >= 4
        }
        _ => has_digit && text.len() >= 6,
    };
    is_secret.then(|| value.start() + range.start..value.start() + range.end)
}

/// In a shell or an `.env` file, dots and brackets are part of a password and no sign of code.
fn may_be_a_password(text: &str) -> bool {
    text.len() >= 6
        && text.starts_with(char::is_alphanumeric)
        && !text.ends_with(['(', '['])
        && !text.rsplit('.').next().is_some_and(|field| SECRET_NAME.is_match(field))
}

/// Whether a value is quoted, and its range without quotes or the punctuation that follows it.
fn unwrap(value: &str) -> (bool, Range<usize>) {
    let escaped = usize::from(value.starts_with('\\'));
    if value[escaped..].starts_with(['"', '\'', '`']) {
        return (
            true,
            escaped + 1
                ..value.len()
                    - 1
                    - usize::from(escaped == 1 && value[..value.len() - 1].ends_with('\\')),
        );
    }
    // The next argument, or an escaped line break, is no part of it.
    let next_argument = value.match_indices([',', '&', ';']).map(|(at, _)| at).find(|&at| {
        value[at + 1..]
            .trim_start_matches(|c: char| c.is_ascii_lowercase() || c == '_')
            .starts_with('=')
    });
    let end = next_argument.into_iter().chain(value.find("\\n")).min().unwrap_or(value.len());
    (false, 0..value[..end].trim_end_matches([',', ';', '.', ')', ']', '}']).len())
}
