//! The real all-MiniLM-L6-v2, downloaded once by the product into `target/tmp`, or into
//! `STILLROOM_MODEL_DIR`. Offline its tests are skipped, unless `STILLROOM_TEST_NEEDS_MODEL` is set.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use crate::support::{CLIENT, Home};

pub const NAME: &str = "all-MiniLM-L6-v2";

/// What a download may need in order to get out of this machine.
const NETWORK_VARIABLES: [&str; 5] =
    ["HF_ENDPOINT", "SSL_CERT_FILE", "SSL_CERT_DIR", "HTTPS_PROXY", "https_proxy"];

pub fn folder() -> Option<&'static Path> {
    static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(download);
    FOLDER.as_deref()
}

fn download() -> Option<PathBuf> {
    let usual = || Path::new(env!("CARGO_TARGET_TMPDIR")).join("models");
    let models = env::var_os("STILLROOM_MODEL_DIR").map_or_else(usual, PathBuf::from);
    let (home, models) = (Home::new(), std::path::absolute(models).unwrap());
    // Not through `home`, whose deadline is too short for a slow line.
    let mut sync = Command::new(CLIENT);
    sync.args(["index", "sync"]).env_clear().env("HOME", home.path());
    sync.env("STILLROOM_EMBEDDING_MODEL", NAME).env("STILLROOM_MODEL_DIR", &models);
    sync.envs(NETWORK_VARIABLES.iter().filter_map(|name| Some((name, env::var_os(name)?))));
    let output = sync.output().unwrap();
    if output.status.success() {
        return Some(models.join(NAME));
    }
    let error = String::from_utf8_lossy(&output.stderr);
    let is_excused = env::var_os("STILLROOM_TEST_NEEDS_MODEL").is_none();
    assert!(is_excused && error.contains("cannot download"), "{error}");
    eprintln!("skipping the tests of {NAME}: {error}");
    None
}
