//! `index sync`, `index rebuild` and `index status`.

use anyhow::Result;
use stillroom::{
    embedding::{DISABLED, HUB_VARIABLE, MODEL_VARIABLE},
    v1::{EmbedReport, EmbedRequest, GetIndexRequest, SyncIndexRequest, VaultIndex, Warning},
};

use super::{Client, follow};
use crate::{
    args::Index,
    connection::Connection,
    output::{knowledge::index::Synced, progress::Meter, stderr},
};

pub async fn run(client: &Client, command: Index) -> Result<()> {
    let connection = client.connect().await?;
    let mut vault = connection.vault();
    if let Index::Status = command {
        let mut index = vault.get_index(GetIndexRequest {}).await?.into_inner();
        index.warnings.extend(unheeded_variable(client, &index));
        return client.printer.print(&index);
    }
    let rebuild = matches!(command, Index::Rebuild);
    let reply = vault.sync_index(SyncIndexRequest { rebuild }).await?.into_inner();
    let (mut index, mut embedded) = (reply.index.unwrap_or_default(), 0);
    if let Some(vectors) = &index.vectors {
        if vectors.needs_download {
            stderr::note(&format!("Downloading the embedding model {}.", vectors.model));
        }
        let request = EmbedRequest { again: rebuild, ..EmbedRequest::default() };
        let report = embed(client, &connection, request).await?;
        (index.vectors, embedded) = (report.vectors, report.embedded);
    }
    index.warnings.extend(unheeded_variable(client, &index));
    client.printer.print(&Synced { index, embedded, deleted: reply.deleted })
}

/// Has the daemon download its model, if one is chosen. It then embeds in the background.
pub async fn fetch_model(client: &Client) -> Result<()> {
    let request = EmbedRequest { model_only: true, ..EmbedRequest::default() };
    embed(client, &client.connect().await?, request).await.map(drop)
}

async fn embed(
    client: &Client,
    connection: &Connection,
    request: EmbedRequest,
) -> Result<EmbedReport> {
    let hub = client.environment.text(HUB_VARIABLE).unwrap_or_default().to_owned();
    follow::job(connection.vault().embed(EmbedRequest { hub, ..request }), Meter::new(false)).await
}

/// The daemon keeps the variables that it was started with.
fn unheeded_variable(client: &Client, index: &VaultIndex) -> Option<Warning> {
    let wanted = client.environment.text(MODEL_VARIABLE)?.trim();
    let actual = index.vectors.as_ref().map_or(DISABLED, |vectors| &vectors.name);
    let reason = format!(
        "{MODEL_VARIABLE} is {wanted}, but the running daemon has {actual}. \
         Run `stillroom daemon restart`."
    );
    (wanted != actual).then(|| Warning { path: String::new(), reason })
}
