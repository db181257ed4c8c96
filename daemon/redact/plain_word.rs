//! Tells `password = hunter` from `password = input`, by the word and by what follows it.
//!
//! A wrong guess costs either a word of code or a password, so a word is a secret unless something
//! says otherwise.

const SHORTEST_PASSWORD: usize = 4;
/// Keys and tokens are long, and `token` is also a lexer's word.
const SHORTEST_KEY: usize = 12;

/// What a variable that holds a secret ends in.
const SECRET_NAMES: &str = "apikey key passphrase passwd password pw pwd secret token";
/// What other variables and types end in, keywords, and what forms say of a field.
const OTHER_NAMES: &str = "answer arg args await blank body bool boolean buffer bytes config data \
    empty entry env field form getpass hash hidden input invalid line missing number optional \
    param params plain plaintext prompt request response result same self str string text this \
    unset valid value wrong yield";

/// After a value, these go on with an expression.
const OPERATORS: &str = "|| && ?? ? + == === != or if as";
/// After a colon, a sentence is a remark on the name, unless its second word is one of these.
const CONNECTIVES: &str = "and for please";

/// An unquoted word that is given to a telling name.
pub struct Given<'a> {
    pub name: &'a str,
    pub sign: Sign,
    pub word: &'a str,
    /// The rest of the text.
    pub after: &'a str,
}

#[derive(Clone, Copy)]
pub enum Sign {
    Equals,
    Colon,
}

impl Given<'_> {
    pub fn is_secret(&self) -> bool {
        let Self { name, word, .. } = *self;
        let shortest = if name.starts_with(['p', 'P']) { SHORTEST_PASSWORD } else { SHORTEST_KEY };
        word.len() >= shortest
            && word.starts_with(char::is_alphanumeric)
            && !is_among(last_part(word), OTHER_NAMES)
            && !self.is_code_or_prose()
    }

    fn is_code_or_prose(&self) -> bool {
        let Self { sign, word, after, .. } = *self;
        let next = after.strip_prefix(' ').map(|rest| rest.trim_start_matches(' '));
        let next = next.and_then(|rest| rest.split(char::is_whitespace).next()).unwrap_or_default();
        match sign {
            Sign::Equals => after.starts_with([';', ')']) || is_among(next, OPERATORS),
            Sign::Colon => {
                let is_type =
                    word.starts_with(char::is_uppercase) && after.starts_with([',', ';', ')']);
                let is_sentence =
                    next.starts_with(char::is_alphanumeric) && !is_among(next, CONNECTIVES);
                let is_participle = word.len() > SHORTEST_PASSWORD && word.ends_with("ed");
                is_type || is_sentence || is_participle
            }
        }
    }
}

/// `db_password` and `newToken` are variables, but `supersecret` is a password.
pub fn names_a_secret(word: &str) -> bool {
    word.chars().all(|it| it.is_ascii_alphabetic() || it == '_')
        && is_among(last_part(word), SECRET_NAMES)
}

/// `input` for `user_input`, and `Input` for `userInput`.
fn last_part(identifier: &str) -> &str {
    let part = identifier.rsplit('_').next().unwrap_or_default();
    let hump = part.rfind(char::is_uppercase).filter(|_| part.ends_with(char::is_lowercase));
    &part[hump.unwrap_or(0)..]
}

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}
