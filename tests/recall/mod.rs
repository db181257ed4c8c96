//! Looking back without a model: why a file changed, and where work stopped.

mod recap;
mod stats;
mod why;

use serde_json::Value;

use crate::support::Home;

/// The string at `key` in each item of a list.
fn column<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap()).collect()
}

/// A home with the logs that the real CLIs wrote.
fn home_with_samples() -> Home {
    let home = Home::new();
    home.copy_sample("claude", ".claude");
    home.copy_sample("codex", ".codex");
    home.json(&["sync"]);
    home
}
