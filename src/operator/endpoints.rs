//! /healthz, /readyz and /metrics.

use std::convert::Infallible;
use std::rc::Rc;
use std::time::Duration;

use http::{Response, StatusCode, header};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;

use super::lifecycle::Operator;
use super::metrics::METRICS;
use crate::cluster::Task;

#[derive(Clone, Copy)]
pub enum Endpoints {
    /// /healthz and /readyz.
    Probes,
    Metrics,
}

/// Serves requests until the task is dropped.
pub fn serve_endpoints(
    operator: Rc<Operator>,
    listener: std::net::TcpListener,
    endpoints: Endpoints,
) -> std::io::Result<Task> {
    listener.set_nonblocking(true)?;
    let listener = TcpListener::from_std(listener)?;
    Ok(Task::spawn(async move {
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let operator = operator.clone();
            let service = service_fn(move |request| {
                std::future::ready(Ok::<_, Infallible>(answer(&operator, request.uri().path(), endpoints)))
            });
            let connection = http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service);
            tokio::task::spawn_local(tokio::time::timeout(Duration::from_secs(10), connection));
        }
    }))
}

fn answer(operator: &Operator, path: &str, endpoints: Endpoints) -> Response<String> {
    let verdict = |troubles: Vec<String>| match troubles.is_empty() {
        true => (StatusCode::OK, "ok\n".to_owned()),
        false => (StatusCode::SERVICE_UNAVAILABLE, troubles.join("\n") + "\n"),
    };
    let (code, text) = match (path, endpoints) {
        ("/metrics", Endpoints::Metrics) => {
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
