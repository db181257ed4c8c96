//! Changes which topics a page carries, and nothing else in its file.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde_json::Value;

use super::{
    Almanac, Catalog, Wiki,
    catalog::PageEntry,
    page::{self, topic_items, topic_of},
    slug,
    topics::TopicsFile,
    wiki::{Rewrite, cannot_change, read},
};
use crate::{
    fault::Fault,
    fs::front_matter::{self, Envelope, Yaml},
};

const KEY: &str = "topics";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tagging {
    Add,
    Remove,
}

pub struct Tagged {
    /// Those that were asked for, as slugs.
    pub topics: Vec<String>,
    /// Each page's slug, and the topics that it gained or lost.
    pub pages: Vec<(String, Vec<String>)>,
    /// The slugs that are no page's.
    pub missing: Vec<String>,
}

impl Almanac {
    /// Adding a topic to a page also declares it.
    pub async fn tag(
        &self,
        wiki: &Wiki,
        slugs: Vec<String>,
        topics: &[String],
        tagging: Tagging,
    ) -> Result<Tagged> {
        ensure!(!topics.is_empty(), Fault::Invalid("tag requires at least one topic".into()));
        let names = topics.to_vec();
        self.edit(wiki, move |catalog| tag(catalog, slugs, &names, tagging)).await
    }
}

fn tag(
    catalog: &Catalog,
    slugs: Vec<String>,
    names: &[String],
    tagging: Tagging,
) -> Result<Tagged> {
    let topics: Vec<_> = names.iter().map(|it| slug::required("topic", it)).try_collect()?;
    let topics = topics.into_iter().unique().collect_vec();
    let (found, missing): (Vec<_>, _) =
        slugs.into_iter().unique().partition(|slug| catalog.pages.contains_key(slug));
    let (mut pages, mut rewrites) = (Vec::new(), Vec::new());
    for slug in found {
        let entry = &catalog.pages[&slug];
        let mut changed = Vec::new();
        rewrites.push(retag(catalog, entry, |items| match tagging {
            Tagging::Add => {
                changed
                    .extend(topics.iter().filter(|it| !entry.page().topics.contains(*it)).cloned());
                items.extend(changed.iter().cloned().map(Value::from));
            }
            Tagging::Remove => changed.extend(names.iter().filter_map(|name| remove(items, name))),
        })?);
        pages.push((slug, changed));
    }
    if tagging == Tagging::Add && !pages.is_empty() {
        let mut file = TopicsFile::open(&catalog.wiki)?;
        for topic in &topics {
            file.topics.declare(topic);
        }
        rewrites.extend(file.rewrite()?);
    }
    catalog.wiki.apply(rewrites)?;
    Ok(Tagged { topics, pages, missing })
}

/// Removes the items that `name` means, and returns their slug if there were any.
///
/// `C`, `C#` and `C++` share a slug, so their symbols tell them apart. The bare slug means them
/// all only if no item is spelled so.
fn remove(items: &mut Vec<Value>, name: &str) -> Option<String> {
    let symbols = |name: &str| {
        name.replace(|it: char| it.is_ascii_alphanumeric() || " -_./".contains(it), "")
    };
    let slug = slug::kebab(name);
    let has_slug = |item: &Value| topic_of(item).is_some_and(|it| it == slug);
    let is_exact = |item: &Value| {
        has_slug(item) && symbols(item.as_str().unwrap_or_default()) == symbols(name)
    };
    let means_all = symbols(name).is_empty() && !items.iter().any(is_exact);
    let removed =
        items.extract_if(.., |item| is_exact(item) || means_all && has_slug(item)).count();
    (removed > 0).then_some(slug)
}

/// Takes a topic off every page that has it in any spelling, and puts `successor` in its place.
pub(super) fn replace_everywhere(
    catalog: &Catalog,
    topic: &str,
    successor: Option<&str>,
) -> Result<Vec<Rewrite>> {
    let replace = |items: &mut Vec<Value>| {
        let is_it = |item: &Value| topic_of(item).is_some_and(|slug| slug == topic);
        let place = items.iter().position(is_it);
        items.retain(|item| !is_it(item));
        if let (Some(place), Some(successor)) = (place, successor) {
            items.insert(place, successor.into());
        }
    };
    let tagged = catalog.pages.values().filter(|entry| entry.page().topics.contains(topic));
    tagged.map(|entry| retag(catalog, entry, replace)).collect()
}

fn retag(
    catalog: &Catalog,
    entry: &PageEntry,
    change: impl FnOnce(&mut Vec<Value>),
) -> Result<Rewrite> {
    let path = catalog.path(entry);
    let texts = read(&path).and_then(|text| {
        let before = text.context("it was deleted meanwhile")?;
        Ok((with_topics(&before, change)?, before))
    });
    let (after, before) = texts.map_err(|error| cannot_change(&path, &error))?;
    Ok(Rewrite { path, before: Some(before), after })
}

/// Rewrites the `topics` key as `topics: [a, b]`, or removes it if none is left.
fn with_topics(text: &str, change: impl FnOnce(&mut Vec<Value>)) -> Result<String> {
    let (found, body) = page::split(text)?;
    let has_front_matter = found.is_some();
    let fields = found.unwrap_or_default();
    let before = topic_items(fields.value(KEY)?);
    let mut items = before.clone();
    change(&mut items);
    if items == before {
        return Ok(text.to_owned());
    }

    let newline = front_matter::newline(text);
    let set =
        |yaml| front_matter::set(yaml, KEY, Yaml::inline(&items).unless_empty(), None, newline);
    let revised = if has_front_matter {
        let envelope = Envelope::open(text)?;
        envelope.around(&set(envelope.yaml))
    } else {
        format!("---{newline}{}---{newline}{newline}{body}", set(""))
    };
    let reread = page::split(&revised).ok().and_then(|(fields, _)| fields);
    let is_right = reread.is_some_and(|reread| {
        reread.value(KEY).is_ok_and(|it| topic_items(it) == items)
            && reread.without(KEY) == fields.without(KEY)
    });
    ensure!(is_right, "its front matter is too unusual to change safely");
    Ok(revised)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn tagged(text: &str) -> Result<String> {
        with_topics(text, |items| items.push("new".into()))
    }

    #[test]
    fn everything_but_the_topics_stays_byte_for_byte() {
        let text = "---\r\na: 1\nTopics:\r\n- Old, one\r\n- 7\r\n\r\n# mine\r\n---\r\nBody";
        let expected = "---\r\na: 1\nTopics: [\"Old, one\", 7, new]\r\n\r\n# mine\r\n---\r\nBody";
        assert_eq!(tagged(text).unwrap(), expected);
        assert_eq!(
            tagged("---\ntopics: a # b\n---\n").unwrap(),
            "---\ntopics: [a, new] # b\n---\n"
        );
    }

    #[test]
    fn a_page_without_front_matter_gets_some_and_a_broken_one_is_refused() {
        assert_eq!(tagged("Hi\r\n").unwrap(), "---\r\ntopics: [new]\r\n---\r\n\r\nHi\r\n");
        assert!(tagged("---\ntitle: [\n---\n").is_err() && tagged("---\n{a: 1}\n---\n").is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn adding_and_removing_topics_restores_the_page(
            topics in prop::collection::vec("[-a-c0-9,:#'\" \\[\\]{}é]{1,6}|true|null", 1..4),
            body in "[-a \r\n]{0,20}",
        ) {
            let text = format!("---\ntitle: x # y\n---\n{body}");
            let added = with_topics(&text, |items| items.extend(topics.into_iter().map(Value::from)));
            prop_assert_eq!(with_topics(&added.unwrap(), Vec::clear).unwrap(), text);
        }
    }

    #[test]
    fn only_the_topic_that_was_named_changes() {
        let without = |name| {
            let page = "---\ntopics: [C++, C#, 3.10, 007, Row Locking]\n---\n";
            with_topics(page, |items| drop(remove(items, name))).unwrap()
        };
        assert!(without("c#").contains(r#"[C++, "3.10", "007", Row Locking]"#));
        assert!(without("c").contains(r#"["3.10", "007", Row Locking]"#));
        assert!(without("3.10").contains(r#"[C++, C#, "007", Row Locking]"#));
        assert!(without("row-locking").contains(r#""007"]"#));
    }
}
