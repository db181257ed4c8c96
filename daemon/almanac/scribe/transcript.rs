//! The log of a run, which stays in the wiki's folder and out of git.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use ignore::gitignore::Gitignore;
use stillroom::files::open_private;
use tokio::task::spawn_blocking;

use crate::{
    almanac::{Almanac, Wiki},
    fs::files::{self, if_found},
    store::privacy::forgotten::TurnMetadata,
};

const PATTERN: &str = "/.*.log";

/// The name that all captures of a session share.
pub fn of_capture(session: &str) -> String {
    format!("capture-{}", session.replace(|it: char| !it.is_ascii_alphanumeric(), "-"))
}

fn file_name(name: &str) -> String {
    format!(".{name}.log")
}

/// Opens `.<name>.log` for appending. Returns its path from the repository too.
pub fn open(wiki: &Wiki, name: &str) -> Result<(PathBuf, File)> {
    let relative = Path::new(wiki.layout.folder()).join(file_name(name));
    let (path, own_rules) = (wiki.root.join(&relative), wiki.folder().join(".gitignore"));
    for path in [&wiki.folder(), &path, &own_rules] {
        ensure!(
            !path.is_symlink(),
            "{} is a link, and could lead the agent anywhere. Put the real thing there.",
            path.display()
        );
    }
    if !Gitignore::new(wiki.root.join(".gitignore")).0.matched(&relative, false).is_ignore() {
        ignore_logs(&own_rules)?;
    }
    let file = open_private(&path).with_context(|| format!("cannot write {}", path.display()))?;
    Ok((relative, file))
}

/// For a wiki that `init` did not set up. A new file ignores itself, so git shows no change.
fn ignore_logs(rules: &Path) -> Result<()> {
    let text = if_found(fs::read_to_string(rules))?.unwrap_or_else(|| "/.gitignore".into());
    if text.lines().any(|line| line == PATTERN) {
        return Ok(());
    }
    files::replace(rules, format!("{}\n{PATTERN}\n", text.trim_end()))
}

impl Almanac {
    /// For `forget`: the transcripts of these turns' sessions, in the registered wikis and where
    /// they began.
    pub async fn transcripts_of(&self, turns: &[TurnMetadata]) -> Result<Vec<PathBuf>> {
        let name = |turn: &TurnMetadata| file_name(&of_capture(&turn.session));
        let names: BTreeSet<String> = turns.iter().map(name).collect();
        let folders: BTreeSet<String> =
            turns.iter().filter_map(|turn| turn.session_cwd.clone()).collect();
        // A broken registry is no reason to keep the dialogue.
        let registered = self.with_registry(|it| it.named_wikis()).await.unwrap_or_default();
        let home = self.home.clone();
        let find = move || {
            let around = folders.iter().filter_map(|folder| Wiki::around(folder.as_ref(), &home));
            let wikis = registered.into_iter().map(|(_, wiki)| wiki).chain(around);
            let wikis: BTreeSet<PathBuf> = wikis.map(|wiki| wiki.folder()).collect();
            let paths = wikis.iter().flat_map(|wiki| names.iter().map(move |name| wiki.join(name)));
            paths.filter(|path| path.is_file()).collect::<Vec<PathBuf>>()
        };
        Ok(spawn_blocking(find).await?)
    }
}
