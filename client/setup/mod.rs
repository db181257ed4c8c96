//! Fitting stillroom into a machine, and taking it out again.
//!
//! The files that this edits are the user's. Each edit is a pure function of a file's text, which
//! keeps whatever is not ours. A step that fails is reported, and the others go on.

mod block;
pub mod checks;
pub mod file;
pub mod hooks;
mod installation;
mod journal;
mod json;
mod keys;
mod links;
mod old_tools;
mod plan;
mod profile;
pub mod questions;
mod receipt;
mod server;
pub mod service;
mod settings;
mod steps;
mod toml;

pub use self::{
    installation::Installation,
    journal::{Action, Journal},
    old_tools::is_almanacs,
    plan::Plan,
    profile::{Part, Profile, is_our_hook},
    receipt::Receipt,
    steps::Setup,
};
