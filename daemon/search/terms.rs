//! Prepares text and keywords for FTS5 tables with `tokenize = 'porter unicode61 remove_diacritics 2'`.

use std::borrow::Cow;

use itertools::Itertools;

/// The text to index.
///
/// The tokenizer takes a run of CJK for one word, together with any Latin that touches it. With
/// each character set apart, a phrase query finds CJK words of any length.
pub fn indexable(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    let mut spaced = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unspaced_script(character) {
            spaced.extend([' ', character, ' ']);
        } else {
            spaced.push(character);
        }
    }
    spaced.into()
}

/// The `MATCH` expression that requires every keyword, or nothing if there are none.
/// Keywords that are all punctuation give an expression that matches nothing.
pub fn all_of(keywords: &[String]) -> Option<String> {
    Some(words(keywords).map(quoted).join(" ")).filter(|expression| !expression.is_empty())
}

/// The `MATCH` expression that requires one of some phrases in a column. Returns nothing if the
/// index cannot tell, because a phrase has no word in it.
pub fn any_phrase_in<'a>(
    column: &str,
    phrases: impl IntoIterator<Item = &'a String>,
) -> Option<String> {
    let phrase = |text: &String| text.contains(char::is_alphanumeric).then(|| quoted(text));
    let phrases: Vec<_> = phrases.into_iter().map(phrase).collect::<Option<_>>()?;
    Some(format!("{column} : ({})", phrases.join(" OR ")))
}

fn quoted(phrase: &str) -> String {
    format!("\"{}\"", indexable(phrase).replace(['"', '\0'], " "))
}

/// The keywords in lower case, to be matched anywhere in a text, as knowbrew does.
pub fn substrings(keywords: &[String]) -> Vec<String> {
    words(keywords).map(str::to_lowercase).collect()
}

pub(super) fn words(keywords: &[String]) -> impl Iterator<Item = &str> {
    keywords.iter().flat_map(|keyword| keyword.split_whitespace()).unique()
}

fn is_unspaced_script(character: char) -> bool {
    matches!(character,
        '\u{3005}' | '\u{3040}'..='\u{30ff}' | '\u{ff66}'..='\u{ff9f}' // kana
        | '\u{0e00}'..='\u{0eff}' | '\u{1780}'..='\u{17ff}' // Thai, Lao and Khmer
        | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}' // han
        | '\u{ac00}'..='\u{d7af}' // hangul, where particles are joined to their word
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn syntax_is_taken_as_text() {
        let keywords = ["foo-bar OR".to_owned(), "a\"b*".to_owned()];
        assert_eq!(all_of(&keywords).unwrap(), r#""foo-bar" "OR" "a b*""#);
        assert_eq!(all_of(&[" ".to_owned()]), None);
    }

    #[test]
    fn latin_is_freed_from_the_cjk_around_it() {
        assert_eq!(
            indexable("はSQLiteで").split_whitespace().collect::<Vec<_>>(),
            ["は", "SQLite", "で"]
        );
    }
}
