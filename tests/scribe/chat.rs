//! A scripted model that calls tools, in the dialect of whichever API is asked.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
    thread,
};

use serde_json::{Value, json};
use tiny_http::{Request, Response, Server};

use crate::support::wait_for;

pub enum Reply {
    /// A remark, and calls as pairs of name and arguments.
    Say(&'static str, Vec<(&'static str, Value)>),
    Refuse,
}

/// A request that finds the script used up waits until there is more.
pub struct Chat {
    server: Arc<Server>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    script: VecDeque<Reply>,
    bodies: Vec<Value>,
    waiting: Option<Request>,
}

pub fn say(text: &'static str) -> Reply {
    Reply::Say(text, Vec::new())
}

pub fn call(calls: impl IntoIterator<Item = (&'static str, Value)>) -> Reply {
    Reply::Say("", calls.into_iter().collect())
}

pub fn read(path: &str) -> (&'static str, Value) {
    ("read", json!({ "file_path": path }))
}

pub fn write(path: &str, content: &str) -> (&'static str, Value) {
    ("write", json!({ "file_path": path, "content": content }))
}

pub fn edit(path: &str, old: &str, new: &str) -> (&'static str, Value) {
    ("edit", json!({ "file_path": path, "old_string": old, "new_string": new }))
}

impl Chat {
    pub fn start() -> Self {
        let chat =
            Self { server: Arc::new(Server::http("127.0.0.1:0").unwrap()), state: Arc::default() };
        let (server, state) = (chat.server.clone(), chat.state.clone());
        thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let Ok(body) = serde_json::from_reader(request.as_reader()) else { continue };
                let mut state = state.lock().unwrap();
                state.bodies.push(body);
                state.waiting = Some(request);
                state.answer();
            }
        });
        chat
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }

    pub fn script(&self, replies: impl IntoIterator<Item = Reply>) {
        let mut state = self.state.lock().unwrap();
        state.script.extend(replies);
        state.answer();
    }

    pub fn wait_until_asked(&self) {
        wait_for("the script to run out", || self.state.lock().unwrap().waiting.is_some());
    }

    /// Forgets the request of a caller who is gone.
    pub fn hang_up(&self) {
        self.state.lock().unwrap().waiting = None;
    }

    pub fn bodies(&self) -> Vec<Value> {
        self.state.lock().unwrap().bodies.clone()
    }

    /// The user message of each conversation with the `api` backend.
    pub fn inputs(&self) -> Vec<Value> {
        let bodies = self.bodies();
        let openings = bodies.iter().filter(|body| body["messages"].as_array().unwrap().len() == 2);
        let input =
            |body: &Value| serde_json::from_str(body["messages"][1]["content"].as_str()?).ok();
        openings.map(|body| input(body).unwrap()).collect()
    }
}

impl Drop for Chat {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

impl State {
    fn answer(&mut self) {
        let Some(request) = self.waiting.take_if(|_| !self.script.is_empty()) else { return };
        let (status, body) = match self.script.pop_front().unwrap() {
            Reply::Say(text, calls) => (200, envelope(request.url(), text, &calls)),
            Reply::Refuse => (400, json!({ "error": { "message": "scripted" } })),
        };
        let _ = request.respond(Response::from_string(body.to_string()).with_status_code(status));
    }
}

fn envelope(path: &str, text: &str, calls: &[(&str, Value)]) -> Value {
    let each = |spell: fn(&str, &Value) -> Value| -> Vec<_> {
        calls.iter().map(|(name, arguments)| spell(name, arguments)).collect()
    };
    match path {
        "/v1/messages" => {
            let mut content = each(
                |name, input| json!({ "type": "tool_use", "id": name, "name": name, "input": input }),
            );
            content.insert(0, json!({ "type": "text", "text": text }));
            json!({ "content": content, "usage": { "input_tokens": 90, "output_tokens": 10 } })
        }
        "/api/chat" => {
            let calls = each(|name, it| json!({ "function": { "name": name, "arguments": it } }));
            let message = json!({ "role": "assistant", "content": text, "tool_calls": calls });
            json!({ "message": message, "done": true, "prompt_eval_count": 90, "eval_count": 10 })
        }
        _ => {
            let calls = each(
                |name, arguments| json!({ "id": name, "function": { "name": name, "arguments": arguments.to_string() } }),
            );
            let message = json!({ "role": "assistant", "content": text, "tool_calls": calls });
            let usage = json!({ "prompt_tokens": 90, "completion_tokens": 10 });
            json!({ "choices": [{ "message": message }], "usage": usage })
        }
    }
}
