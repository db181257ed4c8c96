//! `almanac bootstrap` through our own loop.

use std::{fs, os::unix::fs::symlink};

use serde_json::json;

use super::{App, STRIPE, TOKEN, chat::*};

fn first_pages() -> [Reply; 3] {
    let page = |name: &str, topic: &str, file: &str| {
        let text =
            format!("---\ntopics: [stack, {topic}]\nfiles: [{file}]\n---\n# {name}\n\nUsed.\n");
        write(&format!(".almanac/pages/{name}.md"), &text)
    };
    let topics = "topics: [{slug: stack}, {slug: web}, {slug: data}, {slug: payments}]\n";
    let writes = vec![
        page("nextjs", "web", "package.json"),
        page("supabase", "data", "src/lib/supabase.ts"),
        page("stripe", "payments", "src/lib/stripe.ts"),
        write(".almanac/topics.yaml", topics),
    ];
    [
        call([read("package.json")]),
        Reply::Say("Anchors: Next.js, Supabase, Stripe", writes),
        say("Done."),
    ]
}

#[test]
fn a_wiki_is_started_once_and_then_only_by_force() {
    let app = App::new();
    app.chat.script(first_pages());
    insta::assert_snapshot!(app.almanac(&["bootstrap"]).cwd(app.root.join("src")).succeeds(), @r"
    [bootstrap] reading package.json
    [bootstrap] identified anchors: Next.js, Supabase, Stripe
    [bootstrap] writing .almanac/pages/nextjs.md
    [bootstrap] writing .almanac/pages/supabase.md
    [bootstrap] writing .almanac/pages/stripe.md
    [bootstrap] writing .almanac/topics.yaml
    [bootstrap] done (3 pages, 4 topics, tokens: 300)
    ");
    let list = app.almanac(&["list"]).succeeds();
    assert!(
        list.starts_with("test-app") && list.contains("A Next.js app with Supabase and Stripe.")
    );
    assert_eq!(app.almanac(&["search", "--topic", "stack"]).succeeds().lines().count(), 3);
    assert_eq!(
        app.almanac(&["search", "--mentions", "src/lib/supabase.ts"]).succeeds(),
        "supabase\n"
    );
    let git = app.home.program("git", &["status", "--short", "--untracked-files"]).cwd(&app.root);
    let status = git.succeeds();
    assert!(status.contains("?? .almanac/README.md") && !status.contains(".log"), "{status}");

    assert_eq!(
        app.almanac(&["bootstrap"]).fails(),
        "error: .almanac/ already initialized with 3 pages. \
         Use 'almanac capture' instead, or --force to overwrite.\n"
    );
    app.chat.script([say("All is there.")]);
    app.almanac(&["bootstrap", "--force", "--model", "large"]).succeeds();
    assert_eq!(app.chat.bodies().last().unwrap()["model"], "large");
    assert_eq!(app.transcripts().len(), 2);
}

#[test]
fn ollama_and_a_bare_key_do_as_well_and_a_quiet_run_is_logged() {
    for (config, variable, model) in [
        ("", "ANTHROPIC_BASE_URL", "claude-sonnet-5-6"),
        ("llm.backend = 'ollama'\nalmanac.model = 'qwen'", "OLLAMA_HOST", "qwen"),
    ] {
        let app = App::new();
        app.home.write_config(config);
        app.chat.script(first_pages());
        let run = app.almanac(&["bootstrap", "--quiet"]).env("STILLROOM_API_URL", "");
        let run = run
            .env("PATH", "/nowhere")
            .env("ANTHROPIC_API_KEY", "key")
            .env(variable, app.chat.url());
        assert_eq!(run.succeeds(), "[bootstrap] done (3 pages, 4 topics, tokens: 300)\n");
        let second = &app.chat.bodies()[1];
        assert!(second["model"] == model && second.to_string().contains("test-app"), "{second}");
        let (name, log) = app.transcripts().pop_first().unwrap();
        assert!(name.starts_with(".almanac/.bootstrap-") && log.contains("test-app"));
    }
}

#[test]
fn nothing_is_written_without_a_model_or_outside_a_repository() {
    let app = App::new();
    assert_eq!(
        app.almanac(&["bootstrap"]).env("STILLROOM_API_URL", "").env("PATH", "/nowhere").fails(),
        "error: ANTHROPIC_API_KEY is required for almanac bootstrap.\n\
         export ANTHROPIC_API_KEY=sk-ant-...\n"
    );
    fs::remove_dir_all(app.root.join(".git")).unwrap();
    assert!(app.almanac(&["bootstrap"]).fails().contains("--path"));
    assert!(!app.root.join(".almanac").exists() && !app.home.join(".almanac").exists());

    app.chat.script(first_pages());
    app.almanac(&["bootstrap", "--path", "bootstrap-test"]).cwd(app.home.path()).succeeds();
    assert!(app.root.join(STRIPE).exists());
}

#[test]
fn the_agent_writes_only_in_the_wiki_and_sees_no_secret() {
    let app = App::with_wiki();
    app.write(".gitignore", &(app.read(".gitignore") + "\nlocal.txt\n"));
    for file in [".env", "local.txt", "../outside.txt"] {
        app.write(file, "hush-hush\n");
    }
    app.write("src/config.ts", &format!("// {TOKEN}\n"));
    symlink("../../src", app.root.join(".almanac/pages/out")).unwrap();
    symlink("../../.env", app.root.join(".almanac/pages/env.txt")).unwrap();
    let outside = ["src/new.ts", ".almanac/../src/new.ts", ".almanac/pages/out/new.ts"];
    let closed = [".env", "local.txt", "../outside.txt", ".almanac/pages/env.txt"];
    app.chat.script([
        call(outside.map(|path| write(path, "x"))),
        call(closed.map(read)),
        call([
            ("grep", json!({ "pattern": "hush|const stripe" })),
            ("glob", json!({ "pattern": "src/**/sup*.ts" })),
            ("wiki_search", json!({ "query": "payments" })),
            read("src/config.ts"),
        ]),
        say("Done."),
    ]);
    app.almanac(&["bootstrap", "--force"]).succeeds();

    assert!(!app.root.join("src/new.ts").exists());
    let last = app.chat.bodies().pop().unwrap();
    let results = last["messages"].as_array().unwrap().iter().filter(|it| it["role"] == "tool");
    let results: Vec<_> = results.map(|result| result["content"].as_str().unwrap()).collect();
    assert!(results[..7].iter().all(|result| result.starts_with("Error: ")), "{results:#?}");
    assert_eq!(
        results[7..9],
        ["src/lib/stripe.ts:1: export const stripe = 1;", "src/lib/supabase.ts"]
    );
    assert!(results[9].contains(STRIPE), "{}", results[9]);
    assert_eq!(results[10], "// [REDACTED]\n");
}

#[test]
fn the_work_is_checked_and_mended_or_else_undone() {
    let app = App::new();
    let page = format!("---\nfiles: [src/gone.ts]\n---\nSee [[nowhere]].\n\nKey {TOKEN}\n");
    let mend = edit(STRIPE, "[[nowhere]]", "the code");
    app.chat.script([call([write(STRIPE, &page)]), say("Done."), call([mend]), say("Mended.")]);
    let outcome = app.almanac(&["bootstrap"]).run();
    let problems = app.chat.inputs()[1]["problems"].to_string();
    assert!(problems.contains("nowhere") && problems.contains("src/gone.ts"), "{problems}");
    assert!(outcome.stderr.contains("src/gone.ts") && !outcome.stderr.contains("nowhere"));
    assert!(app.read(STRIPE).ends_with("See the code.\n\nKey [REDACTED]\n"));
    assert!(app.transcripts().values().all(|log| !log.contains(TOKEN)));

    let before = app.wiki();
    app.chat.script([call([write(STRIPE, "---\ntopics: [\n---\n")]), say("Done."), say("No.")]);
    let error = app.almanac(&["bootstrap", "--force"]).fails();
    assert!(error.contains("bootstrap failed") && error.contains("frontmatter"), "{error}");
    assert_eq!(app.wiki(), before);
}

#[test]
fn turns_time_and_tokens_are_capped() {
    let app = App::new();
    app.chat.script((0..100).map(|_| call([read("README.md")])));
    assert!(app.almanac(&["bootstrap"]).fails().contains("after 100 turns"));
    app.home.write_config("llm.daily_tokens = 10001");
    assert!(app.almanac(&["bootstrap"]).fails().contains("budget"));
    assert_eq!(app.chat.bodies().len(), 100);
    app.home.write_config("almanac.timeout = '50ms'");
    assert!(app.almanac(&["bootstrap"]).fails().contains("almanac.timeout"));
    assert_eq!(app.transcripts().len(), 3);
}
