//! Anthropic's own API, which the wiki's agent uses if it has a key and no `claude` to run.

use serde_json::{Value, json};

use super::{
    ModelError, claude,
    completion::Completion,
    http::{self, Server, ServerKind},
    variables::JobVariables,
};

const URL: &str = "https://api.anthropic.com";
const KIND: ServerKind = ServerKind {
    setting: "ANTHROPIC_BASE_URL",
    key_advice: "Set ANTHROPIC_API_KEY to a valid key",
    sign: |request, key| request.header("x-api-key", key).header("anthropic-version", "2023-06-01"),
};

/// For a gateway that has no list of models.
const FALLBACK_MODEL: &str = "claude-sonnet-5-6";

pub struct Anthropic {
    server: Server,
    /// The model that the person has told Claude Code to take for Sonnet.
    pinned_model: Option<String>,
}

impl Anthropic {
    pub const NAME: &str = "anthropic";

    pub fn new(variables: &JobVariables, key: &str) -> Result<Self, ModelError> {
        let base = variables.for_provider()?.get(KIND.setting).unwrap_or(URL).trim_end_matches('/');
        let url = http::parse_url(&format!("{base}/v1/messages"));
        let url = url.ok_or(ModelError::BadUrl(KIND.setting))?;
        Ok(Self {
            server: Server::new(url, Some(key), KIND, variables),
            pinned_model: variables.get("ANTHROPIC_DEFAULT_SONNET_MODEL").map(Into::into),
        })
    }

    /// The newest Sonnet. The API has no alias for it, but lists its models newest first.
    pub async fn default_model(&self) -> String {
        if let Some(pinned) = &self.pinned_model {
            return pinned.clone();
        }
        let list = self.server.get("models?limit=100").await.unwrap_or_default();
        let mut ids =
            list["data"].as_array().into_iter().flatten().filter_map(|it| it["id"].as_str());
        ids.find(|id| id.contains("sonnet")).unwrap_or(FALLBACK_MODEL).to_owned()
    }

    pub async fn converse(&self, body: &Value) -> Result<Completion, ModelError> {
        let reply = self.server.post(body).await?;
        let failure = match reply["stop_reason"].as_str() {
            None | Some("end_turn" | "tool_use" | "stop_sequence") => None,
            Some("max_tokens" | "model_context_window_exceeded") => Some(ModelError::CutOff),
            Some(reason) => Some(ModelError::Declined(format!("it stopped with `{reason}`"))),
        };
        let blocks = reply["content"].as_array();
        let message = blocks.map(|blocks| json!({ "role": "assistant", "content": blocks }));
        Completion::new(&message.unwrap_or_default(), claude::read_usage(&reply["usage"]), failure)
    }
}
