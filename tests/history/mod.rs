//! From logs to searchable turns, with no model.

mod changing_logs;
mod own_logs;
mod queries;
mod samples;
mod sessions;
mod whole_turn;

use crate::support::{Home, column};

fn prompts(home: &Home, session: &str) -> Vec<String> {
    let shown = home.json(&["session", "show", session]);
    column(&shown["turns"], "user").into_iter().map(str::to_owned).collect()
}

fn matches(home: &Home, keyword: &str) -> u64 {
    home.json(&["feedstock", "--", keyword])["total"].as_u64().unwrap()
}

/// Syncs, and returns the number of turns in the index.
fn synced_turns(home: &Home) -> u64 {
    home.json(&["sync"])["turns"].as_u64().unwrap()
}
