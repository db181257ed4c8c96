//! Laying out text for a terminal.
//!
//! Logs and notes can hold escape sequences. Every way onto a [`Page`] neutralises them, so the
//! only styles that reach the terminal are ours.

mod cell;
pub mod chart;
mod page;
pub mod wrap;

pub use self::{
    cell::{Cell, accent, alert, blank, dim, good, neutralise, plain, strong},
    page::Page,
};
