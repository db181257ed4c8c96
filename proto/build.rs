//! Generates the gRPC code with protox, so that building needs no `protoc`.

use std::{env, error::Error, fs, path::PathBuf};

use protox::prost_reflect::{prost::Message, prost_types::FileDescriptorSet};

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
    tonic_prost_build::configure()
        .build_transport(false)
        .compile_fds(compiler.file_descriptor_set())?;
    Ok(())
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
