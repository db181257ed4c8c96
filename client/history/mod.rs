//! The commands about turns and sessions.

pub mod feedstock;
pub mod forget;
pub mod resume;
pub mod sessions;
pub mod show;
pub mod turn;
