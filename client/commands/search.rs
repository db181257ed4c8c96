//! `search`.

use anyhow::Result;
use stillroom::v1::SearchRequest;

use super::{Client, query};
use crate::{args::Search, output::results::Results};

pub async fn run(client: &Client, args: Search) -> Result<()> {
    let query = query::from_flags(client, &args.query)?;
    let budget = query::budget(args.query.max_tokens, query.limit);
    let request = SearchRequest {
        query: Some(query),
        kinds: args.kinds.into_iter().map(Into::into).collect(),
        subject: args.subject.unwrap_or_default(),
        r#type: args.r#type.unwrap_or_default(),
        agent: args.agent.map_or(0, Into::into),
        session: args.session.unwrap_or_default(),
        include_pending: args.include_pending,
        include_retired: args.include_retired,
        cwd: client.cwd(),
    };
    let connection = query::connect(client, &args.query).await?;
    let reply = connection.search().search(request).await?.into_inner();
    client.printer.print(&Results::within(budget, reply.hits, reply.total, reply.warnings))
}
