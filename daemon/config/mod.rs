//! Settings: where the config file is, and what it says once defaults and paths are resolved.

mod access;
mod dialect;
mod embedding;
mod file;
mod keys;
mod privacy;
mod schedule;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use stillroom::{agents::Agent, places::Environment};

use self::{dialect::Dialect, keys::Keys};
pub use self::{
    embedding::Embedding,
    file::ConfigFile,
    keys::{Almanac, Backend, Context, Draw, Fusion, Llm, Search},
    privacy::Privacy,
    schedule::Schedule,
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
    /// Where Codex's logs are for a caller that has no `CODEX_HOME`, whatever the daemon has.
    pub usual_codex_sources: Vec<Source>,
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
    unknown_keys: Vec<String>,
}

impl Config {
    fn parse(text: &str, path: Option<&Path>, environment: &Environment) -> Result<Self> {
        let dialect = path.map_or(Dialect::Ours, |path| Dialect::of(path, environment));
        let (keys, unknown_keys) = dialect.read(text)?;
        if let Some(key) = unknown_keys.iter().find(|key| key.starts_with("privacy.")) {
            bail!("{key} is unknown. Use patterns, exclude_folders or exclude_repositories.");
        }
        ensure!(
            keys.draw.context_turns <= keys.draw.max_context_turns,
            "draw.context_turns is above draw.max_context_turns. Lower the first or raise the second."
        );
        let folder = path.and_then(Path::parent).unwrap_or(&environment.home);
        let sources = sources(&keys, folder, environment)?;
        let vault = vault(keys.root.as_deref(), dialect, folder, environment);
        Ok(Self {
            path: path.map(Path::to_owned),
            embedding: keys.embedding.resolve(folder, &vault, environment),
            vault,
            usual_codex_sources: if keys.sources.is_empty() {
                codex_sources(&environment.home.join(".codex")).into()
            } else {
                sources.iter().filter(|source| source.agent == Agent::Codex).cloned().collect()
            },
            sources,
            names_sources: !keys.sources.is_empty(),
            ledger: environment.ledger_root(),
            skill_folders: skill_folders(&keys, folder, environment),
            unknown_keys,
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

pub fn codex_sources(codex_home: &Path) -> [Source; 2] {
    ["sessions", "archived_sessions"]
        .map(|name| Source { agent: Agent::Codex, folder: codex_home.join(name) })
}

fn skill_folders(keys: &Keys, folder: &Path, environment: &Environment) -> Vec<PathBuf> {
    let (claude, codex) = (Agent::Claude.home(environment), Agent::Codex.home(environment));
    match &keys.ledger.skill_dirs {
        Some(named) => named.iter().map(|path| environment.resolve(path, folder)).collect(),
        None => {
            [claude, codex, environment.home.join(".agents")].map(|home| home.join("skills")).into()
        }
    }
}

fn sources(keys: &Keys, folder: &Path, environment: &Environment) -> Result<Vec<Source>> {
    if keys.sources.is_empty() {
        let (claude, codex) = (Agent::Claude.home(environment), Agent::Codex.home(environment));
        let claude = Source { agent: Agent::Claude, folder: claude.join("projects") };
        return Ok([claude].into_iter().chain(codex_sources(&codex)).collect());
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
