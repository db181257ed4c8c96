//! What must not be kept is not, down to the bytes on disk.

mod archive;
mod exclusion;
mod forget;
mod forget_again;
mod forget_cut_short;
mod notes;
mod redaction;

use std::{fs, path::Path};

use walkdir::WalkDir;

use crate::support::Home;

/// The names of the files under a folder whose bytes hold a word.
///
/// Choose a word that stemming leaves alone and that starts like no other, or a text index would
/// store only its end.
pub fn holders(folder: &Path, word: &str) -> Vec<String> {
    let files = WalkDir::new(folder).into_iter().flatten().filter(|it| it.file_type().is_file());
    let holds = |path: &Path| {
        memchr::memmem::find(&fs::read(path).unwrap_or_default(), word.as_bytes()).is_some()
    };
    files.filter(|it| holds(it.path())).map(|it| it.file_name().display().to_string()).collect()
}

#[track_caller]
pub fn assert_absent(folder: &Path, word: &str) {
    assert_eq!(holders(folder, word), [""; 0], "{word} is still there");
}

#[track_caller]
fn turns(home: &Home) -> u64 {
    home.json(&["sync", "--all"])["turns"].as_u64().unwrap()
}

/// The ids of the turns that a search finds.
#[track_caller]
fn found(home: &Home, word: &str) -> Vec<String> {
    let reply = home.json(&["feedstock", word]);
    let id = |hit: &serde_json::Value| hit["id"].as_str().unwrap().to_owned();
    reply["results"].as_array().unwrap().iter().map(id).collect()
}

/// Asks every command that an agent could, from inside a folder.
#[track_caller]
fn assert_not_served(home: &Home, folder: &str, word: &str) {
    let searches = ["search", "feedstock", "knowledge", "document"].map(|it| vec![it]);
    let others = [vec!["context"], vec!["recap"], vec!["ledger", "filter"]];
    for mut command in searches.into_iter().chain(others) {
        command.extend((command == ["search"]).then_some(word));
        let mut reply = home.stillroom(&command).cwd(home.join(folder)).succeeds();
        if command[0] == "search" {
            reply = reply.parse::<serde_json::Value>().unwrap()["results"].to_string();
        }
        assert!(!reply.contains(word), "{command:?} gives {reply}");
    }
}

fn delete_index(home: &Home) {
    home.json(&["daemon", "stop"]);
    fs::remove_file(home.state().join("index.sqlite")).unwrap();
}
