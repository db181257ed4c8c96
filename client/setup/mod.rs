//! Fitting stillroom into a machine, and taking it out again.
//!
//! The files that this edits are the user's. Each edit is a pure function of a file's text, which
//! keeps whatever is not ours. A step that fails is reported, and the others go on.

pub mod capture_hook;
pub mod commands;
pub mod doctor;
mod edit;
pub mod flags;
mod installation;
mod keys;
mod links;
pub mod manual;
mod old_tools;
mod plan;
mod plugins;
mod profile;
mod questions;
mod receipt;
mod server;
pub mod service;
mod settings;
mod steps;
