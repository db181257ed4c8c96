//! `index sync|rebuild|status`: the vault's index, and the vectors.

use std::borrow::Cow;

use anyhow::Result;
use clap::Subcommand;
use itertools::Itertools;
use serde_json::Value;
use stillroom::{
    embedding::{DISABLED, HUB_VARIABLE, MODEL_VARIABLE},
    text::counted,
    v1::{
        EmbedReport, EmbedRequest, GetIndexRequest, SyncIndexRequest, VaultIndex, Vectors, Warning,
        vectors::Share,
    },
};

use crate::{
    client::Client,
    compat::knowbrew,
    connection::Connection,
    output::{Encoder, Report, layout::Page, stderr, words},
    progress::{self, Meter},
};

#[derive(Debug, Subcommand)]
pub enum Index {
    /// Read the notes that have changed; with an embedding model, download it and wait for the vectors
    #[command(after_help = "Example: stillroom index sync")]
    Sync,
    /// Read every note again, and make every vector again
    #[command(after_help = "Example: stillroom index rebuild")]
    Rebuild,
    /// Show how far the index is behind the vault, and how much is embedded
    #[command(after_help = "Example: stillroom index status")]
    Status,
}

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
    progress::follow(connection.vault().embed(EmbedRequest { hub, ..request }), Meter::new(false))
        .await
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

/// What `index sync` did.
struct Synced {
    index: VaultIndex,
    embedded: u64,
    deleted: u64,
}

impl Report for VaultIndex {
    const ENCODE: Encoder = knowbrew::encode;

    fn json(&self) -> Value {
        knowbrew::index_status(self)
    }

    fn text(&self, page: &mut Page) {
        let vectors = self.vectors.as_ref();
        page.fields([
            ("indexed", counted(self.records, "note")),
            ("changed since", counted(self.unsynchronized, "note")),
            ("last sync", words::ago(self.synchronized_at)),
            ("model", vectors.map_or("none, so search is by text", |it| &it.name).to_owned()),
            ("embedded", vectors.map(coverage).unwrap_or_default()),
            ("error", knowbrew::last_error(self).unwrap_or_default().to_owned()),
        ]);
    }

    fn warnings(&self) -> Cow<'_, [Warning]> {
        Cow::from(&self.warnings)
    }
}

impl Report for Synced {
    const ENCODE: Encoder = knowbrew::encode;

    fn json(&self) -> Value {
        knowbrew::index_sync(&self.index, self.embedded, self.deleted)
    }

    fn text(&self, page: &mut Page) {
        let notes = counted(self.index.records, "note");
        page.say(format!("The index is up to date: {notes}, and {} removed.", self.deleted));
        if let Some(vectors) = &self.index.vectors {
            page.say(format!("Embedded with {}: {}.", vectors.name, coverage(vectors)));
        }
    }

    fn warnings(&self) -> Cow<'_, [Warning]> {
        self.index.warnings()
    }
}

/// "9 of 9 claims, 120 of 4000 turns".
fn coverage(vectors: &Vectors) -> String {
    let share = |it: &Share| format!("{} of {}", it.embedded, counted(it.total, &it.kind));
    vectors.coverage.iter().map(share).join(", ")
}
