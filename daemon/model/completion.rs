//! A chat server's reply, in the terms that OpenAI's API and Ollama's share. Pure.

use serde_json::Value;

use super::{ModelError, Usage, budget::Meter};

pub struct Completion {
    /// The model's message, as it is to be sent back.
    pub message: Value,
    pub usage: Usage,
    pub is_cut_off: bool,
}

impl Completion {
    /// Servers differ most in their counts, and an odd one is no reason to lose the answer.
    pub fn of_openai(reply: &[u8]) -> Result<Self, ModelError> {
        let reply: Value = serde_json::from_slice(reply).unwrap_or_default();
        let count = |path| reply.pointer(path).and_then(Value::as_u64).unwrap_or(0);
        let usage = Usage {
            input_tokens: count("/usage/prompt_tokens"),
            cache_read_tokens: count("/usage/prompt_tokens_details/cached_tokens"),
            cache_write_tokens: 0,
            output_tokens: count("/usage/completion_tokens"),
        };
        let choice = &reply["choices"][0];
        Self::new(&choice["message"], usage, choice["finish_reason"] == "length")
    }

    pub fn of_ollama(reply: &[u8]) -> Result<Self, ModelError> {
        let reply: Value = serde_json::from_slice(reply).unwrap_or_default();
        let count = |name| reply[name].as_u64().unwrap_or(0);
        let (input_tokens, output_tokens) = (count("prompt_eval_count"), count("eval_count"));
        let usage = Usage { input_tokens, output_tokens, ..Usage::default() };
        let is_cut_off = reply["done"] == false || reply["done_reason"] == "length";
        Self::new(&reply["message"], usage, is_cut_off)
    }

    fn new(message: &Value, usage: Usage, is_cut_off: bool) -> Result<Self, ModelError> {
        if !message.is_object() {
            return Err(ModelError::no_message());
        }
        Ok(Self { message: message.clone(), usage, is_cut_off })
    }

    pub fn text(&self) -> Option<&str> {
        self.message["content"].as_str()
    }

    /// The answer to a single question. One that is of no use is counted all the same.
    pub fn answer(&self, meter: &Meter) -> Result<String, ModelError> {
        meter.add(self.usage);
        match self.text() {
            _ if self.is_cut_off => Err(ModelError::CutOff),
            Some(text) => Ok(text.to_owned()),
            None => Err(ModelError::Malformed("the reply holds no text".into())),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_cut_off_answer_is_refused_but_still_counted() {
        let message = json!({ "content": "{}" });
        let openai = json!({
            "choices": [{ "message": message, "finish_reason": "length" }],
            "usage": { "prompt_tokens": 7, "completion_tokens": 2, "prompt_tokens_details": null },
        });
        let ollama =
            json!({ "message": message, "done": false, "prompt_eval_count": 7, "eval_count": 2 });
        for completion in [
            Completion::of_openai(openai.to_string().as_bytes()),
            Completion::of_ollama(ollama.to_string().as_bytes()),
        ] {
            let meter = Meter::default();
            assert!(matches!(completion.unwrap().answer(&meter), Err(ModelError::CutOff)));
            assert_eq!(
                meter.total(),
                Usage { input_tokens: 7, output_tokens: 2, ..Usage::default() }
            );
        }
    }
}
