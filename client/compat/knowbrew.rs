//! knowbrew's help, and its JSON, which the commands that it also has print under either name.

use std::borrow::Cow;

use chrono::Local;
use serde_json::{Map, Value, json};
use stillroom::{
    text::{cut_middle, one_line},
    time::{self, Time},
    v1::{
        BrewReport, Claim, Dialogue, DistillReport, Document, DrawReport, GetClaimsResponse,
        GetTurnContextResponse, StaleFile, Turn, TurnHit, Usage, VaultIndex, Vectors, Warning,
        vectors::Share,
    },
};

use super::Tool;
use crate::output::{json, words};

/// The others still work through the link, but its help leaves them out.
const COMMANDS: [&str; 10] = [
    "init",
    "draw",
    "brew",
    "distill",
    "knowledge",
    "feedstock",
    "document",
    "show",
    "context",
    "index",
];

/// The properties that a note may lack.
const OPTIONAL: [&str; 7] = [
    "established_by",
    "subject",
    "supersedes",
    "superseded_by",
    "superseded_at",
    "invalidated_at",
    "organized_at",
];

const ANSWER_BYTES: usize = 4000;

/// Our command line, with the name and the help of knowbrew's.
pub fn command(ours: clap::Command) -> clap::Command {
    ours.name(Tool::Knowbrew.name())
        .subcommand_required(true)
        .arg_required_else_help(true)
        .version(concat!("version ", env!("CARGO_PKG_VERSION")))
        .after_help(
            "This is stillroom under knowbrew's name. `stillroom --help` lists more.\n\n\
             Example: knowbrew knowledge retry",
        )
        .mut_subcommands(|command| {
            let is_knowbrews = COMMANDS.contains(&command.get_name());
            command.hide(!is_knowbrews)
        })
}

/// To knowbrew's `draw`, a bare date in `--until` means the start of that day. Only such a date
/// gives the last nanosecond of a second.
pub fn draw_until(until: Time) -> Time {
    let day = until.with_timezone(&Local).date_naive();
    let is_bare_date = until.timestamp_subsec_nanos() == 999_999_999;
    time::from_local(day.into()).filter(|_| is_bare_date).unwrap_or(until)
}

pub fn encode(value: &Value) -> String {
    escape_html(&json::pretty(value))
}

/// What a value costs against a budget.
pub fn size(value: &Value) -> usize {
    escape_html(&value.to_string()).len()
}

/// Go's encoder does this. These characters occur only inside strings, so the text stays valid.
fn escape_html(json: &str) -> String {
    json.replace('<', r"\u003c").replace('>', r"\u003e").replace('&', r"\u0026")
}

/// A result without the keys that we have added to knowbrew's.
pub fn without_additions(mut hit: Value) -> Value {
    if let Some(fields) = hit.as_object_mut() {
        const ADDED: [&str; 6] =
            ["excerpt", "highlights", "matched", "question", "started_by", "rewound"];
        fields.retain(|key, _| !ADDED.contains(&key.as_str()));
    }
    json::without_empty(hit, &["summary"])
}

/// A result of `feedstock`.
pub fn turn_hit(found: &TurnHit) -> Value {
    let Some(turn) = &found.turn else { return Value::Null };
    let hit = json!({
        "id": turn.id,
        "timestamp": json::timestamp(turn.time),
        "agent": words::agent(turn.agent()),
        "session": turn.session,
        "summary": turn.summary,
        "types": turn.types,
        "started_by": if turn.started_by == "person" { "" } else { &turn.started_by },
        "rewound": turn.rewound.then_some(true),
        "question": if found.excerpt.starts_with(found.question.trim_end_matches('…')) { "" } else { &found.question },
        "matched": found.matched,
    });
    let hit = json::without_empty(hit, &["types", "started_by", "rewound", "question", "matched"]);
    json::with_excerpt(hit, &found.excerpt, &found.highlights)
}

/// An entry of `show`.
pub fn shown_turn(turn: &Turn) -> Value {
    json!({
        "id": turn.id,
        "turn_id": turn.turn_id,
        "timestamp": json::timestamp(turn.time),
        "agent": words::agent(turn.agent()),
        "session": { "id": turn.session },
        "summary": turn.summary,
        "types": turn.types,
    })
}

/// `feedstock context`.
pub fn turn_context(reply: &GetTurnContextResponse) -> Value {
    let prior = |(turn, back): (&Dialogue, usize)| {
        let turn = json!({
            "offset": -back.cast_signed(),
            "user_input": turn.user,
            "agent_response": short_answer(turn),
        });
        json::without_empty(turn, &["agent_response"])
    };
    let steps_back = (1..=reply.earlier.len()).rev();
    json!({
        "feedstock_id": reply.id,
        "target_user_input": reply.user,
        "prior_turns": reply.earlier.iter().zip(steps_back).map(prior).collect::<Value>(),
    })
}

/// What is shown of the answer in an earlier turn.
pub fn short_answer(turn: &Dialogue) -> Cow<'_, str> {
    cut_middle(turn.assistant(), ANSWER_BYTES)
}

/// A result of `knowledge`.
pub fn claim_hit(claim: &Claim) -> Value {
    let hit = json!({
        "id": claim.id,
        "subject": claim.subject,
        "type": claim.r#type,
        "claim": claim.statement,
    });
    let hit = with_staleness(json::without_empty(hit, &["subject", "type", "claim"]), claim);
    // A second copy of the statement would only spend the reader's tokens.
    if claim.excerpt.is_empty() || claim.excerpt == one_line(&claim.statement) {
        return hit;
    }
    json::with_excerpt(hit, &claim.excerpt, &claim.highlights)
}

/// `knowledge show`.
pub fn shown_claims(reply: &GetClaimsResponse) -> Value {
    let entry = |claim: &Claim| {
        let entry = json!({
            "id": claim.id,
            "knowledge": properties(claim),
            "body": claim.body,
            "path": claim.path,
        });
        with_staleness(entry, claim)
    };
    json!({
        "knowledge": reply.claims.iter().map(entry).collect::<Value>(),
        "warnings": warnings_or_null(&reply.warnings),
    })
}

fn with_staleness(mut entry: Value, claim: &Claim) -> Value {
    if !claim.stale_files.is_empty() {
        let file = |file: &StaleFile| json!({ "path": file.path, "state": "gone" });
        entry["possibly_stale"] = true.into();
        entry["stale_files"] = claim.stale_files.iter().map(file).collect();
    }
    entry
}

/// The note's front matter, in the file's order, and the status that follows from it.
fn properties(claim: &Claim) -> Value {
    let properties = json!({
        "id": claim.id,
        "created": json::timestamp(claim.created),
        "updated": json::timestamp(claim.updated),
        "established_by": claim.established_by,
        "type": claim.r#type,
        "subject": claim.subject,
        "feedstocks": claim.feedstocks,
        "approved": claim.approved,
        "supersedes": claim.supersedes,
        "superseded_by": claim.superseded_by,
        "superseded_at": json::timestamp(claim.superseded_at),
        "invalidated_at": json::timestamp(claim.invalidated_at),
        "organized_at": json::timestamp(claim.organized_at),
        "status": claim.status(),
    });
    json::without_empty(properties, &OPTIONAL)
}

/// A result of `document`.
pub fn document_hit(document: &Document) -> Value {
    let hit = json!({
        "id": document.id,
        "timestamp": json::timestamp(document.modified),
        "subject": document.subject,
        "claim": document.lead,
        "template": document.template,
        "path": document.path,
        "outdated": document.outdated.then_some(true),
    });
    let hit = json::with_excerpt(hit, &document.excerpt, &document.highlights);
    json::without_empty(hit, &["claim", "outdated", "excerpt"])
}

/// `index status`.
pub fn index_status(index: &VaultIndex) -> Value {
    let vectors = index.vectors.as_ref();
    let shares = vectors.map_or(&[][..], |vectors| &vectors.coverage);
    let share = |it: &Share| {
        (format!("{}s", it.kind), json!({ "embedded": it.embedded, "total": it.total }))
    };
    let status = json!({
        "index_version": index.version,
        // A daemon migrates its index before it answers.
        "expected_version": index.version,
        "model": vectors.map(|vectors| &vectors.model),
        "semantic_enabled": vectors.is_some(),
        "documents": index.records,
        "vectors": shares.iter().map(|share| share.embedded).sum::<u64>(),
        "unsynchronized": index.unsynchronized,
        "last_synchronized_at": json::timestamp(index.synchronized_at),
        "last_error": last_error(index),
        "model_loaded": vectors.map(|vectors| vectors.loaded),
        "unembedded": vectors.map(unembedded),
        "coverage": vectors.map(|_| shares.iter().map(share).collect::<Map<_, _>>()),
    });
    let optional = ["model", "last_error", "model_loaded", "unembedded", "coverage"];
    json!({
        "status": json::without_empty(status, &optional),
        "warnings": warnings_or_null(&index.warnings),
    })
}

/// `index sync`.
pub fn index_sync(index: &VaultIndex, embedded: u64, deleted: u64) -> Value {
    let sync = json!({
        "documents": index.records,
        "embedded": embedded,
        "deleted": deleted,
        "model": index.vectors.as_ref().map(|vectors| &vectors.model),
        "index_version": index.version,
        "synchronized_at": json::timestamp(index.synchronized_at),
    });
    json!({
        "sync": json::without_empty(sync, &["model"]),
        "warnings": warnings_or_null(&index.warnings),
    })
}

pub fn last_error(index: &VaultIndex) -> Option<&str> {
    index.last_error.as_deref().or_else(|| index.vectors.as_ref()?.error.as_deref())
}

fn unembedded(vectors: &Vectors) -> u64 {
    vectors.coverage.iter().map(|share| share.total.saturating_sub(share.embedded)).sum()
}

/// `draw`.
pub fn draw_report(run: &DrawReport) -> Value {
    let unread = run.source_failures.iter();
    let unread = unread.map(|log| json!({ "path": log.path, "reason": log.reason }));
    let report = json!({
        "turns_selected": run.turns_selected,
        "turns_pending": run.turns_pending,
        "sources_failed": run.source_failures.len(),
        "feedstocks_acquired": run.feedstocks_acquired,
        "feedstocks_drawn": run.feedstocks_drawn,
        "feedstocks_extracted": run.feedstocks_extracted,
        "knowledge_created": run.knowledge_created,
        "knowledge_dropped": run.knowledge_dropped,
        "feedstocks_failed": run.failures.len(),
        "turns_parked": run.turns_parked,
        "masters_added": run.masters_added,
    });
    let failures = [("source_failures", unread.collect()), ("failures", json!(run.failures))];
    with_ending(report, run.usage.as_ref(), failures, &run.warnings)
}

/// `brew`.
pub fn brew_report(run: &BrewReport) -> Value {
    let report = json!({
        "subjects_selected": run.subjects_selected,
        "subjects_pending": run.subjects_pending,
        "subjects_processed": run.subjects_processed,
        "subjects_failed": run.failures.len(),
        "changed_subjects": run.changed_subjects,
    });
    with_ending(report, run.usage.as_ref(), [("failures", json!(run.failures))], &run.warnings)
}

/// `distill`.
pub fn distill_report(run: &DistillReport) -> Value {
    let report = json!({
        "documents_available": run.documents_available,
        "documents_selected": run.documents_selected,
        "documents_planned": run.documents_selected,
        "documents_created": run.documents_created,
        "documents_updated": run.documents_updated,
        "documents_deleted": run.documents_deleted,
        "documents_failed": run.failures.len(),
        "knowledge_selected": run.knowledge_selected,
        "knowledge_used": run.knowledge_used,
    });
    with_ending(report, run.usage.as_ref(), [("failures", json!(run.failures))], &run.warnings)
}

/// Adds the keys that every run's JSON ends with. A list that is empty is left out.
fn with_ending(
    mut report: Value,
    spent: Option<&Usage>,
    failures: impl IntoIterator<Item = (&'static str, Value)>,
    warnings: &[Warning],
) -> Value {
    report["usage"] = usage(spent);
    report["postponed"] = spent.and_then(|usage| usage.postponed.as_deref()).into();
    for (key, list) in failures.into_iter().chain([("warnings", json!(warnings))]) {
        report[key] = list;
    }
    json::without_empty(report, &["source_failures", "failures", "warnings"])
}

fn usage(usage: Option<&Usage>) -> Value {
    let usage = usage.cloned().unwrap_or_default();
    let cached = usage.cache_read_tokens.saturating_add(usage.cache_write_tokens);
    json!({
        "backend": usage.backend,
        "model": usage.model,
        "total_input_tokens": usage.input_tokens,
        "standard_input_tokens": usage.input_tokens.saturating_sub(cached),
        "cache_read_input_tokens": usage.cache_read_tokens,
        "cache_write_input_tokens": usage.cache_write_tokens,
        "output_tokens": usage.output_tokens,
        "total_tokens": usage.input_tokens.saturating_add(usage.output_tokens),
    })
}

fn warnings_or_null(list: &[Warning]) -> Value {
    if list.is_empty() { Value::Null } else { json!(list) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_is_escaped_and_counted_as_escaped() {
        assert_eq!(encode(&json!({ "a": "<&>" })), "{\n  \"a\": \"\\u003c\\u0026\\u003e\"\n}\n");
        assert_eq!(size(&json!("<")), 8);
    }
}
