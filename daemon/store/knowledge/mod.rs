//! The index of the vault, and what the stages and the hooks remember.

pub mod attempts;
pub mod distillations;
pub mod families;
pub mod injections;
pub mod parked;
pub mod shared_claims;
pub mod vault;
pub mod withheld;
