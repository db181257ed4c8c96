//! Our own worker: asks a chat API, carries out the tools that it calls, and asks again.

use serde_json::{Value, json};
use tokio::time::timeout;

use super::{
    CACHE_DISCOUNT, Event, Host, Shift,
    dialect::{Dialect, Reply, Request, ToolResult},
    tools::{self, Workbench},
};
use crate::{
    model::{ModelError, Usage, tokens_for},
    redact::redact,
};

pub async fn work(
    dialect: &Dialect,
    shift: &mut Shift<'_, impl Host>,
) -> Result<String, ModelError> {
    let assignment = shift.assignment;
    let tools = tools::offered(assignment.may_write);
    let mut workbench = Workbench::new(assignment.fence, assignment.may_write);
    let mut messages = vec![json!({ "role": "user", "content": assignment.input.to_string() })];
    let mut cached_tokens = 0;
    loop {
        let request = Request {
            model: shift.model,
            prompt: assignment.prompt,
            messages: &messages,
            tools: &tools,
        };
        let reply = ask(dialect, &dialect.body(&request), &mut cached_tokens, shift).await?;
        shift.record(reply.message.clone())?;
        shift.host.observe(Event::Said(reply.text.clone()))?;
        if reply.calls.is_empty() {
            return Ok(reply.text);
        }
        let mut results = Vec::new();
        for call in &reply.calls {
            let outcome = workbench.carry_out(call, shift.host).await?;
            let is_error = outcome.is_err();
            let text = outcome.unwrap_or_else(|reason| format!("Error: {reason}"));
            results.push(ToolResult { call, text: redact(&text).into_owned(), is_error });
        }
        let answers = dialect.answers(&results);
        for answer in &answers {
            shift.record(answer.clone())?;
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
    shift: &mut Shift<'_, impl Host>,
) -> Result<Reply, ModelError> {
    shift.begin_turn()?;
    let spared = *cached_tokens - *cached_tokens / CACHE_DISCOUNT;
    let estimate = tokens_for(body.to_string().len()).saturating_sub(spared);
    let (budget, limit) = (shift.budget, shift.limits.per_request);
    let charge = budget.charge(shift.limits.purpose, estimate).await?;
    let reply =
        timeout(limit, dialect.post(body)).await.unwrap_or(Err(ModelError::TimedOut(limit)));
    let usage = reply.as_ref().map_or(Usage::default(), |reply| reply.usage);
    shift.settle(charge, usage, reply.as_ref().err()).await;
    *cached_tokens = usage.cache_read_tokens.try_into().unwrap_or(0);
    match reply? {
        Reply { is_cut_off: true, .. } => Err(ModelError::CutOff),
        reply => Ok(reply),
    }
}
