//! Finds the files of the chosen model, and says what to do when they are missing or damaged.

use std::{
    env,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use stillroom::{
    embedding::{CUSTOM, DISABLED, Managed},
    text::read_file,
};
use walkdir::WalkDir;

use super::{
    catalogue,
    manifest::{self, Manifest},
};
use crate::{config::Embedding, digest, fault::Fault, fs::stamp::Stamp};

const SERVER_NAME: &str = "llama-server";
/// Where llama.cpp is unpacked, inside a model's folder.
pub(super) const RUNTIME_FOLDER: &str = "runtime";

/// A model whose files all exist. Two are equal while those files are unchanged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModelFiles {
    name: String,
    source: ModelSource,
    folder: PathBuf,
    pub(super) manifest: Manifest,
    weights: Stamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum ModelSource {
    Downloaded(Managed),
    /// knowbrew checked these files when it fetched them, and wrote their manifest.
    Knowbrew,
    Custom,
}

impl ModelFiles {
    /// Costs a few `stat` calls and the reading of a manifest. Never downloads.
    pub fn locate(settings: &Embedding) -> Result<Self, Fault> {
        let name = settings.name.as_str();
        if name == CUSTOM {
            let folder = settings.path.as_deref().ok_or_else(|| {
                Fault::Precondition(format!(
                    "the embedding model is {CUSTOM:?}, but embedding.path is not set. Set it to the folder with the model's {}.",
                    manifest::FILE_NAME
                ))
            })?;
            return Self::described(name, ModelSource::Custom, folder)
                .map_err(|error| broken(name, ModelSource::Custom, folder, &error));
        }
        let model = Managed::named(name).ok_or_else(|| unknown(name))?;
        let folder = settings.models.join(name);
        let manifest = catalogue::manifest(model, &folder, || {
            find_server(&folder).unwrap_or_else(|| folder.join(SERVER_NAME))
        });
        let query_prefix = manifest.query_prefix.clone();
        let knowbrews = |_| {
            let folder = settings.knowbrew_models.join(name);
            let mut files = Self::described(name, ModelSource::Knowbrew, &folder)?;
            // knowbrew's manifests do not all follow the models' cards.
            files.manifest.query_prefix = query_prefix;
            anyhow::Ok(files)
        };
        Self::of(name, ModelSource::Downloaded(model), &folder, manifest)
            .or_else(knowbrews)
            .map_err(|_| {
                Fault::Precondition(format!(
                    "the embedding model {name} ({}) is not in {}. Run `stillroom index sync` to download it, or search with --search-mode text.",
                    model.choice().1,
                    settings.models.display()
                ))
            })
    }

    fn described(name: &str, source: ModelSource, folder: &Path) -> Result<Self> {
        let path = folder.join(manifest::FILE_NAME);
        let read = || Manifest::parse(&read_file(&path)?, folder);
        Self::of(name, source, folder, read().with_context(|| path.display().to_string())?)
    }

    fn of(name: &str, source: ModelSource, folder: &Path, manifest: Manifest) -> Result<Self> {
        for file in manifest.files() {
            ensure!(file.is_file(), "{} is missing", file.display());
        }
        let weights = Stamp::read(&manifest.weights)?;
        Ok(Self { name: name.to_owned(), source, folder: folder.to_owned(), manifest, weights })
    }

    /// The name and revision, or what a manifest calls the model.
    pub fn id(&self) -> &str {
        &self.manifest.id
    }

    /// Vectors can be compared only if this was the same when each was made.
    pub fn identity(&self) -> String {
        format!("{} {}", self.weights.size, self.manifest.recipe())
    }

    pub(super) fn is_downloaded(&self) -> bool {
        matches!(self.source, ModelSource::Downloaded(_))
    }

    /// Reads every pinned file. Damaged weights can load, and then give wrong answers.
    pub(super) fn verify(&self) -> Result<()> {
        let ModelSource::Downloaded(model) = self.source else { return Ok(()) };
        for pin in catalogue::pins(model) {
            let path = self.folder.join(pin.name);
            ensure!(is_intact(&path, pin.sha256), "{} fails its checksum", path.display());
        }
        Ok(())
    }

    pub(super) fn broken(&self, error: &anyhow::Error) -> Fault {
        broken(&self.name, self.source, &self.folder, error)
    }
}

/// Whether a managed model is chosen that has yet to be downloaded.
pub fn is_missing(settings: &Embedding) -> bool {
    Managed::named(&settings.name).is_some() && ModelFiles::locate(settings).is_err()
}

pub(super) fn is_intact(path: &Path, sha256: Option<&str>) -> bool {
    match sha256 {
        Some(expected) => digest::of_file(path).is_ok_and(|actual| actual == expected),
        None => path.is_file(),
    }
}

/// The copy that was unpacked beside the model, or else the user's own.
pub(super) fn find_server(folder: &Path) -> Option<PathBuf> {
    let unpacked = WalkDir::new(folder.join(RUNTIME_FOLDER)).into_iter().flatten();
    let search_path = env::var_os("PATH").unwrap_or_default();
    let installed = env::split_paths(&search_path).map(|folder| folder.join(SERVER_NAME));
    let mut candidates = unpacked.map(|entry| entry.into_path()).chain(installed);
    candidates.find(|path| path.ends_with(SERVER_NAME) && path.is_absolute() && path.is_file())
}

fn unknown(name: &str) -> Fault {
    let names = Managed::ALL.map(Managed::name).into_iter().chain([CUSTOM, DISABLED]).join(", ");
    Fault::Precondition(format!(
        "there is no embedding model {name:?}. Set embedding.model to one of: {names}."
    ))
}

fn broken(name: &str, source: ModelSource, folder: &Path, error: &anyhow::Error) -> Fault {
    let folder = folder.display();
    let fix = match source {
        ModelSource::Custom => format!("Mend {folder}, or change embedding.model"),
        ModelSource::Downloaded(_) | ModelSource::Knowbrew => {
            format!("Delete {folder} and run `stillroom index sync` to download it again")
        }
    };
    Fault::Precondition(format!(
        "the embedding model {name} is broken: {error:#}. {fix}; meanwhile --search-mode text works."
    ))
}
