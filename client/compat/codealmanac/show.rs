//! The views of `show`. Where flags ask for several, codealmanac's order of precedence decides.

use anyhow::Result;
use prost_types::Timestamp;
use serde_json::Value;
use stillroom::v1::WikiPage;

use super::{
    answer::{self, Answer, iso, labelled, listed},
    pages::{cross_links, head, lineage, record},
};
use crate::output::{Printer, layout::Page, words, write, write_page};

const HEADER_LABELS: usize = 12;
/// A longer list gets a line for each item.
const MAX_ON_A_LINE: usize = 3;

#[derive(Debug, clap::Args)]
pub struct ViewFlags {
    /// Only the body
    #[arg(long, visible_alias = "body")]
    raw: bool,
    /// Only the header
    #[arg(long)]
    meta: bool,
    /// Only the first paragraph
    #[arg(long)]
    lead: bool,
    /// Its title
    #[arg(long, help_heading = "Fields")]
    title: bool,
    /// Its topics
    #[arg(long, help_heading = "Fields")]
    topics: bool,
    /// The files and folders that it is about
    #[arg(long, help_heading = "Fields")]
    files: bool,
    /// The pages that it links to
    #[arg(long, help_heading = "Fields")]
    links: bool,
    /// The pages that link to it
    #[arg(long, help_heading = "Fields")]
    backlinks: bool,
    /// Its links into other wikis
    #[arg(long, help_heading = "Fields")]
    xwiki: bool,
    /// When it was archived, what replaced it and what it replaced
    #[arg(long, help_heading = "Fields")]
    lineage: bool,
    /// When it last changed
    #[arg(long, help_heading = "Fields")]
    updated: bool,
    /// The path of its file
    #[arg(long, help_heading = "Fields")]
    path: bool,
}

struct PageView<'a> {
    page: &'a WikiPage,
    flags: &'a ViewFlags,
}

/// What one of the field flags selects.
enum PageField {
    /// Always on one line.
    Line(&'static str, Vec<String>),
    List(&'static str, Vec<String>),
    Lineage(Vec<(&'static str, String)>),
}

pub fn print(
    printer: Printer,
    pages: &[WikiPage],
    flags: &ViewFlags,
    from_stdin: bool,
) -> Result<()> {
    let mut views = pages.iter().map(|page| PageView { page, flags });
    if from_stdin {
        write(&views.map(|view| format!("{}\n", view.json())).collect::<String>())
    } else if printer.is_for_people() {
        write_page(|page| views.for_each(|view| view.draw(page)))
    } else {
        views.try_for_each(|view| answer::print(printer, &view))
    }
}

impl Answer for PageView<'_> {
    fn json(&self) -> Value {
        let mut record = record(self.page);
        record["body"] = self.page.body.as_str().into();
        record
    }

    fn lines(&self) -> Vec<String> {
        let body = self.page.body.strip_suffix('\n').unwrap_or(&self.page.body);
        match self.fields().as_slice() {
            _ if self.flags.raw => vec![body.into()],
            [] if self.flags.meta => header(self.page),
            [] if self.flags.lead => lead(body),
            [] => [header(self.page), vec!["\n---\n".into(), body.into()]].concat(),
            [field] => field.bare(),
            fields => {
                fields.iter().map(PageField::section).collect::<Vec<_>>().join(&String::new())
            }
        }
    }
}

impl PageView<'_> {
    /// As [`Answer::lines`], but with the header in the style of the other commands.
    fn draw(&self, page: &mut Page) {
        let ViewFlags { raw, meta, lead, .. } = *self.flags;
        if raw || lead && !meta || !self.fields().is_empty() {
            return page.prose(&self.lines().join("\n"));
        }
        page.fields(facts(self.page, |time| time.map_or_else(String::new, |_| words::ago(time))));
        if !meta {
            page.gap();
            page.prose(&self.page.body);
        }
    }

    fn fields(&self) -> Vec<PageField> {
        let (Self { page, flags }, head) = (self, head(self.page));
        let all = [
            (flags.title, PageField::Line("title", vec![head.title])),
            (flags.topics, PageField::Line("topics", head.topics)),
            (flags.files, PageField::List("files", page.files.clone())),
            (flags.links, PageField::List("links", page.links.clone())),
            (flags.backlinks, PageField::List("backlinks", page.backlinks.clone())),
            (flags.xwiki, PageField::List("xwiki", cross_links(page))),
            (flags.lineage, PageField::Lineage(lineage(page))),
            (flags.updated, PageField::Line("updated", vec![iso(head.updated_at)])),
            (flags.path, PageField::Line("path", vec![page.path.clone()])),
        ];
        all.into_iter().filter_map(|(is_wanted, field)| is_wanted.then_some(field)).collect()
    }
}

impl PageField {
    fn bare(&self) -> Vec<String> {
        match self {
            Self::Line(_, values) | Self::List(_, values) => values.clone(),
            Self::Lineage(facts) => {
                facts.iter().map(|(label, value)| labelled(0, label, value)).collect()
            }
        }
    }

    fn section(&self) -> Vec<String> {
        match self {
            Self::List(label, items) if items.len() > MAX_ON_A_LINE => listed(label, items.clone()),
            Self::Line(label, items) | Self::List(label, items) => {
                vec![labelled(0, label, &items.join(", "))]
            }
            Self::Lineage(facts) if facts.is_empty() => vec![labelled(0, "lineage", "")],
            Self::Lineage(_) => self.bare(),
        }
    }
}

fn facts(page: &WikiPage, when: fn(Option<Timestamp>) -> String) -> [(&'static str, String); 11] {
    let head = head(page);
    [
        ("slug", head.slug),
        ("title", head.title),
        ("topics", head.topics.join(", ")),
        ("files", page.files.join(", ")),
        ("updated", when(head.updated_at)),
        ("links", page.links.join(", ")),
        ("backlinks", page.backlinks.join(", ")),
        ("xwiki", cross_links(page).join(", ")),
        ("archived", when(head.archived_at)),
        ("superseded_by", head.superseded_by),
        ("supersedes", page.supersedes.join(", ")),
    ]
}

fn header(page: &WikiPage) -> Vec<String> {
    let facts = facts(page, iso);
    let shown = facts.iter().filter(|(label, value)| *label == "topics" || !value.is_empty());
    shown.map(|(label, value)| labelled(HEADER_LABELS, label, value)).collect()
}

/// The first paragraph, after the heading if the body opens with one.
fn lead(body: &str) -> Vec<String> {
    let is_blank = |line: &&str| line.trim().is_empty();
    let mut lines = body.lines().skip_while(is_blank).peekable();
    lines.next_if(|line| line.starts_with("# "));
    let paragraph = lines.skip_while(is_blank).take_while(|line| !is_blank(line));
    paragraph.map(|line| line.trim_end().to_owned()).collect()
}
