//! The three tools that stillroom replaces: their names, and the spellings that their users'
//! scripts rely on.

pub mod ag_ledger;
pub mod codealmanac;
pub mod knowbrew;
mod tool;

pub use self::tool::Tool;
