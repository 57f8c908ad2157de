//! One HTTP request to the API server, with a deadline.

use std::cell::{Cell, RefCell};
use std::error::Error;
use std::path::Path;
use std::rc::Rc;
use std::sync::LazyLock;
use std::time::Duration;

use bytes::Bytes;
use futures::FutureExt;
use http::{Method, Request, Response, header};
use http_body_util::BodyExt;
use kube::client::Body;
use kube::{Client, Config};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, sleep_until};
use tower::BoxError;

use super::client::{Credentials, Protocol, find_config};
use super::decode::decode;
use super::quiet::{Quiet, WHOLE_SERVER, resource_of};
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::json::encode;

/// A metric's labels.
pub type Labels = Vec<(&'static str, String)>;

/// Counts requests by status code, host and method. The operator exports it.
pub static REQUESTS: LazyLock<Family<Labels, Counter>> = LazyLock::new(Family::default);

/// The server itself gives up on a request after 60 s, and a large list may take most of that.
const LIST_TIMEOUT: Duration = Duration::from_secs(65);
/// An admission or a conversion webhook may take 30 s.
const TIMEOUT: Duration = Duration::from_secs(35);
/// A request that would have to wait longer than this fails at once, so that it holds no worker.
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// So many watches have a connection each, which costs the server least.
const PLAIN_WATCHES: usize = 32;
/// Further watches share connections through HTTP/2, with this many on each. Every server allows 100.
const SHARED_WATCHES: usize = 96;

#[derive(Debug, thiserror::Error)]
#[error(
    "cannot connect to a cluster: {0}\n  help: pass --kubeconfig, set KUBECONFIG, or try `yopctl dev` for a local one"
)]
pub struct ConnectError(String);

pub struct Connection {
    config: Config,
    client: RefCell<Client>,
    /// Each running watch holds a clone of one of these, so their reference counts say how full they are.
    watch_clients: RefCell<Vec<Rc<Client>>>,
    credentials: RefCell<Credentials>,
    renewal: RefCell<Option<JoinHandle<Result<Credentials, BoxError>>>>,
    quiet: Quiet,
    /// Under leader election: no write may be under way after this.
    fence: Cell<Option<Instant>>,
}

impl Connection {
    /// Finds the cluster as kubectl does, or else as a pod does.
    pub(super) async fn new(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<Rc<Self>, ConnectError> {
        let config = find_config(kubeconfig, context).await.map_err(|error| ConnectError(chain(&error)))?;
        let credentials = Credentials::load(config.clone()).await.map_err(|error| ConnectError(chain(&*error)))?;
        Ok(Rc::new(Self {
            config,
            client: RefCell::new(credentials.client(Protocol::Http1)),
            watch_clients: RefCell::default(),
            credentials: RefCell::new(credentials),
            renewal: RefCell::default(),
            quiet: Quiet::default(),
            fence: Cell::new(None),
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

    /// Gives up the idle connections. If one has gone silent, the others most likely have too. Requests that are under
    /// way have their own deadlines.
    pub(super) fn drop_idle_connections(&self) {
        self.client.replace(self.credentials.borrow().client(Protocol::Http1));
        self.watch_clients.take();
    }

    /// Starts to read the token again, or to run the exec plugin, unless that is under way. No request waits for it.
    fn renew_credentials(&self) {
        let mut renewal = self.renewal.borrow_mut();
        renewal.get_or_insert_with(|| tokio::task::spawn_local(Credentials::load(self.config.clone())));
    }

    fn take_renewed_credentials(&self) {
        let finished = self.renewal.borrow_mut().take_if(|task| task.is_finished());
        if let Some(Ok(Ok(credentials))) = finished.and_then(|task| tokio::task::unconstrained(task).now_or_never()) {
            self.credentials.replace(credentials);
            self.drop_idle_connections();
        }
    }

    pub async fn read(&self, path: &str) -> Result<Value, ApiError> {
        decode(self.call(Request::get(path).body(Vec::new()).map_err(unsendable)?).await?)
    }

    pub async fn send(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        body: &impl Serialize,
    ) -> Result<Value, ApiError> {
        decode(self.send_bytes(method, path, content_type, encode(body)).await?)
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
        self.pause_briefly(&request).await?;
        let writes = request.method() != Method::GET;
        tokio::select! {
            biased;
            () = self.fenced(), if writes => Err(ApiError::new(ApiErrorKind::Transient, "this replica is not the leader")),
            result = self.call_within(request, TIMEOUT) => result,
        }
    }

    /// A request that waits for nothing else. The Lease is kept with this.
    pub async fn call_within(&self, request: Request<Vec<u8>>, limit: Duration) -> Result<Bytes, ApiError> {
        let exchange = async {
            self.open(request).await?.into_body().collect_bytes().await.map_err(|error| self.unreachable(&error))
        };
        self.within(limit, exchange).await
    }

    /// A list, whose answer is handed over piece by piece.
    pub(super) async fn stream(
        &self,
        request: Request<Vec<u8>>,
        mut each: impl FnMut(&[u8]) -> Result<(), ApiError>,
    ) -> Result<(), ApiError> {
        self.pause_briefly(&request).await?;
        let exchange = async {
            let mut body = self.open(request).await?.into_body();
            while let Some(frame) = body.frame().await {
                frame.map_err(|error| self.unreachable(&error))?.data_ref().map_or(Ok(()), |data| each(data))?;
            }
            Ok(())
        };
        self.within(LIST_TIMEOUT, exchange).await
    }

    async fn within<T>(
        &self,
        limit: Duration,
        exchange: impl Future<Output = Result<T, ApiError>>,
    ) -> Result<T, ApiError> {
        tokio::time::timeout(limit, exchange).await.unwrap_or_else(|_| {
            self.drop_idle_connections();
            Err(ApiError::new(ApiErrorKind::Transient, format!("the API server did not answer within {limit:?}")))
        })
    }

    async fn pause_briefly(&self, request: &Request<Vec<u8>>) -> Result<(), ApiError> {
        if self.quiet.time_left(&resource_of(request.uri().path())) > LONGEST_PAUSE {
            let message = "the API server has asked for a pause in requests for this kind";
            return Err(ApiError::new(ApiErrorKind::Transient, message));
        }
        self.pause(request).await;
        Ok(())
    }

    /// Waits for as long as the server has asked, for the resource that a request is about.
    pub(super) async fn pause(&self, request: &Request<Vec<u8>>) {
        let wait = self.quiet.time_left(&resource_of(request.uri().path()));
        if !wait.is_zero() {
            sleep(wait).await;
        }
    }

    /// The client for one watch request, which must hold it until it ends.
    pub(super) fn watch_client(&self) -> Rc<Client> {
        self.take_renewed_credentials();
        let mut clients = self.watch_clients.borrow_mut();
        let most_watches = std::iter::once(PLAIN_WATCHES).chain(std::iter::repeat(SHARED_WATCHES));
        if let Some((client, _)) =
            clients.iter().zip(most_watches).find(|(client, most)| Rc::strong_count(client) <= *most)
        {
            return client.clone();
        }
        let client = Rc::new(match clients.is_empty() {
            true => self.client.borrow().clone(),
            false => self.credentials.borrow().client(Protocol::Http2IfOffered),
        });
        clients.push(client.clone());
        client
    }

    async fn open(&self, request: Request<Vec<u8>>) -> Result<Response<Body>, ApiError> {
        self.take_renewed_credentials();
        let client = self.client.borrow().clone();
        self.open_with(&client, request).await
    }

    /// Sends a request and returns a successful response, whose body is still to be read.
    pub(super) async fn open_with(
        &self,
        client: &Client,
        request: Request<Vec<u8>>,
    ) -> Result<Response<Body>, ApiError> {
        let resource = resource_of(request.uri().path());
        let method = request.method().clone();
        let result = client.send(request.map(Body::from)).await;
        let code = result.as_ref().map_or("<error>".to_owned(), |response| response.status().as_str().to_owned());
        let host = self.config.cluster_url.authority().map(ToString::to_string).unwrap_or_default();
        REQUESTS.get_or_create(&vec![("code", code), ("host", host), ("method", method.to_string())]).inc();
        let response = result.map_err(|error| self.unreachable(&error))?;
        let code = response.status();
        if code.is_success() {
            self.quiet.succeeded(&resource);
            return Ok(response);
        }
        let asked =
            response.headers().get(header::RETRY_AFTER).and_then(|seconds| seconds.to_str().ok()?.parse::<u64>().ok());
        let body = response.into_body().collect_bytes().await.unwrap_or_default();
        let status: Value =
            serde_json::from_slice(&body).unwrap_or_else(|_| json!({"message": String::from_utf8_lossy(&body).trim()}));
        let error = ApiError::from_status(code.as_u16(), &status);
        if let Some(seconds) = asked.filter(|_| code == http::StatusCode::TOO_MANY_REQUESTS) {
            self.quiet.failed(&resource, Some(Duration::from_secs(seconds.min(30))));
        } else if matches!(error.kind, ApiErrorKind::Transient | ApiErrorKind::FutureVersion) {
            if code == http::StatusCode::UNAUTHORIZED {
                self.renew_credentials();
            }
            self.quiet.failed(&resource, None);
        }
        Err(error)
    }

    pub(super) fn unreachable(&self, error: &dyn Error) -> ApiError {
        self.quiet.failed(WHOLE_SERVER, None);
        ApiError::new(
            ApiErrorKind::Transient,
            format!("cannot reach the API server at {}: {}", self.url(), innermost(error)),
        )
    }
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
    ApiError::new(ApiErrorKind::Malformed, format!("cannot build the request: {error}"))
}
