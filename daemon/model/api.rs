//! The `api` backend: OpenAI-compatible chat completions.

use reqwest::Url;
use serde_json::{Value, json};

use super::{
    Call,
    budget::Meter,
    completion::Completion,
    error::ModelError,
    http::{self, Server},
    variables::Variables,
};

const SETTING: &str = "STILLROOM_API_URL";
const OPENAI: &str = "https://api.openai.com/v1/chat/completions";

pub struct Api(pub Server);

impl Api {
    pub const NAME: &str = "api";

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
        Completion::of_openai(&self.0.post(&request_body(call)).await?)?.answer(meter)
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
}
