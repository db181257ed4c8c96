//! `knowledge`, `document`, `remember`, `approve` and `reject`: reading and judging the vault.

use anyhow::Result;
use stillroom::v1::{
    GetClaimsRequest, RememberRequest, ReviewRequest, SearchClaimsRequest, SearchDocumentsRequest,
    Verdict,
};

use super::{Client, query};
use crate::{
    agent_shell,
    alias::Tool,
    args,
    output::{knowledge::claims::Reviewed, results::Results},
};

pub async fn search(client: &Client, args: args::Knowledge) -> Result<()> {
    let query = query::from_flags(client, &args.query)?;
    let budget = query::budget(args.query.max_tokens, query.limit);
    let request = SearchClaimsRequest {
        query: Some(query),
        subject: args.subject.unwrap_or_default(),
        r#type: args.r#type.unwrap_or_default(),
        include_pending: args.include_pending,
        include_retired: args.include_retired,
        cwd: client.cwd(),
    };
    let connection = query::connect(client, &args.query).await?;
    let mut reply = connection.knowledge().search_claims(request).await?.into_inner();
    if client.tool == Tool::Knowbrew {
        reply.claims.iter_mut().for_each(|claim| claim.excerpt.clear());
    }
    client.printer.print(&Results::within(budget, reply.claims, reply.total, reply.warnings))
}

pub async fn search_documents(client: &Client, args: args::Document) -> Result<()> {
    let query = query::from_flags(client, &args.query)?;
    let budget = query::budget(args.query.max_tokens, query.limit);
    let request = SearchDocumentsRequest {
        query: Some(query),
        subject: args.subject.unwrap_or_default(),
        template: args.template.unwrap_or_default(),
    };
    let connection = query::connect(client, &args.query).await?;
    let mut reply = connection.vault().search_documents(request).await?.into_inner();
    if client.tool == Tool::Knowbrew {
        reply.documents.iter_mut().for_each(|document| document.excerpt.clear());
    }
    client.printer.print(&Results::within(budget, reply.documents, reply.total, reply.warnings))
}

pub async fn show(client: &Client, ids: Vec<String>) -> Result<()> {
    let request = GetClaimsRequest { ids, cwd: client.cwd() };
    let reply = client.connect().await?.knowledge().get_claims(request).await?;
    client.printer.print(reply.get_ref())
}

pub async fn remember(client: &Client, args: args::Remember) -> Result<()> {
    let request = RememberRequest {
        statement: args.words.join(" "),
        r#type: args.r#type.unwrap_or_default(),
        subject: args.subject.unwrap_or_default(),
        cwd: client.cwd(),
        sessions: agent_shell::sessions(&client.environment),
    };
    client.printer.print(client.connect().await?.vault().remember(request).await?.get_ref())
}

pub async fn review(client: &Client, ids: Vec<String>, verdict: Verdict) -> Result<()> {
    if verdict == Verdict::Approve {
        agent_shell::refuse_approval(&client.environment)?;
    }
    let request = ReviewRequest { ids, verdict: verdict.into() };
    let reply = client.connect().await?.knowledge().review(request).await?.into_inner();
    client.printer.print(&Reviewed { verdict, claims: reply.claims })
}
