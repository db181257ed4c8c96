//! What an agent may read and write.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use ignore::WalkBuilder;
use regex::Regex;

use crate::fs::{files::is_visible, git, paths::resolve_links};

/// All paths are real ones, without links.
pub struct Fence {
    /// The repository, which may be read.
    pub root: PathBuf,
    /// The one folder that may be written.
    pub writable: PathBuf,
    /// What git ignores, what is named like a secret, and what the config excludes.
    hidden: Vec<PathBuf>,
    files: Vec<PathBuf>,
}

impl Fence {
    /// Scans the repository. This blocks.
    pub fn around(root: &Path, writable: &Path) -> Self {
        let (root, writable) = (resolve_links(root), resolve_links(writable));
        // Outside git, the rules of the folders above would be those of some other repository.
        let is_in_git = git::discover(&root).is_some();
        let mut walk = WalkBuilder::new(&root);
        walk.hidden(false).ignore(false).require_git(is_in_git).parents(is_in_git);
        let walk = walk.filter_entry(|entry| entry.file_name() != ".git").build().flatten();
        let (folders, files): (Vec<_>, Vec<_>) =
            walk.partition(|entry| entry.file_type().is_some_and(|kind| kind.is_dir()));
        let seen: HashSet<_> = folders.iter().chain(&files).map(|entry| entry.path()).collect();
        let children = folders.iter().flat_map(|it| fs::read_dir(it.path())).flatten().flatten();
        let hidden: Vec<_> = children
            .map(|child| child.path())
            .filter(|path| !seen.contains(path.as_path()) || is_secret(path))
            .filter(|path| !path.ends_with(".git") && !writable.starts_with(path))
            .filter(|path| !path.starts_with(&writable))
            .collect();

        let files = files.into_iter().map(ignore::DirEntry::into_path);
        let files = files.filter(|path| !is_secret(path) && !path.starts_with(&writable)).collect();
        Self { root, writable, hidden, files }
    }

    /// The folders below the root that hold a readable file, however deep.
    pub fn folders(&self) -> Vec<PathBuf> {
        let above = self.files.iter().flat_map(|file| file.ancestors().skip(1));
        let below = above.filter(|folder| folder.starts_with(&self.root) && *folder != self.root);
        below.collect::<HashSet<_>>().into_iter().map(Path::to_owned).collect()
    }

    pub fn hide(&mut self, folders: Vec<PathBuf>) {
        self.files.retain(|file| !folders.iter().any(|folder| file.starts_with(folder)));
        self.hidden.extend(folders);
    }

    /// The files that may be listed, in order. This blocks.
    pub(super) fn files(&self) -> Vec<PathBuf> {
        // The wiki changes as the agent works, and counts even if git ignores it.
        let wiki = WalkBuilder::new(&self.writable).standard_filters(false).hidden(true).build();
        let wiki = wiki.flatten().map(ignore::DirEntry::into_path).filter(|path| path.is_file());
        let mut files: Vec<_> = self.files.iter().cloned().chain(wiki).collect();
        files.sort();
        files
    }

    /// The real path of something that may be read.
    pub(super) fn readable(&self, path: &Path) -> Result<PathBuf, String> {
        let real = self.resolve(path)?;
        if real.starts_with(&self.writable) {
            return Ok(real);
        }
        let Ok(inside) = real.strip_prefix(&self.root) else {
            return Err(format!("{} is outside the repository.", path.display()));
        };
        let is_closed = inside.iter().any(|name| name == ".git")
            || is_secret(&real)
            || self.hidden.iter().any(|hidden| real.starts_with(hidden));
        if is_closed {
            return Err(format!("{} is ignored by git or may hold secrets.", path.display()));
        }
        Ok(real)
    }

    /// The real path of a file that may be written.
    pub(super) fn writable(&self, path: &Path) -> Result<PathBuf, String> {
        let real = self.resolve(path)?;
        match real.strip_prefix(&self.writable) {
            Ok(inside) if inside.ancestors().all(is_visible) => Ok(real),
            Ok(_) => Err(format!("{} is a hidden file, which is no page.", path.display())),
            Err(_) => Err(format!(
                "{} is outside the wiki. Only {} can be written.",
                path.display(),
                self.writable.display()
            )),
        }
    }

    fn resolve(&self, path: &Path) -> Result<PathBuf, String> {
        let real = resolve_links(&self.root.join(path));
        // A `..` after a missing folder is resolved by its spelling, and may land on a link.
        if resolve_links(&real) != real {
            return Err(format!("{} cannot be resolved. Write it without `..`.", path.display()));
        }
        Ok(real)
    }
}

/// Whether a file is named like one that holds credentials, and not like an example of one.
fn is_secret(path: &Path) -> bool {
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        let names = r"\.env(\..*)?|\.envrc|\.netrc|\.npmrc|\.pypirc|\.pgpass|\.git-credentials";
        let keys = r"id_(rsa|dsa|ecdsa|ed25519)|(credentials|secrets?)\.(json|toml|ya?ml)";
        let endings = r".*\.(env|pem|key|p12|pfx|jks|keystore|tfvars|tfstate)";
        Regex::new(&format!("(?i)^({names}|{keys}|{endings})$")).expect("the pattern is fixed")
    });
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_example = ["example", "sample", "template"].iter().any(|word| name.contains(word));
    SECRET.is_match(&name) && !is_example
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use proptest::{prelude::*, sample::select, test_runner::RngSeed};

    use super::*;

    #[test]
    fn no_spelling_of_a_path_leads_past_the_fence() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join("repo");
        let wiki = root.join("wiki");
        fs::create_dir_all(wiki.join("pages")).unwrap();
        fs::write(root.join(".gitignore"), "local\n").unwrap();
        fs::write(root.join("local"), "").unwrap();
        for (link, target) in [("up", ".."), ("dangling", "../new"), ("alias", "../local")] {
            symlink(target, wiki.join(link)).unwrap();
        }
        let fence = Fence::around(&root, &wiki);
        assert!(fence.writable("wiki/pages/new/a.md".as_ref()).is_ok());

        let names = ["wiki", "pages", "..", "missing", "up", "dangling", "alias", "local", "a.md"];
        let config =
            ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(3000) };
        proptest!(config, |(parts in prop::collection::vec(select(names.to_vec()), 1..6))| {
            let path: PathBuf = ["wiki"].iter().chain(&parts).collect();
            let is_plain = |real: &Path| real.ancestors().all(|it| !it.is_symlink());
            if let Ok(real) = fence.writable(&path) {
                prop_assert!(real.starts_with(&wiki) && is_plain(&real), "{real:?}");
            }
            if let Ok(real) = fence.readable(&path) {
                prop_assert!(real.starts_with(&root) && is_plain(&real), "{real:?}");
                prop_assert_ne!(real, root.join("local"));
            }
        });
    }

    #[test]
    fn a_hidden_folder_is_neither_listed_nor_read() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        fs::create_dir(root.join("client")).unwrap();
        fs::write(root.join("client/pay.md"), "").unwrap();
        let mut fence = Fence::around(&root, &root.join("wiki"));
        assert!(fence.readable("client/pay.md".as_ref()).is_ok());
        fence.hide(fence.folders());
        assert!(fence.files().is_empty() && fence.readable("client/pay.md".as_ref()).is_err());
    }

    #[test]
    fn examples_and_code_are_no_secrets() {
        assert!(
            [".env", "a/.env.local", "tls.KEY", "id_rsa"].iter().all(|it| is_secret(it.as_ref()))
        );
        assert!(![".env.example", "secrets.rs", "env.ts"].iter().any(|it| is_secret(it.as_ref())));
    }
}
