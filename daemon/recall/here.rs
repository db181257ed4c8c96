//! What `--here` means for turns: those of one repository, in any of its checkouts.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::checkouts::{self, Checkouts, Surroundings};
use crate::{
    fs::git::canonical_remote,
    store::{
        Store,
        history::turns::{self, Place},
    },
};

/// The places of the repository around a folder, or else the folder and those below it.
pub async fn places(store: &Store, folder: &Path) -> Result<Vec<Place>> {
    let Surroundings { path, checkouts, .. } = checkouts::around(store, folder).await?;
    let mut places = turns::places(store).await?;
    places.retain(|place| match &checkouts {
        Some(checkouts) => is_of(place, checkouts),
        None => is_under(place, [&path, &folder.to_owned()]),
    });
    Ok(places)
}

fn is_of(place @ Place(_, root, remote): &Place, checkouts: &Checkouts) -> bool {
    let remote = remote.as_deref().and_then(canonical_remote);
    // A turn from another machine is known by its remote, and one from before there was a
    // repository by its folder.
    remote.is_some() && remote == checkouts.remote
        || root
            .as_ref()
            .map_or_else(|| is_under(place, &checkouts.tops), |it| checkouts.roots.contains(it))
}

fn is_under<'a>(Place(cwd, ..): &Place, folders: impl IntoIterator<Item = &'a PathBuf>) -> bool {
    cwd.as_ref().is_some_and(|cwd| folders.into_iter().any(|it| Path::new(cwd).starts_with(it)))
}
