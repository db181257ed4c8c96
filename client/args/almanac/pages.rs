//! The flags of the commands that read pages.

use super::Wiki;

#[derive(Debug, clap::Args)]
pub struct Search {
    /// Each word must start a word of the page; in double quotes, an exact phrase
    pub query: Vec<String>,
    /// Only pages with all of these topics
    #[arg(long, value_name = "TOPIC", num_args = 1..)]
    pub topic: Vec<String>,
    /// Only pages about this file, or about anything in this folder (end it with /)
    #[arg(long, value_name = "PATH")]
    pub mentions: Option<String>,
    /// Only pages changed within this age (30m, 12h, 7d, 2w)
    #[arg(long, value_name = "AGE", allow_hyphen_values = true)]
    pub since: Option<String>,
    /// Only pages not changed within this age
    #[arg(long, value_name = "AGE", allow_hyphen_values = true)]
    pub stale: Option<String>,
    /// Only pages with no topic
    #[arg(long)]
    pub orphan: bool,
    /// Add archived pages
    #[arg(long)]
    pub include_archive: bool,
    /// Only archived pages
    #[arg(long)]
    pub archived: bool,
    /// The most pages to list [default: all]
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    pub limit: Option<String>,
    #[command(flatten)]
    pub wiki: Wiki,
}

#[derive(Debug, clap::Args)]
pub struct Slugs {
    /// The page's slug, as `search` prints it
    pub slug: Option<String>,
    /// Read slugs from stdin, one to a line
    #[arg(long)]
    pub stdin: bool,
    #[command(flatten)]
    pub wiki: Wiki,
}

#[derive(Debug, clap::Args)]
pub struct Show {
    #[command(flatten)]
    pub pages: Slugs,
    /// Only the body
    #[arg(long, visible_alias = "body")]
    pub raw: bool,
    /// Only the header
    #[arg(long)]
    pub meta: bool,
    /// Only the first paragraph
    #[arg(long)]
    pub lead: bool,
    /// Its title
    #[arg(long, help_heading = "Fields")]
    pub title: bool,
    /// Its topics
    #[arg(long, help_heading = "Fields")]
    pub topics: bool,
    /// The files and folders that it is about
    #[arg(long, help_heading = "Fields")]
    pub files: bool,
    /// The pages that it links to
    #[arg(long, help_heading = "Fields")]
    pub links: bool,
    /// The pages that link to it
    #[arg(long, help_heading = "Fields")]
    pub backlinks: bool,
    /// Its links into other wikis
    #[arg(long, help_heading = "Fields")]
    pub xwiki: bool,
    /// When it was archived, what replaced it and what it replaced
    #[arg(long, help_heading = "Fields")]
    pub lineage: bool,
    /// When it last changed
    #[arg(long, help_heading = "Fields")]
    pub updated: bool,
    /// The path of its file
    #[arg(long, help_heading = "Fields")]
    pub path: bool,
}

#[derive(Debug, clap::Args)]
pub struct Health {
    /// Only pages with this topic or one below it
    #[arg(long)]
    pub topic: Option<String>,
    /// The age at which a page is stale
    #[arg(long, value_name = "AGE", default_value = "90d", allow_hyphen_values = true)]
    pub stale: String,
    /// Only the pages whose slugs are on stdin, one to a line
    #[arg(long)]
    pub stdin: bool,
    /// Exit with 1 if anything is found
    #[arg(long)]
    pub check: bool,
    #[command(flatten)]
    pub wiki: Wiki,
}
