//! The private file that says where model calls go, and holds the keys for automatic work.

use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use anyhow::{Context, Result};
use itertools::Itertools;
use stillroom::{
    model_access::{self, Group, is_route, is_secret, marks_a_project},
    places::Environment,
};

use super::{edit::file, receipt::Receipt};

const HEADING: &str = "\
# Keys for automatic work, one NAME=value a line. Keep this file private (mode 600).
# STILLROOM_API_URL=
# STILLROOM_API_KEY=
";
const BLOCK_START: &str =
    "# Recorded by `stillroom init`, which rewrites this block. Later lines win.\n";
const BLOCK_END: &str = "# End of the recorded block.\n";

/// The keys that this shell has, by name. A cloud's count only if model calls go through one.
pub fn offered(environment: &Environment) -> Vec<(String, String)> {
    let variables = own_variables(environment).unwrap_or_default();
    let uses_cloud = variables.iter().any(|(name, _)| is_route(name));
    let is_offered =
        |name: &str| is_secret(name) && (uses_cloud || Group::of(name) != Some(Group::Cloud));
    variables.into_iter().filter(|(name, _)| is_offered(name)).collect()
}

/// Records this shell's provider, proxy and certificates, and its keys too if `with_keys`. Says
/// whether the file changed.
pub fn add(
    path: &Path,
    environment: &Environment,
    with_keys: bool,
    receipt: &mut Receipt,
) -> Result<bool> {
    let keys = if with_keys { offered(environment) } else { Vec::new() };
    let block = own_variables(environment).map(block);
    if path.exists() {
        fs::set_permissions(path, Permissions::from_mode(0o600))
            .with_context(|| format!("cannot make {} private", path.display()))?;
    }
    let has_new_block = receipt.add(path, |text| Ok(with(text, block, &[])), without_ours)?;
    // Keys are the user's, so they go in past the receipt, and `uninstall` leaves them.
    let before = file::read(path)?.unwrap_or_default();
    let after = file::in_own_style(&before, |text| Ok(with(text, None, &keys)))?;
    if after != before {
        file::replace(path, Some(&before), &after)?;
    }
    Ok(has_new_block || after != before)
}

/// Removes the file, unless it holds anything of the user's.
pub fn remove(path: &Path, receipt: &mut Receipt) -> Result<bool> {
    receipt.remove(path, without_ours)
}

/// Sorted, and without `PATH`, which is recorded with the service. Nothing if the shell's variables
/// may be one project's.
fn own_variables(environment: &Environment) -> Option<Vec<(String, String)>> {
    let mut variables = model_access::variables(environment);
    variables.remove("PATH");
    let is_projects = variables.keys().any(|name| marks_a_project(name));
    (!is_projects).then(|| variables.into_iter().sorted().collect())
}

fn block(mut variables: Vec<(String, String)>) -> String {
    variables.retain(|(name, _)| !is_secret(name));
    if !variables.iter().any(|(name, _)| is_route(name)) {
        // The provider's own API is a choice too, which no project's shell may override.
        variables.push(("ANTHROPIC_BASE_URL".into(), String::new()));
    }
    format!("{BLOCK_START}{}{BLOCK_END}", variables.iter().map(line).join(""))
}

/// Without a new `block`, the old one stays.
fn with(text: &str, block: Option<String>, keys: &[(String, String)]) -> String {
    let (old_block, rest) = split(text);
    let rest = if rest.is_empty() { HEADING } else { &rest };
    let is_replaced = |line: &str| {
        let name = line.split('=').next().unwrap_or_default().trim_start_matches("export ").trim();
        keys.iter().any(|(key, _)| key == name)
    };
    let kept = rest.lines().filter(|line| !is_replaced(line)).map(|line| format!("{line}\n"));
    let lines = kept.chain(keys.iter().map(line)).join("");
    block.unwrap_or_else(|| old_block.to_owned()) + &lines
}

fn line((name, value): &(String, String)) -> String {
    let is_plain = !value.contains(|it: char| it.is_whitespace() || "\"'\\#".contains(it));
    match is_plain {
        true => format!("{name}={value}\n"),
        false => format!("{name}={}\n", shell_words::quote(value)),
    }
}

/// The recorded block, and all the rest.
fn split(text: &str) -> (&str, String) {
    let start = text.find(BLOCK_START).unwrap_or(text.len());
    let end = text[start..].find(BLOCK_END).map_or(start, |at| start + at + BLOCK_END.len());
    (&text[start..end], [&text[..start], &text[end..]].concat())
}

fn without_ours(text: &str) -> Result<String> {
    Ok(Some(split(text).1).filter(|rest| rest != HEADING).unwrap_or_default())
}
