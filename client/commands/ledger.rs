//! `ledger …`: ag-ledger's commands.

use std::{num::NonZeroU32, path::Path};

use anyhow::Result;
use stillroom::v1::{
    AppendRowRequest, FilterRowsRequest, GetCloseoutRequest, LedgerPlace, SyncLedgerRequest,
};
use tonic::{Code, Status};

use super::{Client, follow};
use crate::{
    agent_shell,
    args::ledger::{Command, Entry, Filter, Kind, Ledger, State, Sync, period::Period},
    exit::LedgerExit,
    output::{
        self,
        ledger::{closeout, rows},
        progress::Meter,
    },
};

const NO_SESSION: &str = "No Codex session id available. Neither CODEX_THREAD_ID nor \
    CLAUDE_CODE_SESSION_ID is set: run this inside an agent's session, \
    or use `append SESSION MSG`.";

const INIT_NOTICE: &str = "ag-ledger init is deprecated and does not edit AGENTS.md. Rows appear \
    live while the daemon runs; a recurring `ag-ledger sync` works too.\n";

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
        Command::Append { session, entry } => append(client, place, &session, entry).await,
        Command::AppendCurrent(entry) => {
            append(client, place, &current_session(client)?, entry).await
        }
        Command::SessionId => client.printer.print_value("session", &current_session(client)?),
        Command::Sync(args) => sync(client, place, args).await,
        Command::Status(state) => status(client, place, state).await,
        Command::Init => output::write(INIT_NOTICE),
    }
}

async fn filter(client: &Client, place: LedgerPlace, args: Filter) -> Result<()> {
    let Period { from, to, keywords } = Period::parse(&args.from, &args.to).map_err(bad_input)?;
    let request = FilterRowsRequest {
        place: Some(place),
        session: args.session.unwrap_or_default(),
        workspace: args.workspace.unwrap_or_default(),
        cwd: client.cwd(),
        invoked_skill: args.invoked_skill.unwrap_or_default(),
        mode: args.mode.unwrap_or_default(),
        parent_session_id: args.parent_session_id.unwrap_or_default(),
        from,
        to,
        agent: args.agent.map_or(0, Into::into),
        kind: args.kind.map_or("", Kind::name).into(),
        keywords: args.keywords.iter().chain(&keywords).map(|word| word.trim().into()).collect(),
        limit: args.limit.map_or(0, NonZeroU32::get),
    };
    let mut batches = client.connect().await?.ledger().filter_rows(request).await?.into_inner();
    let mut listing = rows::Listing::new(client.printer);
    while let Some(batch) = batches.message().await? {
        rows::warn_of(&batch.skipped);
        listing.add(batch.rows)?;
    }
    listing.finish()
}

async fn append(client: &Client, place: LedgerPlace, session: &str, entry: Entry) -> Result<()> {
    let request = AppendRowRequest {
        place: Some(place),
        workspace: client.cwd(),
        session: session.into(),
        message: entry.message(),
        invoked_skill: entry.invoked_skill.unwrap_or_default(),
        mode: entry.mode.unwrap_or_default(),
        parent_session_id: entry.parent_session_id.unwrap_or_default(),
        utc_offset: Some(chrono::Local::now().offset().local_minus_utc()),
    };
    let reply = client.connect().await?.ledger().append_row(request).await?.into_inner();
    let mut listing = rows::Listing::new(client.printer);
    listing.add(Vec::from_iter(reply.row))?;
    listing.finish()
}

async fn sync(client: &Client, place: LedgerPlace, args: Sync) -> Result<()> {
    let lookback = args.lookback_minutes.try_into();
    let codex_home = client.environment.path("CODEX_HOME").map(|home| client.absolute(&home));
    let request = SyncLedgerRequest {
        place: Some(with_state(client, place, args.state)?),
        lookback_minutes: lookback.map_err(|_| bad_input("--lookback-minutes must be >= 0."))?,
        session_root: given_path(client, args.session_root)?,
        codex_home: codex_home.transpose()?.unwrap_or_default(),
    };
    let mut ledger = client.connect().await?.ledger();
    let report = follow::job(ledger.sync_ledger(request), Meter::new(false)).await?;
    rows::warn_of(&report.skipped);
    client.printer.print_line(&report)?;
    closeout::failures(&report).map_or(Ok(()), |lines| Err(LedgerExit::Blocked(lines).into()))
}

async fn status(client: &Client, place: LedgerPlace, state: State) -> Result<()> {
    let request = GetCloseoutRequest { place: Some(with_state(client, place, state)?) };
    let reply = client.connect().await?.ledger().get_closeout(request).await?;
    client.printer.print_line(reply.get_ref())
}

fn with_state(client: &Client, place: LedgerPlace, state: State) -> Result<LedgerPlace> {
    Ok(LedgerPlace { state_file: given_path(client, state.state_file)?, ..place })
}

/// The absolute path that a flag names. Empty if the flag is absent or empty.
fn given_path(client: &Client, flag: Option<String>) -> Result<String> {
    let path = flag.filter(|path| !path.is_empty());
    path.map_or_else(|| Ok(String::new()), |path| client.absolute(Path::new(&path)))
}

fn current_session(client: &Client) -> Result<String> {
    agent_shell::session(&client.environment).ok_or_else(|| bad_input(NO_SESSION))
}

fn bad_input(message: impl ToString) -> anyhow::Error {
    LedgerExit::BadInput(message.to_string()).into()
}
