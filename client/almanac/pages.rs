//! The commands that read pages: `search`, `show`, `path` and `info`. Also a page as a hit of
//! `stillroom search`.

use anyhow::{Result, bail};
use chrono::Utc;
use serde_json::{Value, json};
use stillroom::{
    time,
    v1::{ArchivedPages, GetWikiPagesRequest, GetWikiPagesResponse, PageHit, SearchWikiRequest},
};

use super::wikis::{Wiki, address, report_missing, slugs_from_stdin};
use crate::{
    client::Client,
    compat::codealmanac::{
        self, input,
        pages::{self, Info, Paths},
        show::{self, ViewFlags},
    },
    output::{
        json,
        layout::{Page, accent, alert, dim, plain},
        words,
    },
    query::Hit,
};

#[derive(Debug, clap::Args)]
pub struct Search {
    /// Each word must start a word of the page; in double quotes, an exact phrase
    pub query: Vec<String>,
    /// Only pages with all of these topics
    #[arg(long, value_name = "TOPIC", num_args = 1..)]
    pub topic: Vec<String>,
    /// Only pages about this file, or about anything in this folder (end it with /)
    #[arg(long, value_name = "PATH")]
    pub mentions: Option<String>,
    /// Only pages changed within this age (30m, 12h, 7d, 2w)
    #[arg(long, value_name = "AGE", allow_hyphen_values = true)]
    pub since: Option<String>,
    /// Only pages not changed within this age
    #[arg(long, value_name = "AGE", allow_hyphen_values = true)]
    pub stale: Option<String>,
    /// Only pages with no topic
    #[arg(long)]
    pub orphan: bool,
    /// Add archived pages
    #[arg(long)]
    pub include_archive: bool,
    /// Only archived pages
    #[arg(long)]
    pub archived: bool,
    /// The most pages to list [default: all]
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    pub limit: Option<String>,
    #[command(flatten)]
    pub wiki: Wiki,
}

#[derive(Debug, clap::Args)]
pub struct Slugs {
    /// The page's slug, as `search` prints it
    pub slug: Option<String>,
    /// Read slugs from stdin, one to a line
    #[arg(long)]
    pub stdin: bool,
    #[command(flatten)]
    pub wiki: Wiki,
}

#[derive(Debug, clap::Args)]
pub struct Show {
    #[command(flatten)]
    pub pages: Slugs,
    #[command(flatten)]
    pub view: ViewFlags,
}

pub async fn search(client: &Client, args: Search) -> Result<()> {
    let now = Utc::now();
    let bound = |age: Option<String>| {
        age.map(|age| input::before(now, &age).map(time::to_wire)).transpose()
    };
    let archived = match (args.archived, args.include_archive) {
        (true, _) => ArchivedPages::Only,
        (false, true) => ArchivedPages::Included,
        (false, false) => ArchivedPages::Unspecified,
    };
    let request = SearchWikiRequest {
        wiki: address(client, &args.wiki),
        query: args.query.join(" "),
        topics: args.topic,
        mentions: args.mentions.unwrap_or_default(),
        updated_since: bound(args.since)?,
        updated_before: bound(args.stale)?,
        orphans: args.orphan,
        archived: archived.into(),
        limit: args.limit.as_deref().map(input::limit).transpose()?,
    };
    let reply = client.connect().await?.almanac().search_wiki(request).await?.into_inner();
    codealmanac::warn(&reply.warnings);
    pages::print_hits(client.printer, &reply, args.limit.is_some())
}

pub async fn show(client: &Client, args: Show) -> Result<()> {
    let reply = get(client, "show", &args.pages).await?;
    show::print(client.printer, &reply.pages, &args.view, args.pages.stdin)?;
    report_missing(&reply.missing)
}

pub async fn path(client: &Client, args: Slugs) -> Result<()> {
    let reply = get(client, "path", &args).await?;
    codealmanac::print(client.printer, &Paths(&reply.pages))?;
    report_missing(&reply.missing)
}

pub async fn info(client: &Client, args: Slugs) -> Result<()> {
    let reply = get(client, "info", &args).await?;
    if args.stdin {
        pages::print_records(&reply.pages)?;
    } else {
        codealmanac::print(client.printer, &Info(reply.pages.first()))?;
    }
    report_missing(&reply.missing)
}

async fn get(client: &Client, command: &str, args: &Slugs) -> Result<GetWikiPagesResponse> {
    let slugs = match &args.slug {
        _ if args.stdin => slugs_from_stdin()?,
        Some(slug) => vec![slug.clone()],
        None => bail!("{command} requires a slug (or --stdin)"),
    };
    let request = GetWikiPagesRequest { wiki: address(client, &args.wiki), slugs };
    let reply = client.connect().await?.almanac().get_wiki_pages(request).await?.into_inner();
    codealmanac::warn(&reply.warnings);
    Ok(reply)
}

impl Hit for PageHit {
    const NONE: &str = "No pages found.";
    const INSTEAD: &str = "Try other words, or `stillroom almanac topics`.";

    fn json(&self) -> Value {
        let hit = json!({
            "id": id(self),
            "slug": self.slug,
            "timestamp": json::timestamp(self.updated_at),
            "title": self.title,
            "wiki": self.wiki,
            "path": self.path,
            "archived": self.archived.then_some(true),
        });
        let hit = json::with_excerpt(hit, &self.excerpt, &self.highlights);
        json::without_empty(hit, &["wiki", "archived", "excerpt"])
    }

    fn text(&self, page: &mut Page) {
        let (time, mark) =
            (words::ago(self.updated_at), if self.archived { "archived" } else { "" });
        page.line([accent(id(self)), plain(&self.title), dim(time), alert(mark)]);
        page.line([dim(&self.path)]);
        page.highlighted(&self.excerpt, &self.highlights);
    }

    fn next_step(&self) -> Option<&'static str> {
        Some("Read a page with `stillroom almanac show SLUG --wiki NAME`.")
    }
}

/// As a link from another wiki names the page.
fn id(PageHit { wiki, slug, .. }: &PageHit) -> String {
    if wiki.is_empty() { slug.clone() } else { format!("{wiki}:{slug}") }
}
