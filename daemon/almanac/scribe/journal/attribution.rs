//! Tells the agent's changes from those that a person makes meanwhile.
//!
//! A step that says what it did is believed. After any other the wiki is looked at, and what has
//! changed within the step's reach and time is the agent's.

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
    history::{Entry, OpenStep},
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

    /// Puts all changes from a time on down to the agent.
    pub fn claim_everything(&mut self, since: Time) -> io::Result<()> {
        let step = OpenStep { id: String::new(), reach: Reach::Anything, since: since - TICK };
        self.write(self.survey(&step, Utc::now() + SLACK)?)
    }

    /// Notes what a CLI did between our last look and its end.
    pub(super) fn catch_up(&mut self) -> io::Result<()> {
        let last_sign = Stamp::read(&self.output()).map_or(self.history.last_at, Stamp::modified);
        let (since, until) = (self.history.last_at, last_sign + SLACK);
        for edit in self.unread()? {
            self.note_as_of(edit, since, until)?;
        }
        while let Some(step) = self.history.open.first() {
            self.write(self.survey(step, until)?)?;
        }
        Ok(())
    }

    fn unread(&self) -> io::Result<Vec<Edit>> {
        let output = if_found(fs::read(self.output()))?.unwrap_or_default();
        Ok(edits_in(&output).into_iter().skip(self.history.announcements).collect())
    }

    fn note_as_of(&mut self, edit: Edit, at: Time, until: Time) -> io::Result<()> {
        let entry = match edit {
            Edit::Began { id, reach } => {
                Entry { began: Some(OpenStep { id, reach, since: at - SLACK }), ..Entry::default() }
            }
            Edit::Ended { id, effect } => {
                match (effect, self.history.open.iter().find(|step| step.id == id)) {
                    (Effect::Unknown, Some(step)) => self.survey(step, until)?,
                    (Effect::Exactly { path, before, after }, _) => {
                        let by_agent = Vec::from_iter(self.reported(&path, before, after));
                        Entry { ended: Some(id), by_agent, ..Entry::default() }
                    }
                    _ => Entry { ended: Some(id), ..Entry::default() },
                }
            }
        };
        self.write(Entry { announced: true, ..entry })
    }

    fn reported(&self, path: &Path, before: Option<String>, after: String) -> Option<Change> {
        let (path, before) = (self.inside(path)?, before.map(Content::Text));
        let known = self.history.known.get(&path);
        let before = if is_alike(known, before.as_ref()) { known.cloned() } else { before };
        Some(Change { path, before, after: Some(Content::Text(after)) })
    }

    /// Ends a step by looking at what has changed.
    fn survey(&self, step: &OpenStep, until: Time) -> io::Result<Entry> {
        let (known, now) = (&self.history.known, tree::read(self.wiki())?);
        // The CLI does not wait for us, so some changes may be those of its next steps.
        let next = self.unread()?.into_iter().filter_map(|edit| match edit {
            Edit::Began { id, reach } => Some(OpenStep { id, reach, since: step.since }),
            Edit::Ended { .. } => None,
        });
        let pending = next.chain(self.history.open.iter().cloned()).collect_vec();

        let mut entry = Entry { ended: Some(step.id.clone()), ..Entry::default() };
        for path in known.keys().merge(now.keys()).dedup() {
            let (before, after) = (known.get(path), now.get(path));
            if before == after {
                continue;
            }
            let change =
                Change { path: path.clone(), before: before.cloned(), after: after.cloned() };
            if self.reaches(step, path, until) {
                entry.by_agent.push(change);
            } else if !pending.iter().any(|step| self.reaches(step, path, until)) {
                entry.by_others.push(change);
            }
        }
        Ok(entry)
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
        let real = resolve_links(&self.history.root.join(path));
        real.strip_prefix(self.wiki()).ok().map(Path::to_owned)
    }
}
