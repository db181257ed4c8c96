//! What a value looks like, whatever name it is given to.

use std::sync::LazyLock;

use regex::Regex;

use super::is_among;

/// For each letter, those that commonly follow it in English words and in identifiers.
const FOLLOWERS: [&str; 26] = [
    "bcdfgiklmnprstuvwxy",
    "aeijlorsuy",
    "acehiklorstuy",
    "abdegilorsuy",
    "abcdefgilmnpqrstvwxy",
    "aefilortu",
    "aeghilnorsu",
    "aeiortu",
    "abcdefgklmnoprstvxz",
    "aeosu",
    "eins",
    "adefilostuvy",
    "abdeilmopsu",
    "acdefgiklnopstuvy",
    "abcdfgiklmnoprstuvwx",
    "aehiloprstu",
    "lu",
    "acdegiklmnorstuvy",
    "acehikopqstuwy",
    "acehiloprstuwxy",
    "abcdefgilmnprst",
    "aeio",
    "aehinors",
    "aceimpt",
    "enpst",
    "ei",
];
/// Words that are followed by a number, mostly the names of algorithms and standards.
const STANDARDS: &str = "aes argon auth base blake bcrypt chacha crc ed es float hs http int ipv \
    iso issue md oauth pbkdf pkcs rfc rs rsa sha ssl tls uint utf win";
const PLACEHOLDERS: &str = "changeme dummy example fake here mock placeholder redacted replace \
    sample test todo xxx your";
/// Longer than this, a random string is embedded data.
const LONGEST_KEY: usize = 200;
const SHORTEST_RANDOM: usize = 10;
const SHORTEST_DIGEST: usize = 16;
/// What passwords have, and names do not.
const SYMBOLS: [char; 8] = ['!', '#', '$', '%', '^', '&', '*', '@'];

/// What a value may be, from the likeliest secret to the least likely.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Look {
    /// Letters of both cases in no words, or all that a password rule asks for: `Xk9mQ2vLp7w4`,
    /// `Tr0ub4dor&3`.
    Secret,
    /// Random in one case, or hex digits: a key, or just as well a checksum.
    Digest,
    /// A whole commit hash, a SHA-256 or a UUID.
    Id,
    /// `Summer2024`, or letters that could also be a terse name in code.
    Password,
    /// A word and a number: `hunter2`.
    WeakPassword,
}

/// Returns nothing for words, numbers, paths and code.
pub fn of(value: &str) -> Option<Look> {
    let repeats_a_symbol = || SYMBOLS.iter().any(|&symbol| value.matches(symbol).count() > 3);
    (value.len() <= LONGEST_KEY).then_some(())?;
    classify(value).filter(|_| !is_an_address(value) && !repeats_a_symbol())
}

fn classify(value: &str) -> Option<Look> {
    // A key may have a prefix such as `acme_live_`, so a long part is judged alone.
    let longest = value.split(['-', '_', '.']).max_by_key(|part| part.len())?;
    let part = if longest.len() < SHORTEST_DIGEST { value } else { longest };
    let count = |class: fn(&u8) -> bool| part.bytes().filter(class).count();
    let (small, capitals) = (count(u8::is_ascii_lowercase), count(u8::is_ascii_uppercase));
    let digits = count(u8::is_ascii_digit);
    let hex = part.strip_prefix("0x").unwrap_or(part);
    if hex.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-') {
        let look = if is_an_id(hex) { Look::Id } else { Look::Digest };
        return (hex.len() > SHORTEST_DIGEST && small + capitals > 0).then_some(look);
    }
    let is_in_one_piece = longest.split('/').any(|it| it.len() >= SHORTEST_RANDOM);
    let is_jumbled = is_in_one_piece && wordiness(part) < 0.75 && !part.starts_with("0x");
    let has_both_cases = small > 0 && capitals > 0;
    let has_symbols = part.trim_start_matches(['&', '*', '!']).contains(SYMBOLS);
    let humps = humps(part.as_bytes());
    let is_made_up = digits > 0 && is_made_up(value);
    let is_random = is_jumbled && (digits > 0 || has_symbols || (humps >= 4 && part.len() >= 16));
    // The other symbols are also operators and escapes.
    let is_strong = is_made_up && value.contains(['!', '#', '$', '&', '@']) && value.len() >= 9;
    if has_both_cases && (is_random || is_strong) && digits * 3 < part.len() * 2 {
        Some(Look::Secret)
    } else if is_jumbled && digits > 0 && part.len() >= SHORTEST_DIGEST {
        Some(Look::Digest)
    } else if (is_jumbled && has_both_cases)
        || (is_in_one_piece && humps >= 2 && digits > 0 && wordiness(part) < 1.5)
        || (is_made_up && value.len() >= 8 && (has_both_cases || has_symbols || is_jumbled))
    {
        Some(Look::Password)
    } else {
        is_made_up.then_some(Look::WeakPassword)
    }
}

/// Rises with the length of the runs that read as part of a word. Random text is mostly under 0.5,
/// and names in code are mostly over 1.
fn wordiness(text: &str) -> f32 {
    let goes_on = |&one: &u8, &next: &u8| {
        let followers = FOLLOWERS.get(usize::from(one.to_ascii_lowercase().wrapping_sub(b'a')));
        followers.is_some_and(|it| it.as_bytes().contains(&next.to_ascii_lowercase()))
            && !is_a_hump(one, next)
    };
    let weight = |run: &[u8]| {
        // Of `ABCde`, no more than `Cde` is a word.
        let capitals = run.iter().take_while(|it| it.is_ascii_uppercase()).count();
        let length = capitals.max(run.len() + 1 - capitals.max(1));
        length * length.saturating_sub(2)
    };
    text.as_bytes().chunk_by(goes_on).map(weight).sum::<usize>() as f32 / text.len().max(1) as f32
}

/// Unlike a name in code, a password ends in a number or a symbol, or has them in place of letters.
fn is_made_up(value: &str) -> bool {
    let is_letter = |c: char| c.is_ascii_alphabetic();
    let is_technical = value.contains('/')
        || value.starts_with(|c: char| !c.is_ascii_alphanumeric())
        || value.matches(['-', '_', '.']).count() > 1;
    let is_disguised = |pair: &[u8]| pair[0].is_ascii_digit() && pair[1].is_ascii_lowercase();
    !is_technical
        && value.matches(is_letter).count() >= 4
        && (!value.ends_with(is_letter) || value.as_bytes().windows(2).any(is_disguised))
        && !words(value).any(|word| is_among(word, STANDARDS))
}

/// A path, a URL's path, a file name, a host or a field. Base64 has slashes too, but no words.
fn is_an_address(value: &str) -> bool {
    let is_a_word = |part: &str| part.len() >= 3 && is_small(part) && wordiness(part) >= 1.0;
    let extension = value.rsplit_once('.').map(|(_, extension)| extension);
    is_a_path(value)
        || value.starts_with("//")
        || (value.contains('/') && value.split(['/', '.']).any(is_a_word))
        || extension.is_some_and(|it| it.len() <= 5 && is_small(it))
}

fn is_small(text: &str) -> bool {
    text.starts_with(char::is_lowercase) && !text.contains(char::is_uppercase)
}

pub fn is_a_host(text: &str) -> bool {
    let host = text.split('/').next().unwrap_or_default();
    let is_name = is_small(host) && (host.contains('.') || !has_a_digit(host));
    host.len() >= 2 && (is_name || host.contains('.') && !host.contains(char::is_alphabetic))
}

pub fn has_a_word(text: &str) -> bool {
    wordiness(text) > 0.0
}

pub fn humps(text: &[u8]) -> usize {
    text.windows(2).filter(|pair| is_a_hump(pair[0], pair[1])).count()
}

pub fn is_a_hump(one: u8, next: u8) -> bool {
    one.is_ascii_lowercase() & next.is_ascii_uppercase()
}

/// The ASCII words of a text, with identifiers split into theirs.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c: char| !c.is_ascii_alphabetic());
        let goes_on = |&one: &u8, &next: &u8| next.is_ascii_alphabetic() && !is_a_hump(one, next);
        let word;
        (word, rest) = rest.split_at(rest.as_bytes().chunk_by(goes_on).next()?.len());
        Some(word)
    })
}

/// Whether a value reads as words, with at most a number among them.
pub fn is_wordy(value: &str) -> bool {
    !is_random(value) && wordiness(value) >= 0.75
}

/// What stands where a secret would: a variable, a template's field, a mask, or `your-key-here`.
pub fn is_a_placeholder(value: &str) -> bool {
    static FIELD: LazyLock<Regex> = LazyLock::new(|| {
        let starts = r"\[REDACTED|\{\{|[$#]\{|\$\(|[\w-]*(?:\.\.\.|\*\*\*)";
        let wholes =
            r"[<\[{][A-Za-z_ /|.:-]+[>\]}]?|%\(?[A-Za-z_)]+%?|\$[A-Z_]+|\$[a-z_]+|[\w-]*[xX]{4}";
        ascii(&format!("^(?:{starts}|(?:{wholes})$)"))
    });
    FIELD.is_match(value)
        || value.ends_with('…')
        || is_among(value, "pass password secret token")
        || (!has_a_digit(value) && words(value).any(|word| is_among(word, PLACEHOLDERS)))
}

/// A count, a price, a duration or a version, such as `4096`, `0.000015`, `120ms` or `^9.0.2`.
pub fn is_a_quantity(value: &str) -> bool {
    static QUANTITY: LazyLock<Regex> = LazyLock::new(|| {
        ascii(
            r"^(?:[\^~<>=v$-]*\d[\d_,]{0,9}(?:\.\d+)*(?:e-?\d+)?[A-Za-z%]{0,3}|0x[[:xdigit:]]{1,16})(?:[iuf]\d+)?$",
        )
    });
    QUANTITY.is_match(value)
}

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
