//! Editing files that belong to someone else, in each of their formats.

pub mod file;
pub mod hooks;
pub mod json;

pub mod toml;
