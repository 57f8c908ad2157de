//! TLS for /metrics, and the check of who asks for them.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use http::{HeaderMap, Request, StatusCode, header};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::{Value, json};
use tokio_rustls::TlsAcceptor;

use crate::cluster::{Cluster, tls_provider};
use crate::model::json::encode;

/// Where the Helm operator looks for a certificate, below the folder for temporary files.
const CERTIFICATE_FOLDER: &str = "k8s-metrics-server/serving-certs";
const REVIEW_TIMEOUT: Duration = Duration::from_secs(8);

#[derive(Clone, Copy, PartialEq)]
pub enum Protection {
    None,
    Tls,
    TlsAndRbac,
}

pub(super) struct Tls {
    self_signed: TlsAcceptor,
}

impl Tls {
    pub fn new() -> Result<Self, Box<dyn Error + Send + Sync>> {
        let made = rcgen::generate_simple_self_signed(["localhost".to_owned(), "127.0.0.1".to_owned()])?;
        let tls = Self { self_signed: acceptor(vec![made.cert.der().clone()], made.signing_key.into())? };
        tls.acceptor().map(|_| tls)
    }

    /// A certificate that is mounted is read for each connection, as it may have been renewed.
    pub fn acceptor(&self) -> Result<TlsAcceptor, Box<dyn Error + Send + Sync>> {
        let folder = std::env::temp_dir().join(CERTIFICATE_FOLDER);
        if !folder.join("tls.crt").exists() {
            return Ok(self.self_signed.clone());
        }
        let read = || {
            let chain = CertificateDer::pem_file_iter(folder.join("tls.crt"))?.collect::<Result<_, _>>()?;
            acceptor(chain, PrivateKeyDer::from_pem_file(folder.join("tls.key"))?)
        };
        read().map_err(|error| format!("cannot use tls.crt and tls.key in {}: {error}", folder.display()).into())
    }
}

fn acceptor(
    chain: Vec<CertificateDer<'static>>,
    key: PrivateKeyDer<'static>,
) -> Result<TlsAcceptor, Box<dyn Error + Send + Sync>> {
    let config = ServerConfig::builder_with_provider(tls_provider().into()).with_safe_default_protocol_versions()?;
    let config = config.with_no_client_auth().with_single_cert(chain, key)?;
    Ok(Arc::new(config).into())
}

/// Asks the API server whose token this is, and whether they may get `path`. The error is the answer to give them.
pub(super) async fn authorize(cluster: &Cluster, headers: &HeaderMap, path: &str) -> Result<(), StatusCode> {
    let credentials = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let token = credentials.filter(|(scheme, token)| scheme.eq_ignore_ascii_case("bearer") && !token.is_empty());
    let (_, token) = token.ok_or(StatusCode::UNAUTHORIZED)?;
    let identity = review(cluster, "authentication.k8s.io/v1/tokenreviews", json!({"token": token})).await?;
    if identity["authenticated"] != true {
        return Err(StatusCode::UNAUTHORIZED);
    }
    let user = &identity["user"];
    let question = json!({
        "user": user["username"], "uid": user["uid"], "groups": user["groups"], "extra": user["extra"],
        "nonResourceAttributes": {"verb": "get", "path": path},
    });
    let verdict = review(cluster, "authorization.k8s.io/v1/subjectaccessreviews", question).await?;
    if verdict["allowed"] == true { Ok(()) } else { Err(StatusCode::FORBIDDEN) }
}

/// Returns the review's status. A review changes nothing, so a standby makes it too.
async fn review(cluster: &Cluster, resource: &str, spec: Value) -> Result<Value, StatusCode> {
    let ask = async || -> Result<Value, Box<dyn Error>> {
        let request = Request::post(format!("/apis/{resource}")).header(header::CONTENT_TYPE, "application/json");
        let answer =
            cluster.connection.call_within(request.body(encode(&json!({"spec": spec})))?, REVIEW_TIMEOUT).await?;
        Ok(serde_json::from_slice::<Value>(&answer)?["status"].take())
    };
    ask().await.map_err(|error| {
        tracing::warn!("cannot check who asks for the metrics: {error}");
        StatusCode::INTERNAL_SERVER_ERROR
    })
}
