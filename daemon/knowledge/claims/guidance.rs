//! The files in which a repository instructs agents, such as `AGENTS.md`. All of this blocks.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use indexmap::IndexMap;
use itertools::Itertools;
use regex::Regex;
use stillroom::agents::Agent;

use crate::fs::files;

/// Bounds a web of imports.
const MAX_FILES: usize = 16;

/// The texts by their real paths, in the order in which they were found.
pub type Guidance = IndexMap<PathBuf, String>;

/// What an agent loads when it starts in `folder`, from there up to `top`.
pub fn loaded_by(agent: Agent, folder: &Path, top: &Path) -> Guidance {
    static IMPORT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:^|\s)@(\S+\.md)\b").expect("the pattern is valid"));
    let (traits, mut guidance) = (agent.traits(), Guidance::new());
    for folder in folder.ancestors().take_while(|it| it.starts_with(top)) {
        let mut files = traits.guidance_files.iter().map(|name| folder.join(name));
        guidance.extend(files.find(|file| file.exists()).and_then(|file| read(&file, top)));
    }
    let mut next = 0;
    while traits.follows_imports && next < guidance.len() {
        follow(&mut guidance, next, &IMPORT, top);
        next += 1;
    }
    guidance
}

/// What any agent loads at the top of a repository, the guides that those link to, and its skills.
pub fn all(top: &Path) -> Guidance {
    static LINK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[(`]([\w./-]+\.md)[#)`]").expect("the pattern is valid"));
    let mut guidance: Guidance =
        Agent::ALL.into_iter().flat_map(|it| loaded_by(it, top, top)).collect();
    for index in 0..guidance.len() {
        follow(&mut guidance, index, &LINK, top);
    }
    guidance.extend(skills(top).filter_map(|file| read(&file, top)).take(MAX_FILES));
    guidance
}

/// Every agent keeps a project's skills as `.<its folder>/skills/<name>/SKILL.md`.
fn skills(top: &Path) -> impl Iterator<Item = PathBuf> {
    let list = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten();
    let hidden = list(top.into()).filter(|it| it.file_name().as_encoded_bytes().starts_with(b"."));
    let skills = hidden.flat_map(|folder| list(folder.path().join("skills")));
    skills.map(|skill| skill.path().join("SKILL.md")).sorted()
}

pub fn is_guidance(file: &Path) -> bool {
    Agent::ALL
        .iter()
        .flat_map(|agent| agent.traits().guidance_files)
        .any(|name| file.ends_with(name))
}

/// Adds the files that one of them names, by the first group of `pattern`.
fn follow(guidance: &mut Guidance, index: usize, pattern: &Regex, top: &Path) {
    let Some((file, text)) = guidance.get_index(index) else { return };
    let named = pattern.captures_iter(text).map(|found| file.with_file_name(&found[1]));
    let room = MAX_FILES.saturating_sub(guidance.len());
    let found: Vec<_> = named.filter_map(|file| read(&file, top)).take(room).collect();
    guidance.extend(found);
}

/// The text may go to a model, so a link out of the repository, or to what is not Markdown, leads nowhere.
fn read(file: &Path, top: &Path) -> Option<(PathBuf, String)> {
    let (file, top) = (file.canonicalize().ok()?, top.canonicalize().ok()?);
    (file.starts_with(top) && file.is_file() && files::is_markdown(&file)).then_some(())?;
    files::read_text(&file).ok().map(|text| (file, text))
}
