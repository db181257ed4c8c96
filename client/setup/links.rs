//! The links through which the client stands in for the tools that it replaces.

use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use stillroom::places::Environment;

use super::{edit::file, installation::Installation, receipt::Receipt};
use crate::compat::Tool;

pub const NAMES: [&str; 3] = [Tool::Knowbrew.name(), Tool::AgLedger.name(), Tool::Almanac.name()];

/// Beside the client, unless that is a folder of the system's.
pub fn folder(installation: &Installation, environment: &Environment) -> PathBuf {
    let beside = Path::new(&installation.client).parent();
    let own = beside.filter(|folder| folder.starts_with(&environment.home));
    own.map_or_else(|| environment.home.join(".local/bin"), Path::to_owned)
}

/// Says whether the link is new.
pub fn add(link: &Path, installation: &Installation, receipt: &mut Receipt) -> Result<bool> {
    let client = Path::new(&installation.client);
    if file::target(link) == file::target(client) {
        return Ok(false);
    }
    remove(link, receipt)?;
    ensure!(
        link.symlink_metadata().is_err(),
        "{}: another program has that name. Uninstall it, and run `stillroom init` again",
        file::left_alone(link)
    );
    receipt.expect_folders(link);
    let folder = link.parent().map_or(Ok(()), fs::create_dir_all);
    folder
        .and_then(|()| symlink(client, link))
        .with_context(|| format!("cannot make the link {}", link.display()))?;
    Ok(receipt.links.insert(link.to_owned()))
}

/// Removes a link that we made, unless something else has taken its place.
pub fn remove(link: &Path, receipt: &mut Receipt) -> Result<bool> {
    let leads_to_us = fs::read_link(link).is_ok_and(|target| target.ends_with("stillroom"));
    Ok(receipt.links.remove(link) && leads_to_us && file::delete(link)?)
}
