//! The index of the day files, and how far each log has been turned into rows.

pub mod cursors;
pub mod rows;
