//! The checks of `doctor` that the daemon cannot make: what the agents were told, how this shell
//! differs from the daemon's environment, and the service.

mod places;
mod registration;
mod trust;

use stillroom::{
    places::Environment,
    v1::{Check, DoctorResponse, check::Level},
};

use super::{
    Profile, Receipt,
    service::{Service, State},
};

/// `daemon` is absent if it could not be reached.
pub fn all(environment: &Environment, daemon: Option<&DoctorResponse>) -> Vec<Check> {
    let receipt = Receipt::read(&environment.state_folder());
    let mut checks = daemon.map(|it| places::check(environment, &receipt, it)).unwrap_or_default();
    for profile in Profile::both(environment) {
        if !profile.folder.is_dir() {
            checks.push(ok("hooks", format!("{} has no folder here", profile.product())));
        } else if receipt.declined.contains(&profile) {
            checks.push(ok("hooks", format!("{} was left out in `init`", profile.product())));
        } else {
            checks.extend(registration::check(&profile, environment));
        }
    }
    checks.push(service(&Service::find(environment), &receipt));
    checks
}

pub fn failure(name: &str, detail: impl Into<String>, fix: impl Into<String>) -> Check {
    Check { level: Level::Failure.into(), ..warning(name, detail, fix) }
}

fn warning(name: &str, detail: impl Into<String>, fix: impl Into<String>) -> Check {
    Check { level: Level::Warning.into(), fix: fix.into(), ..ok(name, detail) }
}

fn ok(name: &str, detail: impl Into<String>) -> Check {
    Check { name: name.into(), level: Level::Ok.into(), detail: detail.into(), fix: String::new() }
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
