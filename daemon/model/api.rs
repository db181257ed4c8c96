//! The `api` backend: OpenAI-compatible chat completions.

use reqwest::Url;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Call,
    error::ModelError,
    http::{self, Server},
    usage::{Meter, Usage},
    variables::Variables,
};

const SETTING: &str = "STILLROOM_API_URL";
const OPENAI: &str = "https://api.openai.com/v1/chat/completions";

pub struct Api(pub Server);

impl Api {
    pub fn new(variables: &Variables) -> Result<Self, ModelError> {
        let url = endpoint(variables.api_url().unwrap_or(OPENAI));
        Ok(Self(Server::new(url.ok_or(ModelError::BadUrl(SETTING))?, variables.api_key(), SETTING)))
    }

    /// A local server may have one model and need no name, but OpenAI has no default.
    pub fn needs_a_model_named(&self) -> bool {
        self.0.url().as_str() == OPENAI
    }

    pub async fn check_access(&self) -> Result<String, ModelError> {
        if self.0.url().as_str() == OPENAI && !self.0.has_key() {
            return Err(ModelError::NoKey);
        }
        self.0.check_reach().await
    }

    pub async fn call(&self, call: &Call<'_>, meter: &Meter) -> Result<String, ModelError> {
        read_completion(&self.0.post(&request_body(call)).await?, meter)
    }
}

/// Completes a bare host or a base URL, which is what providers' guides tend to give.
fn endpoint(address: &str) -> Option<Url> {
    let mut url = http::parse_url(address)?;
    match url.path().trim_end_matches('/') {
        "" => url.set_path("/v1/chat/completions"),
        base if base.ends_with("/v1") => url.set_path(&format!("{base}/chat/completions")),
        _ => {}
    }
    Some(url)
}

fn request_body(call: &Call) -> Value {
    let mut body = json!({
        "messages": call.messages(),
        "stream": false,
        "response_format": {
            "type": "json_schema",
            "json_schema": { "name": call.task, "strict": true, "schema": call.schema },
        },
    });
    for (field, value) in [("model", call.model), ("reasoning_effort", call.effort)] {
        if let Some(value) = value {
            body[field] = value.into();
        }
    }
    body
}

fn read_completion(reply: &[u8], meter: &Meter) -> Result<String, ModelError> {
    #[derive(Deserialize)]
    struct Completion {
        choices: Vec<Choice>,
        // Servers differ most here, and an odd count is no reason to lose the answer.
        #[serde(default)]
        usage: Value,
    }
    #[derive(Deserialize)]
    struct Choice {
        message: Message,
        finish_reason: Option<String>,
    }
    #[derive(Deserialize)]
    struct Message {
        content: Option<String>,
    }

    let Completion { choices, usage } = serde_json::from_slice(reply)
        .map_err(|_| ModelError::Malformed("the reply is no chat completion".into()))?;
    meter.add(read_usage(&usage));
    match choices.into_iter().next() {
        Some(choice) if choice.finish_reason.as_deref() == Some("length") => {
            Err(ModelError::CutOff)
        }
        Some(Choice { message: Message { content: Some(text) }, .. }) => Ok(text),
        _ => Err(ModelError::Malformed("the reply holds no text".into())),
    }
}

pub fn read_usage(usage: &Value) -> Usage {
    let count = |path| usage.pointer(path).and_then(Value::as_u64).unwrap_or(0);
    Usage {
        input_tokens: count("/prompt_tokens"),
        cache_read_tokens: count("/prompt_tokens_details/cached_tokens"),
        cache_write_tokens: 0,
        output_tokens: count("/completion_tokens"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_url_is_completed_and_a_full_one_kept() {
        for (given, used) in [
            ("http://localhost:8080", "http://localhost:8080/v1/chat/completions"),
            ("https://a.example/api/v1/", "https://a.example/api/v1/chat/completions"),
            ("https://a.example/chat?api-version=1", "https://a.example/chat?api-version=1"),
        ] {
            assert_eq!(endpoint(given).unwrap().as_str(), used);
        }
        assert_eq!(endpoint("localhost:8080"), None);
    }

    #[test]
    fn a_cut_off_answer_is_refused_but_still_counted() {
        let reply = json!({
            "choices": [{ "message": { "content": "{}" }, "finish_reason": "length" }],
            "usage": { "prompt_tokens": 7, "completion_tokens": 2, "prompt_tokens_details": null },
        });
        let meter = Meter::default();
        let answer = read_completion(reply.to_string().as_bytes(), &meter);
        assert!(matches!(answer, Err(ModelError::CutOff)));
        assert_eq!(meter.total(), Usage { input_tokens: 7, output_tokens: 2, ..Usage::default() });
    }
}
