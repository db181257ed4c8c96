//! The `api` backend: OpenAI-compatible chat completions.

use std::{error::Error, iter, net::IpAddr, time::Duration};

use chrono::Utc;
use reqwest::{
    Client, Response, StatusCode, Url,
    header::{HeaderMap, RETRY_AFTER},
    redirect,
};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::{
    Call,
    error::{ModelError, quoted},
    usage::{Meter, Usage},
    variables::Variables,
};

const OPENAI: &str = "https://api.openai.com/v1/chat/completions";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REPLY_BYTES: usize = 8 << 20;

/// The pauses before each retry, where the server asks for none.
const PAUSES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];
/// A server that asks for a longer pause is left to the next run.
const MAX_PAUSE: Duration = Duration::from_secs(60);
const LONGEST_LIMIT: Duration = Duration::from_hours(31 * 24);

pub struct Api {
    url: Url,
    key: Option<String>,
    /// Built on first use: that loads the system's certificates, and most runs make no call.
    client: OnceCell<Client>,
}

/// A failed request, and what the server said about trying again.
struct Setback {
    error: ModelError,
    retry: Retry,
}

enum Retry {
    Never,
    Soon,
    After(Duration),
}

impl Api {
    pub fn new(variables: &Variables) -> Result<Self, ModelError> {
        Ok(Self {
            url: endpoint(variables.api_url().unwrap_or(OPENAI)).ok_or(ModelError::BadUrl)?,
            key: variables.api_key().map(str::to_owned),
            client: OnceCell::new(),
        })
    }

    /// Returns the answer's text. The caller sets the deadline, which covers the retries too.
    pub async fn call(&self, call: &Call<'_>, meter: &Meter) -> Result<String, ModelError> {
        // A local server may have one model and need no name, but OpenAI has no default.
        if call.model.is_none() && self.url.as_str() == OPENAI {
            return Err(ModelError::NoModelNamed(call.task));
        }
        let body = request_body(call);
        let mut pauses = PAUSES.into_iter();
        loop {
            let setback = match self.post(&body).await {
                Ok(reply) => return read_completion(&reply, meter),
                Err(setback) => setback,
            };
            let pause = match (setback.retry, pauses.next()) {
                (Retry::Soon, Some(usual)) => usual,
                (Retry::After(asked), Some(_)) if asked <= MAX_PAUSE => asked,
                _ => return Err(setback.error),
            };
            tokio::time::sleep(pause).await;
        }
    }

    async fn post(&self, body: &Value) -> Result<Vec<u8>, Setback> {
        let client = self.client.get_or_try_init(|| async { build_client(&self.url) }).await;
        let mut request = client.map_err(|error| self.broken(error))?.post(self.url.clone());
        if let Some(key) = &self.key {
            request = request.bearer_auth(key);
        }
        let response = request.json(body).send().await.map_err(|error| self.broken(error))?;
        let (status, retry) = (response.status(), asked_retry(response.headers()));
        let reply = self.read_bounded(response).await?;
        if status.is_success() { Ok(reply) } else { Err(self.refused(status, retry, &reply)) }
    }

    async fn read_bounded(&self, mut response: Response) -> Result<Vec<u8>, Setback> {
        let mut reply = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.broken(error))? {
            reply.extend_from_slice(&chunk);
            if reply.len() > MAX_REPLY_BYTES {
                let error = ModelError::Malformed(format!("it is over {MAX_REPLY_BYTES} bytes"));
                return Err(Setback { error, retry: Retry::Never });
            }
        }
        Ok(reply)
    }

    /// Explains a request that got no whole reply.
    fn broken(&self, error: reqwest::Error) -> Setback {
        let error = error.without_url();
        let causes = iter::successors(Some(&error as &dyn Error), |&cause| cause.source());
        let reason = quoted(&causes.last().unwrap_or(&error).to_string());
        if error.is_connect() || error.is_builder() {
            let error = ModelError::Unreachable { url: self.origin(), reason };
            return Setback { error, retry: Retry::Never };
        }
        Setback { error: ModelError::Failed(reason), retry: Retry::Soon }
    }

    /// Explains a reply whose status is not success.
    fn refused(&self, status: StatusCode, retry: Retry, reply: &[u8]) -> Setback {
        let reply: Value = serde_json::from_slice(reply).unwrap_or_default();
        let said = reply["error"]["message"].as_str().or(reply["error"].as_str());
        let mut reason = said.map_or(status.to_string(), |said| format!("{status}, {said}"));
        if let Some(key) = &self.key {
            reason = reason.replace(key, "[key]");
        }
        let reason = quoted(&reason);
        let out_of_credit = reply["error"]["code"] == "insufficient_quota";
        let (error, retry) = match status.as_u16() {
            401 | 403 => (ModelError::BadKey(self.origin()), Retry::Never),
            300..=399 | 404 | 405 => (ModelError::NotFound(reason), Retry::Never),
            429 if !out_of_credit => (rate_limit(reason, &retry), retry),
            402 | 429 => (ModelError::usage_limit(&reason), Retry::Never),
            502 | 503 | 529 => (ModelError::Busy(reason), retry),
            408 | 500.. => (ModelError::Failed(reason), retry),
            _ => (ModelError::Failed(reason), Retry::Never),
        };
        Setback { error, retry }
    }

    /// The server's name for messages. Any other part of the URL could hold a key.
    fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }
}

/// A server that asks for a long wait has a quota that is used up.
fn rate_limit(reason: String, retry: &Retry) -> ModelError {
    match *retry {
        Retry::After(wait) if wait > MAX_PAUSE => {
            ModelError::UsageLimit { reason, until: Utc::now() + wait.min(LONGEST_LIMIT) }
        }
        _ => ModelError::Busy(reason),
    }
}

/// Completes a bare host or a base URL, which is what providers' guides tend to give.
fn endpoint(address: &str) -> Option<Url> {
    let mut url =
        Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    match url.path().trim_end_matches('/') {
        "" => url.set_path("/v1/chat/completions"),
        base if base.ends_with("/v1") => url.set_path(&format!("{base}/chat/completions")),
        _ => {}
    }
    Some(url)
}

fn build_client(url: &Url) -> reqwest::Result<Client> {
    let mut builder = Client::builder()
        .user_agent(format!("stillroom/{}", stillroom::VERSION))
        .connect_timeout(CONNECT_TIMEOUT)
        // The user's dialogue goes to the address that they named, and to no other.
        .redirect(redirect::Policy::none());
    if is_loopback(url) {
        builder = builder.no_proxy();
        if url.scheme() == "http" {
            // A local model must work on a machine that has no certificate store.
            builder = builder.tls_certs_only([]);
        }
    }
    builder.build()
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

fn request_body(call: &Call) -> Value {
    let mut body = json!({
        "messages": [
            { "role": "system", "content": call.prompt },
            { "role": "user", "content": call.input },
        ],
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

fn asked_retry(headers: &HeaderMap) -> Retry {
    let seconds = headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
    seconds.map_or(Retry::Soon, |seconds| Retry::After(Duration::from_secs(seconds)))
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
    let count = |path| usage.pointer(path).and_then(Value::as_u64).unwrap_or(0);
    meter.add(Usage {
        input_tokens: count("/prompt_tokens"),
        cache_read_tokens: count("/prompt_tokens_details/cached_tokens"),
        cache_write_tokens: 0,
        output_tokens: count("/completion_tokens"),
    });
    match choices.into_iter().next() {
        Some(choice) if choice.finish_reason.as_deref() == Some("length") => {
            Err(ModelError::CutOff)
        }
        Some(Choice { message: Message { content: Some(text) }, .. }) => Ok(text),
        _ => Err(ModelError::Malformed("the reply holds no text".into())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(status: u16, error: &Value) -> Setback {
        let api = Api {
            url: endpoint("https://models.example/v1?key=hunter2").unwrap(),
            key: Some("hunter2".into()),
            client: OnceCell::new(),
        };
        let reply = json!({ "error": error }).to_string();
        api.refused(status.try_into().unwrap(), Retry::Soon, reply.as_bytes())
    }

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
    fn only_this_machine_is_loopback() {
        let loopback = |address| is_loopback(&endpoint(address).unwrap());
        assert!(
            ["http://localhost", "http://127.0.0.1:1", "http://[::1]:1"].into_iter().all(loopback)
        );
        assert!(!loopback("http://localhost.example"));
    }

    #[test]
    fn no_message_holds_the_key() {
        for status in [400, 401, 404, 429, 500] {
            let message = refusal(status, &json!({ "message": "bad hunter2" })).error.to_string();
            assert!(!message.contains("hunter2"), "{message}");
        }
    }

    #[test]
    fn a_rate_limit_is_retried_but_an_empty_account_is_not() {
        assert!(matches!(refusal(429, &json!("slow down")).retry, Retry::Soon));
        let empty = refusal(429, &json!({ "code": "insufficient_quota" }));
        assert!(
            matches!(empty.retry, Retry::Never)
                && matches!(empty.error, ModelError::UsageLimit { .. })
        );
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
