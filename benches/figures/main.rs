//! Measures the release binaries, and prints each figure beside its floor from the same run.
//!
//! `cargo bench` needs Linux, `python3`, `rg` and 1.2 GB in the temporary folder.
//! `cargo bench -- NAME` runs one group.

mod cost;
mod ingest;
mod installation;
mod ledger;
mod review;
mod search;
mod wiki;

use std::time::{Duration, Instant};

use anyhow::Result;

type Group = fn() -> Result<()>;

const GROUPS: &[(&str, Group)] = &[
    ("backfill", ingest::backfill),
    ("live", ingest::live),
    ("hooks", ingest::hooks),
    ("ledger", ledger::filter),
    ("wiki", wiki::search),
    ("review", review::queue),
    ("search", search::text),
    ("cost", cost::draw),
];

fn main() -> Result<()> {
    let wanted = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    for (name, measure) in
        GROUPS.iter().filter(|(name, _)| wanted.as_deref().is_none_or(|wanted| wanted == *name))
    {
        println!("{name}");
        measure()?;
    }
    Ok(())
}

/// Wall-clock times of repeated runs, shortest first.
struct Timings(Vec<Duration>);

impl Timings {
    fn of(runs: usize, mut work: impl FnMut() -> Result<()>) -> Result<Self> {
        let once = |_| {
            let start = Instant::now();
            work().map(|()| start.elapsed())
        };
        let mut times = (0..runs).map(once).collect::<Result<Vec<_>>>()?;
        times.sort();
        Ok(Self(times))
    }

    fn median(&self) -> Duration {
        self.0[self.0.len() / 2]
    }

    fn print(&self, what: &str, floor: &Floor) {
        let (median, worst) = (self.median(), self.0[self.0.len() - 1]);
        let ratio = median.div_duration_f64(floor.time);
        println!(
            "  {what:<46} {median:>8.1?}  worst {worst:>8.1?}  {ratio:>6.1} × {} ({:.1?})",
            floor.name, floor.time
        );
    }
}

/// The least that such work could take on this machine.
struct Floor {
    name: &'static str,
    time: Duration,
}
