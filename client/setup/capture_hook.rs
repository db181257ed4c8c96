//! `almanac hook`: the daemon's switch for capture, and the SessionEnd entry that feeds it.
//!
//! `init` registers that entry too, so it alone turns nothing on.

use anyhow::Result;
use clap::Subcommand;
use stillroom::{agents::Agent, v1::SwitchCaptureRequest};

use super::{
    edit::{
        file,
        hooks::{self, InstalledHook},
    },
    installation::Installation,
    old_tools::is_almanacs,
    profile::{Part, Profile, is_our_hook},
};
use crate::{
    client::Client,
    output::{self, stderr},
};

#[derive(Clone, Copy, Debug, Subcommand)]
pub enum CaptureHook {
    /// Capture each session that ends in a repository with a wiki
    #[command(after_help = "Example: stillroom almanac hook install")]
    Install,
    /// Stop capturing sessions as they end
    #[command(after_help = "Example: stillroom almanac hook uninstall")]
    Uninstall,
    /// Say whether sessions are captured as they end
    #[command(after_help = "Example: stillroom almanac hook status")]
    Status,
}

const EVENT: &str = "SessionEnd";

pub async fn run(client: &Client, command: CaptureHook) -> Result<()> {
    let profile = Profile::of(Agent::Claude, &client.environment);
    let script = Installation::of_process(&client.environment)?.shell_command(&["hook"]);
    output::write(&match command {
        CaptureHook::Install => install(client, &profile, &script).await?,
        CaptureHook::Uninstall => uninstall(client, &profile).await?,
        CaptureHook::Status => status(client, &profile, &script).await?,
    })
}

/// Turns capture on or off, or with `None` only asks. Returns whether it was on.
pub async fn switch(client: &Client, on: Option<bool>) -> Result<bool> {
    let mut scribe = client.connect().await?.scribe();
    Ok(scribe.switch_capture(SwitchCaptureRequest { on }).await?.into_inner().was_on)
}

async fn install(client: &Client, profile: &Profile, script: &str) -> Result<String> {
    // With codealmanac's script left in, each session would be captured twice.
    let changed = file::edit(&profile.path(Part::Hooks), |text| {
        let text = hooks::remove(text, is_almanacs)?;
        hooks::add(&text, &[profile.hook(EVENT, script)], is_our_hook)
    })?;
    let was_on = switch(client, Some(true)).await?;
    Ok(if was_on && !changed {
        format!("almanac: SessionEnd hook already installed at {script}\n")
    } else {
        format!("almanac: SessionEnd hook installed\n{}", places(profile, script))
    })
}

async fn uninstall(client: &Client, profile: &Profile) -> Result<String> {
    let was_on = switch(client, Some(false)).await?;
    let changed = file::edit(&profile.path(Part::Hooks), |text| {
        // What `init` registered stays whole.
        let is_from_init = ours(&hooks::list(text)?).any(|entry| entry.event != EVENT);
        hooks::remove(text, |it| is_almanacs(it) || !is_from_init && is_our_hook(it))
    })?;
    let state = if was_on || changed { "removed" } else { "not installed" };
    Ok(format!("almanac: SessionEnd hook {state}\n"))
}

async fn status(client: &Client, profile: &Profile, script: &str) -> Result<String> {
    let entries = hooks::list(&file::read(&profile.path(Part::Hooks))?.unwrap_or_default())?;
    let is_on = switch(client, None).await?;
    if is_on && ours(&entries).any(|entry| entry.event == EVENT) {
        return Ok(format!("SessionEnd hook: installed\n{}", places(profile, script)));
    }
    if let Some(entry) = entries.iter().find(|entry| is_almanacs(&entry.command)) {
        stderr::note("That is codealmanac's script. `stillroom almanac hook install` replaces it.");
        return Ok(format!("SessionEnd hook: installed\n  script: {}\n", entry.command));
    }
    if is_on {
        stderr::note(
            "Codex sessions are still captured, until `stillroom almanac hook uninstall`.",
        );
    }
    Ok("SessionEnd hook: not installed\n".into())
}

fn places(profile: &Profile, script: &str) -> String {
    format!("  script: {script}\n  settings: {}\n", profile.path(Part::Hooks).display())
}

fn ours(entries: &[InstalledHook]) -> impl Iterator<Item = &InstalledHook> {
    entries.iter().filter(|entry| is_our_hook(&entry.command))
}
