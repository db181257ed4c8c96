//! `topics.yaml`. It is written as codealmanac writes it, sorted and with all four keys, but as an
//! edit of its text: comments and unknown keys stay with their topic.

use std::{collections::HashMap, path::PathBuf};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use serde_json::Value;

use super::{Topic, Topics};
use crate::{
    almanac::{
        Wiki,
        slug::{default_title, kebab},
        wiki::{Rewrite, cannot_change, read},
    },
    fs::front_matter::{self, Fields, Yaml},
};

const KEY: &str = "topics";
const HEADER: &str = "# The wiki's topics. Edit them here, or with `stillroom almanac topics`.\n";

/// The file, open for an edit.
pub struct TopicsFile {
    path: PathBuf,
    text: Option<String>,
    pub topics: Topics,
    /// The slug in the file of each topic that has been renamed.
    old_slugs: HashMap<String, String>,
}

/// One item of the list.
#[derive(Clone, Default)]
struct Item {
    /// The comments and blank lines above it.
    preamble: String,
    /// Its keys, without the dash and the indent.
    yaml: String,
}

impl Topics {
    pub fn parse(text: &str) -> Result<Self> {
        Ok(Self(declarations(text)?.iter().map(topic).try_collect()?))
    }
}

impl TopicsFile {
    pub fn open(wiki: &Wiki) -> Result<Self> {
        let path = wiki.topics_file();
        let opened = read(&path)
            .and_then(|text| Ok((Topics::parse(text.as_deref().unwrap_or_default())?, text)));
        let (topics, text) = opened.map_err(|error| cannot_change(&path, &error))?;
        Ok(Self { path, text, topics, old_slugs: HashMap::new() })
    }

    pub(super) fn rename(&mut self, old: &str, new: &str) {
        if let Some(topic) = self.topics.0.remove(old) {
            self.topics.0.insert(new.to_owned(), topic);
            self.old_slugs.insert(new.to_owned(), old.to_owned());
        }
    }

    /// Returns nothing if the topics are as they were.
    pub fn rewrite(self) -> Result<Option<Rewrite>> {
        let text = self.text.as_deref().unwrap_or(HEADER);
        if Topics::parse(text)? == self.topics {
            return Ok(None);
        }
        let after = revise(text, &self.topics, &self.old_slugs)
            .map_err(|error| cannot_change(&self.path, &error))?;
        Ok(Some(Rewrite { path: self.path, before: self.text, after }))
    }
}

fn declarations(text: &str) -> Result<Vec<Fields>> {
    let file = Fields::of_yaml(text)?;
    match file.value(KEY)? {
        None | Some(Value::Null) => Ok(Vec::new()),
        Some(Value::Array(items)) if items.iter().all(Value::is_object) => file.entries(KEY),
        Some(_) => bail!("`{KEY}` must be a list in which each item has a `slug`"),
    }
}

fn topic(fields: &Fields) -> Result<(String, Topic)> {
    let written = fields.require("slug", Fields::text)?;
    let slug = kebab(&written);
    ensure!(!slug.is_empty(), "the slug {written:?} has no ASCII letter or digit");
    let parents = fields.texts("parents")?.into_iter().map(|parent| kebab(&parent));
    let topic = Topic {
        title: fields.text("title")?.unwrap_or_else(|| default_title(&slug)),
        description: fields.text("description")?,
        parents: parents.filter(|it| !it.is_empty() && *it != slug).unique().collect(),
    };
    Ok((slug, topic))
}

fn revise(text: &str, topics: &Topics, old_slugs: &HashMap<String, String>) -> Result<String> {
    let lines = text.lines().map(|line| format!("{line}\n")).collect_vec();
    let list = front_matter::entry(&lines, KEY).unwrap_or(lines.len()..lines.len());

    let declared = declarations(text)?;
    let written = items(lines[list.clone()].get(1..).unwrap_or_default());
    let mut old = HashMap::new();
    for (place, fields) in declared.iter().enumerate() {
        // An item in braces cannot be edited by the line, so it is written anew.
        let item = written
            .get(place)
            .filter(|it| written.len() == declared.len() && !it.yaml.trim_start().starts_with('{'));
        let anew = || Item { preamble: String::new(), yaml: fields.to_yaml() };
        let (slug, _) = topic(fields)?;
        let twice =
            old.insert(slug.clone(), (fields, item.cloned().unwrap_or_else(anew))).is_some();
        ensure!(!twice, "it declares \"{slug}\" twice. Remove one.");
    }

    let mut yaml = lines[..list.start].concat();
    let head = lines[list.clone()].first();
    let key = head.and_then(|line| front_matter::key_of(line)).unwrap_or(KEY);
    let remark = head.and_then(|line| front_matter::comment(line));
    let empty = if topics.0.is_empty() { " []" } else { "" };
    yaml += &format!("{key}:{empty}{}", remark.map_or("\n".into(), |it| format!(" {it}\n")));
    for (slug, topic) in topics.iter() {
        let (fields, item) = old.remove(old_slugs.get(slug).unwrap_or(slug)).unzip();
        yaml += &render(slug, topic, fields, item.unwrap_or_default())?;
    }
    yaml += &lines[list.end..].concat();

    let revised = yaml.replace('\n', front_matter::newline(text));
    let reread = Topics::parse(&revised).ok().filter(|reread| reread == topics);
    reread.context("its YAML is too unusual to change safely").map(|_| revised)
}

/// Splits the lines of a block list into its items.
fn items(lines: &[String]) -> Vec<Item> {
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let is_dashed = |line: &&String| line.trim_start().starts_with('-');
    let Some(margin) = lines.iter().find(is_dashed).map(|line| indent(line)) else {
        return Vec::new();
    };
    let (mut items, mut between) = (Vec::<Item>::new(), String::new());
    for line in lines {
        let is_inside = indent(line) > margin && !line.trim().is_empty();
        match items.last_mut() {
            Some(item) if is_inside => item.yaml += &(std::mem::take(&mut between) + line),
            _ if is_dashed(&line) => items.push(Item {
                preamble: std::mem::take(&mut between),
                yaml: line.replacen('-', " ", 1),
            }),
            _ => between += line,
        }
    }
    for item in &mut items {
        let keys =
            item.yaml.lines().find(|it| !it.trim().is_empty() && !it.trim().starts_with('#'));
        let width = keys.map_or(0, indent);
        let lines = item.yaml.split_inclusive('\n').skip_while(|line| line.trim().is_empty());
        item.yaml = lines.map(|line| &line[indent(line).min(width)..]).collect();
    }
    items
}

/// Writes the keys that differ from `old` or are missing from it, and keeps all other lines.
fn render(slug: &str, new: &Topic, old: Option<&Fields>, item: Item) -> Result<String> {
    let (old_slug, was) = old.map(topic).transpose()?.unzip();
    let was = was.as_ref();
    let description = new.description.as_deref().map_or(Yaml::literal("null"), Yaml::text);
    let keys = [
        ("slug", Yaml::text(slug), old_slug.as_deref() == Some(slug)),
        ("title", Yaml::text(&new.title), was.is_some_and(|it| it.title == new.title)),
        ("description", description, was.is_some_and(|it| it.description == new.description)),
        ("parents", Yaml::texts(&new.parents), was.is_some_and(|it| it.parents == new.parents)),
    ];
    let (mut yaml, mut previous) = (item.yaml, None);
    for (key, value, is_same) in keys {
        if !is_same || old.is_none_or(|old| matches!(old.value(key), Ok(None))) {
            yaml = front_matter::set(&yaml, key, Some(value), previous, "\n");
        }
        previous = Some(key);
    }
    let indented = textwrap::indent(&yaml, "    ");
    Ok(format!("{}  - {}", item.preamble, indented.trim_start()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn described(text: &str) -> Result<String> {
        let mut topics = Topics::parse(text)?;
        topics.declare("a").description = Some("x: y".into());
        revise(text, &topics, &HashMap::new())
    }

    #[test]
    fn comments_and_unknown_keys_stay_with_their_topic() {
        let text = "# top\ntopics: # list\n# on b\n- slug: b # own\n  owner: ann\n  parents: [a]\n\
                    - Slug: A\nother: 1\n";
        let expected = "# top\ntopics: # list\n\
            \x20 - Slug: A\n    title: A\n    description: 'x: y'\n    parents: []\n# on b\n\
            \x20 - slug: b # own\n    title: B\n    description: null\n    owner: ann\n    parents: [a]\n\
            other: 1\n";
        assert_eq!(described(text).unwrap(), expected);
        let windows = |text: &str| text.replace('\n', "\r\n");
        assert_eq!(described(&windows(text)).unwrap(), windows(expected));
    }

    #[test]
    fn a_list_in_brackets_is_written_anew_and_a_doubled_topic_is_refused() {
        assert!(described("topics: [{slug: a, owner: ann}]").unwrap().contains("    owner: ann\n"));
        assert!(described("topics:\n- slug: a\n- slug: A\n").is_err());
    }

    #[test]
    fn a_cycle_made_by_hand_ends() {
        let topics = Topics::parse("topics: [{slug: a, parents: [b, a]}, {slug: b, parents: a}]");
        assert_eq!(Vec::from_iter(topics.unwrap().with_descendants("a")), ["a", "b"]);
    }
}
