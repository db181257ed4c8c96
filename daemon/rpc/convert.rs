//! Conversions that several services need.

use std::path::{Path, PathBuf};

use stillroom::{agents::Agent, time, v1};
use tonic::Status;

use crate::{fault::Warning, fs::paths::normalize, progress::Progress};

const DEFAULT_LIMIT: u32 = 20;

/// No system opens a longer path, and the work on one grows with the square of its length.
const LONGEST_PATH: usize = 4096;

/// In proto3 an empty string is an absent one.
pub fn present(text: String) -> Option<String> {
    Some(text).filter(|text| !text.is_empty())
}

pub fn absolute<'a>(field: &str, path: &'a str) -> Result<&'a Path, Status> {
    if path.len() > LONGEST_PATH {
        return Err(Status::invalid_argument(format!(
            "`{field}` is longer than the {LONGEST_PATH} bytes that a path can have"
        )));
    }
    let path = Some(Path::new(path)).filter(|path| path.is_absolute());
    path.ok_or_else(|| Status::invalid_argument(format!("`{field}` must be an absolute path")))
}

/// The caller's folder, for a call that can do without it.
pub fn optional_cwd(cwd: &str) -> Option<PathBuf> {
    absolute("cwd", cwd).ok().map(normalize)
}

pub fn instant(time: Option<prost_types::Timestamp>) -> Result<Option<time::Time>, Status> {
    let valid = |time| {
        time::from_wire(time).ok_or_else(|| Status::invalid_argument("a time is out of range"))
    };
    time.map(valid).transpose()
}

/// For the limits where 0 means none.
pub fn limit(limit: u32) -> Option<usize> {
    (limit > 0).then_some(limit as usize)
}

pub fn limit_or_default(limit: u32) -> u32 {
    if limit == 0 { DEFAULT_LIMIT } else { limit }
}

pub fn agent_from_wire(agent: v1::Agent) -> Option<Agent> {
    Agent::ALL.into_iter().find(|&known| v1::Agent::from(known) == agent)
}

pub fn warnings(warnings: impl IntoIterator<Item = Warning>) -> Vec<v1::Warning> {
    warnings.into_iter().map(|Warning { path, reason }| v1::Warning { path, reason }).collect()
}

impl From<Progress> for v1::Progress {
    fn from(
        Progress { activity, done, total, in_bytes, input_tokens, output_tokens }: Progress,
    ) -> Self {
        Self { activity, done, total, in_bytes, input_tokens, output_tokens }
    }
}
