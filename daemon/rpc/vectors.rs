//! `Vault.Embed`, and how the vectors stand.

use stillroom::{
    embedding::HUB_VARIABLE,
    v1::{self, embed_response::Event},
};
use tonic::Response;

use super::{Api, convert::present, streaming::JobStream};
use crate::search::vectors::{Coverage, VectorStatus};

impl Api {
    pub(super) fn stream_embedding(
        &self,
        v1::EmbedRequest { again, model_only, hub }: v1::EmbedRequest,
    ) -> Response<JobStream<v1::EmbedResponse>> {
        let own_hub = self.config.environment().text(HUB_VARIABLE).map(str::to_owned);
        let hub = present(hub).or(own_hub);
        let progress = |progress| v1::EmbedResponse { event: Some(Event::Progress(progress)) };
        self.stream_job(progress, move |api, reporter| async move {
            let prepare = api.vectors.prepare(hub.as_deref(), &reporter);
            let embedded = if model_only {
                prepare.await.map(|()| 0)?
            } else {
                let ready = async {
                    prepare.await?;
                    api.ingest.catch_up(&reporter).await
                };
                api.vectors.sync(ready, again, &reporter).await?
            };
            let report =
                v1::EmbedReport { embedded, vectors: api.vectors.status().await?.map(Into::into) };
            Ok(v1::EmbedResponse { event: Some(Event::Report(report)) })
        })
    }
}

impl From<VectorStatus> for v1::Vectors {
    fn from(standing: VectorStatus) -> Self {
        let share =
            |Coverage { kind, embedded, total }| v1::vectors::Share { kind, embedded, total };
        Self {
            name: standing.name,
            model: standing.model,
            needs_download: standing.needs_download,
            loaded: standing.is_loaded,
            coverage: standing.coverage.into_iter().map(share).collect(),
            error: standing.error,
        }
    }
}
