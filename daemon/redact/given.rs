//! Tells `password = hunter` from `password = input`, by the value and by what surrounds it.
//!
//! A wrong guess costs either a word of code or a password, so under a clearly secret name a value
//! is a secret unless something says otherwise.

use super::{
    name::{self, Kind},
    shape,
};

const SHORTEST_PASSWORD: usize = 4;
/// With a digit in it, a value of this length is neither a word nor a small number.
const SHORTEST_MIXED: usize = 6;
/// Keys and tokens are long, and `token` is also a lexer's word.
const SHORTEST_KEY: usize = 12;

/// What variables and types end in, and keywords.
const CODE_WORDS: &str = "answer arg args await body bool boolean buffer bytes config credential \
    credentials data entry env field form getpass hash input line number output param params \
    plain plaintext prompt request response result self str string text this value varchar yield";
/// What forms and logs say of a field.
const STATES: &str = "absent accepted blank changed configured correct denied disabled empty \
    enabled encrypted expired failed generated hashed hidden incorrect invalid masked mismatch \
    missing needed omitted optional present provided redacted rejected removed required reset \
    revoked rotated same saved stored unchanged unknown unset updated valid verified wrong";

/// Before a name, these declare a variable.
const DECLARATIONS: &str = "const final let mut val var";
/// After a value, these go on with an expression.
const OPERATORS: &str = "|| && ?? ? + == === != or if as";
/// A sentence may go on with one of these after a password.
const CONNECTIVES: &str = "and for please";
/// Words that end like this name a topic.
const TOPIC_ENDINGS: &[&str] = &["tion", "sion", "ment", "ing", "ity"];

/// A value that is given to a telling name.
pub struct Given<'a> {
    pub kind: Kind,
    /// The name is written like an environment variable.
    pub is_upper_case: bool,
    pub sign: Sign,
    pub is_quoted: bool,
    pub value: &'a str,
    /// The text before the name.
    pub before: &'a str,
    /// The text after the value.
    pub after: &'a str,
}

/// What joins a name and its value.
#[derive(Clone, Copy, PartialEq)]
pub enum Sign {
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

impl Given<'_> {
    pub fn is_secret(&self) -> bool {
        let Self { value, after, is_quoted, .. } = *self;
        let is_next_key = is_quoted && after.starts_with("\":");
        let is_code = !is_quoted && (shape::is_syntax(value, after) || self.is_a_variable());
        if value.is_empty() || is_next_key || is_code || shape::is_a_path(value) {
            return false;
        }
        match self.kind {
            Kind::Doubtful => {
                value.len() >= SHORTEST_KEY && shape::is_random(value) && !shape::is_an_id(value)
            }
            Kind::Abbreviation => shape::is_random(value) || (is_quoted && self.is_mixed()),
            Kind::Password | Kind::Token => is_quoted || self.is_mixed() || self.is_a_secret_word(),
        }
    }

    fn is_mixed(&self) -> bool {
        self.value.len() >= SHORTEST_MIXED && shape::has_a_digit(self.value)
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
        if !shape::is_an_identifier(value) {
            return false;
        }
        let (is_field, is_compound) = (value.contains('.'), shape::is_a_compound(value));
        let is_known = is_among(shape::last_word(value), CODE_WORDS)
            || value.split('.').any(|part| is_among(part, CODE_WORDS))
            || (name::is_a_variable(value) && (sign == Sign::Equals || !is_compound));
        if self.is_upper_case && sign != Sign::Equals {
            // In the environment, `my_config` is a password.
            let is_constant = !value.contains(char::is_lowercase);
            return is_among(value, CODE_WORDS) || (is_known && (is_field || is_constant));
        }
        let is_capitalized = value.starts_with(char::is_uppercase);
        let ends_an_item = self.after.starts_with([',', ';', ')']);
        let is_likely = match sign {
            Sign::Equals => is_field || (is_compound && kind == Kind::Token && !self.is_upper_case),
            Sign::Colon if is_capitalized => ends_an_item || (is_compound && kind == Kind::Token),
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
        is_sentence || is_among(self.value, STATES)
    }

    /// The word after the value, on the same line.
    fn next_word(&self) -> &str {
        let rest = self.after.strip_prefix(' ').unwrap_or_default().trim_start_matches(' ');
        rest.split(char::is_whitespace).next().unwrap_or_default()
    }
}

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}
