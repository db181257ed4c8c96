//! The commands about the vault.

pub mod claims;
pub mod documents;
pub mod index;
pub mod pipeline;
pub mod sharing;
