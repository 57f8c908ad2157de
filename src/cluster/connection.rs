//! One HTTP request to the API server, with a deadline.

use std::cell::{Cell, RefCell};
use std::error::Error;
use std::path::Path;
use std::rc::Rc;
use std::sync::LazyLock;
use std::time::Duration;

use bytes::Bytes;
use http::{Method, Request, Response, header};
use kube::client::Body;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

use super::decode::decode;
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::json::encode;

/// A metric's labels.
pub type Labels = Vec<(&'static str, String)>;

/// Counts requests by status code, host and method. The operator exports it.
pub static REQUESTS: LazyLock<Family<Labels, Counter>> = LazyLock::new(Family::default);

const READ_TIMEOUT: Duration = Duration::from_secs(15);
/// An admission webhook may take 30 s.
const WRITE_TIMEOUT: Duration = Duration::from_secs(35);

#[derive(Debug, thiserror::Error)]
#[error(
    "cannot connect to a cluster: {0}\n  help: pass --kubeconfig, set KUBECONFIG, or try `yopctl dev` for a local one"
)]
pub struct ConnectError(String);

pub struct Connection {
    config: Config,
    client: RefCell<Client>,

    /// No request starts before this.
    quiet_until: Cell<Instant>,
    /// Requests in a row that failed for a cause that may pass.
    failures: Cell<u32>,
    /// Under leader election: no write may be under way after this.
    fence: Cell<Option<Instant>>,
    reconnected: Notify,
}

impl Connection {
    /// Finds the cluster as kubectl does, or else as a pod does.
    pub(super) async fn new(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<Rc<Self>, ConnectError> {
        let failed = |error: &dyn Error| ConnectError(chain(error));
        let options = KubeConfigOptions { context: context.map(str::to_owned), ..Default::default() };
        let asked_for = kubeconfig.is_some()
            || context.is_some()
            || std::env::var_os("KUBECONFIG").is_some_and(|path| !path.is_empty());
        let mut config = match kubeconfig.map_or_else(Kubeconfig::read, Kubeconfig::read_from) {
            Ok(file) => Config::from_custom_kubeconfig(file, &options).await.map_err(|error| failed(&error))?,
            Err(error) if asked_for => return Err(failed(&error)),
            Err(error) => Config::incluster().map_err(|_| failed(&error))?,
        };
        // The queue does the retrying, without holding a worker.
        config.default_retry = false;
        config
            .headers
            .push((header::USER_AGENT, header::HeaderValue::from_static(concat!("yop/", env!("CARGO_PKG_VERSION")))));
        if is_loopback(&config.cluster_url.to_string()) && !asks_for_proxy(&config) {
            config.proxy_url = None;
        }
        Ok(Rc::new(Self {
            client: RefCell::new(Client::try_from(config.clone()).map_err(|error| failed(&error))?),
            config,

            quiet_until: Cell::new(Instant::now()),
            failures: Cell::new(0),
            fence: Cell::new(None),
            reconnected: Notify::new(),
        }))
    }

    /// The namespace of the kubeconfig's context, or of the pod.
    pub fn default_namespace(&self) -> &str {
        &self.config.default_namespace
    }

    pub fn url(&self) -> String {
        self.config.cluster_url.to_string()
    }

    /// Allows writes until this time and no longer.
    pub fn set_fence(&self, until: Instant) {
        self.fence.set(Some(until));
    }

    /// Resolves once the fence has passed, which is never if there is none.
    pub async fn fenced(&self) {
        while let Some(until) = self.fence.get() {
            if until <= Instant::now() {
                return;
            }
            sleep_until(until).await;
        }
        std::future::pending().await
    }

    /// Gives up the idle connections. If one has gone silent, the others most likely have too.
    pub(super) fn reconnect(&self) {
        if let Ok(client) = Client::try_from(self.config.clone()) {
            self.client.replace(client);
        }
    }

    /// Like [`Self::reconnect`], and also fails the requests that are under way.
    pub(super) fn abandon_connections(&self) {
        self.reconnect();
        self.reconnected.notify_waiters();
    }

    pub async fn read(&self, path: &str) -> Result<Value, ApiError> {
        decode(&self.call(Request::get(path).body(Vec::new()).map_err(unsendable)?).await?)
    }

    pub async fn send(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        body: &impl Serialize,
    ) -> Result<Value, ApiError> {
        decode(&self.send_bytes(method, path, content_type, encode(body)).await?)
    }

    pub async fn send_bytes(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        body: Vec<u8>,
    ) -> Result<Bytes, ApiError> {
        let request = Request::builder().method(method).uri(path).header(header::CONTENT_TYPE, content_type);
        self.call(request.body(body).map_err(unsendable)?).await
    }

    /// A request that keeps to the server's wish for a pause, and to the fence.
    pub(super) async fn call(&self, request: Request<Vec<u8>>) -> Result<Bytes, ApiError> {
        self.pause().await;
        let writes = request.method() != Method::GET;
        tokio::select! {
            biased;
            () = self.fenced(), if writes => Err(ApiError::new(ApiErrorKind::Transient, "this replica is not the leader")),
            () = self.reconnected.notified() => Err(ApiError::new(ApiErrorKind::Transient, "the connection went silent")),
            result = self.call_within(request, if writes { WRITE_TIMEOUT } else { READ_TIMEOUT }) => result,
        }
    }

    /// A request that waits for nothing else. The Lease is kept with this.
    pub async fn call_within(&self, request: Request<Vec<u8>>, limit: Duration) -> Result<Bytes, ApiError> {
        let exchange = async {
            self.open(request).await?.into_body().collect_bytes().await.map_err(|error| self.unreachable(&error))
        };
        tokio::time::timeout(limit, exchange).await.unwrap_or_else(|_| {
            self.reconnect();
            Err(ApiError::new(ApiErrorKind::Transient, format!("the API server did not answer within {limit:?}")))
        })
    }

    pub(super) async fn pause(&self) {
        if self.quiet_until.get() > Instant::now() {
            sleep_until(self.quiet_until.get()).await;
        }
    }

    /// Sends a request and returns a successful response, whose body is still to be read.
    pub(super) async fn open(&self, request: Request<Vec<u8>>) -> Result<Response<Body>, ApiError> {
        let client = self.client.borrow().clone();
        let method = request.method().clone();
        let result = client.send(request.map(Body::from)).await;
        let code = result.as_ref().map_or("<error>".to_owned(), |response| response.status().as_str().to_owned());
        let host = self.config.cluster_url.authority().map(ToString::to_string).unwrap_or_default();
        REQUESTS.get_or_create(&vec![("code", code), ("host", host), ("method", method.to_string())]).inc();
        let response = result.map_err(|error| self.unreachable(&error))?;
        let code = response.status();
        if code.is_success() {
            self.failures.set(0);
            return Ok(response);
        }
        let asked =
            response.headers().get(header::RETRY_AFTER).and_then(|seconds| seconds.to_str().ok()?.parse::<u64>().ok());
        let body = response.into_body().collect_bytes().await.unwrap_or_default();
        let status: Value =
            serde_json::from_slice(&body).unwrap_or_else(|_| json!({"message": String::from_utf8_lossy(&body).trim()}));
        let error = ApiError::from_status(code.as_u16(), &status);
        if let Some(seconds) = asked.filter(|_| code == http::StatusCode::TOO_MANY_REQUESTS) {
            self.quiet_for(Duration::from_secs(seconds.min(30)));
        } else if matches!(error.kind, ApiErrorKind::Transient | ApiErrorKind::FutureVersion) {
            // A new client reads the token again at once. The old one would go on for up to a minute.
            if code == http::StatusCode::UNAUTHORIZED {
                self.reconnect();
            }
            self.count_failure();
        }
        Err(error)
    }

    pub(super) fn unreachable(&self, error: &dyn Error) -> ApiError {
        self.count_failure();
        ApiError::new(
            ApiErrorKind::Transient,
            format!("cannot reach the API server at {}: {}", self.url(), innermost(error)),
        )
    }

    /// Each resource backs off by itself, but thousands of them together would still flood a server that is down.
    fn count_failure(&self) {
        self.failures.set(self.failures.get().saturating_add(1));
        self.quiet_for(Duration::from_millis(20) * self.failures.get().saturating_sub(20).min(50));
    }

    fn quiet_for(&self, time: Duration) {
        self.quiet_until.set(self.quiet_until.get().max(Instant::now() + time));
    }
}

/// Whether the proxy comes from the kubeconfig. As in kubectl, one from the environment does not apply to loopback.
fn asks_for_proxy(config: &Config) -> bool {
    let from_environment =
        ["HTTPS_PROXY", "https_proxy"].iter().filter_map(|name| std::env::var(name).ok()?.parse::<http::Uri>().ok());
    config.proxy_url.as_ref().is_some_and(|proxy| !from_environment.into_iter().any(|other| other == *proxy))
}

fn innermost(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), innermost)
}

fn chain(error: &dyn Error) -> String {
    let outer = error.to_string();
    let inner = innermost(error);
    if outer.contains(&inner) { outer } else { format!("{outer}: {inner}") }
}

pub(super) fn unsendable(error: http::Error) -> ApiError {
    ApiError::new(ApiErrorKind::Invalid, format!("cannot build the request: {error}"))
}

pub fn is_loopback(url: &str) -> bool {
    url.parse::<http::Uri>()
        .is_ok_and(|uri| uri.host().is_some_and(|host| ["127.0.0.1", "localhost", "[::1]"].contains(&host)))
}
