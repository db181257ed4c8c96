//! Folds one session into a wiki: a writer edits, a reviewer objects, and the writer decides.

use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
};

use anyhow::{Result, bail};
use itertools::Itertools;
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Caller, Report, Scribe, dialogue,
    sitting::{Role, Sitting},
};
use crate::{
    almanac::Address,
    fault::{Fault, Warning},
    model::agent::Terms,
    paths::resolve_links,
    store::{
        captures, sessions,
        turns::{self, StoredTurn},
    },
};

const MAX_TURNS: u32 = 150;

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

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Which {
    Log(PathBuf),
    /// An id, or the start of one.
    Session(String),
    Latest,
}

impl Scribe {
    /// Takes only turns that are in the index, which the caller has brought up to date.
    pub(super) async fn capture(&self, request: &Capture, caller: Caller<'_>) -> Result<Report> {
        let (model, variables) = (request.model.as_deref(), caller.variables);
        let agent =
            self.hire(Terms { purpose: "capture", model, max_turns: MAX_TURNS, variables }).await?;
        let address = Address { cwd: request.folder.clone(), name: None };
        // The caller is told, and no retry can help, so this is no failure for `jobs` to keep.
        let wiki =
            self.almanac.open(address).await.map_err(|it| Fault::NotFound(format!("{it:#}")))?;
        let session = self.session(&request.which, &wiki.root).await?;
        let (turns, earlier) = self.uncaptured(&session).await?;
        if turns.is_empty() {
            return Ok(Report::default());
        }
        let name =
            format!("capture-{}", session.replace(|it: char| !it.is_ascii_alphanumeric(), "-"));
        let mut sitting = Sitting::begin(self, &wiki, agent, &name, caller).await?;
        let brief =
            json!({ "earlier_turns": earlier, "turns": dialogue::describe(&turns, &wiki.root) });
        let outcome = write_and_review(&mut sitting, &brief).await;
        sitting.end(outcome, turns.into_iter().map(|turn| turn.id).collect()).await
    }

    /// The capture that a log is due, unless it has no wiki or nothing new.
    pub async fn capture_for(&self, log: &str) -> Result<Option<Capture>> {
        let Some(id) = captures::session_of(&self.store, log).await? else { return Ok(None) };
        let folder = sessions::get(&self.store, &id).await?.and_then(|session| session.cwd);
        let Some(folder) = folder else { return Ok(None) };
        let Some(wiki) = self.almanac.around(folder.as_ref()).await? else { return Ok(None) };
        let is_due = !self.uncaptured(&id).await?.0.is_empty();
        Ok(is_due.then_some(Capture { folder: wiki.root, which: Which::Session(id), model: None }))
    }

    async fn session(&self, which: &Which, root: &Path) -> Result<String> {
        let missing = |reason| anyhow::Error::from(Fault::NotFound(reason));
        match which {
            Which::Log(path) if !path.is_file() => {
                bail!(missing(format!("transcript not found: {}", path.display())))
            }
            Which::Log(path) => {
                let log = resolve_links(path);
                captures::session_of(&self.store, &log.to_string_lossy()).await?.ok_or_else(|| {
                    missing(format!(
                        "no turn of {} is in the index: it has none, is excluded, or is in none \
                         of the sources. `stillroom status` lists them.",
                        path.display()
                    ))
                })
            }
            Which::Session(id) => match sessions::resolve(&self.store, id).await {
                Err(error) if matches!(error.downcast_ref(), Some(Fault::NotFound(_))) => {
                    let config = self.config.current();
                    let folders = config.sources.iter().map(|it| it.folder.display()).join(", ");
                    bail!(missing(format!("no transcript found for session {id} under {folders}")))
                }
                resolved => resolved,
            },
            Which::Latest => captures::latest_session_in(&self.store, &root.to_string_lossy())
                .await?
                .ok_or_else(|| {
                    missing(format!(
                        "could not auto-resolve transcript: no session began in {}. \
                         Give its path, or --session.",
                        root.display()
                    ))
                }),
        }
    }

    /// A session's turns that are still to capture, and how many have been.
    async fn uncaptured(&self, id: &str) -> Result<(Vec<StoredTurn>, usize)> {
        let Some(session) = sessions::get(&self.store, id).await? else {
            return Ok((Vec::new(), 0));
        };
        let mut turns = sessions::turns(&self.store, &session, 0, None).await?;
        // A last turn that has no answer may yet get one.
        turns.pop_if(|turn| turn.answer.is_none());
        let ids = turns.iter().map(|turn| turn.id.as_str()).collect_vec();
        let captured = captures::captured(&self.store, &ids).await?;
        turns.retain(|turn| turn.role == Some(turns::Role::Own) && !captured.contains(&turn.id));
        Ok((turns, captured.len()))
    }
}

async fn write_and_review(sitting: &mut Sitting<'_>, brief: &Value) -> Result<Vec<Warning>> {
    sitting.assign(&WRITER, &[brief]).await?;
    let changes = sitting.changes()?;
    if changes.is_empty() {
        return Ok(Vec::new());
    }
    let changes = json!({ "changes": changes });
    sitting.announce(&REVIEWER, "starting");
    let review = sitting.assign(&REVIEWER, &[brief, &changes]).await?;
    if asks_for_changes(&review) {
        sitting.announce(&WRITER, "weighing the review");
        sitting.assign(&WRITER, &[brief, &changes, &json!({ "review": review })]).await?;
    }
    sitting.check(&WRITER, brief).await
}

fn asks_for_changes(review: &str) -> bool {
    static FINDING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?im)^[\W\d]*(must|should)\b").expect("the pattern is fixed")
    });
    FINDING.is_match(review)
}
