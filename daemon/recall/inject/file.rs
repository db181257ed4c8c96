//! What is known about a file that an agent reads or edits.

use std::path::{Path, PathBuf};

use anyhow::Result;
use chrono::Utc;
use stillroom::text::{cut_end, one_line};

use super::{
    Flow,
    text::{self, Entry, Part, STATEMENT_BYTES},
};
use crate::{almanac::Mention, knowledge::active::Vouched, store::knowledge::injections::Kind};

/// One tool call may name many files, and one file may have a long history.
const MOST_FILES: usize = 8;
const MOST_CLAIMS: usize = 5;
const MOST_PAGES: usize = 3;
const TITLE_BYTES: usize = 120;

impl Flow {
    pub(super) async fn tied_to(&self, files: &[PathBuf]) -> Result<Vec<Part>> {
        let mut parts = Vec::new();
        for file in files.iter().take(MOST_FILES) {
            parts.extend(self.about(file).await?);
        }
        Ok(parts)
    }

    /// The file's own folder decides its subject, wherever the session works.
    async fn about(&self, file: &Path) -> Result<Vec<Part>> {
        let (outlook, pages) = tokio::join!(
            self.knowledge.outlook(file.parent().unwrap_or(file)),
            self.almanac.pages_mentioning_quickly(file),
        );
        // A broken wiki is no reason to hold the claims back.
        let (outlook, pages) = (outlook?, pages.unwrap_or_default());
        let name = one_line(&outlook.relative(file).to_string_lossy());

        let reason = format!("it is tied to {name}");
        let entry = |Vouched { claim, is_stale }: &Vouched| {
            Entry::claim(claim, *is_stale, &reason, STATEMENT_BYTES, Utc::now())
        };
        let ids = outlook.tied_to(file, MOST_CLAIMS).await?;
        let claims = outlook.vouch(&ids).await?.iter().map(entry).collect();
        let pages = pages.iter().take(MOST_PAGES).map(|page| pointer(page, &name)).collect();
        Ok(vec![
            Part { heading: format!("Approved claims tied to {name}:"), entries: claims },
            Part {
                heading: format!("Wiki pages that mention {name} (`stillroom almanac show SLUG`):"),
                entries: pages,
            },
        ])
    }
}

/// Nobody has approved a page, so only its title is given.
fn pointer(page: &Mention, file: &str) -> Entry {
    let title = one_line(&page.title);
    let (title, age) = (cut_end(&title, TITLE_BYTES), text::age(page.modified, Utc::now()));
    let place = page.path.as_os_str().as_encoded_bytes();
    Entry {
        text: format!("- {title} [{}, {age}]", page.slug),
        item: text::item(Kind::Page, &page.slug, place, &format!("it mentions {file}")),
    }
}
