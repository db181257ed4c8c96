//! The YAML at the top of a Markdown file: where it is, and how a note is put together.
//! [`Fields`] reads it, and [`edit`] changes it. Both find a key in any letter case.

mod editing;
mod fields;
mod yaml;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

pub use self::{
    editing::{comment, edit, entry, key_of, set},
    fields::Fields,
    yaml::Yaml,
};

/// A key, and its value unless it is left out.
pub type Field = (&'static str, Option<Yaml>);

/// A note's four parts, which together are its whole text.
pub struct Envelope<'a> {
    opening: &'a str,
    pub yaml: &'a str,
    closing: &'a str,
    pub body: &'a str,
}

impl<'a> Envelope<'a> {
    pub fn open(text: &'a str) -> Result<Self> {
        Self::find(text)?.context("it has no front matter")
    }

    /// Finds nothing only in a text that is not meant to have front matter.
    pub fn find(text: &'a str) -> Result<Option<Self>> {
        ensure_line_feeds(text)?;
        let found = Self::at_start(text)?;
        let is_further_down = || matches!(Self::at_start(text.trim_start()), Ok(Some(_)));
        ensure!(found.is_some() || !is_further_down(), "its `---` must begin the first line");
        Ok(found)
    }

    fn at_start(text: &'a str) -> Result<Option<Self>> {
        let mut lines = text.split_inclusive('\n');
        let Some(opening) = lines.next().filter(is_fence) else { return Ok(None) };
        let length = lines.take_while_ref(|line| !is_fence(line)).map(str::len).sum();
        let closing = lines.next().context("its front matter has no closing `---`")?;
        let (yaml, rest) = text[opening.len()..].split_at(length);
        Ok(Some(Self { opening, yaml, closing, body: &rest[closing.len()..] }))
    }

    /// The whole text, with other YAML.
    pub fn around(&self, yaml: &str) -> String {
        [self.opening, yaml, self.closing, self.body].concat()
    }
}

/// Goes by the first line, since a tool may have added a line feed at the very end.
pub fn ensure_line_feeds(text: &str) -> Result<()> {
    let first = text.lines().next().unwrap_or_default();
    ensure!(!first.trim_end().contains('\r'), "its lines end in CR. Use LF or CRLF.");
    Ok(())
}

/// The line end that a text uses first.
pub fn newline(text: &str) -> &'static str {
    let first = text.split_inclusive('\n').next();
    if first.is_some_and(|line| line.ends_with("\r\n")) { "\r\n" } else { "\n" }
}

pub fn render(fields: &[Field], body: &str) -> String {
    let present = fields.iter().filter_map(|(key, value)| Some((key, value.as_ref()?)));
    let yaml = present.map(|(key, Yaml(value))| format!("{key}:{value}\n")).join("");
    let body = if body.is_empty() { String::new() } else { format!("\n{body}\n") };
    format!("---\n{yaml}---\n{body}")
}

fn is_fence(line: &&str) -> bool {
    line.trim_end() == "---"
}
