//! What `topics`, `tag` and `untag` print.

use serde_json::{Value, json};
use stillroom::{
    text::counted,
    v1::{
        ChangeTopicResponse, ListTopicsResponse, TagPagesResponse, WikiTopic,
        change_topic_request::Change, tag_pages_response::Page,
    },
};

use super::answer::{Answer, labelled, listed};
use crate::output::json::text_or_null;

const LABELS: usize = 14;

pub struct Shown {
    pub topic: WikiTopic,
    pub descendants: bool,
}

pub struct Changed {
    pub change: Change,
    pub reply: ChangeTopicResponse,
}

pub struct Tagged<'a> {
    pub reply: &'a TagPagesResponse,
    pub removed: bool,
}

impl Answer for ListTopicsResponse {
    fn json(&self) -> Value {
        let entry = |topic: &WikiTopic| {
            json!({
                "slug": topic.slug,
                "title": topic.title,
                "description": text_or_null(&topic.description),
                "page_count": topic.pages.len(),
            })
        };
        self.topics.iter().map(entry).collect()
    }

    fn lines(&self) -> Vec<String> {
        let Some(width) = self.topics.iter().map(|topic| topic.slug.len()).max() else {
            return vec!["no topics. Add one with `stillroom almanac tag PAGE TOPIC`.".into()];
        };
        let line = |WikiTopic { slug, pages, .. }: &WikiTopic| {
            format!("{slug:width$}  ({})", counted(pages.len() as u64, "page"))
        };
        self.topics.iter().map(line).collect()
    }
}

impl Answer for Shown {
    fn json(&self) -> Value {
        let Self { topic, descendants } = self;
        json!({
            "slug": topic.slug,
            "title": topic.title,
            "description": text_or_null(&topic.description),
            "parents": topic.parents,
            "children": topic.children,
            "pages": topic.pages,
            "descendants_used": descendants,
        })
    }

    fn lines(&self) -> Vec<String> {
        let Self { topic, descendants } = self;
        let facts = vec![
            labelled(LABELS, "slug", &topic.slug),
            labelled(LABELS, "title", &topic.title),
            labelled(LABELS, "description", &topic.description),
            labelled(LABELS, "parents", &topic.parents.join(", ")),
            labelled(LABELS, "children", &topic.children.join(", ")),
        ];
        let heading = if *descendants { "pages (incl. descendants)" } else { "pages" };
        [facts, listed(heading, topic.pages.clone())].concat()
    }
}

impl Answer for Changed {
    fn json(&self) -> Value {
        json!({
            "slug": self.reply.slug,
            "pages_changed": self.reply.pages_changed,
            "message": self.lines().concat(),
        })
    }

    fn lines(&self) -> Vec<String> {
        let ChangeTopicResponse { slug, other, is_new, pages_changed } = &self.reply;
        let (edge, pages) = (format!("{slug} → {other}"), counted(*pages_changed, "page"));
        vec![match (&self.change, is_new) {
            (Change::Create(_), true) => format!("created topic \"{slug}\""),
            (Change::Create(_), false) => format!("updated topic \"{slug}\""),
            (Change::LinkTo(_), true) => format!("linked {edge}"),
            (Change::LinkTo(_), false) => format!("edge {edge} already exists"),
            (Change::UnlinkFrom(_), true) => format!("unlinked {edge}"),
            (Change::UnlinkFrom(_), false) => format!("no edge {edge}"),
            (Change::RenameTo(_), true) => format!("renamed {edge} ({pages} updated)"),
            (Change::RenameTo(_), false) => format!("topic \"{slug}\" unchanged"),
            (Change::Delete(_), _) => format!("deleted topic \"{slug}\" ({pages} untagged)"),
            (Change::Describe(_), _) => format!("described {slug}"),
        }]
    }
}

impl Answer for Tagged<'_> {
    fn json(&self) -> Value {
        let key = if self.removed { "removed" } else { "added" };
        self.reply
            .pages
            .iter()
            .map(|page| json!({ "slug": page.slug, key: page.changed }))
            .collect()
    }

    fn lines(&self) -> Vec<String> {
        let asked = self.reply.topics.join(", ");
        let line = |Page { slug, changed }: &Page| match (self.removed, changed.is_empty()) {
            (false, false) => format!("tagged {slug}: {}", changed.join(", ")),
            (false, true) => format!("no change {slug} (already tagged with {asked})"),
            (true, false) => format!("untagged {slug}: {}", changed.join(", ")),
            (true, true) => format!("no change {slug} (not tagged with {asked})"),
        };
        self.reply.pages.iter().map(line).collect()
    }
}
