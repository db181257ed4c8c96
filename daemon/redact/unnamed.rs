//! Values that look like a secret, in whatever sentence, command or format they stand.
//!
//! A random string goes unless the words before it call it an id. A hex string or a weak password
//! could be many things, so it goes only if the words around it speak of secrets.

use std::{iter, ops::Range, sync::LazyLock};

use itertools::Itertools;
use regex::Regex;

use super::{
    is_among,
    look::{self, Look},
    name,
};

const SHORTEST: usize = 6;
/// How many bytes on either side of a value are read for a cue.
const CONTEXT: usize = 80;

/// What is said of a value that is no secret.
const ID_WORDS: &str = "address branch build checksum chunk class commit cursor digest etag file \
    fingerprint folder guid hash id identifier ids integrity md nonce pubkey request rev revision \
    run sample sha sig signature slug sum trace uid uuid version";
/// These count even a few words away.
const CHECKSUM_WORDS: &str = "checksum digest integrity signature sum";
/// Keys that unlock nothing.
const PLAIN_KEYS: &str =
    "build cache foreign host idempotency object partition primary pub public sort";
/// How ids start, before a `_` or a `-`.
const ID_PREFIXES: &str = "acct asst call ch chatcmpl cs cus dpl evt fc file fs ic in kn msg org pi \
    pm pr price prj prod prr prrc prrt req resp rs run ses sha1 sha256 sha384 sha512 srvtoolu sub team \
    thread tool tooluse toolu user";
const PASSWORD_WORDS: &str = "cred credential credentials creds htpasswd login passcode passphrase \
    passwd password passwords pw pwd secret";
const KEY_WORDS: &str =
    "apikey auth authorization authtoken bearer dsn key keys pat psk secrets token";
/// These may stand between a cue and its value.
const FILLERS: &str = "as be here is it now of s the this to use value was";

/// The secrets in a text, in order.
pub fn secrets(text: &str) -> Vec<Range<usize>> {
    let is_secret = |value: &Range<usize>| {
        look::of(&text[value.clone()]).is_some_and(|look| Context::of(text, value).confirms(look))
    };
    candidates(text).map(|word| value_in(text, word)).filter(is_secret).collect()
}

/// The words that have letters and a digit, or more humps than a name in camel case. This is all
/// that most text costs.
fn candidates(text: &str) -> impl Iterator<Item = Range<usize>> {
    let (bytes, mut end) = (text.as_bytes(), 0);
    let words = iter::from_fn(move || {
        let is_a_seed = |it: &[u8]| it[1].is_ascii_digit() | look::is_a_hump(it[0], it[1]);
        let seed = end + bytes[end..].windows(2).position(is_a_seed)? + 1;
        let start = seed - bytes[..seed].iter().rev().take_while(|&&it| is_in_word(it)).count();
        end = seed + bytes[seed..].iter().take_while(|&&it| is_in_word(it)).count();
        Some(start..end)
    });
    words.filter(|word| {
        let word = &bytes[word.clone()];
        word.len() >= SHORTEST
            && word.iter().any(u8::is_ascii_alphabetic)
            && (word.iter().any(u8::is_ascii_digit) || look::humps(word) * 7 >= word.len().max(14))
    })
}

fn is_in_word(byte: u8) -> bool {
    matches!(byte, b'!' | b'#'..=b'&' | b'*' | b'+' | b'-'..=b'9' | b'?'..=b'Z' | b'^' | b'_' | b'a'..=b'z' | b'~')
}

/// Narrows a word to the value in it, and widens it by Base64's padding.
fn value_in(text: &str, Range { mut start, mut end }: Range<usize>) -> Range<usize> {
    let after = &text[end..];
    let padding = after.len() - after.trim_start_matches('=').len();
    // In `value&next=1`.
    if let Some(at) = text[start..end].rfind(['&', '?']).filter(|_| padding == 1) {
        end = start + at;
    }
    // In `user/value@host`.
    if let Some((login, host)) = text[start..end].rsplit_once('@')
        && look::is_a_host(host)
    {
        end = start + login.len();
        start += login.split_once('/').map_or(0, |(user, _)| user.len() + 1);
    }
    let word = text[start..end].trim_start_matches(['*', '_']);
    start = end - word.len();
    end = start + word.trim_end_matches(['.', '?', '*', '_']).len();
    let is_padded =
        text[end..].starts_with('=') && !after[padding..].starts_with(char::is_alphanumeric);
    start..end + if is_padded && (end - start + padding).is_multiple_of(4) { padding } else { 0 }
}

fn is_cue(word: &str) -> bool {
    is_among(word, PASSWORD_WORDS) || is_among(word, KEY_WORDS)
}

/// The text around a value.
struct Context<'a> {
    before: &'a str,
    value: &'a str,
    after: &'a str,
}

impl<'a> Context<'a> {
    fn of(text: &'a str, value: &Range<usize>) -> Self {
        let from = text.ceil_char_boundary(value.start.saturating_sub(CONTEXT));
        let to = text.floor_char_boundary(value.end + CONTEXT);
        Self {
            before: &text[from..value.start],
            value: &text[value.clone()],
            after: &text[value.end..to],
        }
    }

    fn confirms(&self, look: Look) -> bool {
        let words = self.words_before();
        let nearest = || words.iter().copied().filter(|word| !is_among(word, FILLERS));
        let is_likely = match look {
            Look::Secret => true,
            Look::Digest => {
                let after = self.after.lines().take(1).flat_map(look::words).take(4);
                words.iter().copied().chain(after).any(is_cue)
                    || self.is_near_a_password(&words)
                    || self.is_an_argument(&words)
            }
            // As in `fix get_token 15f1…`, a name in code may stand before a commit by chance.
            Look::Id => nearest().next().is_some_and(|word| {
                let in_code = format!("_{} ", word.to_lowercase());
                is_cue(word) && !self.before.ends_with(&in_code)
            }),
            Look::Password => {
                nearest().take(1).any(|it| (is_cue(it) && it != "key") || name::is_a_password(it))
                    || self.is_near_a_password(&words)
            }
            Look::WeakPassword => {
                let follows_a_user = self.before.ends_with("/ ")
                    || (self.before.ends_with(':') && !self.before.ends_with(" :"));
                let stands_apart = self.before.ends_with([' ', '"', '\'', '`']);
                (stands_apart
                    && nearest().take(1).any(|it| name::is_a_password(it) && it != "pass"))
                    || self.before.ends_with("pass is ")
                    || (follows_a_user
                        && nearest()
                            .take(2)
                            .any(|it| is_among(it, PASSWORD_WORDS) || is_among(it, "auth")))
                    || name::has_a_foreign_password(self.line_before())
                    || self.after.starts_with(" is the password")
                    || (follows_a_user && self.after.starts_with('@') && !words.contains(&"mailto"))
            }
        };
        is_likely && !self.is_code() && !self.is_called_an_id(&words)
    }

    /// As in `MAILGUN=value`, `Client(id, "value")`, `-t value` and `?app=value`, where nothing on
    /// the way speaks of checksums or ids.
    fn is_an_argument(&self, words: &[&str]) -> bool {
        static PLACE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?:[A-Z]=["']?|(?:\(|\([^()]*, )b?["']| -[a-z] |[?&][a-z_]+=)$"#)
                .expect("a valid pattern")
        });
        let is_about_ids =
            |word: &&str| is_among(word, ID_WORDS) || is_among(word, "assert expect");
        self.value.len() >= 32
            && !self.value.contains('-')
            && !words.iter().any(is_about_ids)
            && PLACE.is_match(self.before)
    }

    /// Whether the value is called, declared, or part of a module path.
    fn is_code(&self) -> bool {
        let is_declared = [": ", " = ", " {"].iter().any(|it| self.after.starts_with(it));
        self.before.ends_with("::")
            // A mangled symbol in a backtrace.
            || (self.before.ends_with('_') && self.value.starts_with("ZN"))
            || (self.before.ends_with('\\') && self.value.starts_with(['x', 'u']))
            || ["(", "::"].iter().any(|it| self.after.starts_with(it))
            || (is_declared && look::has_a_word(self.value))
    }

    fn is_called_an_id(&self, words: &[&str]) -> bool {
        let prefix = self.value.split(['_', '-']).next().unwrap_or_default();
        let [last, previous] = [0, 1].map(|at| words.get(at).copied().unwrap_or_default());
        is_among(prefix, ID_PREFIXES)
            || is_among(last, ID_WORDS)
            || (words.iter().any(|it| is_among(it, CHECKSUM_WORDS)) && !words.iter().any(|it| is_cue(it)))
            || (last.eq_ignore_ascii_case("key") && is_among(previous, PLAIN_KEYS))
            // Embedded data, a Go module's checksum, a video, and the public half of an SSH key.
            || ["base64,", "h1:", "?v="].iter().any(|it| self.before.ends_with(it))
            || self.value.starts_with("AAAA")
    }

    fn is_near_a_password(&self, words: &[&str]) -> bool {
        let (before, after) = (self.line_before(), self.after.lines().next().unwrap_or_default());
        let option = before.trim_end_matches([' ', '"', '\'', '=']);
        words.iter().any(|word| is_among(word, PASSWORD_WORDS))
            || name::has_a_foreign_password(before)
            || (option.ends_with(" -p") && !option.contains("mkdir"))
            || option.ends_with("pass")
            || ["sudo -S", "passwd", "password"].iter().any(|it| after.contains(it))
            || (before.ends_with([':', '/']) && after.starts_with('@'))
    }

    /// Takes in the line above if that ends in a colon, and the value starts its own.
    fn line_before(&self) -> &'a str {
        let above = self.before.trim_end_matches([' ', '\t', '\r', '\n', '`']);
        let start = if above.ends_with(':') { above } else { self.before }.rfind('\n');
        &self.before[start.map_or(0, |at| at + 1)..]
    }

    /// The last few, the nearest first.
    fn words_before(&self) -> Vec<&'a str> {
        look::words(self.line_before()).tail(6).rev().collect()
    }
}
