//! Our own worker: asks a chat API, carries out the tools that it calls, and asks again.

use serde_json::{Value, json};
use tokio::time::timeout;

use super::{
    CACHE_DISCOUNT, Conversation, Event, Host,
    tools::{self, Tools},
};
use crate::{
    model::{
        ModelError, Usage,
        api::Api,
        claude,
        completion::Completion,
        http::{self, Server},
        ollama::{self, Ollama},
        tokens_for,
    },
    redact::redact,
};

pub async fn work(
    dialect: &Dialect,
    conversation: &mut Conversation<'_, impl Host>,
) -> Result<String, ModelError> {
    let assignment = conversation.assignment;
    let tools = tools::offered(assignment.may_write);
    let mut toolbox = Tools::new(assignment.fence, assignment.may_write);
    let mut messages = vec![json!({ "role": "user", "content": assignment.input.to_string() })];
    let mut cached_tokens = 0;
    loop {
        let request = Request {
            model: conversation.model,
            prompt: assignment.prompt,
            messages: &messages,
            tools: &tools,
        };
        let reply = ask(dialect, &dialect.body(&request), &mut cached_tokens, conversation).await?;
        conversation.record(reply.message.clone())?;
        conversation.host.observe(Event::Said(reply.text.clone()))?;
        if reply.calls.is_empty() {
            return Ok(reply.text);
        }
        let mut results = Vec::new();
        for call in &reply.calls {
            let outcome = toolbox.call(call, conversation.host).await?;
            let is_error = outcome.is_err();
            let text = outcome.unwrap_or_else(|reason| format!("Error: {reason}"));
            results.push(ToolResult { call, text: redact(&text).into_owned(), is_error });
        }
        let answers = dialect.answers(&results);
        for answer in &answers {
            conversation.record(answer.clone())?;
        }
        messages.push(reply.message);
        messages.extend(answers);
    }
}

/// One turn. `cached_tokens` is how much of the last request the provider had in its cache.
async fn ask(
    dialect: &Dialect,
    body: &Value,
    cached_tokens: &mut u32,
    conversation: &mut Conversation<'_, impl Host>,
) -> Result<Reply, ModelError> {
    conversation.begin_turn()?;
    let spared = *cached_tokens - *cached_tokens / CACHE_DISCOUNT;
    let estimate = tokens_for(body.to_string().len()).saturating_sub(spared);
    let (budget, limit) = (conversation.budget, conversation.limits.per_request);
    let charge = budget.charge(conversation.limits.purpose, estimate).await?;
    let reply =
        timeout(limit, dialect.post(body)).await.unwrap_or(Err(ModelError::TimedOut(limit)));
    let usage = reply.as_ref().map_or(Usage::default(), |reply| reply.usage);
    conversation.settle(charge, usage, reply.as_ref().err()).await;
    *cached_tokens = usage.cache_read_tokens.try_into().unwrap_or(0);
    match reply? {
        Reply { is_cut_off: true, .. } => Err(ModelError::CutOff),
        reply => Ok(reply),
    }
}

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
        match self {
            Self::OpenAi(_) => Completion::of_openai(&reply).map(chat_reply),
            Self::Ollama(_) => Completion::of_ollama(&reply).map(chat_reply),
            Self::Anthropic(_) => anthropic_reply(&reply).ok_or_else(ModelError::no_message),
        }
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

fn chat_reply(completion: Completion) -> Reply {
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
    let text = completion.text().unwrap_or_default().to_owned();
    let Completion { message, usage, is_cut_off } = completion;
    let calls = message["tool_calls"].as_array().into_iter().flatten().map(call).collect();
    Reply { message, text, calls, usage, is_cut_off }
}

fn anthropic_body(request: &Request) -> Value {
    let tool = |it: &Tool| json!({ "name": it.name, "description": it.description, "input_schema": it.schema });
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

fn anthropic_reply(reply: &[u8]) -> Option<Reply> {
    let reply: Value = serde_json::from_slice(reply).ok()?;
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
