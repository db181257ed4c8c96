//! The `api` backend against each provider's own habits.

use std::{
    sync::{Arc, Mutex},
    thread,
};

use serde_json::{Value, json};
use tiny_http::{Response, Server};

use super::drawn;
use crate::support::{Home, Invocation};

#[derive(Clone)]
struct Request {
    path: String,
    api_key: Option<String>,
    body: Value,
}

/// A home with eight turns to draw, and a server that answers as it is told.
struct Provider {
    home: Home,
    server: Arc<Server>,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Provider {
    fn new(answer: fn(&Request) -> (u16, Value)) -> Self {
        let (home, server) = (Home::new(), Arc::new(Server::http("127.0.0.1:0").unwrap()));
        for number in 0..8 {
            home.claude_log(home.path()).turn(&format!("Question {number}."), "Yes.");
        }
        let provider = Self { home, server, requests: Arc::default() };
        let (server, requests) = (provider.server.clone(), provider.requests.clone());
        thread::spawn(move || {
            for mut incoming in server.incoming_requests() {
                let key = incoming.headers().iter().find(|header| header.field.equiv("api-key"));
                let request = Request {
                    path: incoming.url().to_owned(),
                    api_key: key.map(|header| header.value.to_string()),
                    body: serde_json::from_reader(incoming.as_reader()).unwrap_or_default(),
                };
                let (status, reply) = answer(&request);
                requests.lock().unwrap().push(request);
                let _ = incoming
                    .respond(Response::from_string(reply.to_string()).with_status_code(status));
            }
        });
        provider
    }

    fn url(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }

    fn run(&self, base: &str, args: &[&str]) -> Invocation {
        let run = self.home.stillroom(args).env("STILLROOM_API_KEY", "hunter2");
        run.env("STILLROOM_API_URL", self.url() + base)
    }

    fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn drafts(request: &Request) -> String {
    let input = request.body["messages"][1]["content"].as_str().unwrap();
    let input: Value = serde_json::from_str(input).unwrap();
    let turns = input["turns"].as_array().unwrap().iter();
    let turns = turns.map(|turn| json!({ "id": turn["id"], "summary": "Asked.", "types": [] }));
    json!({ "turns": turns.collect::<Value>(), "knowledge": [] }).to_string()
}

fn reply(message: Value) -> (u16, Value) {
    (200, json!({ "choices": [{ "message": message }], "usage": { "prompt_tokens": 10 } }))
}

fn answer(request: &Request) -> (u16, Value) {
    reply(json!({ "content": drafts(request) }))
}

fn error(code: u16, message: &str) -> Value {
    json!({ "error": { "code": code, "message": message } })
}

#[test]
fn a_server_without_schemas_or_efforts_is_asked_without_them() {
    let provider = Provider::new(|request| match &request.body {
        body if body["response_format"]["type"] == "json_schema" => {
            (400, error(400, "This response_format type is unavailable now"))
        }
        body if body.get("reasoning_effort").is_some() => {
            (400, error(400, "Unsupported parameter: reasoning_effort"))
        }
        _ => answer(request),
    });
    provider.home.write_config("llm.draw_draft_effort = 'low'");
    provider.run("/v1", &["draw"]).succeeds();

    let [_, _, last, _extract] = provider.requests().try_into().ok().unwrap();
    assert_eq!(
        (drawn(&provider.home), &last.body["response_format"]["type"]),
        (8, &json!("json_object"))
    );
    assert!(
        last.body["messages"][0]["content"].as_str().unwrap().contains(r#""required":["turns""#)
    );
}

#[test]
fn a_reasoning_models_answer_is_found_wherever_it_is() {
    let answers: [fn(&Request) -> _; 3] = [
        |it| reply(json!({ "content": format!("<think>Like {{this}}?</think>\n{}", drafts(it)) })),
        |it| reply(json!({ "content": "", "reasoning_content": drafts(it) })),
        |it| reply(json!({ "content": [{ "type": "thinking" }, { "text": drafts(it) }] })),
    ];
    for answer in answers {
        let provider = Provider::new(answer);
        provider.run("/v1", &["draw"]).succeeds();
        assert_eq!((drawn(&provider.home), provider.requests().len()), (8, 2));
    }
}

#[test]
fn gemini_and_azure_get_their_own_paths_and_headers() {
    for (base, path, api_key) in [
        ("/v1beta/openai/", "/v1beta/openai/chat/completions", None),
        (
            "/openai/deployments/m?api-version=1",
            "/openai/deployments/m/chat/completions?api-version=1",
            Some("hunter2"),
        ),
    ] {
        let provider = Provider::new(answer);
        provider.run(base, &["draw"]).succeeds();
        let request = provider.requests().remove(0);
        assert_eq!((request.path.as_str(), request.api_key.as_deref()), (path, api_key));
    }
}

#[test]
fn a_providers_own_words_reach_the_user_and_only_a_models_work_is_charged() {
    let answers: [(fn(&Request) -> _, _); 4] = [
        (|_| (200, error(401, "No okapi here")), false),
        (|_| (400, json!([error(400, "No okapi here")])), false),
        (|_| (422, json!({ "detail": "No okapi here" })), false),
        (|_| reply(json!({ "content": null, "refusal": "No okapi here" })), true),
    ];
    for (answer, is_charged) in answers {
        let provider = Provider::new(answer);
        assert!(provider.run("/v1", &["draw"]).succeeds().contains("No okapi here"));
        assert_eq!(provider.home.json(&["status"])["budget"]["spent_today"] != 0, is_charged);
    }
}

#[test]
fn a_flagged_turn_holds_up_no_other() {
    let provider = Provider::new(|request| match request.body.to_string().contains("Question 3") {
        true => (403, error(403, "m requires moderation. Your input was flagged")),
        false => answer(request),
    });
    assert_eq!(provider.run("/v1", &["draw"]).json()["turns_parked"], 1);
    assert_eq!(drawn(&provider.home), 7);
}

#[test]
fn a_model_that_takes_tools_only_without_reasoning_gets_them_so() {
    let provider = Provider::new(|request| match request.body["reasoning_effort"] == "none" {
        true => reply(json!({ "content": "Done." })),
        false => (400, error(400, "Function tools with reasoning_effort are not supported")),
    });
    let repository = provider.home.repository("shop", None);
    provider.run("/v1", &["almanac", "bootstrap"]).cwd(repository).succeeds();
    assert_eq!(provider.requests().len(), 2);
}

#[test]
fn anthropics_newest_sonnet_is_the_default_and_its_refusal_is_no_finished_run() {
    let provider = Provider::new(|request| match request.path.starts_with("/v1/models") {
        true => (
            200,
            json!({ "data": [{ "id": "opus-9" }, { "id": "sonnet-9" }, { "id": "sonnet-8" }] }),
        ),
        false => (200, json!({ "content": [], "stop_reason": "refusal" })),
    });
    let run = provider.home.stillroom(&["almanac", "bootstrap"]).env("STILLROOM_API_URL", "");
    let run = run.env("ANTHROPIC_API_KEY", "key").env("ANTHROPIC_BASE_URL", provider.url());
    let run = run.env("PATH", "/nowhere").cwd(provider.home.repository("shop", None));
    assert!(run.fails().contains("refusal"));
    assert_eq!(provider.requests()[1].body["model"], "sonnet-9");
}

#[test]
fn the_callers_proxy_is_used_although_the_daemon_has_none() {
    let proxy = Provider::new(answer);
    proxy.home.json(&["daemon", "start"]);
    let draw = proxy.home.stillroom(&["draw"]).env("http_proxy", proxy.url());
    draw.env("STILLROOM_API_URL", "http://models.localhost:1").succeeds();
    assert_eq!(proxy.requests()[0].path, "http://models.localhost:1/v1/chat/completions");
}
