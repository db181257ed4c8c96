//! Pages as people and their editors save them: the same result, or a message with the cause.

use walkdir::WalkDir;

use super::Repo;

#[test]
fn a_byte_order_mark_crlf_and_capital_keys_change_no_answer() {
    let repo = Repo::sample();
    let answers = || {
        let views = ["health", "topics --json", "show payment-polling --lineage --files --title"];
        (views.map(|line| repo.run(line)), repo.run("search booking"))
    };
    let before = answers();
    for entry in WalkDir::new(repo.root.join(".almanac")).into_iter().map(Result::unwrap) {
        if entry.file_type().is_file() {
            let text = repo.read(entry.path()).replace('\n', "\r\n");
            let text = text.replace("topics:", "Topics:").replace("archived_at:", "ARCHIVED_AT:");
            repo.home.write(entry.path(), format!("\u{feff}{text}"));
        }
    }
    assert_eq!(answers(), before);

    let page = repo.read(repo.page("postgres"));
    repo.run("tag postgres new");
    assert_eq!(repo.read(repo.page("postgres")), page.replace("database]", "database, new]"));
    let topics = repo.read(".almanac/topics.yaml");
    assert!(topics.starts_with("\u{feff}Topics:\r\n") && topics.contains("- slug: new\r\n"));
}

#[test]
fn words_of_any_script_are_found() {
    let repo = Repo::empty();
    repo.write_page("a", "A nai\u{308}ve Привет. 金額はSQLiteで保存する");
    repo.write_page("b", "na ve 金 and 額");
    for query in ["naïve", "NAIVE", "прив", "金額", "sqlite", "存", "SQLiteで保存"] {
        assert_eq!(repo.run(&format!("search {query}")), "a\n", "{query}");
    }
}

#[test]
fn what_cannot_be_read_is_named_and_the_rest_goes_on() {
    let repo = Repo::empty();
    repo.write_page("broken", "---\ntitle: [\n---\nwalrus");
    repo.write_page("dated", "---\narchived_at: 01/02/2026\n---\nwalrus");
    repo.write_page("huge", "walrus ".repeat(150_000));
    repo.write_page("mac", "---\rtitle: A\r---\rwalrus");
    repo.write_page("latin", b"walrus caf\xe9");
    repo.write_page("日本", "walrus");
    repo.write_page(".hidden", "walrus");

    let found = repo.almanac(&["search", "walrus"]).run();
    assert_eq!(found.stdout, "dated\nbroken\n");
    for cause in [
        "almanac: malformed frontmatter (",
        "`archived_at: 01/02/2026` is no clear date",
        "skipping \"huge.md\" — it has 1050000 bytes, and the limit is 1 MiB",
        "skipping \"mac.md\" — its lines end in CR",
        "skipping \"latin.md\" — it is not UTF-8",
        "skipping \"日本.md\" — filename has no slug-able characters",
    ] {
        assert!(found.stderr.contains(cause), "{cause}: {}", found.stderr);
    }
    assert_eq!(repo.json("health")["unreadable"].as_array().unwrap().len(), 6);
    assert!(repo.fails("tag broken a").contains("not valid YAML"));
}
