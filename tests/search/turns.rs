//! What finds a turn, and in which order.

use std::{fs, path::Path, thread};

use itertools::Itertools;
use serde_json::json;

use super::{found, highlighted};
use crate::support::{Home, column};

/// A home in which each prompt is a session of its own.
fn home_with(prompts: &[&str]) -> Home {
    let home = Home::new();
    for prompt in prompts {
        home.claude_log("/repo").turn(prompt, "Done.");
    }
    home.json(&["sync"]);
    home
}

#[track_caller]
fn excerpts(home: &Home, query: &str) -> Vec<String> {
    found(home, &["feedstock", "--", query], "excerpt")
}

#[test]
fn an_accent_without_a_letter_finds_nothing() {
    let home = home_with(&["Decision: The café opens late."]);
    home.json(&["draw"]);
    assert_eq!(excerpts(&home, "cafe\u{301}").len(), 1);
    for accent in ["\u{301}", "\u{345}", "´", "\u{301} \u{308}"] {
        assert_eq!(home.json(&["search", "--include-pending", accent])["results"], json!([]));
    }
}

#[test]
fn a_word_is_found_in_any_of_its_forms_and_highlighted() {
    let home = Home::new();
    let log = home.claude_log("/repo");
    log.prompt("Résumé: 金額は整数 for parseHTTPHeader and max_body_size, as we chose.");
    log.edit("src/net/pool.rs").call("Bash", json!({ "command": "cargo nextest run" }));
    log.answer("It said error[E0502]: cannot borrow `self.buf` as mutable.");
    home.claude_log("/repo").turn("A size for the header and the body, max.", "Yes.");
    home.json(&["sync"]);

    for (query, marked) in [
        ("RESUME", "Résumé"),
        ("金額", "金額"),
        ("整", "整"),
        ("金額の型は何ですか", "金額"),
        ("整とは何ですか", "整"),
        ("choosing", "chose"),
        ("parsehttpheader", "parseHTTPHeader"),
        ("parse_http_header", "parseHTTPHeader"),
        ("http", "HTTP"),
        ("maxBodySize", "max_body_size"),
        ("net/pool.rs", "net/pool.rs"),
        ("/elsewhere/pool.rs:42", "pool.rs"),
        ("nextest", "nextest"),
        ("cannot borrow `self.buf` as mutable", "cannot borrow `self.buf` as mutable"),
        ("error[E0502]:", "error[E0502"),
    ] {
        let reply = home.json(&["feedstock", "--", query]);
        assert_eq!(reply["total"], 1, "{query}");
        assert_eq!(highlighted(&reply["results"][0]), [marked], "{query}");
    }
}

#[test]
fn complete_matches_lead_and_partial_ones_are_a_fallback() {
    let both = format!("Timeout of the pool. {}", "More text. ".repeat(12));
    let home = home_with(&[both.trim(), "Pool, pool, pool.", "A pool timeout.", "Timeout!", "Hi."]);

    assert_eq!(excerpts(&home, "pool timeout"), ["A pool timeout.", both.trim()]);
    assert_eq!(excerpts(&home, "\"pool timeout\""), ["A pool timeout."]);
    assert_eq!(excerpts(&home, "\"timeout pool\"").len(), 0);
    let answers = excerpts(&home, "What was the pool's timeout?");
    assert_eq!((answers.len(), &*answers[1]), (4, both.trim()));
    assert_eq!(excerpts(&home, "pool zorblat").len(), 3);
    for nonsense in ["zorblat", "what is the zorblat of a quux?", "pool-zorblat", "(*)", "\"\""] {
        assert_eq!(excerpts(&home, nonsense).len(), 0, "{nonsense}");
    }
}

#[test]
fn a_path_from_elsewhere_prefers_the_file_in_the_same_folder() {
    let home = home_with(&["Tidy src/db/mod.rs now.", "Tidy src/net/mod.rs", "Tidy db.rs"]);
    for query in ["src/db/mod.rs:42:7", "/ci/shop/src/db/mod.rs", r"C:\shop\db\mod.rs"] {
        assert_eq!(excerpts(&home, query), ["Tidy src/db/mod.rs now.", "Tidy src/net/mod.rs"]);
    }
}

#[test]
fn the_turn_before_and_a_named_date_tell_equal_turns_apart() {
    let home = Home::new();
    let (wanted, dated) = (home.claude_log("/repo"), home.claude_log("/repo"));
    wanted.turn("Look at the thumbnails.", "Done.").turn("Set a limit.", "It is 40.");
    dated.turn("Set a limit.", "It is 50.");
    let old = regex::Regex::new(r#""timestamp":"\d{4}-\d\d-\d\d"#).unwrap();
    let log = fs::read_to_string(&dated.path).unwrap();
    fs::write(&dated.path, &*old.replace_all(&log, r#""timestamp":"2024-03-05"#)).unwrap();
    let newest = home.claude_log("/repo");
    newest.turn("Look at the invoices.", "Done.").turn("Set a limit.", "It is 60.");
    home.json(&["sync"]);

    let first_limit = |query| {
        let hits = home.json(&["feedstock", query])["results"].take();
        let at = column(&hits, "excerpt").iter().position(|&it| it == "Set a limit.").unwrap();
        column(&hits, "session")[at].to_owned()
    };
    assert_eq!(first_limit("limit"), newest.session);
    assert_eq!(first_limit("what is the limit on thumbnails"), wanted.session);
    assert_eq!(first_limit("what was the limit in March 2024"), dated.session);
}

#[test]
fn filters_apply_before_the_limit_and_before_the_fallback() {
    let home = Home::new();
    let (shop, blog) = (home.repository("shop", None), home.repository("shop-blog", None));
    let worktree = home.worktree(&shop, "fix");
    home.codex_log(&worktree).turn("One long remark on the cache, among much else.", "Yes.");
    home.claude_log(home.join("notes/deep")).turn("A cache note.", "Yes.");
    let busy = home.claude_log(&blog);
    for _ in 0..500 {
        busy.turn("Cache eviction.", "Cache eviction.");
    }
    fs::create_dir_all(home.join("notes")).unwrap();
    home.json(&["sync"]);

    let search = |cwd: &Path, flags: &[&str]| {
        let args = [&["feedstock", "cache", "eviction", "--limit", "1"], flags].concat();
        let reply = home.stillroom(&args).cwd(cwd).json();
        json!([reply["total"], column(&reply["results"], "excerpt")[0].split(' ').next()])
    };
    assert_eq!(search(&shop, &[]), json!([500, "Cache"]));
    assert_eq!(search(&shop, &["--here"]), json!([1, "One"]));
    assert_eq!(search(&shop, &["--agent", "codex"]), json!([1, "One"]));
    assert_eq!(search(&home.join("notes"), &["--here"]), json!([1, "A"]));
    assert_eq!(home.json(&["feedstock", "cache", "--limit", "600"])["returned"], 502);
}

#[test]
fn a_query_of_2000_words_finds_the_one_that_is_there() {
    let home = home_with(&["Why E0502?", "Unrelated."]);
    let filler = ('a'..='z').cartesian_product('a'..='z').cartesian_product('a'..='c');
    let mut words = filler.map(|((a, b), c)| format!("zq{a}{b}{c}")).collect_vec();
    words.insert(1500, "E0502".into());
    assert_eq!(excerpts(&home, &words.join(" ")), ["Why E0502?"]);
}

#[test]
fn twenty_searches_at_once_succeed_during_a_backfill() {
    let home = Home::new();
    for session in 0..100 {
        let log = home.claude_log("/repo");
        for turn in 0..15 {
            log.turn(&format!("Retry job{session}x{turn}."), &"The queue is slow. ".repeat(50));
        }
    }
    home.copy_sample("knowbrew-vault", home.vault());

    let search = |_| home.stillroom(&["search", "why is the queue slow"]);
    let searches = (0..20).map(search).collect_vec();
    thread::scope(|scope| {
        for search in searches {
            scope.spawn(|| assert!(search.json()["results"].is_array()));
        }
    });
    home.json(&["sync"]);
    assert_eq!(home.json(&["search", "retry", "queue"])["total"], 1500);
}

#[test]
fn words_are_found_in_their_other_forms_in_other_languages() {
    let cases = [
        ("Bitte lösche die alten Dateien aus dem Verzeichnis", "Datei", "Dateien"),
        ("Revisa las configuraciones del servidor de pruebas", "configuración", "configuraciones"),
        ("Il faut nettoyer les journaux de la base de données", "journal", "journaux"),
        ("Usuń proszę stare kopie plików z tego katalogu", "pliki", "plików"),
        ("Почему сообщения теряются в очереди", "очередь", "очереди"),
        ("캐시를 서버에서 읽는다", "서버가", "서버"),
        ("設定を保存しました", "保存する", "保存"),
    ];
    let mut prompts = cases.map(|it| it.0).to_vec();
    prompts.push("Put the poster on the wall for the team");
    let home = home_with(&prompts);
    for (_, asked, marked) in cases {
        let found = home.json(&["feedstock", asked]);
        assert_eq!(found["total"], 1, "{asked}");
        assert_eq!(highlighted(&found["results"][0]), [marked]);
    }
    assert_eq!(home.json(&["feedstock", "post"])["total"], 0, "English is not stemmed as German");
}

#[test]
fn words_that_stand_together_beat_the_same_words_scattered() {
    let apart = ["lock", "file", "stale"].map(|it| format!("{it} {it} {}", "step ".repeat(40)));
    let together = format!("a file whose lock is stale {}", "step ".repeat(120));
    let home = home_with(&[&together, &apart.concat()]);
    assert!(excerpts(&home, "where is the stale lock file")[0].starts_with("a file whose"));
}
