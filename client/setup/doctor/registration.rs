//! Whether an agent has our hooks and our MCP server, and can run them.

use anyhow::Result;
use itertools::Itertools;
use stillroom::{agents::Agent, places::Environment, v1::Check};

use super::{
    check::{failure, ok, warning},
    trust,
};
use crate::setup::{
    edit::{file, hooks, json},
    installation::find_program,
    old_tools::Leftover,
    plugins,
    profile::{Part, Profile, hook_program, is_our_hook},
    server,
};

const REGISTER: &str = "Run `stillroom init`.";

pub fn check(profile: &Profile, environment: &Environment) -> Vec<Check> {
    let examine = |name, part, check: fn(&Profile, &str, &Environment) -> Result<Vec<Check>>| {
        let path = profile.path(part);
        let text = file::read(&path).map(Option::unwrap_or_default);
        text.and_then(|text| check(profile, &text, environment)).unwrap_or_else(|error| {
            let fix = "Mend that file, and run `stillroom init`.";
            vec![failure(name, format!("{}: {error:#}", path.display()), fix)]
        })
    };
    let leftovers = Leftover::all_in(profile).into_iter().map(|leftover| {
        let detail = format!("{} has entries of knowbrew's or almanac's", leftover.path.display());
        warning("hooks", detail, "Run `stillroom init --replace-old-hooks`.")
    });
    [
        examine(
            "hooks",
            Part::Hooks,
            if profile.plugin().is_some() { check_plugin } else { check_hooks },
        ),
        leftovers.collect(),
        examine("mcp", Part::Server, check_server),
        hidden_usage_notes(profile).into_iter().collect(),
    ]
    .concat()
}

/// The notes are in the usual file, but one that was made since takes its place.
fn hidden_usage_notes(profile: &Profile) -> Option<Check> {
    let (usual, in_force) = profile.paths(Part::Usage).collect_tuple()?;
    let has_notes = |path| {
        let text = file::read(path).ok().flatten().unwrap_or_default();
        profile.without(Part::Usage, &text).is_ok_and(|rest| rest != text)
    };
    let detail = format!("{} hides the notes on when to search", in_force.display());
    (has_notes(&usual) && !has_notes(&in_force)).then(|| warning("hooks", detail, REGISTER))
}

fn check_hooks(profile: &Profile, text: &str, environment: &Environment) -> Result<Vec<Check>> {
    let label = profile.label();
    let mut ours = hooks::list(text)?;
    ours.retain(|entry| is_our_hook(&entry.command));
    let mut programs = ours.iter().filter_map(|entry| hook_program(&entry.command));
    let missing = profile
        .events()
        .iter()
        .filter(|&&event| ours.iter().all(|it| it.event != event))
        .join(", ");

    let mut checks = vec![if let Some(gone) = programs.find(|it| is_gone(it, environment)) {
        failure("hooks", format!("{label}'s hooks run {gone}, which is not there"), REGISTER)
    } else if !missing.is_empty() {
        warning("hooks", format!("{label} has no hook of ours for {missing}"), REGISTER)
    } else if json::read(text)?["disableAllHooks"] == true {
        let fix = format!("Remove `disableAllHooks` from {}.", profile.path(Part::Hooks).display());
        warning("hooks", format!("{label} has all hooks turned off"), fix)
    } else if json::read(text)?["hooksConfig"]["enabled"] == false {
        let fix =
            format!("Remove `hooksConfig.enabled` from {}.", profile.path(Part::Hooks).display());
        warning("hooks", format!("{label} has all hooks turned off"), fix)
    } else {
        ok("hooks", format!("{label} has all of them"))
    }];
    if profile.agent == Agent::Codex && !ours.is_empty() {
        checks.extend(trust::check(profile, &ours));
    }
    Ok(checks)
}

fn check_plugin(profile: &Profile, text: &str, environment: &Environment) -> Result<Vec<Check>> {
    let label = profile.label();
    Ok(vec![match plugins::command_in(text).as_deref().and_then(hook_program) {
        None => warning("hooks", format!("{label} does not have our plugin"), REGISTER),
        Some(gone) if is_gone(&gone, environment) => {
            failure("hooks", format!("{label}'s plugin runs {gone}, which is not there"), REGISTER)
        }
        Some(_) if text.ends_with(&plugins::body(profile.plugin().unwrap_or_default())) => {
            ok("hooks", format!("{label} has our plugin"))
        }
        Some(_) => warning("hooks", format!("{label} has another version of our plugin"), REGISTER),
    }])
}

fn check_server(profile: &Profile, text: &str, environment: &Environment) -> Result<Vec<Check>> {
    let label = profile.label();
    Ok(vec![match server::command(profile.agent, text)? {
        None => warning("mcp", format!("{label} does not have the server"), REGISTER),
        Some(gone) if is_gone(&gone, environment) => {
            failure("mcp", format!("{label}'s server is {gone}, which is not there"), REGISTER)
        }
        Some(_) => ok("mcp", format!("{label} has the server")),
    }])
}

/// There is no telling for a path that a shell has yet to expand.
fn is_gone(program: &str, environment: &Environment) -> bool {
    !program.contains('$') && find_program(program, environment).is_none()
}
