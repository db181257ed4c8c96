//! A repository keeps its claims and its history wherever it goes, and never gets another's.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{CENTS, ORIGIN, context, decide, files_under, state};
use crate::support::Home;

const OTHER: &str = "git@git.example.com:new/store.git";

/// A repository with one turn, which edited a file, and one approved claim.
fn shop(home: &Home, origin: Option<&str>) -> PathBuf {
    let shop = home.repository("shop", origin);
    home.claude_log(&shop).prompt("Use cents.").edit("a.rs").answer("Done.");
    home.json(&["sync"]);
    state(home, &shop, &[CENTS]);
    shop
}

/// Whether the claim is given, and whether `feedstock --here`, `recap` and `why` find the turn.
fn memory(home: &Home, cwd: &Path) -> [bool; 4] {
    let has_turn =
        |args: &[&str]| home.stillroom(args).cwd(cwd).run().stdout.contains("Use cents.");
    let here = home.stillroom(&["feedstock", "--here", "cents"]).cwd(cwd).json()["total"] == 1;
    [
        context(home, cwd).contains(CENTS),
        here,
        has_turn(&["recap", "--json"]),
        has_turn(&["why", "a.rs"]),
    ]
}

#[test]
fn it_follows_a_move_and_leaves_nothing_to_the_next_in_its_folder() {
    for (origin, mover) in [
        (None, "mv shop moved"),
        (None, "cp -r shop moved; rm -rf shop"),
        (Some(ORIGIN), "mv shop moved"),
    ] {
        let home = Home::new();
        shop(&home, origin);
        home.program("sh", &["-c", mover]).succeeds();
        assert_eq!(memory(&home, &home.join("moved")), [true; 4], "{mover}");
        assert_eq!(memory(&home, &home.repository("shop", None)), [false; 4], "{mover}");
    }
}

#[test]
fn it_follows_a_renamed_remote_and_stays_one_subject() {
    let home = Home::new();
    let shop = shop(&home, Some(ORIGIN));
    home.git(&shop, &["remote", "set-url", "origin", OTHER]);
    assert_eq!(memory(&home, &shop), [true; 4]);

    decide(&home, &shop, "Exports are kept.");
    home.json(&["draw"]);
    assert_eq!(files_under(&home.vault().join("masters/subjects")).len(), 1);
    assert_eq!(memory(&home, &home.repository("clone", Some(OTHER))), [true; 4]);
}

#[test]
fn two_repositories_that_take_turns_in_one_folder_stay_apart() {
    const FLOATS: &str = "Amounts are stored as floats.";
    for (first, second) in
        [(Some(ORIGIN), Some(OTHER)), (None, None), (None, Some(OTHER)), (Some(ORIGIN), None)]
    {
        let home = Home::new();
        let folder = shop(&home, first);
        fs::rename(&folder, home.join("away")).unwrap();
        home.repository("shop", second);
        assert_eq!(memory(&home, &folder), [false; 4], "{first:?}, then {second:?}");
        state(&home, &folder, &[FLOATS]);
        assert!(context(&home, &folder).contains(FLOATS));

        fs::remove_dir_all(&folder).unwrap();
        fs::rename(home.join("away"), &folder).unwrap();
        assert_eq!(memory(&home, &folder), [true; 4], "{first:?}, then {second:?}");
        assert!(!context(&home, &folder).contains(FLOATS), "{first:?}, then {second:?}");
    }
}

#[test]
fn a_submodule_is_given_its_superprojects_claims_and_a_nested_clone_is_not() {
    let home = Home::new();
    let (shop, library) = (shop(&home, Some(ORIGIN)), home.repository("pricing", None));
    let add = [
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        library.to_str().unwrap(),
        "lib/pricing",
    ];
    home.git(&shop, &add);
    let inside = shop.join("lib/pricing");
    state(&home, &inside, &["Prices are net."]);
    assert!([CENTS, "Prices are net."].iter().all(|it| context(&home, &inside).contains(it)));
    assert!(!context(&home, &shop).contains("Prices"));
    assert_eq!(context(&home, &home.repository("shop/vendor/other", None)), "");
}

#[test]
fn an_alias_works_as_people_spell_it_and_a_subject_needs_no_documents() {
    let home = Home::new();
    let shop = home.repository("cafe\u{301}/shop", Some(ORIGIN));
    std::os::unix::fs::symlink(&shop, home.join("link")).unwrap();
    state(&home, &shop, &[CENTS]);
    let (linked, composed) = (home.join("link"), home.join("caf\u{e9}/shop/"));
    let paths = [linked.to_str().unwrap(), composed.to_str().unwrap()];
    let spellings = [
        "~/link",
        "$HOME/x/../link/",
        "~/caf*/*",
        "git.example.com/Acme/shop",
        "https://git.example.com/acme/*",
    ];
    for (alias, is_given) in
        paths.into_iter().chain(spellings).map(|it| (it, true)).chain([("~/other", false)])
    {
        home.write(
            home.vault().join("masters/subjects/shop.md"),
            format!("---\naliases: ['{alias}']\n---\n"),
        );
        for cwd in [&shop, &linked] {
            assert_eq!(context(&home, cwd).contains(CENTS), is_given, "{alias}");
        }
    }
}
