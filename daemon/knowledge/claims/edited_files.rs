//! The files that a claim's turn edited, as its Evidence section lists them. Pure.

use std::path::Path;

use itertools::Itertools;

const MAX_FILES: usize = 20;

/// Ends a line of evidence with the files, if there are any. Those under `top` are named from it.
pub fn list(files: &[String], top: Option<&Path>) -> String {
    let item = |file: &String| {
        let relative = top.and_then(|top| Path::new(file).strip_prefix(top).ok()?.to_str());
        format!("- `{}`", relative.unwrap_or(file).replace(char::is_control, " "))
    };
    let list = files.iter().take(MAX_FILES).map(item).join("\n");
    if list.is_empty() { list } else { format!(" Files edited:\n\n{list}") }
}

pub fn read(evidence: &str) -> impl Iterator<Item = &str> {
    let items = evidence.lines().filter_map(|line| line.strip_prefix(['-', '*', '+']));
    items.filter_map(|item| Some(item.trim_start().strip_prefix('`')?.rsplit_once('`')?.0)).unique()
}
