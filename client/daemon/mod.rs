//! The commands about the daemon and its work.

pub mod budget;
pub mod control;
pub mod jobs;
pub mod status;
