//! What was forgotten, and the clearing of its bytes.

pub mod forgotten;
pub mod scrub;
