//! Removes secrets from text. Everything taken from a log passes through here before it is kept.

use std::{borrow::Cow, sync::LazyLock};

use regex::{Captures, Regex, RegexSet};

const MARK: &str = "[REDACTED]";

/// The name of a setting that holds a secret. `max_tokens` and `token_count` are not such names.
macro_rules! secret_name {
    () => {
        r"(?i-u:passw(?:or)?d|passphrase|secret|token|(?:api|access|secret|private|auth|account)[_-]?key|secret_key_base|_pass|_pwd)"
    };
}

/// Where a rule has a `secret` group, only that group goes. `\<` stands for an ASCII word boundary,
/// which unlike the Unicode one also holds between a key and the CJK text that touches it.
const RULES: &[&str] = &[
    r"(?is)<private>.*?(?:</private>|\z)",
    r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:.*?-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----|[A-Za-z0-9+/=\r\n]*)",
    r"\<sk-(?:ant|proj|svcacct|admin|or)-[A-Za-z0-9_-]{16,}",
    r"\<sk-[A-Za-z0-9]{20,}",
    r"\<(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}",
    r"\<(?:gh[pousr]_[A-Za-z0-9]{20,}|github_pat_[A-Za-z0-9_]{22,}|glpat-[A-Za-z0-9_-]{20,})",
    r"\<(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{10,}",
    r"hooks\.slack\.com/services/(?<secret>[A-Za-z0-9/]{20,})",
    r"\<(?:AKIA|ASIA)[A-Z0-9]{16}\<",
    r"\<(?:AIza[A-Za-z0-9_-]{30,}|ya29\.[A-Za-z0-9_-]{20,})",
    r"\<(?:(?:npm|hf|gsk)_|xai-)[A-Za-z0-9]{30,}",
    r"\<(?:pypi-AgE[A-Za-z0-9_-]{30,}|SG\.[A-Za-z0-9_-]{16,}\.[A-Za-z0-9_-]{16,})",
    r"\<eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*",
    r"://[^\s/:@]*:(?<secret>[^\s/]+)@",
    r#"(?i-u:authorization)["']?\s*[:=]\s*["']?(?i-u:bearer|basic|token) (?<secret>[A-Za-z0-9._~+/=-]{8,})"#,
    r"\<Bearer (?<secret>[A-Za-z0-9._~+/=-]{20,})",
    concat!(secret_name!(), r#"\\?["']?[ \t]*[:=]>?[ \t]*\\?"(?<secret>[^"\n]*[^"\n\\])\\?""#),
    concat!(secret_name!(), r#"["']?[ \t]*[:=]>?[ \t]*'(?<secret>[^'\n]+)'"#),
    concat!(
        secret_name!(),
        r#"=(?<secret>[!#-%*+\-./0-9:?-Z^_a-z~][!#-%*+\-./0-9:=?-Z^_a-z~]{3,})(?:[^(!#-%*+\-./0-9:=?-Z^_a-z~]|\z)"#
    ),
    // With a colon or spaces this is often prose or code, so the value must hold a digit.
    concat!(secret_name!(), r#"[ \t]*[:=][ \t]*(?<guess>[!#-%*+\-./0-9=?-Z^_a-z~]{6,})"#),
    concat!(
        r"--[a-z-]*",
        secret_name!(),
        r#" (?<guess>[!#-%*+./0-9=?-Z^_a-z~][!#-%*+\-./0-9=?-Z^_a-z~]{5,})"#
    ),
];

struct Rules {
    any: RegexSet,
    each: Vec<Regex>,
}

static COMPILED: LazyLock<Rules> = LazyLock::new(|| {
    let patterns: Vec<_> = RULES.iter().map(|rule| rule.replace(r"\<", r"(?-u:\b)")).collect();
    Rules {
        any: RegexSet::new(&patterns).expect("the rules are valid"),
        each: patterns.iter().map(|rule| Regex::new(rule).expect("the rules are valid")).collect(),
    }
});

/// Replaces each secret with a fixed mark.
pub fn redact(text: &str) -> Cow<'_, str> {
    let mut result = Cow::Borrowed(text);
    for rule in COMPILED.any.matches(text) {
        result = COMPILED.each[rule].replace_all(&result, replacement).into_owned().into();
    }
    result
}

fn replacement(found: &Captures) -> String {
    let whole = found.get_match();
    let guess = found.name("guess");
    let secret = found.name("secret").or(guess).unwrap_or(whole);
    let looks_like_a_word =
        guess.is_some() && !secret.as_str().contains(|c: char| c.is_ascii_digit());
    if looks_like_a_word || names_a_variable(secret.as_str()) {
        return whole.as_str().to_owned();
    }
    let (before, after) = (secret.start() - whole.start(), secret.end() - whole.start());
    format!("{}{MARK}{}", &whole.as_str()[..before], &whole.as_str()[after..])
}

/// `$TOKEN` and `${TOKEN}` say where a secret is, not what it is.
fn names_a_variable(value: &str) -> bool {
    value.strip_prefix('$').is_some_and(|name| {
        name.starts_with(['{', '(']) || name.chars().all(|c| c.is_ascii_uppercase() || c == '_')
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_removed_wherever_they_stand() {
        let filler = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8";
        let prefixes = [
            "sk-ant-api03-",
            "sk-proj-",
            "sk-",
            "sk_live_",
            "ghp_",
            "github_pat_",
            "xoxb-",
            "AIza",
            "hf_",
        ];
        for prefix in prefixes {
            assert_eq!(
                redact(&format!("鍵は{prefix}{filler}です")),
                "鍵は[REDACTED]です",
                "{prefix}"
            );
        }
    }

    #[test]
    fn only_the_secret_part_goes() {
        for (text, kept) in [
            ("postgres://app:p@ss@db/app", "postgres://app:[REDACTED]@db/app"),
            ("DB_PASSWORD=hunter two", "DB_PASSWORD=[REDACTED] two"),
            ("password: hunter22 please", "password: [REDACTED] please"),
            (r#"{"api_key": "two words"}"#, r#"{"api_key": "[REDACTED]"}"#),
            (
                "curl -H 'Authorization: Bearer abcdefgh1'",
                "curl -H 'Authorization: Bearer [REDACTED]'",
            ),
            ("login --password s3cret99 --yes", "login --password [REDACTED] --yes"),
            ("a <private>b\nc</private> d", "a [REDACTED] d"),
            ("x eyJhbGciOiJIUzI1.eyJzdWIiOiIxMjM0.c2lnbmF0dXJl y", "x [REDACTED] y"),
            (
                "-----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY----- ok",
                "[REDACTED] ok",
            ),
        ] {
            assert_eq!(redact(text), kept);
            assert_eq!(redact(kept), kept, "redacting twice changes nothing");
        }
    }

    #[test]
    fn ordinary_technical_text_stays() {
        for text in [
            "commit 15f19883c6c128f471ac11e88c274124f7666437 in f5abe3f2-13c5-414d-83eb-daefe962b69c",
            "/home/dev/task-management-system-for-teams/src/token.rs",
            "max_tokens=200000 and let token = lexer.next();",
            "The password: whatever the user typed. export TOKEN=$GITHUB_TOKEN",
            "git@example.com:acme/app.git and https://example.com:8080/a@b",
            "connect(token=read_token())",
        ] {
            assert_eq!(redact(text), text);
        }
    }
}
