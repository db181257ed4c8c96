//! `feedstock`, `feedstock context` and `feedstock draft`.

use std::num::NonZeroU32;

use anyhow::Result;
use clap::Subcommand;
use serde_json::{Value, json};
use stillroom::{
    agents::Agent,
    v1::{
        DraftTurnRequest, DraftTurnResponse, GetTurnContextRequest, GetTurnContextResponse,
        SearchTurnsRequest,
    },
};

use crate::{
    client::Client,
    compat::knowbrew,
    daemon::status::explain_if_no_logs,
    flags::count,
    output::{Encoder, Report, layout::Page, words},
    query::{QueryFlags, Results},
};

#[derive(Debug, clap::Args)]
pub struct Feedstock {
    #[command(subcommand)]
    pub command: Option<FeedstockCommand>,
    #[command(flatten)]
    pub query: QueryFlags,
    /// Only this type of knowledge, such as `decision`
    #[arg(long)]
    pub r#type: Option<String>,
    /// Only turns in this subject's folders, or cited by its claims
    #[arg(long)]
    pub subject: Option<String>,
    /// Only this session
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
    /// Only this agent
    #[arg(long)]
    pub agent: Option<Agent>,
    /// The newest N turns, oldest first
    #[arg(long, value_name = "N", value_parser = count, conflicts_with = "keywords")]
    pub last: Option<NonZeroU32>,
}

#[derive(Debug, Subcommand)]
pub enum FeedstockCommand {
    /// Print a turn's message, and the turns before it
    #[command(after_help = "Example: stillroom feedstock context fs-1a2b3c4d")]
    Context {
        /// A turn id, or the start of one
        id: String,
    },
    /// Summarise a turn by hand
    #[command(
        after_help = "Example: stillroom feedstock draft fs-1a2b3c4d --summary 'Chose cents'"
    )]
    Draft(Draft),
}

#[derive(Debug, clap::Args)]
pub struct Draft {
    /// A turn id, or the start of one
    pub id: String,
    /// What happened in the turn
    #[arg(long)]
    pub summary: String,
    /// A type of knowledge that the turn settled; with none, it is not read for claims
    #[arg(long = "type", value_name = "TYPE")]
    pub types: Vec<String>,
}

pub async fn run(client: &Client, args: Feedstock) -> Result<()> {
    match args.command {
        Some(FeedstockCommand::Context { id }) => context(client, id).await,
        Some(FeedstockCommand::Draft(args)) => draft(client, args).await,
        None => search(client, args).await,
    }
}

async fn search(client: &Client, mut args: Feedstock) -> Result<()> {
    args.query.limit = args.last.map(NonZeroU32::get).or(args.query.limit);
    let (connection, query) = args.query.prepare(client).await?;
    let request = SearchTurnsRequest {
        query,
        agent: args.agent.map_or(0, Into::into),
        session: args.session.unwrap_or_default(),
        r#type: args.r#type.unwrap_or_default(),
        subject: args.subject.unwrap_or_default(),
    };
    let reply = connection.history().search_turns(request).await?.into_inner();

    let mut results =
        Results::within(args.query.budget(), client.tool, reply.hits, reply.total, reply.warnings);
    if args.last.is_some() {
        results.reverse();
    }
    client.printer.print(&results)?;
    if reply.total == 0 {
        explain_if_no_logs(client, &connection).await?;
    }
    Ok(())
}

async fn context(client: &Client, id: String) -> Result<()> {
    let mut history = client.connect().await?.history();
    client.printer.print(history.get_turn_context(GetTurnContextRequest { id }).await?.get_ref())
}

async fn draft(client: &Client, args: Draft) -> Result<()> {
    let request = DraftTurnRequest { id: args.id, summary: args.summary, types: args.types };
    client.printer.print(client.connect().await?.vault().draft_turn(request).await?.get_ref())
}

impl Report for GetTurnContextResponse {
    const ENCODE: Encoder = knowbrew::encode;

    fn json(&self) -> Value {
        knowbrew::turn_context(self)
    }

    fn text(&self, page: &mut Page) {
        for turn in &self.earlier {
            page.section("User", &turn.user);
            page.section("Assistant", &knowbrew::short_answer(turn));
            page.gap();
        }
        page.section(&format!("User, in {}", words::short_id(&self.id)), &self.user);
    }
}

impl Report for DraftTurnResponse {
    fn json(&self) -> Value {
        json!({ "drawn": true, "feedstock_id": self.id })
    }

    fn text(&self, page: &mut Page) {
        page.say(format!("Saved the summary of {}.", words::short_id(&self.id)));
    }
}
