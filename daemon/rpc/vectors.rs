//! Search by meaning, as the services offer it.

use stillroom::{
    embedding::HUB_VARIABLE,
    v1::{self, embed_response::Event},
};
use tonic::{Response, Result};

use super::{
    Api,
    convert::{self, present},
    status,
    streaming::JobStream,
};
use crate::search::{
    Query,
    vectors::{Mode, Share, Standing},
};

impl Api {
    /// A search's query, with the model that its mode calls for.
    pub(super) fn query(&self, query: Option<v1::Query>) -> Result<Query> {
        let query = query.unwrap_or_default();
        let mode = match query.mode() {
            // Half a word means nothing to a model.
            v1::SearchMode::Unspecified if query.unfinished => Mode::Text,
            v1::SearchMode::Unspecified | v1::SearchMode::Hybrid => Mode::Hybrid,
            v1::SearchMode::Text => Mode::Text,
            v1::SearchMode::Vector => Mode::Vector,
        };
        let meaning = self.vectors.meaning(mode).map_err(status)?;
        Ok(Query { meaning, ..convert::query(Some(query))? })
    }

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
            let report = v1::EmbedReport {
                embedded,
                vectors: api.vectors.standing().await?.map(Into::into),
            };
            Ok(v1::EmbedResponse { event: Some(Event::Report(report)) })
        })
    }
}

impl From<Standing> for v1::Vectors {
    fn from(standing: Standing) -> Self {
        let share = |Share { kind, embedded, total }| v1::vectors::Share { kind, embedded, total };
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
