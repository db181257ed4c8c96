//! `search`. Each hit is printed as by its own command, under its kind and approval.

use anyhow::Result;
use clap::ValueEnum;
use serde_json::{Value, json};
use stillroom::{
    agents::Agent,
    v1::{RecordKind, SearchHit, SearchRequest, search_hit::Record},
};

use crate::{
    client::Client,
    compat::Tool,
    output::{
        json,
        layout::{Page, plain, strong},
    },
    query::{Hit, QueryFlags, Results},
};

#[derive(Debug, clap::Args)]
#[command(after_help = "Example: stillroom search --here why did we stop retrying uploads")]
pub struct Search {
    #[command(flatten)]
    pub query: QueryFlags,
    /// Only these kinds of record
    #[arg(long = "kind", value_name = "KIND", value_delimiter = ',')]
    pub kinds: Vec<Kind>,
    /// Only this subject's notes, and the turns in its folders or cited by its claims
    #[arg(long)]
    pub subject: Option<String>,
    /// Only claims and turns of this type of knowledge, such as `decision`
    #[arg(long)]
    pub r#type: Option<String>,
    /// Only the turns of this session
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
    /// Only the turns of this agent
    #[arg(long)]
    pub agent: Option<Agent>,
    /// Add the claims that wait for approval
    #[arg(long)]
    pub include_pending: bool,
    /// Add superseded and rejected claims, and archived wiki pages
    #[arg(long)]
    pub include_retired: bool,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Kind {
    Claim,
    Document,
    Page,
    Turn,
}

impl From<Kind> for i32 {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Claim => RecordKind::Claim.into(),
            Kind::Document => RecordKind::Document.into(),
            Kind::Page => RecordKind::Page.into(),
            Kind::Turn => RecordKind::Turn.into(),
        }
    }
}

pub async fn run(client: &Client, args: Search) -> Result<()> {
    let (connection, query) = args.query.prepare(client).await?;
    let request = SearchRequest {
        query,
        kinds: args.kinds.into_iter().map(Into::into).collect(),
        subject: args.subject.unwrap_or_default(),
        r#type: args.r#type.unwrap_or_default(),
        agent: args.agent.map_or(0, Into::into),
        session: args.session.unwrap_or_default(),
        include_pending: args.include_pending,
        include_retired: args.include_retired,
        cwd: client.cwd(),
        favour_here: false,
    };
    let reply = connection.search().search(request).await?.into_inner();
    client.printer.print(&Results::within(
        args.query.budget(),
        Tool::Stillroom,
        reply.hits,
        reply.total,
        reply.warnings,
    ))
}

impl Hit for SearchHit {
    const NONE: &str = "Nothing found.";
    const INSTEAD: &str = stillroom::v1::TurnHit::INSTEAD;

    fn json(&self) -> Value {
        let Some(record) = &self.record else { return Value::Null };
        let hit = json!({ "kind": kind(record), "approved": self.approved });
        let own = match record {
            Record::Claim(claim) if claim.excerpt.is_empty() => claim.json(),
            Record::Claim(it) => json::with_excerpt(it.json(), &it.excerpt, &it.highlights),
            Record::Document(document) => document.json(),
            Record::Page(hit) => hit.json(),
            Record::Turn(turn) => turn.json(),
        };
        json::merged(hit, own)
    }

    fn text(&self, page: &mut Page) {
        let Some(record) = &self.record else { return };
        page.lead_with([strong(kind(record)), plain(if self.approved { "approved" } else { "" })]);
        match record {
            Record::Claim(claim) => claim.text(page),
            Record::Document(document) => document.text(page),
            Record::Page(hit) => hit.text(page),
            Record::Turn(turn) => turn.text(page),
        }
    }

    fn next_step(&self) -> Option<&'static str> {
        match self.record.as_ref()? {
            Record::Claim(claim) => claim.next_step(),
            Record::Document(document) => document.next_step(),
            Record::Page(hit) => hit.next_step(),
            Record::Turn(turn) => turn.next_step(),
        }
    }
}

fn kind(record: &Record) -> &'static str {
    match record {
        Record::Claim(_) => "claim",
        Record::Document(_) => "document",
        Record::Page(_) => "page",
        Record::Turn(_) => "turn",
    }
}
