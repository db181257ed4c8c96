//! Finds sessions, and the way back into one.

use std::path::{Path, PathBuf};

use anyhow::Result;
use stillroom::text::{cut_end, one_line};

use super::checkouts;
use crate::{
    fault::Fault,
    logs::source::is_there,
    search::turns::having_word,
    store::{
        Store,
        history::{
            sessions::{self, Filter, Session},
            turns,
        },
    },
};

/// Of a first request, as it stands in for a title.
const TITLE_BYTES: usize = 100;

/// The most recently active first. A session must have each keyword, in any of its turns, and those
/// that have all in their title lead.
pub async fn list(
    store: &Store,
    mut filter: Filter,
    here: Option<&Path>,
    keywords: &[String],
    limit: Option<usize>,
) -> Result<Vec<Session>> {
    if let Some(folder) = here {
        filter.places = Some(checkouts::places(store, folder).await?);
    }
    let Some(expressions) = keywords.iter().map(having_word).collect() else {
        return Ok(Vec::new());
    };
    filter.expressions = expressions;
    let mut found = sessions::list(store, &filter, limit.filter(|_| keywords.is_empty())).await?;
    if !keywords.is_empty() {
        found.sort_by_cached_key(|session| {
            let title = title(session).to_lowercase();
            !keywords.iter().all(|word| title.contains(&word.to_lowercase()))
        });
        found.truncate(limit.unwrap_or(usize::MAX));
    }
    Ok(found)
}

/// The agent's own, or else the start of the first request.
pub fn title(session: &Session) -> String {
    let title = session.title.as_ref().or(session.first_request.as_ref());
    cut_end(&one_line(title.map_or("", String::as_str)), TITLE_BYTES).into_owned()
}

/// How to go back into a session.
pub struct Resumption {
    pub session: Session,
    pub command: Vec<String>,
    pub log: PathBuf,
}

/// `typed` names a session, or one of its turns. A subagent leads to the session that started it.
pub async fn resumption(store: &Store, typed: &str) -> Result<Resumption> {
    let mut id = if typed.starts_with("fs-") {
        turns::get(store, typed).await?.session
    } else {
        sessions::resolve(store, typed).await?
    };
    let mut session = sessions::get(store, &id).await?;
    // Subagents may start their own, but a log could also name itself.
    for _ in 0..8 {
        let Some(parent) =
            session.as_ref().filter(|it| it.is_subagent).and_then(|it| it.parent.clone())
        else {
            break;
        };
        (session, id) = (sessions::get(store, &parent).await?, parent);
    }
    let Some(session) = session else {
        return Err(Fault::NotFound(format!(
            "the log of session {id} is not on this machine, so it cannot be resumed. \
             `stillroom recap` prints where work here stopped, to start a new session with."
        ))
        .into());
    };
    let refuse = |reason: String| {
        Fault::Precondition(format!(
            "{reason}. `stillroom recap --session {id} --markdown` prints where it stopped, to start a new session with."
        ))
    };
    let agent = session.agent.traits();
    let words = agent.resume_command.filter(|_| !id.starts_with('-'));
    let words = words
        .ok_or_else(|| refuse(format!("{} cannot be told to resume this session", agent.label)))?;
    let log =
        sessions::logs(store, &id).await?.into_iter().map(PathBuf::from).find(|log| is_there(log));
    let log = log.ok_or_else(|| {
        refuse(format!("the log of this session is gone, so {} cannot resume it", agent.label))
    })?;
    let command = words.iter().map(|&word| word.to_owned()).chain([id.clone()]).collect();
    Ok(Resumption { session, command, log })
}
