//! The commands that change topics. Each makes its whole change or refuses, and none makes a cycle.

use anyhow::{Result, ensure};

use super::{Topics, TopicsFile};
use crate::{
    almanac::{
        Almanac, Catalog, Wiki,
        slug::{self, default_title},
        tags::replace_everywhere,
        wiki::Rewrite,
    },
    fault::Fault,
};

/// Topics are named as they were typed.
pub enum TopicEdit {
    Create {
        parents: Vec<String>,
    },
    Link {
        parent: String,
    },
    Unlink {
        parent: String,
    },
    Rename {
        to: String,
    },
    Delete,
    /// Empty text clears the description.
    Describe {
        text: String,
    },
}

pub struct Changed {
    pub slug: String,
    /// The slug of the parent, or the new slug.
    pub other: String,
    /// False if the topic or the link was there already, or there was nothing to unlink or rename.
    pub is_new: bool,
    pub pages: usize,
}

struct Editor<'a> {
    catalog: &'a Catalog,
    file: TopicsFile,
    /// Declared or not.
    known: Topics,
    pages: Vec<Rewrite>,
}

impl Almanac {
    pub async fn change_topic(
        &self,
        wiki: &Wiki,
        name: String,
        change: TopicEdit,
    ) -> Result<Changed> {
        self.edit(wiki, move |catalog| {
            let file = TopicsFile::open(&catalog.wiki)?;
            let mut editor = Editor { catalog, file, known: catalog.topics(), pages: Vec::new() };
            let changed = editor.make(&name, change)?;
            // The topics file goes last, so that a run that was cut short can be repeated.
            editor.pages.extend(editor.file.rewrite()?);
            catalog.wiki.apply(editor.pages)?;
            Ok(changed)
        })
        .await
    }
}

impl Editor<'_> {
    fn make(&mut self, name: &str, change: TopicEdit) -> Result<Changed> {
        let slug = slug::required("topic", name)?;
        let other = match &change {
            TopicEdit::Link { parent: other }
            | TopicEdit::Unlink { parent: other }
            | TopicEdit::Rename { to: other } => slug::required("topic", other)?,
            _ => String::new(),
        };
        let is_new = match change {
            TopicEdit::Create { parents } => self.create(&slug, name, &parents)?,
            TopicEdit::Link { .. } => self.link(&slug, &other)?,
            TopicEdit::Unlink { .. } => self.unlink(&slug, &other),
            TopicEdit::Rename { .. } => self.rename(&slug, &other)?,
            TopicEdit::Delete => self.delete(&slug).map(|()| true)?,
            TopicEdit::Describe { text } => self.describe(&slug, &text).map(|()| true)?,
        };
        Ok(Changed { slug, other, is_new, pages: self.pages.len() })
    }

    fn create(&mut self, slug: &str, title: &str, parents: &[String]) -> Result<bool> {
        let is_new = self.file.topics.get(slug).is_err();
        if is_new {
            self.file.topics.declare(slug).title = title.trim().to_owned();
        }
        for parent in parents {
            let parent = slug::required("topic", parent)?;
            ensure!(
                parent == slug || self.known.get(&parent).is_ok(),
                Fault::NotFound(format!(
                    "parent topic \"{parent}\" does not exist; create it first with `stillroom almanac topics create {parent}`"
                ))
            );
            let cycle =
                format!("adding \"{parent}\" as a parent of \"{slug}\" would create a cycle");
            self.add_parent(slug, &parent, cycle)?;
        }
        Ok(is_new)
    }

    fn link(&mut self, child: &str, parent: &str) -> Result<bool> {
        for slug in [child, parent] {
            let missing = Fault::NotFound(format!("topic \"{slug}\" does not exist"));
            ensure!(child == parent || self.known.get(slug).is_ok(), missing);
        }
        let cycle = format!("adding {parent} as parent of {child} would create a cycle");
        self.add_parent(child, parent, cycle)
    }

    fn add_parent(&mut self, child: &str, parent: &str, if_cycle: String) -> Result<bool> {
        ensure!(child != parent, Fault::Invalid("topic cannot be its own parent".into()));
        let topics = &mut self.file.topics;
        if topics.declare(child).parents.iter().any(|it| it == parent) {
            return Ok(false);
        }
        ensure!(!topics.with_descendants(child).contains(parent), Fault::Invalid(if_cycle));
        topics.declare(parent);
        topics.declare(child).parents.push(parent.to_owned());
        Ok(true)
    }

    fn unlink(&mut self, child: &str, parent: &str) -> bool {
        let Some(topic) = self.file.topics.0.get_mut(child) else { return false };
        topic.parents.extract_if(.., |it| it == parent).count() > 0
    }

    fn rename(&mut self, old: &str, new: &str) -> Result<bool> {
        if old == new {
            return Ok(false);
        }
        self.known.get(old)?;
        ensure!(
            self.known.get(new).is_err(),
            Fault::Precondition(format!(
                "topic \"{new}\" already exists; choose another name, or delete that topic first"
            ))
        );
        self.file.rename(old, new);
        for (slug, topic) in &mut self.file.topics.0 {
            if slug == new && [old, &default_title(old)].contains(&topic.title.as_str()) {
                topic.title = default_title(new);
            }
            if topic.parents.iter().any(|parent| parent == old) {
                topic.parents.retain(|parent| parent != new);
            }
            topic.parents.iter_mut().filter(|it| *it == old).for_each(|it| *it = new.to_owned());
        }
        self.pages = replace_everywhere(self.catalog, old, Some(new))?;
        Ok(true)
    }

    fn delete(&mut self, slug: &str) -> Result<()> {
        self.known.get(slug)?;
        self.file.topics.0.remove(slug);
        for topic in self.file.topics.0.values_mut() {
            topic.parents.retain(|parent| parent != slug);
        }
        self.pages = replace_everywhere(self.catalog, slug, None)?;
        Ok(())
    }

    fn describe(&mut self, slug: &str, text: &str) -> Result<()> {
        self.known.get(slug)?;
        self.file.topics.declare(slug).description =
            Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        Ok(())
    }
}
