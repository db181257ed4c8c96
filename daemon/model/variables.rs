//! Decides which variables a job's calls get, and so where its dialogue goes.
//!
//! There are two sources: a shell, which is the caller's or else the one that started the daemon,
//! and the private file, in which `init` records the person's choice. A shell that belongs to one
//! project never decides, since a job sends the turns of every project.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use serde_json::Value;
use stillroom::{
    agents::Agent,
    model_access::{self, Group, is_route, is_secret, marks_a_project},
    text::read_file,
};

use super::ModelError;
use crate::{config::ConfigFile, digest};

/// In the state folder: a digest of where the last command's calls went, unless to the default.
const LAST_ROUTE_FILE: &str = "last-route";

pub const API_URL_NAMES: [&str; 2] = ["STILLROOM_API_URL", "KNOWBREW_API_URL"];

/// The variables of whoever asked for model work. Automatic work has no caller.
pub type CallerVariables<'a> = Option<&'a model_access::Variables>;

/// It holds keys, so it has no `Debug`.
#[derive(Default)]
pub struct JobVariables {
    values: model_access::Variables,
    /// Why a provider's CLI or API might not be reached as the person chose, if so.
    doubt: Option<String>,
    /// Those of our own variables that a project's shell has set to something other than the record.
    foreign: Vec<String>,
}

impl JobVariables {
    pub fn new(
        config: &ConfigFile,
        caller: CallerVariables,
        state: &Path,
    ) -> Result<Self, ModelError> {
        let daemon = model_access::variables(config.environment());
        let mut shell = caller.unwrap_or(&daemon).clone();
        shell.retain(|_, value| !value.is_empty());
        let recorded = match config.recorded_variables() {
            Ok(recorded) => recorded,
            Err(_) if caller.is_some() && names_an_api(&shell) => Default::default(),
            Err(error) => return Err(ModelError::BadKeysFile(format!("{error:#}"))),
        };
        let is_recorded = recorded.keys().any(|name| is_route(name));
        let users_own = in_claude_settings(&shell, &config.environment().home);
        let mut chosen = Self::choose(shell, recorded, caller.is_some(), &users_own);
        if let Some(path) = daemon.get("PATH") {
            chosen.values.entry("PATH".into()).or_insert_with(|| path.clone());
        }
        if !is_recorded && chosen.doubt.is_none() {
            chosen.compare_with_last_command(caller.is_some(), &state.join(LAST_ROUTE_FILE))?;
        }
        Ok(chosen)
    }

    /// `users_own` holds what the person's own settings give the CLI in any project. Pure.
    fn choose(
        mut shell: model_access::Variables,
        mut recorded: model_access::Variables,
        is_command: bool,
        users_own: &model_access::Variables,
    ) -> Self {
        let is_projects = shell.keys().any(|name| marks_a_project(name));
        // `init` writes a route even for the default one, with an empty value.
        let is_recorded = recorded.keys().any(|name| is_route(name));
        let is_same_route = route(&shell) == route(&recorded);
        let shell_decides =
            is_command && !is_projects && (is_same_route || !route(&shell).is_empty());
        let is_foreign = |(name, value): &(&String, &String)| {
            let picks_account = is_secret(name) && Group::of(name) == Some(Group::Claude);
            (is_route(name) || picks_account)
                && users_own.get(*name) != Some(value)
                && recorded.get(*name).is_none_or(|it| is_command && it != *value)
        };
        let foreign = shell.iter().filter(is_foreign).min().filter(|_| is_projects && !is_recorded);
        let doubt = foreign.map(|(name, _)| {
            let whose = if is_command { "this shell" } else { "the shell that started the daemon" };
            format!("{name} in {whose} may be one project's setting")
        });

        let is_own = |name: &str| Group::of(name) == Some(Group::Own);
        let overrides = |(name, value): &(&String, &String)| {
            is_own(name) && recorded.get(*name).is_none_or(|it| is_command && it != *value)
        };
        let foreign = shell.iter().filter(overrides).filter(|_| is_projects && is_recorded);
        let foreign = foreign.map(|(name, _)| name.clone()).collect();
        if is_command && names_an_api(&shell) {
            recorded.retain(|name, _| !is_own(name));
        }
        if shell_decides || is_command && !is_recorded {
            // A caller decides who pays also by leaving a key unset.
            recorded.retain(|name, _| is_own(name));
        } else if is_recorded && (is_projects || !is_same_route) {
            let is_profile =
                |name: &str| Agent::ALL.iter().any(|it| it.traits().home_variable == name);
            shell.retain(|name, _| {
                is_own(name) || is_profile(name) && !is_projects || Group::of(name).is_none()
            });
        }
        let (weaker, stronger) = if is_command { (recorded, shell) } else { (shell, recorded) };
        let mut values: model_access::Variables = weaker.into_iter().chain(stronger).collect();
        values.retain(|name, value| !value.is_empty() && !marks_a_project(name));
        Self { values, doubt, foreign }
    }

    /// While `init` has recorded nothing, the person's commands are the only sign of their choice.
    fn compare_with_last_command(
        &mut self,
        is_command: bool,
        file: &Path,
    ) -> Result<(), ModelError> {
        let route = route(&self.values);
        let this =
            if route.is_empty() { String::new() } else { digest::full(format!("{route:?}")) };
        let last = fs::read_to_string(file).unwrap_or_default();
        if is_command && last != this {
            fs::write(file, this)?;
        } else if !last.is_empty() && last != this {
            self.doubt = Some("your own commands use another provider or address".into());
        }
        Ok(())
    }

    /// These variables, unless they might lead a provider's CLI or API to the wrong place.
    pub fn for_provider(&self) -> Result<&Self, ModelError> {
        self.doubt.clone().map_or(Ok(self), |doubt| Err(ModelError::DoubtfulDestination(doubt)))
    }

    /// The first of these variables that is set, unless it may be one project's.
    pub fn address(&self, names: &[&str]) -> Result<Option<&str>, ModelError> {
        match self.foreign.iter().find(|name| names.contains(&name.as_str())) {
            Some(name) => {
                Err(ModelError::DoubtfulDestination(format!("{name} may be one project's setting")))
            }
            None => Ok(self.first_of(names)),
        }
    }

    pub fn api_url(&self) -> Option<&str> {
        self.first_of(&API_URL_NAMES)
    }

    pub fn api_key(&self) -> Option<&str> {
        self.first_of(&["STILLROOM_API_KEY", "KNOWBREW_API_KEY"])
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(|value| value.trim())
    }

    pub fn first_of(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|name| self.get(name))
    }

    pub fn all(&self) -> &model_access::Variables {
        &self.values
    }
}

/// The `env` of the user's own settings, which Claude Code lays over its environment.
pub fn in_claude_settings(shell: &model_access::Variables, home: &Path) -> model_access::Variables {
    let traits = Agent::Claude.traits();
    let folder = shell.get(traits.home_variable).map(PathBuf::from);
    let path = folder.unwrap_or_else(|| home.join(traits.default_home)).join("settings.json");
    let settings: Value =
        serde_json::from_str(&read_file(path).unwrap_or_default()).unwrap_or_default();
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
    let pairs = settings["env"].as_object().into_iter().flatten();
    pairs.map(|(name, value)| (name.clone(), text(value))).collect()
}

fn names_an_api(shell: &model_access::Variables) -> bool {
    API_URL_NAMES.iter().any(|name| shell.contains_key(*name))
}

fn route(variables: &model_access::Variables) -> BTreeMap<&String, &String> {
    variables.iter().filter(|(name, value)| is_route(name) && !value.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    const BEDROCK: &str = "CLAUDE_CODE_USE_BEDROCK=1";
    const PROJECT: &str = "CLAUDECODE=1 ANTHROPIC_BASE_URL=toy ANTHROPIC_AUTH_TOKEN=toy";
    const DEFAULT: &str = "ANTHROPIC_BASE_URL=";

    fn parse(text: &str) -> model_access::Variables {
        let pairs = text.split_whitespace().filter_map(|pair| pair.split_once('='));
        pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
    }

    /// Nothing if no call may be made.
    fn chosen(shell: &str, recorded: &str, is_command: bool, settings: &str) -> Option<String> {
        let chosen =
            JobVariables::choose(parse(shell), parse(recorded), is_command, &parse(settings));
        let pairs = chosen.for_provider().ok()?.all().iter();
        Some(pairs.map(|(name, value)| format!("{name}={value}")).sorted().join(" "))
    }

    #[test]
    fn a_projects_shell_never_decides() {
        for is_command in [true, false] {
            let with = |recorded| chosen(PROJECT, recorded, is_command, "");
            assert_eq!([with(""), with(DEFAULT)], [None, Some(String::new())]);
            assert_eq!(with(BEDROCK).as_deref(), Some(BEDROCK));
            assert_eq!(chosen("DIRENV_DIR=x ANTHROPIC_API_KEY=toy", "", is_command, ""), None);
            assert!(chosen(PROJECT, "", is_command, PROJECT).is_some());
        }
    }

    #[test]
    fn a_command_that_names_a_route_decides_and_one_that_names_none_gets_the_recorded_one() {
        let own = "ANTHROPIC_BASE_URL=mine";
        let recorded = "ANTHROPIC_API_KEY=k ANTHROPIC_BASE_URL=work";
        assert_eq!(chosen(own, recorded, true, "").as_deref(), Some(own));
        assert_eq!(chosen(own, recorded, false, "").as_deref(), Some(recorded));
        assert_eq!(chosen("ANTHROPIC_API_KEY=mine", recorded, true, "").as_deref(), Some(recorded));
        assert_eq!(chosen("", "ANTHROPIC_API_KEY=k", true, "").as_deref(), Some(""));
    }

    #[test]
    fn a_projects_shell_cannot_name_another_api_than_the_recorded_one() {
        let is_used = |shell, recorded| {
            let chosen = JobVariables::choose(parse(shell), parse(recorded), true, &parse(""));
            chosen.address(&API_URL_NAMES).is_ok()
        };
        let toy = "DIRENV_DIR=x STILLROOM_API_URL=toy";
        assert!(!is_used(toy, DEFAULT));
        assert!(is_used(toy, "ANTHROPIC_BASE_URL= STILLROOM_API_URL=toy"));
        assert!(is_used("STILLROOM_API_URL=mine", DEFAULT));
    }

    #[test]
    fn a_recorded_key_goes_only_to_the_recorded_api() {
        let recorded = "STILLROOM_API_KEY=k STILLROOM_API_URL=work";
        let own = "KNOWBREW_API_URL=mine";
        assert_eq!(chosen(own, recorded, true, "").as_deref(), Some(own));
        assert_eq!(chosen("", recorded, true, "").as_deref(), Some(recorded));
    }
}
