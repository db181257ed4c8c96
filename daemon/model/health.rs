//! Whether the backend could answer work that no command asked for. No model is called.

use std::time::Duration;

use tokio::time::timeout;

use super::{Model, ModelError};
use crate::{
    config::ConfigFile,
    health::{Check, Level},
    store::Store,
};

const NAME: &str = "backend";
const PATIENCE: Duration = Duration::from_secs(15);

/// Uses the daemon's own variables, since a login can work in a shell and fail under a service.
pub async fn check(config: &ConfigFile, store: &Store) -> Check {
    let settings = config.current();
    // All else works without a model, so its absence is a failure only where one is counted on.
    let level = if settings.draw.auto { Level::Failure } else { Level::Warning };
    let probe = async {
        let model = Model::new(&settings.llm, &config.model_variables()?, store)?;
        let access = timeout(PATIENCE, model.connection.check_access()).await;
        let access = access.unwrap_or(Err(ModelError::Failed("it did not answer".into())))?;
        anyhow::Ok(format!("{}: {access}", model.backend()))
    };
    match probe.await {
        Ok(detail) => Check::ok(NAME, detail),
        Err(error) => Check::of_error(NAME, level, &format!("{error:#}")),
    }
}
