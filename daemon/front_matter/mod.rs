//! The YAML at the top of a Markdown file: where it is, and how a note is put together.
//! [`Fields`] reads it, and [`edit`] changes it.

mod editing;
mod fields;
mod yaml;

use anyhow::{Context, Result};
use itertools::Itertools;

pub use self::{
    editing::{comment, edit, entry, set},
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
        let mut lines = text.split_inclusive('\n');
        let opening = lines.next().filter(is_fence).context("it has no front matter")?;
        let length = lines.take_while_ref(|line| !is_fence(line)).map(str::len).sum();
        let closing = lines.next().context("its front matter has no closing `---`")?;
        let (yaml, rest) = text[opening.len()..].split_at(length);
        Ok(Self { opening, yaml, closing, body: &rest[closing.len()..] })
    }

    /// Whether a text is meant to have front matter.
    pub fn begins(text: &str) -> bool {
        text.lines().next().is_some_and(|line| is_fence(&line))
    }

    /// The whole text, with other YAML.
    pub fn around(&self, yaml: &str) -> String {
        [self.opening, yaml, self.closing, self.body].concat()
    }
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
    line.trim_start_matches('\u{feff}').trim_end() == "---"
}
