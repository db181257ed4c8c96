//! The keys for model work that no command asked for, and so no command brought along.

use std::{
    collections::HashMap,
    fs::File,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use stillroom::{MODEL_VARIABLES, places::Environment, text};

use super::settings::Config;
use crate::fs::files::if_found;

type Variables = HashMap<String, String>;

/// The daemon's own values for [`MODEL_VARIABLES`], overridden by those in the private file.
pub(super) fn variables(config: &Config, environment: &Environment) -> Result<Variables> {
    let own = |&name: &&str| Some((name.to_owned(), environment.text(name)?.to_owned()));
    let from_file = read(&locate(config, environment))?;
    Ok(MODEL_VARIABLES.iter().filter_map(own).chain(from_file).collect())
}

fn locate(config: &Config, environment: &Environment) -> PathBuf {
    environment.keys_file(config.path.as_deref(), &config.vault)
}

fn read(path: &Path) -> Result<Variables> {
    let shown = path.display();
    let unreadable = || format!("cannot read {shown}. Fix it or remove it");
    let Some(file) = if_found(File::open(path)).with_context(unreadable)? else {
        return Ok(Variables::new());
    };
    ensure!(
        file.metadata().with_context(unreadable)?.mode() & 0o077 == 0,
        "{shown} is open to other users, so its keys are not used. Run `chmod 600 {shown}`."
    );
    parse(&text::read(file).with_context(unreadable)?).with_context(|| format!("fix {shown}"))
}

/// Reads `NAME=value` lines. An error never quotes its line, which may hold a key.
fn parse(text: &str) -> Result<Variables> {
    let lines = text.lines().map(str::trim).zip(1..);
    let settings = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
    settings
        .map(|(line, number)| {
            setting(line).with_context(|| {
                let names = MODEL_VARIABLES.join(", ");
                format!("line {number} is not NAME=value with one of these names: {names}.")
            })
        })
        .collect()
}

fn setting(line: &str) -> Option<(String, String)> {
    let (name, value) = line.strip_prefix("export ").unwrap_or(line).split_once('=')?;
    let (name, value) = (name.trim(), value.trim());
    let within = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
    let value = within('"').or_else(|| within('\'')).unwrap_or(value);
    MODEL_VARIABLES.contains(&name).then(|| (name.to_owned(), value.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_read_as_people_write_them() {
        let text = "# Work\r\n\r\nexport STILLROOM_API_KEY='a=b'\r\nPATH = \"/my bin\"\r\n";
        let variables = parse(text).unwrap();
        assert_eq!((&*variables["STILLROOM_API_KEY"], &*variables["PATH"]), ("a=b", "/my bin"));
    }

    #[test]
    fn a_bad_line_is_named_but_never_quoted() {
        for text in ["PATH=/bin\nhunter2", "PATH=/bin\nAPI_KEY=hunter2"] {
            let error = parse(text).unwrap_err().to_string();
            assert!(error.contains("line 2") && !error.contains("hunter2"), "{error}");
        }
    }

    #[test]
    fn the_file_is_never_looked_for_in_the_vault() {
        let beside = |path: &str| {
            let variables = [("STILLROOM_CONFIG".into(), path.into())];
            let environment = Environment::new("/home/dev".into(), "/".into(), variables);
            locate(&Config::parse("", Some(path.as_ref()), &environment).unwrap(), &environment)
        };
        assert_eq!(beside("/etc/memory/config.toml"), Path::new("/etc/memory/keys.env"));
        assert_eq!(
            beside("/notes/.knowbrew/config.toml"),
            Path::new("/home/dev/.config/stillroom/keys.env")
        );
    }
}
