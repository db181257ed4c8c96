//! The commands about a wiki as a whole, and how every command names its wiki and pages.

use std::io;

use anyhow::{Context, Result, ensure};
use chrono::Utc;
use stillroom::{
    text, time,
    v1::{
        CheckWikiRequest, DropWikiRequest, InitWikiRequest, ListWikisRequest, ReindexWikiRequest,
        WikiAddress, check_wiki_request::Slugs,
    },
};

use crate::{
    client::Client,
    compat::codealmanac::{self, health::Findings, input, wikis::Dropped},
    exit::Reported,
};

#[derive(Debug, clap::Args)]
pub struct Wiki {
    /// A registered wiki [default: the one around this folder]
    #[arg(id = "wiki", long, value_name = "NAME", global = true, display_order = 800)]
    pub name: Option<String>,
}

#[derive(Debug, clap::Args)]
pub struct Health {
    /// Only pages with this topic or one below it
    #[arg(long)]
    pub topic: Option<String>,
    /// The age at which a page is stale
    #[arg(long, value_name = "AGE", default_value = "90d", allow_hyphen_values = true)]
    pub stale: String,
    /// Only the pages whose slugs are on stdin, one to a line
    #[arg(long)]
    pub stdin: bool,
    /// Exit with 1 if anything is found
    #[arg(long)]
    pub check: bool,
    #[command(flatten)]
    pub wiki: Wiki,
}

pub async fn init(
    client: &Client,
    name: Option<String>,
    description: Option<String>,
) -> Result<()> {
    let request = InitWikiRequest { cwd: client.cwd(), name, description };
    let reply = client.connect().await?.almanac().init_wiki(request).await?;
    codealmanac::print(client.printer, reply.get_ref())
}

pub async fn list(client: &Client) -> Result<()> {
    let request = ListWikisRequest { cwd: client.cwd() };
    let reply = client.connect().await?.almanac().list_wikis(request).await?;
    codealmanac::print(client.printer, reply.get_ref())
}

pub async fn unregister(client: &Client, name: String) -> Result<()> {
    let request = DropWikiRequest { name: name.clone() };
    let entry = client.connect().await?.almanac().drop_wiki(request).await?.into_inner().dropped;
    codealmanac::print(client.printer, &Dropped { name: &name, entry: entry.as_ref() })?;
    ensure!(entry.is_some(), Reported);
    Ok(())
}

pub async fn health(client: &Client, args: Health) -> Result<()> {
    let now = Utc::now();
    let request = CheckWikiRequest {
        wiki: address(client, &args.wiki),
        topic: args.topic.unwrap_or_default(),
        stale_before: Some(time::to_wire(input::before(now, &args.stale)?)),
        only: args.stdin.then(slugs_from_stdin).transpose()?.map(|slugs| Slugs { slugs }),
    };
    let reply = client.connect().await?.almanac().check_wiki(request).await?.into_inner();
    codealmanac::warn(&reply.warnings);
    let findings = Findings::new(&reply, now);
    codealmanac::print(client.printer, &findings)?;
    ensure!(!args.check || findings.is_empty(), Reported);
    Ok(())
}

pub async fn reindex(client: &Client, wiki: &Wiki) -> Result<()> {
    let request = ReindexWikiRequest { wiki: address(client, wiki) };
    let reply = client.connect().await?.almanac().reindex_wiki(request).await?.into_inner();
    codealmanac::warn(&reply.warnings);
    codealmanac::print(client.printer, &reply)
}

pub fn address(client: &Client, wiki: &Wiki) -> Option<WikiAddress> {
    Some(WikiAddress { cwd: client.cwd(), name: wiki.name.clone().unwrap_or_default() })
}

pub fn slugs_from_stdin() -> Result<Vec<String>> {
    let text = text::read(io::stdin()).context("cannot read slugs from stdin")?;
    let lines = text.lines().map(str::trim);
    Ok(lines.filter(|line| !line.is_empty()).map(str::to_owned).collect())
}

/// Fails the command for the pages that were not found, once the others have been dealt with.
pub fn report_missing(slugs: &[String]) -> Result<()> {
    for slug in slugs {
        codealmanac::complain(&format!("no such page \"{slug}\""));
    }
    ensure!(slugs.is_empty(), Reported);
    Ok(())
}
