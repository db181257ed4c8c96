//! What `init`, `list` and `reindex` print.

use serde_json::{Value, json};
use stillroom::{
    text::counted,
    v1::{InitWikiResponse, ListWikisResponse, RegisteredWiki, ReindexWikiResponse},
};

use super::answer::{Answer, NOTHING};

pub struct Dropped<'a> {
    pub name: &'a str,
    pub entry: Option<&'a RegisteredWiki>,
}

impl Answer for InitWikiResponse {
    fn json(&self) -> Value {
        json!(self)
    }

    fn lines(&self) -> Vec<String> {
        let verb = if self.existed { "updated" } else { "initialized" };
        let line =
            |wiki: &RegisteredWiki| format!("{verb} wiki \"{}\" at {}", wiki.name, self.folder);
        self.wiki.iter().map(line).collect()
    }
}

impl Answer for ListWikisResponse {
    fn json(&self) -> Value {
        json!(self.wikis)
    }

    fn lines(&self) -> Vec<String> {
        if self.wikis.is_empty() {
            return vec![
                "no wikis registered. Run `stillroom almanac init` in a repository.".into(),
            ];
        }
        let lines = |RegisteredWiki { name, description, path, .. }: &RegisteredWiki| {
            [format!("{name} {NOTHING} {description}").trim_end().to_owned(), format!("  {path}")]
        };
        self.wikis.iter().flat_map(lines).collect()
    }
}

impl Answer for Dropped<'_> {
    fn json(&self) -> Value {
        json!({ "removed": self.entry })
    }

    fn lines(&self) -> Vec<String> {
        vec![match self.entry {
            Some(wiki) => format!("removed \"{}\" ({})", wiki.name, wiki.path),
            None => format!("no registry entry named \"{}\"", self.name),
        }]
    }
}

impl Answer for ReindexWikiResponse {
    fn json(&self) -> Value {
        let Self { pages, updated, removed, skipped, .. } = self;
        json!({ "pages": pages, "updated": updated, "removed": removed, "skipped": skipped })
    }

    fn lines(&self) -> Vec<String> {
        let Self { pages, updated, removed, skipped, .. } = self;
        let skipped = if *skipped == 0 { String::new() } else { format!("; {skipped} skipped") };
        let pages = counted(*pages, "page");
        vec![format!("reindexed: {pages} ({updated} updated, {removed} removed{skipped})")]
    }
}
