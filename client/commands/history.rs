//! `feedstock`, `show` and `session list|show`.

use anyhow::{Context, Result, ensure};
use stillroom::v1::{
    DraftTurnRequest, GetSessionRequest, GetTurnContextRequest, GetTurnsRequest,
    ListSessionsRequest, SearchTurnsRequest, StatusRequest,
};

use super::{Client, knowledge, query};
use crate::{
    alias::Tool,
    args,
    connection::Connection,
    output::{
        daemon::sources,
        history::{raw::RawPage, sessions::SessionList, turns::KnowbrewHit},
        results::{Hit, Results},
    },
};

/// About a screenful.
const SESSIONS_FOR_PEOPLE: u32 = 20;

const TURNS_PER_REQUEST: u32 = 200;

pub async fn search(client: &Client, args: args::Feedstock) -> Result<()> {
    let mut query = query::from_flags(client, &args.query)?;
    if let Some(last) = args.last {
        query.limit = last.get();
    }
    let budget = query::budget(args.query.max_tokens, query.limit);
    let request = SearchTurnsRequest {
        query: Some(query),
        agent: args.agent.map_or(0, Into::into),
        session: args.session.unwrap_or_default(),
        r#type: args.r#type.unwrap_or_default(),
        subject: args.subject.unwrap_or_default(),
    };
    let connection = query::connect(client, &args.query).await?;
    let reply = connection.history().search_turns(request).await?.into_inner();

    let oldest_first = args.last.is_some();
    if client.tool == Tool::Knowbrew {
        let hits = reply.hits.into_iter().map(KnowbrewHit).collect();
        print(client, Results::within(budget, hits, reply.total, reply.warnings), oldest_first)?;
    } else {
        let hits = reply.hits;
        print(client, Results::within(budget, hits, reply.total, reply.warnings), oldest_first)?;
    }
    if reply.total == 0 {
        explain_if_no_logs(client, &connection).await?;
    }
    Ok(())
}

fn print(client: &Client, mut results: Results<impl Hit>, oldest_first: bool) -> Result<()> {
    if oldest_first {
        results.reverse();
    }
    client.printer.print(&results)
}

pub async fn show(client: &Client, args: args::Show) -> Result<()> {
    // A search lists several kinds of id, and a person should not have to know whose is which.
    if client.tool != Tool::Knowbrew && !args.raw {
        match &args.ids[..] {
            [id] if starts_like_uuid(id) => return show_session(client, id.clone()).await,
            ids if ids.iter().all(|id| id.starts_with("kn-")) => {
                return knowledge::show(client, ids.to_vec()).await;
            }
            _ => {}
        }
    }
    ensure!(!args.raw || args.ids.len() == 1, "--raw shows one turn at a time. Give one id.");
    let request = GetTurnsRequest { ids: args.ids };
    let reply = client.connect().await?.history().get_turns(request).await?.into_inner();
    if !args.raw {
        return client.printer.print(&reply);
    }
    let turn = reply.turns.first().context("the daemon returned no turn")?;
    client.printer.print(&RawPage::of(turn, args.page)?)
}

fn starts_like_uuid(id: &str) -> bool {
    id.len() >= 8 && id.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

pub async fn context(client: &Client, id: String) -> Result<()> {
    let mut history = client.connect().await?.history();
    client.printer.print(history.get_turn_context(GetTurnContextRequest { id }).await?.get_ref())
}

pub async fn draft(client: &Client, args: args::Draft) -> Result<()> {
    let request = DraftTurnRequest { id: args.id, summary: args.summary, types: args.types };
    client.printer.print(client.connect().await?.vault().draft_turn(request).await?.get_ref())
}

pub async fn list_sessions(client: &Client, limit: Option<u32>) -> Result<()> {
    let default = if client.printer.is_for_people() { SESSIONS_FOR_PEOPLE } else { 0 };
    let limit = limit.unwrap_or(default);
    // One more than is shown tells whether there are more.
    let request =
        ListSessionsRequest { limit: if limit == 0 { 0 } else { limit.saturating_add(1) } };
    let connection = client.connect().await?;
    let mut reply = connection.history().list_sessions(request).await?.into_inner();

    let has_more = limit > 0 && reply.sessions.len() > limit as usize;
    if has_more {
        reply.sessions.pop();
    }
    let is_empty = reply.sessions.is_empty();
    client.printer.print(&SessionList { reply, has_more })?;
    if is_empty {
        explain_if_no_logs(client, &connection).await?;
    }
    Ok(())
}

pub async fn show_session(client: &Client, id: String) -> Result<()> {
    let mut history = client.connect().await?.history();
    let mut request = GetSessionRequest { id, offset: 0, limit: TURNS_PER_REQUEST };
    let mut whole = history.get_session(request.clone()).await?.into_inner();
    // A short page is the last one.
    while whole.turns.len() == (request.offset + request.limit) as usize {
        request.offset += request.limit;
        whole.turns.extend(history.get_session(request.clone()).await?.into_inner().turns);
    }
    client.printer.print(&whole)
}

async fn explain_if_no_logs(client: &Client, connection: &Connection) -> Result<()> {
    if client.printer.is_for_people()
        && let Some(index) = connection.daemon().status(StatusRequest {}).await?.into_inner().index
    {
        sources::explain_if_empty(&index);
    }
    Ok(())
}
