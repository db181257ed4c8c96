//! Opens a note in the person's editor.

use std::fs;

use anyhow::{Context, Result, ensure};
use stillroom::{
    places::Environment,
    v1::{Receipt, receipt::Change},
};
use tokio::process::Command;

/// Returns what the editor changed, so that it can be undone like any decision.
pub async fn edit(environment: &Environment, path: String) -> Result<Receipt> {
    let editor =
        ["VISUAL", "EDITOR"].iter().find_map(|name| environment.text(name)).unwrap_or("vi");
    let before = fs::read_to_string(&path).with_context(|| format!("cannot read {path}"))?;
    // As with git, the variable is a shell command, such as `code --wait`.
    let script = format!("{editor} \"$@\"");
    let status = Command::new("/bin/sh").args(["-c", &script, editor, &path]).status().await?;
    let after = fs::read_to_string(&path).ok();
    if after.as_ref() == Some(&before) {
        ensure!(status.success(), "`{editor}` ended with {status}. Set EDITOR to your editor.");
        return Ok(Receipt::default());
    }
    Ok(Receipt { changes: vec![Change { path, before: Some(before), after }] })
}
