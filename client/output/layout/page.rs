//! A screenful of text: sentences, blocks and tables, wrapped to the terminal's width.

use anstyle::AnsiColor;
use itertools::Itertools;
use stillroom::v1::Span;

use super::{Cell, dim, neutralise, plain, strong, wrap};

const GAP: &str = "  ";
/// Text is never wrapped narrower than this: an overlong line reads better than one word on each.
const NARROWEST_COLUMN: usize = 20;
/// Deeper than a block, so that the rest of a heading is not taken for its text.
const OVERFLOW_INDENT: usize = 4;

pub struct Page {
    text: String,
    width: usize,
}

impl Page {
    pub fn new(terminal_width: usize) -> Self {
        Self { text: String::new(), width: terminal_width.clamp(40, 100) }
    }

    pub fn for_terminal() -> Self {
        Self::new(textwrap::termwidth())
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Puts cells side by side, leaving out the empty ones.
    pub fn line(&mut self, cells: impl IntoIterator<Item = Cell>) {
        let mut cells = cells.into_iter().filter(|cell| !cell.is_empty());
        let lead = self.text.split_off(self.text.rfind('\n').map_or(0, |end| end + 1));
        let whole = lead + &cells.join(GAP);
        for line in wrap::lines(&whole, self.width, OVERFLOW_INDENT) {
            self.push(&line);
        }
    }

    /// Puts cells at the start of whatever line comes next.
    pub fn lead_with(&mut self, cells: impl IntoIterator<Item = Cell>) {
        let cells = cells.into_iter().filter(|cell| !cell.is_empty());
        self.text.extend(cells.map(|cell| format!("{cell}{GAP}")));
    }

    /// Puts cells end to end, for a chart that does its own spacing.
    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.push(&cells.into_iter().join(""));
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// A sentence of our own.
    pub fn say(&mut self, sentence: impl AsRef<str>) {
        self.sentence(plain(sentence));
    }

    /// A suggestion of what to do next, set apart from the result.
    pub fn hint(&mut self, sentence: impl AsRef<str>) {
        self.gap();
        self.sentence(dim(sentence));
    }

    /// Text that is a whole result, wrapped and otherwise as it is.
    pub fn prose(&mut self, text: &str) {
        for line in wrap::text(&neutralise(text.trim_end()), self.width) {
            self.push(&line);
        }
    }

    /// Indented and wrapped text that keeps its own line breaks.
    pub fn block(&mut self, text: &str) {
        self.hanging(plain(""), 0, text);
    }

    /// A block in which some spans stand out, or nothing if there is no text.
    pub fn highlighted(&mut self, text: &str, spans: &[Span]) {
        let style = AnsiColor::Yellow.on_default().bold();
        let (mut styled, mut done) = (String::new(), 0);
        for span in spans {
            let (start, end) = (span.start as usize, span.end as usize);
            if let Some((before, inside)) = text.get(done..start).zip(text.get(start..end)) {
                styled += &format!("{}{style}{}{style:#}", neutralise(before), neutralise(inside));
                done = end;
            }
        }
        if !text.is_empty() {
            self.wrap(plain(""), 0, &(styled + &neutralise(&text[done..])));
        }
    }

    /// Wrapped text, with a label beside its first line in a margin of that many columns.
    pub fn hanging(&mut self, label: Cell, margin: usize, text: &str) {
        self.wrap(label, margin, &neutralise(text.trim_end()));
    }

    /// The text must be harmless already.
    fn wrap(&mut self, label: Cell, margin: usize, text: &str) {
        let padding = margin.saturating_sub(label.width());
        let mut lead = format!("{label}{}", " ".repeat(padding));
        for line in wrap::text(text, self.width - margin - GAP.len()) {
            self.push(&format!("{lead}{GAP}{line}"));
            lead = " ".repeat(margin);
        }
    }

    /// A block under a heading, or nothing if there is no text.
    pub fn section(&mut self, heading: &str, text: &str) {
        if !text.trim().is_empty() {
            self.line([strong(heading)]);
            self.block(text);
        }
    }

    /// Labelled values, leaving out the empty ones.
    pub fn fields<'a>(&mut self, fields: impl IntoIterator<Item = (&'a str, String)>) {
        let filled = fields.into_iter().filter(|(_, value)| !value.is_empty());
        self.table(filled.map(|(label, value)| [dim(label), plain(value)]));
    }

    /// What does not fit of the last column goes on beneath it.
    pub fn table<const N: usize>(&mut self, rows: impl IntoIterator<Item = [Cell; N]>) {
        let rows: Vec<_> = rows.into_iter().collect();
        let widths: [usize; N] = std::array::from_fn(|column| {
            rows.iter().map(|row| row[column].width()).max().unwrap_or(0)
        });
        let margin: usize = widths[..N - 1].iter().map(|width| width + GAP.len()).sum();
        for row in &rows {
            let padded = row[..N - 1]
                .iter()
                .zip(widths)
                .map(|(cell, width)| format!("{cell}{}{GAP}", " ".repeat(width - cell.width())));
            let mut lead: String = padded.collect();
            for line in row[N - 1].wrapped(self.width.saturating_sub(margin).max(NARROWEST_COLUMN))
            {
                self.push(&format!("{lead}{line}"));
                lead = " ".repeat(margin);
            }
        }
    }

    /// An empty line, but never two in a row and never the first.
    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    fn sentence(&mut self, sentence: Cell) {
        for line in sentence.wrapped(self.width) {
            self.push(&line.to_string());
        }
    }

    fn push(&mut self, line: &str) {
        self.text.push_str(line.trim_end());
        self.text.push('\n');
    }
}

#[cfg(test)]
impl Page {
    /// A report as a terminal of that width shows it, without its styles.
    pub fn plain_text(width: usize, report: &impl crate::output::Report) -> String {
        let mut page = Self::new(width);
        report.text(&mut page);
        let text = anstream::adapter::strip_str(page.as_str()).to_string();
        text.lines().map(|line| format!("{}\n", line.trim_end())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_never_reach_the_terminal() {
        let mut page = Page::new(80);
        page.say("a\x1b[2Jb");
        page.block("c\u{9b}d\re\u{202e}\r\nf");
        assert_eq!(page.as_str(), "a�[2Jb\n  c�d�e�\n  f\n");
    }

    #[test]
    fn highlights_are_the_only_styles_in_an_excerpt() {
        let mut page = Page::new(80);
        page.highlighted("a\x1b bc d", &[Span { start: 3, end: 5 }]);
        assert_eq!(page.as_str(), "  a� \x1b[1m\x1b[33mbc\x1b[0m d\n");
    }

    #[test]
    fn sentences_and_last_columns_wrap_but_commands_and_paths_do_not() {
        let mut page = Page::new(40);
        page.say("Nothing is there yet. Start with `stillroom sync --all`.");
        page.table([[plain("vault"), plain(format!("is at /{} now", "a".repeat(40)))]]);
        let expected = format!(
            "Nothing is there yet. Start with\n`stillroom sync --all`.\n\
             vault  is at\n       /{}\n       now\n",
            "a".repeat(40)
        );
        assert_eq!(page.as_str(), expected);
    }

    #[test]
    fn columns_line_up_by_displayed_width() {
        let mut page = Page::new(80);
        page.table([[plain("金額"), plain("1")], [plain("a"), plain("2")]]);
        assert_eq!(page.as_str(), "金額  1\na     2\n");
    }
}
