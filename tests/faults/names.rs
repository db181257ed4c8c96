//! No name from a log or a note can lead a write outside its folder.

use std::{collections::BTreeSet, fs, path::PathBuf};

use walkdir::WalkDir;

use super::world::STAGES;
use crate::support::Home;

const ESCAPE: &str = "../../../../../escaped";

fn files_outside_our_folders(home: &Home) -> BTreeSet<PathBuf> {
    let ours = [home.state(), home.vault(), home.join(".llm/ag-ledger")];
    let entries = WalkDir::new(home.path()).into_iter().flatten().filter(|it| !it.path().is_dir());
    let paths = entries.map(|entry| entry.into_path());
    paths.filter(|path| !ours.iter().any(|folder| path.starts_with(folder))).collect()
}

#[test]
fn hostile_names_write_nothing_outside() {
    let home = Home::new();
    let repository = home.repository("shop", Some(&format!("https://example.com/a/{ESCAPE}/..")));
    let mut log = home.claude_log(&repository);
    log.session = ESCAPE.into();
    log.turn("Decision: Table1 is append-only.", "Understood.");
    let codex = home.codex_log(&repository);
    codex.turn("Decision: Table2 is append-only.", "Understood.");
    let text = fs::read_to_string(&codex.path).unwrap();
    fs::write(&codex.path, text.replace(&codex.session, ESCAPE)).unwrap();
    let before = files_outside_our_folders(&home);
    let run_all = || {
        for stage in STAGES {
            home.stillroom(stage).run();
            home.approve_all();
        }
    };
    run_all();
    assert_eq!(home.json(&["knowledge"])["total"], 2);

    for (folder, key) in
        [("masters/templates", "output"), ("knowledge", "subject"), ("knowledge", "id")]
    {
        let line = regex::Regex::new(&format!("(?m)^{key}: .*$")).unwrap();
        let notes = fs::read_dir(home.vault().join(folder)).unwrap().map(|it| it.unwrap().path());
        let notes: Vec<_> = notes.map(|path| (fs::read_to_string(&path).unwrap(), path)).collect();
        for (text, path) in &notes {
            fs::write(path, &*line.replace(text, format!("{key}: {ESCAPE}.md"))).unwrap();
        }
        let _ = fs::remove_dir_all(home.vault().join("documents"));
        run_all();
        // A link such as the subject stands for its last part alone. The others are refused.
        let expected = if key == "subject" { "no subject [[escaped]]" } else { folder };
        let warnings = home.json(&["status"])["warnings"].to_string();
        assert!(warnings.contains(expected), "{key}: {warnings}");
        notes.iter().for_each(|(text, path)| fs::write(path, text).unwrap());
    }
    home.stillroom(&["remember", "--subject", ESCAPE, "Tabs are used."]).fails();
    home.stillroom(&["ledger", "append", ESCAPE, "A note"]).succeeds();

    assert_eq!(files_outside_our_folders(&home), before);
}
