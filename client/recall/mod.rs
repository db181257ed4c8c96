//! The commands that span features.

pub mod context;
pub mod overview;
pub mod recap;
pub mod search;
pub mod stats;
pub mod why;
