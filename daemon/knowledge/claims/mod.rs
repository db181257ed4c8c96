//! What happens to a single claim, with no model: how it is added, replaced, shared and checked.

pub mod footprint;
pub mod lifecycle;
pub mod remember;
pub mod staleness;
