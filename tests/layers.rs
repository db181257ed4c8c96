//! The compiler does not police layers within a crate, so this does.

use std::{fs, path::Path};

use regex::Regex;
use walkdir::WalkDir;

/// From the top down, as in `CONTRIBUTING.md`. Modules in one row do not use each other.
const LAYERS: &[&[&str]] = &[
    &["main"],
    &["process"],
    &["rpc"],
    &["jobs"],
    &["recall"],
    &["almanac", "ingest", "knowledge", "ledger"],
    &["search", "model", "privacy"],
    &["origin"],
    &["store"],
    &["config"],
    &["logs"],
    &["fs", "health", "redact"],
    &["digest", "fault", "mutation", "process_group", "progress"],
];

fn depth(module: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&module))
}

/// The top-level modules that a file names after `crate::`, in a `use` group or not.
fn used_modules(source: &str) -> Vec<String> {
    let path = Regex::new(r"crate::(\w+)|use crate::\{([^;]*)\};").unwrap();
    let inner_group = Regex::new(r"\{[^{}]*\}").unwrap();
    let mut modules = Vec::new();
    for found in path.captures_iter(source) {
        let mut items = found.get(1).or(found.get(2)).unwrap().as_str().to_owned();
        while items.contains('{') {
            items = inner_group.replace_all(&items, "").into_owned();
        }
        modules.extend(
            items.split(',').filter_map(|item| item.trim().split("::").next()).map(str::to_owned),
        );
    }
    modules.retain(|module| !module.is_empty());
    modules
}

#[test]
fn each_layer_of_the_daemon_uses_only_those_below_it() {
    assert_eq!(used_modules("use crate::{a::{b::{c}, d}, e,\n}; crate::f::g()"), ["a", "e", "f"]);
    let daemon = Path::new(env!("CARGO_MANIFEST_DIR")).join("daemon");
    for entry in WalkDir::new(&daemon).into_iter().map(Result::unwrap) {
        let file = entry.path().strip_prefix(&daemon).unwrap().to_str().unwrap();
        let Some(stem) = file.strip_suffix(".rs") else { continue };
        let own = stem.split('/').next().unwrap();
        assert!(depth(own).is_some(), "{own} has no layer");
        for used in used_modules(&fs::read_to_string(entry.path()).unwrap()) {
            assert!(used == own || depth(&used) > depth(own), "{file} uses {used}");
        }
    }
}
