//! Draws the model. A list has its details beside it on a wide terminal, and below it otherwise.

mod bars;
mod claim;
mod dialogs;
mod diff;
mod panes;
mod queue;
mod search;
mod style;
#[cfg(test)]
mod tests;
mod text;

use ratatui::{
    Frame,
    layout::{Constraint, Layout},
    style::Color,
};

use self::text::Prose;
use super::model::{App, View, Viewport};

const SMALLEST: (u16, u16) = (40, 12);

/// Returns the viewport, corrected for what there is to scroll.
pub fn draw(frame: &mut Frame, app: &App, has_colour: bool) -> Viewport {
    let area = frame.area();
    if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
        let plea = Prose::new("Make the window larger, or press q.", style::PLAIN);
        panes::lines(frame, area, plea.wrapped(area.width.into()));
        return app.viewport;
    }
    let [header, body, footer] =
        Layout::vertical([Constraint::Length(2), Constraint::Fill(1), Constraint::Length(2)])
            .areas(area);
    bars::header(frame, header, app);
    let viewport = match app.view {
        View::Search => search::draw(frame, body, app),
        _ => queue::draw(frame, body, app),
    };
    dialogs::draw(frame, body, app);
    bars::footer(frame, footer, app);
    if !has_colour {
        frame.buffer_mut().content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
    }
    viewport
}
