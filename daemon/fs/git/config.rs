//! Every address under which a repository is known, for exclusions. All of this blocks.
//!
//! A missed address would let excluded dialogue in. So each remote counts, each alias that fits is
//! tried, and a conditional include is read whatever its condition.

use std::{
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use itertools::Itertools;
use stillroom::places::Environment;

use super::{canonical_remote, discover, follow, own_folder};

/// Git's own limit on includes within includes.
const DEEPEST_INCLUDE: usize = 10;

/// The user's files that define aliases for addresses.
#[derive(Clone, Debug, Default)]
pub struct AliasFiles {
    home: PathBuf,
    git: Vec<PathBuf>,
}

/// A line of a git config. `section` and `key` are in lower case.
struct Setting {
    section: String,
    subsection: String,
    key: String,
    value: String,
}

impl AliasFiles {
    pub fn of(environment: &Environment) -> Self {
        let home = environment.home.clone();
        let xdg = environment.xdg("XDG_CONFIG_HOME", ".config").join("git/config");
        Self { git: vec!["/etc/gitconfig".into(), xdg, home.join(".gitconfig")], home }
    }

    /// The main worktree of the repository around a folder, and its addresses as `host/path`.
    /// An error means that there may be a repository, which cannot be read.
    pub fn remotes(&self, folder: &Path) -> io::Result<Option<(PathBuf, Vec<String>)>> {
        let repository = discover(folder);
        let top = repository.as_ref().map(|it| &*it.top);
        // Discovery passes over a repository that it cannot open.
        for passed in folder.ancestors().take_while(|&it| Some(it) != top) {
            unless_missing(passed.join(".git/HEAD").metadata())?;
        }
        let Some((own, root)) = top.and_then(own_folder).zip(repository.map(|it| it.root)) else {
            return Ok(None);
        };
        let local = follow(&own.join("commondir"), "").unwrap_or(own).join("config");
        let mut settings = Vec::new();
        for file in self.git.iter().chain([&local]) {
            self.read(file, DEEPEST_INCLUDE, &mut settings)?;
        }
        let ssh = read_text(&self.home.join(".ssh/config")).unwrap_or_default();
        let remotes = urls(&settings).filter_map(|url| canonical_remote(&url));
        let remotes =
            remotes.flat_map(|remote| with_real_host(&remote, &ssh).into_iter().chain([remote]));
        Ok(Some((root, remotes.unique().collect())))
    }

    fn read(&self, file: &Path, depth: usize, settings: &mut Vec<Setting>) -> io::Result<()> {
        for setting in parse(&read_text(file)?) {
            if setting.section.starts_with("include") && setting.key == "path" && depth > 0 {
                let included = match setting.value.strip_prefix("~/") {
                    Some(in_home) => self.home.join(in_home),
                    None => file.with_file_name("").join(&setting.value),
                };
                self.read(&included, depth - 1, settings)?;
            }
            settings.push(setting);
        }
        Ok(())
    }
}

/// A missing file is an empty one.
fn read_text(file: &Path) -> io::Result<String> {
    let bytes = unless_missing(std::fs::read(file))?.unwrap_or_default();
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    use ErrorKind::{InvalidFilename, InvalidInput, NotADirectory, NotFound};
    match result {
        Err(error)
            if matches!(
                error.kind(),
                NotFound | NotADirectory | InvalidFilename | InvalidInput
            ) =>
        {
            Ok(None)
        }
        result => result.map(Some),
    }
}

fn parse(text: &str) -> Vec<Setting> {
    let mut header = "";
    let setting = |mut line: &'_ str, header: &str| {
        let (section, subsection) = header.split_once([' ', '.']).unwrap_or((header, ""));
        line = line.split([';', '#']).next()?;
        let (key, value) = line.split_once('=')?;
        Some(Setting {
            section: section.to_lowercase(),
            subsection: subsection.trim().replace('"', ""),
            key: key.trim().to_lowercase(),
            value: value.trim().replace('"', ""),
        })
    };
    let lines = text.lines().map(str::trim).filter_map(|mut line| {
        if let Some(opened) = line.strip_prefix('[') {
            (header, line) = opened.split_once(']')?;
        }
        setting(line, header)
    });
    lines.collect()
}

/// The remotes' URLs as they are written, and as each `insteadOf` would rewrite them.
fn urls(settings: &[Setting]) -> impl Iterator<Item = String> {
    let among = move |section: &'static str, suffix: &'static str| {
        settings.iter().filter(move |it| it.section == section && it.key.ends_with(suffix))
    };
    among("remote", "url").flat_map(move |Setting { value: url, .. }| {
        let rewritten = among("url", "insteadof").filter_map(|alias| {
            Some([&*alias.subsection, url.strip_prefix(&alias.value)?].concat())
        });
        rewritten.chain([url.clone()])
    })
}

/// For a remote whose host is an alias in an SSH config.
fn with_real_host(remote: &str, ssh_config: &str) -> Option<String> {
    let (host, path) = remote.split_once('/')?;
    let mut applies = false;
    ssh_config.to_lowercase().lines().find_map(|line| {
        let mut words = line.split([' ', '\t', '=']).filter(|word| !word.is_empty());
        match words.next()? {
            "host" | "match" => applies = words.any(|name| name == host),
            "hostname" if applies => return Some(format!("{}/{path}", words.next()?)),
            _ => {}
        }
        None
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_remote_counts_as_written_and_through_its_aliases() {
        let config = "[URL \"https://example.com/\"]\n\tinsteadOf = ex: # short\n\
                      [remote \"upstream\"] url = \"ex:a/b\"\n[submodule \"x\"]\n\turl = d";
        assert_eq!(urls(&parse(config)).collect_vec(), ["https://example.com/a/b", "ex:a/b"]);
        let ssh = "Host home\n HostName a.org\nHost x work\n  HostName=Example.com";
        assert_eq!(with_real_host("work/a/b", ssh).unwrap(), "example.com/a/b");
    }
}
