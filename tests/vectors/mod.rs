//! Search by meaning: the models' files, the background work, and the rankings.

mod background;
mod downloads;
mod ranking;
mod small_model;
mod stand_in;

use serde_json::Value;

use crate::support::Home;

fn status(home: &Home) -> Value {
    home.json(&["index", "status"])["status"].take()
}

fn sync(home: &Home) -> Value {
    home.json(&["index", "sync"])["sync"].take()
}

/// Adds a claim, and with it a turn that has the statement for its summary. Returns the claim's id.
fn remember(home: &Home, statement: &str) -> String {
    let reply = home.json(&["remember", "--subject", "shop", statement]);
    let id = reply["id"].as_str().unwrap();
    home.json(&["approve", id]);
    id.to_owned()
}
