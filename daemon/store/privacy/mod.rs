//! What was forgotten or is excluded, and the clearing of its bytes.

pub mod exclusions;
pub mod forgotten;
pub mod lookup;
pub mod scrub;
