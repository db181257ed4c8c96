//! Values that are given to a name such as `password`, in any language or config format.
//!
//! `password = hunter` must go and `password = input` must stay. A wrong guess costs either a word
//! of code or a password, so under a clearly secret name a value goes unless something says
//! otherwise.

use std::{ops::Range, sync::LazyLock};

use regex::{Captures, Regex};

use super::{
    Rule, is_among, look,
    name::{self, Kind},
};

/// How many bytes on either side are judged, so that one long line takes no quadratic time.
const CONTEXT: usize = 500;

/// Each form of a value has one group, for what stands inside its quotes.
const QUOTED: &[&str] = &[
    r#""""((?s:.*?))""""#,
    r"'''((?s:.*?))'''",
    r#""((?:\\.|[^"\n])*)""#,
    r"'((?:\\.|[^'\n])*)'",
    // In pasted JSON the quotes are escaped, and a quote between them is escaped twice.
    r#"\\"((?:\\\\\\.|.)*?)\\""#,
    r"\\'(.*?)\\'",
    r##"#+"(.*?)"#"##,
    r"`([^`\n]*)`",
    r"“([^”\n]*)”",
];

/// What an unquoted value is made of. At a script without spaces, the sentence goes on.
const BARE: &str = r"!#-&(-_a-~\u{A1}-\u{52F}€";

/// Kept out of the rules' patterns, where it would multiply the states of their set.
static VALUE: LazyLock<Regex> = LazyLock::new(|| {
    let quoted = format!("(?:[bru]|br|rb|@)?(?:{})", QUOTED.join("|"));
    // The next argument, or an escaped line break, is no part of it.
    let bare = format!(r"(?<bare>[{BARE}]+?)(?:[,&;][a-z_]*=|\\n|[^{BARE}]|$)");
    Regex::new(&format!("^(?:{quoted}|{bare})")).expect("a valid pattern")
});

pub fn rules() -> [Rule; 2] {
    [with_a_sign(), with_a_space()].map(|pattern| Rule::new(&pattern.clone(), pattern, secret))
}

/// `password = `, `"password": ` and the like, up to where the value starts.
fn with_a_sign() -> String {
    let signs = [
        // Kubernetes and others list a variable's name and value as two fields.
        r#"(?<field>,?[ \t\r\n]+"?value"?:)"#,
        r"(?<code>: *&?[A-Za-z_][A-Za-z0-9_]* +=|[ \t]*(?::=|=>|\?=))",
        r"(?<below>:[ \t]*(?:[|>]-?)?\r?\n)",
        r"(?<colon>[ \t]*[:：])",
        r"(?<equals>[ \t]+=|=[ \t])",
        "=",
    ];
    format!(
        r#"(?<name>{})(?<closing>[\\"'`*\]]*)(?:{})\**[ \t]*"#,
        name::pattern(),
        signs.join("|")
    )
}

/// `--password `, `ENV PASSWORD ` and `aws_secret_access_key `, up to where the value starts.
fn with_a_space() -> String {
    format!(
        r"(?:(?<flag>--[a-z-]*)|(?<field>ENV [A-Z0-9_]*)|(?<space>_))(?<name>{})[ \t]+",
        name::pattern()
    )
}

/// Judges the value that follows a match of [`with_a_sign`] or [`with_a_space`] in `whole`.
fn secret(found: &Captures, whole: &str) -> Option<Range<usize>> {
    let telling = found.name("name")?;
    let before = whole[..telling.start()]
        .trim_end_matches(|c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'));
    let name = &whole[before.len()..telling.end()];
    let (range, is_quoted) = value(whole, found.get_match().end())?;
    let sign = sign(found);
    let assignment = Assignment {
        kind: kind(name, sign)?,
        name,
        is_upper_case: telling.as_str().bytes().all(|it| it.is_ascii() && !it.is_ascii_lowercase()),
        sign,
        is_quoted,
        value: &whole[range.clone()],
        before: &before[before.floor_char_boundary(before.len().saturating_sub(CONTEXT))..],
        after: &whole[range.end..whole.floor_char_boundary(range.end + CONTEXT)],
    };
    assignment.is_secret().then_some(range)
}

fn sign(found: &Captures) -> Sign {
    let is_json = found.name("closing").is_some_and(|it| it.as_str().contains('"'));
    [
        ("field", Sign::Setting),
        ("code", Sign::Code),
        ("below", if is_json { Sign::Code } else { Sign::Space }),
        ("colon", Sign::Colon),
        ("equals", Sign::Equals),
        ("flag", Sign::Code),
        ("space", Sign::Space),
    ]
    .into_iter()
    .find_map(|(group, sign)| found.name(group).map(|_| sign))
    .unwrap_or(Sign::Setting)
}

/// What a name says of its value when this sign joins them.
fn kind(name: &str, sign: Sign) -> Option<Kind> {
    match (name::kind(name)?, sign) {
        // A test runner's verdict.
        (_, Sign::Colon) if name == "PASS" => None,
        (_, Sign::Space) => Some(Kind::Doubtful),
        (Kind::Abbreviation, _) if sign == Sign::Setting || !name.contains(char::is_lowercase) => {
            Some(Kind::Password)
        }
        (kind, _) => Some(kind),
    }
}

/// The value that starts at `start`, and whether it is quoted.
fn value(whole: &str, start: usize) -> Option<(Range<usize>, bool)> {
    let found = VALUE.captures(&whole[start..])?;
    let group = found.iter().skip(1).flatten().next()?;
    let (start, text) = (start + group.start(), group.as_str());
    if found.name("bare").is_some() {
        let text = text.trim_end_matches([',', ';', ':', '.', ')', ']', '}']);
        return Some((start..start + text.len(), false));
    }
    (!is_between_strings(text)).then(|| (start..start + text.len(), true))
}

/// In `ask("Password: ") + ask("Name: ")`, the quote after the name closes a string.
fn is_between_strings(text: &str) -> bool {
    text.starts_with([' ', '\t', ')', ',', ';', '+'])
        && (text.contains([' ', '\t']) || text.ends_with(['(', '[', '{', ',', ':', '+']))
}

const SHORTEST_PASSWORD: usize = 4;
/// With a digit in it, a value of this length is neither a word nor a small number.
const SHORTEST_MIXED: usize = 6;
const SHORTEST_KEY: usize = 12;
const SHORTEST_TOKEN: usize = 8;

/// What variables and types end in, and keywords.
const CODE_WORDS: &str = "answer arg args await body bool boolean buffer bytes config credential \
    credentials data entry env field form getpass hash input line number output param params \
    plain plaintext prompt request response result self str string text this value varchar yield";
/// What forms and logs say of a field.
const STATES: &str = "absent accepted blank changed configured correct denied disabled empty \
    enabled encrypted expired failed generated hashed hidden incorrect inherit invalid masked mismatch \
    missing needed omitted optional present provided read redacted rejected removed required reset \
    revoked rotated same saved stored unchanged unknown unset updated valid verified write wrong";

/// Before a name, these make it a label or a topic.
const LABELS: &str = "change confirm enter forgot forgotten hide invalid missing reset show wrong";
/// Before a name, these declare a variable.
const DECLARATIONS: &str = "const final let mut val var";
/// After a value, these go on with an expression.
const OPERATORS: &str = "|| && ?? ? + == === != or if as";
/// A sentence may go on with one of these after a password.
const CONNECTIVES: &str = "and for please";
/// Words that end like this name a topic.
const TOPIC_ENDINGS: &[&str] = &["tion", "sion", "ment", "ing", "ity"];

/// A value that is given to a telling name.
struct Assignment<'a> {
    name: &'a str,
    kind: Kind,
    /// The name is written like an environment variable.
    is_upper_case: bool,
    sign: Sign,
    is_quoted: bool,
    value: &'a str,
    /// The text before the name.
    before: &'a str,
    /// The text after the value.
    after: &'a str,
}

/// What joins a name and its value.
#[derive(Clone, Copy, PartialEq)]
enum Sign {
    /// `=` with no spaces, as in a shell or a URL, and other forms that take literal values.
    Setting,
    /// `=` with spaces.
    Equals,
    Colon,
    /// `:=`, `=>` or a flag, after which a plain word is seldom a secret.
    Code,
    /// Only white space.
    Space,
}

impl Assignment<'_> {
    fn is_secret(&self) -> bool {
        let Self { value, after, is_quoted, .. } = *self;
        let is_next_key = is_quoted && after.starts_with("\":");
        let is_code = !is_quoted && (look::is_syntax(value, after) || self.is_a_variable());
        if value.is_empty() || is_next_key || is_code || look::is_a_path(value) {
            return false;
        }
        if is_quoted && self.is_a_label() {
            return false;
        }
        match self.kind {
            _ if self.sign == Sign::Code
                && !is_quoted
                && look::is_a_quantity(value)
                && self.after.starts_with(';') =>
            {
                false
            }
            Kind::Doubtful => {
                value.len() >= SHORTEST_KEY && look::is_random(value) && !look::is_an_id(value)
            }
            Kind::Abbreviation => look::is_random(value) || (is_quoted && self.is_mixed()),
            Kind::Secret | Kind::Token if look::is_a_quantity(value) => false,
            Kind::Token if !self.is_a_variable_setting() => {
                value.len() >= SHORTEST_TOKEN && !value.contains(' ') && !look::is_wordy(value)
            }
            _ => is_quoted || self.is_mixed() || self.is_a_secret_word(),
        }
    }

    /// As in `API_TOKEN=value`, where even plain words are the secret.
    fn is_a_variable_setting(&self) -> bool {
        self.is_upper_case && !self.is_quoted && self.sign != Sign::Equals
    }

    /// Whether quoted text is about a secret: a form's label, a message, or a variable's name.
    fn is_a_label(&self) -> bool {
        let Self { name, value, .. } = *self;
        let is_a_sentence = value.contains(' ') && value.starts_with(char::is_uppercase);
        let is_a_name = self.sign != Sign::Setting && name::is_a_variable(value);
        (look::is_wordy(value) && (is_a_sentence || is_a_name))
            || name::has_a_foreign_password(value)
            || look::words(name).any(|word| word.eq_ignore_ascii_case(value))
    }

    fn is_mixed(&self) -> bool {
        self.value.len() >= SHORTEST_MIXED && look::has_a_digit(self.value)
    }

    /// Nothing in such a value says that it is a secret, so its place has to.
    fn is_a_secret_word(&self) -> bool {
        let Self { value, kind, sign, is_upper_case, .. } = *self;
        let may_be_short = kind == Kind::Password || sign == Sign::Setting || is_upper_case;
        let shortest = if may_be_short { SHORTEST_PASSWORD } else { SHORTEST_KEY };
        let is_literal = match sign {
            Sign::Setting => true,
            Sign::Equals => is_upper_case || !is_among(self.next_word(), OPERATORS),
            Sign::Colon => is_upper_case || !self.is_prose(),
            Sign::Code | Sign::Space => false,
        };
        is_literal && value.len() >= shortest && value.contains(char::is_alphanumeric)
    }

    /// Whether the value names a variable or a type.
    fn is_a_variable(&self) -> bool {
        let Self { value, kind, sign, .. } = *self;
        if !look::is_an_identifier(value) {
            return false;
        }
        let (is_field, is_compound) = (value.contains('.'), look::is_a_compound(value));
        let is_known = is_among(look::last_word(value), CODE_WORDS)
            || value.split('.').any(|part| is_among(part, CODE_WORDS))
            || (name::is_a_variable(value) && (sign == Sign::Equals || !is_compound));
        if self.is_upper_case && sign != Sign::Equals {
            // In the environment, `my_config` is a password.
            let is_constant = !value.contains(char::is_lowercase);
            return is_among(value, CODE_WORDS) || (is_known && (is_field || is_constant));
        }
        let is_capitalized = value.starts_with(char::is_uppercase);
        let ends_an_item =
            self.after.starts_with([',', ';', ')', '}']) || self.after.starts_with(" }");
        let is_likely = match sign {
            Sign::Equals => {
                is_field || (is_compound && kind != Kind::Password && !self.is_upper_case)
            }
            Sign::Colon if is_capitalized => {
                ends_an_item || (is_compound && kind != Kind::Password)
            }
            Sign::Colon if is_field => ends_an_item || self.next_word() == "=",
            _ => ends_an_item && (is_field || is_compound),
        };
        is_known || is_likely || self.stands_in_code()
    }

    /// Whether the name is being declared, or is among the arguments of a call.
    fn stands_in_code(&self) -> bool {
        let previous = self.before.trim_end_matches(' ').rsplit(char::is_whitespace).next();
        let bracket = self.before.rfind(['(', ')', '\n']).map(|at| self.before.split_at(at));
        previous.is_some_and(|word| is_among(word, DECLARATIONS))
            || bracket.is_some_and(|(callee, arguments)| {
                callee.ends_with(char::is_alphanumeric)
                    && arguments.starts_with('(')
                    && !arguments.contains(['"', '\''])
            })
    }

    /// Whether what follows a colon is a remark on the name.
    fn is_prose(&self) -> bool {
        let next = self.next_word();
        let is_sentence = if is_among(next, CONNECTIVES) {
            TOPIC_ENDINGS.iter().any(|ending| self.value.ends_with(ending))
        } else {
            // `user:` would start the next field.
            next.starts_with(char::is_alphanumeric) && !next.contains([':', '='])
        };
        let is_a_label = look::words(self.before).last().is_some_and(|it| is_among(it, LABELS))
            && self.before.ends_with(' ');
        is_sentence || is_a_label || is_among(self.value, STATES)
    }

    /// The word after the value, on the same line.
    fn next_word(&self) -> &str {
        let rest = self.after.strip_prefix(' ').unwrap_or_default().trim_start_matches(' ');
        rest.split(char::is_whitespace).next().unwrap_or_default()
    }
}
