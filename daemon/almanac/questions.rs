//! Pages for the search across all kinds of record, which ranks partial matches and word forms.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Result;
use itertools::Itertools;
use stillroom::time::Time;

use super::{Almanac, Wiki, page::Page};
use crate::{
    fault::Warning,
    privacy::Screen,
    redact::redact,
    search::{
        Found, Query,
        excerpt::{Excerpt, Excerpter},
        notes::{self, Kind},
    },
    store::nanos,
};

pub struct Reach<'a> {
    /// The wiki around this folder is searched, registered or not.
    pub folder: Option<&'a Path>,
    /// Whether the registered wikis are searched too.
    pub is_everywhere: bool,
    pub include_archived: bool,
    /// A wiki in a place that this bars is not even read.
    pub screen: Screen,
}

pub struct Located {
    pub slug: String,
    pub page: Arc<Page>,
    /// The page's file.
    pub path: PathBuf,
    /// Its wiki's name, unless that is not registered.
    pub wiki: Option<String>,
    pub updated: Time,
}

/// The pages within reach, by their names in the index.
struct Admitted(HashMap<String, Arc<Located>>);

impl Almanac {
    /// A wiki that cannot be read is passed over with a warning. This registers nothing.
    pub async fn answer(&self, query: &Query, reach: Reach<'_>) -> Result<Found<Arc<Located>>> {
        let mut warnings = Vec::new();
        let mut warn = |error: anyhow::Error| warnings.push(Warning::new("", format!("{error:#}")));
        let registered = self.with_registry(|registry| registry.named_wikis()).await;
        let registered = registered.map_err(&mut warn).unwrap_or_default();
        let here = match reach.folder {
            Some(folder) => self.around(folder).await?,
            None => None,
        };
        let others = registered.iter().map(|(_, wiki)| wiki).filter(|_| reach.is_everywhere);
        let wikis: Vec<&Wiki> = here.iter().chain(others).unique().collect();

        let (mut admitted, mut seen) = (HashMap::new(), HashSet::new());
        for wiki in wikis {
            if reach.screen.bars_folder(&self.store, &wiki.root).await? {
                continue;
            }
            let Ok(catalog) = self.catalog(wiki).await.map_err(&mut warn) else { continue };
            let (table, dates) = (self.indexed(&catalog).await?, self.dates(&catalog).await);
            let name = registered.iter().find(|it| it.1 == *wiki).map(|(name, _)| name);
            for entry in catalog.pages.values() {
                let is_wanted = reach.include_archived || !entry.page().is_archived();
                // The worktrees of a repository hold the same pages.
                if is_wanted && seen.insert((entry.key, entry.reading.digest)) {
                    let located = Located {
                        slug: entry.slug.clone(),
                        page: Arc::clone(&entry.reading.page),
                        path: catalog.path(entry),
                        wiki: name.cloned(),
                        updated: dates.updated(entry),
                    };
                    admitted.insert(table.name_of(entry.key), Arc::new(located));
                }
            }
        }
        if admitted.is_empty() {
            return Ok(Found { hits: Vec::new(), total: 0, warnings });
        }
        let mut found = notes::search(&self.store, query, &Admitted(admitted)).await?;
        found.warnings.extend(warnings);
        Ok(found)
    }
}

impl notes::Filter for Admitted {
    const KIND: Kind = Kind::Page;
    type Note = Arc<Located>;

    async fn admit(&self, among: Option<&[String]>) -> Result<Vec<(String, i64)>> {
        let dated = |(name, page): (&String, &Arc<Located>)| (name.clone(), nanos(page.updated));
        Ok(match among {
            Some(names) => {
                names.iter().filter_map(|it| self.0.get_key_value(it)).map(dated).collect()
            }
            None => self.0.iter().map(dated).collect(),
        })
    }

    async fn fetch(&self, names: &[String]) -> Result<HashMap<String, Arc<Located>>> {
        Ok(names.iter().filter_map(|it| Some((it.clone(), Arc::clone(self.0.get(it)?)))).collect())
    }

    fn excerpt(located: &Arc<Located>, excerpter: &Excerpter) -> Option<Excerpt> {
        Some(excerpter.excerpt(&[&redact(&located.page.prose())]))
    }
}
