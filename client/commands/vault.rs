//! `remember`, `document` and `feedstock draft`.

use anyhow::Result;
use stillroom::v1::{DraftTurnRequest, RememberRequest, SearchDocumentsRequest};

use super::{Client, query};
use crate::{agent_shell, alias::Tool, args::vault as args, output::results::Results};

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

pub async fn draft(client: &Client, args: args::Draft) -> Result<()> {
    let request = DraftTurnRequest { id: args.id, summary: args.summary, types: args.types };
    client.printer.print(client.connect().await?.vault().draft_turn(request).await?.get_ref())
}

pub async fn search_documents(client: &Client, args: args::Document) -> Result<()> {
    let query = query::from_flags(client, &args.search)?;
    let budget = query::budget(args.search.max_tokens, query.limit);
    let request = SearchDocumentsRequest {
        query: Some(query),
        subject: args.subject.unwrap_or_default(),
        template: args.template.unwrap_or_default(),
    };
    let connection = query::connect(client, &args.search).await?;
    let mut reply = connection.vault().search_documents(request).await?.into_inner();
    if client.tool == Tool::Knowbrew {
        reply.documents.iter_mut().for_each(|document| document.excerpt.clear());
    }
    client.printer.print(&Results::within(budget, reply.documents, reply.total, reply.warnings))
}
