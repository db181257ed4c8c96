//! The tools that only look. All of this blocks.

use std::{fs, path::Path};

use globset::GlobBuilder;
use itertools::Itertools;
use regex::Regex;
use stillroom::text::cut_end;

use super::Outcome;
use crate::{model::agent::Fence, redact::redact};

const LARGEST_FILE: u64 = 2 << 20;
/// Every later turn pays for an answer again.
const ANSWER_BYTES: usize = 24_000;
const MATCH_BYTES: usize = 240;

pub fn read(fence: &Fence, path: &Path, offset: Option<usize>) -> Outcome {
    let real = fence.readable(path)?;
    if real.is_dir() {
        let files = fence.files();
        let name = |file: &Path| {
            let mut parts = file.strip_prefix(&real).ok()?.iter();
            Some(format!("{}{}", parts.next()?.display(), parts.next().map_or("", |_| "/")))
        };
        return Ok(listing(files.iter().filter_map(|file| name(file)).dedup()));
    }
    let text = text_of(&real).map_err(|reason| format!("{}: {reason}", path.display()))?;
    let skipped = offset.unwrap_or(1).saturating_sub(1);
    let lines = text.split_inclusive('\n').skip(skipped);
    let (shown, is_whole) = fitting(lines.map(|line| cut_end(line, ANSWER_BYTES / 2).into_owned()));
    let next = skipped + shown.len() + 1;
    Ok(match shown.concat() {
        text if text.is_empty() => "[There is no text.]".into(),
        text if is_whole => text,
        text => format!("{text}\n[The file goes on at offset {next}.]"),
    })
}

pub fn glob(fence: &Fence, pattern: &str) -> Outcome {
    let pattern = shown(fence, pattern.trim_start_matches("./").as_ref()).to_string_lossy();
    let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
    let matcher = glob.map_err(|error| error.to_string())?.compile_matcher();
    let files = fence.files();
    let found = files.iter().map(|file| shown(fence, file)).filter(|file| matcher.is_match(file));
    Ok(listing(found.map(|file| file.display().to_string())))
}

pub fn grep(fence: &Fence, pattern: &str, under: &Path) -> Outcome {
    let pattern = Regex::new(pattern).map_err(|error| error.to_string())?;
    let under = fence.readable(under)?;
    let matches = |file: &Path| {
        let text = fence.readable(file).and_then(|real| text_of(&real)).unwrap_or_default();
        let lines = text.lines().zip(1..).filter(|(line, _)| pattern.is_match(line));
        let file = shown(fence, file).display();
        let hit = |(line, number): (&str, u32)| {
            format!("{file}:{number}: {}", cut_end(line.trim(), MATCH_BYTES))
        };
        lines.map(hit).collect_vec()
    };
    let files = fence.files();
    Ok(listing(files.iter().filter(|file| file.starts_with(&under)).flat_map(|file| matches(file))))
}

/// Redacted as a whole, since a secret may span lines.
fn text_of(file: &Path) -> Result<String, String> {
    let metadata = file.metadata().map_err(|error| error.to_string())?;
    // Opening a pipe would wait for ever.
    if !metadata.is_file() || metadata.len() > LARGEST_FILE {
        return Err("it is too large, or no plain file.".into());
    }
    let bytes = fs::read(file).map_err(|error| error.to_string())?;
    if bytes.contains(&0) {
        return Err("it is not text.".into());
    }
    Ok(redact(&String::from_utf8_lossy(&bytes)).into_owned())
}

fn shown<'a>(fence: &Fence, path: &'a Path) -> &'a Path {
    path.strip_prefix(&fence.root).unwrap_or(path)
}

fn listing(lines: impl Iterator<Item = String>) -> String {
    match fitting(lines) {
        (lines, _) if lines.is_empty() => "[Nothing matches.]".into(),
        (lines, true) => lines.join("\n"),
        (lines, false) => lines.join("\n") + "\n[There are more. Ask for less.]",
    }
}

/// The lines that fit an answer, and whether those are all.
fn fitting(lines: impl Iterator<Item = String>) -> (Vec<String>, bool) {
    let (mut kept, mut bytes) = (Vec::new(), 0);
    for line in lines {
        bytes += line.len();
        if bytes > ANSWER_BYTES {
            return (kept, false);
        }
        kept.push(line);
    }
    (kept, true)
}
