//! The `ollama` backend. Ollama's own chat API is used, since only that can size the context.

use reqwest::Url;
use serde_json::{Value, json};

use super::{
    Call,
    budget::{Meter, Usage},
    completion::Completion,
    error::ModelError,
    http::{self, Server, ServerKind},
    tokens_for,
    variables::JobVariables,
};

const KIND: ServerKind = ServerKind {
    setting: "OLLAMA_HOST",
    key_advice: "Check OLLAMA_HOST",
    sign: |request, _| request,
};
const DEFAULT_HOST: &str = "127.0.0.1";
const DEFAULT_PORT: u16 = 11434;

/// Each change of the context's size reloads the model, so this is enough for most calls.
const MIN_CONTEXT: u32 = 16_384;
const ROOM_TO_THINK: u32 = 4_096;

pub struct Ollama(Server);

impl Ollama {
    pub const NAME: &str = "ollama";

    pub fn new(variables: &JobVariables) -> Result<Self, ModelError> {
        let url = endpoint(variables.address(&[KIND.setting])?.unwrap_or(DEFAULT_HOST));
        Ok(Self(Server::new(url.ok_or(ModelError::BadUrl(KIND.setting))?, None, KIND, variables)))
    }

    pub async fn check_access(&self) -> Result<String, ModelError> {
        self.0.check_reach().await
    }

    pub async fn call(&self, call: &Call<'_>, meter: &Meter) -> Result<String, ModelError> {
        let reply = match self.converse(&request_body(call, call.effort)).await {
            // knowbrew writes an effort into every config, and most local models cannot think.
            Err(ModelError::Failed(reason))
                if call.effort.is_some() && reason.contains("think") =>
            {
                self.converse(&request_body(call, None)).await
            }
            other => other,
        };
        reply?.answer(meter)
    }

    pub async fn converse(&self, body: &Value) -> Result<Completion, ModelError> {
        let reply = self.0.post(body).await?;
        let count = |name| reply[name].as_u64().unwrap_or(0);
        let (input_tokens, output_tokens) = (count("prompt_eval_count"), count("eval_count"));
        let usage = Usage { input_tokens, output_tokens, ..Usage::default() };
        let is_cut_off = reply["done"] == false || reply["done_reason"] == "length";
        Completion::new(&reply["message"], usage, is_cut_off.then_some(ModelError::CutOff))
    }
}

/// Reads an address as Ollama does: without a scheme, the port is Ollama's own.
fn endpoint(host: &str) -> Option<Url> {
    let host = host.trim_end_matches('/');
    let base = match host.rsplit_once(':') {
        _ if host.contains("://") => host.to_owned(),
        Some(("", port)) => format!("http://{DEFAULT_HOST}:{port}"),
        Some((_, port)) if !port.ends_with(']') => format!("http://{host}"),
        _ => format!("http://{host}:{DEFAULT_PORT}"),
    };
    http::parse_url(&format!("{base}/api/chat"))
}

fn request_body(call: &Call, effort: Option<&str>) -> Value {
    let mut body = chat_body(call.model, &call.messages(), call.prompt.len() + call.input.len());
    body["format"] = call.schema.clone();
    if let Some(effort) = effort {
        body["think"] = if effort == "none" { false.into() } else { effort.into() };
    }
    body
}

/// A request whose context has room for that many `bytes`.
pub fn chat_body(model: Option<&str>, messages: &Value, bytes: usize) -> Value {
    let needed = tokens_for(bytes) + ROOM_TO_THINK;
    json!({
        "model": model,
        "messages": messages,
        "stream": false,
        "options": { "num_ctx": needed.next_power_of_two().max(MIN_CONTEXT) },
        // By default, what does not fit is dropped without a word.
        "truncate": false,
        "shift": false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_read_as_ollama_reads_it() {
        for (given, base) in [
            ("localhost", "http://localhost:11434"),
            ("[::1]", "http://[::1]:11434"),
            ("gpu.example:8000", "http://gpu.example:8000"),
            (":8000", "http://127.0.0.1:8000"),
            ("https://gpu.example/ollama/", "https://gpu.example/ollama"),
        ] {
            assert_eq!(endpoint(given).unwrap().as_str(), format!("{base}/api/chat"));
        }
        assert_eq!(endpoint("ftp://gpu.example"), None);
    }
}
