//! What the commands about turns and sessions print.

mod drafting;
mod forget;
pub mod raw;
pub mod sessions;
pub mod turns;
