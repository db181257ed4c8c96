//! Tells `scheme://user:password@host` from `scheme://host:port/path@more`.

use std::ops::Range;

use regex::Captures;

/// People paste passwords unescaped, so a user may hold `@`, and a password `@` or `/`.
pub const PATTERN: &str = r#"://(?<user>[^\s/:"\[]*):(?<value>[^\s@"]+(?:@[^\s/@"]+)*)@"#;

/// Judges a match of [`PATTERN`] in `whole`.
pub fn secret(found: &Captures, whole: &str) -> Option<Range<usize>> {
    let (user, value) = (&found["user"], found.name("value")?);
    let (scheme, password) = (&whole[..found.get_match().start()], value.as_str());

    let after_digits = password.trim_start_matches(|c: char| c.is_ascii_digit());
    let may_be_a_port =
        after_digits.len() < password.len() && after_digits.starts_with(['/', '?', ',', '\'', ')']);
    let may_be_a_host = user.contains('.')
        || user == "localhost"
        || ["http", "https", "ws", "wss"].iter().any(|web| scheme.ends_with(web));
    let has_a_query = password.contains('?') && password.contains('=');
    // As in `ssh://git@host:team/app@v1` and `oci://host:tag/app@sha256:…`.
    let is_a_revision = password.contains('/')
        && (user.starts_with("git@") || whole[value.end()..].starts_with("@sha256:"));

    let is_an_address = is_a_revision || (may_be_a_port && (may_be_a_host || has_a_query));
    (!is_an_address).then(|| value.range())
}
