//! Settings: where the config file is, what it says, and what a mistake in it turns off.

mod dialect;
mod embedding;
mod file;
mod keys_file;
mod mistakes;
mod privacy;
mod schedule;
mod settings;
mod tables;

pub use self::{
    embedding::Embedding,
    file::ConfigFile,
    mistakes::Feature,
    privacy::Privacy,
    settings::{Config, sources_in},
    tables::{Backend, Context, Draw, Fusion, Llm},
};
