//! Reads a page. Nothing here does I/O, and nothing fails: what cannot be read becomes a problem
//! beside the rest.

use std::{collections::BTreeSet, path::Path};

use anyhow::{Result, bail};
use chrono::{DateTime, NaiveDate, NaiveTime};
use itertools::Itertools;
use serde_json::Value;
use stillroom::time::{self, Time};

use super::{
    Layout,
    links::{self, Link},
    reference::FileRef,
    slug::kebab,
};
use crate::fs::{
    conflicts,
    front_matter::{Envelope, Fields},
};

/// How far down a heading may be to serve as the title.
const TITLE_LINES: usize = 40;

#[derive(Debug, PartialEq)]
pub struct Page {
    pub title: String,
    pub summary: Option<String>,
    pub topics: BTreeSet<String>,
    /// From `files` and `sources`. The body's references are among `links`.
    pub files: Vec<FileRef>,
    pub links: Vec<Link>,
    pub archived_at: Option<Time>,
    pub superseded_by: Option<String>,
    /// All that follows the front matter, as it is written.
    pub body: String,
    pub problems: Vec<String>,
    /// Whether it has front matter of which nothing could be read.
    pub is_malformed: bool,
}

impl Page {
    /// `file` is the page's path from the pages folder.
    pub fn parse(layout: Layout, file: &Path, text: &str) -> Self {
        let mut keys = Keys::default();
        let parts = split(text);
        let is_malformed = parts.is_err();
        let body = match parts {
            Ok((fields, body)) => {
                keys.fields = fields.unwrap_or_default();
                body
            }
            Err(error) => {
                keys.problems.push(format!("malformed frontmatter ({error})"));
                text
            }
        };
        if has_conflict(body) {
            keys.problems.push("git has left conflict markers in it. Keep one side".into());
        }
        let name = || file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let mut files = keys.read("files", Fields::texts);
        files.extend(keys.read("sources", source_paths));
        Self {
            title: keys.read("title", Fields::text).or_else(|| heading(body)).unwrap_or_else(name),
            summary: keys.read("summary", Fields::text),
            topics: keys.topics(),
            files: files.iter().filter_map(|path| FileRef::new(path)).collect(),
            links: links::find(layout, file, body),
            archived_at: keys.read("archived_at", archive_time),
            superseded_by: keys.read("superseded_by", Fields::text),
            body: body.to_owned(),
            problems: keys.problems,
            is_malformed,
        }
    }

    pub fn is_archived(&self) -> bool {
        self.archived_at.is_some()
    }

    /// The summary and the body.
    pub fn prose(&self) -> String {
        self.summary.iter().chain([&self.body]).join("\n")
    }

    /// Whether the body has only headings and blank lines.
    pub fn is_empty(&self) -> bool {
        self.body.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with('#'))
    }
}

/// A page's front matter, if it has any, and its body.
pub(super) fn split(text: &str) -> Result<(Option<Fields>, &str)> {
    match Envelope::find(text)? {
        Some(Envelope { yaml, body, .. }) => Ok((Some(Fields::of_front_matter(yaml)?), body)),
        None => Ok((None, text)),
    }
}

/// The items of a `topics` value, as they are written. Text alone is split at its commas.
pub(super) fn topic_items(value: Option<&Value>) -> Vec<Value> {
    match value {
        None | Some(Value::Null) => Vec::new(),
        Some(Value::Array(items)) => items.iter().filter(|it| !it.is_null()).cloned().collect(),
        Some(Value::String(text)) => {
            text.split(',').map(str::trim).filter(|it| !it.is_empty()).map(Value::from).collect()
        }
        Some(other) => vec![other.clone()],
    }
}

/// The topic that one of those items names.
pub(super) fn topic_of(item: &Value) -> Option<String> {
    let number = item.as_number().map(|number| kebab(&number.to_string()));
    item.as_str().map(kebab).or(number).filter(|slug| !slug.is_empty())
}

/// Front matter, and what has been wrong with it so far.
#[derive(Default)]
struct Keys {
    fields: Fields,
    problems: Vec<String>,
}

impl Keys {
    fn read<T: Default>(&mut self, key: &str, read: fn(&Fields, &str) -> Result<T>) -> T {
        read(&self.fields, key).unwrap_or_else(|error| {
            self.problems.push(format!("{error:#}"));
            T::default()
        })
    }

    fn topics(&mut self) -> BTreeSet<String> {
        let items = self.read("topics", |fields, key| fields.value(key).map(topic_items));
        self.problems.extend(items.iter().filter(|it| topic_of(it).is_none()).map(|item| {
            format!("the topic {item} is ignored: write ASCII letters or digits, in quotes")
        }));
        items.iter().filter_map(topic_of).collect()
    }
}

/// A page may quote a whole conflict in a code block.
fn has_conflict(body: &str) -> bool {
    let is_quoted = |at| links::code_ranges(body).any(|code| code.contains(&at));
    conflicts::has_markers(body)
        && !(body.match_indices("<<<<<<<").chain(body.match_indices(">>>>>>>")))
            .all(|it| is_quoted(it.0))
}

fn source_paths(fields: &Fields, key: &str) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    for source in fields.entries(key)? {
        if source.text("type")?.is_none_or(|kind| kind.eq_ignore_ascii_case("file")) {
            paths.extend(source.text("path")?);
        }
    }
    Ok(paths)
}

fn archive_time(fields: &Fields, key: &str) -> Result<Option<Time>> {
    let Some(text) = fields.text(key)? else { return Ok(None) };
    match instant(&text) {
        Some(time) => Ok(Some(time)),
        None => bail!("`{key}: {text}` is no clear date, so the page is live. Write YYYY-MM-DD."),
    }
}

/// A bare date is in UTC, as codealmanac has it. Forms that differ by country are not guessed at.
fn instant(text: &str) -> Option<Time> {
    const DATES: [&str; 7] =
        ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%B %d, %Y", "%B %d %Y", "%d %B %Y"];
    let dates = DATES.iter().filter_map(|form| NaiveDate::parse_from_str(text, form).ok());
    let date = dates.map(|date| date.and_time(NaiveTime::MIN).and_utc());
    let seconds = text.parse().ok().and_then(|seconds| Time::from_timestamp(seconds, 0));
    let mail = DateTime::parse_from_rfc2822(text).ok().map(|time| time.to_utc());
    // `01/02/03` would parse as a day in the year 1.
    date.chain(seconds).chain(mail).chain(time::parse(text)).find(|time| time.timestamp() >= 0)
}

fn heading(body: &str) -> Option<String> {
    let mut titles = body.lines().take(TITLE_LINES).filter_map(|line| line.strip_prefix("# "));
    titles.find(|title| !title.trim().is_empty()).map(|title| title.trim().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Page {
        Page::parse(Layout::Hidden, Path::new("Some_Name.md"), text)
    }

    #[test]
    fn the_title_is_the_key_or_the_heading_or_the_file_name() {
        let texts = ["---\nTitle: Key\n---\n# Heading", "# Heading\r\n", "Text"];
        assert_eq!(texts.map(|text| parse(text).title), ["Key", "Heading", "Some_Name"]);
    }

    #[test]
    fn a_date_is_read_in_any_clear_spelling_and_an_unclear_one_is_named() {
        let dated = |date| parse(&format!("---\narchived_at: {date}\n---\n"));
        for date in [
            "2026-02-14",
            "2026/2/14",
            "20260214",
            "Feb 14, 2026",
            "14 February 2026",
            "1771027200",
            "2026-02-14T01:00:00+01:00",
            "Sat, 14 Feb 2026 00:00:00 GMT",
        ] {
            assert_eq!(dated(date).archived_at.unwrap().timestamp(), 1_771_027_200, "{date}");
        }
        for date in ["01/02/2026", "01/02/03", "soon"] {
            assert!(!dated(date).is_archived() && dated(date).problems[0].contains(date));
        }
    }

    #[test]
    fn one_bad_key_spoils_no_other() {
        let page = parse("---\ntitle: {a: b}\ntopics: [A b, true]\nfiles: a.rs\n---\n");
        assert_eq!(Vec::from_iter(&page.topics), ["a-b"]);
        assert_eq!((page.files[0].path(), page.problems.len()), ("a.rs", 2));
    }
}
