//! What happens to a single claim, with no model: how it is added, replaced, shared and checked.

pub mod edited_files;
pub mod export;
pub mod guidance;
pub mod import;
pub mod lifecycle;
pub mod remember;
pub mod staleness;
