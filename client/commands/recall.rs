//! `why` and `recap`.

use std::num::NonZeroU32;

use anyhow::Result;
use stillroom::{
    time,
    v1::{ExplainPathRequest, GetRecapRequest},
};

use super::Client;
use crate::{args, output::recap};

pub async fn why(client: &Client, args: args::Why) -> Result<()> {
    let request = ExplainPathRequest {
        path: client.absolute(&args.path)?,
        limit: args.limit.map_or(0, NonZeroU32::get),
        include_pending: args.include_pending,
    };
    let reply = client.connect().await?.recall().explain_path(request).await?;
    client.printer.print(reply.get_ref())
}

pub async fn recap(client: &Client, args: args::Recap) -> Result<()> {
    let request = GetRecapRequest {
        cwd: client.directory(),
        since: args.since.map(time::to_wire),
        session: args.session.unwrap_or_default(),
    };
    let reply = client.connect().await?.recall().get_recap(request).await?;
    recap::print(client.printer, reply.get_ref(), args.markdown)
}
