//! `stillroom mcp`, as each generation of client talks to it.

use serde_json::{Value, json};

use super::{CENTS, Shop};

/// Sends requests and closes stdin. Returns the replies in the order of the requests.
fn exchange(shop: &Shop, requests: &[(&str, Value)]) -> Vec<Value> {
    let line = |(id, (method, params)): (usize, &(&str, Value))| {
        json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }).to_string() + "\n"
    };
    let input: String = requests.iter().enumerate().map(line).collect();
    // No Rust string can hold half a character.
    let input = input.replace("HALF", r"\ud83d");
    let output = shop.home.stillroom(&["mcp"]).cwd(&shop.folder).stdin(input).succeeds();
    let mut replies: Vec<Value> =
        output.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    replies.sort_by_key(|reply| reply["id"].as_u64());
    assert_eq!(replies.len(), requests.len(), "{output}");
    replies
}

/// What every request of the newer generation carries.
fn meta() -> Value {
    json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    })
}

/// Returns a tool's text, as an error if it failed.
fn call(shop: &Shop, name: &str, arguments: Value) -> Result<String, String> {
    let params = json!({ "name": name, "arguments": arguments, "_meta": meta() });
    let result = exchange(shop, &[("tools/call", params)])[0]["result"].take();
    let text = result["content"][0]["text"].as_str().unwrap().to_owned();
    if result["isError"] == true { Err(text) } else { Ok(text) }
}

#[test]
fn both_generations_see_the_same_tools_and_none_that_approves() {
    let shop = Shop::new(false);
    let client = json!({ "name": "test", "version": "1" });
    let hello =
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
    let approve = json!({ "name": "approve", "arguments": {} });
    let older = [
        ("server/discover", json!({})),
        ("initialize", hello),
        ("tools/list", json!({})),
        ("tools/call", approve),
    ];
    let older = exchange(&shop, &older);
    let inline = || json!({ "_meta": meta() });
    let newer = exchange(&shop, &[("server/discover", inline()), ("tools/list", inline())]);

    assert_eq!(older[1]["result"]["protocolVersion"], "2025-06-18");
    assert!(older[3]["error"].is_object());
    for (greeting, list) in [(&older[1], &older[2]), (&newer[0], &newer[1])] {
        assert!(greeting["result"]["instructions"].as_str().unwrap().contains("`search`"));
        let tools = list["result"]["tools"].as_array().unwrap();
        let names: Vec<_> = tools.iter().map(|tool| &tool["name"]).collect();
        assert_eq!(names, ["search", "show", "why", "recap", "ledger", "remember"]);
        for tool in tools {
            assert_eq!(tool["annotations"]["readOnlyHint"], tool["name"] != "remember");
        }
        assert_eq!(tools[0]["inputSchema"]["required"], json!(["query"]));
    }
    assert_eq!(shop.home.stillroom(&["mcp"]).succeeds(), "");
}

#[test]
fn results_are_short_and_their_ids_lead_to_the_rest() {
    let shop = Shop::new(false);
    let answer = format!("Floats are rounded twice. {}The very end.", "More detail. ".repeat(300));
    let log = shop.home.claude_log(&shop.folder);
    log.prompt("Why is VAT off by cents?").edit(shop.folder.join("vat.rs")).answer(&answer);
    shop.approve("cents", &format!("{CENTS}\n\n## Rationale\n\nTo stop <drift>."));
    shop.home.write("shop/.almanac/pages/vat.md", "---\ntitle: VAT\n---\n\nBy line.\n");
    shop.home.json(&["sync"]);
    shop.home.stillroom(&["ledger", "append", "s1", "Shipped the fix"]).succeeds();

    let found = call(&shop, "search", json!({ "query": "why cents" })).unwrap();
    assert!(found.contains(CENTS) && found.len() < 2000, "{found}");
    let found: Value = serde_json::from_str(&found).unwrap();
    let turn = found["results"].as_array().unwrap().iter().find(|it| it["kind"] == "turn").unwrap();
    for (tool, arguments, expected) in [
        ("show", json!({ "id": turn["id"] }), "The very end."),
        ("show", json!({ "id": "kn-cents" }), r"To stop \u003cdrift>."),
        ("show", json!({ "id": "vat" }), "By line."),
        ("show", json!({ "id": "shop:vat" }), "By line."),
        ("why", json!({ "path": "vat.rs" }), "Why is VAT off"),
        ("search", json!({ "query": "vat HALF" }), "Why is VAT off"),
        ("recap", json!({}), "Why is VAT off"),
        ("search", json!({ "query": "vat", "limit": "3", "subject": null }), "Why is VAT off"),
        ("search", json!({ "query": 404, "limit": 3.0 }), r#""total":0"#),
        ("show", json!({ "id": log.session }), "Why is VAT off"),
        ("ledger", json!({ "query": "shipped", "since": "1d" }), "Shipped the fix"),
    ] {
        let text = call(&shop, tool, arguments).unwrap();
        assert!(text.contains(expected), "{tool}: {text}");
    }
    for (tool, arguments, expected) in [
        ("search", json!({}), "missing field `query`"),
        ("search", json!({ "query": "a", "since": "soon" }), "expected a date"),
        ("search", json!({ "query": "a", "limit": "many" }), "`limit` must be a whole number"),
        ("recap", json!({ "until": "1d" }), "unknown field `until`"),
        ("remember", json!({ "statement": CENTS, "approved": true }), "unknown field `approved`"),
        ("why", json!({ "path": "a/".repeat(30_000) }), "longer than"),
        ("why", json!({ "path": "a/".repeat(2_000) }), "no file, folder or commit"),
        ("search", json!({ "query": "a", "kind": "note" }), "one of claim, document, page, turn"),
        ("show", json!({ "id": "nothing" }), "`search` gives ids"),
    ] {
        let error = call(&shop, tool, arguments).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn an_agent_goes_from_a_hit_or_a_line_to_the_turns_around_it() {
    let shop = Shop::new(false);
    let (log, line) = (shop.home.claude_log(&shop.folder), "const RETRIES: u32 = 2;");
    let file = shop.home.write("shop/upload.rs", line);
    log.prompt("Retry uploads twice").call("Write", json!({ "file_path": file, "content": line }));
    log.answer("Done.").turn("Take that back", "Reverted.");
    let other = shop.home.repository("other", None);
    for _ in 0..12 {
        shop.home.codex_log(&other).turn("Retry uploads twice", &"Uploads are retried. ".repeat(2));
    }
    shop.home.json(&["sync"]);
    let ask = |tool, arguments| -> Value {
        let text = call(&shop, tool, arguments).unwrap();
        assert!(text.len() <= 3_072, "{text}");
        serde_json::from_str(&text).unwrap()
    };

    let found = ask("search", json!({ "query": "twice" }))["results"].take();
    assert_eq!([&found[0]["repo"], &found[1]["repo"]], ["shop", "other"]);
    for (filter, total) in [
        (json!(["here", "true"]), 1),
        (json!(["agent", "codex"]), 12),
        (json!(["kind", "claim"]), 0),
    ] {
        let arguments = json!({ "query": "twice", filter[0].as_str().unwrap(): filter[1] });
        assert_eq!(ask("search", arguments)["total"], total, "{filter}");
    }
    assert_eq!(ask("why", json!({ "path": "upload.rs:1" }))["turns"][0]["id"], found[0]["id"]);
    let shown = ask("show", json!({ "id": found[0]["id"], "around": 1 }));
    assert_eq!(shown["after"][0]["assistant_final"], "Reverted.");
    assert_eq!(ask("show", json!({ "id": shown["session"] }))["turns"][1]["id"], shown["next"]);
}

#[test]
fn what_an_agent_remembers_stays_pending() {
    let shop = Shop::new(true);
    call(&shop, "remember", json!({ "statement": CENTS })).unwrap();
    assert_eq!(shop.home.json(&["status"])["claims"]["pending"], 1);
    assert_eq!(shop.start("", "").context, "");
    assert!(!call(&shop, "search", json!({ "query": "cents" })).unwrap().contains(r#""claim""#));
}

#[test]
fn every_reply_is_bounded_and_leads_to_the_rest() {
    let shop = Shop::new(false);
    let log = shop.home.claude_log(&shop.folder);
    log.prompt("Rename everywhere");
    for number in 0..900 {
        log.edit(shop.folder.join(format!("src/some/deep/module{number}/file{number}.rs")));
    }
    log.answer("Done.");
    let body = format!("{}The very end.", "word ".repeat(4_000));
    shop.home.write("shop/.almanac/pages/long.md", format!("# Long\n\n{body}"));
    shop.approve("long", &format!("{CENTS}\n\n## Rationale\n\n{}", body.repeat(3)));
    shop.home.json(&["sync"]);
    for message in ["first".into(), body.repeat(3)] {
        shop.home.stillroom(&["ledger", "append", "s1", &message]).succeeds();
    }
    for (tool, arguments) in [
        ("why", json!({ "path": "src" })),
        ("show", json!({ "id": "long" })),
        ("show", json!({ "id": "kn-long" })),
        ("ledger", json!({ "session": "s1" })),
        ("ledger", json!({ "query": "e", "limit": 1 })),
    ] {
        let text = call(&shop, tool, arguments).unwrap();
        let reply: Value = serde_json::from_str(&text).unwrap();
        assert!(text.len() <= 24_000 && reply["more"].is_string(), "{tool}: {text}");
    }
    let last = call(&shop, "show", json!({ "id": "long", "page": 2 })).unwrap();
    assert!(last.contains("The very end.") && !last.contains(r#""more""#), "{last}");
}
