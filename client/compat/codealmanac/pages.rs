//! What `search`, `path` and `info` print, and a page's record.

use anyhow::Result;
use serde_json::{Value, json};
use stillroom::v1::{SearchWikiResponse, WikiPage, WikiPageHead};

use super::answer::{Answer, complain, iso, labelled, listed, print, print_json};
use crate::output::{
    Printer,
    json::{text_or_null, without_empty},
    layout::{accent, dim, plain},
    stderr, write_page,
};

/// Above this many hits, a narrower query is suggested.
const MANY_HITS: usize = 50;
const INFO_LABELS: usize = 15;

pub struct Paths<'a>(pub &'a [WikiPage]);

pub struct Info<'a>(pub Option<&'a WikiPage>);

pub fn print_hits(printer: Printer, reply: &SearchWikiResponse, is_limited: bool) -> Result<()> {
    if printer.is_for_people() {
        let row = |page: &WikiPageHead| {
            let archived = if page.archived_at.is_some() { "archived" } else { "" };
            [accent(&page.slug), plain(&page.title), dim(archived)]
        };
        write_page(|page| page.table(reply.pages.iter().map(row)))?;
    } else {
        print(printer, reply)?;
    }
    match reply.pages.len() {
        _ if is_limited || printer == Printer::Json => {}
        0 if printer.is_for_people() => {
            stderr::note("No pages found. Try fewer words, or `stillroom almanac topics`.");
        }
        0 => stderr::note("# 0 results"),
        count if count > MANY_HITS => {
            let advice = format!("{count} results — consider --limit or a narrower query");
            complain(&advice);
        }
        _ => {}
    }
    Ok(())
}

pub fn print_records(pages: &[WikiPage]) -> Result<()> {
    print_json(&pages.iter().map(record).collect())
}

impl Answer for SearchWikiResponse {
    fn json(&self) -> Value {
        let hit = |head: &WikiPageHead| {
            let hit = json!({
                "slug": head.slug,
                "title": head.title,
                "updated_at": head.updated_at.map(|time| time.seconds),
                "archived_at": head.archived_at.map(|time| time.seconds),
                "superseded_by": text_or_null(&head.superseded_by),
                "topics": head.topics,
                "summary": head.summary,
            });
            without_empty(hit, &["summary"])
        };
        self.pages.iter().map(hit).collect()
    }

    fn lines(&self) -> Vec<String> {
        self.pages.iter().map(|page| page.slug.clone()).collect()
    }
}

impl Answer for Paths<'_> {
    fn json(&self) -> Value {
        self.lines().into()
    }

    fn lines(&self) -> Vec<String> {
        self.0.iter().map(|page| page.path.clone()).collect()
    }
}

impl Answer for Info<'_> {
    fn json(&self) -> Value {
        self.0.map(record).into()
    }

    fn lines(&self) -> Vec<String> {
        let Some(page) = self.0 else { return Vec::new() };
        let head = head(page);
        let facts = [
            ("slug", head.slug),
            ("title", head.title),
            ("file", page.path.clone()),
            ("updated_at", iso(head.updated_at)),
        ];
        let facts =
            facts.into_iter().chain(lineage(page)).chain([("topics", head.topics.join(", "))]);
        let mut lines: Vec<_> =
            facts.map(|(label, value)| labelled(INFO_LABELS, label, &value)).collect();
        let marked = |file: &String| {
            if file.ends_with('/') { format!("{file}  (dir)") } else { file.clone() }
        };
        lines.extend(listed("file_refs", page.files.iter().map(marked)));
        lines.extend(listed("wikilinks_out", page.links.clone()));
        lines.extend(listed("wikilinks_in", page.backlinks.clone()));
        if !page.cross_links.is_empty() {
            lines.extend(listed("cross_wiki_links", cross_links(page)));
        }
        lines
    }
}

pub(super) fn record(page: &WikiPage) -> Value {
    let head = head(page);
    let files =
        page.files.iter().map(|path| json!({ "path": path, "is_dir": path.ends_with('/') }));
    let cross_links =
        page.cross_links.iter().map(|it| json!({ "wiki": it.wiki, "target": it.target }));
    let record = json!({
        "slug": head.slug,
        "title": head.title,
        "file_path": page.path,
        "updated_at": head.updated_at.map(|time| time.seconds),
        "archived_at": head.archived_at.map(|time| time.seconds),
        "superseded_by": text_or_null(&head.superseded_by),
        "supersedes": page.supersedes,
        "topics": head.topics,
        "file_refs": files.collect::<Value>(),
        "wikilinks_out": page.links,
        "wikilinks_in": page.backlinks,
        "cross_wiki_links": cross_links.collect::<Value>(),
        "summary": head.summary,
    });
    without_empty(record, &["summary"])
}

pub(super) fn head(page: &WikiPage) -> WikiPageHead {
    page.head.clone().unwrap_or_default()
}

/// Those of a page's facts about archiving that are set, with their labels.
pub(super) fn lineage(page: &WikiPage) -> Vec<(&'static str, String)> {
    let head = head(page);
    let facts = [
        ("archived_at", iso(head.archived_at)),
        ("superseded_by", head.superseded_by),
        ("supersedes", page.supersedes.join(", ")),
    ];
    facts.into_iter().filter(|(_, value)| !value.is_empty()).collect()
}

pub(super) fn cross_links(page: &WikiPage) -> Vec<String> {
    page.cross_links.iter().map(|link| format!("{}:{}", link.wiki, link.target)).collect()
}
