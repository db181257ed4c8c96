//! A wiki on disk: where it is, how it is laid out, and how its files are read and replaced.
//! All of this blocks.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use stillroom::text;

use super::slug::kebab;
use crate::{
    fault::Fault,
    fs::{
        files::{self, if_found},
        front_matter,
        paths::resolve_links,
    },
};

pub const TOPICS_FILE: &str = "topics.yaml";
/// The limit on a page and on the topics file.
const LARGEST_FILE: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Wiki {
    /// The folder that file references start from, with symbolic links resolved.
    pub root: PathBuf,
    pub layout: Layout,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Layout {
    /// `.almanac/pages/`. A slug is a file's name, and links are `[[wikilinks]]`.
    Hidden,
    /// `almanac/`, from codealmanac 0.4. A slug is a file's path, and links are Markdown links.
    Visible,
}

/// The next text of one of a wiki's files.
pub struct Rewrite {
    pub path: PathBuf,
    /// What the text was worked out from. `None` stands for no file.
    pub before: Option<String>,
    pub after: String,
}

impl Wiki {
    /// The nearest wiki at or above an absolute path. `~/.almanac` is the registry's, and no wiki.
    pub fn around(path: &Path, home: &Path) -> Option<Self> {
        let path = resolve_links(path);
        path.ancestors().filter(|folder| *folder != home).find_map(Self::at)
    }

    pub fn at(root: &Path) -> Option<Self> {
        let has = |name: &str| root.join(Layout::Visible.folder()).join(name).is_file();
        let layout = if root.join(Layout::Hidden.folder()).is_dir() {
            Layout::Hidden
        } else {
            (has(TOPICS_FILE) && has("README.md")).then_some(Layout::Visible)?
        };
        Some(Self { root: resolve_links(root), layout })
    }

    pub fn folder(&self) -> PathBuf {
        self.root.join(self.layout.folder())
    }

    pub fn pages_folder(&self) -> PathBuf {
        self.root.join(self.layout.pages_folder())
    }

    pub fn topics_file(&self) -> PathBuf {
        self.folder().join(TOPICS_FILE)
    }

    /// Checks every rewrite before it makes the first, so that a refusal changes nothing.
    pub fn apply(&self, mut rewrites: Vec<Rewrite>) -> Result<()> {
        rewrites.retain(|it| it.before.as_ref() != Some(&it.after));
        let folder = resolve_links(&self.folder());
        for Rewrite { path, before, after } in &rewrites {
            let check = || {
                ensure!(resolve_links(path).starts_with(&folder), "it links out of the wiki");
                ensure!(after.len() as u64 <= LARGEST_FILE, "it would pass the limit of 1 MiB");
                ensure!(read(path)? == *before, "it was edited meanwhile. Try again.");
                Ok(())
            };
            check().map_err(|error| cannot_change(path, &error))?;
        }
        rewrites
            .iter()
            .try_for_each(|it| files::replace(&it.path, text::with_bom_of(&it.path, &it.after)))
    }
}

impl Layout {
    pub fn folder(self) -> &'static str {
        match self {
            Self::Hidden => ".almanac",
            Self::Visible => "almanac",
        }
    }

    pub fn pages_folder(self) -> &'static str {
        match self {
            Self::Hidden => ".almanac/pages",
            Self::Visible => "almanac",
        }
    }

    /// Whether a Markdown file, named from the pages folder, is a page.
    pub fn is_page(self, file: &Path) -> bool {
        self == Self::Hidden || !(file.starts_with("manual") || file.starts_with("jobs"))
    }

    /// The slug for a page's path from the pages folder. It is empty if the name gives none.
    pub fn slug(self, file: &Path) -> String {
        match self {
            Self::Hidden => kebab(&file.file_stem().unwrap_or_default().to_string_lossy()),
            Self::Visible => {
                let path = file.with_extension("").to_string_lossy().into_owned();
                path.strip_suffix("/README").unwrap_or(&path).to_owned()
            }
        }
    }
}

/// The text of a page or of the topics file, unless there is no such file.
pub fn read(path: &Path) -> Result<Option<String>> {
    let Some(metadata) = if_found(path.metadata())? else { return Ok(None) };
    ensure!(metadata.is_file(), "it is not a regular file");
    if metadata.len() > LARGEST_FILE {
        bail!("it has {} bytes, and the limit is 1 MiB. Split it.", metadata.len());
    }
    let text = text::read(File::open(path)?.take(LARGEST_FILE));
    let text = text.ok().filter(|text| !text.contains('\0'));
    let text = text.context("it is not UTF-8 text. Save it as UTF-8.")?;
    front_matter::ensure_line_feeds(&text)?;
    Ok(Some(text))
}

pub fn cannot_change(path: &Path, cause: &anyhow::Error) -> anyhow::Error {
    anyhow!(Fault::Precondition(format!("cannot change {}: {cause:#}", path.display())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slug_is_a_name_in_one_layout_and_a_path_in_the_other() {
        let slugs = |file| [Layout::Hidden, Layout::Visible].map(|it| it.slug(Path::new(file)));
        assert_eq!(slugs("notes/Tide_Tables.MD"), ["tide-tables", "notes/Tide_Tables"]);
        assert_eq!(slugs("notes/README.md"), ["readme", "notes"]);
        assert_eq!(slugs("README.md"), ["readme", "README"]);
    }
}
