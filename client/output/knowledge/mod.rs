//! What the commands about the vault print.

pub mod claims;
mod documents;
pub mod index;
mod pipeline;
mod queue;
