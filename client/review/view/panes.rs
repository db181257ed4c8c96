//! What the views share: the split into a list and its details, and how each of them scrolls.

use std::ops::Range;

use itertools::Itertools;
use ratatui::{
    Frame,
    layout::{Constraint, Layout, Margin, Rect},
    text::{Line, Span},
    widgets::{Block, Borders, Paragraph},
};

use super::{
    style::{ACCENT, QUIET, STRONG},
    text::Prose,
};

/// From this width on, the details are beside the list.
const WIDE: u16 = 104;
/// Longer lines are hard to read.
const MEASURE: u16 = 100;

/// Lines that belong together.
pub type Section = Vec<Line<'static>>;

/// Draws the rule between a list and its details, and returns their places.
pub fn split(frame: &mut Frame, area: Rect) -> [Rect; 2] {
    let rule = Block::new().border_style(QUIET);
    if area.width >= WIDE {
        let [list, rest] =
            Layout::horizontal([Constraint::Percentage(46), Constraint::Fill(1)]).areas(area);
        frame.render_widget(rule.borders(Borders::LEFT), rest);
        let details = rest.inner(Margin::new(2, 0));
        [list, Rect { x: details.x + 1, width: (details.width - 1).min(MEASURE), ..details }]
    } else {
        let rows = Constraint::Length(area.height / 3 + 1);
        let [list, line, details] =
            Layout::vertical([rows, Constraint::Length(1), Constraint::Fill(1)]).areas(area);
        frame.render_widget(rule.borders(Borders::TOP), line);
        [list, details.inner(Margin::new(1, 0))]
    }
}

/// The rows to show, as near to `top` as keeps the cursor and its neighbours in sight.
pub fn window(top: usize, cursor: usize, rows: usize, area: Rect) -> Range<usize> {
    let height = usize::from(area.height);
    let top = top.min(cursor.saturating_sub(1)).max((cursor + 2).saturating_sub(height));
    let top = top.min(rows.saturating_sub(height)).min(cursor);
    top..rows.min(top + height)
}

/// The start of a row.
pub fn cursor(is_current: bool) -> Span<'static> {
    Span::styled(if is_current { "▌" } else { " " }, ACCENT)
}

/// Sets the sections apart if there is room. Returns how far they are scrolled.
pub fn details(frame: &mut Frame, area: Rect, mut sections: Vec<Section>, scroll: usize) -> usize {
    sections.retain(|section| !section.is_empty());
    let height = usize::from(area.height);
    let spaced_height = sections.iter().map(|section| section.len() + 1).sum::<usize>();
    let is_roomy = spaced_height <= height + 1 || height >= 20;
    let gap = if is_roomy { vec![Line::default()] } else { Vec::new() };
    let all = Itertools::intersperse(sections.into_iter(), gap).flatten().collect_vec();

    let scroll = scroll.min(all.len().saturating_sub(height));
    let is_cut = all.len() > scroll + height;
    let mut shown = all.into_iter().skip(scroll).take(height).collect_vec();
    if let Some(last) = shown.last_mut().filter(|_| is_cut) {
        *last = Line::styled("⇧↓ more", QUIET).right_aligned();
    }
    lines(frame, area, shown);
    scroll
}

/// Says in the middle of an area why it is empty.
pub fn placard(frame: &mut Frame, area: Rect, headline: &str, advice: &str) {
    let width = usize::from(area.width) - 4;
    let text =
        [Prose::new(headline, STRONG).wrapped(width), Prose::new(advice, QUIET).wrapped(width)];
    let text = text.join(&Line::default());
    let area = area.centered_vertically(Constraint::Length(height_of(&text)));
    frame.render_widget(Paragraph::new(text).centered(), area);
}

pub fn lines(frame: &mut Frame, area: Rect, lines: Vec<Line<'_>>) {
    frame.render_widget(Paragraph::new(lines), area);
}

pub fn height_of(lines: &[Line<'_>]) -> u16 {
    lines.len().try_into().unwrap_or(u16::MAX)
}
