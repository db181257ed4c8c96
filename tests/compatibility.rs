//! What each release stored must open, whole, in every later one.
//!
//! `tests/fixtures` has a home folder for each release. They are never edited. Before a release,
//! `cargo test --test e2e compatibility -- --ignored` records its own.

use std::{
    fs,
    path::{Path, PathBuf},
};

use itertools::Itertools;
use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::support::{Home, column};

const ORIGIN: &str = "git@example.com:acme/shop.git";
const CENTS: &str = "Amounts are stored as integer cents.";
/// By its name in a fixture, each folder of a home that is kept.
const FOLDERS: [(&str, &str); 5] = [
    ("config", ".config/stillroom"),
    ("state", ".local/state/stillroom"),
    ("vault", ".local/share/stillroom/vault"),
    ("ledger", ".llm/ag-ledger"),
    ("wiki", "shop/.almanac"),
];

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")
}

fn copy(from: &Path, to: &Path) {
    for entry in WalkDir::new(from).into_iter().map(Result::unwrap) {
        let inside = entry.path().strip_prefix(from).unwrap();
        let is_passing = inside.starts_with(".knowbrew")
            || inside.extension().is_some_and(|it| it == "log" || it == "lock" || it == "seal");
        if entry.file_type().is_file() && !is_passing {
            fs::create_dir_all(to.join(inside).parent().unwrap()).unwrap();
            fs::copy(entry.path(), to.join(inside)).unwrap();
        }
    }
}

fn claims(reply: &Value) -> Vec<&str> {
    column(&reply["results"], "claim").into_iter().sorted().collect()
}

#[test]
fn every_release_opens_whole() {
    let releases: Vec<_> = fs::read_dir(fixtures()).unwrap().map(|it| it.unwrap().path()).collect();
    assert!(!releases.is_empty());
    for release in releases {
        let home = Home::new();
        let shop = home.repository("shop", Some(ORIGIN));
        home.write("shop/src/money.rs", "");
        FOLDERS.iter().for_each(|(name, place)| copy(&release.join(name), &home.join(place)));
        let run = |args: &[&str]| home.stillroom(args).cwd(&shop);
        // The forgotten session's log comes back. The other logs are gone.
        copy(&release.join("forgotten"), &home.join(".claude/projects/shop"));

        let synced = run(&["sync", "--all"]).json();
        assert_eq!((&synced["turns"], &synced["warnings"]), (&json!(3), &json!([])), "{release:?}");
        let found = run(&["feedstock", "rounding"]).json();
        assert!(found["results"][0]["excerpt"].as_str().unwrap().contains("rounding errors"));
        let all = run(&["knowledge", "--include-pending", "--include-retired"]).json();
        assert_eq!(claims(&all), [CENTS, "Dates are UTC.", "Tabs are used."]);
        assert_eq!(claims(&run(&["knowledge"]).json()), [CENTS]);
        assert!(run(&["context"]).succeeds().contains(CENTS));
        let rows = run(&["ledger", "filter", "--session", "by-hand"]).succeeds();
        assert!(rows.contains("Shipped the till"), "{rows}");
        let page = run(&["almanac", "search", "--mentions", "src/money.rs"]).succeeds();
        assert_eq!(page.trim(), "money");

        // Nothing is paid for twice.
        for stage in ["draw", "brew", "distill"] {
            run(&[stage]).succeeds();
        }
        assert!(home.model.calls().is_empty());
        let mut files = home.state().read_dir().unwrap().flatten();
        assert!(!files.any(|file| file.file_name().to_string_lossy().contains("corrupt")));
    }
}

#[test]
#[ignore = "writes the fixture of this version"]
fn record_this_release() {
    let release = fixtures().join(stillroom::VERSION);
    assert!(!release.exists(), "a release's fixture is never replaced");
    let home = Home::new();
    home.write_config("[index]\narchive = true\n\n[privacy]\npatterns = ['ACME-\\d+']\n");
    let shop = home.repository("shop", Some(ORIGIN));
    let run = |args: &[&str]| home.stillroom(args).cwd(&shop);
    home.write("shop/src/money.rs", "");
    home.claude_log(&shop)
        .prompt(&format!("Decision: {CENTS}"))
        .edit("src/money.rs")
        .answer("That ends the rounding errors.")
        .turn("Decision: Tabs are used.", "Understood.");
    home.codex_log(&shop).turn("Decision: Dates are UTC.", "Understood.");
    let forgotten = home.claude_log(&shop);
    forgotten.turn("Off the record.", "Understood.");
    run(&["forget", "--yes", &forgotten.session]).succeeds();

    run(&["draw"]).succeeds();
    run(&["brew"]).succeeds();
    for (verdict, word) in [("approve", "cents"), ("reject", "tabs")] {
        let found = run(&["knowledge", "--include-pending", word]).json();
        run(&[verdict, found["results"][0]["id"].as_str().unwrap()]).succeeds();
    }
    run(&["distill"]).succeeds();
    run(&["ledger", "append", "by-hand", "Shipped the till"]).succeeds();
    run(&["almanac", "init"]).succeeds();
    let page =
        "---\ntitle: Money\nfiles: [src/money.rs]\n---\n# Money\n\nIt is counted in cents.\n";
    home.write("shop/.almanac/pages/money.md", page);
    run(&["almanac", "tag", "money", "systems"]).succeeds();
    run(&["sync", "--all"]).succeeds();
    run(&["daemon", "stop"]).succeeds();

    FOLDERS.iter().for_each(|(name, place)| copy(&home.join(place), &release.join(name)));
    let kept = release.join("forgotten").join(forgotten.path.file_name().unwrap());
    fs::create_dir_all(kept.parent().unwrap()).unwrap();
    fs::copy(&forgotten.path, kept).unwrap();
}
