//! Runs a tool. Where a command does the same, the tool answers with that command's JSON.

use std::num::NonZeroU32;

use anyhow::{Context, Result, anyhow, bail};
use clap::ValueEnum;
use itertools::Itertools;
use serde_json::{Value, json};
use stillroom::{
    agents::Agent,
    time::{self, Time},
    v1::{
        Document, ExplainPathRequest, FilterRowsRequest, GetClaimsRequest, GetRecapRequest,
        GetSessionRequest, GetTurnsRequest, GetWikiPagesRequest, LedgerPlace, LedgerRow, Query,
        RememberRequest, SearchDocumentsRequest, SearchRequest, WikiAddress,
    },
};
use tonic::Code;

use super::{
    history::{self, OUTLINE_TURNS},
    tools::{Call, Ledger, Recap, Remember, Search, Show, Why},
};
use crate::{
    agent_shell,
    client::Client,
    connection::Connection,
    flags,
    history::show::{PAGE_BYTES, paginate},
    ledger::period::row_time,
    output::Report,
    recall::search::Kind,
};

const RESULTS: u32 = 8;
const CHANGES: u32 = 5;
const ROWS: u32 = 20;
const MAX_ITEMS: u32 = 50;
/// What the results take unless a number is asked for. With the rest of the reply, that is 3 kB.
const RESULTS_BYTES: usize = 2_850;

/// `session` is the one that the agent named with the call.
pub async fn run(client: &Client, call: Call, session: Option<String>) -> Result<Value> {
    match call {
        Call::Search(arguments) => search(client, arguments).await,
        Call::Show(arguments) => show(client, arguments).await,
        Call::Why(arguments) => why(client, arguments).await,
        Call::Recap(arguments) => recap(client, arguments, session).await,
        Call::Ledger(arguments) => ledger(client, arguments).await,
        Call::Remember(arguments) => remember(client, arguments, session).await,
    }
}

async fn search(client: &Client, arguments: Search) -> Result<Value> {
    let Search { query, kind, here, agent, subject, since, until, limit } = arguments;
    let query = Query {
        keywords: words(&query),
        since: first_instant(since)?.map(time::to_wire),
        until: last_instant(until)?.map(time::to_wire),
        limit: count(limit, RESULTS),
        here: if here == Some(true) { client.cwd() } else { String::new() },
        ..Query::default()
    };
    let request = SearchRequest {
        query: Some(query),
        kinds: Vec::from_iter(choice::<Kind>("kind", kind)?.map(Into::into)),
        agent: choice::<Agent>("agent", agent)?.map_or(0, Into::into),
        subject: subject.unwrap_or_default(),
        cwd: client.cwd(),
        favour_here: true,
        ..SearchRequest::default()
    };
    let reply = client.connect().await?.search().search(request).await?.into_inner();
    Ok(history::results(&reply, if limit.is_some() { usize::MAX } else { RESULTS_BYTES }))
}

/// An id's shape tells its kind, except that a person may give a claim any name.
async fn show(client: &Client, Show { id, page, around }: Show) -> Result<Value> {
    let (connection, page) = (client.connect().await?, page.unwrap_or(NonZeroU32::MIN));
    if id.starts_with("fs-") {
        let request =
            GetTurnsRequest { ids: vec![id], page: page.get(), around: around.unwrap_or(0) };
        let reply = connection.history().get_turns(request).await?;
        let turn = reply.get_ref().turns.first().context("the daemon returned no turn")?;
        return Ok(history::turn(turn, page.get()));
    }
    if let Some((subject, template)) = id.split_once('/') {
        // In the `almanac/` layout, a page's slug is a path too.
        let found = match document(&connection, subject, template).await {
            Err(error) => wiki_page(&connection, client.cwd(), &id).await.ok_or(error),
            found => found,
        };
        return one_page(found?, page);
    }
    let request = GetClaimsRequest { ids: vec![id.clone()], cwd: client.cwd() };
    match connection.knowledge().get_claims(request).await {
        Err(status) if status.code() == Code::NotFound => {
            match wiki_page(&connection, client.cwd(), &id).await {
                Some(found) => one_page(found, page),
                None => session(&connection, id, page.get()).await,
            }
        }
        reply => Ok(reply?.get_ref().json()),
    }
}

async fn session(connection: &Connection, id: String, page: u32) -> Result<Value> {
    let (offset, limit) = ((page - 1).saturating_mul(OUTLINE_TURNS), OUTLINE_TURNS + 1);
    let request = GetSessionRequest { id: id.clone(), offset, limit, outline: true };
    match connection.history().get_session(request).await {
        Err(status) if status.code() == Code::NotFound => {
            bail!("nothing has the id {id:?}. `search` gives ids.")
        }
        reply => Ok(history::session(reply?.get_ref(), page)),
    }
}

async fn document(connection: &Connection, subject: &str, template: &str) -> Result<Value> {
    let id = format!("{subject}/{template}");
    let (subject, template) = (subject.into(), template.into());
    let request = SearchDocumentsRequest {
        query: Some(Query::default()),
        subject,
        template,
        with_text: true,
    };
    let found = connection.vault().search_documents(request).await?.into_inner().documents;
    let document = found.iter().find(|document| document.id == id);
    let Document { path, outdated, text, .. } =
        document.with_context(|| format!("no document has the id {id:?}. `search` gives ids."))?;
    Ok(json!({ "id": id, "outdated": outdated, "path": path, "text": text }))
}

/// An id is `wiki:slug`, or a slug of the wiki here. Nothing if there is no such page or wiki.
async fn wiki_page(connection: &Connection, cwd: String, id: &str) -> Option<Value> {
    let (name, slug) = id.split_once(':').unwrap_or(("", id));
    let wiki = Some(WikiAddress { cwd, name: name.into() });
    let request = GetWikiPagesRequest { wiki, slugs: vec![slug.into()] };
    let page = connection.almanac().get_wiki_pages(request).await.ok()?.into_inner().pages.pop()?;
    let head = page.head?;
    Some(json!({
        "slug": head.slug,
        "title": head.title,
        "path": page.path,
        "files": page.files,
        "text": page.body,
    }))
}

/// A record with one page of its `text`.
fn one_page(mut record: Value, number: NonZeroU32) -> Result<Value> {
    let text = record["text"].take();
    let pages = paginate(vec![("text", text.as_str().unwrap_or_default())], PAGE_BYTES);
    let (number, total) = (number.get() as usize, pages.len());
    let page = pages
        .get(number - 1)
        .with_context(|| format!("there is no page {number}: the last is {total}"))?;
    record["text"] = page.iter().map(|(_, part)| *part).collect::<String>().into();
    record["page"] = number.into();
    record["total_pages"] = total.into();
    record["has_more"] = (number < total).into();
    Ok(record)
}

async fn why(client: &Client, Why { path, limit }: Why) -> Result<Value> {
    let request = ExplainPathRequest {
        path: client.absolute(&path)?,
        typed: path.to_string_lossy().into_owned(),
        cwd: client.cwd(),
        limit: count(limit, CHANGES),
        include_pending: false,
    };
    Ok(history::why(client.connect().await?.recall().explain_path(request).await?.get_ref()))
}

async fn recap(
    client: &Client,
    Recap { session, since }: Recap,
    asker: Option<String>,
) -> Result<Value> {
    let request = GetRecapRequest {
        cwd: client.cwd(),
        since: first_instant(since)?.map(time::to_wire),
        session: session.unwrap_or_default(),
        askers: callers(client, asker),
    };
    let reply = client.connect().await?.recall().get_recap(request).await?.into_inner();
    Ok(json!({ "text": reply.text, "has_more": reply.has_more }))
}

async fn ledger(client: &Client, arguments: Ledger) -> Result<Value> {
    let root = client.ledger_root()?;
    let limit = count(arguments.limit, ROWS);
    let request = FilterRowsRequest {
        place: Some(LedgerPlace { root, state_file: String::new() }),
        session: arguments.session.unwrap_or_default(),
        workspace: arguments.workspace.unwrap_or_default(),
        cwd: client.cwd(),
        from: first_instant(arguments.since)?.map(row_time).unwrap_or_default(),
        to: last_instant(arguments.until)?.map(row_time).unwrap_or_default(),
        keywords: words(&arguments.query.unwrap_or_default()),
        // One more than is shown tells whether there are more.
        limit: limit + 1,
        ..FilterRowsRequest::default()
    };
    let mut batches = client.connect().await?.ledger().filter_rows(request).await?.into_inner();
    let mut rows = Vec::new();
    while let Some(batch) = batches.message().await? {
        rows.extend(batch.rows.iter().map(|row| {
            let LedgerRow { time, workspace, session, message, .. } = row;
            json!({ "time": time, "workspace": workspace, "session": session, "msg": message })
        }));
    }
    let earlier = rows.len().saturating_sub(limit as usize);
    Ok(json!({ "rows": rows[earlier..], "has_more": earlier > 0 }))
}

async fn remember(client: &Client, arguments: Remember, session: Option<String>) -> Result<Value> {
    let request = RememberRequest {
        global: false,
        replaces: String::new(),
        statement: arguments.statement,
        r#type: arguments.r#type.unwrap_or_default(),
        subject: arguments.subject.unwrap_or_default(),
        cwd: client.cwd(),
        sessions: callers(client, session),
    };
    Ok(client.connect().await?.vault().remember(request).await?.get_ref().json())
}

/// The session that the agent named with the call, or else those of the environment.
fn callers(client: &Client, named: Option<String>) -> Vec<String> {
    named.map_or_else(|| agent_shell::sessions(&client.environment), |it| vec![it])
}

fn choice<T: ValueEnum>(name: &str, given: Option<String>) -> Result<Option<T>> {
    let names = T::value_variants().iter().filter_map(T::to_possible_value);
    let names = names.map(|it| it.get_name().to_owned()).join(", ");
    let parse = |text: String| {
        T::from_str(text.trim(), true).map_err(|_| anyhow!("`{name}` must be one of {names}"))
    };
    given.filter(|text| !text.trim().is_empty()).map(parse).transpose()
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(Into::into).collect()
}

fn count(asked: Option<NonZeroU32>, default: u32) -> u32 {
    asked.map_or(default, NonZeroU32::get).min(MAX_ITEMS)
}

fn first_instant(since: Option<String>) -> Result<Option<Time>> {
    instant("since", since, flags::first_instant)
}

fn last_instant(until: Option<String>) -> Result<Option<Time>> {
    instant("until", until, flags::last_instant)
}

fn instant(
    name: &str,
    given: Option<String>,
    parse: fn(&str) -> Result<Time, &'static str>,
) -> Result<Option<Time>> {
    let given = given.filter(|text| !text.trim().is_empty());
    given.map(|text| parse(&text).map_err(|hint| anyhow!("`{name}`: {hint}"))).transpose()
}
