//! One run in one wiki: the agent's assignments, the check of its work, and keeping or undoing it.

use std::{
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, bail};
use chrono::Local;
use serde_json::{Value, json};
use tokio::task::spawn_blocking;
use uuid::Uuid;

use super::{
    Caller, Failure, ProgressLine, Report, Scribe, briefing, check, journal::Journal, narration,
    transcript,
};
use crate::{
    almanac::{Catalog, Wiki, search::Search},
    fault::{Warning, explain},
    model::{
        Blame, ModelError,
        agent::{Assignment, Event, Fence, Host, ModelAgent},
    },
    privacy::Blocklist,
    progress::Progress,
    redact::redact,
    store::almanac::captures,
};

pub struct Role {
    /// Its label in the progress, and its `task`.
    pub name: &'static str,
    pub prompt: &'static str,
    pub may_write: bool,
}

/// Dropping it undoes the run.
pub struct Run<'a> {
    id: String,
    agent: ModelAgent,
    fence: Arc<Fence>,
    transcript: PathBuf,
    at_start: Arc<Catalog>,
    host: RunHost<'a>,
}

/// Receives the agent's events, and answers its searches.
struct RunHost<'a> {
    scribe: &'a Scribe,
    wiki: &'a Wiki,
    caller: Caller<'a>,
    actor: &'static str,
    journal: Journal,
    log: File,
}

impl<'a> Run<'a> {
    /// The transcript is `.<name>.log` in the wiki.
    pub async fn begin(
        scribe: &'a Scribe,
        wiki: &'a Wiki,
        agent: ModelAgent,
        name: &str,
        caller: Caller<'a>,
    ) -> Result<Self> {
        let (root, folder) = (wiki.root.clone(), wiki.folder());
        let (transcript, log) = transcript::open(wiki, name)?;
        let at_start = scribe.almanac.catalog(wiki).await?;
        let mut fence = spawn_blocking(move || Fence::around(&root, &folder)).await?;
        let privacy = &scribe.config.current().privacy;
        fence.hide(Blocklist::excluded_among(&scribe.store, privacy, fence.folders()).await?);
        let fence = Arc::new(fence);
        let id = Uuid::new_v4().to_string();
        let journal = Journal::begin(scribe.runs().join(&id), &fence.writable)
            .with_context(|| format!("cannot keep a journal in {}", scribe.runs().display()))?;
        let host = RunHost { scribe, wiki, caller, actor: "", journal, log };
        Ok(Self { id, agent, fence, transcript, at_start, host })
    }

    /// Runs one assignment, whose message has the fields of `briefs` too. Returns the answer.
    pub async fn assign(&mut self, role: &Role, briefs: &[&Value]) -> Result<String> {
        let wiki = self.host.wiki;
        let catalog = self.host.catalog().await?;
        let mut input = json!({
            "task": role.name,
            "instruction": "Begin.",
            "working_directory": wiki.root.to_string_lossy(),
            "wiki": wiki.layout.folder(),
            "pages_folder": wiki.layout.pages_folder(),
            "today": Local::now().date_naive(),
            "pages": briefing::pages(&catalog),
        });
        for (key, value) in briefs.iter().filter_map(|brief| brief.as_object()).flatten() {
            input[key] = value.clone();
        }
        self.host.actor = role.name;
        let Role { prompt, may_write, .. } = *role;
        let assignment = Assignment { prompt, input, fence: &self.fence, may_write };
        Ok(self.agent.work(assignment, &mut self.host).await?)
    }

    pub fn announce(&mut self, role: &Role, text: &str) {
        self.host.actor = role.name;
        self.host.report_progress(text.to_owned());
    }

    /// A diff for each file that the agent has changed.
    pub fn changes(&self) -> Vec<Value> {
        let folder = self.host.wiki.layout.folder();
        self.host.journal.changes().iter().map(|change| briefing::diff(change, folder)).collect()
    }

    /// Checks the work, and gives its `author` one chance to mend it. Returns the small faults left.
    pub async fn check(&mut self, author: &Role, brief: &Value) -> Result<Vec<Warning>> {
        let mut problems = self.problems().await?;
        if !problems.is_empty() {
            self.announce(author, "mending what the check found");
            let listed: Vec<_> = problems.iter().map(ToString::to_string).collect();
            let faults = json!({ "changes": self.changes(), "problems": listed });
            self.assign(author, &[brief, &faults]).await?;
            problems = self.problems().await?;
        }
        if let Some(problem) = problems.iter().find(|problem| problem.is_fatal) {
            bail!("the agent's work is not valid: {problem}. If this recurs, try another model.");
        }
        let mut warnings: Vec<_> =
            problems.into_iter().map(|it| Warning::new(it.path, it.fault)).collect();
        for change in self.host.journal.changes() {
            if let Some(scrubbed) = check::without_secrets(&change) {
                let path = Path::new(self.host.wiki.layout.folder()).join(&change.path);
                warnings.push(Warning::new(path, "held a secret, which was taken out"));
                self.host.journal.amend(scrubbed)?;
            }
        }
        Ok(warnings)
    }

    /// Keeps the work and marks `turns` as captured, or on an error does neither.
    pub async fn end(self, outcome: Result<Vec<Warning>>, turns: Vec<String>) -> Result<Report> {
        let report = Report {
            totals: self.agent.totals(),
            transcript: self.transcript,
            ..Report::default()
        };
        let RunHost { scribe, wiki, journal, mut log, .. } = self.host;
        let warnings = match outcome {
            Ok(warnings) => warnings,
            Err(error) => {
                let failure = Failure::from(&error);
                let conflicts = journal.undo().context("cannot undo the agent's work")?;
                // The caller is told in any case.
                let _ = writeln!(log, "{}", json!({ "type": "undone", "reason": failure.reason }));
                let kept =
                    |file| Warning::new(file, "is left as it is, since it was edited meanwhile");
                let warnings = conflicts.into_iter().map(kept).collect();
                return Ok(Report { failure: Some(failure), warnings, ..report });
            }
        };
        let counts = Counts::between(&self.at_start, &*scribe.almanac.catalog(wiki).await?);
        let (store, id) = (scribe.store.clone(), self.id);
        // On a task of its own, since a caller who left between the two would undo captured turns.
        tokio::spawn(async move {
            captures::commit(&store, &id, &turns).await?;
            anyhow::Ok(journal.keep()?)
        })
        .await??;
        Ok(Report { counts, warnings, ..report })
    }

    async fn problems(&mut self) -> Result<Vec<check::Finding>> {
        let now = self.host.catalog().await?;
        Ok(check::problems(&self.at_start, &now, &self.host.journal.changes()))
    }
}

impl RunHost<'_> {
    async fn catalog(&self) -> Result<Arc<Catalog>> {
        self.scribe.almanac.catalog(self.wiki).await
    }

    fn report_progress(&self, text: String) {
        self.caller
            .reporter
            .send_replace(Progress { activity: text.clone(), ..Progress::default() });
        if let Some(listener) = self.caller.listener {
            // A caller who has left is about to end the run.
            let _ = listener.send(ProgressLine { actor: self.actor, text });
        }
    }
}

impl Host for RunHost<'_> {
    fn observe(&mut self, event: Event) -> io::Result<()> {
        match event {
            Event::Message(message) => self.log.write_all(format!("{message}\n").as_bytes())?,
            Event::Said(text) => {
                narration::of_remark(&text).into_iter().for_each(|it| self.report_progress(it))
            }
            Event::ToolUse(step) => {
                self.report_progress(narration::of_step(&step, &self.wiki.root))
            }
            Event::Edit { path, before, after } => self.journal.note(&path, before, after)?,
        }
        Ok(())
    }

    async fn search(&mut self, query: &str) -> Result<String, String> {
        let search = Search { text: Some(query.to_owned()), ..Search::default() };
        let found = async {
            let (catalog, hits, _) = self.scribe.almanac.search(self.wiki, &search).await?;
            anyhow::Ok(briefing::listing(&catalog, hits.iter().map(|hit| &*hit.entry)).to_string())
        };
        found.await.map_err(|error| explain(&error))
    }
}

impl From<&anyhow::Error> for Failure {
    fn from(error: &anyhow::Error) -> Self {
        let blame = error.downcast_ref().map(ModelError::blame);
        Self {
            reason: redact(&explain(error)).into_owned(),
            is_temporary: matches!(blame, Some(Blame::Budget | Blame::UsageLimit)),
        }
    }
}

/// What a run has changed, in the numbers that a person is shown.
#[derive(Default)]
pub struct Counts {
    pub pages: u64,
    pub topics: u64,
    pub created: u64,
    /// Apart from those that were archived.
    pub updated: u64,
    pub archived: u64,
}

impl Counts {
    pub fn between(then: &Catalog, now: &Catalog) -> Self {
        let (pages, topics) = (now.pages.len() as u64, now.topics().iter().count() as u64);
        let mut counts = Self { pages, topics, ..Self::default() };
        for (slug, new) in &now.pages {
            match then.pages.get(slug) {
                None => counts.created += 1,
                Some(old) if old.parsed.digest == new.parsed.digest => {}
                Some(old) if new.page().is_archived() && !old.page().is_archived() => {
                    counts.archived += 1
                }
                Some(_) => counts.updated += 1,
            }
        }
        counts
    }
}
