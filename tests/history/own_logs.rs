//! Checks the parsers against logs of your own. They are read in place; the index that is made
//! from them lives in a temporary folder, and nothing of their content is printed.
//!
//! ```sh
//! STILLROOM_TEST_LOGS=$HOME cargo test --release --test e2e own_logs -- --ignored --nocapture
//! ```

use std::{env, fs, path::PathBuf};

use super::column;
use crate::support::{Home, wait_for};

/// Starts of text that only a program writes.
const MACHINE_TEXT: [&str; 7] = [
    "<task-notification>",
    "<local-command-",
    "<command-name>",
    "<system-reminder>",
    "<environment_context>",
    "<turn_aborted>",
    "# AGENTS.md instructions",
];

#[test]
#[ignore = "reads the logs under the folder that STILLROOM_TEST_LOGS names"]
fn own_logs_are_understood() {
    let folder = env::var_os("STILLROOM_TEST_LOGS")
        .expect("set STILLROOM_TEST_LOGS to the folder that holds .claude or .codex");
    let folder: PathBuf = fs::canonicalize(folder).unwrap();
    let home = Home::new();
    let start = home.stillroom(&["daemon", "start"]);
    start
        .env("CLAUDE_CONFIG_DIR", folder.join(".claude"))
        .env("CODEX_HOME", folder.join(".codex"))
        .succeeds();
    // A large history takes longer than one command may, so this waits for as long as it moves on.
    let waiting = || home.json(&["status"])["stages"][0]["waiting"].as_u64().unwrap();
    while let before @ 1.. = waiting() {
        wait_for("the next log", || waiting() != before);
    }

    let index = home.json(&["sync"]);
    println!("{index:#}");
    let turns = index["turns"].as_u64().unwrap();
    assert!(turns > 0, "no turns were found");
    assert_eq!(index["failed_logs"], 0);
    assert!(
        index["skipped_lines"].as_u64().unwrap() * 50 <= turns,
        "more lines were skipped than crashes explain"
    );
    for session in
        column(&home.json(&["session", "list", "--limit", "1000000"])["sessions"], "session")
    {
        for prompt in column(&home.json(&["session", "show", session])["turns"], "user") {
            let machine = MACHINE_TEXT.iter().find(|start| prompt.starts_with(**start));
            assert_eq!(machine, None, "machine text was taken for a prompt in session {session}");
        }
    }
}
