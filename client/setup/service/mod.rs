//! The daemon as a service of the user's: a systemd unit, or a launchd agent.

mod control;
mod definition;

use std::{
    env,
    path::{Path, PathBuf},
};

use anyhow::Result;
use itertools::Itertools;
use stillroom::places::{Environment, StateFolder, utf8};

use self::definition::Variable;
use super::{Installation, Receipt, file, installation::search_path};
use crate::{args::setup::Manager, connection};

const STATE_VARIABLE: &str = "STILLROOM_STATE_DIR";

/// Without `USER`, `claude` finds no login in the macOS keychain.
const PASSED_VARIABLES: [&str; 2] = ["USER", stillroom::embedding::MODEL_VARIABLE];

/// For a shell that has no `PATH` to record.
const SYSTEM_FOLDERS: [&str; 2] = ["/usr/bin", "/bin"];

pub struct Service<'a> {
    pub manager: Manager,
    pub file: PathBuf,
    environment: &'a Environment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    NotInstalled,
    /// The file is there, but no manager runs to act on it.
    Unmanaged,
    Stopped,
    Running,
}

impl State {
    pub fn describe(self) -> &'static str {
        match self {
            Self::NotInstalled => "No service is installed. Commands and hooks start the daemon.",
            Self::Unmanaged => {
                "The service's file is written, but no service manager runs here. \
                 Commands and hooks start the daemon."
            }
            Self::Stopped => "The service is installed, but it is not running.",
            Self::Running => "The service is running, and starts at each login.",
        }
    }
}

impl<'a> Service<'a> {
    pub fn new(manager: Manager, environment: &'a Environment) -> Self {
        let file = match manager {
            Manager::Systemd => environment
                .xdg("XDG_CONFIG_HOME", ".config")
                .join("systemd/user")
                .join(control::UNIT),
            Manager::Launchd => environment.home.join("Library/LaunchAgents/stillroom.plist"),
        };
        Self { manager, file, environment }
    }

    /// The one that is installed, or else the one that this system would have.
    pub fn find(environment: &'a Environment) -> Self {
        let native = if cfg!(target_os = "macos") { Manager::Launchd } else { Manager::Systemd };
        let all = [native, Manager::Systemd, Manager::Launchd].map(|it| Self::new(it, environment));
        let installed = all.into_iter().find(|service| service.file.exists());
        installed.unwrap_or_else(|| Self::new(native, environment))
    }

    pub fn state(&self) -> State {
        if !self.file.exists() {
            State::NotInstalled
        } else if !self.has_manager() {
            State::Unmanaged
        } else if self.manager.is_running() {
            State::Running
        } else {
            State::Stopped
        }
    }

    /// Writes the file and has the manager, if one runs, take over. Says whether the file changed.
    pub async fn install(
        &self,
        installation: &Installation,
        receipt: &mut Receipt,
    ) -> Result<bool> {
        let variables = self.variables(installation)?;
        let text = match self.manager {
            Manager::Systemd => definition::unit(&installation.daemon, &variables),
            Manager::Launchd => definition::plist(&installation.daemon, &variables),
        };
        receipt.expect_folders(&self.file);
        receipt.service_daemon = Some(installation.daemon.as_str().into());
        let changed = file::edit(&self.file, |_| Ok(text))?;
        if self.has_manager() && (changed || !self.manager.is_running()) {
            // A daemon that runs already holds the state folder, and has the old variables.
            connection::stop(&self.environment.state_folder()).await?;
            self.manager.enable(&self.file)?;
        }
        Ok(changed)
    }

    /// Says whether it was installed.
    pub fn uninstall(&self) -> Result<bool> {
        if self.file.exists() && self.has_manager() {
            self.manager.disable()?;
            file::delete(&self.file)?;
            return self.manager.forget().map(|()| true);
        }
        if let Some(link) = self.login_link() {
            file::delete(&link)?;
        }
        file::delete(&self.file)
    }

    /// Has the manager start `daemon` for `state`, if that is what it would start. Says whether
    /// it did.
    pub fn start_for(&self, daemon: &Path, state: &StateFolder) -> bool {
        let recorded = (STATE_VARIABLE, state.path().to_string_lossy().into_owned());
        let line = match self.manager {
            Manager::Systemd => definition::unit_variable(&recorded),
            Manager::Launchd => definition::plist_variable(&recorded),
        };
        self.login_link().is_none_or(|link| link.is_symlink())
            && file::read(&self.file).ok().flatten().is_some_and(|text| text.contains(&line))
            && Receipt::read(state)
                .service_daemon
                .is_some_and(|it| file::target(&it) == file::target(daemon))
            && self.manager.start().is_ok()
    }

    pub fn has_manager(&self) -> bool {
        self.manager.serves(&self.environment.home)
    }

    /// What systemd makes when the unit is enabled.
    fn login_link(&self) -> Option<PathBuf> {
        let folder = self.file.with_file_name("default.target.wants");
        (self.manager == Manager::Systemd).then(|| folder.join(control::UNIT))
    }

    /// A manager gives its services none of the shell's variables.
    fn variables(&self, installation: &Installation) -> Result<Vec<Variable>> {
        let folders = search_path(self.environment).chain(SYSTEM_FOLDERS.map(PathBuf::from));
        let recorded = [
            ("PATH", utf8(env::join_paths(folders.unique())?.as_ref())?),
            (STATE_VARIABLE, utf8(self.environment.state_folder().path())?),
            ("META_LEDGER_ROOT", utf8(&self.environment.ledger_root())?),
        ];
        let value = |name| Some((name, self.environment.text(name)?.to_owned()));
        let passed = PASSED_VARIABLES.into_iter().filter_map(value);
        let all = recorded.into_iter().chain(passed).chain(installation.places.iter().cloned());
        Ok(all.unique_by(|(name, _)| *name).collect())
    }
}
