//! The only tools that an agent has, whichever worker runs it. What they return is redacted.
//! A refusal goes back to the model, and the work goes on.

use std::{
    collections::HashMap,
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use globset::GlobBuilder;
use itertools::Itertools;
use regex::Regex;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use stillroom::text::{cut_end, with_bom_of};

use super::{Event, Fence, Host};
use crate::{
    fs::{
        files::{if_found, replace},
        stamp::Stamp,
    },
    redact::redact,
};

/// What a tool answers, or why it did nothing.
pub type Outcome = Result<String, String>;

pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub schema: Value,
}

pub fn offered(may_write: bool) -> Vec<Tool> {
    let tool = |name, description, required: &[&str], optional: Value| {
        let mut properties: Map<_, _> =
            required.iter().map(|&name| (name.to_owned(), json!({ "type": "string" }))).collect();
        properties.extend(optional.as_object().cloned().unwrap_or_default());
        let schema = json!({ "type": "object", "properties": properties, "required": required });
        Tool { name, description, schema }
    };
    let mut tools = vec![
        tool(
            "read",
            "Reads a text file, from line `offset` on, or lists a folder. \
             Paths are relative to the repository.",
            &["file_path"],
            json!({ "offset": { "type": "integer" } }),
        ),
        tool(
            "glob",
            "Lists the files that match a pattern, as `src/**/*.rs`.",
            &["pattern"],
            Value::Null,
        ),
        tool(
            "grep",
            "Finds the lines that match a regular expression, in all files or those under `path`.",
            &["pattern"],
            json!({ "path": { "type": "string" } }),
        ),
        tool(
            "wiki_search",
            "Lists the wiki's pages that hold all the words.",
            &["query"],
            Value::Null,
        ),
    ];
    if may_write {
        tools.extend([
            tool(
                "write",
                "Creates or replaces a file in the wiki.",
                &["file_path", "content"],
                Value::Null,
            ),
            tool(
                "edit",
                "Replaces text that occurs exactly once in a file of the wiki.",
                &["file_path", "old_string", "new_string"],
                Value::Null,
            ),
        ]);
    }
    tools
}

/// A call of a tool. Paths are as the model spelled them.
#[derive(Clone, Deserialize)]
#[serde(tag = "name", content = "arguments", rename_all = "snake_case")]
pub enum ToolUse {
    Read {
        #[serde(alias = "path")]
        file_path: PathBuf,
        offset: Option<usize>,
    },
    Glob {
        pattern: String,
    },
    Grep {
        pattern: String,
        path: Option<PathBuf>,
    },
    WikiSearch {
        query: String,
    },
    Write {
        #[serde(alias = "path")]
        file_path: PathBuf,
        content: String,
    },
    Edit {
        #[serde(alias = "path")]
        file_path: PathBuf,
        old_string: String,
        new_string: String,
    },
}

pub struct Tools {
    fence: Arc<Fence>,
    writer: Writer,
}

impl Tools {
    pub fn new(fence: &Arc<Fence>, may_write: bool) -> Self {
        Self { fence: Arc::clone(fence), writer: Writer::new(Arc::clone(fence), may_write) }
    }

    /// Fails only if the host does.
    pub async fn call(
        &mut self,
        name: &str,
        arguments: Value,
        host: &mut impl Host,
    ) -> io::Result<Outcome> {
        let asked = json!({ "name": name.to_lowercase(), "arguments": arguments });
        let asked: ToolUse = match serde_json::from_value(asked) {
            Ok(asked) => asked,
            Err(error) => return Ok(Err(format!("that call fits no tool: {error}."))),
        };
        host.observe(Event::ToolUse(asked.clone()))?;
        let outcome = match asked {
            ToolUse::Read { file_path, offset } => {
                self.writer.mark_as_read(&file_path);
                self.look(move |fence| read(fence, &file_path, offset)).await?
            }
            ToolUse::Glob { pattern } => self.look(move |fence| glob(fence, &pattern)).await?,
            ToolUse::Grep { pattern, path } => {
                self.look(move |fence| grep(fence, &pattern, &path.unwrap_or_default())).await?
            }
            ToolUse::WikiSearch { query } => host.search(&query).await,
            // These stay on this thread, so that none is under way once the work is dropped.
            ToolUse::Write { file_path, content } => {
                self.writer.write(&file_path, content, host)?
            }
            ToolUse::Edit { file_path, old_string, new_string } => {
                self.writer.edit(&file_path, &old_string, &new_string, host)?
            }
        };
        let clean = |text: String| redact(&text).into_owned();
        Ok(outcome.map(clean).map_err(clean))
    }

    async fn look(
        &self,
        tool: impl FnOnce(&Fence) -> Outcome + Send + 'static,
    ) -> io::Result<Outcome> {
        let fence = Arc::clone(&self.fence);
        Ok(tokio::task::spawn_blocking(move || tool(&fence)).await?)
    }
}

const LARGEST_FILE: u64 = 2 << 20;
/// Every later turn pays for an answer again.
const ANSWER_BYTES: usize = 24_000;
const MATCH_BYTES: usize = 240;

fn read(fence: &Fence, path: &Path, offset: Option<usize>) -> Outcome {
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

fn glob(fence: &Fence, pattern: &str) -> Outcome {
    let pattern = shown(fence, pattern.trim_start_matches("./").as_ref()).to_string_lossy();
    let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
    let matcher = glob.map_err(|error| error.to_string())?.compile_matcher();
    let files = fence.files();
    let found = files.iter().map(|file| shown(fence, file)).filter(|file| matcher.is_match(file));
    Ok(listing(found.map(|file| file.display().to_string())))
}

fn grep(fence: &Fence, pattern: &str, under: &Path) -> Outcome {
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

struct Writer {
    fence: Arc<Fence>,
    may_write: bool,
    /// How each file stood when the model last had reason to know it.
    known: HashMap<PathBuf, Stamp>,
}

impl Writer {
    fn new(fence: Arc<Fence>, may_write: bool) -> Self {
        let files = fence.files().into_iter().filter(|file| file.starts_with(&fence.writable));
        let known = files.filter_map(|file| Some((file.clone(), Stamp::read(&file).ok()?)));
        Self { known: known.collect(), fence, may_write }
    }

    fn mark_as_read(&mut self, path: &Path) {
        if let Ok(real) = self.fence.writable(path)
            && let Ok(stamp) = Stamp::read(&real)
        {
            self.known.insert(real, stamp);
        }
    }

    fn write(&mut self, path: &Path, text: String, host: &mut impl Host) -> io::Result<Outcome> {
        self.change(path, host, |_| Ok(text))
    }

    fn edit(
        &mut self,
        path: &Path,
        old: &str,
        new: &str,
        host: &mut impl Host,
    ) -> io::Result<Outcome> {
        self.change(path, host, |before| {
            replaced(before.ok_or("there is no such file.")?, old, new)
        })
    }

    fn change(
        &mut self,
        path: &Path,
        host: &mut impl Host,
        rewrite: impl FnOnce(Option<&str>) -> Outcome,
    ) -> io::Result<Outcome> {
        let planned = self.open(path).and_then(|(real, before)| {
            let after = rewrite(before.as_deref())?;
            Ok((real, before, after))
        });
        let (real, before, after) = match planned {
            Ok(planned) => planned,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let after = with_bom_of(&real, &after);
        host.observe(Event::Edit { path: real.clone(), before, after: after.clone() })?;
        let written = replace(&real, after);
        self.mark_as_read(&real);
        Ok(written.map(|()| "Done.".into()).map_err(|error| format!("{error:#}")))
    }

    /// The real path of a file that may be changed, and its text.
    fn open(&self, path: &Path) -> Result<(PathBuf, Option<String>), String> {
        if !self.may_write {
            return Err("you may only read.".into());
        }
        let real = self.fence.writable(path)?;
        if Stamp::read(&real).is_ok_and(|stamp| self.known.get(&real) != Some(&stamp)) {
            return Err("someone has changed that file. Read it, and keep their change.".into());
        }
        let text = if_found(fs::read_to_string(&real)).map_err(|error| error.to_string())?;
        Ok((real, text))
    }
}

fn replaced(text: &str, old: &str, new: &str) -> Outcome {
    // Models write bare line feeds, whatever they read.
    let as_in_file = |part: &str| match text.contains("\r\n") && !part.contains('\r') {
        true => part.replace('\n', "\r\n"),
        false => part.to_owned(),
    };
    let old = as_in_file(old);
    match text.matches(&old).count() {
        1 => Ok(text.replacen(&old, &as_in_file(new), 1)),
        count => Err(format!("`old_string` occurs {count} times, and must occur once.")),
    }
}
