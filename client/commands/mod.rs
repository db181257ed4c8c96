//! Each command turns its arguments into a request and hands the reply to [`crate::output`].

mod almanac;
mod client;
mod daemon;
mod doctor;
mod follow;
mod forget;
mod glance;
mod history;
mod index;
mod jobs;
mod knowledge;
mod ledger;
mod logs;
mod manual;
mod pipeline;
mod query;
mod recall;
mod review;
mod search;
mod setup;

use anyhow::Result;
use stillroom::v1::Verdict;

pub use self::client::Client;
use crate::args::{Command, Daemon, FeedstockCommand, Knowledge, KnowledgeCommand, Session};

pub async fn run(client: &Client, command: Option<Command>) -> Result<()> {
    let Some(command) = command else { return glance::overview(client).await };
    match command {
        Command::Sync { all } => daemon::sync(client, all).await,
        Command::Status => daemon::status(client).await,
        Command::Stats { since } => glance::stats(client, since).await,
        Command::Jobs(args) => jobs::run(client, args.command).await,
        Command::Daemon(Daemon::Start) => daemon::start(client).await,
        Command::Daemon(Daemon::Stop) => daemon::stop(client).await,
        Command::Daemon(Daemon::Restart) => daemon::restart(client).await,
        Command::Daemon(Daemon::Logs { lines }) => logs::print(client, lines),

        Command::Init(flags) => setup::init(client, flags).await,
        Command::Doctor => doctor::run(client).await,
        Command::Uninstall(flags) => setup::uninstall(client, flags).await,
        Command::Service(command) => setup::service(client, command).await,
        Command::Completions(args) => manual::completions(args),
        Command::Man(args) => manual::man(client, args),

        Command::Search(args) => search::run(client, args).await,
        Command::Why(args) => recall::why(client, args).await,
        Command::Recap(args) => recall::recap(client, args).await,
        Command::Forget(args) => forget::run(client, args).await,
        Command::Feedstock(args) => match args.command {
            Some(FeedstockCommand::Context { id }) => history::context(client, id).await,
            Some(FeedstockCommand::Draft(args)) => history::draft(client, args).await,
            None => history::search(client, args).await,
        },
        Command::Show(args) => history::show(client, args).await,
        Command::Session(Session::List { limit }) => history::list_sessions(client, limit).await,
        Command::Session(Session::Show { id }) => history::show_session(client, id).await,

        Command::Ledger(args) => ledger::run(client, args).await,
        Command::Almanac(command) => almanac::run(client, command).await,

        Command::Draw(args) => pipeline::draw(client, args).await,
        Command::Brew(args) => pipeline::brew(client, args).await,
        Command::Distill(args) => pipeline::distill(client, args).await,
        Command::Resume => pipeline::resume(client).await,

        Command::Knowledge(Knowledge { command: Some(KnowledgeCommand::Show(claims)), .. }) => {
            knowledge::show(client, claims.ids).await
        }
        Command::Knowledge(args) => knowledge::search(client, args).await,
        Command::Review => review::run(client).await,
        Command::Approve(claims) => knowledge::review(client, claims.ids, Verdict::Approve).await,
        Command::Reject(claims) => knowledge::review(client, claims.ids, Verdict::Reject).await,
        Command::Remember(args) => knowledge::remember(client, args).await,
        Command::Document(args) => knowledge::search_documents(client, args).await,
        Command::Index(command) => index::run(client, command).await,

        Command::Mcp => crate::mcp::serve(client).await,
        Command::Context(args) if args.explain => {
            recall::explain_context(client, args.session).await
        }
        Command::Context(args) => recall::context(client, args).await,

        // `main` hands hooks to `crate::hook` before it parses anything.
        Command::Hook { .. } => Ok(()),
    }
}
