//! `keys.env`: the private file with the keys and addresses that `init` or the person has recorded.

use std::{fs::File, os::unix::fs::MetadataExt, path::PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use stillroom::{
    model_access::{self, Variables},
    places::Environment,
    text,
};

use super::settings::Config;
use crate::fs::files::if_found;

fn locate(config: &Config, environment: &Environment) -> PathBuf {
    environment.keys_file(config.path.as_deref(), &config.vault)
}

pub(super) fn read(config: &Config, environment: &Environment) -> Result<Variables> {
    let path = &locate(config, environment);
    let shown = path.display();
    let unreadable = || format!("cannot read {shown}. Fix it or remove it");
    let Some(file) = if_found(File::open(path)).with_context(unreadable)? else {
        return Ok(Variables::new());
    };
    ensure!(
        file.metadata().with_context(unreadable)?.mode() & 0o077 == 0,
        "{shown} is open to other users, so its keys are not used. Run `chmod 600 {shown}`."
    );
    parse(&text::read(file).with_context(unreadable)?, model_access::name_filter(environment))
        .with_context(|| format!("fix {shown}"))
}

/// An error never quotes its line, which may hold a key.
fn parse(text: &str, is_used: impl Fn(&str) -> bool) -> Result<Variables> {
    // dotenvy would expand `$NAME` from the daemon's environment, and a key may hold a `$`.
    let text = text.replace('$', "\0");
    let line_of = |part: &str| text[..text.find(part).unwrap_or(0)].matches('\n').count() + 1;
    let setting = |entry: dotenvy::Result<(String, String)>| match entry {
        Ok((name, value)) if is_used(&name) => Ok((name, value.replace('\0', "$"))),
        Ok((name, _)) => Err(anyhow!("no backend reads {name}. Correct that name.")),
        Err(dotenvy::Error::LineParse(part, _)) => Err(anyhow!(
            "line {} is not NAME=value. Put a value that has spaces in quotes.",
            line_of(part.trim())
        )),
        Err(error) => Err(error.into()),
    };
    dotenvy::from_read_iter(text.as_bytes()).map(setting).collect()
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    #[test]
    fn lines_are_read_as_people_write_them() {
        let text = "# Work\r\n\r\nexport A='a=b' # one\r\nB = \"/my bin\"\r\nC=x$HOME#y # two\nD=";
        let variables = parse(text, |_| true).unwrap();
        assert_eq!(
            ["A", "B", "C", "D"].map(|it| &variables[it]),
            ["a=b", "/my bin", "x$HOME#y", ""]
        );
    }

    #[test]
    fn a_bad_line_is_named_but_never_quoted() {
        for (line, named) in [("hunter2", "line 2"), ("A=hunter2 x", "line 2"), ("B=hunter2", "B")]
        {
            let error = parse(&format!("A=1\n{line}"), |name| name == "A").unwrap_err().to_string();
            assert!(error.contains(named) && !error.contains("hunter2"), "{error}");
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
