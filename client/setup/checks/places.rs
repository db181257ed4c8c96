//! The daemon reads its variables once, so it may follow other folders than this shell's.

use std::{fs, path::PathBuf};

use itertools::Itertools;
use stillroom::{
    places::{Environment, canonical},
    v1::{Check, DoctorResponse},
};

use super::warning;
use crate::{
    args::Agent,
    setup::{Profile, Receipt},
};

pub fn check(environment: &Environment, receipt: &Receipt, daemon: &DoctorResponse) -> Vec<Check> {
    let followed = daemon.sources.iter().map(|it| canonical(&it.path)).collect_vec();
    let profiles = Profile::both(environment).into_iter().chain(receipt.profiles.iter().cloned());
    let mut checks = profiles
        .flat_map(|profile| profile.sources())
        .chain(claude_profiles(environment).map(|folder| (Agent::Claude, folder)))
        .map(|(agent, folder)| (agent, canonical(folder)))
        .unique_by(|(_, folder)| folder.clone())
        .filter(|(_, folder)| folder.is_dir() && !followed.iter().any(|it| folder.starts_with(it)))
        .map(|(agent, folder)| {
            let fix = format!(
                "To index it too, run `stillroom init` and add it to the folders of {} logs, \
                 or list it under [[sources]] in the config.",
                agent.name()
            );
            warning("sources", format!("{} is not followed", folder.display()), fix)
        })
        .collect_vec();

    let (ours, live) = (environment.ledger_root(), &daemon.ledger_path);
    if canonical(&ours) != canonical(live) {
        checks.push(warning(
            "ledger",
            format!("this shell's ledger is {}, but {live} is kept live", ours.display()),
            "From this shell, run `stillroom service install`, or without a service \
             `stillroom daemon restart`.",
        ));
    }
    checks
}

/// The logs of `~/.claude`, and of the profiles that people name after it, like `~/.claude-work`.
fn claude_profiles(environment: &Environment) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(&environment.home).into_iter().flatten().flatten();
    let profiles = entries.filter(|it| it.file_name().as_encoded_bytes().starts_with(b".claude"));
    profiles.map(|profile| profile.path().join("projects")).sorted()
}
