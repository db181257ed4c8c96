//! The `Recall` service.

use std::path::Path;

use stillroom::v1::{self, recall_server::Recall};
use tonic::{Request, Response, Result, Status};

use super::{Api, convert, status};
use crate::{
    paths::normalize,
    recall::{self, Budget, Context},
};

#[tonic::async_trait]
impl Recall for Api {
    async fn get_context(
        &self,
        request: Request<v1::GetContextRequest>,
    ) -> Result<Response<v1::GetContextResponse>> {
        let v1::GetContextRequest { cwd, max_tokens, for_hook, program } = request.into_inner();
        if !Path::new(&cwd).is_absolute() {
            return Err(Status::invalid_argument("`cwd` must be an absolute path"));
        }
        let configured = || self.config.current().context.max_tokens.get();
        let budget = Budget {
            max_tokens: if max_tokens == 0 { configured() } else { max_tokens },
            for_hook,
        };
        let program = if program == "knowbrew" { "knowbrew" } else { "stillroom" };
        let cwd = normalize(Path::new(&cwd));
        let Context { text, warnings } =
            recall::context(&self.knowledge, &cwd, budget, program).await.map_err(status)?;
        Ok(Response::new(v1::GetContextResponse { text, warnings: convert::warnings(warnings) }))
    }
}
