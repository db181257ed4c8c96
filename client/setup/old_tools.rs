//! What knowbrew and almanac put into an agent's settings. ag-ledger put nothing there.

use std::path::PathBuf;

use anyhow::Result;
use stillroom::agents::Agent;

use stillroom::marked_block;

use super::{
    edit::{file, hooks, toml},
    profile::{Part, Profile},
};

const KNOWBREW_START: &str = "# >>> knowbrew >>>";
const KNOWBREW_END: &str = "# <<< knowbrew <<<";

/// A file that holds something of an old tool's.
pub struct Leftover {
    pub path: PathBuf,
    without: fn(&str) -> Result<String>,
}

impl Leftover {
    pub fn all_in(profile: &Profile) -> Vec<Self> {
        let hooks = match profile.agent {
            Agent::Claude => Self { path: profile.path(Part::Hooks), without: without_hooks },
            Agent::Codex => Self { path: profile.path(Part::Server), without: without_tables },
            _ => return Vec::new(),
        };
        let usage = Self { path: profile.path(Part::Usage), without: without_section };
        [hooks, usage].into_iter().filter(Self::is_there).collect()
    }

    pub fn remove(&self) -> Result<bool> {
        file::edit(&self.path, self.without)
    }

    /// A file that cannot be read is reported by whoever adds to it.
    fn is_there(&self) -> bool {
        let text = file::read(&self.path).ok().flatten().unwrap_or_default();
        file::in_own_style(&text, self.without).is_ok_and(|rest| rest != text)
    }
}

fn without_hooks(text: &str) -> Result<String> {
    hooks::remove(text, |command| is_knowbrews(command) || is_almanacs(command))
}

fn is_knowbrews(command: &str) -> bool {
    hooks::invocation(command, "knowbrew").is_some_and(|(_, arguments)| {
        matches!(
            arguments.join(" ").as_str(),
            "context --hook"
                | "draw --hook"
                | "search --trigger always"
                | "knowledge --trigger always"
        )
    })
}

pub fn is_almanacs(command: &str) -> bool {
    command.trim_end_matches(['"', '\'']).ends_with("almanac-capture.sh")
}

fn without_section(text: &str) -> Result<String> {
    marked_block::remove(text, "knowbrew")
}

/// Codex adds tables of its own ahead of a closing comment, so only the hooks between the
/// markers go.
fn without_tables(text: &str) -> Result<String> {
    toml::parse(text)?;
    let Some((before, rest)) = text.split_once(KNOWBREW_START) else { return Ok(text.into()) };
    let Some((inside, after)) = rest.split_once(KNOWBREW_END) else { return Ok(text.into()) };
    let mut is_foreign = false;
    let foreign = inside.split_inclusive('\n').filter(|line| {
        if line.trim_start().starts_with('[') {
            is_foreign = !line.trim_start().starts_with("[[hooks.");
        }
        is_foreign
    });
    let rest = [before, &foreign.collect::<String>(), after.trim_start_matches('\n')].concat();
    toml::parse(&rest).map(|_| rest)
}
