//! `almanac hook`: the daemon's switch for capture, and the SessionEnd entry that feeds it.
//!
//! `init` registers that entry too, so it alone turns nothing on.

use anyhow::Result;
use stillroom::v1::SwitchCaptureRequest;

use super::Client;
use crate::{
    args::{Agent, almanac::scribe::CaptureHook},
    output::{self, stderr},
    setup::{
        Installation, Part, Profile, file,
        hooks::{self, Entry},
        is_almanacs, is_our_hook,
    },
};

const EVENT: &str = "SessionEnd";

pub async fn run(client: &Client, command: CaptureHook) -> Result<()> {
    let profile = Profile::of(Agent::Claude, &client.environment);
    let settings = profile.path(Part::Hooks);
    let script = Installation::of_process(&client.environment)?.shell_command(&["hook"]);
    let places = format!("  script: {script}\n  settings: {}\n", settings.display());
    output::write(&match command {
        CaptureHook::Install => {
            // With the original's script left in, each session would be captured twice.
            let changed = file::edit(&settings, |text| {
                let text = hooks::remove(text, is_almanacs)?;
                hooks::add(&text, &[profile.hook(EVENT, &script)], is_our_hook)
            })?;
            match switch(client, Some(true)).await? && !changed {
                true => format!("almanac: SessionEnd hook already installed at {script}\n"),
                false => format!("almanac: SessionEnd hook installed\n{places}"),
            }
        }
        CaptureHook::Uninstall => {
            let was_on = switch(client, Some(false)).await?;
            let changed = file::edit(&settings, |text| {
                // What `init` registered stays whole.
                let is_inits = ours(&hooks::list(text)?).any(|entry| entry.event != EVENT);
                hooks::remove(text, |it| is_almanacs(it) || !is_inits && is_our_hook(it))
            })?;
            let state = if was_on || changed { "removed" } else { "not installed" };
            format!("almanac: SessionEnd hook {state}\n")
        }
        CaptureHook::Status => {
            let entries = hooks::list(&file::read(&settings)?.unwrap_or_default())?;
            let has_entry = ours(&entries).any(|entry| entry.event == EVENT);
            let originals = entries.iter().find(|entry| is_almanacs(&entry.command));
            match (switch(client, None).await?, has_entry, originals) {
                (true, true, _) => format!("SessionEnd hook: installed\n{places}"),
                (_, _, Some(entry)) => {
                    stderr::note(
                        "That is codealmanac's script. `almanac hook install` replaces it.",
                    );
                    format!("SessionEnd hook: installed\n  script: {}\n", entry.command)
                }
                (is_on, _, None) => {
                    if is_on {
                        stderr::note(
                            "Codex sessions are still captured, until `almanac hook uninstall`.",
                        );
                    }
                    "SessionEnd hook: not installed\n".into()
                }
            }
        }
    })
}

/// Turns capture on or off, or with `None` only asks. Returns whether it was on.
pub async fn switch(client: &Client, on: Option<bool>) -> Result<bool> {
    let mut scribe = client.connect().await?.scribe();
    Ok(scribe.switch_capture(SwitchCaptureRequest { on }).await?.into_inner().was_on)
}

fn ours(entries: &[Entry]) -> impl Iterator<Item = &Entry> {
    entries.iter().filter(|entry| is_our_hook(&entry.command))
}
