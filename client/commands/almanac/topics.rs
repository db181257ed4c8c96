//! The commands about topics: `topics`, `tag` and `untag`.

use anyhow::{Result, ensure};
use stillroom::v1::{
    ChangeTopicRequest, GetTopicRequest, ListTopicsRequest, TagPagesRequest,
    change_topic_request::{Change, Create, Delete},
};

use super::{Client, address, report_missing, slugs_from_stdin};
use crate::{
    args::almanac::{Tag, Topics, TopicsCommand, Wiki},
    output::almanac::{
        self as output,
        topics::{Changed, Shown, Tagged},
    },
};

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
    output::print(client.printer, &Changed { change, reply })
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
    output::warn(&reply.warnings);
    output::print(client.printer, &reply)
}

async fn show(client: &Client, wiki: &Wiki, topic: String, descendants: bool) -> Result<()> {
    let request = GetTopicRequest { wiki: address(client, wiki), topic, descendants };
    let reply = client.connect().await?.almanac().get_topic(request).await?.into_inner();
    output::warn(&reply.warnings);
    output::print(client.printer, &Shown { topic: reply.topic.unwrap_or_default(), descendants })
}

async fn retag(client: &Client, request: TagPagesRequest) -> Result<()> {
    let removed = request.remove;
    let reply = client.connect().await?.almanac().tag_pages(request).await?.into_inner();
    output::print(client.printer, &Tagged { reply: &reply, removed })?;
    report_missing(&reply.missing)
}
