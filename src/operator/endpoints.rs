//! /healthz, /readyz and /metrics.

use std::convert::Infallible;
use std::rc::Rc;
use std::time::Duration;

use http::Request;
use http::{Response, StatusCode, header};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;

use super::lifecycle::Operator;
use super::metrics::METRICS;
use super::protection::{Protection, Tls, authorize};
use crate::cluster::Task;

#[derive(Clone, Copy)]
pub enum Endpoints {
    /// /healthz and /readyz.
    Probes,
    Metrics(Protection),
}

/// Serves requests until the task is dropped.
pub fn serve_endpoints(
    operator: Rc<Operator>,
    listener: std::net::TcpListener,
    endpoints: Endpoints,
) -> std::io::Result<Task> {
    listener.set_nonblocking(true)?;
    let listener = TcpListener::from_std(listener)?;
    let is_secure = matches!(endpoints, Endpoints::Metrics(Protection::Tls | Protection::TlsAndRbac));
    let tls = is_secure.then(Tls::new).transpose().map_err(std::io::Error::other)?;
    Ok(Task::spawn(async move {
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let acceptor = tls.as_ref().map(Tls::acceptor);
            let operator = operator.clone();
            let connection = async move {
                match acceptor {
                    None => serve(&operator, stream, endpoints).await,
                    Some(Ok(acceptor)) => {
                        if let Ok(stream) = acceptor.accept(stream).await {
                            serve(&operator, stream, endpoints).await;
                        }
                    }
                    Some(Err(error)) => tracing::warn!("{error}"),
                }
            };
            tokio::task::spawn_local(tokio::time::timeout(Duration::from_secs(10), connection));
        }
    }))
}

async fn serve(operator: &Operator, stream: impl AsyncRead + AsyncWrite + Unpin, endpoints: Endpoints) {
    let service = service_fn(|request| async move { Ok::<_, Infallible>(answer(operator, request, endpoints).await) });
    // A client that goes away is no concern of the operator's.
    let _ = http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service).await;
}

async fn answer(operator: &Operator, request: Request<Incoming>, endpoints: Endpoints) -> Response<String> {
    let path = request.uri().path();
    let refusal = match endpoints {
        Endpoints::Metrics(Protection::TlsAndRbac) => authorize(&operator.cluster, request.headers(), path).await.err(),
        _ => None,
    };
    let verdict = |troubles: Vec<String>| match troubles.is_empty() {
        true => (StatusCode::OK, "ok\n".to_owned()),
        false => (StatusCode::SERVICE_UNAVAILABLE, troubles.join("\n") + "\n"),
    };
    let (code, text) = match (path, endpoints) {
        _ if let Some(code) = refusal => (code, format!("{code}\n")),
        ("/metrics", Endpoints::Metrics(_)) => {
            operator.measure();
            (StatusCode::OK, METRICS.encode())
        }
        ("/healthz", Endpoints::Probes) => {
            verdict(Vec::from_iter(operator.is_stuck().then(|| "a watch is stuck".to_owned())))
        }
        ("/readyz", Endpoints::Probes) => verdict(operator.troubles()),
        _ => (StatusCode::NOT_FOUND, "not found\n".to_owned()),
    };
    let mut response = Response::new(text);
    *response.status_mut() = code;
    response
        .headers_mut()
        .insert(header::CONTENT_TYPE, header::HeaderValue::from_static("text/plain; version=0.0.4; charset=utf-8"));
    response
}
