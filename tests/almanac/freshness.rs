//! A query sees what was just done, and git says how old a page is.

use std::{fs, path::Path};

use serde_json::json;

use super::{Repo, set_modified, words};

const LONG_AGO: &str = "2020-01-01T00:00:00Z";

fn git(repo: &Repo, folder: &Path, line: &str) {
    let args = format!("-c user.name=Dev -c user.email=dev@example.com {line}");
    let git = repo.home.program("git", &words(&args)).cwd(folder);
    // Every commit has the same time, so only their order can tell them apart.
    git.env("GIT_AUTHOR_DATE", LONG_AGO).env("GIT_COMMITTER_DATE", LONG_AGO).succeeds();
}

fn commit(repo: &Repo) {
    git(repo, &repo.root, "add --all");
    git(repo, &repo.root, "commit --message=Change");
}

#[test]
fn an_edit_a_deletion_a_rename_and_a_checkout_are_seen_at_once() {
    let repo = Repo::empty();
    let page = repo.write_page("a", "walrus");
    git(&repo, &repo.root, "init --initial-branch=main");
    assert_eq!(repo.almanac(&["health"]).run().stderr, "");
    commit(&repo);
    assert_eq!(repo.run("search walrus"), "a\n");

    // The same file, size and time.
    let modified = page.metadata().unwrap().modified().unwrap();
    fs::write(&page, "badger").unwrap();
    set_modified(&page, modified);
    assert_eq!((repo.run("search walrus"), repo.run("search badger")), ("".into(), "a\n".into()));

    git(&repo, &repo.root, "checkout -b other");
    fs::rename(&page, repo.page("b")).unwrap();
    assert_eq!(repo.run("search badger"), "b\n");
    commit(&repo);
    git(&repo, &repo.root, "checkout main");
    assert_eq!((repo.run("search walrus"), repo.run("search")), ("a\n".into(), "a\n".into()));

    repo.run("reindex");
    repo.write_page("c", "new");
    repo.write_page("more/c", "new");
    fs::remove_file(&page).unwrap();
    assert_eq!(repo.run("reindex"), "reindexed: 1 page (1 updated, 1 removed; 1 skipped)\n");
    repo.home.stillroom(&["daemon", "restart"]).succeeds();
    assert_eq!(repo.run("reindex"), "reindexed: 1 page (0 updated, 0 removed; 1 skipped)\n");
    assert_eq!(
        repo.json("health")["slug_collisions"],
        json!([{ "slug": "c", "paths": ["c.md", "more/c.md"] }])
    );
}

#[test]
fn a_bare_link_follows_the_files_and_pages_around_a_page_that_stays_the_same() {
    let repo = Repo::empty();
    repo.write_page("a", "See [[Makefile]].");
    let mentions = || repo.run("search --mentions Makefile");
    assert_eq!(mentions(), "");
    repo.home.write("tidepool/Makefile", "");
    assert_eq!(mentions(), "a\n");
    let page = repo.write_page("makefile", "A page comes first.");
    assert_eq!(mentions(), "");
    fs::remove_file(page).unwrap();
    assert_eq!(mentions(), "a\n");
}

#[test]
fn a_clone_does_not_make_a_page_fresh() {
    let repo = Repo::empty();
    repo.write_page("old", "text");
    repo.write_page("edited", "text");
    git(&repo, &repo.root, "init");
    commit(&repo);
    git(&repo, repo.home.path(), "clone tidepool clone");
    let in_clone = |line| repo.almanac(&words(line)).cwd(repo.home.join("clone"));
    assert_eq!(in_clone("search --stale 30d").succeeds(), "edited\nold\n");

    repo.home.write("clone/.almanac/pages/edited.md", "new text");
    assert_eq!(in_clone("search --since 1d").succeeds(), "edited\n");
    repo.home.stillroom(&["daemon", "restart"]).succeeds();
    let stale = in_clone("health --json").json()["stale"].take();
    assert_eq!((stale.as_array().unwrap().len(), &stale[0]["slug"]), (1, &json!("old")));
}

#[test]
fn health_finds_pages_whose_files_were_committed_after_them() {
    let repo = Repo::empty();
    let page =
        |note| format!("---\ntopics: [a]\nfiles: ['src/[id].rs', src/i.rs, src/, ..]\n---\n{note}");
    repo.write_page("code", page("first"));
    repo.home.write("tidepool/src/[id].rs", "1");
    repo.home.write("tidepool/src/i.rs", "1");
    git(&repo, &repo.root, "init");
    commit(&repo);
    let check = "health --check --stale 9999w";
    repo.run(check);

    repo.home.write("tidepool/src/[id].rs", "2");
    repo.run(check);
    commit(&repo);
    let outdated =
        json!([{ "slug": "code", "path": "src/" }, { "slug": "code", "path": "src/[id].rs" }]);
    assert_eq!(repo.json("health")["outdated"], outdated);
    assert_eq!(repo.fails(check), "");

    repo.write_page("code", page("second"));
    repo.run(check);
    commit(&repo);
    repo.run(check);
}

#[test]
fn a_conflict_copy_is_no_page_and_markers_fail_the_health_check() {
    let repo = Repo::empty();
    let page = "---\ntopics: [t]\n---\nretry\n";
    let conflict = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> x\n";
    repo.write_page("retry", format!("{page}```\n{conflict}```\n"));
    repo.run("health --check");

    let names = ["retry.sync-conflict-20261230-1-A", "retry (conflicted copy)", "retry 2"];
    let copies = names.map(|name| repo.write_page(name, page));
    assert_eq!(repo.run("search retry"), "retry\n");
    copies.iter().for_each(|copy| fs::remove_file(copy).unwrap());

    repo.write_page("retry", format!("{page}{conflict}"));
    let health = repo.almanac(&["health", "--check"]).run();
    assert!(health.code != Some(0) && health.stdout.contains("conflict markers"), "{health:?}");
}
