//! `why`, `recap` and `context`.

use std::num::NonZeroU32;

use anyhow::Result;
use stillroom::{
    time,
    v1::{ExplainContextRequest, ExplainPathRequest, GetContextRequest, GetRecapRequest},
};

use super::Client;
use crate::{
    agent_shell, args,
    output::{recall::recap, stderr},
};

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
        cwd: client.cwd(),
        since: args.since.map(time::to_wire),
        session: args.session.unwrap_or_default(),
    };
    let reply = client.connect().await?.recall().get_recap(request).await?;
    recap::print(client.printer, reply.get_ref(), args.markdown)
}

pub async fn context(client: &Client, args: args::Context) -> Result<()> {
    let request = GetContextRequest {
        cwd: client.cwd(),
        max_tokens: args.max_tokens.map_or(0, NonZeroU32::get),
        for_hook: false,
        program: client.tool.name().into(),
    };
    let reply = client.connect().await?.recall().get_context(request).await?.into_inner();
    client.printer.print_prose("context", &reply.text)?;
    stderr::warnings(&reply.warnings);
    if reply.text.is_empty() && client.printer.is_for_people() {
        stderr::note(
            "A session that starts here is given nothing yet. \
             Claims get here through `stillroom draw`, `brew`, `review` and `distill`.",
        );
    }
    Ok(())
}

/// Inside an agent's shell, the session that is meant is that agent's.
pub async fn explain_context(client: &Client, session: Option<String>) -> Result<()> {
    let session = session.or_else(|| agent_shell::session(&client.environment));
    let request = ExplainContextRequest { session: session.unwrap_or_default(), cwd: client.cwd() };
    client.printer.print(client.connect().await?.flow().explain_context(request).await?.get_ref())
}
