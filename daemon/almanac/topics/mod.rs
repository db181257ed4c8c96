//! Topics, and the graph that their parents make. A topic may have several parents.

mod edit;
mod file;

use std::collections::{BTreeMap, BTreeSet};

pub use self::edit::TopicEdit;
pub(super) use self::file::TopicsFile;
use super::slug::default_title;
use crate::fault::Fault;

/// By slug.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Topics(BTreeMap<String, Topic>);

#[derive(Clone, Debug, PartialEq)]
pub struct Topic {
    pub title: String,
    pub description: Option<String>,
    pub parents: Vec<String>,
}

impl Topics {
    pub fn iter(&self) -> impl Iterator<Item = (&String, &Topic)> {
        self.0.iter()
    }

    pub fn get(&self, slug: &str) -> Result<&Topic, Fault> {
        self.0.get(slug).ok_or_else(|| Fault::NotFound(format!("no such topic \"{slug}\"")))
    }

    pub fn children(&self, slug: &str) -> Vec<String> {
        let children = self.iter().filter(|(_, topic)| topic.parents.iter().any(|it| it == slug));
        children.map(|(child, _)| child.clone()).collect()
    }

    /// A topic and all below it. A cycle that was made by hand does no harm.
    pub fn with_descendants(&self, slug: &str) -> BTreeSet<String> {
        let (mut found, mut next) = (BTreeSet::new(), vec![slug.to_owned()]);
        while let Some(slug) = next.pop() {
            if found.insert(slug.clone()) {
                next.extend(self.children(&slug));
            }
        }
        found
    }

    /// Adds a topic with its default title, unless it is there.
    pub(super) fn declare(&mut self, slug: &str) -> &mut Topic {
        let new = || Topic { title: default_title(slug), description: None, parents: Vec::new() };
        self.0.entry(slug.to_owned()).or_insert_with(new)
    }
}
