//! What later versions of codealmanac write: `sources`, and the `almanac/` folder.

use serde_json::json;

use super::{Repo, words};

const SOURCES: &str = "---\nsummary: Nothing needs a server\ntopics: [decisions]\nsources:\n\
    \x20 - { id: a, type: file, path: src/store.py }\n  - { id: b, type: web, url: 'https://example.com' }\n---\n";

#[test]
fn file_sources_are_references_and_a_summary_is_searched() {
    let repo = Repo::empty();
    repo.write_page("local", SOURCES);
    assert_eq!(repo.run("search server --mentions src/store.py"), "local\n");
    assert_eq!(repo.run("show local --files"), "src/store.py\n");
}

#[test]
fn the_visible_layout_has_paths_for_slugs_and_markdown_links() {
    let repo = Repo::empty();
    let write = |name: &str, text: &str| repo.home.write(format!("new/almanac/{name}"), text);
    let almanac = |line| repo.almanac(&words(line)).cwd(repo.home.join("new/almanac"));
    write("README.md", "# Start\n\n[Decisions](decisions), [code](../src/store.py), [gone](gone)");
    assert!(almanac("search").fails().contains("no .almanac/ found"));
    write("topics.yaml", "topics: []\n");
    write("decisions/README.md", "[Local first](local-first#why)");
    write("decisions/local-first.md", &format!("{SOURCES}[Back](../README)"));
    write("manual/pages.md", "Not a page");

    let all = almanac("search").succeeds();
    assert_eq!(all.lines().count(), 3, "{all}");
    assert_eq!(almanac("search --mentions src/").succeeds(), "decisions/local-first\n");
    assert_eq!(
        almanac("show decisions/local-first --links --backlinks").succeeds(),
        "links: README\n\nbacklinks: decisions\n"
    );
    let broken = json!([{ "source_slug": "README", "target_slug": "gone" }]);
    assert_eq!(almanac("health --json").json()["broken_links"], broken);
    almanac("tag decisions hubs").succeeds();
    assert_eq!(almanac("search --topic hubs").succeeds(), "decisions\n");
    assert!(almanac("init").succeeds().starts_with("updated wiki \"new\""));
    assert!(!repo.home.join("new/.almanac").exists());
}
