//! Removes secrets from text. Everything taken from a log passes through here before it is kept.

mod assignment;
mod own;
mod plain_word;
mod private;

use std::{
    borrow::Cow,
    ops::Range,
    sync::{LazyLock, OnceLock},
};

use regex::{Captures, Regex, RegexSet};

pub use self::own::{Pattern, use_patterns};

pub const MARK: &str = "[REDACTED]";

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
    r"eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*",
];

/// Where a key may start. An ASCII word boundary, unlike the Unicode one, also holds after CJK
/// text. In pasted JSON a key can follow an escaped line break.
const BEFORE_KEY: &str = r"(?:(?-u:\b)|\\[nrt])";

/// Secrets that their surroundings give away. Only the `secret` group goes.
const PLACES: &[&str] = &[
    r"(?s)(?<secret>-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:.*?-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----|[A-Za-z0-9+/=\r\n\\]*))",
    r"hooks\.slack\.com/services/(?<secret>[A-Za-z0-9/]{20,})",
    r"discord(?:app)?\.com/api/webhooks/[0-9]+/(?<secret>[A-Za-z0-9_-]{20,})",
    r"[?&](?:sig|X-Amz-Signature|X-Goog-Signature)=(?<secret>[A-Za-z0-9%+/=]{16,})",
    // A token in the user's place.
    r"https?://(?<secret>[A-Za-z0-9_-]{24,})(?::x-oauth-basic|:)?@",
    // Digits and then a path or query are a port.
    r"://[^\s/:@]*:(?<secret>[0-9]*[^\s0-9/?@][^\s/@]*(?:/[^\s/@]*|(?:@[^\s/@]+)*)|[0-9]+)@",
    r#"(?i-u:authorization)["']?\s*[:=]\s*["']?(?:(?i-u:bearer|basic|token) (?<secret>[A-Za-z0-9._~+/=-]{8,})|(?<bare>[A-Za-z0-9._~+/=-]{20,}))"#,
    r"Bearer (?<secret>[A-Za-z0-9._~+/=-]{20,})",
    r#"Cookie: (?<secret>[A-Za-z0-9_.-]+=[^\r\n"']{8,})"#,
    r#"curl [^\n|;]*?(?:-u|--user) ?["']?[^\s:"']+:(?<secret>[^\s"']+)"#,
    r#"(?:mysql|mysqldump|mariadb) (?:[^\n|;]* )?-p["']?(?<secret>[^\s"']+)"#,
    r#"(?:sshpass|(?:docker|podman) login(?: [^\n|;]*?)?) -p ?["']?(?<secret>[^\s"']+)"#,
    r"(?:PASSWORD|IDENTIFIED BY) '(?<secret>[^'\n]+)'",
    r"<[Pp]assword>(?<secret>[^<\n]+)</[Pp]assword>",
    r"machine [!-~]+[ \t\r\n]+login [!-~]+[ \t\r\n]+password (?<secret>\S+)",
];

/// Finds the secret in a match, if it is one. It is also given the whole text.
type Judge = fn(&Captures, &str) -> Option<Range<usize>>;

struct Rules {
    /// Tells in one pass which rules a text needs. Most need none.
    any: RegexSet,
    each: Vec<Rule>,
}

struct Rule {
    pattern: String,
    /// Compiled for the first text that needs it.
    regex: OnceLock<Regex>,
    judge: Judge,
}

static RULES: LazyLock<Rules> = LazyLock::new(|| {
    let keys = format!("{BEFORE_KEY}(?<secret>{})", KEYS.join("|"));
    let certain = PLACES.iter().map(|&pattern| pattern.to_owned()).chain([keys]);
    let each: Vec<_> = certain
        .map(|pattern| Rule::new(pattern, marked))
        .chain([Rule::new(assignment::pattern(), assignment::secret)])
        .collect();
    let any = RegexSet::new(each.iter().map(|rule| &rule.pattern)).expect("the rules are valid");
    Rules { any, each }
});

/// Replaces each secret with a fixed mark.
pub fn redact(text: &str) -> Cow<'_, str> {
    let mut text = private::redact(text);
    // Unlike the list of matches, this allocates nothing.
    if RULES.any.is_match(&text) {
        for rule in RULES.any.matches(&text) {
            let secrets = RULES.each[rule].secrets(&text);
            text = hide(text, &secrets);
        }
    }
    own::redact(text)
}

/// Puts the mark in place of ranges that are in order and apart.
fn hide<'a>(text: Cow<'a, str>, secrets: &[Range<usize>]) -> Cow<'a, str> {
    if secrets.is_empty() {
        return text;
    }
    let (mut kept, mut copied_to) = (String::with_capacity(text.len()), 0);
    for secret in secrets {
        kept.extend([&text[copied_to..secret.start], MARK]);
        copied_to = secret.end;
    }
    (kept + &text[copied_to..]).into()
}

impl Rule {
    fn new(pattern: String, judge: Judge) -> Self {
        Self { pattern, regex: OnceLock::new(), judge }
    }

    fn secrets(&self, text: &str) -> Vec<Range<usize>> {
        let regex = self.regex.get_or_init(|| Regex::new(&self.pattern).expect("a valid rule"));
        let (mut secrets, mut from) = (Vec::new(), 0);
        while let Some(found) = regex.captures_at(text, from) {
            match (self.judge)(&found, text).filter(|it| !is_a_stand_in(&text[it.clone()])) {
                Some(secret) => {
                    from = secret.end;
                    secrets.push(secret);
                }
                // What looked like a value may hold the next name.
                None => from = found.name("value").map_or(found.get_match().end(), |it| it.start()),
            }
        }
        secrets
    }
}

fn marked(found: &Captures, _: &str) -> Option<Range<usize>> {
    found.name("secret").or(found.name("bare")).map(|secret| secret.range())
}

/// `$TOKEN` and `${TOKEN}` say where a secret is, not what it is.
fn is_a_stand_in(value: &str) -> bool {
    let names_a_variable = |name: &str| {
        name.starts_with(['{', '(']) || name.chars().all(|c| c.is_ascii_uppercase() || c == '_')
    };
    value.starts_with("[REDACTED") || value.strip_prefix('$').is_some_and(names_a_variable)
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
            "GOCSPX-",
            "dop_v1_",
            "shpat_",
            "AGE-SECRET-KEY-1",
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
            ("DB_PASSWORD=pässwört", "DB_PASSWORD=[REDACTED]"),
            ("DB_PASSWORD=Summer.fun", "DB_PASSWORD=[REDACTED]"),
            ("DB_PASS=ab(cdef", "DB_PASS=[REDACTED]"),
            ("https://0123456789abcdef0123456789@host/a", "https://[REDACTED]@host/a"),
            ("/blob?sig=a1B2c3D4e5F6g7H8%3D&sp=r", "/blob?sig=[REDACTED]&sp=r"),
            (r"-----BEGIN PRIVATE KEY-----\nMIIE\nvQIB and", "[REDACTED] and"),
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
    fn a_password_goes_whole_however_it_is_handed_over() {
        for form in [
            "DB_PASSWORD=@@",
            "password: `@@`",
            "**Password:** @@",
            "API key: @@",
            "const API_KEY: &str = \"@@\";",
            "password := \"@@\"",
            "os.environ[\"API_KEY\"] = '@@'",
            "OPENAI_KEY=@@",
            "curl -s -u admin:@@ host",
            "mysql -u root -p@@ app",
            "sshpass -p @@ ssh",
            "docker login -u me -p @@",
            "WITH PASSWORD '@@'",
            "aws configure set aws_secret_access_key @@",
            "Cookie: @@",
            "<password>@@</password>",
            "Server=db;Pwd=@@",
            "machine host login me password @@",
            "f(token=token,password=@@)",
        ] {
            let secret =
                if form.starts_with("Cookie") { "id=Xk9mQ2vLp7w4" } else { "Xk9(mQ2&vLp7w4" };
            assert_eq!(redact(&form.replace("@@", secret)), form.replace("@@", MARK));
        }
        assert_eq!(redact("POSTGRES_PASSWORD: correcthorse"), "POSTGRES_PASSWORD: [REDACTED]");
        assert_eq!(redact("redis://u:ab/cd9Xk@host/0"), "redis://u:[REDACTED]@host/0");
        assert_eq!(redact(r"A=1\nghp_a1B2c3D4e5F6g7H8i9J0k1"), r"A=1\n[REDACTED]");
    }

    #[test]
    fn a_password_needs_no_digit() {
        for form in [
            "password = @@",
            "set db.password = @@ in the file",
            "password: @@",
            "user: me\npassword: @@\nport: 1",
            "{ password: @@, user: me }",
            "**Password:** @@.",
            "log in with password: @@ and tell me",
            "password=@@",
            "PASSWORD=@@",
        ] {
            for secret in ["hunter", "correcthorse", "supersecret", "xKfjQwpL", "p@ss-wörd"] {
                assert_eq!(redact(&form.replace("@@", secret)), form.replace("@@", MARK));
            }
        }
        assert_eq!(redact("api_key = abcdefghijklmnop"), "api_key = [REDACTED]");
        assert_eq!(redact("DB_PASSWORD=super_secret"), "DB_PASSWORD=[REDACTED]");
    }

    #[test]
    fn code_and_prose_about_passwords_stay() {
        for text in [
            "password = input",
            "password = user_input\npassword = newPassword\nself.password = password",
            "password = await prompt()",
            "let password = candidate;",
            "password = given or default",
            "if password == expected",
            "token = self.token\ntoken = lookahead",
            "password: String",
            "fn login(password: Credential, token: &str)",
            "password: string;",
            "Password: required",
            "Enter your password: then press return.",
            "password: ********",
            "Token: invalid",
        ] {
            assert_eq!(redact(text), text);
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
            "SSH_KEY=/home/dev/.ssh/id_ed25519 PRIVATE_KEY='~/key.pem' secret: /run/secrets/db1",
            "PASSWORD=settings.DB_PASSWORD, PASSWORD=os.environ['A'], PASSWORD=<yours>",
            "Why does Doxygen print `<private>` here?",
            "getpass(\"Enter password: \") + ask(\"name\")",
            "let token = base64::encode(x); token: Uint8Array, first_pass=True, Client(token=token)",
            "http://localhost:3000?email=a@b.com and SORT_KEY=created_at and password = self.config2.password",
        ] {
            assert_eq!(redact(text), text);
        }
    }

    proptest::proptest! {
        #![proptest_config(crate::mutation::config())]

        #[test]
        fn fuzz_no_text_around_a_key_saves_it(
            text in crate::mutation::damaged_text(&[
                r#"{"api_key": \"two\"} password: `a1` --token b2c3d4 postgres://a:b@c <private>"#,
            ]),
        ) {
            let key = "ghp_a1B2c3D4e5F6g7H8i9J0k1";
            proptest::prop_assert!(!redact(&[&text, key, &text].join(" ")).contains(key));
        }
    }
}
