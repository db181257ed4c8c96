//! The config keys that `init` asks about. The daemon reads, and checks, the whole file.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use stillroom::{
    agents::Agent,
    files::{canonical, utf8},
    places::Environment,
};
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, Value, value};

use super::edit::{file, toml};

/// Where knowbrew keeps its config within a vault.
pub const KNOWBREW_CONFIG: &str = ".knowbrew/config.toml";

/// The keys of `[llm]` that name a model, in the order of the stages.
const MODEL_KEYS: [&str; 4] =
    ["draw_draft_model", "draw_extract_model", "brew_model", "distill_model"];

/// `None` stands for a key that is absent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    pub vault: PathBuf,
    /// Empty for the agents' own folders.
    pub sources: Vec<(Agent, PathBuf)>,
    pub backend: Option<String>,
    /// Empty where the backend chooses.
    pub models: [String; 4],
    pub auto_draw: Option<bool>,
    pub daily_tokens: Option<i64>,
    pub embedding_model: Option<String>,
    pub archive: Option<bool>,
}

impl Settings {
    /// What the file says. One that does not exist yet says nothing.
    pub fn read(path: &Path, environment: &Environment) -> Result<Self> {
        let text = file::read(path)?.unwrap_or_default();
        let mut top = toml::parse(&text).with_context(|| file::left_alone(path))?;
        rename_retired_keys(&mut top);
        Ok(Self::of(&top, path, environment))
    }

    pub fn unset(environment: &Environment) -> Self {
        Self::of(&DocumentMut::new(), &environment.usual_config_file(), environment)
    }

    /// Writes the keys that differ, and says whether there were any.
    pub fn write(&self, path: &Path, environment: &Environment) -> Result<bool> {
        file::edit(path, |text| {
            toml::edit(text, |top| {
                rename_retired_keys(top);
                self.apply(&Self::of(top, path, environment), top.as_item_mut())
            })
        })
    }

    fn of(top: &DocumentMut, path: &Path, environment: &Environment) -> Self {
        let get = |table, key| toml::get(top, &[table, key]);
        let text = |table, key| get(table, key).and_then(Item::as_str).map(str::to_owned);
        let resolve =
            |named: &str| environment.resolve(named.as_ref(), path.parent().unwrap_or(path));
        let is_knowbrews = path.ends_with(KNOWBREW_CONFIG)
            || environment.own_config_file().is_none() && path != environment.usual_config_file();
        let root = top.get("root").and_then(Item::as_str).filter(|root| !root.is_empty());
        let vault = root.or(is_knowbrews.then_some("..")).map(resolve);
        let sources = source_folders(top).into_iter();
        Self {
            vault: canonical(vault.unwrap_or_else(|| environment.usual_vault())),
            sources: sources.map(|(agent, folder)| (agent, resolve(&folder))).collect(),
            backend: text("llm", "backend"),
            models: MODEL_KEYS.map(|key| text("llm", key).unwrap_or_default()),
            auto_draw: get("draw", "auto").and_then(Item::as_bool),
            daily_tokens: get("llm", "daily_tokens").and_then(Item::as_integer),
            embedding_model: text("embedding", "model").filter(|model| !model.is_empty()),
            archive: get("index", "archive").and_then(Item::as_bool),
        }
    }

    fn apply(&self, current: &Self, top: &mut Item) -> Result<()> {
        if self.vault != current.vault {
            toml::set(top, "root", utf8(&self.vault)?);
        }
        for ((table, key, wanted), (.., current)) in
            self.scalars().into_iter().zip(current.scalars())
        {
            let differs =
                |wanted: &Value| current.is_none_or(|it| it.to_string() != wanted.to_string());
            if let Some(wanted) = wanted.filter(differs) {
                toml::set(toml::table(top, table)?, key, wanted);
            }
        }
        if self.sources != current.sources {
            top["sources"] = source_tables(&self.sources)?.into();
        }
        Ok(())
    }

    /// Each with its table and its key.
    fn scalars(&self) -> Vec<(&'static str, &'static str, Option<Value>)> {
        let mut scalars = vec![("llm", "backend", self.backend.as_ref().map(Value::from))];
        let models = MODEL_KEYS.into_iter().zip(&self.models);
        scalars.extend(models.map(|(key, model)| ("llm", key, Some(model.into()))));
        scalars.extend([
            ("llm", "daily_tokens", self.daily_tokens.map(Value::from)),
            ("draw", "auto", self.auto_draw.map(Value::from)),
            ("embedding", "model", self.embedding_model.as_ref().map(Value::from)),
            ("index", "archive", self.archive.map(Value::from)),
        ]);
        scalars
    }
}

fn source_folders(top: &DocumentMut) -> Vec<(Agent, String)> {
    let mut folders = Vec::new();
    for source in (0..).map_while(|index: usize| top.get("sources")?.get(index)) {
        let name = source.get("parser").or(source.get("agent")).and_then(Item::as_str);
        let Some(agent) = name.and_then(|name| name.parse().ok()) else { continue };
        let listed = source.get("paths").and_then(Item::as_array).into_iter().flatten();
        let paths = listed.chain(source.get("path").and_then(Item::as_value));
        folders.extend(paths.filter_map(Value::as_str).map(|path| (agent, path.to_owned())));
    }
    folders
}

fn source_tables(sources: &[(Agent, PathBuf)]) -> Result<ArrayOfTables> {
    let table = |run: &[(Agent, PathBuf)]| {
        let paths = run.iter().map(|(_, path)| utf8(path)).collect::<Result<Array>>()?;
        Ok(Table::from_iter([("agent", value(run[0].0.name())), ("paths", value(paths))]))
    };
    sources.chunk_by(|a, b| a.0 == b.0).map(table).collect()
}

/// Does for an early knowbrew config what knowbrew's own `init` does.
fn rename_retired_keys(top: &mut DocumentMut) {
    let Some(llm) = top.get_mut("llm").and_then(Item::as_table_like_mut) else { return };
    for setting in ["model", "effort"] {
        let Some(draft) = llm.remove(&format!("draw_{setting}")) else { continue };
        llm.entry(&format!("draw_draft_{setting}")).or_insert(draft);
        if let Some(brew) = llm.get(&format!("brew_{setting}")).cloned() {
            llm.entry(&format!("draw_extract_{setting}")).or_insert(brew);
        }
    }
}
