//! Connecting to the Unix socket, and telling "nobody is there" from "not allowed".

use std::{
    env,
    io::{self, ErrorKind},
    path::Path,
    time::Duration,
};

use anyhow::{Result, bail};
use rustix::process::Pid;
use stillroom::{
    places::{SOCKET_NAME, StateFolder},
    v1::{
        almanac_client::AlmanacClient, daemon_client::DaemonClient, flow_client::FlowClient,
        history_client::HistoryClient, jobs_client::JobsClient, knowledge_client::KnowledgeClient,
        ledger_client::LedgerClient, privacy_client::PrivacyClient, recall_client::RecallClient,
        review_client::ReviewClient, scribe_client::ScribeClient, search_client::SearchClient,
        stats_client::StatsClient, vault_client::VaultClient,
    },
};
use tokio::net::UnixStream;
use tonic::transport::{Channel, Endpoint};

/// A few long turns pass tonic's default of 4 MiB.
const LARGEST_REPLY: usize = 512 << 20;

/// An open channel to the daemon.
pub struct Connection(Channel);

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

/// `sun_path` holds 108 bytes on Linux and 104 on macOS.
const PATH_LIMIT: usize = 100;

/// Jobs have no deadline, so pings are what notices a daemon that freezes during one.
const PING_EVERY: Duration = Duration::from_secs(30);

/// Connects if a daemon listens, and starts none.
pub async fn find(state: &StateFolder) -> Result<Option<Connection>> {
    dial(state, async |path| {
        let endpoint = Endpoint::from_shared(format!("unix:{path}"))?
            .http2_keep_alive_interval(PING_EVERY)
            .keep_alive_timeout(PING_EVERY);
        Ok(Connection(endpoint.connect().await?))
    })
    .await
}

/// The process that listens. The kernel says so, which works on a frozen daemon and, unlike a
/// stored pid, cannot be stale.
pub async fn owner(state: &StateFolder) -> Result<Option<Pid>> {
    let peer = dial(state, async |path| Ok(UnixStream::connect(path).await?.peer_cred()?)).await?;
    Ok(peer.and_then(|peer| Pid::from_raw(peer.pid()?)))
}

async fn dial<T>(
    state: &StateFolder,
    connect: impl AsyncFnOnce(&str) -> Result<T>,
) -> Result<Option<T>> {
    let socket = state.socket();
    let attempt = match socket.to_str().filter(|path| path.len() < PATH_LIMIT) {
        Some(path) => connect(path).await,
        None => inside(state.path(), connect(SOCKET_NAME)).await,
    };
    let error = match attempt {
        Ok(connected) => return Ok(Some(connected)),
        Err(error) => error,
    };
    let kind = error.chain().find_map(|cause| cause.downcast_ref().map(io::Error::kind));
    match kind {
        Some(
            ErrorKind::NotFound
            | ErrorKind::NotADirectory
            | ErrorKind::ConnectionRefused
            | ErrorKind::ConnectionReset
            | ErrorKind::BrokenPipe,
        ) => Ok(None),
        Some(ErrorKind::PermissionDenied) => bail!(
            "not permitted to connect to {}. Agent sandboxes block Unix sockets: use \
             stillroom's MCP tools, or run the command outside the sandbox. \
             For Codex, `stillroom init --codex-rules` allows that.",
            socket.display()
        ),
        _ => bail!("cannot connect to {}: {}", socket.display(), error.root_cause()),
    }
}

/// Works from within `folder`, where a short relative path reaches the socket. Nothing else in
/// the client runs meanwhile.
async fn inside<T>(folder: &Path, work: impl Future<Output = Result<T>>) -> Result<T> {
    let origin = env::current_dir();
    env::set_current_dir(folder)?;
    let outcome = work.await;
    // A deleted folder cannot be gone back to, and then no relative path meant anything.
    let _ = origin.and_then(env::set_current_dir);
    outcome
}
