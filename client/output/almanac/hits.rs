//! Pages, as `stillroom search` lists them.

use serde_json::{Value, json};
use stillroom::v1::PageHit;

use crate::output::{
    json,
    layout::{Page, accent, alert, dim, plain},
    results::Hit,
    words,
};

impl Hit for PageHit {
    const NONE: &str = "No pages found.";
    const INSTEAD: &str = "Try other words, or `stillroom almanac topics`.";

    fn json(&self) -> Value {
        let hit = json!({
            "id": id(self),
            "slug": self.slug,
            "timestamp": json::timestamp(self.updated_at),
            "title": self.title,
            "wiki": self.wiki,
            "path": self.path,
            "archived": self.archived.then_some(true),
        });
        let hit = json::with_excerpt(hit, &self.excerpt, &self.highlights);
        json::without_empty(hit, &["wiki", "archived", "excerpt"])
    }

    fn text(&self, page: &mut Page) {
        let (time, mark) =
            (words::ago(self.updated_at), if self.archived { "archived" } else { "" });
        page.line([accent(id(self)), plain(&self.title), dim(time), alert(mark)]);
        page.line([dim(&self.path)]);
        page.highlighted(&self.excerpt, &self.highlights);
    }

    fn next_step(&self) -> Option<&'static str> {
        Some("Read a page with `stillroom almanac show SLUG --wiki NAME`.")
    }
}

/// As a link from another wiki names the page.
fn id(PageHit { wiki, slug, .. }: &PageHit) -> String {
    if wiki.is_empty() { slug.clone() } else { format!("{wiki}:{slug}") }
}
