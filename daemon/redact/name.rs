//! The names that secrets go by, and how much each says of its value.

use std::sync::LazyLock;

use regex::Regex;

const PASSWORDS: &str = "passw(?:or)?d|passphrase";
/// These count only as whole words, unlike `bypass` or `OLDPWD`.
const ABBREVIATIONS: &str = "pass|pwd?";
/// The word in other languages. It is matched without regard to the case of ASCII letters.
const FOREIGN_PASSWORDS: &str = "passwort|kennwort|wachtwoord|mot de passe|contraseña|senha|hasło\
    |пароль|Пароль|パスワード|密码|密碼|비밀번호";
const SECRETS: &str =
    "secret|(?:api|access|secret|private|auth|account|encryption|signing|master)[ _-]?key";

/// Endings that only tell one secret from another, as in `API_KEY_2`.
const VARIANTS: &str = "[0-9]+|base|dev|live|local|new|old|prod|production|staging|test";
/// Endings of names that are about a secret, and keys that unlock nothing.
const HARMLESS: &str = "_(?:arn|file|hash|id|name|path|sha[0-9]*|ur[il])\
    |(?:cache|idempotency|object|partition|primary|public|sort)_key";

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Password,
    /// `pass` is also what tests and compilers do, and `pwd` is a command.
    Abbreviation,
    Secret,
    /// Lexers, language models and design systems have tokens too.
    Token,
    /// `STRIPE_KEY` and `TOKEN_GITHUB` may hold a secret, while `MENU_KEY` and `TOKEN_TTL` do not.
    Doubtful,
}

/// Matches from the telling word of a name to the name's end. `max_tokens` has no such word.
pub fn pattern() -> String {
    format!(
        "(?:(?i-u:{FOREIGN_PASSWORDS}|{PASSWORDS}|{ABBREVIATIONS}|{SECRETS}|token)|_KEY)\
        (?:[_0-9][A-Za-z0-9_]*)?"
    )
}

/// Returns nothing for a name that holds no secret.
pub fn kind(name: &str) -> Option<Kind> {
    static ENDING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(
            "(?i-u)(?:(?<password>{FOREIGN_PASSWORDS}|{PASSWORDS})|(?<secret>{SECRETS})\
            |(?<token>token)|(?<harmless>{HARMLESS})\
            |(?:^|[_.-])(?<abbreviation>{ABBREVIATIONS}))(?:_?(?:{VARIANTS}))*$"
        ))
        .expect("a valid pattern")
    });
    let Some(found) = ENDING.captures(name) else { return Some(Kind::Doubtful) };
    [
        ("password", Kind::Password),
        ("abbreviation", Kind::Abbreviation),
        ("secret", Kind::Secret),
        ("token", Kind::Token),
    ]
    .into_iter()
    .find_map(|(group, kind)| found.name(group).map(|_| kind))
}

/// `db_password` and `newToken` are variables that hold a secret, but `supersecret` is a password.
pub fn is_a_variable(identifier: &str) -> bool {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!("(?i-u)(?:{PASSWORDS}|{SECRETS}|token)$")).expect("a valid pattern")
    });
    WORD.find(identifier).is_some_and(|word| {
        let start = &identifier[..word.start()];
        let is_a_hump =
            start.ends_with(char::is_lowercase) && word.as_str().starts_with(char::is_uppercase);
        is_a_hump || !start.ends_with(char::is_alphabetic)
    })
}

pub fn is_a_password(word: &str) -> bool {
    matches!(kind(word), Some(Kind::Password | Kind::Abbreviation))
}

pub fn has_a_foreign_password(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    FOREIGN_PASSWORDS.split('|').any(|word| text.contains(word))
}
