//! From the flags that searches share to a query and a size budget.

use anyhow::{Result, ensure};
use stillroom::{
    time::{self, Time},
    v1::{self, Query, SyncIndexRequest},
};

use super::Client;
use crate::{
    args::{self, SearchMode},
    connection::Connection,
};

const DEFAULT_TOKENS: usize = 2000;
const BYTES_PER_TOKEN: usize = 4;

pub fn from_flags(client: &Client, flags: &args::Query) -> Result<Query> {
    check_order(flags.since, flags.until)?;
    let mode = match flags.search_mode {
        SearchMode::Hybrid => v1::SearchMode::Hybrid,
        SearchMode::Text => v1::SearchMode::Text,
        SearchMode::Vector => v1::SearchMode::Vector,
    };
    let words = flags.keywords.iter().flat_map(|keyword| keyword.split_whitespace());
    Ok(Query {
        keywords: words.map(Into::into).collect(),
        since: flags.since.map(time::to_wire),
        until: flags.until.map(time::to_wire),
        limit: flags.limit.unwrap_or(0),
        here: if flags.here { client.cwd() } else { String::new() },
        unfinished: false,
        mode: mode.into(),
    })
}

/// Connects, and has the vault read again if the flags ask for that.
pub async fn connect(client: &Client, flags: &args::Query) -> Result<Connection> {
    let connection = client.connect().await?;
    if flags.reindex {
        connection.vault().sync_index(SyncIndexRequest { rebuild: true }).await?;
    }
    Ok(connection)
}

pub fn check_order(since: Option<Time>, until: Option<Time>) -> Result<()> {
    let in_order = since.zip(until).is_none_or(|(since, until)| since <= until);
    ensure!(in_order, "--since is later than --until, so nothing can match");
    Ok(())
}

/// The most bytes of results to print. The default protects an agent's context, but whoever asks
/// for a number of results gets that number.
pub fn budget(max_tokens: Option<i64>, limit: u32) -> usize {
    match max_tokens.and_then(|tokens| usize::try_from(tokens).ok()) {
        Some(tokens @ 1..) => tokens.saturating_mul(BYTES_PER_TOKEN),
        _ if limit > 0 => usize::MAX,
        _ => DEFAULT_TOKENS * BYTES_PER_TOKEN,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_explicit_budget_cuts_an_explicit_limit() {
        assert_eq!(budget(None, 0), 8000);
        assert_eq!(budget(Some(-1), 0), 8000);
        assert_eq!(budget(None, 500), usize::MAX);
        assert_eq!(budget(Some(80), 500), 320);
    }
}
