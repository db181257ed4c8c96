//! `feedstock`, `feedstock context` and `feedstock draft`.

use std::{borrow::Cow, num::NonZeroU32};

use anyhow::Result;
use clap::Subcommand;
use serde_json::{Value, json};
use stillroom::{
    text::cut_middle,
    v1::{
        Dialogue, DraftTurnRequest, DraftTurnResponse, GetTurnContextRequest,
        GetTurnContextResponse, SearchTurnsRequest,
    },
};

use super::turn::KnowbrewHit;
use crate::{
    client::Client,
    compat::Tool,
    daemon::status::explain_if_no_logs,
    flags::{Agent, count},
    output::{Report, json, layout::Page, words},
    query::{self, Hit, QueryFlags, Results},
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

async fn search(client: &Client, args: Feedstock) -> Result<()> {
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

async fn context(client: &Client, id: String) -> Result<()> {
    let mut history = client.connect().await?.history();
    client.printer.print(history.get_turn_context(GetTurnContextRequest { id }).await?.get_ref())
}

async fn draft(client: &Client, args: Draft) -> Result<()> {
    let request = DraftTurnRequest { id: args.id, summary: args.summary, types: args.types };
    client.printer.print(client.connect().await?.vault().draft_turn(request).await?.get_ref())
}

const ANSWER_BYTES: usize = 4000;

impl Report for GetTurnContextResponse {
    fn json(&self) -> Value {
        let prior = |(turn, back): (&Dialogue, usize)| {
            let turn = json!({
                "offset": -back.cast_signed(),
                "user_input": turn.user,
                "agent_response": answer(turn),
            });
            json::without_empty(turn, &["agent_response"])
        };
        let steps_back = (1..=self.earlier.len()).rev();
        json!({
            "feedstock_id": self.id,
            "target_user_input": self.user,
            "prior_turns": self.earlier.iter().zip(steps_back).map(prior).collect::<Value>(),
        })
    }

    fn text(&self, page: &mut Page) {
        for turn in &self.earlier {
            page.section("User", &turn.user);
            page.section("Assistant", &answer(turn));
            page.gap();
        }
        page.section(&format!("User, in {}", words::short_id(&self.id)), &self.user);
    }
}

fn answer(turn: &Dialogue) -> Cow<'_, str> {
    cut_middle(turn.assistant(), ANSWER_BYTES)
}

impl Report for DraftTurnResponse {
    fn json(&self) -> Value {
        json!({ "drawn": true, "feedstock_id": self.id })
    }

    fn text(&self, page: &mut Page) {
        page.say(format!("Saved the summary of {}.", words::short_id(&self.id)));
    }
}
