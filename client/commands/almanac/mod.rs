//! The `almanac` commands.

mod capture_hook;
mod pages;
mod scribe;
mod topics;
mod wikis;

use std::io;

use anyhow::{Context, Result, ensure};
use stillroom::{text::without_bom, v1::WikiAddress};

pub(super) use self::capture_hook::switch as switch_capture;
use super::Client;
use crate::{
    alias::Tool,
    args::almanac::{Command, Wiki},
    exit::Reported,
    output::stderr,
};

pub async fn run(client: &Client, command: Command) -> Result<()> {
    match command {
        Command::Init { name, description } => wikis::init(client, name, description).await,
        Command::List { drop: None } => wikis::list(client).await,
        Command::List { drop: Some(name) } => wikis::unregister(client, name).await,
        Command::Health(args) => wikis::health(client, args).await,
        Command::Reindex(wiki) => wikis::reindex(client, &wiki).await,

        Command::Search(args) => pages::search(client, args).await,
        Command::Show(args) => pages::show(client, args).await,
        Command::Path(args) => pages::path(client, args).await,
        Command::Info(args) => pages::info(client, args).await,

        Command::Topics(args) => topics::run(client, args).await,
        Command::Tag(args) => topics::tag(client, args).await,
        Command::Untag { page, topic, wiki } => topics::untag(client, page, topic, &wiki).await,

        Command::Scribe(command) => scribe::run(client, command).await,
    }
}

fn address(client: &Client, wiki: &Wiki) -> Option<WikiAddress> {
    Some(WikiAddress { cwd: client.cwd(), name: wiki.name.clone().unwrap_or_default() })
}

fn slugs_from_stdin() -> Result<Vec<String>> {
    let text = io::read_to_string(io::stdin()).context("cannot read slugs from stdin")?;
    let lines = without_bom(&text).lines().map(str::trim);
    Ok(lines.filter(|line| !line.is_empty()).map(str::to_owned).collect())
}

/// Fails the command for the pages that were not found, once the others have been dealt with.
fn report_missing(slugs: &[String]) -> Result<()> {
    for slug in slugs {
        stderr::error(Tool::Almanac, &format!("no such page \"{slug}\""));
    }
    ensure!(slugs.is_empty(), Reported);
    Ok(())
}
