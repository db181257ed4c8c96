//! What opens over a view: the help, a choice of name, a question.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Margin, Rect},
    style::Style,
    text::{Line, Span},
    widgets::{Block, BorderType, Clear, Padding},
};
use stillroom::{
    text::{counted, one_line},
    v1::QueuedClaim,
};

use super::{
    bars, panes,
    style::{ACCENT, PLAIN, QUIET, STRONG},
    text::{Prose, span},
};
use crate::review::model::{App, Field, Mode, Picker};

const DECIDING: &[(&str, &str)] = &[
    ("a", "approve"),
    ("r", "reject, or retire"),
    ("c", "confirm a stale claim"),
    ("A", "approve the whole subject"),
    ("t", "change the type"),
    ("s", "assign a subject"),
    ("w", "give it everywhere"),
    ("e", "edit in $EDITOR"),
    ("u", "undo"),
    ("space", "select several"),
];
const MOVING: &[(&str, &str)] = &[
    ("j k ↓ ↑", "next, previous"),
    ("g G", "first, last"),
    ("J K ⇧↓ ⇧↑", "scroll the details"),
    ("/", "filter"),
    ("esc", "clear selection, filter"),
    ("tab 1 2 3", "change the view"),
    ("?", "this help"),
    ("q", "quit"),
];
const LEGEND: &str = "Each decision is written to its note at once. ± replaces an older claim.";
const MAX_CHOICES: usize = 10;

pub fn draw(frame: &mut Frame, area: Rect, app: &App) {
    match &app.mode {
        Mode::Help => help(frame, area),
        Mode::Pick(picker) => pick(frame, area, picker),
        Mode::ApproveAll(claims) => approve_all(frame, area, claims),
        Mode::Browse | Mode::Filter => {}
    }
}

fn help(frame: &mut Frame, area: Rect) {
    let inside = open(frame, area, "Keys", 76, DECIDING.len() + 2);
    let [keys, legend] =
        Layout::vertical([Constraint::Fill(1), Constraint::Length(1)]).areas(inside);
    let columns: [Rect; 2] = Layout::horizontal([Constraint::Fill(1); 2]).areas(keys);
    for (column, (keys, margin)) in columns.into_iter().zip([(DECIDING, 7), (MOVING, 11)]) {
        let line = |(key, meaning): &(&str, &'static str)| {
            Line::from(vec![
                Span::styled(format!("{key:margin$}"), ACCENT.patch(STRONG)),
                (*meaning).into(),
            ])
        };
        panes::lines(frame, column, keys.iter().map(line).collect());
    }
    frame.render_widget(Line::styled(LEGEND, QUIET), legend);
}

fn pick(frame: &mut Frame, area: Rect, picker: &Picker) {
    let (noun, placeholder) = match picker.field {
        Field::Type => ("Type", "Type to narrow"),
        Field::Subject => ("Subject", "Type to narrow, or a new name"),
    };
    let title = format!("{noun} of {}", counted(picker.claims.len() as u64, "claim"));
    let inside = open(frame, area, &title, 44, 1 + MAX_CHOICES.min(picker.names.len() + 1));
    let [prompt, rest] =
        Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(inside);
    bars::prompt(frame, prompt, "›", &picker.input, placeholder);
    let choices = picker.choices();
    let line = |at: usize| {
        let is_current = at == picker.cursor;
        let name = span(choices[at].name, if is_current { STRONG } else { PLAIN });
        let remark = Span::styled(if choices[at].is_new { "  new" } else { "" }, QUIET);
        Line::from(vec![panes::cursor(is_current), " ".into(), name, remark])
    };
    let window = panes::window(0, picker.cursor, choices.len(), rest);
    panes::lines(frame, rest, window.map(line).collect());
}

fn approve_all(frame: &mut Frame, area: Rect, claims: &[QueuedClaim]) {
    let subject = claims.first().map_or("", QueuedClaim::subject);
    let title = format!("Approve {} of {subject}?", counted(claims.len() as u64, "claim"));
    let inside = open(frame, area, &title, 76, claims.len());
    let (width, height) = (usize::from(inside.width), usize::from(inside.height));
    let listed = if claims.len() > height { height.saturating_sub(1) } else { claims.len() };
    let line = |claim: &QueuedClaim| Prose::new(&one_line(&claim.statement), PLAIN).fitted(width);
    let mut lines: Vec<_> = claims[..listed].iter().map(line).collect();
    if let more @ 1.. = claims.len() - listed {
        lines.push(Line::styled(format!("and {more} more"), QUIET));
    }
    panes::lines(frame, inside, lines);
}

/// Fades what is behind, draws a frame around so many rows, and returns the room inside it.
fn open(frame: &mut Frame, area: Rect, title: &str, width: u16, rows: usize) -> Rect {
    frame.buffer_mut().set_style(area, Style::reset().dim());
    let height = u16::try_from(rows + 4).unwrap_or(u16::MAX);
    let place = area.centered(Constraint::Length(width), Constraint::Length(height));
    let title = Line::from(vec![" ".into(), span(title, STRONG), " ".into()]);
    let block = Block::bordered().border_type(BorderType::Rounded).border_style(ACCENT);
    let block = block.title(title).padding(Padding::uniform(1));
    let inside = block.inner(place);
    frame.render_widget(Clear, place.outer(Margin::new(2, 0)).intersection(area));
    frame.render_widget(block, place);
    inside
}
