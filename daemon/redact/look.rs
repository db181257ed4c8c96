//! What a value looks like, whatever name it is given to.

use std::sync::LazyLock;

use regex::Regex;

/// Base64 has slashes too, but seldom starts like a folder, and has no extension.
pub fn is_a_path(value: &str) -> bool {
    static PATH: LazyLock<Regex> = LazyLock::new(|| {
        ascii(
            r"^(?:(?:~|\.\.?|\$[A-Z_]+|/Users|/[a-z]+)(?:/|$)|[A-Z]:\\|[\w.-]*(?:/[\w.@-]+)+\.[a-z][a-z0-9]{0,4}(?::\d+)*$|[\w.-]+\.(?:pem|p12|json)$)",
        )
    });
    PATH.is_match(value)
}

/// A commit, a SHA-256 or a UUID. Many keys are 32 hex digits, so those do not count.
pub fn is_an_id(value: &str) -> bool {
    let is_uuid = value.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    value.chars().all(|c| c.is_ascii_hexdigit() || c == '-')
        && (is_uuid || matches!(value.len(), 7..=12 | 40 | 64))
}

/// Has a long stretch that mixes letters and digits, which dates, versions and slugs lack.
pub fn is_random(value: &str) -> bool {
    value.split(['-', '_', '.', ':', '/', ' ']).any(|stretch| {
        stretch.len() >= 8 && has_a_digit(stretch) && stretch.contains(char::is_alphabetic)
    })
}

pub fn has_a_digit(value: &str) -> bool {
    value.contains(|c: char| c.is_ascii_digit())
}

/// An operator, a flag, a literal, a module path, a call, an index or a generic type. `after` is
/// the text that follows, where a bracket may close.
pub fn is_syntax(value: &str, after: &str) -> bool {
    static PLAIN: LazyLock<Regex> = LazyLock::new(|| {
        ascii(
            r"^(?:[=:]|--|\$?[A-Za-z_][\w.]*(?:::|->)|(?:Uint|Int|Float)\d+Array|(?i:true|false|none|null|undefined)$)",
        )
    });
    static CALL: LazyLock<Regex> = LazyLock::new(|| {
        ascii(r"^[&*!]*(?:[A-Za-z_.]*|[a-z_][a-z0-9_]*|[A-Za-z_]\w*(?:\.\w+)+)!?[(\[<{]")
    });
    PLAIN.is_match(value)
        || CALL.find(value).is_some_and(|call| {
            let (opening, inside) = (call.as_str(), &value[call.end()..]);
            inside.is_empty() || is_closed(opening, inside.chars().chain(after.chars()))
        })
}

/// Code closes a bracket on its line, or breaks the line after a comma. A password does neither.
fn is_closed(opening: &str, rest: impl Iterator<Item = char>) -> bool {
    let closing = match opening.chars().next_back() {
        Some('(') => ')',
        Some('[') => ']',
        Some('<') => '>',
        _ => '}',
    };
    let mut line = rest.take_while(|c| !matches!(c, '\r' | '\n')).peekable();
    while let Some(c) = line.next() {
        match line.peek() {
            None => return c == closing || matches!(c, ',' | '(' | '[' | '{'),
            Some(next) if c == closing && !next.is_alphanumeric() => return true,
            Some(_) => {}
        }
    }
    false
}

/// A variable or a field: `token`, `config2.token`, `&self.token`.
pub fn is_an_identifier(value: &str) -> bool {
    static IDENTIFIER: LazyLock<Regex> =
        LazyLock::new(|| ascii(r"^[&*]?(?:[A-Za-z_]+\d*[?!]?\.)*[A-Za-z_]+$"));
    IDENTIFIER.is_match(value)
}

/// Words joined as a programmer joins them: `current_lexeme`, `CryptoKeyPair`.
pub fn is_a_compound(value: &str) -> bool {
    static COMPOUND: LazyLock<Regex> =
        LazyLock::new(|| ascii(r"^[A-Z]?[a-z]+(?:[A-Z_][a-z]{2,})+$"));
    COMPOUND.is_match(value)
}

/// `input` for `user_input` and `form.input`, and `Input` for `userInput`.
pub fn last_word(identifier: &str) -> &str {
    let part = identifier.rsplit(['_', '.']).next().unwrap_or_default();
    let hump = part.rfind(char::is_uppercase).filter(|_| part.ends_with(char::is_lowercase));
    &part[hump.unwrap_or(0)..]
}

fn ascii(pattern: &str) -> Regex {
    Regex::new(&format!("(?-u){pattern}")).expect("a valid pattern")
}
