//! Serves the API, with health and reflection, to the socket's owner alone.

use std::{io, time::Duration};

use anyhow::Result;
use stillroom::v1::{
    self, almanac_server::AlmanacServer, daemon_server::DaemonServer, flow_server::FlowServer,
    history_server::HistoryServer, jobs_server::JobsServer, knowledge_server::KnowledgeServer,
    ledger_server::LedgerServer, privacy_server::PrivacyServer, recall_server::RecallServer,
    review_server::ReviewServer, scribe_server::ScribeServer, search_server::SearchServer,
    stats_server::StatsServer, vault_server::VaultServer,
};
use tokio::net::{UnixListener, UnixStream};
use tokio_stream::{StreamExt, wrappers::UnixListenerStream};
use tonic::{server::NamedService, transport::Server};
use tonic_health::server::HealthReporter;

use super::Api;

/// How long open requests get to finish once the daemon is told to stop.
const GRACE: Duration = Duration::from_secs(2);

/// Undoing a decision on thousands of claims passes tonic's default of 4 MiB.
const LARGEST_RECEIPT: usize = 512 << 20;

pub async fn serve(api: Api, listener: UnixListener) -> Result<()> {
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(v1::DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let (health, health_service) = tonic_health::server::health_reporter();
    let review = ReviewServer::new(api.clone()).max_decoding_message_size(LARGEST_RECEIPT);
    api.resume_forgetting();
    let stop = &api.stop;
    let serving = Server::builder()
        .add_service(health_service)
        .add_service(reflection().build_v1()?)
        .add_service(reflection().build_v1alpha()?)
        .add_service(announce(&health, AlmanacServer::new(api.clone())).await)
        .add_service(announce(&health, DaemonServer::new(api.clone())).await)
        .add_service(announce(&health, api.gated(FlowServer::new)).await)
        .add_service(announce(&health, api.gated(HistoryServer::new)).await)
        .add_service(announce(&health, JobsServer::new(api.clone())).await)
        .add_service(announce(&health, KnowledgeServer::new(api.clone())).await)
        .add_service(announce(&health, LedgerServer::new(api.clone())).await)
        .add_service(announce(&health, PrivacyServer::new(api.clone())).await)
        .add_service(announce(&health, api.gated(RecallServer::new)).await)
        .add_service(announce(&health, review).await)
        .add_service(announce(&health, api.gated(ScribeServer::new)).await)
        .add_service(announce(&health, api.gated(SearchServer::new)).await)
        .add_service(announce(&health, api.gated(StatsServer::new)).await)
        .add_service(announce(&health, VaultServer::new(api.clone())).await)
        .serve_with_incoming_shutdown(
            UnixListenerStream::new(listener).filter(is_from_owner),
            stop.cancelled(),
        );
    let out_of_time = async {
        stop.cancelled().await;
        tokio::time::sleep(GRACE).await;
    };
    tokio::select! {
        served = serving => Ok(served?),
        () = out_of_time => Ok(()),
    }
}

async fn announce<S: NamedService>(health: &HealthReporter, service: S) -> S {
    health.set_serving::<S>().await;
    service
}

/// Not every system honours a socket's file mode, so the peer is checked as well.
fn is_from_owner(connection: &io::Result<UnixStream>) -> bool {
    let peer = connection.as_ref().ok().and_then(|stream| stream.peer_cred().ok());
    peer.is_some_and(|peer| peer.uid() == rustix::process::geteuid().as_raw())
}
