//! Notes that a person wrote mean what they seem to, or `status` says why not.

use std::{fs, path::PathBuf};

use super::{CENTS, edit, injected, status, warnings};
use crate::support::Home;

const CLAIM: &str = "knowledge/kn-a.md";
const SUBJECT: &str = "masters/subjects/shop.md";

/// A vault of one subject and one approved claim, in which no command has written anything.
fn shop() -> (Home, PathBuf) {
    let home = Home::new();
    let shop = home.repository("shop", None);
    let subject = format!("---\nAliases: [{shop:?}]\nDOCUMENTS: [\"[[decisions]]\"]\n---\n");
    let claim = format!(
        "---\nCreated: 2026-10-05\nType: \"[[decision]]\"\nSubject: \"[[shop]]\"\n\
         Feedstocks: [fs-a]\nApproved: True\nOrganized_At: 2026-10-05\n---\n## Claim\n\n{CENTS}\n"
    );
    home.write(home.vault().join(SUBJECT), subject);
    home.write(home.vault().join(CLAIM), claim);
    (home, shop)
}

/// The warnings of a vault in which one note is rewritten.
fn warnings_after(note: &str, rewrite: impl FnOnce(&str) -> String) -> String {
    let (home, _) = shop();
    let path = home.vault().join(note);
    home.write(&path, rewrite(&fs::read_to_string(&path).unwrap()));
    warnings(&home)
}

#[test]
fn keys_are_read_and_changed_in_any_letter_case() {
    let (home, shop) = shop();
    assert!(injected(&home, &shop).contains(CENTS));
    assert_eq!(warnings(&home), "[]");

    edit(&home, "kn-a", "Approved: True", "Approved: False\nInvalidated_At: 2026-10-06");
    assert_eq!(status(&home, "kn-a"), "invalidated");
    assert_eq!(injected(&home, &shop), "");

    home.json(&["approve", "kn-a"]);
    let note = fs::read_to_string(home.vault().join(CLAIM)).unwrap();
    assert!(note.contains("\nApproved: true\n") && !note.contains("Invalidated_At"), "{note}");
    assert!(injected(&home, &shop).contains(CENTS));
}

#[test]
fn a_link_to_a_missing_master_is_named() {
    for (note, name, slip, advice) in [
        (CLAIM, "[[shop]]", "[[Shop]]", "write [[shop]]"),
        (CLAIM, "[[shop]]", "[[store]]", "create masters/subjects/store.md"),
        (CLAIM, "[[decision]]", "[[Decision]]", "write [[decision]]"),
        (SUBJECT, "[[decisions]]", "[[Decisions]]", "write [[decisions]]"),
    ] {
        let said = warnings_after(note, |text| text.replace(name, slip));
        assert!([note, slip, advice].iter().all(|part| said.contains(part)), "{said}");
    }
}

#[test]
fn front_matter_that_cannot_be_found_is_explained_once() {
    type Rewrite = fn(&str) -> String;
    let variants: [(Rewrite, &str); 3] = [
        (|text| text.replace('\n', "\r"), "its lines end in CR"),
        (|text| text.replace('\n', "\r") + "\n", "its lines end in CR"),
        (|text| format!("\n{text}"), "must begin the first line"),
    ];
    for (rewrite, cause) in variants {
        for note in [CLAIM, SUBJECT] {
            let said = warnings_after(note, rewrite);
            assert!(said.contains(note) && said.contains(cause), "{said}");
            assert_eq!(said.matches("\"reason\"").count(), 1, "{said}");
        }
    }
}
