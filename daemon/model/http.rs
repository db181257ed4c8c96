//! Posts to a model's server, waits out passing trouble, and explains the rest.

use std::{env, error::Error, fs, iter, net::IpAddr, time::Duration};

use chrono::Utc;
use itertools::Itertools;
use reqwest::{
    Certificate, Client, Method, NoProxy, Proxy, RequestBuilder, Response, StatusCode, Url,
    header::{HeaderMap, RETRY_AFTER},
    redirect,
};
use serde_json::Value;
use tokio::{net::TcpStream, sync::OnceCell};

use super::{
    error::{ModelError, Refusal, quoted},
    variables::JobVariables,
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REPLY_BYTES: usize = 8 << 20;

/// The pauses before each retry, where the server asks for none.
const PAUSES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];
/// A server that asks for a longer pause is left to the next run.
const MAX_PAUSE: Duration = Duration::from_secs(60);
const LONGEST_LIMIT: Duration = Duration::from_hours(31 * 24);

const HTTPS_PROXY: [&str; 4] = ["HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"];
const HTTP_PROXY: [&str; 4] = ["HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"];

/// What differs from one kind of server to the next.
#[derive(Clone, Copy)]
pub struct ServerKind {
    /// The variable that names the address.
    pub setting: &'static str,
    /// What to do about a refused key.
    pub key_advice: &'static str,
    /// Adds the key to a request.
    pub sign: fn(RequestBuilder, &str) -> RequestBuilder,
}

pub struct Server {
    url: Url,
    key: Option<String>,
    kind: ServerKind,
    network: Network,
    /// Built on first use: that loads the system's certificates, and most runs make no call.
    client: OnceCell<Client>,
}

/// A job's own proxy and certificates, which need not be those of the daemon's environment.
#[derive(Default)]
struct Network {
    proxy: Option<String>,
    no_proxy: Option<String>,
    certificate_files: Vec<String>,
}

/// A failed request, and what the server said about trying again.
struct FailedRequest {
    error: ModelError,
    retry: Retry,
}

enum Retry {
    Never,
    Soon,
    After(Duration),
}

impl Server {
    pub fn new(url: Url, key: Option<&str>, kind: ServerKind, variables: &JobVariables) -> Self {
        let proxy_names = if url.scheme() == "https" { HTTPS_PROXY } else { HTTP_PROXY };
        let files = ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"].map(|name| variables.get(name));
        let network = Network {
            proxy: variables.first_of(&proxy_names).map(Into::into),
            no_proxy: variables.first_of(&["NO_PROXY", "no_proxy"]).map(Into::into),
            certificate_files: files.into_iter().flatten().map(Into::into).collect(),
        };
        Self { url, key: key.map(str::to_owned), kind, network, client: OnceCell::new() }
    }

    pub fn url(&self) -> &Url {
        &self.url
    }

    pub fn has_key(&self) -> bool {
        self.key.is_some()
    }

    /// Connects to a server on this machine. One elsewhere may be behind a proxy, and is left alone.
    pub async fn check_reach(&self) -> Result<String, ModelError> {
        let origin = origin(&self.url);
        if !is_loopback(&self.url) {
            let key = if self.has_key() { "a key" } else { "no key" };
            return Ok(format!("{origin}, with {key} (not contacted)"));
        }
        let connect = async { TcpStream::connect(&self.url.socket_addrs(|| None)?[..]).await };
        connect.await.map(|_| format!("{origin} is listening")).map_err(|it| self.unreachable(&it))
    }

    /// Returns a successful reply. The caller's deadline covers the retries too.
    pub async fn post(&self, body: &Value) -> Result<Value, ModelError> {
        let mut pauses = PAUSES.into_iter();
        loop {
            let failed = match self.send(self.url.clone(), Some(body)).await {
                Ok(reply) => return Ok(reply),
                Err(failed) => failed,
            };
            let pause = match (failed.retry, pauses.next()) {
                (Retry::Soon, Some(usual)) => usual,
                (Retry::After(asked), Some(_)) if asked <= MAX_PAUSE => asked,
                _ => return Err(failed.error),
            };
            tokio::time::sleep(pause).await;
        }
    }

    /// Asks once for something beside the server's own address.
    pub async fn get(&self, relative: &str) -> Option<Value> {
        self.send(self.url.join(relative).ok()?, None).await.ok()
    }

    async fn send(&self, url: Url, body: Option<&Value>) -> Result<Value, FailedRequest> {
        let client = self.client.get_or_try_init(|| async { self.build_client() }).await;
        let client = client.map_err(|error| never(self.unreachable(&format!("{error:#}"))))?;
        let mut request = match body {
            Some(body) => client.request(Method::POST, url).json(body),
            None => client.get(url),
        };
        if let Some(key) = &self.key {
            request = (self.kind.sign)(request, key);
        }
        let response = request.send().await.map_err(|error| self.broken(error))?;
        let (status, retry) = (response.status(), asked_retry(response.headers()));
        self.interpret(status, retry, &self.read_bounded(response).await?)
    }

    async fn read_bounded(&self, mut response: Response) -> Result<Vec<u8>, FailedRequest> {
        let mut reply = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.broken(error))? {
            reply.extend_from_slice(&chunk);
            if reply.len() > MAX_REPLY_BYTES {
                let reason = format!("it is over {MAX_REPLY_BYTES} bytes");
                return Err(never(ModelError::Malformed(reason)));
            }
        }
        Ok(reply)
    }

    fn interpret(
        &self,
        status: StatusCode,
        retry: Retry,
        bytes: &[u8],
    ) -> Result<Value, FailedRequest> {
        let text = String::from_utf8_lossy(bytes);
        let reply: Value = serde_json::from_str(&text).unwrap_or_else(|_| text.as_ref().into());
        // Gemini puts an error in a list. OpenRouter reports one with status 200 once the model has
        // begun, at the top or in the choice, and gives its status as its code.
        let places = ["/error", "/0/error", "/choices/0/error"].map(|path| reply.pointer(path));
        let error = places.into_iter().flatten().find(|it| it.is_object() || it.is_string());
        let (status, error) = match error {
            None if status.is_success() => return Ok(reply),
            Some(error) if status.is_success() => {
                let code = error["code"].as_u64().and_then(|code| code.try_into().ok());
                (code.filter(|&code| code >= 400).unwrap_or(400), error)
            }
            _ => (status.as_u16(), error.unwrap_or(&reply)),
        };
        let words = [error, &error["message"], &error["detail"], &error["metadata"]["raw"]];
        let mut said = words.into_iter().filter_map(Value::as_str).join(": ");
        if let Some(key) = &self.key {
            said = said.replace(key, "[key]");
        }
        let message = format!("status {status}, {said}");
        let refusal = Refusal {
            status: Some(status),
            message: message.trim_end_matches([',', ' ']),
            codes: &format!("{} {} {}", error["code"], error["type"], error["details"]),
        };
        Err(match (refusal.into_error(self.kind.key_advice), retry) {
            // A server that asks for a long wait has a quota that is used up.
            (
                ModelError::Busy(reason) | ModelError::UsageLimit { reason, .. },
                Retry::After(wait),
            ) if wait > MAX_PAUSE && status == 429 => never(ModelError::UsageLimit {
                reason,
                until: Utc::now() + wait.min(LONGEST_LIMIT),
            }),
            (error @ ModelError::Busy(_), retry) => FailedRequest { error, retry },
            (error @ ModelError::Failed(_), retry) if matches!(status, 408 | 500..) => {
                FailedRequest { error, retry }
            }
            (error, _) => never(error),
        })
    }

    /// Explains a request that got no whole reply.
    fn broken(&self, error: reqwest::Error) -> FailedRequest {
        let error = error.without_url();
        let causes = iter::successors(Some(&error as &dyn Error), |&cause| cause.source());
        let reason = quoted(&causes.last().unwrap_or(&error).to_string());
        if error.is_connect() || error.is_builder() {
            return never(self.unreachable(&reason));
        }
        FailedRequest { error: ModelError::Failed(reason), retry: Retry::Soon }
    }

    fn unreachable(&self, cause: &dyn std::fmt::Display) -> ModelError {
        let reason = format!("{}, {}", origin(&self.url), quoted(&cause.to_string()));
        ModelError::Unreachable { reason, setting: self.kind.setting }
    }

    fn build_client(&self) -> anyhow::Result<Client> {
        let Network { proxy, no_proxy, certificate_files } = &self.network;
        let mut builder = Client::builder()
            .user_agent(format!("stillroom/{}", stillroom::VERSION))
            .connect_timeout(CONNECT_TIMEOUT)
            // The user's dialogue goes to the address that they named, and to no other.
            .redirect(redirect::Policy::none());
        let inherits_proxy = HTTPS_PROXY.iter().chain(&HTTP_PROXY).any(|it| env::var(it).is_ok());
        builder = match proxy {
            _ if is_loopback(&self.url) => builder.no_proxy(),
            Some(proxy) => {
                let exceptions = no_proxy.as_deref().and_then(NoProxy::from_string);
                builder.proxy(Proxy::all(proxy)?.no_proxy(exceptions))
            }
            None if inherits_proxy => builder.no_proxy(),
            // This leaves the proxy in the system's own settings, as on macOS.
            None => builder,
        };
        if self.url.scheme() == "http" && is_loopback(&self.url) {
            // A local model must work on a machine that has no certificate store.
            return Ok(builder.tls_certs_only([]).build()?);
        }
        for file in certificate_files {
            let pem = fs::read(file).map_err(|it| anyhow::anyhow!("cannot read {file}: {it}"))?;
            builder = builder.tls_certs_merge(Certificate::from_pem_bundle(&pem)?);
        }
        Ok(builder.build()?)
    }
}

pub fn parse_url(address: &str) -> Option<Url> {
    Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// A server's name for messages. Any other part of its URL could hold a key.
pub fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

fn never(error: ModelError) -> FailedRequest {
    FailedRequest { error, retry: Retry::Never }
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

    fn failure(status: u16, retry: Retry, error: &Value) -> FailedRequest {
        let url = parse_url("https://models.example/v1?key=hunter2").unwrap();
        let kind = ServerKind { setting: "URL", key_advice: "", sign: |request, _| request };
        let server = Server::new(url, Some("hunter2"), kind, &JobVariables::default());
        let reply = json!({ "error": error }).to_string();
        server.interpret(status.try_into().unwrap(), retry, reply.as_bytes()).err().unwrap()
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
        for status in [200, 400, 401, 404, 429, 500] {
            let failed = failure(status, Retry::Soon, &json!({ "message": "bad hunter2" }));
            assert!(failed.error.to_string().contains("bad [key]"), "{}", failed.error);
        }
    }

    #[test]
    fn a_rate_limit_is_retried_unless_it_is_long_or_the_account_is_empty() {
        let after = |seconds| Retry::After(Duration::from_secs(seconds));
        assert!(matches!(failure(429, after(20), &json!("slow down")).retry, Retry::After(_)));
        for spent in [
            failure(429, after(u64::MAX), &json!("slow down")),
            failure(429, Retry::Soon, &json!({ "code": "insufficient_quota" })),
        ] {
            assert!(matches!(
                (spent.retry, spent.error),
                (Retry::Never, ModelError::UsageLimit { .. })
            ));
        }
    }
}
