//! What a config says, once defaults and paths are resolved.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use stillroom::{agents::Agent, places::Environment};

use super::{
    dialect::{Dialect, Keys},
    embedding::Embedding,
    mistakes::{Feature, Mistake},
    privacy::{self, Privacy},
    schedule::Schedule,
    tables::{Almanac, Context, Draw, Llm, Search},
};
use crate::{fs::paths::normalize, logs::source::Source};

#[derive(Debug)]
pub struct Config {
    /// The file this came from, if any.
    pub path: Option<PathBuf>,
    pub vault: PathBuf,
    pub sources: Vec<Source>,
    /// Whether the sources come from the file, and not from the defaults.
    pub names_sources: bool,
    /// The root of the ledger that is kept live.
    pub ledger: PathBuf,
    pub skill_folders: Vec<PathBuf>,
    pub llm: Llm,
    pub almanac: Almanac,
    pub draw: Draw,
    pub context: Context,
    /// Absent if search is by text alone.
    pub embedding: Option<Embedding>,
    pub schedule: Schedule,
    pub search: Search,
    pub privacy: Privacy,
    /// Whether dialogue outlives its log.
    pub archive: bool,
    pub(super) unknown_keys: Vec<String>,
    pub(super) mistakes: Vec<Mistake>,
}

/// A config's text, and how to read it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Document {
    /// Absent for the defaults.
    pub path: Option<PathBuf>,
    pub dialect: Dialect,
    pub text: String,
}

impl Document {
    pub fn new(text: String, path: Option<&Path>, environment: &Environment) -> Self {
        let dialect = path.map_or(Dialect::Ours, |path| Dialect::of(path, environment));
        Self { path: path.map(Path::to_owned), dialect, text }
    }
}

impl Config {
    /// Why a mistake in the config has turned a feature off, if one has.
    pub fn blocker(&self, feature: Feature) -> Option<String> {
        self.mistakes.iter().find(|mistake| mistake.stops(feature)).map(Mistake::to_string)
    }

    /// The sources of one agent, for a caller that names no profile of it.
    pub fn usual_sources(&self, agent: Agent) -> Vec<Source> {
        let own = self.sources.iter().filter(|source| source.agent == agent);
        let count = if self.names_sources { usize::MAX } else { agent.traits().log_folders.len() };
        own.take(count).cloned().collect()
    }

    /// With `only`, all but that table of the document is left out.
    pub(super) fn read(
        document: &Document,
        only: Option<&str>,
        profiles: &[(Agent, PathBuf)],
        environment: &Environment,
    ) -> Result<Self> {
        let (path, dialect) = (document.path.as_deref(), document.dialect);
        let (keys, unknown_keys) = dialect.read(&document.text, only)?;
        let usual = Agent::ALL.map(|agent| (agent, agent.usual_home(environment)));
        let profiles = [&usual, profiles].concat();
        if let Some(key) = unknown_keys.iter().find(|key| privacy::is_mentioned(key)) {
            bail!(
                "{key} is unknown. [privacy] takes patterns, exclude_folders and exclude_repositories."
            );
        }
        ensure!(
            keys.draw.context_turns <= keys.draw.max_context_turns,
            "draw.context_turns is above draw.max_context_turns. Lower the first or raise the second."
        );
        let folder = path.and_then(Path::parent).unwrap_or(&environment.home);
        let sources = sources(&keys, folder, &profiles, environment)?;
        let vault = vault(keys.root.as_deref(), dialect, folder, environment);
        Ok(Self {
            path: path.map(Path::to_owned),
            embedding: keys.embedding.resolve(folder, &vault, environment),
            vault,
            sources,
            names_sources: !keys.sources.is_empty(),
            ledger: environment.ledger_root(),
            skill_folders: skill_folders(&keys, folder, &profiles, environment),
            unknown_keys,
            mistakes: Vec::new(),
            llm: keys.llm,
            almanac: keys.almanac,
            draw: keys.draw,
            context: keys.context,
            schedule: keys.schedule,
            search: keys.search,
            privacy: keys.privacy.resolved(environment)?,
            archive: keys.index.archive,
        })
    }

    /// Turns off what depends on these mistakes, as far as a setting can. The rest of it asks
    /// [`Self::blocker`].
    pub(super) fn with_mistakes(mut self, mistakes: Vec<Mistake>) -> Self {
        let is_off = |feature| mistakes.iter().any(|mistake| mistake.stops(feature));
        self.archive |= is_off(Feature::CleanUp);
        self.embedding.take_if(|_| is_off(Feature::Embedding));
        self.draw.auto &= !is_off(Feature::Draw) && !is_off(Feature::Schedule);
        let context = &mut self.context;
        for switch in [&mut context.on_start, &mut context.on_prompt, &mut context.on_file] {
            *switch &= !is_off(Feature::Injection);
        }
        Self { mistakes, ..self }
    }

    #[cfg(test)]
    pub(super) fn parse(
        text: &str,
        path: Option<&Path>,
        environment: &Environment,
    ) -> Result<Self> {
        Self::read(&Document::new(text.into(), path, environment), None, &[], environment)
    }
}

fn vault(
    root: Option<&Path>,
    dialect: Dialect,
    folder: &Path,
    environment: &Environment,
) -> PathBuf {
    // knowbrew keeps its config inside the vault, and `root` defaults to the folder above it.
    let implied = (dialect == Dialect::Knowbrew).then_some(Path::new(".."));
    match root.filter(|root| !root.as_os_str().is_empty()).or(implied) {
        Some(root) => normalize(&environment.resolve(root, folder)),
        None => environment.usual_vault(),
    }
}

/// The folders of logs within one of an agent's own folders.
pub fn sources_in(agent: Agent, home: &Path) -> Vec<Source> {
    agent.log_folders(home).map(|folder| Source { agent, folder }).collect()
}

fn skill_folders(
    keys: &Keys,
    folder: &Path,
    profiles: &[(Agent, PathBuf)],
    environment: &Environment,
) -> Vec<PathBuf> {
    let shared = environment.home.join(".agents");
    let homes = profiles.iter().map(|(_, home)| home).chain([&shared]);
    match &keys.ledger.skill_dirs {
        Some(named) => named.iter().map(|path| environment.resolve(path, folder)).collect(),
        None => homes.map(|home| home.join("skills")).collect(),
    }
}

fn sources(
    keys: &Keys,
    folder: &Path,
    profiles: &[(Agent, PathBuf)],
    environment: &Environment,
) -> Result<Vec<Source>> {
    if keys.sources.is_empty() {
        return Ok(profiles.iter().flat_map(|(agent, home)| sources_in(*agent, home)).collect());
    }
    let mut sources = Vec::new();
    for source in &keys.sources {
        let paths: Vec<_> = source.paths.iter().chain(&source.path).collect();
        ensure!(
            !paths.is_empty() && paths.iter().all(|path| !path.as_os_str().is_empty()),
            "the [[sources]] entry for {} lacks a folder. Set `paths = [\"…\"]`.",
            source.agent.name()
        );
        let agent = source.parser.unwrap_or(source.agent);
        sources.extend(
            paths
                .into_iter()
                .map(|path| Source { agent, folder: environment.resolve(path, folder) }),
        );
    }
    Ok(sources.into_iter().unique().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str, path: &str) -> Result<Config> {
        Config::parse(
            text,
            Some(Path::new(path)),
            &Environment::new(
                "/home/dev".into(),
                "/".into(),
                [("STILLROOM_CONFIG".into(), path.into())],
            ),
        )
    }

    #[test]
    fn a_knowbrew_config_is_read_as_it_stands() {
        let text = include_str!("../../tests/samples/knowbrew-vault/.knowbrew/config.toml");
        let config = parse(text, "/notes/.knowbrew/config.toml").unwrap();
        assert_eq!(config.vault, Path::new("/notes"));
        assert_eq!(config.llm.timeout.as_secs(), 300);
        assert_eq!(config.sources.len(), 3);
    }

    #[test]
    fn not_even_a_knowbrew_config_may_misspell_a_privacy_key() {
        let error = parse("[privacy]\nexclude_folder = ['/a']", "/n/.knowbrew/config.toml");
        assert!(error.unwrap_err().to_string().contains("exclude_folders"));
    }

    #[test]
    fn a_file_saved_on_windows_gives_the_same_result() {
        let config =
            parse("\u{feff}root = '~/notes'\r\n[draw]\r\nconcurrency = 2\r\n", "/c.toml").unwrap();
        assert_eq!(
            (config.vault.to_str(), config.draw.concurrency.get()),
            (Some("/home/dev/notes"), 2)
        );
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (text, named) in [
            ("[llm]\nbakend = 'api'", "bakend"),
            ("[llm]\nbackend = 'gpt'", "claude-cli"),
            ("[llm]\ntimeout = '0s'", "positive duration"),
            ("[draw]\nconcurrency = 0", "nonzero"),
        ] {
            let error = parse(text, "/c.toml").unwrap_err().to_string();
            assert!(error.contains(named) && error.contains("line 2"), "{error}");
        }
    }
}
