//! A rule-based stand-in for a model, on loopback. It tests plumbing, never prompt quality.
//!
//! Each "Decision: …" sentence in a prompt becomes a claim. In brew, an equal claim is
//! equivalent, one with the same first word conflicts, and any other is new.

use std::{
    collections::HashMap,
    io::{self, Write},
    sync::{Arc, LazyLock, Mutex},
    thread::{self, JoinHandle},
};

use regex::Regex;
use serde_json::{Value, json};
use tiny_http::{Request, Server};

static DECISION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"Decision: ([^.\n]+\.)").unwrap());

pub struct StandIn {
    server: Arc<Server>,
    state: Arc<Mutex<State>>,
    thread: Option<JoinHandle<()>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Status(u16),
    Garbage,
    CutOff,
    InventedQuote,
    /// Answers, but asks to see more of what came before every turn.
    Unresolved,
    /// Never answers.
    Hang,
}

/// A request that the stand-in received.
#[derive(Clone, Debug)]
pub struct Call {
    pub authorization: Option<String>,
    pub body: Value,
    /// The user message, parsed.
    pub input: Value,
    pub fault: Option<Fault>,
}

type Script = Box<dyn FnMut(&Value) -> Option<Fault> + Send>;

#[derive(Default)]
struct State {
    calls: Vec<Call>,
    script: Option<Script>,
    unanswered: Vec<Request>,
    counts_tokens: bool,
}

impl StandIn {
    pub(super) fn start() -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let state = Arc::<Mutex<State>>::default();
        let thread = thread::spawn({
            let (server, state) = (server.clone(), state.clone());
            move || {
                for request in server.incoming_requests() {
                    state.lock().unwrap().serve(request);
                }
            }
        });
        Self { server, state, thread: Some(thread) }
    }

    pub fn url(&self) -> String {
        format!("http://{}/v1/chat/completions", self.server.server_addr())
    }

    /// The address for OLLAMA_HOST.
    pub fn host(&self) -> String {
        self.server.server_addr().to_string()
    }

    pub fn calls(&self) -> Vec<Call> {
        self.state.lock().unwrap().calls.clone()
    }

    /// Lets `script` pick a fault for each call from now on, given its input.
    pub fn misbehave(&self, script: impl FnMut(&Value) -> Option<Fault> + Send + 'static) {
        self.state.lock().unwrap().script = Some(Box::new(script));
    }

    /// Makes the reported usage follow the size of the request, where it is otherwise fixed.
    pub fn count_tokens(&self) {
        self.state.lock().unwrap().counts_tokens = true;
    }

    pub fn recover(&self) {
        self.state.lock().unwrap().script = None;
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        self.server.unblock();
        // A panic in the thread has been printed, and has already failed a call.
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

impl State {
    fn serve(&mut self, mut request: Request) {
        // A cancelled job may hang up in the middle of a request.
        let Ok(body) = serde_json::from_reader::<_, Value>(request.as_reader()) else { return };
        let input: Value = serde_json::from_str(text(&body["messages"][1]["content"])).unwrap();
        let fault = self.script.as_mut().and_then(|script| script(&input));
        let authorization = (request.headers().iter())
            .find(|header| header.field.equiv("Authorization"))
            .map(|header| header.value.to_string());
        let tokens = if self.counts_tokens { body.to_string().len() / 4 } else { 100 };
        let writes_wiki = body.get("tools").is_some().then(|| scribe(&body, &input));
        let asks_to_think = body.get("think").is_some();
        self.calls.push(Call { authorization, body, input: input.clone(), fault });

        let (status, reply) = match fault {
            Some(Fault::Hang) => return self.unanswered.push(request),
            Some(Fault::Status(status)) => (status, json!({ "error": { "message": "scripted" } })),
            _ if asks_to_think => (400, json!({ "error": "this model does not support thinking" })),
            _ if request.url() == "/api/chat" => {
                (200, as_ollama(&completion(&input, fault, tokens)))
            }
            _ => (200, writes_wiki.unwrap_or_else(|| completion(&input, fault, tokens))),
        };
        let _ = respond_and_close(request, status, &reply.to_string());
    }
}

/// tiny_http can leave a connection waiting for the thread of another that is kept alive, when more
/// than four open at once. Its own responses cannot ask the client to close.
fn respond_and_close(request: Request, status: u16, body: &str) -> io::Result<()> {
    let (mut writer, length) = (request.into_writer(), body.len());
    let headers = format!("Content-Length: {length}\r\nRetry-After: 0\r\nConnection: close");
    write!(writer, "HTTP/1.1 {status} Scripted\r\n{headers}\r\n\r\n{body}")?;
    writer.flush()
}

fn completion(input: &Value, fault: Option<Fault>, prompt_tokens: usize) -> Value {
    let mut answer = match text(&input["task"]) {
        "draft" => draft(input),
        "extract" => extract(input, fault),
        "brew" => brew(input),
        "select" => json!({ "ids": ids(input) }),
        "generate" => generate(input),
        other => panic!("unknown task {other}"),
    };
    if fault == Some(Fault::Unresolved) {
        answer["unresolved"] = items(&input["turns"]).map(|turn| turn["id"].clone()).collect();
    }
    let (content, finish_reason) = match fault {
        Some(Fault::Garbage) => ("Happy to help!".to_owned(), "stop"),
        // The text is left whole, so that only the reason gives the fault away.
        Some(Fault::CutOff) => (answer.to_string(), "length"),
        _ => (answer.to_string(), "stop"),
    };
    json!({
        "choices": [{ "message": { "content": content }, "finish_reason": finish_reason }],
        "usage": { "prompt_tokens": prompt_tokens, "completion_tokens": 10 },
    })
}

/// As the wiki's writer, it lists the session's messages in a new page, so that a turn that is
/// captured twice shows twice. As the reviewer, it approves.
fn scribe(body: &Value, input: &Value) -> Value {
    let has_begun = items(&body["messages"]).any(|message| message["role"] == "tool");
    let mut message = json!({ "role": "assistant", "content": "Approved." });
    if input["task"] == "writer" && !has_begun {
        let said = items(&input["turns"]).flat_map(|turn| ["- ", text(&turn["user"]), "\n"]);
        let arguments = json!({
            "file_path": format!(".almanac/pages/{}.md", uuid::Uuid::new_v4()),
            "content": format!("# A session\n\n{}", said.collect::<String>()),
        });
        let write = json!({ "name": "write", "arguments": arguments.to_string() });
        message["tool_calls"] = json!([{ "id": "1", "function": write }]);
    }
    let usage = json!({ "prompt_tokens": 100, "completion_tokens": 10 });
    json!({ "choices": [{ "message": message }], "usage": usage })
}

fn as_ollama(completion: &Value) -> Value {
    let (choice, usage) = (&completion["choices"][0], &completion["usage"]);
    json!({
        "message": choice["message"], "done": true, "done_reason": choice["finish_reason"],
        "prompt_eval_count": usage["prompt_tokens"], "eval_count": usage["completion_tokens"],
    })
}

fn draft(input: &Value) -> Value {
    let drafted = |turn: &Value| {
        let user = text(&turn["user"]);
        let types = Vec::from_iter(DECISION.is_match(user).then_some("decision"));
        let start: String = stillroom::text::one_line(user).chars().take(120).collect();
        json!({ "id": turn["id"], "summary": format!("Asked: {start}"), "types": types })
    };
    json!({ "turns": items(&input["turns"]).map(drafted).collect::<Value>() })
}

fn extract(input: &Value, fault: Option<Fault>) -> Value {
    let invented = (fault == Some(Fault::InventedQuote)).then_some("Nobody ever said this.");
    let claims = items(&input["turns"]).flat_map(|turn| {
        DECISION.captures_iter(text(&turn["user"])).map(move |said| {
            json!({
                "turn": turn["id"], "type": "decision", "subject": turn["subject"],
                "statement": said[1], "rationale": "The user settled it.",
                "quote": invented.unwrap_or(&said[0]),
            })
        })
    });
    let traps = items(&input["turns"]).flat_map(|turn| {
        let failures = turn["failures"].as_array().into_iter().flatten();
        failures.filter(|it| text(&it["error"]).starts_with("Trap: ")).map(move |failure| {
            json!({
                "turn": turn["id"], "type": "gotcha", "quote": failure["error"],
                "statement": format!("Run {}.", text(&failure["next_command"])),
                "mistake": "It would\n\nhang.", "when": [failure["call"], " "], "names": [],
            })
        })
    });
    json!({ "knowledge": claims.chain(traps).collect::<Value>() })
}

fn brew(input: &Value) -> Value {
    fn topic(claim: &Value) -> Option<&str> {
        text(&claim["statement"]).split_whitespace().next()
    }

    let mut current: HashMap<_, _> =
        items(&input["heads"]).map(|head| (topic(head), head)).collect();
    let actions = items(&input["inputs"]).map(|claim| {
        let target = current.get(&topic(claim)).copied();
        let kind = match target {
            None => "new",
            Some(target) if target["statement"] == claim["statement"] => "equivalent",
            Some(_) => "conflicts",
        };
        if kind != "equivalent" {
            current.insert(topic(claim), claim);
        }
        let target = target.map(|target| &target["id"]);
        json!({ "id": claim["id"], "kind": kind, "target": target, "draft": null })
    });
    json!({ "actions": actions.collect::<Value>() })
}

fn generate(input: &Value) -> Value {
    let bullets = items(&input["knowledge"]).map(|claim| ["- ", text(&claim["statement"]), "\n"]);
    let body: String = bullets.flatten().collect();
    json!({ "body": format!("# Decisions\n\n{body}"), "ids": ids(input) })
}

fn ids(input: &Value) -> Value {
    items(&input["knowledge"]).map(|claim| claim["id"].clone()).collect()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

fn text(string: &Value) -> &str {
    string.as_str().unwrap()
}
