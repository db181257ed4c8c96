//! What a draw, a brew or a distill did or would do, on the wire.

use std::num::NonZero;

use stillroom::v1;

use super::convert;
use crate::knowledge::{Spend, brew, distill, draw};

impl From<Spend> for v1::Usage {
    fn from(Spend { backend, model, usage, postponed }: Spend) -> Self {
        Self {
            backend: backend.to_owned(),
            model,
            input_tokens: usage.input_tokens,
            cache_read_tokens: usage.cache_read_tokens,
            cache_write_tokens: usage.cache_write_tokens,
            output_tokens: usage.output_tokens,
            postponed,
        }
    }
}

impl From<draw::Report> for v1::DrawReport {
    fn from(report: draw::Report) -> Self {
        let failure = |draw::Failure { feedstock, phase, reason, .. }| {
            let phase = match phase {
                // knowbrew's name for this phase.
                draw::Phase::Draft => "draw",
                draw::Phase::Extract => "extract",
            };
            v1::draw_report::Failure { feedstock_id: feedstock, phase: phase.to_owned(), reason }
        };
        Self {
            turns_selected: report.turns_selected,
            turns_pending: report.turns_pending,
            feedstocks_acquired: report.tally.acquired,
            feedstocks_drawn: report.tally.drafted,
            feedstocks_extracted: report.tally.extracted,
            knowledge_created: report.tally.claims_created,
            knowledge_dropped: report.tally.claims_dropped,
            turns_parked: report.tally.parked,
            masters_added: report.subjects_added,
            usage: Some(report.spend.into()),
            failures: report.tally.failures.into_iter().map(failure).collect(),
            source_failures: convert::warnings(report.source_failures),
            warnings: convert::warnings(report.warnings),
        }
    }
}

impl From<brew::Report> for v1::BrewReport {
    fn from(report: brew::Report) -> Self {
        let failure =
            |brew::Failure { subject, reason }| v1::brew_report::Failure { subject, reason };
        Self {
            subjects_selected: report.subjects_selected,
            subjects_pending: report.subjects_pending,
            subjects_processed: report.subjects_processed,
            changed_subjects: report.changed_subjects,
            usage: Some(report.spend.into()),
            failures: report.failures.into_iter().map(failure).collect(),
            warnings: convert::warnings(report.warnings),
        }
    }
}

impl From<distill::Report> for v1::DistillReport {
    fn from(report: distill::Report) -> Self {
        let failure = |distill::Failure { subject, template, phase, reason }| {
            let stage = match phase {
                distill::Phase::Preparation => "preparation",
                distill::Phase::Selection => "selection",
                distill::Phase::Generation => "generation",
            };
            v1::distill_report::Failure { subject, template, stage: stage.to_owned(), reason }
        };
        Self {
            documents_available: report.documents_available,
            documents_selected: report.documents_selected,
            documents_created: report.documents_created,
            documents_updated: report.documents_updated,
            documents_deleted: report.documents_deleted,
            knowledge_selected: report.claims_selected,
            knowledge_used: report.claims_used,
            usage: Some(report.spend.into()),
            failures: report.failures.into_iter().map(failure).collect(),
            warnings: convert::warnings(report.warnings),
        }
    }
}

impl From<draw::Estimate> for v1::EstimateDrawResponse {
    fn from(estimate: draw::Estimate) -> Self {
        Self {
            turns: estimate.turns,
            calls: estimate.calls,
            tokens: estimate.tokens,
            daily_tokens: estimate.daily_tokens.map_or(0, NonZero::get),
            days: estimate.days(),
        }
    }
}
