//! `ledger …`: ag-ledger's commands. Into a pipe, they print what it printed, key for key.
//!
//! Paths are strings here, because an empty one counts as unset.

mod closeout;
pub mod period;
mod rows;

use std::{num::NonZeroU32, path::Path};

use anyhow::Result;
use clap::{ArgAction, Parser, Subcommand, ValueEnum};
use stillroom::{
    agents::Agent,
    time::Time,
    v1::{AppendRowRequest, FilterRowsRequest, GetCloseoutRequest, LedgerPlace, SyncLedgerRequest},
};
use tonic::{Code, Status};

use self::period::{Period, row_time};
use crate::{
    agent_shell,
    client::Client,
    compat::{
        Tool,
        ag_ledger::{self, LedgerExit, unshield},
    },
    flags::{self, count},
    output,
    progress::{self, Meter},
};

pub const ABOUT: &str = "Record and query what happened in agent sessions";

#[derive(Debug, Parser)]
#[command(about = ABOUT)]
#[command(infer_long_args = true, args_override_self = true, max_term_width = 100)]
#[command(after_help = "Example: stillroom ledger filter --limit 10")]
pub struct Ledger {
    /// The ledger's folder [default: $META_LEDGER_ROOT, else ~/.llm/ag-ledger]
    #[arg(long, value_name = "DIR")]
    pub root: Option<String>,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List rows, as a timeline on a terminal
    #[command(after_help = "Example: stillroom ledger filter --from 2026-03-10 --limit 10")]
    Filter(Filter),
    /// Add a row by hand
    #[command(visible_alias = "apppend")]
    #[command(after_help = "Example: stillroom ledger append 1a2b3c4d released 1.2")]
    Append {
        /// The session that the row belongs to
        session: String,
        #[command(flatten)]
        row: NewRow,
    },
    /// Add a row by hand to the session of the agent that runs this
    #[command(visible_alias = "appendc")]
    #[command(after_help = "Example: stillroom ledger append-current released 1.2")]
    AppendCurrent(NewRow),
    /// Print the session id of the agent that runs this
    #[command(after_help = "Example: stillroom ledger session-id")]
    SessionId,
    /// Add the rows that the logs have and the ledger lacks; exits 1 if blocked
    #[command(after_help = "Example: stillroom ledger sync --lookback-minutes 60")]
    Sync(Sync),
    /// Print how the last sync ended
    #[command(after_help = "Example: stillroom ledger status")]
    Status(StateFile),
    /// Deprecated; changes nothing
    #[command(after_help = "Example: stillroom ledger init")]
    Init,
}

#[derive(Debug, clap::Args)]
pub struct NewRow {
    /// The words of the message; put `--` before one that starts with a dash
    #[arg(value_name = "MSG", required = true, allow_negative_numbers = true)]
    words: Vec<String>,
    /// The skill that was used
    #[arg(long, value_name = "SKILL")]
    pub invoked_skill: Option<String>,
    /// The skill's mode, such as `review`
    #[arg(long)]
    pub mode: Option<String>,
    /// The session that started this one
    #[arg(long, value_name = "ID")]
    pub parent_session_id: Option<String>,
}

#[derive(Debug, clap::Args)]
pub struct Filter {
    /// Words that must all occur in the message or the request, in any letter case
    #[arg(value_name = "KEYWORD")]
    pub keywords: Vec<String>,
    /// Only this session
    // ag-ledger takes `--s` for this, which `--since` would make ambiguous.
    #[arg(long, alias = "s", value_name = "ID")]
    pub session: Option<String>,
    /// Only this folder, and not those below it
    #[arg(long, value_name = "DIR")]
    pub workspace: Option<String>,
    /// Only this repository, or outside one this folder and those below it
    #[arg(long)]
    pub here: bool,
    /// Only rows that name this skill
    #[arg(long, value_name = "SKILL")]
    pub invoked_skill: Option<String>,
    /// Only this mode
    #[arg(long)]
    pub mode: Option<String>,
    /// Only forks and subagents of this session
    #[arg(long, value_name = "ID")]
    pub parent_session_id: Option<String>,
    /// Not before this local time: YYYY-MM-DD, or YYYY-MM-DD HH:MM
    #[arg(long, value_name = "WHEN", num_args = 1.., action = ArgAction::Set)]
    pub from: Vec<String>,
    /// Not after this local time; a date means its last minute
    #[arg(long, value_name = "WHEN", num_args = 1.., action = ArgAction::Set)]
    pub to: Vec<String>,
    /// Not before this date, time or age (2026-03-01, 2026-03-01T09:30, 7d)
    #[arg(long, value_name = "WHEN", value_parser = flags::first_instant, conflicts_with = "from")]
    pub since: Option<Time>,
    /// Not after this date, time or age
    #[arg(long, value_name = "WHEN", value_parser = flags::last_instant, conflicts_with = "to")]
    pub until: Option<Time>,
    /// Only rows derived from this agent's logs
    #[arg(long)]
    pub agent: Option<Agent>,
    /// Only this kind of row; `start`, `change` and `end` will do
    #[arg(long)]
    pub kind: Option<RowKind>,
    /// Only the latest N matches
    #[arg(long, value_name = "N", value_parser = count)]
    pub limit: Option<NonZeroU32>,
}

#[derive(Debug, clap::Args)]
pub struct Sync {
    /// Read the logs changed in the last N minutes, and any changed since the last sync
    #[arg(long, value_name = "N", default_value_t = 1440, allow_negative_numbers = true)]
    pub lookback_minutes: i64,
    /// Read only the Codex rollouts under this folder
    #[arg(long, value_name = "DIR")]
    pub session_root: Option<String>,
    #[command(flatten)]
    pub state: StateFile,
}

#[derive(Debug, clap::Args)]
pub struct StateFile {
    /// Where the closeout is kept [default: state/sync-state.json under the root]
    #[arg(long, value_name = "FILE")]
    pub state_file: Option<String>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum RowKind {
    #[value(alias = "start")]
    SessionStart,
    #[value(aliases = ["change", "notable"])]
    NotableChange,
    #[value(alias = "end")]
    SessionEnd,
    Manual,
}

impl RowKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::SessionStart => "session_start",
            Self::NotableChange => "notable_change",
            Self::SessionEnd => "session_end",
            Self::Manual => "manual",
        }
    }
}

impl NewRow {
    pub fn message(&self) -> String {
        let words: Vec<_> = self.words.iter().map(|word| unshield(word)).collect();
        words.join(" ").trim().to_owned()
    }
}

pub async fn run(client: &Client, args: Ledger) -> Result<()> {
    dispatch(client, args).await.map_err(|error| match error.downcast_ref::<Status>() {
        Some(status) if status.code() == Code::InvalidArgument => bad_input(status.message()),
        _ => error,
    })
}

async fn dispatch(client: &Client, Ledger { root, command }: Ledger) -> Result<()> {
    let root = match given_path(client, root)? {
        root if root.is_empty() => client.ledger_root()?,
        root => root,
    };
    let place = LedgerPlace { root, state_file: String::new() };
    match command {
        Command::Filter(args) => filter(client, place, args).await,
        Command::Append { session, row } => append(client, place, &session, row).await,
        Command::AppendCurrent(row) => append(client, place, &current_session(client)?, row).await,
        Command::SessionId => client.printer.print_value("session", &current_session(client)?),
        Command::Sync(args) => sync(client, place, args).await,
        Command::Status(state) => status(client, place, state).await,
        Command::Init => output::write(ag_ledger::INIT_NOTICE),
    }
}

async fn filter(client: &Client, place: LedgerPlace, args: Filter) -> Result<()> {
    flags::check_order(args.since, args.until).map_err(bad_input)?;
    let Period { from, to, keywords } = Period::parse(&args.from, &args.to).map_err(bad_input)?;
    let request = FilterRowsRequest {
        place: Some(place),
        session: args.session.unwrap_or_default(),
        workspace: args.workspace.unwrap_or_default(),
        cwd: client.cwd(),
        here: args.here,
        invoked_skill: args.invoked_skill.unwrap_or_default(),
        mode: args.mode.unwrap_or_default(),
        parent_session_id: args.parent_session_id.unwrap_or_default(),
        from: args.since.map_or(from, row_time),
        to: args.until.map_or(to, row_time),
        agent: args.agent.map_or(0, Into::into),
        kind: args.kind.map_or("", RowKind::name).into(),
        keywords: args.keywords.iter().chain(&keywords).map(|word| word.trim().into()).collect(),
        limit: args.limit.map_or(0, NonZeroU32::get),
        file_order: client.tool == Tool::AgLedger,
    };
    let mut batches = client.connect().await?.ledger().filter_rows(request).await?.into_inner();
    let mut listing = rows::Listing::new(client.printer);
    while let Some(batch) = batches.message().await? {
        rows::warn_of(&batch.skipped);
        listing.add(batch.rows)?;
    }
    listing.finish()
}

async fn append(client: &Client, place: LedgerPlace, session: &str, row: NewRow) -> Result<()> {
    let request = AppendRowRequest {
        place: Some(place),
        workspace: client.cwd(),
        session: session.into(),
        message: row.message(),
        invoked_skill: row.invoked_skill.unwrap_or_default(),
        mode: row.mode.unwrap_or_default(),
        parent_session_id: row.parent_session_id.unwrap_or_default(),
        utc_offset: Some(chrono::Local::now().offset().local_minus_utc()),
    };
    let reply = client.connect().await?.ledger().append_row(request).await?.into_inner();
    let mut listing = rows::Listing::new(client.printer);
    listing.add(Vec::from_iter(reply.row))?;
    listing.finish()
}

async fn sync(client: &Client, place: LedgerPlace, args: Sync) -> Result<()> {
    let lookback = args.lookback_minutes.try_into();
    let agent_home = client
        .environment
        .path(ag_ledger::AGENT.traits().home_variable)
        .map(|home| client.absolute(&home));
    let request = SyncLedgerRequest {
        place: Some(with_state(client, place, args.state)?),
        lookback_minutes: lookback.map_err(|_| bad_input("--lookback-minutes must be >= 0."))?,
        session_root: given_path(client, args.session_root)?,
        codex_home: agent_home.transpose()?.unwrap_or_default(),
    };
    let mut ledger = client.connect().await?.ledger();
    let report = progress::follow(ledger.sync_ledger(request), Meter::new(false)).await?;
    rows::warn_of(&report.skipped);
    client.printer.print(&report)?;
    ag_ledger::failures(&report).map_or(Ok(()), |lines| Err(LedgerExit::Blocked(lines).into()))
}

async fn status(client: &Client, place: LedgerPlace, state: StateFile) -> Result<()> {
    let request = GetCloseoutRequest { place: Some(with_state(client, place, state)?) };
    let reply = client.connect().await?.ledger().get_closeout(request).await?;
    client.printer.print(reply.get_ref())
}

fn with_state(client: &Client, place: LedgerPlace, state: StateFile) -> Result<LedgerPlace> {
    Ok(LedgerPlace { state_file: given_path(client, state.state_file)?, ..place })
}

/// The absolute path that a flag names. Empty if the flag is absent or empty.
fn given_path(client: &Client, flag: Option<String>) -> Result<String> {
    let path = flag.filter(|path| !path.is_empty());
    path.map_or_else(|| Ok(String::new()), |path| client.absolute(Path::new(&path)))
}

fn current_session(client: &Client) -> Result<String> {
    agent_shell::session(&client.environment).ok_or_else(|| bad_input(ag_ledger::NO_SESSION))
}

fn bad_input(message: impl ToString) -> anyhow::Error {
    LedgerExit::BadInput(message.to_string()).into()
}
