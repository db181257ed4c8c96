//! What `health` prints: codealmanac's eight sections, and then ours.

use serde_json::{Value, json};
use stillroom::{
    time::{self, Time},
    v1::{
        CheckWikiResponse,
        check_wiki_response::{Collision, CrossReference, Reference, Stale, Unreadable},
    },
};

use super::answer::Answer;

/// Each section's JSON key, and its items.
pub struct Findings(Vec<(&'static str, Vec<Item>)>);

/// As JSON and as text.
type Item = (Value, String);

impl Findings {
    pub fn new(reply: &CheckWikiResponse, now: Time) -> Self {
        let slug = |slug: &String| (json!({ "slug": slug }), slug.clone());
        Self(vec![
            ("orphans", reply.orphans.iter().map(slug).collect()),
            ("stale", reply.stale.iter().map(|page| stale(page, now)).collect()),
            ("dead_refs", reply.dead_refs.iter().map(|it| file(it, "missing")).collect()),
            ("broken_links", reply.broken_links.iter().map(link).collect()),
            ("broken_xwiki", reply.broken_cross_links.iter().map(cross_link).collect()),
            ("empty_topics", reply.empty_topics.iter().map(slug).collect()),
            ("empty_pages", reply.empty_pages.iter().map(slug).collect()),
            ("slug_collisions", reply.slug_collisions.iter().map(collision).collect()),
            ("outdated", reply.outdated.iter().map(|it| file(it, "changed since")).collect()),
            ("unreadable", reply.unreadable.iter().map(unreadable).collect()),
        ])
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|(_, items)| items.is_empty())
    }
}

impl Answer for Findings {
    fn json(&self) -> Value {
        let list = |items: &[Item]| items.iter().map(|(json, _)| json.clone()).collect::<Value>();
        self.0.iter().map(|(key, items)| (*key, list(items))).collect()
    }

    fn lines(&self) -> Vec<String> {
        let section = |(key, items): &(&str, Vec<Item>)| {
            let verdict = if items.is_empty() { " (ok)" } else { "" };
            let heading = format!("{} ({}):{verdict}", key.replace('_', "-"), items.len());
            [heading].into_iter().chain(items.iter().map(|(_, text)| format!("  {text}"))).collect()
        };
        self.0.iter().map(section).collect::<Vec<Vec<_>>>().join(&String::new())
    }
}

fn stale(Stale { slug, updated_at }: &Stale, now: Time) -> Item {
    let days = (now - updated_at.and_then(time::from_wire).unwrap_or(now)).num_days();
    (json!({ "slug": slug, "days_since_update": days }), format!("{slug}     ({days} days)"))
}

fn file(Reference { slug, target }: &Reference, state: &str) -> Item {
    (json!({ "slug": slug, "path": target }), format!("{slug}  references {target} ({state})"))
}

fn link(Reference { slug, target }: &Reference) -> Item {
    let text = format!("{slug} → {target} (target does not exist)");
    (json!({ "source_slug": slug, "target_slug": target }), text)
}

fn cross_link(CrossReference { slug, wiki, target }: &CrossReference) -> Item {
    let text = format!("{slug} → {wiki}:{target} (wiki unregistered or unreachable)");
    (json!({ "source_slug": slug, "target_wiki": wiki, "target_slug": target }), text)
}

fn collision(Collision { slug, paths }: &Collision) -> Item {
    (json!({ "slug": slug, "paths": paths }), format!("{slug}: {}", paths.join(", ")))
}

fn unreadable(Unreadable { path, reason }: &Unreadable) -> Item {
    (json!({ "path": path, "reason": reason }), format!("{path}: {reason}"))
}
