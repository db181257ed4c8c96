//! The `Recall` service.

use std::path::PathBuf;

use stillroom::v1::{self, recall_server::Recall};
use tonic::{Request, Response, Result};

use super::{
    Api,
    convert::{self, absolute},
    status,
};
use crate::{
    fs::{git::changes::Commit, paths::normalize},
    recall::{
        self, Budget, Context,
        recap::{self, Ending, SessionRecap, Target},
        why::{self, Basis, CreditedTurn, Question},
    },
    redact::redact,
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
        let v1::ExplainPathRequest { path, limit, include_pending, typed, cwd } =
            request.into_inner();
        let path = absolute("path", &path)?;
        let typed = if typed.is_empty() { None } else { Some((&*typed, absolute("cwd", &cwd)?)) };
        let question = Question {
            path,
            typed,
            limit: convert::limit_or_default(limit) as usize,
            include_pending,
        };
        let mut warnings = Vec::from_iter(self.warm_up().await);
        let found = why::explain(&self.store, &self.knowledge, &self.almanac, question);
        let found = found.await.map_err(status)?;
        warnings.extend(found.warnings);
        let (path, lines, commits) = match found.target {
            why::Target::Path(path) => (path, 0..=0, Vec::new()),
            why::Target::Lines(path, lines, commits) => (path, lines, commits),
            why::Target::Commit(commit) => (PathBuf::new(), 0..=0, vec![commit]),
        };
        let line = |&number: &usize| number.try_into().unwrap_or(u32::MAX);
        Ok(Response::new(v1::ExplainPathResponse {
            path: path.to_string_lossy().into_owned(),
            first_line: line(lines.start()),
            last_line: line(lines.end()),
            commits: commits.into_iter().map(Into::into).collect(),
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
        let v1::GetRecapRequest { cwd, since, session, askers } = request.into_inner();
        let target = match session.as_str() {
            "" => Target::Folder { folder: absolute("cwd", &cwd)?, askers: &askers },
            session => Target::Session(session),
        };
        let warnings = convert::warnings(self.warm_up().await);
        let recap =
            recap::recap(&self.store, target, convert::instant(since)?).await.map_err(status)?;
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

impl From<Commit> for v1::Commit {
    fn from(Commit { hash, subject, .. }: Commit) -> Self {
        Self { hash, subject: redact(&subject).into_owned() }
    }
}

impl From<CreditedTurn> for v1::PathChange {
    fn from(CreditedTurn { turn, subagents, basis, reason, said_before }: CreditedTurn) -> Self {
        let basis = match basis {
            Basis::Edit => "edit",
            Basis::Hash => "hash",
            Basis::Subject => "subject",
            Basis::Lines => "lines",
            Basis::Surroundings => "surroundings",
            Basis::PullRequest => "pull_request",
        };
        let said_before = said_before.unwrap_or_default();
        Self { turn: Some(turn.into()), subagents, basis: basis.into(), reason, said_before }
    }
}

impl From<SessionRecap> for v1::SessionRecap {
    fn from(session: SessionRecap) -> Self {
        let ending = match session.ending {
            Ending::Finished => v1::Ending::Finished,
            Ending::Stopped => v1::Ending::Stopped,
            Ending::Running => v1::Ending::Running,
        };
        let commit = |(hash, subject)| v1::Commit { hash, subject };
        Self {
            turns: session.turns.into_iter().map(Into::into).collect(),
            ending: ending.into(),
            title: session.title.unwrap_or_default(),
            goal: session.goal,
            open_tasks: session.open_tasks,
            commits: session.commits.into_iter().map(commit).collect(),
            pull_requests: session.pull_requests,
            failure: session.failure.map(|it| v1::Event {
                kind: it.kind.name(),
                time: it.at.map(stillroom::time::to_wire),
                subject: it.subject,
                text: it.text,
            }),
        }
    }
}
