//! Where stillroom keeps its state. Both binaries must reach the same answer.

use std::{
    collections::HashMap,
    env,
    ffi::{OsStr, OsString},
    fs::{self, DirBuilder, Permissions},
    io,
    os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::files::canonical;

/// The socket's name inside the state folder.
pub const SOCKET_NAME: &str = "stillroom.sock";

/// Moves the ledger, as it does for ag-ledger.
pub const LEDGER_VARIABLE: &str = "META_LEDGER_ROOT";

/// A process's variables and directory, read once.
#[derive(Clone, Debug)]
pub struct Environment {
    variables: HashMap<OsString, OsString>,
    pub home: PathBuf,
    pub directory: PathBuf,
}

impl Environment {
    pub fn of_process() -> io::Result<Self> {
        let home = env::home_dir().filter(|home| home.is_absolute()).ok_or_else(|| {
            io::Error::other("there is no home folder. Set HOME to an absolute path.")
        })?;
        // A shell can sit in a deleted folder, and most commands do not care.
        let directory = env::current_dir().unwrap_or_else(|_| PathBuf::from("/"));
        Ok(Self::new(home, directory, env::vars_os()))
    }

    pub fn new(
        home: PathBuf,
        directory: PathBuf,
        variables: impl IntoIterator<Item = (OsString, OsString)>,
    ) -> Self {
        let variables = variables.into_iter().filter(|(_, value)| !value.is_empty()).collect();
        Self { variables, home, directory }
    }

    /// A variable's value. An empty one counts as unset.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.value(name)?.to_str()
    }

    /// Every variable whose name and value are text.
    pub fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.variables.iter().filter_map(|(name, value)| Some((name.to_str()?, value.to_str()?)))
    }

    /// The absolute path that a variable names.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.value(name).map(|value| self.absolute(value))
    }

    /// A path as the process means it.
    pub fn absolute(&self, path: impl AsRef<Path>) -> PathBuf {
        self.resolve(path.as_ref(), &self.directory)
    }

    /// Expands a leading `~`, and anchors a relative path at `base`.
    pub fn resolve(&self, path: &Path, base: &Path) -> PathBuf {
        let joined = match path.strip_prefix("~") {
            Ok(rest) => self.home.join(rest),
            Err(_) => base.join(path),
        };
        joined.components().collect()
    }

    /// An XDG base folder. The specification says to ignore a relative value.
    pub fn xdg(&self, name: &str, under_home: &str) -> PathBuf {
        self.xdg_value(name).unwrap_or_else(|| self.home.join(under_home))
    }

    pub(crate) fn xdg_value(&self, name: &str) -> Option<PathBuf> {
        self.value(name).map(PathBuf::from).filter(|path| path.is_absolute())
    }

    pub(crate) fn set(&mut self, name: &str, path: &Path) {
        self.variables.insert(name.into(), path.into());
    }

    pub(crate) fn unset(&mut self, name: &str) {
        self.variables.remove(OsStr::new(name));
    }

    /// The ledger's root, unless a flag names another.
    pub fn ledger_root(&self) -> PathBuf {
        self.path(LEDGER_VARIABLE).unwrap_or_else(|| self.usual_ledger())
    }

    pub fn usual_ledger(&self) -> PathBuf {
        self.home.join(".llm/ag-ledger")
    }

    pub fn state_folder(&self) -> StateFolder {
        let default = || self.xdg("XDG_STATE_HOME", ".local/state").join("stillroom");
        StateFolder(self.path("STILLROOM_STATE_DIR").unwrap_or_else(default))
    }

    /// The config file, ours or knowbrew's. With none, the defaults hold.
    pub fn config_file(&self) -> Result<Option<PathBuf>> {
        match self.own_config_file().or_else(|| self.path("KNOWBREW_CONFIG")) {
            Some(path) => Ok(Some(path)),
            None => knowbrew_location(&self.config_folder().join("knowbrew/location.toml")),
        }
    }

    pub fn own_config_file(&self) -> Option<PathBuf> {
        let usual = self.usual_config_file();
        // A file that is out of reach is not absent: the defaults must not quietly take its place.
        let is_dangling = |path: &Path| path.is_symlink() && !path.exists();
        let is_there =
            || usual.try_exists().unwrap_or(true) || usual.ancestors().take(3).any(is_dangling);
        self.path("STILLROOM_CONFIG").or_else(|| is_there().then(|| usual.clone()))
    }

    /// Where a new config goes.
    pub fn usual_config_file(&self) -> PathBuf {
        self.config_folder().join("stillroom/config.toml")
    }

    /// The vault, unless the config names another.
    pub fn usual_vault(&self) -> PathBuf {
        self.xdg("XDG_DATA_HOME", ".local/share").join("stillroom/vault")
    }

    /// Beside the config, unless that is in the vault, which people commit and sync.
    pub fn keys_file(&self, config: Option<&Path>, vault: &Path) -> PathBuf {
        let is_private = |config: &&Path| {
            config.parent().is_some_and(|folder| !canonical(folder).starts_with(canonical(vault)))
        };
        config.filter(is_private).unwrap_or(&self.usual_config_file()).with_file_name("keys.env")
    }

    fn value(&self, name: &str) -> Option<&OsString> {
        self.variables.get(OsStr::new(name))
    }

    fn config_folder(&self) -> PathBuf {
        self.xdg("XDG_CONFIG_HOME", ".config")
    }
}

fn knowbrew_location(pointer: &Path) -> Result<Option<PathBuf>> {
    #[derive(Deserialize)]
    struct Location {
        config: PathBuf,
    }
    if !pointer.exists() {
        return Ok(None);
    }
    let read = || anyhow::Ok(toml::from_str::<Location>(&crate::text::read_file(pointer)?)?.config);
    read()
        .map(Some)
        .with_context(|| format!("cannot read {}. Fix it or remove it", pointer.display()))
}

/// The private folder of one installation: databases, socket, locks and log.
#[derive(Clone, Debug)]
pub struct StateFolder(PathBuf);

impl StateFolder {
    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn socket(&self) -> PathBuf {
        self.0.join(SOCKET_NAME)
    }

    /// Held by the daemon for as long as it lives.
    pub fn daemon_lock(&self) -> PathBuf {
        self.0.join("daemon.lock")
    }

    /// Held by the one client that is starting or replacing the daemon.
    pub fn start_lock(&self) -> PathBuf {
        self.0.join("start.lock")
    }

    /// The [`SavedPlaces`](crate::saved_places::SavedPlaces).
    pub fn places(&self) -> PathBuf {
        self.0.join("places.json")
    }

    pub fn log(&self) -> PathBuf {
        self.0.join("daemon.log")
    }

    /// What the most recently spawned daemon wrote to stderr.
    pub fn start_log(&self) -> PathBuf {
        self.0.join("start.log")
    }

    /// Creates the folder and closes it to other users, which is what protects the socket.
    pub fn prepare(&self) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.0)?;
        if fs::metadata(&self.0)?.uid() != rustix::process::geteuid().as_raw() {
            return Err(io::Error::other("it belongs to another user"));
        }
        fs::set_permissions(&self.0, Permissions::from_mode(0o700))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn state_with(variables: &[(&str, &str)]) -> PathBuf {
        let variables = variables.iter().map(|&(name, value)| (name.into(), value.into()));
        Environment::new("/home/dev".into(), "/repo".into(), variables).state_folder().0
    }

    #[test]
    fn the_state_folder_follows_the_first_usable_variable() {
        let default = Path::new("/home/dev/.local/state/stillroom");
        assert_eq!(state_with(&[]), default);
        assert_eq!(
            state_with(&[("XDG_STATE_HOME", "relative"), ("STILLROOM_STATE_DIR", "")]),
            default
        );
        assert_eq!(state_with(&[("XDG_STATE_HOME", "/x")]), Path::new("/x/stillroom"));
        assert_eq!(
            state_with(&[("XDG_STATE_HOME", "/x"), ("STILLROOM_STATE_DIR", "s")]),
            Path::new("/repo/s")
        );
        assert_eq!(state_with(&[("STILLROOM_STATE_DIR", "~/s")]), Path::new("/home/dev/s"));
    }
}
