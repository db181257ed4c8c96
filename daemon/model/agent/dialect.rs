//! How each chat API spells a conversation with tools.

use serde_json::{Value, json};

use crate::model::{
    ModelError, Usage,
    api::{self, Api},
    claude,
    http::{self, Server},
    ollama::{self, Ollama},
};

const ANTHROPIC_SETTING: &str = "ANTHROPIC_BASE_URL";
const ANTHROPIC_URL: &str = "https://api.anthropic.com";
/// Anthropic's API wants a bound. This one has room for several pages in one reply.
const MAX_REPLY_TOKENS: u32 = 16_000;

pub enum Dialect {
    OpenAi(Api),
    Ollama(Ollama),
    Anthropic(Server),
}

pub struct Request<'a> {
    pub model: Option<&'a str>,
    pub prompt: &'a str,
    pub messages: &'a [Value],
    pub tools: &'a [Tool],
}

pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub schema: Value,
}

pub struct Reply {
    /// As it is to be sent back.
    pub message: Value,
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub usage: Usage,
    pub is_cut_off: bool,
}

pub struct ToolCall {
    id: Value,
    pub name: String,
    pub arguments: Value,
}

pub struct ToolResult<'a> {
    pub call: &'a ToolCall,
    pub text: String,
    pub is_error: bool,
}

impl Dialect {
    pub fn anthropic(base: Option<&str>, key: &str) -> Result<Self, ModelError> {
        let base = base.unwrap_or(ANTHROPIC_URL).trim_end_matches('/');
        let url = http::parse_url(&format!("{base}/v1/messages"));
        let url = url.ok_or(ModelError::BadUrl(ANTHROPIC_SETTING))?;
        Ok(Self::Anthropic(Server::new(url, Some(key), ANTHROPIC_SETTING).signed_by(
            |request, key| {
                request.header("x-api-key", key).header("anthropic-version", "2023-06-01")
            },
        )))
    }

    pub fn body(&self, request: &Request) -> Value {
        let mut body = match self {
            Self::Anthropic(_) => return anthropic_body(request),
            Self::OpenAi(_) => json!({ "messages": with_system(request), "stream": false }),
            Self::Ollama(_) => {
                let messages = with_system(request);
                ollama::chat_body(request.model, &messages, messages.to_string().len())
            }
        };
        let function = |Tool { name, description, schema }: &Tool| {
            let function =
                json!({ "name": name, "description": description, "parameters": schema });
            json!({ "type": "function", "function": function })
        };
        body["tools"] = request.tools.iter().map(function).collect();
        if let Some(model) = request.model {
            body["model"] = model.into();
        }
        body
    }

    pub async fn post(&self, body: &Value) -> Result<Reply, ModelError> {
        let (Self::OpenAi(Api(server)) | Self::Ollama(Ollama(server)) | Self::Anthropic(server)) =
            self;
        let reply = server.post(body).await.map_err(|error| match (self, error) {
            (Self::Anthropic(_), ModelError::BadKey(_)) => ModelError::BadAnthropicKey,
            (_, error) => error,
        })?;
        let reply: Value = serde_json::from_slice(&reply).unwrap_or_default();
        let read = match self {
            Self::OpenAi(_) => {
                let (choice, usage) = (&reply["choices"][0], api::read_usage(&reply["usage"]));
                chat_reply(&choice["message"], &choice["finish_reason"], usage)
            }
            Self::Ollama(_) => {
                let count = |name| reply[name].as_u64().unwrap_or(0);
                let (input_tokens, output_tokens) =
                    (count("prompt_eval_count"), count("eval_count"));
                let usage = Usage { input_tokens, output_tokens, ..Usage::default() };
                chat_reply(&reply["message"], &reply["done_reason"], usage)
            }
            Self::Anthropic(_) => anthropic_reply(&reply),
        };
        read.ok_or_else(|| ModelError::Malformed("the reply holds no message".into()))
    }

    /// The messages that answer one reply's calls.
    pub fn answers(&self, results: &[ToolResult]) -> Vec<Value> {
        let answer = |ToolResult { call, text, is_error }: &ToolResult| match self {
            Self::OpenAi(_) => json!({ "role": "tool", "tool_call_id": call.id, "content": text }),
            Self::Ollama(_) => json!({ "role": "tool", "tool_name": call.name, "content": text }),
            Self::Anthropic(_) => json!({
                "type": "tool_result", "tool_use_id": call.id, "content": text, "is_error": is_error,
            }),
        };
        let answers: Vec<_> = results.iter().map(answer).collect();
        match self {
            Self::Anthropic(_) => vec![json!({ "role": "user", "content": answers })],
            Self::OpenAi(_) | Self::Ollama(_) => answers,
        }
    }
}

fn with_system(request: &Request) -> Value {
    let system = json!({ "role": "system", "content": request.prompt });
    [system].into_iter().chain(request.messages.iter().cloned()).collect()
}

fn chat_reply(message: &Value, ending: &Value, usage: Usage) -> Option<Reply> {
    let call = |call: &Value| {
        let arguments = &call["function"]["arguments"];
        ToolCall {
            id: call["id"].clone(),
            name: call["function"]["name"].as_str().unwrap_or_default().to_owned(),
            // OpenAI sends the object as a string.
            arguments: (arguments.as_str().and_then(|json| serde_json::from_str(json).ok()))
                .unwrap_or_else(|| arguments.clone()),
        }
    };
    message.is_object().then(|| Reply {
        message: message.clone(),
        text: message["content"].as_str().unwrap_or_default().to_owned(),
        calls: message["tool_calls"].as_array().into_iter().flatten().map(call).collect(),
        usage,
        is_cut_off: ending == "length",
    })
}

fn anthropic_body(request: &Request) -> Value {
    let tool = |Tool { name, description, schema }: &Tool| json!({ "name": name, "description": description, "input_schema": schema });
    let mut messages = request.messages.to_vec();
    // Nothing is cached unless a mark says up to where.
    let blocks = messages.last_mut().and_then(|message| message["content"].as_array_mut());
    if let Some(block) = blocks.and_then(|blocks| blocks.last_mut()) {
        block["cache_control"] = json!({ "type": "ephemeral" });
    }
    json!({
        "model": request.model,
        "max_tokens": MAX_REPLY_TOKENS,
        "system": request.prompt,
        "tools": request.tools.iter().map(tool).collect::<Value>(),
        "messages": messages,
    })
}

fn anthropic_reply(reply: &Value) -> Option<Reply> {
    let blocks = reply["content"].as_array()?;
    let call = |block: &Value| ToolCall {
        id: block["id"].clone(),
        name: block["name"].as_str().unwrap_or_default().to_owned(),
        arguments: block["input"].clone(),
    };
    Some(Reply {
        message: json!({ "role": "assistant", "content": blocks }),
        text: blocks.iter().filter_map(|block| block["text"].as_str()).collect(),
        calls: blocks.iter().filter(|block| block["type"] == "tool_use").map(call).collect(),
        usage: claude::read_usage(&reply["usage"]),
        is_cut_off: reply["stop_reason"] == "max_tokens",
    })
}
