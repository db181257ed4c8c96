//! `init`, `list` and `--wiki`.

use std::fs;

use super::{Repo, words};

const REGISTRY: &str = ".almanac/registry.json";

#[test]
fn init_puts_the_wiki_at_the_top_of_the_repository_and_evicts_no_other() {
    let repo = Repo::empty();
    let home = &repo.home;
    let (first, second) = (home.repository("a/Shop", None), home.repository("b/shop", None));
    let ignore = home.write(first.join(".gitignore"), "target");
    let deep = home.write(first.join("src/deep/file"), "").with_file_name("");
    let within = |folder, line| repo.almanac(&words(line)).cwd(folder);
    assert!(within(home.path(), "list").succeeds().starts_with("no wikis registered."));
    assert!(within(home.path(), "init").fails().contains("cannot be a wiki"));

    let said = within(&deep, "init --description Sells").succeeds();
    assert_eq!(said, format!("initialized wiki \"shop\" at {}/.almanac\n", first.display()));
    let ignored = repo.read(&ignore);
    assert!(ignored.starts_with("target\n\n# codealmanac\n.almanac/index.db\n"), "{ignored}");
    assert!(repo.read(first.join(".almanac/README.md")).contains("notability bar"));
    assert!(first.join(".almanac/pages").is_dir() && !first.join(".almanac/topics.yaml").exists());
    let readme = home.write(first.join(".almanac/README.md"), "Ours");
    assert!(within(&deep, "init").succeeds().starts_with("updated wiki \"shop\""));
    assert_eq!((repo.read(&ignore), repo.read(readme)), (ignored, "Ours".into()));

    assert!(within(&second, "search").fails().contains("no .almanac/ found"));
    assert!(within(&second, "init").succeeds().starts_with("initialized wiki \"shop-2\""));
    assert_eq!(
        within(home.path(), "list").succeeds(),
        format!("shop — Sells\n  {}\nshop-2 —\n  {}\n", first.display(), second.display())
    );
}

#[test]
fn a_wiki_is_registered_by_use_and_reached_by_name() {
    let repo = Repo::sample();
    let away = |line| repo.almanac(&words(line)).cwd(repo.home.path());
    let gone = r#"[{"name": "ops", "path": "/nowhere/ops", "colour": "red"}]"#;
    let registry = repo.home.write(REGISTRY, gone);
    assert!(
        away("search --wiki tidepool").fails().contains("no registered wiki named \"tidepool\"")
    );
    repo.run("search");
    assert_eq!(away("search kayak --wiki tidepool").succeeds(), "hold-deadlock\n");
    assert_eq!(away("topics show stack --wiki tidepool").succeeds(), repo.run("topics show stack"));
    assert!(
        away("reindex --wiki ops")
            .fails()
            .contains("wiki \"ops\" path is unreachable (/nowhere/ops)")
    );
    assert_eq!(repo.json("list").as_array().unwrap().len(), 1);
    assert!(repo.read(&registry).contains("\"colour\": \"red\""));

    assert_eq!(repo.run("list --drop ops"), "removed \"ops\" (/nowhere/ops)\n");
    let again = away("list --drop ops").run();
    assert_eq!((again.code, again.stdout.as_str()), (Some(1), "no registry entry named \"ops\"\n"));
    repo.home.write("ops/.almanac/pages/backups.md", "Nightly");
    away("search").cwd(repo.home.join("ops")).succeeds();
    assert!(repo.run("health").contains("broken-xwiki (0): (ok)"));

    fs::write(&registry, "[{").unwrap();
    assert!(repo.fails("search").contains("registry.json is malformed"));
    assert_eq!(repo.read(&registry), "[{");
}
