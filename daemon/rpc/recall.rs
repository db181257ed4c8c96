//! The `Recall` service.

use stillroom::v1::{self, recall_server::Recall};
use tonic::{Request, Response, Result};

use super::{
    Api,
    convert::{self, absolute},
    status,
};
use crate::{
    fs::paths::normalize,
    recall::{
        self, Budget, Context,
        recap::{self, Ending, SessionTail, Subject},
        why::{self, Change, Question},
    },
};

#[tonic::async_trait]
impl Recall for Api {
    async fn get_context(
        &self,
        request: Request<v1::GetContextRequest>,
    ) -> Result<Response<v1::GetContextResponse>> {
        let v1::GetContextRequest { cwd, max_tokens, for_hook, program } = request.into_inner();
        let cwd = normalize(absolute("cwd", &cwd)?);
        let (budget, program) =
            (self.context_budget(max_tokens, for_hook), program_named(&program));
        let Context { text, warnings } =
            recall::context(&self.knowledge, &cwd, budget, program).await.map_err(status)?;
        Ok(Response::new(v1::GetContextResponse { text, warnings: convert::warnings(warnings) }))
    }

    async fn explain_path(
        &self,
        request: Request<v1::ExplainPathRequest>,
    ) -> Result<Response<v1::ExplainPathResponse>> {
        let v1::ExplainPathRequest { path, limit, include_pending } = request.into_inner();
        let path = absolute("path", &path)?;
        let question =
            Question { path, limit: convert::limit_or_default(limit) as usize, include_pending };
        let mut warnings = Vec::from_iter(self.warm_up().await);
        let found = why::explain(&self.store, &self.knowledge, &self.almanac, question);
        let found = found.await.map_err(status)?;
        warnings.extend(found.warning);
        Ok(Response::new(v1::ExplainPathResponse {
            path: normalize(path).to_string_lossy().into_owned(),
            changes: found.changes.into_iter().map(Into::into).collect(),
            total: found.total as u64,
            claims: found.claims.into_iter().map(Into::into).collect(),
            pages: found.pages.into_iter().map(Into::into).collect(),
            warnings: convert::warnings(warnings),
        }))
    }

    async fn get_recap(
        &self,
        request: Request<v1::GetRecapRequest>,
    ) -> Result<Response<v1::GetRecapResponse>> {
        let v1::GetRecapRequest { cwd, since, session } = request.into_inner();
        let subject = match session.as_str() {
            "" => Subject::Folder(absolute("cwd", &cwd)?),
            session => Subject::Session(session),
        };
        let warnings = convert::warnings(self.warm_up().await);
        let recap =
            recap::recap(&self.store, subject, convert::instant(since)?).await.map_err(status)?;
        Ok(Response::new(v1::GetRecapResponse {
            text: recap.text,
            sessions: recap.sessions.into_iter().map(Into::into).collect(),
            has_more: recap.has_more,
            warnings,
        }))
    }
}

impl Api {
    pub(super) fn context_budget(&self, max_tokens: u32, for_hook: bool) -> Budget {
        let configured = || self.config.current().context.max_tokens.get();
        Budget { max_tokens: if max_tokens == 0 { configured() } else { max_tokens }, for_hook }
    }
}

pub(super) fn program_named(name: &str) -> &'static str {
    if name == "knowbrew" { "knowbrew" } else { "stillroom" }
}

impl From<Change> for v1::PathChange {
    fn from(Change { turn, subagents }: Change) -> Self {
        Self { turn: Some(turn.into()), subagents }
    }
}

impl From<SessionTail> for v1::SessionRecap {
    fn from(SessionTail { turns, ending }: SessionTail) -> Self {
        let ending = match ending {
            Ending::Finished => v1::Ending::Finished,
            Ending::Stopped => v1::Ending::Stopped,
            Ending::Running => v1::Ending::Running,
        };
        Self { turns: turns.into_iter().map(Into::into).collect(), ending: ending.into() }
    }
}
