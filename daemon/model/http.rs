//! Posts to a model's server, waits out passing trouble, and explains the rest.

use std::{error::Error, iter, net::IpAddr, time::Duration};

use chrono::Utc;
use reqwest::{
    Client, RequestBuilder, Response, StatusCode, Url,
    header::{HeaderMap, RETRY_AFTER},
    redirect,
};
use serde_json::Value;
use tokio::{net::TcpStream, sync::OnceCell};

use super::error::{ModelError, quoted};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REPLY_BYTES: usize = 8 << 20;

/// The pauses before each retry, where the server asks for none.
const PAUSES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];
/// A server that asks for a longer pause is left to the next run.
const MAX_PAUSE: Duration = Duration::from_secs(60);
const LONGEST_LIMIT: Duration = Duration::from_hours(31 * 24);

pub struct Server {
    url: Url,
    key: Option<String>,
    /// Adds the key to a request, in the way that the server wants.
    sign: fn(RequestBuilder, &str) -> RequestBuilder,
    /// The variable that names the address.
    setting: &'static str,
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

impl Server {
    pub fn new(url: Url, key: Option<&str>, setting: &'static str) -> Self {
        let sign = |request: RequestBuilder, key: &str| request.bearer_auth(key);
        Self { url, key: key.map(str::to_owned), sign, setting, client: OnceCell::new() }
    }

    pub fn signed_by(self, sign: fn(RequestBuilder, &str) -> RequestBuilder) -> Self {
        Self { sign, ..self }
    }

    pub fn url(&self) -> &Url {
        &self.url
    }

    pub fn has_key(&self) -> bool {
        self.key.is_some()
    }

    /// Knocks at a server on this machine. One elsewhere may be behind a proxy, and is left alone.
    pub async fn check_reach(&self) -> Result<String, ModelError> {
        let origin = self.origin();
        if !is_loopback(&self.url) {
            let key = if self.has_key() { "a key" } else { "no key" };
            return Ok(format!("{origin}, with {key} (not contacted)"));
        }
        let knock = async { TcpStream::connect(&self.url.socket_addrs(|| None)?[..]).await };
        knock.await.map(|_| format!("{origin} is listening")).map_err(|error| {
            ModelError::Unreachable { reason: format!("{origin}, {error}"), setting: self.setting }
        })
    }

    /// Returns the body of a successful reply. The caller's deadline covers the retries too.
    pub async fn post(&self, body: &Value) -> Result<Vec<u8>, ModelError> {
        let mut pauses = PAUSES.into_iter();
        loop {
            let setback = match self.try_post(body).await {
                Ok(reply) => return Ok(reply),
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

    async fn try_post(&self, body: &Value) -> Result<Vec<u8>, Setback> {
        let client = self.client.get_or_try_init(|| async { build_client(&self.url) }).await;
        let mut request = client.map_err(|error| self.broken(error))?.post(self.url.clone());
        if let Some(key) = &self.key {
            request = (self.sign)(request, key);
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
            let reason = format!("{}, {reason}", self.origin());
            let error = ModelError::Unreachable { reason, setting: self.setting };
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

pub fn parse_url(address: &str) -> Option<Url> {
    Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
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
    // OLLAMA_HOST is often 0.0.0.0, since the server reads it too.
    let is_here = |address: IpAddr| address.is_loopback() || address.is_unspecified();
    host == "localhost" || host.parse().is_ok_and(is_here)
}

fn asked_retry(headers: &HeaderMap) -> Retry {
    let seconds = headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
    seconds.map_or(Retry::Soon, |seconds| Retry::After(Duration::from_secs(seconds)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn refusal(status: u16, error: &Value) -> Setback {
        let url = parse_url("https://models.example/v1?key=hunter2").unwrap();
        let server = Server::new(url, Some("hunter2"), "URL");
        let reply = json!({ "error": error }).to_string();
        server.refused(status.try_into().unwrap(), Retry::Soon, reply.as_bytes())
    }

    #[test]
    fn only_this_machine_is_loopback() {
        let loopback = |address| is_loopback(&parse_url(address).unwrap());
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
    fn only_a_long_wait_makes_a_rate_limit_a_usage_limit() {
        let after =
            |seconds| rate_limit(String::new(), &Retry::After(Duration::from_secs(seconds)));
        assert!(matches!(after(20), ModelError::Busy(_)));
        assert!(matches!(after(u64::MAX), ModelError::UsageLimit { .. }));
    }
}
