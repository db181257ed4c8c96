//! `doctor`, and its checks that the daemon cannot make: what the agents were told, how this shell
//! differs from the daemon, and the service.
//!
//! It is needed most when the daemon will not start, so that is a finding like any other.

mod check;
mod registration;
mod trust;

use std::{fs, path::PathBuf};

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde_json::{Value, json};
use stillroom::{
    agents::Agent,
    files::canonical,
    places::Environment,
    text::counted,
    v1::{Check, DoctorRequest, DoctorResponse, check::Level},
};

use self::check::{failure, ok, warning};
use super::{
    profile::Profile,
    receipt::Receipt,
    service::{Service, State},
};
use crate::{
    client::Client,
    exit,
    output::{
        Report,
        layout::{Page, accent, alert, dim, good, plain},
        words,
    },
};

pub async fn run(client: &Client) -> Result<()> {
    let diagnosis = Diagnosis(checks(client, DoctorRequest { quick: false }).await);
    client.printer.print(&diagnosis)?;
    let failures = diagnosis.failures();
    ensure!(failures == 0, "{} failed", counted(failures, "check"));
    Ok(())
}

pub async fn checks(client: &Client, request: DoctorRequest) -> Vec<Check> {
    let daemon = async { Ok(client.connect().await?.daemon().doctor(request).await?.into_inner()) };
    let daemon: Result<DoctorResponse> = daemon.await;
    let own = own_checks(&client.environment, daemon.as_ref().ok());
    let inside = daemon.map(|reply| reply.checks).unwrap_or_else(|error| {
        let fix = "Put that right, and run `stillroom doctor` again for the checks that need it.";
        vec![failure("daemon", exit::message(&error), fix)]
    });
    [inside, own].concat()
}

/// `daemon` is absent if it could not be reached.
fn own_checks(environment: &Environment, daemon: Option<&DoctorResponse>) -> Vec<Check> {
    let receipt = Receipt::read(&environment.state_folder());
    let mut checks = daemon.map(|it| places(environment, &receipt, it)).unwrap_or_default();
    let (present, absent): (Vec<_>, Vec<_>) =
        Profile::all(environment).into_iter().partition(|profile| profile.folder.is_dir());
    if !absent.is_empty() {
        let labels = absent.iter().map(Profile::label).format(", ");
        checks.push(ok("hooks", format!("there is no folder here for {labels}")));
    }
    for profile in present {
        if receipt.declined.contains(&profile) {
            checks.push(ok("hooks", format!("{} was left out in `init`", profile.label())));
        } else {
            checks.extend(registration::check(&profile, environment));
        }
    }
    checks.push(service(&Service::find(environment), &receipt));
    checks
}

fn service(service: &Service, receipt: &Receipt) -> Check {
    let (state, fix) = (service.state(), "Run `stillroom service install`.");
    match state {
        State::Stopped => warning("service", state.describe(), fix),
        State::NotInstalled if !receipt.declined_service && service.has_manager() => {
            warning("service", state.describe(), fix)
        }
        _ => ok("service", state.describe()),
    }
}

fn places(environment: &Environment, receipt: &Receipt, daemon: &DoctorResponse) -> Vec<Check> {
    let followed = daemon.sources.iter().map(|it| canonical(&it.path)).collect_vec();
    let profiles = Profile::all(environment).into_iter().chain(receipt.profiles.iter().cloned());
    let mut checks = profiles
        .flat_map(|profile| profile.sources())
        .chain(claude_profiles(environment).map(|folder| (Agent::Claude, folder)))
        .map(|(agent, folder)| (agent, canonical(folder)))
        .unique_by(|(_, folder)| folder.clone())
        .filter(|(_, folder)| folder.is_dir() && !followed.iter().any(|it| folder.starts_with(it)))
        .map(|(agent, folder)| {
            let fix = format!(
                "To index it too, run `stillroom init` with {} set to its profile, or list it \
                 under [[sources]] in the config.",
                agent.traits().home_variable
            );
            warning("sources", format!("{} is not followed", folder.display()), fix)
        })
        .collect_vec();

    let (ours, live) = (environment.ledger_root(), &daemon.ledger_path);
    if canonical(&ours) != canonical(live) {
        checks.push(warning(
            "ledger",
            format!("this shell's ledger is {}, but {live} is kept live", ours.display()),
            "To keep this one live, run `stillroom init` from this shell.",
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

struct Diagnosis(Vec<Check>);

impl Diagnosis {
    fn failures(&self) -> u64 {
        self.0.iter().filter(|check| check.level() == Level::Failure).count() as u64
    }
}

impl Report for Diagnosis {
    fn json(&self) -> Value {
        json!({ "ok": self.failures() == 0, "checks": self.0 })
    }

    fn text(&self, page: &mut Page) {
        let rows = |check: &Check| {
            let style = if check.level() == Level::Ok { good } else { alert };
            let finding =
                [style(words::name(check.level())), dim(&check.name), plain(&check.detail)];
            let fix =
                (!check.fix.is_empty()).then(|| [plain(""), accent("fix"), plain(&check.fix)]);
            [finding].into_iter().chain(fix)
        };
        page.table(self.0.iter().flat_map(rows));
    }
}
