//! Reads text files, tidies text, and fits it into a limit.

use std::{
    borrow::Cow,
    fs::File,
    io::{self, Read},
    path::Path,
};

/// The byte-order mark, with which some editors begin a file.
pub const BOM: &str = "\u{feff}";

/// Reads a UTF-8 file, without its byte-order mark. Every file that a person edits is read so.
pub fn read_file(path: impl AsRef<Path>) -> io::Result<String> {
    read(File::open(path)?)
}

/// Like [`read_file`], for a file that is open or a stream.
pub fn read(source: impl Read) -> io::Result<String> {
    let mut text = io::read_to_string(source)?;
    text.drain(..text.len() - without_bom(&text).len());
    Ok(text)
}

/// What to write in place of a file that [`read_file`] has read: `text`, after the byte-order mark
/// if the file has one.
pub fn with_bom_of(path: &Path, text: &str) -> String {
    let mut start = [0; BOM.len()];
    let read = File::open(path).and_then(|mut file| file.read_exact(&mut start));
    let has_bom = read.is_ok() && start == BOM.as_bytes();
    if has_bom && !text.starts_with(BOM) { format!("{BOM}{text}") } else { text.to_owned() }
}

/// For text that was read as bytes, such as a line of a log.
pub fn without_bom(text: &str) -> &str {
    text.trim_start_matches(BOM)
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

/// The text without each element that has this tag. One that is never closed stays.
pub fn without_elements(text: &str, tag: &str) -> String {
    let (opening, closing) = (format!("<{tag}"), format!("</{tag}>"));
    let before_element = |piece| {
        let mut starts = str::match_indices(piece, &opening).map(|(at, _)| at);
        let start = starts.find(|at| piece[at + opening.len()..].starts_with(['>', ' ']));
        start.filter(|_| piece.ends_with(&closing)).map_or(piece, |at| &piece[..at])
    };
    text.split_inclusive(&closing).map(before_element).collect()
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
