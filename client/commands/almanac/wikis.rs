//! The commands about a wiki as a whole: `init`, `list`, `health` and `reindex`.

use anyhow::{Result, ensure};
use chrono::Utc;
use stillroom::{
    time,
    v1::{
        CheckWikiRequest, DropWikiRequest, InitWikiRequest, ListWikisRequest, ReindexWikiRequest,
        check_wiki_request::Slugs,
    },
};

use super::{Client, address, slugs_from_stdin};
use crate::{
    args::almanac::{Health, Wiki, values},
    exit::Reported,
    output::almanac::{self as output, health::Findings, wikis::Dropped},
};

pub async fn init(
    client: &Client,
    name: Option<String>,
    description: Option<String>,
) -> Result<()> {
    let request = InitWikiRequest { cwd: client.cwd(), name, description };
    let reply = client.connect().await?.almanac().init_wiki(request).await?;
    output::print(client.printer, reply.get_ref())
}

pub async fn list(client: &Client) -> Result<()> {
    let request = ListWikisRequest { cwd: client.cwd() };
    let reply = client.connect().await?.almanac().list_wikis(request).await?;
    output::print(client.printer, reply.get_ref())
}

pub async fn unregister(client: &Client, name: String) -> Result<()> {
    let request = DropWikiRequest { name: name.clone() };
    let entry = client.connect().await?.almanac().drop_wiki(request).await?.into_inner().dropped;
    output::print(client.printer, &Dropped { name: &name, entry: entry.as_ref() })?;
    ensure!(entry.is_some(), Reported);
    Ok(())
}

pub async fn health(client: &Client, args: Health) -> Result<()> {
    let now = Utc::now();
    let request = CheckWikiRequest {
        wiki: address(client, &args.wiki),
        topic: args.topic.unwrap_or_default(),
        stale_before: Some(time::to_wire(values::before(now, &args.stale)?)),
        only: args.stdin.then(slugs_from_stdin).transpose()?.map(|slugs| Slugs { slugs }),
    };
    let reply = client.connect().await?.almanac().check_wiki(request).await?.into_inner();
    output::warn(&reply.warnings);
    let findings = Findings::new(&reply, now);
    output::print(client.printer, &findings)?;
    ensure!(!args.check || findings.is_empty(), Reported);
    Ok(())
}

pub async fn reindex(client: &Client, wiki: &Wiki) -> Result<()> {
    let request = ReindexWikiRequest { wiki: address(client, wiki) };
    let reply = client.connect().await?.almanac().reindex_wiki(request).await?.into_inner();
    output::warn(&reply.warnings);
    output::print(client.printer, &reply)
}
