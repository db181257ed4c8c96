//! The commands about topics: `topics`, `tag` and `untag`.

use anyhow::{Result, ensure};
use clap::Subcommand;
use stillroom::v1::{
    ChangeTopicRequest, GetTopicRequest, ListTopicsRequest, TagPagesRequest,
    change_topic_request::{Change, Create, Delete},
};

use super::wikis::{Wiki, address, report_missing, slugs_from_stdin};
use crate::{
    client::Client,
    compat::codealmanac::{
        self,
        topics::{Changed, Shown, Tagged},
    },
};

#[derive(Debug, clap::Args)]
pub struct Topics {
    #[command(subcommand)]
    pub command: Option<TopicsCommand>,
    #[command(flatten)]
    pub wiki: Wiki,
}

#[derive(Debug, Subcommand)]
pub enum TopicsCommand {
    /// List the topics, each with its count of pages (the default)
    #[command(after_help = "Example: stillroom almanac topics list --json")]
    List,
    /// Print a topic's parents, children and pages
    #[command(after_help = "Example: stillroom almanac topics show stack --descendants")]
    Show {
        topic: String,
        /// Add the pages of the topics below it
        #[arg(long)]
        descendants: bool,
    },
    /// Declare a topic, or give one more parents
    #[command(
        after_help = "Example: stillroom almanac topics create 'Row Locking' --parent database"
    )]
    Create {
        /// Its title, which also gives its slug
        name: String,
        /// A topic to put it under; may be repeated
        #[arg(long, value_name = "TOPIC")]
        parent: Vec<String>,
    },
    /// Put a topic under another
    #[command(after_help = "Example: stillroom almanac topics link payments flows")]
    Link { child: String, parent: String },
    /// Take a topic from under another
    #[command(after_help = "Example: stillroom almanac topics unlink payments flows")]
    Unlink { child: String, parent: String },
    /// Rename a topic, in the topics file and on every page
    #[command(after_help = "Example: stillroom almanac topics rename payments billing")]
    Rename { old: String, new: String },
    /// Remove a topic from the topics file and from every page
    #[command(after_help = "Example: stillroom almanac topics delete legacy")]
    Delete { topic: String },
    /// Set a topic's description; empty text clears it
    #[command(after_help = "Example: stillroom almanac topics describe stack 'What we depend on'")]
    Describe { topic: String, text: String },
}

#[derive(Debug, clap::Args)]
pub struct Tag {
    /// The page's slug and then the topics; with --stdin, only the topics
    #[arg(value_name = "PAGE_AND_TOPICS")]
    pub words: Vec<String>,
    /// Read the pages' slugs from stdin, one to a line
    #[arg(long)]
    pub stdin: bool,
    #[command(flatten)]
    pub wiki: Wiki,
}

pub async fn run(client: &Client, Topics { command, wiki }: Topics) -> Result<()> {
    let (topic, change) = match command.unwrap_or(TopicsCommand::List) {
        TopicsCommand::List => return list(client, &wiki).await,
        TopicsCommand::Show { topic, descendants } => {
            return show(client, &wiki, topic, descendants).await;
        }
        TopicsCommand::Create { name, parent } => {
            (name, Change::Create(Create { parents: parent }))
        }
        TopicsCommand::Link { child, parent } => (child, Change::LinkTo(parent)),
        TopicsCommand::Unlink { child, parent } => (child, Change::UnlinkFrom(parent)),
        TopicsCommand::Rename { old, new } => (old, Change::RenameTo(new)),
        TopicsCommand::Delete { topic } => (topic, Change::Delete(Delete {})),
        TopicsCommand::Describe { topic, text } => (topic, Change::Describe(text)),
    };
    let wiki = address(client, &wiki);
    let request = ChangeTopicRequest { wiki, topic, change: Some(change.clone()) };
    let reply = client.connect().await?.almanac().change_topic(request).await?.into_inner();
    codealmanac::print(client.printer, &Changed { change, reply })
}

pub async fn tag(client: &Client, Tag { mut words, stdin, wiki }: Tag) -> Result<()> {
    ensure!(stdin || !words.is_empty(), "tag requires a page slug (or --stdin)");
    let slugs = if stdin { slugs_from_stdin()? } else { vec![words.remove(0)] };
    let wiki = address(client, &wiki);
    retag(client, TagPagesRequest { wiki, slugs, topics: words, remove: false }).await
}

pub async fn untag(client: &Client, page: String, topic: String, wiki: &Wiki) -> Result<()> {
    let wiki = address(client, wiki);
    retag(client, TagPagesRequest { wiki, slugs: vec![page], topics: vec![topic], remove: true })
        .await
}

async fn list(client: &Client, wiki: &Wiki) -> Result<()> {
    let request = ListTopicsRequest { wiki: address(client, wiki) };
    let reply = client.connect().await?.almanac().list_topics(request).await?.into_inner();
    codealmanac::warn(&reply.warnings);
    codealmanac::print(client.printer, &reply)
}

async fn show(client: &Client, wiki: &Wiki, topic: String, descendants: bool) -> Result<()> {
    let request = GetTopicRequest { wiki: address(client, wiki), topic, descendants };
    let reply = client.connect().await?.almanac().get_topic(request).await?.into_inner();
    codealmanac::warn(&reply.warnings);
    codealmanac::print(
        client.printer,
        &Shown { topic: reply.topic.unwrap_or_default(), descendants },
    )
}

async fn retag(client: &Client, request: TagPagesRequest) -> Result<()> {
    let removed = request.remove;
    let reply = client.connect().await?.almanac().tag_pages(request).await?.into_inner();
    codealmanac::print(client.printer, &Tagged { reply: &reply, removed })?;
    report_missing(&reply.missing)
}
