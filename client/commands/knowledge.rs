//! `knowledge`, `approve`, `reject` and `context`: the vault's commands that need no model.

use std::num::NonZeroU32;

use anyhow::Result;
use stillroom::v1::{
    ExplainContextRequest, GetClaimsRequest, GetContextRequest, ReviewRequest, SearchClaimsRequest,
    Verdict,
};

use super::{Client, query};
use crate::{
    agent_shell,
    alias::Tool,
    args,
    output::{claims::Reviewed, results::Results, stderr},
};

pub async fn search(client: &Client, args: args::Knowledge) -> Result<()> {
    let query = query::from_flags(client, &args.search)?;
    let budget = query::budget(args.search.max_tokens, query.limit);
    let request = SearchClaimsRequest {
        query: Some(query),
        subject: args.subject.unwrap_or_default(),
        r#type: args.r#type.unwrap_or_default(),
        include_pending: args.include_pending,
        include_retired: args.include_retired,
        cwd: client.cwd(),
    };
    let connection = query::connect(client, &args.search).await?;
    let mut reply = connection.knowledge().search_claims(request).await?.into_inner();
    if client.tool == Tool::Knowbrew {
        reply.claims.iter_mut().for_each(|claim| claim.excerpt.clear());
    }
    client.printer.print(&Results::within(budget, reply.claims, reply.total, reply.warnings))
}

pub async fn show(client: &Client, ids: Vec<String>) -> Result<()> {
    let request = GetClaimsRequest { ids, cwd: client.cwd() };
    let reply = client.connect().await?.knowledge().get_claims(request).await?;
    client.printer.print(reply.get_ref())
}

pub async fn review(client: &Client, ids: Vec<String>, verdict: Verdict) -> Result<()> {
    if verdict == Verdict::Approve {
        agent_shell::refuse_approval(&client.environment)?;
    }
    let request = ReviewRequest { ids, verdict: verdict.into() };
    let reply = client.connect().await?.knowledge().review(request).await?.into_inner();
    client.printer.print(&Reviewed { verdict, claims: reply.claims })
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
pub async fn explain(client: &Client, session: Option<String>) -> Result<()> {
    let session = session.or_else(|| agent_shell::sessions(&client.environment).pop());
    let request = ExplainContextRequest { session: session.unwrap_or_default(), cwd: client.cwd() };
    client.printer.print(client.connect().await?.flow().explain_context(request).await?.get_ref())
}
