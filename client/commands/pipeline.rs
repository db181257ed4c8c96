//! `draw`, `brew` and `distill`: the commands that call a model.
//!
//! An item that fails is named on stderr but does not fail the command: the next run retries it.

use std::num::NonZeroU32;

use anyhow::{Result, ensure};
use stillroom::{
    text::counted,
    time,
    v1::{BrewRequest, DistillRequest, DrawRequest, ResumeRequest},
};

use super::{Client, follow, query};
use crate::{
    args::{self, Order},
    output::progress::Meter,
};

pub async fn draw(client: &Client, args: args::Draw) -> Result<()> {
    query::check_order(args.since, args.until)?;
    let paths = args.paths.iter().map(|path| client.absolute(path));
    let request = DrawRequest {
        access: Some(client.model_access()),
        paths: paths.collect::<Result<_>>()?,
        agents: args.source.into_iter().map(Into::into).collect(),
        since: args.since.map(time::to_wire),
        until: args.until.map(time::to_wire),
        max: args.max.map_or(0, NonZeroU32::get),
        oldest_first: args.order == Order::Oldest,
    };
    let mut knowledge = client.connect().await?.knowledge();
    if args.estimate {
        return client.printer.print(knowledge.estimate_draw(request).await?.get_ref());
    }
    let report = follow::job(knowledge.draw(request), Meter::new(args.verbose)).await?;
    client.printer.print(&report)?;

    let unread = report.source_failures.len() as u64;
    ensure!(unread == 0, "{} could not be read", counted(unread, "log"));
    Ok(())
}

pub async fn brew(client: &Client, args: args::Brew) -> Result<()> {
    let request = BrewRequest {
        access: Some(client.model_access()),
        max: args.max.map_or(0, NonZeroU32::get),
    };
    let mut knowledge = client.connect().await?.knowledge();
    client.printer.print(&follow::job(knowledge.brew(request), Meter::new(args.verbose)).await?)
}

pub async fn distill(client: &Client, args: args::Distill) -> Result<()> {
    let request = DistillRequest {
        access: Some(client.model_access()),
        subject: args.subject.unwrap_or_default(),
        template: args.template.unwrap_or_default(),
        max: args.max.map_or(0, NonZeroU32::get),
    };
    let mut knowledge = client.connect().await?.knowledge();
    client.printer.print(&follow::job(knowledge.distill(request), Meter::new(args.verbose)).await?)
}

pub async fn resume(client: &Client) -> Result<()> {
    let mut knowledge = client.connect().await?.knowledge();
    client.printer.print(knowledge.resume(ResumeRequest {}).await?.get_ref())
}
