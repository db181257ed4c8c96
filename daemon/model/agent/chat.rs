//! Our own worker: asks a chat API, runs the tools that it calls, and asks again.

use serde_json::{Value, json};
use tokio::time::timeout;

use super::{
    CACHE_DISCOUNT, Conversation, Event, Host,
    tools::{self, Tool, Tools},
};
use crate::model::{
    ModelError, Usage,
    anthropic::Anthropic,
    api::Api,
    completion::Completion,
    ollama::{self, Ollama},
    tokens_for,
};

/// Anthropic's API wants a bound. This one has room for several pages in one reply.
const MAX_REPLY_TOKENS: u32 = 16_000;

pub enum ChatApi {
    OpenAi(Api),
    Ollama(Ollama),
    Anthropic(Anthropic),
}

struct ChatRequest<'a> {
    model: Option<&'a str>,
    prompt: &'a str,
    messages: &'a [Value],
    tools: &'a [Tool],
}

struct ToolCall {
    id: Value,
    name: String,
    arguments: Value,
}

struct ToolResult<'a> {
    call: &'a ToolCall,
    text: String,
    is_error: bool,
}

pub async fn work(
    api: &ChatApi,
    conversation: &mut Conversation<'_, impl Host>,
) -> Result<String, ModelError> {
    let assignment = conversation.assignment;
    let tools = tools::offered(assignment.may_write);
    let mut toolbox = Tools::new(assignment.fence, assignment.may_write);
    let mut messages = vec![json!({ "role": "user", "content": assignment.input.to_string() })];
    let mut cached_tokens = 0;
    loop {
        let request = ChatRequest {
            model: conversation.model,
            prompt: assignment.prompt,
            messages: &messages,
            tools: &tools,
        };
        let reply = ask(api, &api.body(&request), &mut cached_tokens, conversation).await?;
        let (text, calls) = (reply.text(), tool_calls(&reply.message));
        conversation.record(reply.message.clone())?;
        conversation.host.observe(Event::Said(text.clone()))?;
        if calls.is_empty() {
            return Ok(text);
        }
        let mut results = Vec::new();
        for call in &calls {
            let outcome =
                toolbox.call(&call.name, call.arguments.clone(), conversation.host).await?;
            let is_error = outcome.is_err();
            let text = outcome.unwrap_or_else(|reason| format!("Error: {reason}"));
            results.push(ToolResult { call, text, is_error });
        }
        let answers = api.answers(&results);
        for answer in &answers {
            conversation.record(answer.clone())?;
        }
        messages.push(reply.message);
        messages.extend(answers);
    }
}

/// One turn. `cached_tokens` is how much of the last request the provider had in its cache.
async fn ask(
    api: &ChatApi,
    body: &Value,
    cached_tokens: &mut u32,
    conversation: &mut Conversation<'_, impl Host>,
) -> Result<Completion, ModelError> {
    conversation.begin_turn()?;
    let spared = *cached_tokens - *cached_tokens / CACHE_DISCOUNT;
    let estimate = tokens_for(body.to_string().len()).saturating_sub(spared);
    let (budget, limit) = (conversation.budget, conversation.limits.per_request);
    let charge = budget.charge(conversation.limits.purpose, estimate).await?;
    let reply = timeout(limit, api.post(body)).await.unwrap_or(Err(ModelError::TimedOut(limit)));
    let usage = reply.as_ref().map_or(Usage::default(), |reply| reply.usage);
    conversation.settle(charge, usage, reply.as_ref().err()).await;
    *cached_tokens = usage.cache_read_tokens.try_into().unwrap_or(0);
    match reply? {
        Completion { failure: Some(failure), .. } => Err(failure),
        reply => Ok(reply),
    }
}

impl ChatApi {
    fn body(&self, request: &ChatRequest) -> Value {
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

    async fn post(&self, body: &Value) -> Result<Completion, ModelError> {
        match self {
            Self::OpenAi(api) => api.converse(body).await,
            Self::Ollama(ollama) => ollama.converse(body).await,
            Self::Anthropic(anthropic) => anthropic.converse(body).await,
        }
    }

    /// The messages that answer one reply's calls.
    fn answers(&self, results: &[ToolResult]) -> Vec<Value> {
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

fn with_system(request: &ChatRequest) -> Value {
    let system = json!({ "role": "system", "content": request.prompt });
    [system].into_iter().chain(request.messages.iter().cloned()).collect()
}

/// Anthropic lists the calls among a message's blocks, and the others beside its text.
fn tool_calls(message: &Value) -> Vec<ToolCall> {
    let call = |id: &Value, name: &Value, arguments: &Value| ToolCall {
        id: id.clone(),
        name: name.as_str().unwrap_or_default().to_owned(),
        // OpenAI sends the object as a string.
        arguments: (arguments.as_str().and_then(|json| serde_json::from_str(json).ok()))
            .unwrap_or_else(|| arguments.clone()),
    };
    let items = |field| message[field].as_array().into_iter().flatten();
    let blocks = items("content").filter(|block| block["type"] == "tool_use");
    let listed = items("tool_calls")
        .map(|it| call(&it["id"], &it["function"]["name"], &it["function"]["arguments"]));
    blocks.map(|it| call(&it["id"], &it["name"], &it["input"])).chain(listed).collect()
}

fn anthropic_body(request: &ChatRequest) -> Value {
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
