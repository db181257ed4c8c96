//! Carrying out a plan, or undoing it, one file at a time.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use serde::Serialize;
use stillroom::{agents::Agent, places::Environment, saved_places::SavedPlaces, v1::Warning};

use super::{
    installation::{Installation, find_program},
    keys, links,
    old_tools::Leftover,
    plan::Plan,
    profile::{Part, Profile},
    receipt::Receipt,
    service::{Service, State},
};
use crate::connection;

pub struct Setup<'a> {
    environment: &'a Environment,
    installation: Installation,
    receipt: Receipt,
    report: SetupReport,
}

impl<'a> Setup<'a> {
    pub fn begin(environment: &'a Environment) -> Result<Self> {
        Ok(Self {
            environment,
            installation: Installation::of_process(environment)?,
            receipt: Receipt::read(&environment.state_folder()),
            report: SetupReport::default(),
        })
    }

    pub fn usual_plan(&self) -> Plan {
        Plan::usual(self.environment, &self.receipt)
    }

    pub async fn carry_out(mut self, plan: &Plan) -> Result<SetupReport> {
        // Unlike later steps, a failure here ends the set-up: the config is written whole, and must
        // not name a vault that cannot be made.
        let vault = &plan.settings.vault;
        fs::create_dir_all(vault).with_context(|| {
            format!("cannot make the vault {}. Name another with `--vault`", vault.display())
        })?;
        self.configure(plan);
        self.save_places()?;
        // Removals go first, since two agents may share one file of instructions.
        for profile in Profile::all(self.environment) {
            self.receipt.declined.retain(|declined| *declined != profile);
            if !plan.profiles.contains(&profile) && profile.folder.is_dir() {
                self.unregister(&profile);
                self.receipt.declined.push(profile);
            }
        }
        let has_links = plan.aliases && self.add_links();
        if !plan.aliases {
            self.remove_links();
        }
        let rules = plan.codex_rules.then_some(Part::Rules { for_aliases: has_links });
        for profile in &plan.profiles {
            self.handle_old_tools(profile, plan.replace_old_hooks);
            self.register(profile, rules);
        }
        self.add_keys(plan);
        let service = Service::find(self.environment);
        if plan.service {
            let outcome = self.add_service(&service).await;
            self.report.added("service", &service.file, outcome);
        } else {
            self.report.removed("service", &service.file, service.uninstall());
        }
        self.receipt.declined_service = !plan.service;
        self.finish()
    }

    pub async fn install_service(mut self, service: &Service<'_>) -> Result<SetupReport> {
        self.save_places()?;
        self.add_keys(&self.usual_plan());
        let outcome = self.add_service(service).await;
        self.receipt.declined_service = false;
        self.receipt.save(&self.environment.state_folder())?;
        self.report.added("service", &service.file, Ok(outcome?));
        Ok(self.report)
    }

    pub fn uninstall_service(mut self, service: &Service<'_>) -> Result<SetupReport> {
        self.report.removed("service", &service.file, Ok(service.uninstall()?));
        self.remove_keys();
        self.receipt.declined_service = true;
        self.finish()
    }

    /// Leaves the config, the vault, the ledger and the databases.
    pub fn uninstall(mut self) -> Result<SetupReport> {
        let recorded = self.receipt.profiles.clone();
        let unrecorded = Profile::all(self.environment).into_iter();
        for profile in unrecorded.filter(|it| !recorded.contains(it)).chain(recorded.clone()) {
            self.unregister(&profile);
        }
        self.remove_links();
        let service = Service::find(self.environment);
        self.report.removed("service", &service.file, service.uninstall());
        self.remove_keys();
        if !self.report.warnings.is_empty() {
            // The next try has the same profiles to visit.
            self.receipt.profiles = recorded;
            return self.finish();
        }
        self.receipt.prune_folders();
        Receipt::discard(&self.environment.state_folder())?;
        Ok(self.report)
    }

    /// Says whether the service's file changed.
    async fn add_service(&mut self, service: &Service<'_>) -> Result<bool> {
        let changed = service.write(&self.installation, &mut self.receipt)?;
        if matches!((service.state(), changed), (State::Stopped, _) | (State::Running, true)) {
            // A daemon that runs already holds the state folder.
            connection::stop(&self.environment.state_folder()).await?;
            service.enable()?;
        }
        Ok(changed)
    }

    fn finish(mut self) -> Result<SetupReport> {
        self.receipt.prune_folders();
        self.receipt.save(&self.environment.state_folder())?;
        Ok(self.report)
    }

    /// From now on the daemon has this shell's places, whoever starts it.
    fn save_places(&self) -> Result<()> {
        SavedPlaces::update(&self.environment.state_folder(), |saved| {
            saved.replace(self.environment);
            saved.follow_profiles(self.environment);
        })
    }

    fn configure(&mut self, plan: &Plan) {
        // A new config would hide the one that a broken pointer is meant to name.
        let found = self.environment.config_file();
        let outcome = found.and_then(|_| plan.settings.write(&plan.config, self.environment));
        self.report.config_failed = outcome.is_err();
        self.report.added("config", &plan.config, outcome);
    }

    fn register(&mut self, profile: &Profile, rules: Option<Part>) {
        let rules = rules.filter(|_| profile.agent == Agent::Codex);
        if rules.is_none() {
            self.remove_part(profile, Part::RULES);
        }
        for part in profile.parts().chain(rules) {
            let path = profile.path(part);
            let outcome = self.receipt.add(
                &path,
                |text| profile.with(part, text, &self.installation),
                |text| profile.without(part, text),
            );
            self.report.added(&title(profile, part), &path, outcome);
        }
        if !self.receipt.profiles.contains(profile) {
            self.receipt.profiles.push(profile.clone());
        }
    }

    fn unregister(&mut self, profile: &Profile) {
        for part in profile.parts().chain([Part::RULES]) {
            self.remove_part(profile, part);
        }
        self.receipt.profiles.retain(|registered| registered != profile);
    }

    fn remove_part(&mut self, profile: &Profile, part: Part) {
        for path in profile.past_paths(part) {
            let outcome = self.receipt.remove(&path, |text| profile.without(part, text));
            self.report.removed(&title(profile, part), &path, outcome);
        }
    }

    fn handle_old_tools(&mut self, profile: &Profile, replace: bool) {
        for leftover in Leftover::all_in(profile) {
            if replace {
                self.report.removed("old tools' entries", &leftover.path, leftover.remove());
            } else {
                self.report.warn(format!(
                    "{} still has entries of knowbrew's or almanac's. \
                     `stillroom init --replace-old-hooks` removes them",
                    leftover.path.display()
                ));
            }
        }
    }

    /// Says whether all three names now lead to us.
    fn add_links(&mut self) -> bool {
        let folder = links::folder(&self.installation, self.environment);
        let warnings = self.report.warnings.len();
        let mut hidden = Vec::new();
        for name in links::NAMES {
            let link = folder.join(name);
            let outcome = links::add(&link, &self.installation, &mut self.receipt);
            if outcome.is_ok() && find_program(name, self.environment).as_ref() != Some(&link) {
                hidden.push(name);
            }
            self.report.added("link", &link, outcome);
        }
        if !hidden.is_empty() {
            let (folder, names) = (folder.display(), hidden.join(", "));
            self.report.warn(format!("put {folder} first on your PATH, for {names} to be ours"));
        }
        self.report.warnings.len() == warnings
    }

    fn remove_links(&mut self) {
        for link in self.receipt.links.clone() {
            let outcome = links::remove(&link, &mut self.receipt);
            self.report.removed("link", &link, outcome);
        }
    }

    fn add_keys(&mut self, plan: &Plan) {
        let path = plan.keys_file(self.environment);
        let outcome = keys::add(&path, self.environment, plan.save_keys, &mut self.receipt);
        self.report.added("private file for keys", &path, outcome);
    }

    fn remove_keys(&mut self) {
        let path = self.usual_plan().keys_file(self.environment);
        let outcome = keys::remove(&path, &mut self.receipt);
        self.report.removed("unused file for keys", &path, outcome);
    }
}

fn title(profile: &Profile, part: Part) -> String {
    format!("{} {}", profile.label(), part.name())
}

/// What set-up did to each file, and what it could not do.
#[derive(Default)]
pub struct SetupReport {
    pub changes: Vec<Change>,
    pub warnings: Vec<Warning>,
    /// The answers that belong in the config are not in force.
    pub config_failed: bool,
}

#[derive(Serialize)]
pub struct Change {
    pub what: String,
    pub action: Action,
    pub path: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Written,
    Unchanged,
    Removed,
}

impl SetupReport {
    fn added(&mut self, what: &str, path: &Path, changed: Result<bool>) {
        let action = |changed| if changed { Action::Written } else { Action::Unchanged };
        self.note(what, path, changed.map(action));
    }

    fn removed(&mut self, what: &str, path: &Path, changed: Result<bool>) {
        if !matches!(changed, Ok(false)) {
            self.note(what, path, changed.map(|_| Action::Removed));
        }
    }

    fn note(&mut self, what: &str, path: &Path, outcome: Result<Action>) {
        match outcome {
            Ok(action) => self.changes.push(Change {
                what: what.into(),
                action,
                path: path.display().to_string(),
            }),
            Err(error) => self.warn(format!("{what}: {error:#}")),
        }
    }

    fn warn(&mut self, reason: String) {
        self.warnings.push(Warning { path: String::new(), reason });
    }
}
