//! What `almanac bootstrap` and `almanac capture` print. Scripts know these lines.

use stillroom::{
    text::counted,
    v1::{ScribeReport, scribe_update::Step},
};

use crate::output::layout::neutralise;

/// A step's text comes from a model, so it may hold anything.
pub fn step(Step { actor, text }: &Step) -> String {
    neutralise(&format!("[{actor}] {text}\n"))
}

pub fn bootstrapped(report: &ScribeReport) -> String {
    let (pages, topics) = (counted(report.pages, "page"), counted(report.topics, "topic"));
    format!("[bootstrap] done ({pages}, {topics}, {})\n", spent(report, 2))
}

pub fn captured(report: &ScribeReport) -> String {
    let &ScribeReport { updated, created, archived, .. } = report;
    if report.transcript.is_empty() {
        return "[capture] the session has no turn left to capture (0 pages written)\n".into();
    }
    let outcome = match updated + created + archived {
        0 => "[capture] no new knowledge met the notability bar (0 pages written)".into(),
        _ => format!(
            "[done] {} updated, {created} created, {archived} archived",
            counted(updated, "page")
        ),
    };
    format!("{outcome}, {}\n", effort(report))
}

pub fn failed(report: &ScribeReport) -> String {
    format!("[failed] {}\n", effort(report))
}

fn effort(report: &ScribeReport) -> String {
    format!("{}, turns: {} (transcript: {})", spent(report, 3), report.turns, report.transcript)
}

fn spent(report: &ScribeReport, decimals: usize) -> String {
    match report.cost {
        Some(cost) => format!("cost: ${cost:.decimals$}"),
        None => format!("tokens: {}", report.tokens),
    }
}
