//! The sample wiki gives codealmanac's recorded answers, except where those were wrong.

use std::{
    fs,
    os::unix::fs::symlink,
    time::{Duration, SystemTime},
};

use serde_json::{Value, json};

use super::{Repo, set_modified, words};
use crate::support::Home;

fn recorded() -> Vec<Value> {
    let text = fs::read_to_string(Home::sample("almanac-repo.expected.json")).unwrap();
    serde_json::from_str(&text).unwrap()
}

/// codealmanac lost `topics: flows`, `[[src/[id]/page.tsx]]` and `[[compose.yml]]`.
fn corrected(args: &[&str]) -> Option<Value> {
    Some(match args[1..] {
        ["--topic", "flows"] => json!(["booking-flow", "weather-alerts"]),
        ["--orphan"] => json!(["scratch-notes"]),
        ["--mentions", "src/[id]/page.tsx" | "src/[id]/"] => {
            json!(["detail-screen", "invite-screen"])
        }
        ["--mentions", "compose.yml"] => json!(["invite-screen", "postgres"]),
        _ => return None,
    })
}

#[test]
fn searches_match_whatever_other_wikis_hold() {
    let repo = Repo::sample();
    for number in 0..20 {
        repo.home.write(format!("other/.almanac/pages/{number}.md"), "booking rate hold");
    }
    repo.almanac(&["search", "booking"]).cwd(repo.home.join("other")).succeeds();

    for case in recorded().iter().filter(|case| case["slugs"].is_array()) {
        let args = case["args"].as_array().unwrap().iter().map(|it| it.as_str().unwrap());
        let args = Vec::from_iter(args);
        let found: Value = repo.almanac(&args).succeeds().lines().collect();
        assert_eq!(found, corrected(&args).unwrap_or(case["slugs"].clone()), "{args:?}");
    }
}

#[test]
fn health_matches_without_the_false_alarms() {
    let repo = Repo::sample();
    let mut expected = recorded().pop().unwrap()["health"].take();
    expected["orphans"] = json!([{ "slug": "scratch-notes" }]);
    expected["broken_links"].as_array_mut().unwrap().truncate(1);
    expected["outdated"] = json!([]);
    expected["unreadable"] = json!([]);
    assert_eq!(repo.json("health"), expected);

    let text = repo.run("health");
    assert!(
        text.starts_with("orphans (1):\n  scratch-notes\n\nstale (0): (ok)\n\ndead-refs (2):\n")
    );
    assert!(text.contains("  postgres → ops:backups (wiki unregistered or unreachable)\n"));
    assert_eq!(repo.almanac(&["health", "--check"]).run().code, Some(1));
    repo.run("health --check --topic locking");
    assert_eq!(repo.json("health --topic flows")["dead_refs"], expected["dead_refs"]);
    let one = repo.almanac(&["health", "--stdin", "--json"]).stdin("postgres\r\n").json();
    assert_eq!((&one["orphans"], &one["broken_xwiki"]), (&json!([]), &expected["broken_xwiki"]));
}

#[test]
fn a_page_is_shown_in_every_view() {
    let repo = Repo::sample();
    let path = repo.page("postgres");
    set_modified(&path, SystemTime::UNIX_EPOCH + Duration::from_secs(1_700_000_000));
    let header = "slug:       postgres\ntitle:      Postgres\ntopics:     database, stack\n\
                  files:      compose.yml, src/lib/db.ts\nupdated:    2023-11-14T22:13:20.000Z\n\
                  links:      hold-deadlock\nbacklinks:  booking-flow, hold-deadlock\n\
                  xwiki:      ops:backups\n";
    let body = repo.run("show postgres --raw");
    assert!(body.starts_with("\n# Postgres\n") && repo.read(&path).ends_with(&body));
    assert_eq!(repo.run("show postgres --meta"), header);
    assert_eq!(repo.run("show postgres"), format!("{header}\n---\n\n{body}"));
    assert!(repo.run("show postgres --lead").ends_with("twelve connections.\n"));
    assert_eq!(repo.run("show postgres --topics"), "database\nstack\n");
    assert_eq!(
        repo.run("show postgres --links --title"),
        "title: Postgres\n\nlinks: hold-deadlock\n"
    );
    assert_eq!(
        repo.run("show payment-polling --lineage"),
        "archived_at: 2026-02-14T00:00:00.000Z\nsuperseded_by: payment-webhooks\n"
    );
    assert_eq!(repo.run("path postgres"), format!("{}\n", path.display()));
    assert!(repo.run("info booking-flow").contains("file_refs:\n  src/booking/  (dir)\n"));
    let record = json!({
        "slug": "postgres", "title": "Postgres", "file_path": path, "updated_at": 1_700_000_000,
        "archived_at": null, "superseded_by": null, "supersedes": [], "topics": ["database", "stack"],
        "file_refs": [{ "path": "compose.yml", "is_dir": false }, { "path": "src/lib/db.ts", "is_dir": false }],
        "wikilinks_out": ["hold-deadlock"], "wikilinks_in": ["booking-flow", "hold-deadlock"],
        "cross_wiki_links": [{ "wiki": "ops", "target": "backups" }],
    });
    assert_eq!(repo.run("info postgres --json"), format!("{record:#}\n"));
    assert_eq!(repo.json("info payment-webhooks")["supersedes"], json!(["payment-polling"]));

    let some = repo.almanac(&["show", "--stdin"]).stdin("../README\npostgres\n").run();
    assert_eq!(serde_json::from_str::<Value>(&some.stdout).unwrap()["body"], body);
    assert!(some.code == Some(1) && some.stderr.contains("no such page \"../README\""));
    assert_eq!(repo.almanac(&["info", "nope", "--json"]).run().stdout, "null\n");
}

#[test]
fn why_lists_the_pages_and_registers_nothing() {
    let repo = Repo::sample();
    let slugs = |path: &str| {
        let reply = repo.home.stillroom(&["why", path]).cwd(&repo.root).json();
        Value::from_iter(reply["pages"].as_array().unwrap().iter().map(|it| it["slug"].clone()))
    };
    assert_eq!(slugs("src/booking/confirm.ts"), json!(["hold-deadlock", "booking-flow"]));
    assert_eq!(slugs("src/pay"), json!(["payment-webhooks"]));
    repo.home.write(repo.root.join("src/pay/poll.ts"), "");
    assert_eq!(slugs("src/pay/poll.ts"), json!([]));
    assert!(!repo.home.join(".almanac").exists());
}

#[test]
fn a_question_finds_pages_here_and_in_registered_wikis() {
    let repo = Repo::sample();
    let ask = |folder: &str, line: &str| {
        let args = [&["search"], &words(line)[..]].concat();
        let reply = repo.home.stillroom(&args).cwd(repo.home.join(folder)).json();
        reply["results"].as_array().unwrap().clone()
    };
    let ids = |folder, line| Value::from_iter(ask(folder, line).iter().map(|it| it["id"].clone()));
    let hit = ask("tidepool", "why were the kayaks locking each other").remove(0);
    assert_eq!([&hit["kind"], &hit["slug"]], ["page", "hold-deadlock"]);
    assert!(hit["approved"] == false && hit["excerpt"].as_str().unwrap().contains("kayak"));
    assert_eq!(ids("", "kayak"), json!([]));

    repo.home.copy_sample("almanac-repo", "worktree");
    repo.run("list");
    assert_eq!(ids("", "kayak"), json!(["tidepool:hold-deadlock"]));
    assert_eq!(ids("worktree", "kayak"), json!(["hold-deadlock"]));
    assert_eq!(ids("", "kayak --here"), json!([]));
    assert_eq!(ids("", "holidays"), json!([]));
    assert_eq!(
        ids("", "holidays --kind page --include-retired"),
        json!(["tidepool:payment-polling"])
    );
    fs::remove_file(repo.page("incidents/hold-deadlock")).unwrap();
    assert_eq!(ids("", "kayak"), json!([]));
}

#[test]
fn through_a_link_it_is_codealmanac() {
    let repo = Repo::sample();
    let link = repo.home.join("almanac");
    symlink(env!("CARGO_BIN_EXE_stillroom"), &link).unwrap();
    let almanac = |args: &[&str]| repo.home.program(&link, args).cwd(&repo.root);

    let first = almanac(&["search", "kayak"]).run();
    assert_eq!(first.stdout, "hold-deadlock\n");
    assert_eq!(
        first.stderr,
        "almanac: warning — \"Tide_Tables.md\" is not canonical; indexed as slug \"tide-tables\"\n"
    );
    assert!(almanac(&["search", "zeppelin"]).run().stderr.ends_with("# 0 results\n"));
    assert_eq!(
        almanac(&["search", "kayak", "--json"]).json()[0]["topics"],
        json!(["incidents", "locking"])
    );
    assert_eq!(almanac(&["-v"]).succeeds(), concat!(env!("CARGO_PKG_VERSION"), "\n"));
    assert_eq!(almanac(&["search", "--x"]).fails(), "error: unknown option '--x'\n");
    assert_eq!(almanac(&["show"]).fails(), "almanac: show requires a slug (or --stdin)\n");
    assert_eq!(
        almanac(&["search", "--limit", "-1"]).fails(),
        "almanac: invalid --limit \"-1\" (expected a non-negative integer)\n"
    );
    assert!(
        almanac(&["health", "--stale", "1y"])
            .fails()
            .starts_with("almanac: invalid duration \"1y\" (")
    );
}
