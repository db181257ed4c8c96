//! Asks the daemon what an event calls for, and puts that in the form that the agent reads.

use std::{num::NonZeroU32, path::Path};

use anyhow::Result;
use serde_json::{Map, json};
use stillroom::{
    places::Environment,
    text::cut_middle,
    v1::{
        EndSessionRequest, InjectRequest, InjectResponse, NoticeLogRequest,
        inject_request::{Compaction, Files, Moment, Start},
    },
};

use super::{
    event::{Event, Kind},
    files::Mention,
};
use crate::{compat::Tool, connection};

/// Only the ends of a long prompt are compared with claims.
const PROMPT_BYTES: usize = 4_000;

/// The command that the agent ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// `hook`, for any event.
    Any,
    /// `context --hook`, for a session's start. It prints plain text.
    Context { max_tokens: Option<NonZeroU32> },
    /// `draw --hook`, for Stop.
    Draw,
}

pub struct Hook {
    pub tool: Tool,
    pub role: Role,
    pub environment: Environment,
}

impl Hook {
    /// Returns what to print, which is often nothing.
    pub async fn answer(&self, event: Option<Event>) -> Result<String> {
        let by_hand =
            || Event { kind: Kind::SessionStart { source: String::new() }, ..Event::default() };
        let event = event
            .unwrap_or_else(|| if self.role == Role::Any { Event::default() } else { by_hand() });
        let Event { name, session, subagent, cwd, log, kind } = event;
        let folder = self.environment.absolute(Path::new(&cwd));
        let cwd = folder.to_string_lossy().into_owned();
        let request = |moment| InjectRequest { session, subagent, cwd, log, moment: Some(moment) };

        let moment = match (self.role, kind) {
            (Role::Context { max_tokens }, Kind::SessionStart { source }) => {
                return Ok(self.start(request(self.starting(source, max_tokens))).await?.context);
            }
            (Role::Any, Kind::SessionStart { source }) => {
                return Ok(output(&name, self.start(request(self.starting(source, None))).await?));
            }
            (Role::Any | Role::Draw, Kind::Stop { log: path }) => {
                if let Some(connection) = self.running().await? {
                    connection.history().notice_log(NoticeLogRequest { path }).await?;
                }
                None
            }
            (Role::Any, Kind::SessionEnd { log: path }) => {
                if let Some(connection) = self.running().await? {
                    connection.scribe().end_session(EndSessionRequest { path }).await?;
                }
                None
            }
            (Role::Any, Kind::Prompt(prompt)) => {
                Some(Moment::Prompt(cut_middle(&prompt, PROMPT_BYTES).into_owned()))
            }
            (Role::Any, Kind::Files(mentions)) => self.files(mentions, &folder),
            (Role::Any, Kind::Compaction) => Some(Moment::Compaction(Compaction {})),
            _ => None,
        };
        if let Some(moment) = moment
            && let Some(connection) = self.running().await?
        {
            return Ok(output(
                &name,
                connection.flow().inject(request(moment)).await?.into_inner(),
            ));
        }
        Ok(String::new())
    }

    /// Only a session's start starts the daemon.
    async fn running(&self) -> Result<Option<connection::Connection>> {
        connection::find(&self.environment.state_folder()).await
    }

    fn starting(&self, source: String, max_tokens: Option<NonZeroU32>) -> Moment {
        Moment::Start(Start {
            source,
            max_tokens: max_tokens.map_or(0, NonZeroU32::get),
            program: self.tool.name().into(),
            takes_notice: self.role == Role::Any,
        })
    }

    async fn start(&self, request: InjectRequest) -> Result<InjectResponse> {
        let connection = connection::open_unchecked(&self.environment.state_folder()).await?;
        Ok(connection.flow().inject(request).await?.into_inner())
    }

    fn files(&self, mentions: Vec<Mention>, folder: &Path) -> Option<Moment> {
        let resolve = |path: &Path| self.environment.resolve(path, folder);
        let paths = mentions.into_iter().filter_map(|mention| match mention {
            Mention::File(path) => Some(resolve(&path)),
            Mention::Argument(path) => Some(resolve(&path)).filter(|path| path.is_file()),
        });
        let paths: Vec<_> = paths.map(|path| path.to_string_lossy().into_owned()).collect();
        (!paths.is_empty()).then_some(Moment::Files(Files { paths }))
    }
}

/// Codex drops the whole output if it holds a key that Codex does not know.
fn output(event: &str, InjectResponse { context, notice }: InjectResponse) -> String {
    let mut output = Map::new();
    if !context.is_empty() {
        let specific = json!({ "hookEventName": event, "additionalContext": context });
        output.insert("hookSpecificOutput".into(), specific);
    }
    if !notice.is_empty() {
        output.insert("systemMessage".into(), notice.into());
    }
    if output.is_empty() { String::new() } else { format!("{}\n", json!(output)) }
}
