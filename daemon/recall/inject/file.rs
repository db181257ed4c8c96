//! What is known about a file that an agent reads or edits.

use std::path::{Path, PathBuf};

use anyhow::Result;
use chrono::Utc;
use stillroom::text::{cut_end, one_line};

use super::{
    HookCaller, Injector,
    text::{self, ItemList, RenderedItem},
};
use crate::{almanac::Mention, fs::paths::resolve_links, store::knowledge::injections::Kind};

/// One tool call may name many files, and one file may have a long history.
const MAX_FILES: usize = 8;
const MAX_CLAIMS: usize = 5;
const MAX_PAGES: usize = 3;
const TITLE_BYTES: usize = 120;

impl Injector {
    pub(super) async fn linked_to(
        &self,
        files: &[PathBuf],
        caller: &HookCaller,
    ) -> Result<Vec<ItemList>> {
        let mut parts = Vec::new();
        for file in files.iter().take(MAX_FILES) {
            parts.extend(self.about(&resolve_links(file), caller).await?);
        }
        Ok(parts)
    }

    /// The file's own folder decides its subject, wherever the session works.
    async fn about(&self, file: &Path, caller: &HookCaller) -> Result<Vec<ItemList>> {
        let (view, pages) = tokio::join!(
            self.knowledge.view(file.parent().unwrap_or(file), true),
            self.almanac.pages_mentioning_quickly(file),
        );
        // A broken wiki is no reason to hold the claims back.
        let (view, pages) = (view?, pages.unwrap_or_default());
        let name = one_line(&view.relative(file).to_string_lossy());

        let reason = format!("it is tied to {name}");
        let ids = view.linked_to(file, MAX_CLAIMS).await?;
        let reasons = ids.into_iter().map(|id| (id, reason.clone())).collect();
        let claims = self.claim_items(&view, reasons, caller).await?;
        let pages = pages.iter().take(MAX_PAGES).map(|page| pointer(page, &name)).collect();
        Ok(vec![
            ItemList { heading: format!("Approved claims tied to {name}:"), entries: claims },
            ItemList {
                heading: format!("Wiki pages that mention {name} (`stillroom almanac show SLUG`):"),
                entries: pages,
            },
        ])
    }
}

/// Nobody has approved a page, so only its title is given.
fn pointer(page: &Mention, file: &str) -> RenderedItem {
    let title = one_line(&page.title);
    let (title, age) = (cut_end(&title, TITLE_BYTES), text::age(page.modified, Utc::now()));
    let place = page.path.as_os_str().as_encoded_bytes();
    RenderedItem {
        text: format!("- {title} [{}, {age}]", page.slug),
        item: text::item(Kind::Page, &page.slug, place, &format!("it mentions {file}")),
    }
}
