//! What a session was given, and why.

use std::{
    collections::{BTreeSet, HashMap},
    path::Path,
};

use anyhow::Result;
use chrono::Utc;

use super::{Injector, opening};
use crate::{
    fault::Fault,
    knowledge::ClaimFile,
    recall::Budget,
    store::{
        knowledge::injections::{self, Occasion, Record},
        resolve_prefix,
    },
};

pub struct Explanation {
    /// Absent if no session here was given anything. The records are then what one would be.
    pub session: Option<String>,
    /// Oldest first.
    pub records: Vec<Record>,
    /// What the claims say now, by id.
    pub statements: HashMap<String, String>,
    /// The config keys of the injections that are turned off.
    pub turned_off: Vec<&'static str>,
}

impl Injector {
    /// Without a `session`, it is the latest in the repository around `cwd`.
    pub async fn explain(&self, session: Option<&str>, cwd: &Path) -> Result<Explanation> {
        self.dedup.save().await?;
        let (view, switches) =
            (self.knowledge.view(cwd, false).await?, self.config.current().context.clone());
        let session = match session {
            Some(typed) => Some(self.session_named(typed).await?),
            None => {
                let folder = view.top().unwrap_or(cwd).to_string_lossy();
                injections::latest_session(&self.store, &folder).await?
            }
        };
        let records = match &session {
            Some(session) => injections::of_session(&self.store, session).await?,
            None if switches.on_start => {
                let budget =
                    Budget { max_tokens: switches.max_tokens.get(), for_hook: true }.bytes();
                let exported = self.knowledge.exported(cwd, None).await?;
                let (opening, at) = (view.opening(budget, &exported).await?, Utc::now());
                let (_, items) =
                    opening::render(&opening::sections(&opening, budget, at), budget, "stillroom");
                let occasion = Occasion::Start;
                let record =
                    |item| Record { item, subagent: String::new(), at, occasion, in_context: true };
                items.into_iter().map(record).collect()
            }
            None => Vec::new(),
        };
        let ids: BTreeSet<_> = records.iter().map(|record| record.item.id.clone()).collect();
        let stated = |ClaimFile { claim, .. }| (claim.id.clone(), claim.statement().to_owned());
        let statements = self.knowledge.known(&ids).await?.into_iter().map(stated).collect();
        let keys = [
            ("context.on_start", switches.on_start),
            ("context.on_prompt", switches.on_prompt),
            ("context.on_file", switches.on_file),
            ("context.after_compaction", switches.after_compaction),
            ("context.open_work", switches.open_work),
        ];
        let turned_off = keys.into_iter().filter(|(_, is_on)| !is_on).map(|(key, _)| key).collect();
        Ok(Explanation { session, records, statements, turned_off })
    }

    /// A session that is unknown here was given nothing, which is an answer too.
    async fn session_named(&self, typed: &str) -> Result<String> {
        let matches = injections::sessions_starting(&self.store, typed).await?;
        match resolve_prefix(typed, matches, "session", "session list") {
            Err(Fault::NotFound(_)) => Ok(typed.to_owned()),
            outcome => Ok(outcome?),
        }
    }
}
