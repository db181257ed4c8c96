//! Generates the gRPC code with protox, so that building needs no `protoc`.

use std::{env, error::Error, fs, path::PathBuf};

use protox::prost_reflect::{DescriptorPool, Kind, prost::Message, prost_types::FileDescriptorSet};
use tonic_prost_build::Builder;

const FILES: &[&str] = &[
    "almanac",
    "common",
    "daemon",
    "flow",
    "history",
    "jobs",
    "knowledge",
    "ledger",
    "privacy",
    "recall",
    "review",
    "scribe",
    "search",
    "stats",
    "vault",
];

/// The messages and enums that commands print as JSON, each with those nested in it.
const PRINTED: &[&str] = &[
    "Agent",
    "BrewReport.Failure",
    "Budget",
    "Check",
    "ClaimStatus",
    "Commit",
    "DistillReport.Failure",
    "DrawReport.Failure",
    "EstimateDrawResponse",
    "ExplainContextResponse",
    "ExportResponse",
    "GivenItem",
    "InitWikiResponse",
    "Job",
    "LedgerReport.Failure",
    "ListJobsResponse.Schedule",
    "ListJobsResponse.Session",
    "QueuedClaim",
    "RegisteredWiki",
    "ResumeResponse",
    "ScribeReport",
    "Session",
    "Source",
    "Stage",
    "StatsReport.Injected",
    "StatsReport.Spent",
    "WikiMention",
];

const NULL_IF_EMPTY: &str = r#"serialize_with = "crate::json::null_if_empty""#;

/// Where the JSON differs from its message, as serde's attributes.
const SPELLINGS: &[(&str, &str)] = &[
    ("Budget.Spent.stage", r#"rename = "name""#),
    ("Budget.today", r#"rename = "stages""#),
    ("Check.Level.LEVEL_FAILURE", r#"rename = "fail""#),
    ("Check.Level.LEVEL_WARNING", r#"rename = "warn""#),
    ("Check.fix", NULL_IF_EMPTY),
    ("Check.level", r#"rename = "status""#),
    ("ExplainContextResponse.session", NULL_IF_EMPTY),
    ("GivenItem.statement", r#"rename = "claim", skip_serializing_if = "String::is_empty""#),
    ("GivenItem.subagent", r#"skip_serializing_if = "String::is_empty""#),
    ("GivenItem.time", r#"rename = "timestamp""#),
    ("Job.error", NULL_IF_EMPTY),
    ("Job.progress", "skip"),
    ("Job.scope", NULL_IF_EMPTY),
    ("ListJobsResponse.Schedule.line", r#"rename = "schedule""#),
    ("QueuedClaim.mark", "skip"),
    ("QueuedClaim.statement", r#"rename = "claim""#),
    ("ScribeReport.failure", NULL_IF_EMPTY),
    ("ScribeReport.transcript", NULL_IF_EMPTY),
    ("Session.branch", NULL_IF_EMPTY),
    ("Session.id", r#"rename = "session""#),
    ("Session.parent", r#"rename = "parent_session""#),
    ("Stage.last_error", NULL_IF_EMPTY),
    ("StatsReport.Injected.statement", r#"rename = "claim""#),
];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto/stillroom");
    // `sqlx::migrate!` cannot notice a new file by itself.
    println!("cargo::rerun-if-changed=daemon/store/migrations");

    // Relocating the client would be a quarter of a hook's time.
    if env::var("TARGET")?.ends_with("-linux-gnu") {
        println!("cargo::rustc-link-arg-bin=stillroom=-no-pie");
    }

    let mut compiler = protox::Compiler::new(["proto"])?;
    compiler.include_imports(true).include_source_info(true);
    compiler.open_files(FILES.iter().map(|name| format!("stillroom/v1/{name}.proto")))?;

    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("descriptors.bin"), for_reflection(compiler.file_descriptor_set()))?;
    with_json(tonic_prost_build::configure().build_transport(false), &compiler.descriptor_pool())
        .compile_fds(compiler.file_descriptor_set())?;
    Ok(())
}

/// Derives `Serialize` for what is [`PRINTED`]. Times and enums come out as text.
fn with_json(mut builder: Builder, pool: &DescriptorPool) -> Builder {
    let path = |name: &str| format!(".stillroom.v1.{name}");
    for name in PRINTED {
        let derive = r#"#[derive(serde::Serialize)] #[serde(rename_all = "snake_case")]"#;
        builder = builder.type_attribute(path(name), derive);
    }
    for (field, spelling) in SPELLINGS {
        builder = builder.field_attribute(path(field), format!("#[serde({spelling})]"));
    }
    for field in pool.all_messages().flat_map(|message| message.fields().collect::<Vec<_>>()) {
        let full_name = format!(".{}", field.full_name());
        let function = match field.kind() {
            Kind::Message(kind) if kind.name() == "Timestamp" => "timestamp".to_owned(),
            Kind::Enum(kind) => {
                let module = kind.parent_message().map(|it| it.name().to_lowercase() + "::");
                format!("name::<crate::v1::{}{}, _>", module.unwrap_or_default(), kind.name())
            }
            _ => continue,
        };
        if PRINTED.iter().any(|name| full_name.starts_with(&(path(name) + "."))) {
            let attribute = format!(r#"#[serde(serialize_with = "crate::json::{function}")]"#);
            builder = builder.field_attribute(full_name, attribute);
        }
    }
    builder
}

/// The daemon holds these in memory. Of the source positions, only those with a comment are of use.
fn for_reflection(mut descriptors: FileDescriptorSet) -> Vec<u8> {
    for source in descriptors.file.iter_mut().filter_map(|file| file.source_code_info.as_mut()) {
        source
            .location
            .retain(|it| it.leading_comments.is_some() || it.trailing_comments.is_some());
    }
    descriptors.encode_to_vec()
}
