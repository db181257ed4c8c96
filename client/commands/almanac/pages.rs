//! The commands that read pages: `search`, `show`, `path` and `info`.

use anyhow::{Result, bail};
use chrono::Utc;
use stillroom::{
    time,
    v1::{ArchivedPages, GetWikiPagesRequest, GetWikiPagesResponse, SearchWikiRequest},
};

use super::{Client, address, report_missing, slugs_from_stdin};
use crate::{
    args::almanac::{Search, Show, Slugs, values},
    output::almanac::{
        self as output,
        pages::{self, Info, Paths},
        show,
    },
};

pub async fn search(client: &Client, args: Search) -> Result<()> {
    let now = Utc::now();
    let bound = |age: Option<String>| {
        age.map(|age| values::before(now, &age).map(time::to_wire)).transpose()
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
        limit: args.limit.as_deref().map(values::limit).transpose()?,
    };
    let reply = client.connect().await?.almanac().search_wiki(request).await?.into_inner();
    output::warn(&reply.warnings);
    pages::print_hits(client.printer, &reply, args.limit.is_some())
}

pub async fn show(client: &Client, args: Show) -> Result<()> {
    let reply = get(client, "show", &args.pages).await?;
    show::print(client.printer, &reply.pages, &args)?;
    report_missing(&reply.missing)
}

pub async fn path(client: &Client, args: Slugs) -> Result<()> {
    let reply = get(client, "path", &args).await?;
    output::print(client.printer, &Paths(&reply.pages))?;
    report_missing(&reply.missing)
}

pub async fn info(client: &Client, args: Slugs) -> Result<()> {
    let reply = get(client, "info", &args).await?;
    if args.stdin {
        pages::print_records(&reply.pages)?;
    } else {
        output::print(client.printer, &Info(reply.pages.first()))?;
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
    output::warn(&reply.warnings);
    Ok(reply)
}
