//! Asks the daemon what an event calls for, and puts that in the form that the agent reads.

use std::{num::NonZeroU32, path::Path};

use anyhow::Result;
use itertools::Itertools;
use stillroom::{
    places::Environment,
    saved_places::SavedPlaces,
    text::cut_middle,
    v1::{
        EndSessionRequest, InjectRequest, NoticeLogRequest,
        inject_request::{Compaction, Files, Moment, Start},
    },
};

use super::{
    dialect::Dialect,
    event::{Event, Kind},
    files::Mention,
    missed::{self, PendingOpening},
};
use crate::{
    compat::Tool,
    connection::{self, Connection},
};

/// Only the ends of a long prompt are compared with claims.
const PROMPT_BYTES: usize = 4_000;

/// The longest late opening that leaves room for a prompt's claims in the same answer. Agents take
/// 10,000 bytes from a hook, and those claims take up to 3,000.
const LONGEST_SHARED_OPENING: usize = 6_500;

/// The command that the agent ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HookCommand {
    /// `hook`, for any event.
    Any,
    /// `context --hook`, for a session's start. It prints plain text.
    Context { max_tokens: Option<NonZeroU32> },
    /// `draw --hook`, for Stop.
    Draw,
}

pub struct Hook {
    pub tool: Tool,
    pub command: HookCommand,
    pub dialect: Dialect,
    pub environment: Environment,
}

#[derive(Default)]
pub struct Answer {
    /// What to print, which is often nothing.
    pub text: String,
    /// Set if the text holds the session's opening.
    pub delivered_opening: Option<PendingOpening>,
}

impl From<String> for Answer {
    fn from(text: String) -> Self {
        Self { text, delivered_opening: None }
    }
}

impl Hook {
    pub async fn answer(&self, event: Option<Event>) -> Result<Answer> {
        let by_hand =
            || Event { kind: Kind::SessionStart { source: String::new() }, ..Event::default() };
        let event = event.unwrap_or_else(|| {
            if self.command == HookCommand::Any { Event::default() } else { by_hand() }
        });
        let Event { name, session, subagent, cwd, log, kind } = event;
        let implied = self.dialect.log_of(&session, &self.environment).filter(|_| log.is_empty());
        let log = implied.map_or(log, |path| path.to_string_lossy().into_owned());
        let output = |response| self.dialect.output(&name, response);
        let state = self.environment.state_folder();
        let pending = PendingOpening::of(&state, &session).filter(|_| subagent.is_empty());
        let folder = self.environment.absolute(Path::new(&cwd));
        let cwd = folder.to_string_lossy().into_owned();
        let request = InjectRequest { session, subagent, cwd, log: log.clone(), moment: None };
        let inject = async |moment| {
            let request = InjectRequest { moment: Some(moment), ..request.clone() };
            anyhow::Ok(self.connect(&log).await?.flow().inject(request).await?.into_inner())
        };

        let moment = match (self.command, kind) {
            (HookCommand::Context { max_tokens }, Kind::SessionStart { source }) => {
                return Ok(inject(self.starting(source, max_tokens)).await?.context.into());
            }
            (HookCommand::Any, Kind::SessionStart { source }) => {
                pending.iter().for_each(|pending| pending.create(&source));
                let opening = inject(self.starting(source, None)).await?;
                return Ok(Answer { text: output(opening), delivered_opening: pending });
            }
            (HookCommand::Any, Kind::Prompt(prompt)) => {
                let prompt = Moment::Prompt(cut_middle(&prompt, PROMPT_BYTES).into_owned());
                let Some(source) = pending.as_ref().and_then(PendingOpening::source) else {
                    return Ok(output(inject(prompt).await?).into());
                };
                let mut both = inject(self.starting(source, None)).await?;
                if both.context.len() <= LONGEST_SHARED_OPENING {
                    let blocks = [both.context, inject(prompt).await?.context];
                    both.context = blocks.iter().filter(|it| !it.is_empty()).join("\n");
                }
                return Ok(Answer { text: output(both), delivered_opening: pending });
            }
            (HookCommand::Any | HookCommand::Draw, Kind::Stop) if !log.is_empty() => {
                let request = NoticeLogRequest { path: log.clone() };
                self.connect(&log).await?.history().notice_log(request).await?;
                None
            }
            (HookCommand::Any, Kind::SessionEnd) if !log.is_empty() => {
                let request = EndSessionRequest { path: log.clone() };
                self.connect(&log).await?.scribe().end_session(request).await?;
                missed::sweep(&state);
                None
            }
            (HookCommand::Any, Kind::Files(mentions)) => Some(self.files(mentions, &folder)),
            (HookCommand::Any, Kind::Compaction) => {
                if !self.dialect.reopens_after_compaction() {
                    pending.iter().for_each(|pending| pending.create("compact"));
                }
                Some(Moment::Compaction(Compaction {}))
            }
            _ => None,
        };
        let Some(moment) = moment else { return Ok(Answer::default()) };
        if matches!(&moment, Moment::Files(files) if files.paths.is_empty()) {
            // There is nothing to ask, but a dead daemon is revived all the same.
            return self.connect(&log).await.map(|_| Answer::default());
        }
        Ok(output(inject(moment).await?).into())
    }

    /// Starts the daemon if none runs, and has it follow the profile that this hook runs in.
    async fn connect(&self, log: &str) -> Result<Connection> {
        let (shell, state) = (&self.environment, self.environment.state_folder());
        let log = Path::new(log);
        let owner =
            self.dialect.profile_of(log).filter(|(_, home)| *home != shell.home && log.is_file());
        // A profile that cannot be saved is no reason to leave the session without an answer.
        let _ = SavedPlaces::update(&state, |saved| {
            saved.follow_profiles(shell);
            owner.iter().for_each(|(agent, home)| saved.follow(*agent, home, shell));
        });
        connection::open_unchecked(&state).await
    }

    fn starting(&self, source: String, max_tokens: Option<NonZeroU32>) -> Moment {
        Moment::Start(Start {
            source,
            max_tokens: max_tokens.map_or(0, NonZeroU32::get),
            program: self.tool.name().into(),
            takes_notice: self.command == HookCommand::Any && self.dialect.takes_notice(),
        })
    }

    fn files(&self, mentions: Vec<Mention>, folder: &Path) -> Moment {
        let resolve = |path: &Path| self.environment.resolve(path, folder);
        let paths = mentions.into_iter().filter_map(|mention| match mention {
            Mention::File(path) => Some(resolve(&path)),
            Mention::Argument(path) => Some(resolve(&path)).filter(|path| path.is_file()),
        });
        Moment::Files(Files {
            paths: paths.map(|path| path.to_string_lossy().into_owned()).collect(),
        })
    }
}
