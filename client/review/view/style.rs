//! The few styles. They use the terminal's own palette, so they suit any theme, and none of them
//! means anything by its colour alone.

use ratatui::style::Style;

pub const PLAIN: Style = Style::new();
pub const QUIET: Style = Style::new().dim();
pub const STRONG: Style = Style::new().bold();
pub const ACCENT: Style = Style::new().cyan();
pub const ALERT: Style = Style::new().yellow();
pub const GOOD: Style = Style::new().green();
/// A quote in its dialogue, or a word that was searched for.
pub const MARKED: Style = Style::new().yellow().underlined();
pub const REMOVED: Style = Style::new().red().crossed_out();
pub const ADDED: Style = Style::new().green().bold();
