//! The `Flow` service: what the hooks inject into a session.

use std::path::Path;

use stillroom::{
    time::to_wire,
    v1::{self, flow_server::Flow, inject_request::Moment},
};
use tonic::{Request, Response, Result, Status};

use super::{
    Api,
    convert::{absolute, present},
    recall::program_named,
    status,
};
use crate::{
    fs::paths::normalize,
    recall::inject::{HookCaller, Injection, Start, StartReason, explain::Explanation},
    store::knowledge::injections::{Kind, Occasion, Record, Thread},
};

#[tonic::async_trait]
impl Flow for Api {
    async fn inject(
        &self,
        request: Request<v1::InjectRequest>,
    ) -> Result<Response<v1::InjectResponse>> {
        let v1::InjectRequest { session, subagent, cwd, moment, log } = request.into_inner();
        let config = self.config.current();
        let source =
            config.sources.iter().find(|source| Path::new(&log).starts_with(&source.folder));
        let caller = HookCaller {
            agent: source.map(|source| source.agent),
            thread: Thread { session, subagent },
            cwd: normalize(absolute("cwd", &cwd)?),
        };
        let injection = match moment.ok_or_else(|| Status::invalid_argument("give a moment."))? {
            Moment::Start(start) => self.injector.start(&caller, self.session_start(start)).await,
            Moment::Prompt(prompt) => self.injector.prompt(&caller, prompt).await,
            Moment::Files(files) => {
                let paths = files.paths.iter().map(|path| absolute("paths", path).map(normalize));
                let paths = paths.collect::<Result<_>>()?;
                self.injector.files(&caller, paths).await
            }
            Moment::Compaction(_) => {
                self.injector.compacted(&caller.thread);
                Ok(Injection::default())
            }
        };
        let Injection { context, notice } = injection.map_err(status)?;
        Ok(Response::new(v1::InjectResponse { context, notice }))
    }

    async fn explain_context(
        &self,
        request: Request<v1::ExplainContextRequest>,
    ) -> Result<Response<v1::ExplainContextResponse>> {
        let v1::ExplainContextRequest { session, cwd } = request.into_inner();
        let (session, cwd) = (present(session), normalize(absolute("cwd", &cwd)?));
        let Explanation { session, records, statements, turned_off } =
            self.injector.explain(session.as_deref(), &cwd).await.map_err(status)?;
        let item = |record: Record| {
            let statement = statements.get(&record.item.id).cloned().unwrap_or_default();
            v1::GivenItem { statement, ..record.into() }
        };
        Ok(Response::new(v1::ExplainContextResponse {
            session: session.unwrap_or_default(),
            items: records.into_iter().map(item).collect(),
            turned_off: turned_off.into_iter().map(Into::into).collect(),
        }))
    }
}

impl Api {
    fn session_start(&self, start: v1::inject_request::Start) -> Start {
        Start {
            source: match start.source.as_str() {
                "resume" => StartReason::Resumed,
                "compact" => StartReason::Compacted,
                _ => StartReason::New,
            },
            budget: self.context_budget(start.max_tokens, true),
            program: program_named(&start.program),
            takes_notice: start.takes_notice,
        }
    }
}

impl From<Record> for v1::GivenItem {
    fn from(Record { item, subagent, at, occasion, in_context }: Record) -> Self {
        let kind = match item.kind {
            Kind::Claim => "claim",
            Kind::Document => "document",
            Kind::Page => "page",
            Kind::Session => "session",
        };
        let occasion = match occasion {
            Occasion::Start => "start",
            Occasion::Prompt => "prompt",
            Occasion::File => "file",
        };
        Self {
            kind: kind.into(),
            id: item.id,
            statement: String::new(),
            occasion: occasion.into(),
            reason: item.reason,
            time: Some(to_wire(at)),
            subagent,
            in_context,
        }
    }
}
