//! Looking back without a model: why a file changed, and where work stopped.

mod provenance;
mod recap;
mod stats;
mod why;

use crate::support::Home;

/// A home with the logs that the real CLIs wrote.
fn home_with_samples() -> Home {
    let home = Home::new();
    home.copy_sample("claude", ".claude");
    home.copy_sample("codex", ".codex");
    home.json(&["sync"]);
    home
}
