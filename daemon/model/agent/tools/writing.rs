//! The tools that change a file. Each change is announced before it is made, so it can be undone.

use std::{
    collections::HashMap,
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::Outcome;
use crate::{
    fs::{
        files::{if_found, replace},
        stamp::Stamp,
    },
    model::agent::{Edit, Effect, Event, Fence, Host},
};

pub struct Pen {
    fence: Arc<Fence>,
    may_write: bool,
    /// How each file stood when the model last had reason to know it.
    known: HashMap<PathBuf, Stamp>,
}

impl Pen {
    pub fn new(fence: Arc<Fence>, may_write: bool) -> Self {
        let files = fence.files().into_iter().filter(|file| file.starts_with(&fence.writable));
        let known = files.filter_map(|file| Some((file.clone(), Stamp::read(&file).ok()?)));
        Self { known: known.collect(), fence, may_write }
    }

    pub fn note_reading(&mut self, path: &Path) {
        if let Ok(real) = self.fence.writable(path)
            && let Ok(stamp) = Stamp::read(&real)
        {
            self.known.insert(real, stamp);
        }
    }

    pub fn write(
        &mut self,
        path: &Path,
        text: String,
        host: &mut impl Host,
    ) -> io::Result<Outcome> {
        self.change(path, host, |_| Ok(text))
    }

    pub fn edit(
        &mut self,
        path: &Path,
        old: &str,
        new: &str,
        host: &mut impl Host,
    ) -> io::Result<Outcome> {
        self.change(path, host, |before| {
            replaced(before.ok_or("there is no such file.")?, old, new)
        })
    }

    fn change(
        &mut self,
        path: &Path,
        host: &mut impl Host,
        rewrite: impl FnOnce(Option<&str>) -> Outcome,
    ) -> io::Result<Outcome> {
        let planned = self.open(path).and_then(|(real, before)| {
            let after = rewrite(before.as_deref())?;
            Ok((real, before, after))
        });
        let (real, before, after) = match planned {
            Ok(planned) => planned,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let effect = Effect::Exactly { path: real.clone(), before, after: after.clone() };
        host.observe(Event::Edit(Edit::Ended { id: String::new(), effect }))?;
        let written = replace(&real, after);
        self.note_reading(&real);
        Ok(written.map(|()| "Done.".into()).map_err(|error| format!("{error:#}")))
    }

    /// The real path of a file that may be changed, and its text.
    fn open(&self, path: &Path) -> Result<(PathBuf, Option<String>), String> {
        if !self.may_write {
            return Err("you may only read.".into());
        }
        let real = self.fence.writable(path)?;
        if Stamp::read(&real).is_ok_and(|stamp| self.known.get(&real) != Some(&stamp)) {
            return Err("someone has changed that file. Read it, and keep their change.".into());
        }
        let text = if_found(fs::read_to_string(&real)).map_err(|error| error.to_string())?;
        Ok((real, text))
    }
}

fn replaced(text: &str, old: &str, new: &str) -> Outcome {
    // Models write bare line feeds, whatever they read.
    let as_in_file = |part: &str| match text.contains("\r\n") && !part.contains('\r') {
        true => part.replace('\n', "\r\n"),
        false => part.to_owned(),
    };
    let old = as_in_file(old);
    match text.matches(&old).count() {
        1 => Ok(text.replacen(&old, &as_in_file(new), 1)),
        count => Err(format!("`old_string` occurs {count} times, and must occur once.")),
    }
}
