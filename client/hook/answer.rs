//! Asks the daemon what an event calls for, and puts that in the form that the agent reads.

use std::{num::NonZeroU32, path::Path};

use anyhow::Result;
use serde_json::{Map, json};
use stillroom::{
    places::Environment,
    text::cut_middle,
    v1::{
        EndSessionRequest, GetContextRequest, InjectRequest, InjectResponse, NoticeLogRequest,
        inject_request::{Compaction, Files, Moment, Start},
    },
};
use tonic::Code;

use super::{
    event::{Event, Kind},
    files::Mention,
};
use crate::{alias::Tool, connection};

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
        let Event { name, session, subagent, cwd, kind } = event;
        let folder = self.environment.resolve(Path::new(&cwd), &self.environment.directory);
        let cwd = folder.to_string_lossy().into_owned();
        let request = |moment| InjectRequest { session, subagent, cwd, moment: Some(moment) };

        let moment = match (self.role, kind) {
            (Role::Context { max_tokens }, Kind::SessionStart { source }) => {
                return Ok(self.start(self.starting(source, max_tokens), request).await?.context);
            }
            (Role::Any, Kind::SessionStart { source }) => {
                return Ok(output(&name, self.start(self.starting(source, None), request).await?));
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

    fn starting(&self, source: String, max_tokens: Option<NonZeroU32>) -> Start {
        Start {
            source,
            max_tokens: max_tokens.map_or(0, NonZeroU32::get),
            program: self.tool.name().into(),
            takes_notice: self.role == Role::Any,
        }
    }

    async fn start(
        &self,
        start: Start,
        request: impl FnOnce(Moment) -> InjectRequest,
    ) -> Result<InjectResponse> {
        let connection = connection::open_unchecked(&self.environment.state_folder()).await?;
        let request = request(Moment::Start(start.clone()));
        let cwd = request.cwd.clone();
        match connection.flow().inject(request).await {
            // A hook never replaces a daemon, so after an upgrade it may meet an older one.
            Err(status) if status.code() == Code::Unimplemented => {
                let Start { max_tokens, program, .. } = start;
                let request = GetContextRequest { cwd, max_tokens, for_hook: true, program };
                let context = connection.recall().get_context(request).await?.into_inner().text;
                Ok(InjectResponse { context, notice: String::new() })
            }
            reply => Ok(reply?.into_inner()),
        }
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
