//! The `Almanac` service.

mod replies;

use std::{collections::BTreeSet, sync::Arc};

use stillroom::{
    time::Time,
    v1::{self, almanac_server::Almanac, change_topic_request},
};
use tonic::{Request, Response, Result, Status};

use super::{
    Api,
    convert::{absolute, instant, present},
    status,
};
use crate::almanac::{
    Address, Catalog, Wiki,
    health::Scope,
    registry::Naming,
    search::{Archive, Search},
    slug::kebab,
    tags::Tagging,
    topics::TopicEdit,
};

#[tonic::async_trait]
impl Almanac for Api {
    async fn init_wiki(
        &self,
        request: Request<v1::InitWikiRequest>,
    ) -> Result<Response<v1::InitWikiResponse>> {
        let v1::InitWikiRequest { cwd, name, description } = request.into_inner();
        let naming = Naming { name, description };
        let done = self.almanac.init(absolute("cwd", &cwd)?, naming).await.map_err(status)?;
        Ok(Response::new(v1::InitWikiResponse {
            wiki: Some(done.entry.into()),
            folder: done.wiki.folder().to_string_lossy().into_owned(),
            existed: done.existed,
        }))
    }

    async fn list_wikis(
        &self,
        request: Request<v1::ListWikisRequest>,
    ) -> Result<Response<v1::ListWikisResponse>> {
        let cwd = absolute("cwd", &request.get_ref().cwd)?;
        let wikis = self.almanac.list(cwd).await.map_err(status)?.into_iter();
        Ok(Response::new(v1::ListWikisResponse { wikis: wikis.map(Into::into).collect() }))
    }

    async fn drop_wiki(
        &self,
        request: Request<v1::DropWikiRequest>,
    ) -> Result<Response<v1::DropWikiResponse>> {
        let dropped = self.almanac.unregister(request.into_inner().name).await.map_err(status)?;
        Ok(Response::new(v1::DropWikiResponse { dropped: dropped.map(Into::into) }))
    }

    async fn search_wiki(
        &self,
        request: Request<v1::SearchWikiRequest>,
    ) -> Result<Response<v1::SearchWikiResponse>> {
        let request = request.into_inner();
        let search = Search {
            archive: match request.archived() {
                v1::ArchivedPages::Unspecified => Archive::Hidden,
                v1::ArchivedPages::Included => Archive::Included,
                v1::ArchivedPages::Only => Archive::Only,
            },
            text: present(request.query),
            topics: request.topics,
            mentions: present(request.mentions),
            updated_since: instant(request.updated_since)?,
            updated_before: instant(request.updated_before)?,
            orphans: request.orphans,
            limit: request.limit.and_then(|limit| limit.try_into().ok()),
        };
        let wiki = self.wiki(request.wiki).await?;
        let (catalog, hits, behind) = self.almanac.search(&wiki, &search).await.map_err(status)?;
        Ok(Response::new(v1::SearchWikiResponse {
            pages: hits.iter().map(|hit| replies::head(&hit.entry, hit.updated)).collect(),
            warnings: catalog.warnings().into_iter().chain(behind.map(|it| it.reason)).collect(),
        }))
    }

    async fn get_wiki_pages(
        &self,
        request: Request<v1::GetWikiPagesRequest>,
    ) -> Result<Response<v1::GetWikiPagesResponse>> {
        let v1::GetWikiPagesRequest { wiki, slugs } = request.into_inner();
        let catalog = self.wiki_catalog(wiki).await?;
        let dates = self.almanac.dates(&catalog).await;
        let mut reply =
            v1::GetWikiPagesResponse { warnings: catalog.warnings(), ..Default::default() };
        for slug in slugs {
            match catalog.pages.get(&slug) {
                Some(entry) => reply.pages.push(replies::page(&catalog, entry, &dates)),
                None => reply.missing.push(slug),
            }
        }
        Ok(Response::new(reply))
    }

    async fn list_topics(
        &self,
        request: Request<v1::ListTopicsRequest>,
    ) -> Result<Response<v1::ListTopicsResponse>> {
        let catalog = self.wiki_catalog(request.into_inner().wiki).await?;
        let all = catalog.topics();
        let topics = all.iter().map(|(slug, topic)| {
            replies::topic(&all, slug, topic, catalog.tagged(&BTreeSet::from([slug.clone()])))
        });
        let topics = topics.collect();
        Ok(Response::new(v1::ListTopicsResponse { topics, warnings: catalog.warnings() }))
    }

    async fn get_topic(
        &self,
        request: Request<v1::GetTopicRequest>,
    ) -> Result<Response<v1::GetTopicResponse>> {
        let v1::GetTopicRequest { wiki, topic, descendants } = request.into_inner();
        let catalog = self.wiki_catalog(wiki).await?;
        let (all, slug) = (catalog.topics(), kebab(&topic));
        let topic = all.get(&slug).map_err(|missing| {
            // One of them may be why, as when the topics file is broken.
            Status::not_found([vec![missing.to_string()], catalog.warnings()].concat().join("\n"))
        })?;
        let family = if descendants { all.with_descendants(&slug) } else { [slug.clone()].into() };
        Ok(Response::new(v1::GetTopicResponse {
            topic: Some(replies::topic(&all, &slug, topic, catalog.tagged(&family))),
            warnings: catalog.warnings(),
        }))
    }

    async fn change_topic(
        &self,
        request: Request<v1::ChangeTopicRequest>,
    ) -> Result<Response<v1::ChangeTopicResponse>> {
        use change_topic_request::Change as Wire;
        let v1::ChangeTopicRequest { wiki, topic, change } = request.into_inner();
        let change = match change.ok_or_else(|| Status::invalid_argument("`change` is missing"))? {
            Wire::Create(create) => TopicEdit::Create { parents: create.parents },
            Wire::LinkTo(parent) => TopicEdit::Link { parent },
            Wire::UnlinkFrom(parent) => TopicEdit::Unlink { parent },
            Wire::RenameTo(to) => TopicEdit::Rename { to },
            Wire::Delete(_) => TopicEdit::Delete,
            Wire::Describe(text) => TopicEdit::Describe { text },
        };
        let wiki = self.wiki(wiki).await?;
        let changed = self.almanac.change_topic(&wiki, topic, change).await.map_err(status)?;
        Ok(Response::new(v1::ChangeTopicResponse {
            slug: changed.slug,
            other: changed.other,
            is_new: changed.is_new,
            pages_changed: changed.pages as u64,
        }))
    }

    async fn tag_pages(
        &self,
        request: Request<v1::TagPagesRequest>,
    ) -> Result<Response<v1::TagPagesResponse>> {
        let v1::TagPagesRequest { wiki, slugs, topics, remove } = request.into_inner();
        let tagging = if remove { Tagging::Remove } else { Tagging::Add };
        let wiki = self.wiki(wiki).await?;
        let tagged = self.almanac.tag(&wiki, slugs, &topics, tagging).await.map_err(status)?;
        let page = |(slug, changed)| v1::tag_pages_response::Page { slug, changed };
        Ok(Response::new(v1::TagPagesResponse {
            topics: tagged.topics,
            pages: tagged.pages.into_iter().map(page).collect(),
            missing: tagged.missing,
        }))
    }

    async fn check_wiki(
        &self,
        request: Request<v1::CheckWikiRequest>,
    ) -> Result<Response<v1::CheckWikiResponse>> {
        let v1::CheckWikiRequest { wiki, topic, only, stale_before } = request.into_inner();
        let slugs = only.map(|only| only.slugs.into_iter().collect());
        let scope = Scope { topic: present(topic), slugs };
        let stale_before = instant(stale_before)?.unwrap_or(Time::MIN_UTC);
        let catalog = self.wiki_catalog(wiki).await?;
        let health = self.almanac.health(&catalog, &scope, stale_before).await.map_err(status)?;
        let mut reply = v1::CheckWikiResponse::from(health);
        reply.warnings.extend(catalog.warnings());
        Ok(Response::new(reply))
    }

    async fn reindex_wiki(
        &self,
        request: Request<v1::ReindexWikiRequest>,
    ) -> Result<Response<v1::ReindexWikiResponse>> {
        let catalog = self.wiki_catalog(request.into_inner().wiki).await?;
        let done = self.almanac.reindex(&catalog).await.map_err(status)?;
        Ok(Response::new(v1::ReindexWikiResponse {
            pages: catalog.pages.len() as u64,
            updated: done.updated as u64,
            removed: done.removed as u64,
            skipped: catalog.skipped() as u64,
            warnings: catalog.warnings(),
        }))
    }
}

impl Api {
    pub(super) async fn wiki(&self, address: Option<v1::WikiAddress>) -> Result<Wiki> {
        let v1::WikiAddress { cwd, name } = address.unwrap_or_default();
        let address = Address { cwd: absolute("wiki.cwd", &cwd)?.to_owned(), name: present(name) };
        self.almanac.open(address).await.map_err(status)
    }

    async fn wiki_catalog(&self, address: Option<v1::WikiAddress>) -> Result<Arc<Catalog>> {
        self.almanac.catalog(&self.wiki(address).await?).await.map_err(status)
    }
}
