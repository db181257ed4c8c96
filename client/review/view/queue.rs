//! The claims that wait or may be stale, under their subjects.

use itertools::Itertools;
use ratatui::{
    Frame,
    layout::Rect,
    text::{Line, Span},
};
use stillroom::{
    text::{counted, one_line},
    v1::QueuedClaim,
};

use super::{
    claim, panes,
    style::{ACCENT, ALERT, PLAIN, QUIET, STRONG},
    text::{Prose, span},
};
use crate::review::model::{App, List, Preview, View, Viewport};

/// The longest of the default types fits.
const TYPE_WIDTH: usize = 10;

#[derive(Clone, Copy)]
enum Row<'a> {
    Gap,
    Subject(Option<&'a str>, usize),
    Claim(&'a QueuedClaim),
}

pub fn draw(frame: &mut Frame, area: Rect, app: &App) -> Viewport {
    let list = app.list();
    let Some(current) = list.current() else {
        let (headline, advice) = why_empty(app);
        panes::placard(frame, area, headline, &advice);
        return Viewport::default();
    };
    let [list_area, details_area] = panes::split(frame, area);
    let rows = rows(list, list_area.height == area.height);
    let is_current = |row: &Row| matches!(row, Row::Claim(claim) if claim.id == current.id);
    let cursor = rows.iter().position(is_current).unwrap_or_default();
    let window = panes::window(app.viewport.list, cursor, rows.len(), list_area);

    let mut shown = rows[window.clone()].to_vec();
    // A subject stays in sight for as long as its claims do.
    let heading = rows[..=window.start].iter().rfind(|row| matches!(row, Row::Subject(..)));
    if let (Some(first @ Row::Claim(_)), Some(heading)) = (shown.first_mut(), heading) {
        *first = *heading;
    }
    let line = |row: Row| line(row, is_current(&row), list, list_area.width.into());
    panes::lines(frame, list_area, shown.into_iter().map(line).collect());

    let dossier = match app.preview() {
        Some(Preview::Claim(dossier)) if dossier.mark == current.mark => Some(&**dossier),
        _ => None,
    };
    let width = details_area.width.into();
    let mut sections = vec![claim::heading(current, list.has_changed(current), width)];
    sections.extend(dossier.into_iter().flat_map(|dossier| claim::sections(dossier, width)));
    let details = panes::details(frame, details_area, sections, app.viewport.details);
    Viewport { list: window.start, details }
}

fn rows(list: &List, has_gaps: bool) -> Vec<Row<'_>> {
    let mut rows = Vec::new();
    for (subject, claims) in &list.visible().chunk_by(|claim| claim.subject.as_deref()) {
        let claims = claims.map(Row::Claim).collect_vec();
        rows.extend((has_gaps && !rows.is_empty()).then_some(Row::Gap));
        rows.push(Row::Subject(subject, claims.len()));
        rows.extend(claims);
    }
    rows
}

fn line(row: Row, is_current: bool, list: &List, width: usize) -> Line<'static> {
    match row {
        Row::Gap => Line::default(),
        Row::Subject(subject, count) => {
            let name = match subject {
                Some(name) => span(name, ACCENT.patch(STRONG)),
                None => span("No subject", ALERT.patch(STRONG)),
            };
            Line::from(vec![" ".into(), name, Span::styled(format!("  {count}"), QUIET)])
        }
        Row::Claim(claim) => {
            let tick = if list.selected().contains(&claim.id) { "● " } else { "  " };
            let style = if is_current { STRONG } else { PLAIN };
            let statement = Prose::new(&one_line(&claim.statement), style);
            let mut line = Line::from(vec![panes::cursor(is_current), Span::styled(tick, ACCENT)]);
            line.extend(statement.fitted(width - line.width() - TYPE_WIDTH - 4));
            line.push_span(Span::styled(if claim.replaces { " ± " } else { "   " }, ALERT));
            line.extend(Prose::new(&claim.r#type, QUIET).fitted(TYPE_WIDTH));
            line
        }
    }
}

fn why_empty(app: &App) -> (&'static str, String) {
    let list = app.list();
    match (app.view, list.queue().unbrewed) {
        _ if !list.is_loaded() => ("", "Looking at the files…".into()),
        _ if !list.queue().claims.is_empty() => {
            ("No claim matches.", "Esc clears the filter.".into())
        }
        (View::Stale, _) => (
            "Nothing looks stale.",
            "An approved claim shows up here once the repository lacks a name in it.".into(),
        ),
        (_, 0) => ("Nothing is waiting.", "New claims show up here as they are brewed.".into()),
        (_, unbrewed) => (
            "Nothing is waiting.",
            format!("`stillroom brew` would bring up to {}.", counted(unbrewed, "new claim")),
        ),
    }
}
