//! The blocking HTTP client for what is not Kubernetes: downloads and image registries.

use std::time::Duration;

use ureq::tls::{RootCerts, TlsConfig};

use crate::cluster::is_loopback;

/// A client for this URL. It trusts the system's certificates, and treats no status code as an error.
pub fn agent(url: &str) -> ureq::Agent {
    let config = configure(RootCerts::PlatformVerifier)
        .proxy(ureq::Proxy::try_from_env().filter(|_| !is_loopback(url)))
        .timeout_connect(Some(Duration::from_secs(30)))
        .timeout_recv_response(Some(Duration::from_secs(300)))
        .timeout_recv_body(Some(Duration::from_hours(1)));
    config.build().into()
}

pub fn configure(roots: RootCerts) -> ureq::config::ConfigBuilder<ureq::typestate::AgentScope> {
    // An error means that it is installed already.
    let _ = crate::cluster::tls_provider().install_default();
    ureq::Agent::config_builder().http_status_as_error(false).tls_config(TlsConfig::builder().root_certs(roots).build())
}
