//! The `Stats` service.

use std::path::{Path, PathBuf};

use chrono::Utc;
use stillroom::{
    time::{Time, to_wire},
    v1::{
        self,
        stats_report::{Count, Injected, Spent},
        stats_server::Stats,
    },
};
use tonic::{Request, Response, Result};

use super::{Api, convert, status};
use crate::{recall::stats, store::history::tallies};

#[tonic::async_trait]
impl Stats for Api {
    async fn get_stats(
        &self,
        request: Request<v1::GetStatsRequest>,
    ) -> Result<Response<v1::StatsReport>> {
        let v1::GetStatsRequest { since, ledger_root: root } = request.into_inner();
        let since = convert::instant(since)?;
        let place = self.ledger_at(root)?;
        let warnings = convert::warnings(self.warm_up().await);
        let start = since.unwrap_or(Time::UNIX_EPOCH);
        let stats = stats::gather(&self.store, &self.knowledge, &self.ledger, place, start).await;
        Ok(Response::new(v1::StatsReport {
            today: stats::day_of(Utc::now()).to_string(),
            first_day: since.map(|since| stats::day_of(since).to_string()).unwrap_or_default(),
            warnings,
            ..stats.map_err(status)?.into()
        }))
    }
}

impl From<stats::Stats> for v1::StatsReport {
    fn from(stats: stats::Stats) -> Self {
        let repository = |(path, count): (PathBuf, u64)| {
            located(path.file_name().map_or(path.as_path(), Path::new), &path, count)
        };
        let injected = |(stats::Injected { id, statement, last_at }, count)| Injected {
            id,
            statement,
            count,
            last_at: Some(to_wire(last_at)),
        };
        let spent =
            |tallies::Spent { day, stage, calls, tokens }| Spent { day, stage, calls, tokens };
        Self {
            turns: stats.days.values().sum(),
            sessions: stats.sessions,
            days: named(stats.days),
            repositories: stats.repositories.into_iter().map(repository).collect(),
            agents: named(stats.agents),
            files: stats
                .files
                .iter()
                .map(|(it, count)| located(&it.name, &it.path, *count))
                .collect(),
            skills: named(stats.skills),
            claims: named(stats.claims),
            injections: stats.injections.into_iter().map(injected).collect(),
            spend: stats.spend.into_iter().map(spent).collect(),
            ..Self::default()
        }
    }
}

fn named<K: ToString>(counts: impl IntoIterator<Item = (K, u64)>) -> Vec<Count> {
    let entry =
        |(name, count): (K, _)| Count { name: name.to_string(), count, path: String::new() };
    counts.into_iter().map(entry).collect()
}

fn located(name: &Path, path: &Path, count: u64) -> Count {
    Count { name: name.display().to_string(), count, path: path.display().to_string() }
}
