//! Measures the release binaries, and prints each figure beside its floor from the same run.
//!
//! `cargo bench` needs Linux, `python3`, `rg` and 2 GB in the temporary folder.
//! `cargo bench -- NAME…` runs some groups. `STILLROOM_BENCH_CACHE` names a folder in which the
//! corpora are kept between groups and runs. `STILLROOM_BENCH_LOGS` names the home for `own-logs`.

mod corpus;
mod cost;
mod flow;
mod history_size;
mod hooks;
mod idle;
mod installation;
mod ledger;
mod review;
mod scale;
mod search;
mod stand_in;
mod vectors;
mod wiki;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

type Group = fn() -> Result<()>;

const GROUPS: &[(&str, Group)] = &[
    ("backfill", scale::backfill),
    ("unchanged", scale::unchanged),
    ("live", scale::live),
    ("vault", scale::vault),
    ("idle", idle::rest),
    ("hooks", hooks::hooks),
    ("flow", flow::hooks),
    ("ledger", ledger::filter),
    ("wiki", wiki::search),
    ("review", review::queue),
    ("search", search::text),
    ("cost", cost::draw),
    ("history-size", history_size::commands),
];

/// These take minutes, or up to 12 GB of disk, or your logs, and run only when named.
const ON_DEMAND: &[(&str, Group)] = &[
    ("own-logs", scale::own_logs),
    ("million", search::million),
    ("tenfold", scale::tenfold),
    ("huge-log", scale::huge_log),
    ("soak", idle::soak),
    ("growth", flow::growth),
];

fn main() -> Result<()> {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|it| !it.starts_with('-')).collect();
    let named = [GROUPS, ON_DEMAND].concat().into_iter();
    let named: Vec<_> = named.filter(|(name, _)| wanted.iter().any(|it| it == name)).collect();
    ensure!(named.len() == wanted.len(), "not all of {wanted:?} are groups of benches/figures");
    for (name, measure) in if wanted.is_empty() { GROUPS } else { &named } {
        println!("{name}");
        measure()?;
    }
    Ok(())
}

/// Prints a figure beside its target.
fn at_most(what: &str, figure: f64, most: f64, unit: &str) {
    let verdict = if figure <= most { "holds" } else { "MISSED" };
    println!("    {what}: {figure:.2} {unit} (at most {most}: {verdict})");
}

/// Wall-clock times of repeated runs, shortest first.
struct Timings(Vec<Duration>);

impl Timings {
    fn of(runs: usize, work: impl FnMut() -> Result<()>) -> Result<Self> {
        Self::after(runs, || Ok(()), work)
    }

    /// `prepare` goes before each run, and is not timed.
    fn after(
        runs: usize,
        prepare: impl Fn() -> Result<()>,
        mut work: impl FnMut() -> Result<()>,
    ) -> Result<Self> {
        let once = |_| {
            prepare()?;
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

    /// Prints the times, and how their median stands against a multiple of the floor.
    fn judge(&self, what: &str, floor: &Floor, most: f64) {
        self.print(what, floor);
        at_most("against its floor", self.median().div_duration_f64(floor.time), most, "times");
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
