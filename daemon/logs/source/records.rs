//! The records of one log, however it is stored. All of this blocks.

use std::{fs, io, path::Path};

use serde::de::IgnoredAny;
use stillroom::{agents::Agent, json, text, time::Time};

use super::{Budget, Cursor, LogFile, Position, Tail, database::Session, lines::MAX_LINE_BYTES};
use crate::{
    fs::stamp::Stamp,
    logs::{
        Parser,
        formats::{Storage, layout_of},
    },
};

pub enum Records<'a> {
    Lines(Tail),
    /// It is one record, and is read whole after each change.
    Document(&'a Path, Stamp),
    Session(Session<'a>),
}

impl<'a> Records<'a> {
    /// A file with a name that no log has is taken for JSON Lines.
    pub fn open(LogFile { path, agent, stamp }: &'a LogFile) -> io::Result<Self> {
        Ok(match (layout_of(*agent).storage)(path) {
            Some(Storage::Document) => Self::Document(path, Stamp::read(path)?),
            Some(Storage::Session) => Self::Session(Session { path, stamp: *stamp }),
            _ => Self::Lines(Tail::open(path)?),
        })
    }

    pub fn stamp(&self) -> Stamp {
        match self {
            Self::Lines(tail) => tail.stamp(),
            Self::Document(_, stamp) | Self::Session(Session { stamp, .. }) => *stamp,
        }
    }

    /// A restored backup is born late but keeps its modification time.
    pub fn born_at(&self) -> Time {
        let modified = self.stamp().modified();
        let Self::Lines(tail) = self else { return modified };
        tail.metadata().created().map_or(modified, |created| modified.min(created.into()))
    }

    /// Whether the log can only have grown since the cursor was saved.
    pub fn continues(&self, cursor: &Cursor) -> bool {
        match self {
            Self::Lines(tail) => tail.continues(cursor),
            Self::Document(..) => false,
            Self::Session(session) => session.continues(cursor),
        }
    }

    /// See [`Tail::read`].
    pub fn read(
        &self,
        cursor: &mut Cursor,
        budget: &mut Budget,
        mut take: impl FnMut(Position, Option<&[u8]>) -> usize,
    ) -> io::Result<bool> {
        match self {
            Self::Lines(tail) => tail.read(cursor, budget, take),
            Self::Session(session) => session.read(cursor, budget, take),
            Self::Document(path, stamp) => {
                cursor.stamp = *stamp;
                let document = whole_document(path, *stamp)?;
                let kept = take(Position { line: 1, offset: 0 }, Some(document.as_bytes()));
                budget.spend(document.len(), kept);
                (cursor.offset, cursor.lines) = (stamp.size, 1);
                Ok(true)
            }
        }
    }
}

/// A parser for a log's first record.
pub fn parser(path: &Path, agent: Agent) -> Parser {
    let mut parser = Parser::new(agent, path);
    if let Some(Ok(cwd)) = (layout_of(agent).cwd_file)(path).map(|file| text::read_file(&file)) {
        parser.locate(cwd.trim_end_matches(['\r', '\n']));
    }
    parser
}

/// One that is half written is an error, and not an empty log: its turns must stay.
fn whole_document(path: &Path, stamp: Stamp) -> io::Result<String> {
    if stamp.size > MAX_LINE_BYTES as i64 {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let document = text::without_bom(&json::mend(&fs::read(path)?)).trim().to_owned();
    serde_json::from_str::<IgnoredAny>(&document)?;
    Ok(document)
}
