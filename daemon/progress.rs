//! How a long job tells whoever watches how far it has come.

use tokio::sync::watch;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Progress {
    pub activity: String,
    pub done: u64,
    pub total: u64,
    pub in_bytes: bool,
    pub input_tokens: u64,
    pub output_tokens: u64,
}

/// Only the latest value is kept, so a slow watcher never holds a job up.
pub type Reporter = watch::Sender<Progress>;
