//! The text engine, behind `search`, `feedstock`, `knowledge` and `document`.

pub mod coding;
mod kinds;
mod turns;

use serde_json::Value;

use crate::support::{Home, column};

/// The string at `key` in each result of a command.
#[track_caller]
fn found(home: &Home, args: &[&str], key: &str) -> Vec<String> {
    column(&home.json(args)["results"], key).into_iter().map(str::to_owned).collect()
}

/// The parts of a hit's excerpt that are highlighted.
fn highlighted(hit: &Value) -> Vec<String> {
    let excerpt = hit["excerpt"].as_str().unwrap();
    let spans: Vec<(usize, usize)> = serde_json::from_value(hit["highlights"].clone()).unwrap();
    spans.iter().map(|&(start, end)| excerpt.chars().take(end).skip(start).collect()).collect()
}
