//! Folds one session into a wiki: a writer edits, a reviewer objects, and the writer decides.

use std::{path::PathBuf, sync::LazyLock};

use anyhow::{Result, anyhow};
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Caller, Report, Scribe, dialogue,
    run::{Role, Run},
    session::{Uncaptured, Which},
    transcript,
};
use crate::{
    almanac::Address,
    fault::{Fault, Warning},
    model::agent::AgentOptions,
    store::{almanac::captures, history::sessions},
};

const MAX_TURNS: u32 = 150;
const FORGOTTEN: &str =
    "turns of the session were forgotten meanwhile. If any are left, capture it again.";

const WRITER: Role =
    Role { name: "writer", prompt: include_str!("../../../prompts/writer.md"), may_write: true };
const REVIEWER: Role = Role {
    name: "reviewer",
    prompt: include_str!("../../../prompts/reviewer.md"),
    may_write: false,
};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Capture {
    /// At or below the wiki's repository.
    pub folder: PathBuf,
    pub which: Which,
    pub model: Option<String>,
}

impl Scribe {
    pub(super) async fn capture(&self, request: &Capture, caller: Caller<'_>) -> Result<Report> {
        let (model, variables) = (request.model.as_deref(), caller.variables);
        let agent = self
            .start_agent(AgentOptions {
                purpose: "capture",
                model,
                max_turns: MAX_TURNS,
                variables,
            })
            .await?;
        let address = Address { cwd: request.folder.clone(), name: None };
        // The caller is told, and no retry can help, so this is no failure for `jobs` to keep.
        let wiki =
            self.almanac.open(address).await.map_err(|it| Fault::NotFound(format!("{it:#}")))?;
        let lock = self.almanac.leases.lock().await;
        let Uncaptured { session, turns, earlier } =
            self.uncaptured(&request.which, &wiki.root).await?;
        if turns.is_empty() {
            return Ok(Report::default());
        }
        let name = transcript::of_capture(&session);
        let lease = lock.lease([session].into());
        let mut run = Run::begin(self, &wiki, agent, &name, caller).await?;
        let brief =
            json!({ "earlier_turns": earlier, "turns": dialogue::describe(&turns, &wiki.root) });
        let outcome = lease.run(write_and_review(&mut run, &brief)).await;
        let outcome = outcome.unwrap_or_else(|| Err(anyhow!(FORGOTTEN)));
        run.end(outcome, turns.into_iter().map(|turn| turn.id).collect()).await
    }

    /// The capture that a log is due, unless it has no wiki or nothing new.
    pub async fn capture_for(&self, log: &str) -> Result<Option<Capture>> {
        let Some(id) = captures::session_of(&self.store, log).await? else { return Ok(None) };
        let folder = sessions::get(&self.store, &id).await?.and_then(|session| session.cwd);
        let Some(folder) = folder else { return Ok(None) };
        let Some(wiki) = self.almanac.around(folder.as_ref()).await? else { return Ok(None) };
        let which = Which::Session(id);
        let is_due = !self.uncaptured(&which, &wiki.root).await?.turns.is_empty();
        Ok(is_due.then_some(Capture { folder: wiki.root, which, model: None }))
    }
}

async fn write_and_review(run: &mut Run<'_>, brief: &Value) -> Result<Vec<Warning>> {
    run.assign(&WRITER, &[brief]).await?;
    let changes = run.changes();
    if changes.is_empty() {
        return Ok(Vec::new());
    }
    let changes = json!({ "changes": changes });
    run.announce(&REVIEWER, "starting");
    let review = run.assign(&REVIEWER, &[brief, &changes]).await?;
    if asks_for_changes(&review) {
        run.announce(&WRITER, "weighing the review");
        run.assign(&WRITER, &[brief, &changes, &json!({ "review": review })]).await?;
    }
    run.check(&WRITER, brief).await
}

fn asks_for_changes(review: &str) -> bool {
    static FINDING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?im)^[\W\d]*(must|should)\b").expect("the pattern is fixed")
    });
    FINDING.is_match(review)
}
