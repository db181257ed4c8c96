//! Secrets that a pattern alone can find, by their own form or by their place.

use std::ops::Range;

use regex::Captures;

use super::Rule;

/// Keys that announce themselves.
const KEYS: &[&str] = &[
    r"sk-(?:ant|proj|svcacct|admin|or)-[A-Za-z0-9_-]{16,}",
    r"sk-[A-Za-z0-9]{20,}",
    r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}",
    r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_[A-Za-z0-9_]{22,}|glpat-[A-Za-z0-9_-]{20,}",
    r"(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{10,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}",
    r"AIza[A-Za-z0-9_-]{30,}|ya29\.[A-Za-z0-9_-]{20,}",
    r"(?:(?:npm|hf|gsk|r8|sbp|lin_api|do[opr]_v1|shp(?:at|ca|pa|ss))_|xai-|pplx-)[A-Za-z0-9]{30,}",
    r"(?:GOCSPX-|tskey-|hvs\.|AGE-SECRET-KEY-1)[A-Za-z0-9_-]{24,}",
    r"pypi-AgE[A-Za-z0-9_-]{30,}|SG\.[A-Za-z0-9_-]{16,}\.[A-Za-z0-9_-]{16,}",
    r"eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*\.[A-Za-z0-9_-]*",
];

/// Where a key may start. An ASCII word boundary, unlike the Unicode one, also holds after CJK
/// text. A key can also follow an escaped line break, a URL escape or a colour code.
const BEFORE_KEY: &str = r"(?:(?-u:\b)|_|\\[nrt]|%[0-9A-Fa-f]{2}|\[[0-9;]*[mK])";

/// Secrets that their place gives away: a cue, and the pattern. Only the `secret` group goes.
const PLACES: &[(&str, &str)] = &[
    (r"hooks\.slack", r"hooks\.slack\.com/services/(?<secret>[A-Za-z0-9/]{20,})"),
    ("/webhooks/", r"discord(?:app)?\.com/api/webhooks/[0-9]+/(?<secret>[A-Za-z0-9_-]{20,})"),
    (
        "(?:sig|Signature)=",
        r"[?&](?:sig|X-Amz-Signature|X-Goog-Signature)=(?<secret>[A-Za-z0-9%+/=]{16,})",
    ),
    // Some APIs take their key as the path.
    ("/v[0-9]/", r"/v[0-9]/(?<secret>[A-Za-z0-9]{32,40})(?:[^A-Za-z0-9/._-]|$)"),
    // A token in the user's place.
    ("://[A-Za-z0-9_-]{24}", r"https?://(?<secret>[A-Za-z0-9_-]{24,})(?::x-oauth-basic|:)?@"),
    (
        "(?i-u:authorization)",
        r#"(?i-u:authorization)["']?\s*[:=]\s*["']?(?:(?i-u:bearer|basic|token|api-?key) (?<secret>[A-Za-z0-9._~+/=-]{8,})|(?:[A-Za-z-]+ )?(?<bare>[A-Za-z0-9._~+/=-]{20,}))"#,
    ),
    ("Bearer ", r"Bearer (?<secret>[A-Za-z0-9._~+/=-]{20,})"),
    ("(?i-u:cookie)", r#"(?i-u:cookie)["']?: ["']?(?<secret>[A-Za-z0-9_.-]+=[^\r\n"']{8,})"#),
    ("sshpass", r#"sshpass -p ?["']?(?<secret>[^\s"']+)"#),
    (
        "(?i-u:password|by) '",
        r"(?:PASSWORD|(?i-u:with password|identified by)) '(?<secret>[^'\n]+)'",
    ),
    (
        r"(?:auth=|Auth|\.login)\(",
        r#"(?:auth=|Auth|\.login)\(["'][^"'\n]+["'], ?["'](?<secret>[^"'\n]+)["']\)"#,
    ),
    (r"@tcp\(", r#":(?<secret>[^\s:"']+)@tcp\("#),
    ("jdbc:oracle", r"jdbc:oracle:[a-z]+:[A-Za-z0-9_]+/(?<secret>[^\s@]+)@"),
    (
        "sudo -S|chpasswd",
        r#"echo ["']?(?:[a-z]+:)?(?<secret>[^\s"']+)["']? ?\| ?(?:sudo -S|(?:sudo )?chpasswd)"#,
    ),
    // A variable's default.
    (
        r"(?:env|environ\.get|ENV\.fetch)\(",
        r#"(?:env|environ\.get|ENV\.fetch)\(["'][A-Z_]*(?:SECRET|PASSWORD|TOKEN|SECRET_KEY|API_KEY)["'], ?["'](?<secret>[^"'\n]+)["']"#,
    ),
    (
        "(?:word|phrase) is ",
        r#"(?i-u:pass(?:word|phrase)) is (?:'(?<secret>[^'\n]+)'|"(?<bare>[^"\n]+)")"#,
    ),
    (
        "(?i-u:app password)",
        r"(?i-u:app password)(?::| is)? (?<secret>[a-z]{4} [a-z]{4} [a-z]{4} [a-z]{4})(?-u:\b)",
    ),
    ("PIN", r"(?-u:\b)PIN(?: code)?(?::| is) (?<secret>[0-9]{4,8})(?-u:\b)"),
    ("assword>", r"<[Pp]assword>(?<secret>[^<\n]+)</[Pp]assword>"),
    ("machine ", r"machine [!-~]+[ \t\r\n]+login [!-~]+[ \t\r\n]+password (?<secret>\S+)"),
];

/// Programs that take a password, and the option that holds it.
const COMMANDS: &[(&str, &str)] = &[
    ("curl", r#"(?:-[A-Za-z]*u|--user)[ =]?["']?[^\s:"']+:"#),
    ("mysql|mysqldump|mariadb|7z", r#"-p["']?"#),
    ("(?:docker|podman|az|oc|registry) login|mongo(?:sh|dump|restore)", r#"-p ?["']?"#),
    ("redis-cli", r#"-a ["']?"#),
    ("sqlcmd|unzip|mosquitto_[ps]ub", r#"-P ?["']?"#),
    ("ldap(?:search|add|modify)", r#"-w ["']?"#),
    ("htpasswd", r#"-[a-zA-Z]*b[a-zA-Z]* [^\s-]\S* \S+ ["']?"#),
];

pub fn rules() -> impl Iterator<Item = Rule> {
    let keys = KEYS.join("|");
    let keys = Rule::new(&keys, format!("{BEFORE_KEY}(?<secret>{keys})"), secret);
    let places = PLACES.iter().map(|&(cue, place)| Rule::new(cue, place.into(), secret));
    let commands = COMMANDS
        .iter()
        .map(|(program, option)| Rule::new(program, command(program, option), secret));
    let private_key = Rule::new("PRIVATE KEY", private_key(), secret);
    let url = Rule::new(r"(?-u)://[!-.0-9;-~]*:", URL.into(), url_password);
    [private_key].into_iter().chain(places).chain(commands).chain([keys, url])
}

fn secret(found: &Captures, _: &str) -> Option<Range<usize>> {
    found.name("secret").or(found.name("bare")).map(|secret| secret.range())
}

/// A command ends with its line, unless a backslash continues it.
fn command(program: &str, option: &str) -> String {
    let continuation = r"\\\r?\n";
    let (space, arguments) =
        (format!(r"(?:[ \t]|{continuation})"), format!(r"(?:[^\n|;]|{continuation})*?"));
    format!(r#"(?:{program})(?:{space}{arguments})??{space}{option}(?<secret>[^\s"'`-][^\s"'`]*)"#)
}

/// A key that was pasted without its last line ends where its headers and Base64 do. The first line
/// alone is no secret.
fn private_key() -> String {
    let label = "[A-Z ]*PRIVATE KEY[A-Z ]*-----";
    let line_break = r"(?:(?:[\r\n]|\\+[rn])[ \t]*)+";
    let header = r"(?:Proc-Type|DEK-Info|Version|Comment): [ -\[\]-~]*";
    let base64 = "[A-Za-z0-9+/=]";
    let cut_short = format!("(?:{base64}|{line_break}(?:{header}|{base64}))+");
    format!("(?<secret>-----BEGIN {label}(?:(?s:.*?)-----END {label}|{cut_short}))")
}

/// People paste passwords unescaped, so a user may hold `@`, and a password `@` or `/`.
const URL: &str = r#"://(?<user>[^\s/:"\[]*):(?<value>[^\s@"]+(?:@[^\s/@"]+)*)@"#;

/// Tells `scheme://user:password@host` from `scheme://host:port/path@more`.
fn url_password(found: &Captures, whole: &str) -> Option<Range<usize>> {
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
