//! Whether the vault can be read and written.

use std::time::Duration;

use tokio::time::timeout;

use super::Knowledge;
use crate::health::{Check, Level};

/// On macOS, opening a protected folder can hang until a person answers a dialogue.
const PATIENCE: Duration = Duration::from_secs(20);

const ACCESS: &str = "Give your user access to it, or choose another with `stillroom init --vault \
                      DIR`. On macOS, stillroomd may need Full Disk Access.";

impl Knowledge {
    pub async fn health(&self) -> Check {
        let root = self.config.current().vault.clone();
        let failure = |reason: &str| {
            Check::new("vault", Level::Failure, format!("{}: {reason}", root.display()), ACCESS)
        };
        let overview = match timeout(PATIENCE, self.overview()).await {
            Ok(Ok(overview)) => overview,
            Ok(Err(error)) => return failure(&format!("{error:#}")),
            Err(_) => return failure("it is taking too long to read"),
        };
        if !self.vault().is_writable() {
            return failure("it is not a folder that can be written to");
        }
        let (active, pending) = (overview.active_claims, overview.pending_claims);
        let detail = format!("{}: {active} active, {pending} waiting for approval", root.display());
        let fix = "Mend or remove those notes. `stillroom status` lists them all.";
        Check::of_warnings("vault", &overview.warnings, fix).unwrap_or(Check::ok("vault", detail))
    }
}
