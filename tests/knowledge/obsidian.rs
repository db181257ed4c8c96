//! Renaming, moving and typing into notes loses nothing.

use std::{
    fs,
    path::{Path, PathBuf},
};

use walkdir::WalkDir;

use super::{
    CENTS, ORIGIN, context, decide, establish, files_under, learn, shown, state, status, warnings,
};
use crate::support::Home;

const FLOATS: &str = "Amounts are stored as floats.";

fn notes(home: &Home) -> Vec<PathBuf> {
    let files = WalkDir::new(home.vault()).into_iter().map(|it| it.unwrap().into_path());
    files.filter(|path| path.extension().is_some_and(|it| it == "md")).collect()
}

/// As Obsidian does it, but with the daemon looking in between. `new` is from the note's folder.
fn rename(home: &Home, old: &str, new: &str, links_first: bool) {
    let name = Path::new(new).file_name().unwrap().to_str().unwrap();
    let links = || {
        for note in notes(home) {
            let text = fs::read_to_string(&note).unwrap();
            if text.contains(&format!("[[{old}]]")) {
                fs::write(note, text.replace(&format!("[[{old}]]"), &format!("[[{name}]]")))
                    .unwrap();
            }
        }
    };
    let file = || {
        let note = notes(home).into_iter().find(|it| it.file_stem().unwrap() == old).unwrap();
        let target = note.with_file_name(format!("{new}.md"));
        fs::create_dir_all(target.parent().unwrap()).unwrap();
        fs::rename(note, target).unwrap();
    };
    let steps: [&dyn Fn(); 2] = if links_first { [&links, &file] } else { [&file, &links] };
    for step in steps {
        step();
        home.json(&["sync"]);
    }
}

#[test]
fn a_renamed_claim_or_feedstock_keeps_its_links() {
    for links_first in [true, false] {
        let home = Home::new();
        let shop = home.repository("shop", Some(ORIGIN));
        let old = establish(&home, &shop, CENTS);
        let turn = shown(&home, &old)["knowledge"]["established_by"].take();
        decide(&home, &shop, FLOATS);
        let new = learn(&home, FLOATS);
        rename(&home, &old, "money/Old rule (é)", links_first);
        rename(&home, turn.as_str().unwrap(), "The first talk", links_first);
        assert!(context(&home, &shop).contains("# Decisions"));
        assert_eq!(shown(&home, &old)["knowledge"]["established_by"], turn);

        home.json(&["approve", &new]);
        assert_eq!((status(&home, &old), warnings(&home)), ("superseded".into(), "[]".into()));
        assert!(files_under(&home.vault().join("knowledge")).concat().contains("[[Old rule (é)]]"));
        assert_eq!(home.json(&["draw"])["turns_selected"], 0);
    }
}

#[test]
fn a_renamed_or_moved_subject_keeps_its_one_document() {
    let home = Home::new();
    let shop = home.repository("shop", Some(ORIGIN));
    establish(&home, &shop, CENTS);
    rename(&home, "shop", "work/Shop front", true);
    establish(&home, &shop, FLOATS);
    state(&home, &shop, &["Exports are kept."]);
    let [document] = &files_under(&home.vault().join("documents"))[..] else { panic!() };
    assert!(document.contains(FLOATS) && context(&home, &shop).contains("Exports"), "{document}");
    assert_eq!(warnings(&home), "[]");
}

#[test]
fn what_was_typed_into_a_document_outlives_its_rewrite_and_its_removal() {
    let home = Home::new();
    let shop = home.repository("shop", Some(ORIGIN));
    let first = establish(&home, &shop, CENTS);
    let (document, edits) =
        (home.vault().join("documents/shop/decisions.md"), home.vault().join("edits"));
    let second = establish(&home, &shop, "Exports are kept.");
    assert!(!edits.exists());

    let text =
        fs::read_to_string(&document).unwrap().replace("knowledge:", "tags: [mine]\nknowledge:");
    fs::write(&document, text + "\nMy own paragraph.\n").unwrap();
    home.json(&["reject", &first]);
    assert!(home.json(&["distill"])["warnings"].to_string().contains("edits/shop/decisions.md"));
    home.json(&["reject", &second]);
    assert_eq!(home.json(&["distill"])["documents_deleted"], 1);
    assert_eq!(files_under(&edits), ["My own paragraph.\n\ntags: [mine]\n\n"]);
}

#[test]
fn forget_keeps_typed_lines_but_none_that_repeats_a_forgotten_claim() {
    let home = Home::new();
    let shop = home.repository("shop", Some(ORIGIN));
    let forgotten = shown(&home, &establish(&home, &shop, CENTS));
    let document = home.vault().join("documents/shop/decisions.md");
    let append = |line: &str| {
        let text = fs::read_to_string(&document).unwrap();
        fs::write(&document, format!("{text}\n{line}\n{CENTS} Ask Bob.\n")).unwrap();
    };
    append("Narwhals first.");
    establish(&home, &shop, "Exports are kept.");
    append("Walruses second.");

    let turn = forgotten["knowledge"]["established_by"].as_str().unwrap();
    home.json(&["forget", turn, "--yes"]);
    assert!(!document.exists());
    assert_eq!(
        files_under(&home.vault().join("edits")),
        ["Narwhals first.\n\nWalruses second.\n\n"]
    );
}

#[test]
fn an_approval_or_a_tag_given_before_brew_stays() {
    for (typed, expected) in
        [("approved: true", "active"), ("tags: [mine]\napproved: false", "pending")]
    {
        let home = Home::new();
        let shop = home.repository("shop", Some(ORIGIN));
        decide(&home, &shop, CENTS);
        let known = learn(&home, CENTS);
        decide(&home, &shop, CENTS);
        home.json(&["draw"]);
        let is_new = |it: &PathBuf| {
            it.parent().unwrap().ends_with("knowledge") && *it.file_stem().unwrap() != *known
        };
        let note = notes(&home).into_iter().find(is_new).unwrap();
        fs::write(&note, fs::read_to_string(&note).unwrap().replace("approved: false", typed))
            .unwrap();
        home.json(&["brew"]);
        assert!(fs::read_to_string(&note).unwrap().contains(typed));
        assert_eq!(status(&home, note.file_stem().unwrap().to_str().unwrap()), expected);
    }
}

#[test]
fn unedited_default_types_gain_the_new_ones_once_and_others_on_request() {
    for is_edited in [false, true] {
        let home = Home::new();
        let (shop, types) = (home.repository("shop", None), home.vault().join("masters/types"));
        state(&home, &shop, &[CENTS]);
        for name in ["gotcha.md", "procedure.md", ".defaults"] {
            fs::remove_file(types.join(name)).unwrap();
        }
        if is_edited {
            home.write(types.join("intent.md"), "---\ndefinition: Mine.\n---\n");
        }
        state(&home, &shop, &[FLOATS]);
        assert_eq!(types.join("gotcha.md").exists(), !is_edited);
        let init = |flag| home.stillroom(&["init", "--yes", "--service=no", flag]).run().stderr;
        assert_eq!(init("--agents=none").contains("--new-types"), is_edited);
        init("--new-types");

        for name in ["gotcha.md", "procedure.md"] {
            fs::remove_file(types.join(name)).unwrap();
        }
        state(&home, &shop, &["Exports are kept."]);
        assert!(
            !types.join("gotcha.md").exists() && !init("--agents=none").contains("--new-types")
        );
    }
}
