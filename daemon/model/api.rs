//! The `api` backend: OpenAI-compatible chat completions.
//!
//! Servers differ in what they take, and none says so beforehand. So a request starts out at its
//! strictest, and whatever a server refuses by name is changed for the rest of the job.

use std::sync::{Mutex, MutexGuard, PoisonError};

use reqwest::{RequestBuilder, Url};
use serde_json::{Value, json};

use super::{
    Call,
    budget::{Meter, Usage},
    completion::Completion,
    error::{ModelError, quoted},
    http::{self, Server, ServerKind},
    variables::JobVariables,
};

const OPENAI: &str = "https://api.openai.com/v1/chat/completions";
const KIND: ServerKind = ServerKind {
    setting: "STILLROOM_API_URL",
    key_advice: "Set STILLROOM_API_KEY to a valid key",
    sign: |request, key| request.bearer_auth(key),
};

pub struct Api {
    server: Server,
    quirks: Mutex<Quirks>,
}

/// What the server has been found to need.
#[derive(Clone, Copy, Default, PartialEq)]
struct Quirks {
    format: ResponseFormat,
    refuses_effort: bool,
    /// OpenAI's reasoning models take tools at this endpoint only if they may not reason.
    tools_need_no_effort: bool,
}

/// How a server can be held to a schema, from the best way to the worst.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum ResponseFormat {
    #[default]
    JsonSchema,
    JsonObject,
    PromptOnly,
}

impl Api {
    pub const NAME: &str = "api";

    pub fn new(variables: &JobVariables) -> Result<Self, ModelError> {
        let url = endpoint(variables.address(&super::variables::API_URL_NAMES)?.unwrap_or(OPENAI));
        let url = url.ok_or(ModelError::BadUrl(KIND.setting))?;
        let kind = if is_azure(&url) { ServerKind { sign: sign_for_azure, ..KIND } } else { KIND };
        let server = Server::new(url, variables.api_key(), kind, variables);
        Ok(Self { server, quirks: Mutex::default() })
    }

    /// A local server may have one model and need no name, but OpenAI has no default.
    pub fn needs_a_model_named(&self) -> bool {
        self.server.url().as_str() == OPENAI
    }

    pub async fn check_access(&self) -> Result<String, ModelError> {
        self.keyed()?.check_reach().await
    }

    pub async fn call(&self, call: &Call<'_>, meter: &Meter) -> Result<String, ModelError> {
        self.post(|quirks| question(call, quirks)).await?.answer(meter)
    }

    /// One step of a conversation whose `body` offers tools.
    pub async fn converse(&self, body: &Value) -> Result<Completion, ModelError> {
        self.post(|quirks| {
            let mut body = body.clone();
            if quirks.tools_need_no_effort {
                body["reasoning_effort"] = "none".into();
            }
            body
        })
        .await
    }

    async fn post(&self, body_for: impl Fn(Quirks) -> Value) -> Result<Completion, ModelError> {
        let mut quirks = *self.quirks();
        loop {
            let body = body_for(quirks);
            let error = match self.keyed()?.post(&body).await {
                Ok(reply) => {
                    // Only a change that has worked is kept: one odd refusal must not weaken all calls.
                    *self.quirks() = quirks;
                    return completion(&reply);
                }
                Err(error) => error,
            };
            let (ModelError::Failed(reason) | ModelError::NotFound(reason)) = &error else {
                return Err(error);
            };
            let next = quirks.after(&body, &reason.to_lowercase());
            if next == quirks {
                return Err(error);
            }
            quirks = next;
        }
    }

    /// Without a key OpenAI would refuse the dialogue, but only after receiving it.
    fn keyed(&self) -> Result<&Server, ModelError> {
        let lacks_key = self.server.url().as_str() == OPENAI && !self.server.has_key();
        if lacks_key { Err(ModelError::NoKey) } else { Ok(&self.server) }
    }

    fn quirks(&self) -> MutexGuard<'_, Quirks> {
        self.quirks.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Quirks {
    /// What to try once `body` was refused for this `reason`. Each field only ever moves one way.
    fn after(mut self, body: &Value, reason: &str) -> Self {
        let mentions = |words: &[&str]| words.iter().any(|word| reason.contains(word));
        let has = |field| body.get(field).is_some();
        if mentions(&["reasoning", "thinking"]) && (has("tools") || has("reasoning_effort")) {
            self.tools_need_no_effort |= has("tools");
            self.refuses_effort |= !has("tools");
        } else if has("response_format")
            && mentions(&["response_format", "schema", "json_object", "json mode", "structured"])
        {
            let is_strict = self.format == ResponseFormat::JsonSchema;
            self.format =
                if is_strict { ResponseFormat::JsonObject } else { ResponseFormat::PromptOnly };
        }
        self
    }
}

fn question(call: &Call, quirks: Quirks) -> Value {
    let mut body = json!({ "messages": call.messages(), "stream": false });
    if quirks.format == ResponseFormat::JsonSchema {
        let schema = json!({ "name": call.task, "strict": true, "schema": call.schema });
        body["response_format"] = json!({ "type": "json_schema", "json_schema": schema });
    } else {
        let Call { prompt, schema, .. } = call;
        body["messages"][0]["content"] =
            format!("{prompt}\nAnswer with one JSON object that fits this schema: {schema}").into();
    }
    if quirks.format == ResponseFormat::JsonObject {
        body["response_format"] = json!({ "type": "json_object" });
    }
    let effort = call.effort.filter(|_| !quirks.refuses_effort);
    for (field, value) in [("model", call.model), ("reasoning_effort", effort)] {
        if let Some(value) = value {
            body[field] = value.into();
        }
    }
    body
}

/// Servers differ most in their counts, and an odd one is no reason to lose the answer.
fn completion(reply: &Value) -> Result<Completion, ModelError> {
    let count = |path| reply.pointer(path).and_then(Value::as_u64).unwrap_or(0);
    let input_tokens = count("/usage/prompt_tokens");
    // Gemini counts its thinking in the total alone.
    let beyond_input = count("/usage/total_tokens").saturating_sub(input_tokens);
    let usage = Usage {
        input_tokens,
        cache_read_tokens: count("/usage/prompt_tokens_details/cached_tokens"),
        cache_write_tokens: 0,
        output_tokens: count("/usage/completion_tokens").max(beyond_input),
    };
    let choice = &reply["choices"][0];
    let refusal = choice["message"]["refusal"].as_str().filter(|it| !it.is_empty());
    let failure = match (refusal, choice["finish_reason"].as_str()) {
        (Some(refusal), _) => Some(ModelError::Declined(quoted(refusal))),
        (_, Some("length")) => Some(ModelError::CutOff),
        (_, Some(reason @ ("content_filter" | "error" | "insufficient_system_resource"))) => {
            Some(ModelError::Declined(format!("it stopped with `{reason}`")))
        }
        _ => None,
    };
    Completion::new(&choice["message"], usage, failure)
}

/// Completes a bare host or a base URL, which is what providers' guides tend to give.
fn endpoint(address: &str) -> Option<Url> {
    let mut url = http::parse_url(address)?;
    let path = url.path().trim_end_matches('/').to_owned();
    let is_version = |part: &str| matches!(part.as_bytes(), [b'v', b'0'..=b'9', ..]);
    let has_part = |wanted: &dyn Fn(&str) -> bool| path.split('/').any(wanted);
    match path.as_str() {
        "" if is_azure(&url) => url.set_path("/openai/v1/chat/completions"),
        "" => url.set_path("/v1/chat/completions"),
        _ if has_part(&|part| part == "chat" || part == "completions") => {}
        base if has_part(&|part| is_version(part) || part == "openai" || part == "deployments") => {
            url.set_path(&format!("{base}/chat/completions"));
        }
        _ => {}
    }
    Some(url)
}

fn is_azure(url: &Url) -> bool {
    url.host_str().is_some_and(|host| host.contains(".azure."))
        || url.path().contains("/openai/deployments/")
        || url.query_pairs().any(|(name, _)| name == "api-version")
}

/// Azure takes a key in a header of its own, and an Entra token, which is a JWT, as a bearer.
fn sign_for_azure(request: RequestBuilder, key: &str) -> RequestBuilder {
    let request = request.bearer_auth(key);
    if key.starts_with("eyJ") { request } else { request.header("api-key", key) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_url_is_completed_and_a_full_one_kept() {
        for (given, path) in [
            ("http://localhost:8080", "/v1/chat/completions"),
            ("https://a.example/api/v1/", "/api/v1/chat/completions"),
            ("https://a.example/v1beta/openai/", "/v1beta/openai/chat/completions"),
            ("https://a.openai.azure.com", "/openai/v1/chat/completions"),
            (
                "https://a.example/openai/deployments/m?v=1",
                "/openai/deployments/m/chat/completions",
            ),
            ("https://a.example/v2/chat?api-version=1", "/v2/chat"),
            ("https://a.example/llm", "/llm"),
        ] {
            assert_eq!(endpoint(given).unwrap().path(), path);
        }
        assert_eq!(endpoint("localhost:8080"), None);
    }
}
