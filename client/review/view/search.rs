//! The search: what is typed, what it finds, and the conversation around a hit.

use itertools::Itertools;
use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    text::{Line, Span},
};
use regex::{Regex, RegexBuilder};
use stillroom::{
    text::{cut_middle, one_line},
    v1::{Claim, Dialogue, Neighbour, Turn},
};

use super::{
    bars, claim,
    panes::{self, Section},
    style::{ACCENT, PLAIN, QUIET, STRONG},
    text::Prose,
};
use crate::{
    output::words,
    review::model::{App, Hit, Preview, Viewport},
};

const PLACE_WIDTH: usize = 12;
const EARLIER_TURNS: usize = 2;
/// A longer message is mostly a paste, and would take long to lay out at every key.
const MESSAGE_BYTES: usize = 8_000;

pub fn draw(frame: &mut Frame, area: Rect, app: &App) -> Viewport {
    let search = &app.search;
    let [list_area, details_area] = match search.current() {
        Some(_) => panes::split(frame, area),
        None => [area, Rect::ZERO],
    };
    let [prompt, list_area] =
        Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(list_area);
    bars::prompt(frame, prompt, " ›", &search.query, "Type to search all history");
    let Some(current) = search.current() else {
        if search.hits.is_some() {
            panes::placard(frame, list_area, "Nothing found.", "Try fewer words, or other ones.");
        }
        return Viewport::default();
    };

    let pattern = any_word_of(&search.query);
    let window = panes::window(app.viewport.list, search.cursor, search.hits().len(), list_area);
    let row =
        |at| row(&search.hits()[at], at == search.cursor, pattern.as_ref(), list_area.width.into());
    panes::lines(frame, list_area, window.clone().map(row).collect());

    let sections = preview(current, app.preview(), pattern.as_ref(), details_area.width.into());
    let details = panes::details(frame, details_area, sections, app.viewport.details);
    Viewport { list: window.start, details }
}

fn any_word_of(query: &str) -> Option<Regex> {
    let words = query.split_whitespace().map(|word| word.trim_matches('"'));
    let pattern = words.filter(|word| !word.is_empty()).map(regex::escape).join("|");
    RegexBuilder::new(&pattern).case_insensitive(true).build().ok().filter(|_| !pattern.is_empty())
}

fn row(hit: &Hit, is_current: bool, pattern: Option<&Regex>, width: usize) -> Line<'static> {
    let room = width - PLACE_WIDTH - 6;
    let excerpt = one_line(&hit.excerpt);
    // The match is what the row is for, so it may not fall off the end.
    let found = pattern.and_then(|it| it.find(&excerpt)).filter(|found| found.end() >= room);
    let excerpt = match found {
        Some(found) => {
            let start = excerpt.ceil_char_boundary(found.start().saturating_sub(room / 3));
            let word = excerpt[start..found.start()].find(' ').map_or(0, |space| space + 1);
            format!("…{}", &excerpt[start + word..])
        }
        None => excerpt,
    };
    let text = Prose::marking(&excerpt, pattern).fitted(room).spans.into_iter();
    let mut line = Line::from(vec![panes::cursor(is_current), "  ".into()]);
    line.extend(text.map(|span| span.patch_style(if is_current { STRONG } else { PLAIN })));
    line.push_span(Span::raw("  "));
    let label = if hit.kind == "turn" { &hit.place } else { hit.kind };
    line.extend(Prose::new(&one_line(label), QUIET).fitted(PLACE_WIDTH));
    line
}

fn preview(
    hit: &Hit,
    preview: Option<&Preview>,
    pattern: Option<&Regex>,
    width: usize,
) -> Vec<Section> {
    let turn = match preview {
        Some(Preview::Conversation(turn, _)) => Some(turn),
        _ => None,
    };
    let age = turn
        .map_or(hit.time, |turn| turn.time)
        .map(|time| words::ago(Some(time)))
        .unwrap_or_default();
    let id = turn.map_or("", |turn| words::short_id(&turn.id));
    let facts =
        [hit.kind, &hit.place, &age, id].into_iter().filter(|it| !it.is_empty()).join(" · ");
    let mut sections = vec![Prose::new(&facts, QUIET).wrapped(width)];
    match preview {
        Some(Preview::Conversation(turn, earlier)) => {
            let line = |(arrow, neighbour): (&str, &Option<Neighbour>)| {
                Some(
                    Prose::new(&format!("{arrow} {}", neighbour.as_ref()?.first_line), QUIET)
                        .fitted(width),
                )
            };
            sections[0]
                .extend([("←", &turn.previous), ("→", &turn.next)].into_iter().filter_map(line));
            sections.extend(exchange(turn, turn.dialogue.as_ref(), pattern, width));
            for dialogue in earlier.iter().rev().take(EARLIER_TURNS) {
                sections.push(vec![Line::styled("─── before that", QUIET)]);
                sections.extend(exchange(turn, Some(dialogue), pattern, width));
            }
        }
        Some(Preview::Claim(dossier)) => {
            let statement = |claim: &Claim| Prose::new(&claim.statement, STRONG).wrapped(width);
            sections.extend(dossier.claim.as_ref().map(statement));
            sections.extend(claim::sections(dossier, width));
        }
        None => sections.push(Prose::marking(&hit.excerpt, pattern).wrapped(width)),
    }
    sections
}

/// One dialogue of `turn`'s session. Once the log is gone there is none, and the summary stands in.
fn exchange(
    turn: &Turn,
    dialogue: Option<&Dialogue>,
    pattern: Option<&Regex>,
    width: usize,
) -> Vec<Section> {
    let field = |label, style, text: &str| match text.trim() {
        "" => Section::new(),
        text => {
            Prose::marking(&cut_middle(text, MESSAGE_BYTES), pattern).labelled(label, style, width)
        }
    };
    let Some(dialogue) = dialogue else {
        return vec![field("Summary", QUIET, &turn.summary)];
    };
    let [user, agent] = [true, false].map(|by_user| claim::speaker(turn.agent(), by_user));
    let inside = |file: &String| words::within(file, &turn.cwd);
    let asked = [&dialogue.user].into_iter().chain(&dialogue.in_turn_input);
    let mut sections = asked.map(|text| field(user, ACCENT, text)).collect_vec();
    sections.push(field(agent, ACCENT, dialogue.assistant()));
    sections.push(field("Files", QUIET, &dialogue.files_edited.iter().map(inside).join(", ")));
    sections.push(field("Ran", QUIET, &dialogue.commands.join("\n")));
    sections
}
