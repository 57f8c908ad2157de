//! From a kubeconfig to an HTTP client.
//!
//! kube's own builder runs an exec plugin three times for each client, on the calling thread. Here the credentials are
//! made once, off the event loop, and outlast any number of connection pools.

use std::error::Error;
use std::path::Path;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::{HeaderValue, Uri};
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connect, HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::middleware::{AuthLayer, ExtraHeadersLayer};
use kube::client::{Body, ConfigExt};
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use kube::{Client, Config};
use percent_encoding::percent_decode_str;
use rustls::pki_types::ServerName;
use tower::{BoxError, Layer, ServiceBuilder, ServiceExt};

use super::verifier::SelfSignedToo;

/// Finds the cluster as kubectl does, or else as a pod does.
pub async fn find_config(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<Config, KubeconfigError> {
    let options = KubeConfigOptions { context: context.map(str::to_owned), ..Default::default() };
    let listed = std::env::var_os("KUBECONFIG").unwrap_or_default();
    let is_asked_for = kubeconfig.is_some() || context.is_some() || !listed.is_empty();
    let existing = Vec::from_iter(std::env::split_paths(&listed).filter(|path| path.exists()));
    let file = match kubeconfig {
        Some(path) => Kubeconfig::read_from(path),
        None if existing.is_empty() => Kubeconfig::read(),
        None => existing.iter().try_fold(Kubeconfig::default(), |all, path| all.merge(Kubeconfig::read_from(path)?)),
    };
    let mut config = match file {
        Ok(file) => Config::from_custom_kubeconfig(file, &options).await?,
        Err(error) if is_asked_for => return Err(error),
        Err(error) => Config::incluster().map_err(|_| error)?,
    };
    let agent = HeaderValue::from_static(concat!("yop/", env!("CARGO_PKG_VERSION")));
    config.headers.push((http::header::USER_AGENT, agent));
    if is_loopback(&config.cluster_url.to_string()) && !asks_for_proxy(&config) {
        config.proxy_url = None;
    }
    Ok(config)
}

/// Whether the proxy comes from the kubeconfig. As in kubectl, one from the environment does not apply to loopback.
fn asks_for_proxy(config: &Config) -> bool {
    let from_environment =
        ["HTTPS_PROXY", "https_proxy"].iter().filter_map(|name| std::env::var(name).ok()?.parse::<Uri>().ok());
    config.proxy_url.as_ref().is_some_and(|proxy| !from_environment.into_iter().any(|other| other == *proxy))
}

pub fn is_loopback(url: &str) -> bool {
    url.parse::<Uri>()
        .is_ok_and(|uri| uri.host().is_some_and(|host| ["127.0.0.1", "localhost", "[::1]"].contains(&host)))
}

#[derive(Clone, Copy)]
pub enum Protocol {
    /// A connection for each request that is under way.
    Http1,
    Http2IfOffered,
}

/// All that a client needs, apart from its connections.
pub struct Credentials {
    config: Config,
    auth: Option<AuthLayer>,
    headers: ExtraHeadersLayer,
    tls: rustls::ClientConfig,
    server_name: Option<ServerName<'static>>,
}

impl Credentials {
    /// Reads the token, or runs the exec plugin, on another thread.
    pub async fn load(config: Config) -> Result<Self, Box<dyn Error + Send + Sync>> {
        tokio::task::spawn_blocking(move || Self::load_here(config)).await?
    }

    fn load_here(mut config: Config) -> Result<Self, BoxError> {
        if let Some(proxy) = &config.proxy_url
            && !matches!(proxy.scheme_str(), Some("http" | "https" | "socks5" | "socks5h"))
        {
            return Err("a proxy's URL must start with http, https or socks5".into());
        }
        let auth = config.auth_layer()?;
        // A plugin that has given a token need not be asked for a certificate too.
        config.auth_info.exec.take_if(|_| auth.is_some());
        let mut tls = config.rustls_client_config()?;
        if let Some(roots) =
            config.root_cert.as_ref().filter(|_| !config.accept_invalid_certs && config.root_cert_file.is_none())
        {
            let verifier = SelfSignedToo::new(roots, tls.crypto_provider().clone())?;
            tls.dangerous().set_certificate_verifier(Arc::new(verifier));
        }
        let server_name = config.tls_server_name.clone().map(ServerName::try_from).transpose()?;
        Ok(Self { headers: config.extra_headers_layer()?, config, auth, tls, server_name })
    }

    /// A client with no connection open yet.
    pub fn client(&self, protocol: Protocol) -> Client {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        let Some(proxy) = self.config.proxy_url.clone() else { return self.over(self.secured(protocol, tcp)) };
        let login = proxy.authority().and_then(|authority| authority.as_str().rsplit_once('@')).map(|(login, _)| {
            let (user, password) = login.split_once(':').unwrap_or((login, ""));
            [user, password].map(|part| percent_decode_str(part).decode_utf8_lossy().into_owned())
        });
        if proxy.scheme_str().is_some_and(|scheme| scheme.starts_with("socks")) {
            let socks = SocksV5::new(proxy, tcp);
            return self.over(self.secured(
                protocol,
                match login {
                    Some([user, password]) => socks.with_auth(user, password),
                    None => socks,
                },
            ));
        }
        let to_proxy = HttpsConnectorBuilder::new().with_tls_config(self.tls.clone()).https_or_http().enable_http1();
        let tunnel = Tunnel::new(proxy, to_proxy.wrap_connector(tcp));
        let header = login.and_then(|login| format!("Basic {}", BASE64_STANDARD.encode(login.join(":"))).parse().ok());
        self.over(self.secured(
            protocol,
            match header {
                Some(header) => tunnel.with_auth(header),
                None => tunnel,
            },
        ))
    }

    fn secured<C>(&self, protocol: Protocol, connector: C) -> HttpsConnector<C> {
        let mut builder = HttpsConnectorBuilder::new().with_tls_config(self.tls.clone()).https_or_http();
        if let Some(name) = &self.server_name {
            builder = builder.with_server_name_resolver(FixedServerNameResolver::new(name.clone()));
        }
        match protocol {
            Protocol::Http1 => builder.enable_http1().wrap_connector(connector),
            Protocol::Http2IfOffered => builder.enable_all_versions().wrap_connector(connector),
        }
    }

    fn over(&self, connector: impl Connect + Clone + Send + Sync + 'static) -> Client {
        let mut builder = hyper_util::client::legacy::Client::builder(TokioExecutor::new());
        // This bounds what a connection holds of answers that are not read yet.
        builder.http2_initial_connection_window_size(1 << 20);
        let http = builder.pool_timer(TokioTimer::new()).build::<_, Body>(connector).map_err(BoxError::from);
        let service =
            ServiceBuilder::new().layer(self.config.base_uri_layer()).layer(self.headers.clone()).service(http);
        match &self.auth {
            Some(auth) => Client::new(auth.layer(service), &self.config.default_namespace),
            None => Client::new(service, &self.config.default_namespace),
        }
    }
}

/// The cryptography for every use of TLS.
#[allow(deprecated, reason = "ring is what kube uses, and two providers would make its choice ambiguous")]
pub fn tls_provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}
