//! Keeps what injections derive from the index, until the index tells of a change.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashMap},
    sync::{Arc, OnceLock},
    time::Duration,
};

use anyhow::Result;
use stillroom::time::Time;
use tokio::{
    sync::{Mutex, MutexGuard},
    time::Instant,
};

use super::{
    Briefing,
    file_links::{self, Tie, Ties},
    revalidate::Pick,
};
use crate::{
    knowledge::{
        Claim, Filed, Knowledge, Status,
        claims::staleness::Readings,
        distill::documents,
        index::News,
        vault::{Masters, Vault},
    },
    search::relevance::{Concordance, Gist, Reader},
    store::knowledge::families,
};

/// Claims are read in steps, which bounds the memory that it takes.
const CLAIMS_PER_STEP: u32 = 500;
/// Logs are indexed without word to us, so what rests on them is kept only this long.
const LOGGED_TIES_LAST: Duration = Duration::from_secs(300);

#[derive(Default)]
pub struct Cache {
    contents: Mutex<Contents>,
    /// Of the user's code, which no change to the vault outdates.
    pub(super) readings: Arc<Readings>,
}

#[derive(Default)]
pub(super) struct Contents {
    masters: Option<Arc<Masters>>,
    pending_count: Option<u64>,
    /// By subject, as are the ties.
    stocks: HashMap<String, Arc<Stock>>,
    ties: HashMap<String, (Instant, Arc<Ties>)>,
    /// A subject has one for its own folders, and one for all others.
    pub briefings: HashMap<(String, bool), Arc<Briefing>>,
    /// By the ids that were picked.
    pub picks: HashMap<Vec<String>, Arc<Pick>>,
}

impl Knowledge {
    /// How many claims waited for approval at the last look.
    pub async fn pending_count(&self) -> Result<u64> {
        let mut contents = self.cached().await?;
        if let Some(count) = contents.pending_count {
            return Ok(count);
        }
        Ok(*contents.pending_count.insert(self.tally(Status::Pending).await?.waiting))
    }

    pub(super) async fn cached_masters(&self, vault: &Vault) -> Result<Arc<Masters>> {
        let mut contents = self.cached().await?;
        if let Some(masters) = &contents.masters {
            return Ok(Arc::clone(masters));
        }
        Ok(Arc::clone(contents.masters.insert(Arc::new(vault.masters().await?))))
    }

    pub(super) async fn cached_stock(&self, subject: &str) -> Result<Arc<Stock>> {
        self.stock_in(&mut *self.cached().await?, subject).await
    }

    pub(super) async fn cached_ties(&self, subject: &str) -> Result<Arc<Ties>> {
        let mut contents = self.cached().await?;
        contents.ties.retain(|_, (read_at, _)| read_at.elapsed() < LOGGED_TIES_LAST);
        if let Some((_, ties)) = contents.ties.get(subject) {
            return Ok(Arc::clone(ties));
        }
        let stock = self.stock_in(&mut contents, subject).await?;
        let ties = Arc::new(Ties::new(stock, &families::cited_edits(&self.store, subject).await?));
        contents.ties.insert(subject.to_owned(), (Instant::now(), Arc::clone(&ties)));
        Ok(ties)
    }

    pub(super) async fn stock_in(
        &self,
        contents: &mut Contents,
        subject: &str,
    ) -> Result<Arc<Stock>> {
        if let Some(stock) = contents.stocks.get(subject) {
            return Ok(Arc::clone(stock));
        }
        let (mut cards, mut reader) = (Vec::<Card>::new(), Reader::default());
        loop {
            let after = cards.last().map_or("", |card| &card.id);
            let rows =
                families::active_claims(&self.store, subject, after, CLAIMS_PER_STEP).await?;
            if rows.is_empty() {
                break;
            }
            for row in rows {
                cards.push(Card::new(&Filed::try_from(row)?.claim, &mut reader));
            }
        }
        let mut stock = Stock::default();
        stock.revise(&BTreeSet::new(), cards);
        Ok(Arc::clone(contents.stocks.entry(subject.to_owned()).or_insert(Arc::new(stock))))
    }

    /// The contents, once the news is taken in. If that is cut short, they are lost, not left wrong.
    pub(super) async fn cached(&self) -> Result<MutexGuard<'_, Contents>> {
        let mut contents = self.cache.contents.lock().await;
        if let Some(news) = self.index.take_news() {
            let Contents { stocks, .. } = std::mem::take(&mut *contents);
            if let News::Of(changed) = news {
                contents.stocks = self.revised(stocks, &changed).await?;
            }
        }
        Ok(contents)
    }

    async fn revised(
        &self,
        mut stocks: HashMap<String, Arc<Stock>>,
        changed: &BTreeSet<String>,
    ) -> Result<HashMap<String, Arc<Stock>>> {
        if changed.is_empty() || stocks.is_empty() {
            return Ok(stocks);
        }
        let claims = self.active(changed).await?;
        let mut reader = Reader::default();
        for (subject, stock) in &mut stocks {
            let own = claims.iter().filter(|claim| claim.subject.as_ref() == Some(subject));
            let added = own.map(|claim| Card::new(claim, &mut reader)).collect();
            Arc::make_mut(stock).revise(changed, added);
        }
        Ok(stocks)
    }
}

#[derive(Clone, Default)]
pub struct Stock {
    /// The most recently changed first.
    pub cards: Vec<Card>,
    /// Made when a prompt first needs it.
    concordance: OnceLock<Concordance>,
}

#[derive(Clone)]
pub struct Card {
    pub id: Box<str>,
    pub gist: Gist,
    pub(super) ties: Box<[Tie]>,
    pub(super) edition: u32,
    updated: Time,
}

impl Card {
    pub(super) fn new(claim: &Claim, reader: &mut Reader) -> Self {
        let sections = claim.sections();
        Self {
            id: claim.id.as_str().into(),
            gist: Gist::new(reader, sections.statement, sections.rationale),
            ties: file_links::of(sections),
            edition: edition(&documents::mark(claim)),
            updated: claim.updated,
        }
    }
}

/// A short form of a claim's [`documents::mark`].
pub fn edition(mark: &str) -> u32 {
    crc32fast::hash(mark.as_bytes())
}

impl Stock {
    /// Its positions are those of [`Self::cards`].
    pub fn concordance(&self) -> &Concordance {
        self.concordance.get_or_init(|| Concordance::new(self.cards.iter().map(|card| &card.gist)))
    }

    /// Takes out the claims that `changed`, and adds those of them that belong here now.
    pub(super) fn revise(&mut self, changed: &BTreeSet<String>, added: Vec<Card>) {
        let removed = self.cards.extract_if(.., |card| changed.contains(&*card.id)).count();
        if removed == 0 && added.is_empty() {
            return;
        }
        self.concordance.take();
        self.cards.extend(added);
        self.cards.sort_by(|one, other| {
            (Reverse(one.updated), &one.id).cmp(&(Reverse(other.updated), &other.id))
        });
    }
}
