//! Small rules for tidying text, and for fitting it into a limit.

use std::borrow::Cow;

/// The byte-order mark, with which some editors begin a file.
pub const BOM: &str = "\u{feff}";

pub fn without_bom(text: &str) -> &str {
    text.trim_start_matches(BOM)
}

/// A text's byte-order mark, which may be empty, and the rest.
pub fn split_bom(text: &str) -> (&str, &str) {
    text.split_at(text.len() - without_bom(text).len())
}

/// Turns every run of white space into one space.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Keeps about `bytes` from the start, and marks the cut.
pub fn cut_end(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    format!("{}…", text[..text.floor_char_boundary(bytes)].trim_end()).into()
}

/// Keeps about `bytes`, from both ends: requests and conclusions tend to sit there.
pub fn cut_middle(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    let head = &text[..text.floor_char_boundary(bytes / 2)];
    let tail = &text[text.ceil_char_boundary(text.len() - bytes / 2)..];
    format!("{head}\n[…]\n{tail}").into()
}

/// "1 turn", "2 turns".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_fall_between_characters() {
        assert_eq!(cut_end("金額は整数で", 7), "金額…");
        assert_eq!(cut_middle("金額は整数で", 8), "金\n[…]\nで");
        assert_eq!(cut_middle("short", 8), "short");
    }
}
