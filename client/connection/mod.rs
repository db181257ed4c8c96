//! Reaching the daemon: finding it, starting it, replacing it after an upgrade, stopping it.
//!
//! Whoever starts or stops a daemon holds the [`StartLock`] and looks again once they have it, so
//! a burst of clients agrees on one daemon.

mod lock;
mod socket;
mod start;
mod stop;
mod upgrade;

use std::time::Duration;

use anyhow::{Result, bail};
use stillroom::{
    places::StateFolder,
    v1::{
        HelloRequest, HelloResponse, almanac_client::AlmanacClient, daemon_client::DaemonClient,
        flow_client::FlowClient, history_client::HistoryClient, jobs_client::JobsClient,
        knowledge_client::KnowledgeClient, ledger_client::LedgerClient,
        privacy_client::PrivacyClient, recall_client::RecallClient, review_client::ReviewClient,
        scribe_client::ScribeClient, search_client::SearchClient, stats_client::StatsClient,
        vault_client::VaultClient,
    },
};
use tokio::time::timeout;
use tonic::{Code, transport::Channel};

use self::lock::StartLock;

/// Hello does no work, so only a stuck daemon takes this long.
const HELLO_DEADLINE: Duration = Duration::from_secs(5);

/// How often to look again while waiting for another process.
const POLL: Duration = Duration::from_millis(4);

/// A few long turns pass tonic's default of 4 MiB.
const LARGEST_REPLY: usize = 512 << 20;

/// An open channel to the daemon.
pub struct Connection(Channel);

/// A daemon that has answered.
pub struct Running {
    pub connection: Connection,
    pub hello: HelloResponse,
}

/// Returns an up-to-date daemon, starting or replacing one if need be.
pub async fn open(state: &StateFolder) -> Result<Running> {
    if let Some(running) = greet(state).await?
        && !upgrade::is_due(&running.hello)
    {
        return Ok(running);
    }
    let lock = StartLock::take(state).await?;
    match greet(state).await? {
        Some(running) if !upgrade::is_due(&running.hello) => return Ok(running),
        Some(outdated) => {
            drop(outdated);
            stop::stop(&lock).await?;
        }
        None => {}
    }
    // Whatever starts now is accepted, so a mismatched installation cannot cause a loop.
    start::start(&lock, greet).await
}

/// For hooks, which have no time for a greeting and never replace a daemon.
pub async fn open_unchecked(state: &StateFolder) -> Result<Connection> {
    if let Some(connection) = find(state).await? {
        return Ok(connection);
    }
    let lock = StartLock::take(state).await?;
    match find(state).await? {
        Some(connection) => Ok(connection),
        None => start::start(&lock, find).await,
    }
}

/// Connects if a daemon listens, and starts none.
pub async fn find(state: &StateFolder) -> Result<Option<Connection>> {
    Ok(socket::channel(state).await?.map(Connection))
}

/// Stops the daemon. Returns its pid, or `None` if none ran.
pub async fn stop(state: &StateFolder) -> Result<Option<u32>> {
    // Looking first leaves no state folder behind on a machine that never had one.
    if socket::owner(state).await?.is_none() && !lock::daemon_is_alive(state)? {
        return Ok(None);
    }
    stop::stop(&StartLock::take(state).await?).await
}

pub async fn restart(state: &StateFolder) -> Result<Running> {
    let lock = StartLock::take(state).await?;
    stop::stop(&lock).await?;
    start::start(&lock, greet).await
}

async fn greet(state: &StateFolder) -> Result<Option<Running>> {
    let Some(connection) = find(state).await? else { return Ok(None) };
    match timeout(HELLO_DEADLINE, connection.daemon().hello(HelloRequest {})).await {
        Ok(Ok(hello)) => Ok(Some(Running { connection, hello: hello.into_inner() })),
        Ok(Err(status))
            if matches!(status.code(), Code::Unimplemented | Code::PermissionDenied) =>
        {
            Err(status.into())
        }
        // It hung up, as a daemon on its way out does.
        Ok(Err(_)) => Ok(None),
        Err(_) => {
            bail!("the daemon is running but does not answer. Run `stillroom daemon restart`.")
        }
    }
}

/// Gives a connection a method for each service, which returns that service's client.
macro_rules! services {
    ($($name:ident: $client:ident,)+) => {
        impl Connection {
            $(pub fn $name(&self) -> $client<Channel> {
                $client::new(self.0.clone()).max_decoding_message_size(LARGEST_REPLY)
            })+
        }
    };
}

services! {
    almanac: AlmanacClient,
    daemon: DaemonClient,
    flow: FlowClient,
    history: HistoryClient,
    jobs: JobsClient,
    knowledge: KnowledgeClient,
    ledger: LedgerClient,
    privacy: PrivacyClient,
    recall: RecallClient,
    review: ReviewClient,
    scribe: ScribeClient,
    search: SearchClient,
    stats: StatsClient,
    vault: VaultClient,
}
