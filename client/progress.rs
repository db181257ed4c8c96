//! Following a long job: its progress on stderr, its final report, and Ctrl-C.

use std::time::Duration;

use anyhow::{Result, bail};
use indicatif::{HumanBytes, HumanCount, ProgressBar, ProgressFinish, ProgressStyle};
use stillroom::v1::{self, Progress};
use tokio::signal;
use tonic::{Response, Status, Streaming};

use crate::{
    exit::Interrupted,
    output::{layout::plain, stderr},
};

/// A message in a job's stream.
pub trait Update {
    type Report;
    /// What becomes of the work if the caller leaves.
    const IF_INTERRUPTED: &str;

    /// `None` for a kind of event that only a newer client knows.
    fn into_event(self) -> Option<JobEvent<Self::Report>>;
}

pub enum JobEvent<R> {
    Progress(Progress),
    Report(R),
}

/// Makes the call and waits for its report.
pub async fn follow<U: Update>(
    call: impl Future<Output = Result<Response<Streaming<U>>, Status>>,
    mut meter: Meter,
) -> Result<U::Report> {
    let report = async {
        let mut updates = call.await?.into_inner();
        while let Some(update) = updates.message().await? {
            match update.into_event() {
                Some(JobEvent::Progress(progress)) => meter.show(&progress),
                Some(JobEvent::Report(report)) => return Ok(report),
                None => {}
            }
        }
        bail!("the daemon stopped before the job was done. Run the command again to go on.")
    };
    until_interrupted(report, U::IF_INTERRUPTED).await
}

/// Ctrl-C drops the call, which is how the daemon learns to cancel. `fate` says what then becomes
/// of the work.
pub async fn until_interrupted<T>(
    call: impl Future<Output = Result<T>>,
    fate: &'static str,
) -> Result<T> {
    tokio::select! {
        outcome = call => outcome,
        Ok(()) = signal::ctrl_c() => Err(Interrupted(fate).into()),
    }
}

/// The generated types have the same shape but share no trait.
macro_rules! impl_update {
    ($response:ident, $module:ident, $report:ident, $if_interrupted:expr) => {
        impl Update for v1::$response {
            type Report = v1::$report;
            const IF_INTERRUPTED: &str = $if_interrupted;

            fn into_event(self) -> Option<JobEvent<Self::Report>> {
                Some(match self.event? {
                    v1::$module::Event::Progress(progress) => JobEvent::Progress(progress),
                    v1::$module::Event::Report(report) => JobEvent::Report(report),
                })
            }
        }
    };
}

const WORK_IS_KEPT: &str = "Finished work is kept; run the command again to go on.";

impl_update!(SyncResponse, sync_response, SyncReport, "Indexing goes on in the background.");
impl_update!(EmbedResponse, embed_response, EmbedReport, WORK_IS_KEPT);
impl_update!(SyncLedgerResponse, sync_ledger_response, LedgerReport, WORK_IS_KEPT);
impl_update!(DrawResponse, draw_response, DrawReport, WORK_IS_KEPT);
impl_update!(BrewResponse, brew_response, BrewReport, WORK_IS_KEPT);
impl_update!(DistillResponse, distill_response, DistillReport, WORK_IS_KEPT);

const TEMPLATE: &str = "{spinner} {bar:24.cyan/dim} {elapsed:>3} {wide_msg}";
const TICK: Duration = Duration::from_millis(100);

/// A bar on a terminal, or a line for each step with `--verbose`. Dropping it clears the bar.
pub enum Meter {
    Bar(ProgressBar),
    Lines { last: String },
}

impl Meter {
    pub fn new(verbose: bool) -> Self {
        if verbose {
            return Self::Lines { last: String::new() };
        }
        let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
        // indicatif draws nothing unless stderr is a terminal.
        let bar = ProgressBar::no_length().with_style(style.progress_chars("━╸─"));
        Self::Bar(bar.with_finish(ProgressFinish::AndClear))
    }

    pub fn show(&mut self, progress: &Progress) {
        let step = describe(progress);
        match self {
            Self::Bar(bar) => {
                if bar.length().is_none() {
                    bar.enable_steady_tick(TICK);
                }
                // A length of 0 would be drawn as finished.
                bar.set_length(progress.total.max(1));
                bar.set_position(progress.done);
                bar.set_message(step);
            }
            Self::Lines { last } if *last != step => {
                stderr::note(&step);
                *last = step;
            }
            Self::Lines { .. } => {}
        }
    }
}

pub fn describe(progress: &Progress) -> String {
    let &Progress { done, total, .. } = progress;
    let amount = match total {
        0 => String::new(),
        _ if progress.in_bytes => format!(": {} of {}", HumanBytes(done), HumanBytes(total)),
        _ => format!(": {done} of {total}"),
    };
    let spent = match progress.input_tokens.saturating_add(progress.output_tokens) {
        0 => String::new(),
        tokens => format!(", {} tokens", HumanCount(tokens)),
    };
    format!("{}{amount}{spent}", plain(&progress.activity))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_names_only_what_is_known() {
        let step = Progress { activity: "Drafting".into(), ..Progress::default() };
        assert_eq!(describe(&step), "Drafting");
        let step = Progress { done: 2, total: 5, input_tokens: 1200, output_tokens: 34, ..step };
        assert_eq!(describe(&step), "Drafting: 2 of 5, 1,234 tokens");
    }
}
