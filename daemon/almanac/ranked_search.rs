//! Pages for the search across all kinds of record, which ranks partial matches and word forms.

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
    sync::Arc,
};

use anyhow::Result;
use itertools::Itertools;
use stillroom::time::Time;

use super::{Almanac, Wiki, catalog::Loss, page::Page};
use crate::{
    config::Privacy,
    fault::Warning,
    privacy::Blocklist,
    redact::redact,
    search::{
        Filter, Found, Query,
        excerpt::{Excerpt, Excerpter},
        notes::{self, Kind},
    },
    store::nanos,
};

pub struct FoundPage {
    pub slug: String,
    pub page: Arc<Page>,
    /// The page's file.
    pub path: PathBuf,
    /// Its wiki's name, unless that is not registered.
    pub wiki: Option<String>,
    pub updated: Time,
}

/// The pages in scope, by their names in the index.
struct PageFilter(HashMap<String, Arc<FoundPage>>);

impl Almanac {
    /// A wiki that cannot be read is passed over with a warning, and an excluded one is not read.
    /// This registers nothing.
    pub async fn ranked_search(
        &self,
        query: &Query,
        filter: &Filter,
        privacy: &Privacy,
    ) -> Result<Found<Arc<FoundPage>>> {
        let mut warnings = Vec::new();
        let mut warn = |error: anyhow::Error| warnings.push(Warning::new("", format!("{error:#}")));
        let registered = self.with_registry(|registry| registry.named_wikis()).await;
        let registered = registered.map_err(&mut warn).unwrap_or_default();
        let here = match filter.here.as_deref().or(filter.cwd.as_deref()) {
            Some(folder) => self.around(folder).await?,
            None => None,
        };
        let others = registered.iter().map(|(_, wiki)| wiki).filter(|_| filter.here.is_none());
        let wikis: Vec<&Wiki> = here.iter().chain(others).unique().collect();

        let (mut admitted, mut seen, mut left_out) = (HashMap::new(), HashSet::new(), Vec::new());
        for wiki in wikis {
            if Blocklist::excludes(&self.store, privacy, &wiki.root).await? {
                continue;
            }
            let Ok(catalog) = self.catalog(wiki).await.map_err(&mut warn) else { continue };
            let Ok((table, behind)) = self.indexed(&catalog).await.map_err(&mut warn) else {
                continue;
            };
            let skipped = catalog.problems.iter().filter(|problem| problem.loss == Loss::File);
            let skipped =
                skipped.map(|it| Warning::new(wiki.pages_folder().join(&it.file), &it.reason));
            left_out.extend(skipped.chain(behind));
            let dates = self.dates(&catalog).await;
            let name = registered.iter().find(|it| it.1 == *wiki).map(|(name, _)| name);
            for entry in catalog.pages.values() {
                let is_wanted = filter.include_retired || !entry.page().is_archived();
                // The worktrees of a repository hold the same pages.
                if is_wanted && seen.insert((entry.key, entry.parsed.digest)) {
                    let found = FoundPage {
                        slug: entry.slug.clone(),
                        page: Arc::clone(&entry.parsed.page),
                        path: catalog.path(entry),
                        wiki: name.cloned(),
                        updated: dates.updated(entry),
                    };
                    admitted.insert(table.name_of(entry.key), Arc::new(found));
                }
            }
        }
        warnings.extend(left_out);
        if admitted.is_empty() {
            return Ok(Found { hits: Vec::new(), total: 0, warnings });
        }
        let mut found = notes::search(&self.store, query, &PageFilter(admitted)).await?;
        found.warnings.extend(warnings);
        Ok(found)
    }
}

impl notes::Collection for PageFilter {
    const KIND: Kind = Kind::Page;
    type Note = Arc<FoundPage>;

    async fn admit(&self, among: Option<&[String]>) -> Result<Vec<(String, i64)>> {
        let dated = |(name, page): (&String, &Arc<FoundPage>)| (name.clone(), nanos(page.updated));
        Ok(match among {
            Some(names) => {
                names.iter().filter_map(|it| self.0.get_key_value(it)).map(dated).collect()
            }
            None => self.0.iter().map(dated).collect(),
        })
    }

    async fn fetch(&self, names: &[String]) -> Result<HashMap<String, Arc<FoundPage>>> {
        Ok(names.iter().filter_map(|it| Some((it.clone(), Arc::clone(self.0.get(it)?)))).collect())
    }

    fn excerpt(found: &Arc<FoundPage>, excerpter: &Excerpter) -> Option<Excerpt> {
        Some(excerpter.excerpt(&[&redact(&found.page.prose())]))
    }
}
