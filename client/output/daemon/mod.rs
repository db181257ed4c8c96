//! What the commands about the daemon and its work print.

pub mod budget;
pub mod doctor;
mod jobs;
pub mod sources;
pub mod status;
