//! `sync`, `status` and `daemon start|stop|restart`.

use anyhow::Result;
use stillroom::v1::{StatusRequest, SyncReport, SyncRequest};

use super::{Client, follow};
use crate::{
    connection,
    output::{
        daemon::{sources, status::Life},
        progress::Meter,
    },
};

pub async fn catch_up(client: &Client, all: bool) -> Result<SyncReport> {
    let request = SyncRequest { all, ledger_root: client.ledger_root()? };
    let mut daemon = client.connect().await?.daemon();
    follow::job(daemon.sync(request), Meter::new(false)).await
}

pub async fn sync(client: &Client, all: bool) -> Result<()> {
    let report = catch_up(client, all).await?;
    client.printer.print(&report)?;
    if let Some(index) = &report.index {
        sources::explain_if_empty(index);
    }
    Ok(())
}

pub async fn status(client: &Client) -> Result<()> {
    let status = client.connect().await?.daemon().status(StatusRequest {}).await?;
    client.printer.print(status.get_ref())
}

pub async fn start(client: &Client) -> Result<()> {
    client.printer.print(&Life::Running(connection::open(&client.state).await?.hello))
}

pub async fn stop(client: &Client) -> Result<()> {
    client.printer.print(&Life::Stopped(connection::stop(&client.state).await?))
}

pub async fn restart(client: &Client) -> Result<()> {
    client.printer.print(&Life::Running(connection::restart(&client.state).await?.hello))
}
