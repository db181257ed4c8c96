//! A chat server's reply, in the terms that all of them share. Pure.

use itertools::Itertools;
use serde_json::Value;

use super::{ModelError, Usage, budget::Meter};

pub struct Completion {
    /// The model's message, as it is to be sent back.
    pub message: Value,
    pub usage: Usage,
    /// Why the message is no whole answer. It was paid for all the same.
    pub failure: Option<ModelError>,
}

impl Completion {
    pub fn new(
        message: &Value,
        usage: Usage,
        failure: Option<ModelError>,
    ) -> Result<Self, ModelError> {
        if !message.is_object() && failure.is_none() {
            return Err(ModelError::Malformed("the reply holds no message".into()));
        }
        Ok(Self { message: message.clone(), usage, failure })
    }

    /// What the model said, without the reasoning that a local server may leave before it.
    pub fn text(&self) -> String {
        let text = match &self.message["content"] {
            Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).join(""),
            content => content.as_str().unwrap_or_default().to_owned(),
        };
        // The opening tag may be part of the prompt's template. In an answer, the tag is only quoted.
        match text.split_once("</think>") {
            Some((_, answer)) if !text.trim_start().starts_with('{') => answer.trim().to_owned(),
            _ => text,
        }
    }

    /// The answer to a single question.
    pub fn answer(self, meter: &Meter) -> Result<String, ModelError> {
        meter.add(self.usage);
        let text = self.text();
        // A server that holds a reasoning model to a schema may file the answer as its reasoning.
        let filed = ["reasoning_content", "reasoning"].map(|field| self.message[field].as_str());
        let filed = filed.into_iter().flatten().find(|it| it.trim_start().starts_with('{'));
        match (self.failure, filed) {
            (Some(failure), _) => Err(failure),
            (None, _) if !text.trim().is_empty() => Ok(text),
            (None, Some(filed)) => Ok(filed.to_owned()),
            (None, None) => Err(ModelError::Malformed("the reply holds no text".into())),
        }
    }
}
