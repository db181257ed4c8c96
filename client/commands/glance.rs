//! `stats`, and the overview that a bare `stillroom` prints.

use anyhow::Result;
use chrono::Local;
use stillroom::{
    time::{self, Time},
    v1::{ClaimQueue, GetStatsRequest, ListQueueRequest, QueueKind, StatsReport, StatusRequest},
};

use super::Client;
use crate::{connection::Connection, output::recall::overview::Overview};

pub async fn stats(client: &Client, since: Option<Time>) -> Result<()> {
    client.printer.print(&fetch(client, &client.connect().await?, since).await?)
}

pub async fn overview(client: &Client) -> Result<()> {
    let daemon = client.connect().await?;
    let status = async { anyhow::Ok(daemon.daemon().status(StatusRequest {}).await?.into_inner()) };
    let midnight = time::from_local(Local::now().date_naive().into());
    let (status, today) = tokio::try_join!(status, fetch(client, &daemon, midnight))?;
    let queue = async |kind: QueueKind| -> ClaimQueue {
        let request =
            ListQueueRequest { kind: kind.into(), cwd: client.cwd(), ..Default::default() };
        // A vault that cannot be read is among the warnings of the status.
        let reply = daemon.review().list_queue(request).await.ok();
        reply.and_then(|reply| reply.into_inner().queue).unwrap_or_default()
    };
    let (waiting, stale) = tokio::join!(queue(QueueKind::Waiting), queue(QueueKind::Stale));
    client.printer.print(&Overview { status, today, waiting, stale: stale.claims.len() as u64 })
}

async fn fetch(client: &Client, daemon: &Connection, since: Option<Time>) -> Result<StatsReport> {
    let ledger_root = client.ledger_root()?;
    let request = GetStatsRequest { since: since.map(time::to_wire), ledger_root };
    Ok(daemon.stats().get_stats(request).await?.into_inner())
}
