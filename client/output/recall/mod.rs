//! What the commands that span features print.

mod context;
pub mod overview;
pub mod recap;
mod search;
mod stats;
mod why;
