//! The private file from which the daemon takes keys for work that no command asked for.

use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use anyhow::{Context, Result};
use stillroom::{MODEL_VARIABLES, places::Environment};

use super::receipt::Receipt;

const HEADING: &str = "\
# Keys for automatic work, one NAME=value a line. Keep this file private (mode 600).
# STILLROOM_API_URL=
# STILLROOM_API_KEY=
";

/// The service has these already.
const RECORDED: [&str; 3] = ["PATH", "CLAUDE_CONFIG_DIR", "CODEX_HOME"];

/// The keys and addresses that this shell has, by name.
pub fn offered(environment: &Environment) -> Vec<(&'static str, &str)> {
    let names = MODEL_VARIABLES.iter().filter(|name| !RECORDED.contains(name));
    names.filter_map(|&name| Some((name, environment.text(name)?))).collect()
}

/// Makes the file if there is none, and sets `keys` in it. Says whether it changed.
pub fn add(path: &Path, keys: &[(&str, &str)], receipt: &mut Receipt) -> Result<bool> {
    if !keys.is_empty() && path.exists() {
        fs::set_permissions(path, Permissions::from_mode(0o600))
            .with_context(|| format!("cannot make {} private", path.display()))?;
    }
    receipt.add(path, |text| Ok(with(text, keys)), without_heading)
}

/// Removes the file, unless it holds anything of the user's.
pub fn remove(path: &Path, receipt: &mut Receipt) -> Result<bool> {
    receipt.remove(path, without_heading)
}

fn with(text: &str, keys: &[(&str, &str)]) -> String {
    let text = if text.is_empty() { HEADING } else { text };
    if keys.is_empty() {
        return text.to_owned();
    }
    let is_replaced = |line: &str| {
        let name = line.split('=').next().unwrap_or_default().trim_start_matches("export ").trim();
        keys.iter().any(|(key, _)| *key == name)
    };
    let kept = text.lines().filter(|line| !is_replaced(line)).map(|line| format!("{line}\n"));
    kept.chain(keys.iter().map(|(name, value)| format!("{name}={value}\n"))).collect()
}

fn without_heading(text: &str) -> Result<String> {
    Ok(if text == HEADING { "" } else { text }.to_owned())
}
