//! What the `almanac` commands print: codealmanac's text, which scripts read, or its JSON.

pub mod agent;
mod answer;
pub mod health;
pub mod input;
pub mod pages;
pub mod show;
pub mod topics;
pub mod wikis;

pub use self::answer::{complain, print, warn};
