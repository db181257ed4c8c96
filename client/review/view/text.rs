//! Fits styled text to a width. Text from logs and notes reaches the screen only through here,
//! and has its control characters neutralised on the way.

use std::ops::Range;

use ratatui::{
    style::Style,
    text::{Line, Span},
};
use regex::Regex;
use stillroom::text::one_line;
use textwrap::{Options, WordSplitter, WrapAlgorithm};
use unicode_width::UnicodeWidthStr;

use super::style::{MARKED, PLAIN};
use crate::output::neutralise;

/// The width of the labels beside the details.
const MARGIN: usize = 10;

/// Text in several styles.
#[derive(Clone, Default)]
pub struct Prose {
    text: String,
    runs: Vec<(Range<usize>, Style)>,
}

impl Prose {
    pub fn new(text: &str, style: Style) -> Self {
        Self::default().then(text, style)
    }

    /// Plain text in which whatever `pattern` finds is marked.
    pub fn marking(text: &str, pattern: Option<&Regex>) -> Self {
        let (mut prose, mut done) = (Self::default(), 0);
        for found in pattern.into_iter().flat_map(|pattern| pattern.find_iter(text)) {
            prose = prose.then(&text[done..found.start()], PLAIN).then(found.as_str(), MARKED);
            done = found.end();
        }
        prose.then(&text[done..], PLAIN)
    }

    pub fn then(mut self, text: &str, style: Style) -> Self {
        let start = self.text.len();
        self.text.push_str(&neutralise(text));
        self.runs.push((start..self.text.len(), style));
        self
    }

    pub fn wrapped(&self, width: usize) -> Vec<Line<'static>> {
        let options = Options::new(width.max(2))
            .wrap_algorithm(WrapAlgorithm::FirstFit)
            .word_splitter(WordSplitter::NoHyphenation);
        let mut end = 0;
        let line = |piece: std::borrow::Cow<'_, str>| {
            let start = end + self.text[end..].find(&*piece).unwrap_or_default();
            end = start + piece.len();
            self.slice(start..end)
        };
        textwrap::wrap(&self.text, options).into_iter().map(line).collect()
    }

    /// Wrapped, with a label in the margin.
    pub fn labelled(&self, label: &str, style: Style, width: usize) -> Vec<Line<'static>> {
        self.hanging(Span::styled(format!("{label:MARGIN$}"), style), width)
    }

    /// Wrapped, and indented as far as the `lead` of its first line reaches.
    pub fn hanging(&self, lead: Span<'static>, width: usize) -> Vec<Line<'static>> {
        let indent = Span::raw(" ".repeat(lead.width()));
        let mut lines = self.wrapped(width.saturating_sub(lead.width()));
        let leads = [lead].into_iter().chain(std::iter::repeat(indent));
        lines.iter_mut().zip(leads).for_each(|(line, lead)| line.spans.insert(0, lead));
        lines
    }

    /// Cut or padded to exactly `width` columns.
    pub fn fitted(&self, width: usize) -> Line<'static> {
        let is_cut = self.text.width() > width;
        // An emoji's width is not the sum of its characters'.
        let ends = self.text.char_indices().map(|(at, _)| at);
        let fitting = ends.take_while(|&end| self.text[..end].width() < width);
        let end = if is_cut { fitting.last().unwrap_or_default() } else { self.text.len() };
        let mut line = self.slice(0..end);
        if is_cut && width > 0 {
            line.push_span("…");
        }
        line.push_span(" ".repeat(width.saturating_sub(line.width())));
        line
    }

    fn slice(&self, wanted: Range<usize>) -> Line<'static> {
        let span = |(run, style): &(Range<usize>, Style)| {
            let shared = run.start.max(wanted.start)..run.end.min(wanted.end);
            (!shared.is_empty()).then(|| Span::styled(self.text[shared].to_owned(), *style))
        };
        self.runs.iter().filter_map(span).collect()
    }
}

/// Foreign text for a place that has one line.
pub fn span(text: &str, style: Style) -> Span<'static> {
    Span::styled(neutralise(&one_line(text)), style)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn emoji_are_cut_by_the_room_that_they_take() {
        let fitted = |text, width| Prose::new(text, PLAIN).fitted(width).to_string();
        assert_eq!(fitted("❤\u{fe0f}❤\u{fe0f}abc", 6), "❤\u{fe0f}❤\u{fe0f}a…");
        assert_eq!(fitted("👩\u{200d}👧 ok", 5), "👩\u{200d}👧 ok");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_text_fits_and_stays_text(
            parts in prop::array::uniform2("[a-c /金額\n\r\t\x1b\u{9b}é-]{0,30}"),
            width in 2..20_usize,
        ) {
            let prose = Prose::new(&parts[0], PLAIN).then(&parts[1], MARKED);
            let lines = prose.wrapped(width);
            prop_assert!(lines.iter().all(|line| line.width() <= width));
            let shown: String = lines.iter().map(Line::to_string).collect();
            prop_assert!(!shown.contains(char::is_control));
            prop_assert_eq!(shown.replace(' ', ""), prose.text.replace([' ', '\n'], ""));
            let row = Prose::new(&one_line(&parts[0]), PLAIN).fitted(width);
            prop_assert_eq!(row.width(), width);
        }
    }
}
