//! The tabs at the top, and the notice and keys at the bottom.

use ratatui::{
    Frame,
    layout::Rect,
    text::{Line, Span},
    widgets::Clear,
};
use stillroom::text::one_line;

use super::{
    panes,
    style::{ACCENT, ALERT, GOOD, PLAIN, QUIET, STRONG},
    text::{Prose, span},
};
use crate::review::model::{App, List, Mode, Notice, View};

const OFFLINE: &str = "The daemon is not running. Your next decision starts it.";
const MAX_NOTICE_LINES: usize = 4;

pub fn header(frame: &mut Frame, area: Rect, app: &App) {
    let (mut tabs, mut rule) = (Line::default(), Line::default());
    for view in View::ALL.into_iter().filter(|&view| !app.is_browsing || view == app.view) {
        let (name, list) = match view {
            View::Waiting => ("Waiting", Some(&app.waiting)),
            View::Stale => ("Stale", Some(&app.stale)),
            View::Search => ("Search", None),
        };
        let count = list
            .map(|list| list.queue().claims.len() as u64 + list.queue().left_out)
            .filter(|&count| count > 0);
        let label = count.map_or_else(|| format!(" {name} "), |count| format!(" {name} {count} "));
        let (style, stroke, ink) =
            if view == app.view { (STRONG, "━", ACCENT) } else { (QUIET, "─", QUIET) };
        rule.extend([Span::styled(stroke.repeat(label.len()), ink), Span::styled("─", QUIET)]);
        tabs.extend([Span::styled(label, style), " ".into()]);
    }
    let rest = usize::from(area.width).saturating_sub(tabs.width());
    rule.push_span(Span::styled("─".repeat(rest), QUIET));
    let tally = app.outbox.tally();
    let command = if app.is_browsing { "stillroom browse" } else { "stillroom review" };
    let corner = span(if tally.is_empty() { command } else { &tally }, QUIET);
    if let Some(padding) = rest.checked_sub(corner.width() + 1) {
        tabs.extend([" ".repeat(padding).into(), corner]);
    }
    panes::lines(frame, area, vec![tabs, rule]);
}

/// A long notice grows upwards, over the details.
pub fn footer(frame: &mut Frame, area: Rect, app: &App) {
    let width = usize::from(area.width);
    let problem = |reason| Prose::new(reason, ALERT).hanging(Span::styled(" ! ", ALERT), width - 1);
    let mut lines = match &app.notice {
        Some(Notice::Problem(reason)) => problem(reason.as_str()),
        _ if app.is_offline => problem(OFFLINE),
        Some(Notice::Done(report)) => {
            vec![Prose::new(" ✓ ", GOOD).then(&one_line(report), PLAIN).fitted(width - 1)]
        }
        None => vec![status_rule(app, width)],
    };
    lines.truncate(MAX_NOTICE_LINES);
    let is_filtering = matches!(app.mode, Mode::Filter);
    lines.push(if is_filtering { Line::default() } else { hints(app, width) });
    let height = panes::height_of(&lines);
    let area = Rect { y: area.bottom() - height, height, ..area };
    frame.render_widget(Clear, area);
    panes::lines(frame, area, lines);
    if is_filtering {
        let last = Rect { y: area.bottom() - 1, height: 1, ..area };
        prompt(frame, last, " /", app.list().filter(), "Filter by words, subject or type");
    }
}

/// A line that is being typed, with the terminal's cursor at its end, where an IME expects it.
pub fn prompt(frame: &mut Frame, area: Rect, sign: &str, typed: &str, placeholder: &str) {
    let lead = Span::styled(format!("{sign} "), ACCENT.patch(STRONG));
    let room = usize::from(area.width).saturating_sub(lead.width() + 1);
    let mut tails = typed.char_indices().map(|(start, _)| &typed[start..]);
    let tail = tails.find(|tail| Span::raw(*tail).width() <= room).unwrap_or_default();
    let column = u16::try_from(lead.width() + Span::raw(tail).width()).unwrap_or_default();
    let text =
        if typed.is_empty() { Prose::new(placeholder, QUIET) } else { Prose::new(tail, PLAIN) };
    frame.render_widget([lead].into_iter().chain(text.fitted(room)).collect::<Line>(), area);
    frame.set_cursor_position((area.x + column, area.y));
}

/// A rule that tells of the filter and the selection.
fn status_rule(app: &App, width: usize) -> Line<'static> {
    let mut line = Line::from(Span::styled("─", QUIET));
    for remark in remarks(app.list()).into_iter().flatten().filter(|_| app.view != View::Search) {
        line.extend([" ".into(), span(&remark, ACCENT), Span::styled(" ─", QUIET)]);
    }
    line.push_span(Span::styled("─".repeat(width.saturating_sub(line.width())), QUIET));
    line
}

fn remarks(list: &List) -> [Option<String>; 2] {
    let (shown, all, selected) =
        (list.visible().len(), list.queue().claims.len(), list.selected().len());
    [
        (!list.filter().is_empty()).then(|| format!("{shown} of {all} match “{}”", list.filter())),
        (selected > 0).then(|| format!("{selected} selected")),
    ]
}

/// As many of the keys as fit. The last two are the way out, so they always stay.
fn hints(app: &App, width: usize) -> Line<'static> {
    let mut keys = match (&app.mode, app.view) {
        (Mode::Help, _) => vec![("any key", "close")],
        (Mode::Pick(_), _) => vec![("↑↓", "move"), ("enter", "choose"), ("esc", "cancel")],
        (Mode::ApproveAll(_), _) => vec![("y", "approve them"), ("n", "cancel")],
        (_, View::Search) if app.is_browsing => vec![
            ("↑↓", "move"),
            ("←→", "other turns"),
            ("ctrl-r", "resume"),
            ("⇧↑↓", "scroll"),
            ("esc", "clear"),
            ("ctrl-c", "quit"),
        ],
        (_, View::Search) => {
            vec![
                ("↑↓", "move"),
                ("⇧←→", "other turns"),
                ("ctrl-r", "resume"),
                ("⇧↑↓", "scroll"),
                ("tab", "next view"),
                ("esc", "back"),
                ("ctrl-c", "quit"),
            ]
        }
        (_, View::Stale) => vec![
            ("c", "confirm"),
            ("r", "retire"),
            ("e", "edit"),
            ("u", "undo"),
            ("/", "filter"),
            ("space", "select"),
            ("tab", "next view"),
            ("?", "help"),
            ("q", "quit"),
        ],
        (_, View::Waiting) => vec![
            ("a", "approve"),
            ("r", "reject"),
            ("e", "edit"),
            ("u", "undo"),
            ("/", "filter"),
            ("space", "select"),
            ("t", "type"),
            ("s", "subject"),
            ("A", "approve subject"),
            ("tab", "next view"),
            ("?", "help"),
            ("q", "quit"),
        ],
    };
    loop {
        let hint = |(key, meaning): &(&str, &str)| {
            [
                Span::styled(format!(" {key} "), ACCENT.patch(STRONG)),
                Span::styled(format!("{meaning} "), QUIET),
            ]
        };
        let line: Line = keys.iter().flat_map(hint).collect();
        if line.width() <= width || keys.len() <= 2 {
            return line;
        }
        keys.remove(keys.len() - 3);
    }
}
