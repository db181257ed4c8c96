//! Settings: where the config file is, what it says, and what a mistake in it turns off.

mod access;
mod dialect;
mod embedding;
mod file;
mod keys;
mod mistakes;
mod privacy;
mod schedule;
mod settings;

pub use self::{
    embedding::Embedding,
    file::ConfigFile,
    keys::{Backend, Context, Draw, Fusion, Llm},
    mistakes::Feature,
    privacy::Privacy,
    settings::{Config, sources_in},
};
