//! `topics`, `tag` and `untag`.

use std::{fs, os::unix::fs::symlink};

use serde_json::json;

use super::Repo;

const TOPICS: &str = ".almanac/topics.yaml";

#[test]
fn the_topic_graph_is_read_and_changed() {
    let repo = Repo::sample();
    assert!(
        repo.run("topics").starts_with("customer-facing  (3 pages)\ndatabase         (1 page)\n")
    );
    assert_eq!(
        repo.run("topics show Stack --descendants"),
        "slug:         stack\ntitle:        Stack\ndescription:  Outside technology we depend on\n\
         parents:      —\nchildren:     database\npages (incl. descendants):\n\
         \x20 hold-deadlock\n  postgres\n  tide-tables\n"
    );
    let before = repo.read(TOPICS);
    for (line, message) in [
        ("topics link stack locking", "adding locking as parent of stack would create a cycle"),
        ("topics create stack --parent locking", "adding \"locking\" as a parent of \"stack\""),
        ("topics create new --parent nope", "parent topic \"nope\" does not exist;"),
        ("topics link stack stack", "topic cannot be its own parent"),
        ("topics link nope stack", "topic \"nope\" does not exist"),
        ("topics rename stack legacy", "topic \"legacy\" already exists;"),
        ("topics delete nope", "no such topic \"nope\""),
        ("topics create ../..", "no slug-able characters"),
        ("tag postgres", "tag requires at least one topic"),
        ("tag ../README new", "no such page \"../README\""),
    ] {
        assert!(repo.fails(line).contains(message), "{line}");
    }
    assert_eq!(repo.read(TOPICS), before);

    for (line, message) in [
        ("topics create ../API --parent legacy", "created topic \"api\""),
        ("topics create api --parent stack", "updated topic \"api\""),
        ("topics link api stack", "edge api → stack already exists"),
        ("topics link api flows", "linked api → flows"),
        ("topics unlink api stack", "unlinked api → stack"),
        ("topics unlink api stack", "no edge api → stack"),
        ("topics describe api Calls", "described api"),
        ("topics rename api api", "topic \"api\" unchanged"),
        ("topics rename flows journeys", "renamed flows → journeys (2 pages updated)"),
        ("topics delete legacy", "deleted topic \"legacy\" (1 page untagged)"),
    ] {
        assert_eq!(repo.run(line), format!("{message}\n"));
    }
    let first = "topics:\n  - slug: api\n    title: '../API'\n    description: Calls\n    parents:\n      - journeys\n";
    assert!(repo.read(TOPICS).starts_with(first), "{}", repo.read(TOPICS));
    let journeys = repo.json("topics show journeys");
    assert_eq!(
        (&journeys["title"], &journeys["children"]),
        (&json!("Journeys"), &json!(["api", "payments"]))
    );
}

#[test]
fn a_topic_is_changed_in_any_spelling_and_nothing_else_is() {
    let repo = Repo::sample();
    let page = repo.page("booking-flow");
    let before = repo.read(&page);
    let with = |topics| before.replace("topics:\n  - flows\n  - Customer Facing\n", topics);

    assert!(repo.run("topics rename customer-facing public").contains("(3 pages updated)"));
    assert_eq!(repo.read(&page), with("topics: [flows, public]\n"));
    assert_eq!(repo.run("tag booking-flow FLOWS New"), "tagged booking-flow: new\n");
    assert_eq!(
        repo.run("tag booking-flow new"),
        "no change booking-flow (already tagged with new)\n"
    );
    assert!(
        repo.read(TOPICS)
            .contains("  - slug: new\n    title: New\n    description: null\n    parents: []\n")
    );
    for topic in ["flows", "public", "new"] {
        assert_eq!(
            repo.run(&format!("untag booking-flow {topic}")),
            format!("untagged booking-flow: {topic}\n")
        );
    }
    assert_eq!(
        repo.run("untag booking-flow new"),
        "no change booking-flow (not tagged with new)\n"
    );
    assert_eq!(repo.read(&page), with(""));

    let tagged = repo.almanac(&["tag", "--stdin", "gear"]).stdin("nope\nscratch-notes\n").run();
    assert_eq!((tagged.code, tagged.stdout.as_str()), (Some(1), "tagged scratch-notes: gear\n"));
    assert!(
        repo.read(repo.page("scratch-notes")).starts_with("---\ntopics: [gear]\n---\n\n# Scratch")
    );
}

#[test]
fn an_edit_that_cannot_be_whole_changes_nothing() {
    let repo = Repo::sample();
    let (page, topics) = (repo.read(repo.page("postgres")), repo.read(TOPICS));
    let foreign = "---\ntopics: [stack]\n---\n";
    let outside = repo.home.write("outside.md", foreign);
    symlink(&outside, repo.page("the-link")).unwrap();
    assert!(repo.fails("topics delete stack").contains("it links out of the wiki"));
    assert_eq!((repo.read(&outside).as_str(), repo.read(TOPICS)), (foreign, topics));

    fs::write(repo.root.join(TOPICS), "topics: [\n").unwrap();
    assert!(repo.fails("tag postgres new").contains("topics.yaml: not valid YAML"));
    assert!(repo.fails("topics show mobile").contains("not valid YAML"));
    let read = repo.almanac(&["search", "--topic", "database"]).run();
    assert!(read.stdout == "postgres\n" && read.stderr.contains("topics.yaml"), "{read:?}");
    assert_eq!(repo.read(repo.page("postgres")), page);
}
