//! From a decision in a log to the next session's context, against a stand-in model.

mod alias;
mod backends;
mod brewing;
mod budget;
mod damage;
mod distilling;
mod drawing;
mod extraction;
mod faults;
mod handwritten;
mod injection;
mod knowbrew;
mod obsidian;
mod parity;
mod remembering;
mod repositories;
mod scale;
mod sharing;
mod staleness;

use std::{fs, path::Path};

use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::support::{Home, wait_for};

const CENTS: &str = "Amounts are stored as integer cents.";
const ORIGIN: &str = "git@git.example.com:acme/shop.git";

/// Has the user settle something in a new Claude Code session.
fn decide(home: &Home, cwd: &Path, statement: &str) {
    home.claude_log(cwd).turn(&format!("Decision: {statement}"), "Understood.");
}

/// Draws and brews, and returns the id of the pending claim that makes `statement`.
#[track_caller]
fn learn(home: &Home, statement: &str) -> String {
    home.json(&["draw"]);
    home.json(&["brew"]);
    let found = home.json(&["knowledge", "--include-pending"]);
    let claim = results(&found).iter().find(|claim| claim["claim"] == statement);
    let Some(claim) = claim else { panic!("no claim says {statement:?}: {found:#}") };
    claim["id"].as_str().unwrap().to_owned()
}

/// Takes a decision all the way into its subject's document, and returns the claim's id.
#[track_caller]
fn establish(home: &Home, cwd: &Path, statement: &str) -> String {
    decide(home, cwd, statement);
    let id = learn(home, statement);
    home.json(&["approve", &id]);
    home.json(&["distill"]);
    id
}

/// Remembers and approves a claim, and returns its id.
#[track_caller]
fn state(home: &Home, cwd: &Path, args: &[&str]) -> String {
    let claim = home.stillroom(&[&["remember"], args].concat()).cwd(cwd).json();
    let id = claim["id"].as_str().unwrap();
    home.json(&["approve", id]);
    id.to_owned()
}

/// What `context` prints in `cwd`.
#[track_caller]
fn context(home: &Home, cwd: &Path) -> String {
    home.stillroom(&["context"]).cwd(cwd).succeeds()
}

/// What the hook gives a session that starts in `cwd`.
#[track_caller]
fn injected(home: &Home, cwd: &Path) -> String {
    let event = json!({
        "hook_event_name": "SessionStart", "source": "startup", "session_id": "next", "cwd": cwd,
    });
    let from_hook = || {
        let output = home.stillroom(&["hook"]).stdin(event.to_string()).succeeds();
        let reply: Value = serde_json::from_str(&output).unwrap_or_default();
        reply["hookSpecificOutput"]["additionalContext"].as_str().map(str::to_owned)
    };
    // On a busy machine the hook may miss its deadline and say nothing, which must not pass for
    // an absence. `context` has no deadline, so it tells whether there is something to wait for.
    let mut text = from_hook();
    if text.is_none() && !home.stillroom(&["context"]).cwd(cwd).succeeds().is_empty() {
        wait_for("the hook to answer", || {
            text = from_hook();
            text.is_some()
        });
    }
    text.unwrap_or_default()
}

/// The claim as `knowledge show` reports it.
#[track_caller]
fn shown(home: &Home, id: &str) -> Value {
    home.json(&["knowledge", "show", id])["knowledge"][0].take()
}

#[track_caller]
fn status(home: &Home, id: &str) -> Value {
    shown(home, id)["knowledge"]["status"].take()
}

/// Changes a claim's file, as its owner would in an editor.
#[track_caller]
fn edit(home: &Home, id: &str, from: &str, to: &str) {
    let path = home.vault().join(format!("knowledge/{id}.md"));
    let note = fs::read_to_string(&path).unwrap();
    assert!(note.contains(from), "{note}");
    fs::write(path, note.replace(from, to)).unwrap();
}

fn warnings(home: &Home) -> String {
    home.json(&["status"])["warnings"].to_string()
}

fn results(reply: &Value) -> &[Value] {
    reply["results"].as_array().unwrap()
}

/// The contents of every file under a folder, which need not exist.
fn files_under(folder: &Path) -> Vec<String> {
    let files = WalkDir::new(folder).into_iter().flatten().filter(|it| it.file_type().is_file());
    files.map(|file| String::from_utf8_lossy(&fs::read(file.path()).unwrap()).into()).collect()
}
