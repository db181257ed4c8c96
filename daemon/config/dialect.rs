//! How strictly a config is read: ours to the letter, and knowbrew's as knowbrew reads it.

use std::{
    ops::Range,
    path::{Path, PathBuf},
};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use stillroom::places::Environment;
use toml::de::{DeTable, DeValue, Deserializer};

use super::{
    embedding::EmbeddingKeys,
    privacy::Privacy,
    schedule::Schedule,
    tables::{Almanac, Context, Draw, Index, Ledger, Llm, Search, SourceKeys},
};

/// A whole config, as it is written.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Keys {
    pub root: Option<PathBuf>,
    pub llm: Llm,
    pub draw: Draw,
    pub context: Context,
    pub almanac: Almanac,
    pub embedding: EmbeddingKeys,
    pub index: Index,
    pub ledger: Ledger,
    pub privacy: Privacy,
    pub schedule: Schedule,
    pub search: Search,
    pub sources: Vec<SourceKeys>,
}

/// Keys of `[llm]` that earlier knowbrew releases had, and what to do about each.
const RETIRED: [(&str, &str); 3] = [
    (
        "model",
        "Replace it with draw_draft_model, draw_extract_model, brew_model and distill_model.",
    ),
    ("draw_model", "Rename it to draw_draft_model, and copy brew_model to draw_extract_model."),
    ("draw_effort", "Rename it to draw_draft_effort, and copy brew_effort to draw_extract_effort."),
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Dialect {
    #[default]
    Ours,
    /// Unknown keys are passed over, so a config that worked goes on working.
    Knowbrew,
}

impl Dialect {
    /// A config is knowbrew's if it lies where knowbrew keeps one, or knowbrew's lookup found it.
    pub fn of(path: &Path, environment: &Environment) -> Self {
        let is_in_vault = path.parent().is_some_and(|folder| folder.ends_with(".knowbrew"));
        let is_ours = environment.own_config_file().is_some_and(|ours| ours == path);
        if is_ours && !is_in_vault { Self::Ours } else { Self::Knowbrew }
    }

    /// Returns the keys, and the names of those that were passed over. With `only`, all but that
    /// table is left out.
    pub fn read(self, text: &str, only: Option<&str>) -> Result<(Keys, Vec<String>)> {
        let mut table = DeTable::parse(text)?;
        if let Some(name) = only {
            *table.get_mut() = table.get_mut().remove_entry(name).into_iter().collect();
        }
        let llm = table.get_ref().get("llm").map(|llm| llm.get_ref());
        for (key, fix) in RETIRED {
            if llm.is_some_and(|llm| llm.get(key).is_some()) {
                bail!("llm.{key} is no longer supported. {fix}");
            }
        }
        let mut unknown = Vec::new();
        loop {
            let mut error = match Keys::deserialize(Deserializer::from(table.clone())) {
                Ok(keys) => return Ok((keys, unknown)),
                Err(error) => error,
            };
            let is_excused = self == Self::Knowbrew && error.message().starts_with("unknown field");
            let place = error.span().filter(|_| is_excused);
            let Some(key) = place.and_then(|place| remove(table.get_mut(), &place)) else {
                error.set_input(Some(text));
                return Err(error.into());
            };
            unknown.push(key);
        }
    }
}

/// Removes the key that is written at `place`, and returns its dotted name.
fn remove(table: &mut DeTable<'_>, place: &Range<usize>) -> Option<String> {
    if let Some(key) = table.keys().find(|key| key.span() == *place).cloned() {
        table.remove(&key);
        return Some(key.get_ref().to_string());
    }
    table.iter_mut().find_map(|(key, value)| {
        Some(format!("{}.{}", key.get_ref(), remove_within(value.get_mut(), place)?))
    })
}

fn remove_within(value: &mut DeValue<'_>, place: &Range<usize>) -> Option<String> {
    match value {
        DeValue::Table(table) => remove(table, place),
        DeValue::Array(items) => items.iter_mut().find_map(|it| remove_within(it.get_mut(), place)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knowbrew_may_have_unknown_keys_anywhere_but_no_bad_value() {
        let text = "[draw]\nspeed = 1\nconcurrency = 2\n[mine]\na = 1\n\
                    [[sources]]\nagent = 'codex'\nlabel = 'work'\npaths = ['/logs']";
        let (keys, unknown) = Dialect::Knowbrew.read(text, None).unwrap();
        assert_eq!(unknown, ["draw.speed", "mine", "sources.label"]);
        assert_eq!((keys.draw.concurrency.get(), keys.sources[0].paths.len()), (2, 1));
        assert!(Dialect::Ours.read(text, None).is_err());
        assert!(Dialect::Knowbrew.read(&text.replace("= 2", "= 0"), None).is_err());
    }
}
