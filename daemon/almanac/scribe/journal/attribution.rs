//! Tells the agent's changes from those that a person makes meanwhile.
//!
//! A step that reports its exact edit is recorded as reported. After any other the wiki is scanned,
//! and a change is the agent's if the step could have touched that file at that time.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use chrono::{TimeDelta, Utc};
use itertools::Itertools;
use stillroom::time::Time;

use super::{
    Change, Content, Journal,
    change::is_alike,
    record::{OpenStep, Record},
    tree,
};
use crate::{
    fs::{
        files::if_found,
        paths::resolve_links,
        stamp::{self, Stamp, TICK},
    },
    model::agent::{Edit, Effect, Reach, edits_in},
};

/// How far a CLI's change may lie from the moment at which we learn of its step.
const SLACK: TimeDelta = TimeDelta::seconds(2);

impl Journal {
    pub fn note(&mut self, edit: Edit) -> io::Result<()> {
        self.note_as_of(edit, Utc::now(), Utc::now() + SLACK)
    }

    /// Attributes all changes from a time on to the agent.
    pub fn attribute_all_since(&mut self, since: Time) -> io::Result<()> {
        let step = OpenStep { id: String::new(), reach: Reach::Anything, since: since - TICK };
        self.write(self.rescan(&step, Utc::now() + SLACK)?)
    }

    /// Notes what a CLI did between our last look and its end.
    pub(super) fn catch_up(&mut self) -> io::Result<()> {
        let last_output = Stamp::read(&self.output()).map_or(self.state.last_at, Stamp::modified);
        let (since, until) = (self.state.last_at, last_output + SLACK);
        for edit in self.unread()? {
            self.note_as_of(edit, since, until)?;
        }
        while let Some(step) = self.state.open.first() {
            self.write(self.rescan(step, until)?)?;
        }
        Ok(())
    }

    fn unread(&self) -> io::Result<Vec<Edit>> {
        let output = if_found(fs::read(self.output()))?.unwrap_or_default();
        Ok(edits_in(&output).into_iter().skip(self.state.announcements).collect())
    }

    fn note_as_of(&mut self, edit: Edit, at: Time, until: Time) -> io::Result<()> {
        let record = match edit {
            Edit::Began { id, reach } => Record {
                began: Some(OpenStep { id, reach, since: at - SLACK }),
                ..Record::default()
            },
            Edit::Ended { id, effect } => {
                match (effect, self.state.open.iter().find(|step| step.id == id)) {
                    (Effect::Unknown, Some(step)) => self.rescan(step, until)?,
                    (Effect::Exactly { path, before, after }, _) => {
                        let by_agent = Vec::from_iter(self.reported(&path, before, after));
                        Record { ended: Some(id), by_agent, ..Record::default() }
                    }
                    _ => Record { ended: Some(id), ..Record::default() },
                }
            }
        };
        self.write(Record { announced: true, ..record })
    }

    fn reported(&self, path: &Path, before: Option<String>, after: String) -> Option<Change> {
        let (path, before) = (self.inside(path)?, before.map(Content::Text));
        let known = self.state.known.get(&path);
        let before = if is_alike(known, before.as_ref()) { known.cloned() } else { before };
        Some(Change { path, before, after: Some(Content::Text(after)) })
    }

    /// Ends a step by looking at what has changed.
    fn rescan(&self, step: &OpenStep, until: Time) -> io::Result<Record> {
        let (known, now) = (&self.state.known, tree::read(self.wiki())?);
        // The CLI does not wait for us, so some changes may be those of its next steps.
        let next = self.unread()?.into_iter().filter_map(|edit| match edit {
            Edit::Began { id, reach } => Some(OpenStep { id, reach, since: step.since }),
            Edit::Ended { .. } => None,
        });
        let pending = next.chain(self.state.open.iter().cloned()).collect_vec();

        let mut record = Record { ended: Some(step.id.clone()), ..Record::default() };
        for path in known.keys().merge(now.keys()).dedup() {
            let (before, after) = (known.get(path), now.get(path));
            if before == after {
                continue;
            }
            let change =
                Change { path: path.clone(), before: before.cloned(), after: after.cloned() };
            if self.reaches(step, path, until) {
                record.by_agent.push(change);
            } else if !pending.iter().any(|step| self.reaches(step, path, until)) {
                record.by_others.push(change);
            }
        }
        Ok(record)
    }

    fn reaches(&self, step: &OpenStep, path: &Path, until: Time) -> bool {
        let metadata = self.wiki().join(path).symlink_metadata().ok();
        let changed_at = metadata.as_ref().and_then(stamp::changed_at);
        changed_at.is_none_or(|at| at <= until)
            && match &step.reach {
                Reach::Files(files) => {
                    files.iter().any(|it| self.inside(it).as_deref() == Some(path))
                }
                Reach::Anything => changed_at.is_none_or(|at| at >= step.since),
            }
    }

    fn inside(&self, path: &Path) -> Option<PathBuf> {
        let real = resolve_links(&self.state.root.join(path));
        real.strip_prefix(self.wiki()).ok().map(Path::to_owned)
    }
}
