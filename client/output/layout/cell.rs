//! The styled pieces that lines and tables are made of.

use std::fmt;

use anstyle::{AnsiColor, Style};
use stillroom::text::one_line;
use textwrap::core::display_width;

use super::wrap;
use crate::output::words;

/// Harmless text on one line, with a style.
pub struct Cell {
    style: Style,
    text: String,
}

impl Cell {
    fn new(style: Style, text: &str) -> Self {
        Self { style, text: neutralise(&words::with_tilde(&one_line(text))) }
    }

    pub(super) fn wrapped(&self, width: usize) -> Vec<Self> {
        let lines = wrap::lines(&self.text, width, 0).into_iter();
        lines.map(|text| Self { style: self.style, text }).collect()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub fn width(&self) -> usize {
        display_width(&self.text)
    }

    /// At most `width` columns, with any cut marked.
    pub fn cut(mut self, width: usize) -> Self {
        if self.width() > width {
            let mut used = 0;
            let overflows = |letter: char| {
                used += display_width(letter.encode_utf8(&mut [0; 4]));
                used >= width
            };
            self.text.truncate(self.text.find(overflows).unwrap_or_default());
            self.text.push('…');
        }
        self
    }

    /// Cut or padded to exactly `width` columns.
    pub fn fitted(self, width: usize) -> Self {
        let mut cell = self.cut(width);
        cell.text += &" ".repeat(width.saturating_sub(cell.width()));
        cell
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { style, text } = self;
        write!(formatter, "{style}{text}{style:#}")
    }
}

pub fn plain(text: impl AsRef<str>) -> Cell {
    Cell::new(Style::new(), text.as_ref())
}

pub fn dim(text: impl AsRef<str>) -> Cell {
    Cell::new(Style::new().dimmed(), text.as_ref())
}

pub fn strong(text: impl AsRef<str>) -> Cell {
    Cell::new(Style::new().bold(), text.as_ref())
}

/// For what a person may copy into the next command.
pub fn accent(text: impl AsRef<str>) -> Cell {
    Cell::new(AnsiColor::Cyan.on_default(), text.as_ref())
}

pub fn alert(text: impl AsRef<str>) -> Cell {
    Cell::new(AnsiColor::Yellow.on_default(), text.as_ref())
}

pub fn good(text: impl AsRef<str>) -> Cell {
    Cell::new(AnsiColor::Green.on_default(), text.as_ref())
}

pub fn blank(width: usize) -> Cell {
    plain("").fitted(width)
}

/// Replaces the characters that could drive a terminal or reorder what it shows.
pub fn neutralise(text: &str) -> String {
    let harmless = |character: char| match character {
        '\n' => character,
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
        _ if character.is_control() => char::REPLACEMENT_CHARACTER,
        _ => character,
    };
    text.replace("\r\n", "\n").replace('\t', "    ").chars().map(harmless).collect()
}
