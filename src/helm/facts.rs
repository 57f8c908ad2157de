//! All that a chart learns from outside itself and its values. The same facts give the same rendering.

use data_encoding::BASE64;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::go::Version;
use crate::model::kinds;

/// What stands for a random value in a preview.
const PLACEHOLDER: &str = "PLACEHOLDER";

/// The API groups that Helm 3.18 assumes without a cluster, each with its versions, in Helm's order.
const OFFLINE_APIS: [(&str, &str); 22] = [
    ("admissionregistration.k8s.io", "v1 v1alpha1 v1beta1"),
    ("internal.apiserver.k8s.io", "v1alpha1"),
    ("apps", "v1 v1beta1 v1beta2"),
    ("authentication.k8s.io", "v1 v1alpha1 v1beta1"),
    ("authorization.k8s.io", "v1 v1beta1"),
    ("autoscaling", "v1 v2 v2beta1 v2beta2"),
    ("batch", "v1 v1beta1"),
    ("certificates.k8s.io", "v1 v1beta1 v1alpha1"),
    ("coordination.k8s.io", "v1alpha2 v1beta1 v1"),
    ("discovery.k8s.io", "v1 v1beta1"),
    ("events.k8s.io", "v1 v1beta1"),
    ("extensions", "v1beta1"),
    ("flowcontrol.apiserver.k8s.io", "v1 v1beta1 v1beta2 v1beta3"),
    ("networking.k8s.io", "v1 v1alpha1 v1beta1"),
    ("node.k8s.io", "v1 v1alpha1 v1beta1"),
    ("policy", "v1 v1beta1"),
    ("rbac.authorization.k8s.io", "v1 v1beta1 v1alpha1"),
    ("resource.k8s.io", "v1beta2 v1beta1 v1alpha3"),
    ("scheduling.k8s.io", "v1alpha1 v1beta1 v1"),
    ("storage.k8s.io", "v1beta1 v1 v1alpha1"),
    ("storagemigration.k8s.io", "v1alpha1"),
    ("apiextensions.k8s.io", "v1beta1 v1"),
];

/// The facts that are known before a chart runs.
#[derive(Clone, Copy)]
pub struct Situation<'a> {
    pub release: Release<'a>,
    pub capabilities: &'a Capabilities,
}

#[derive(Clone, Copy)]
pub struct Release<'a> {
    pub name: &'a str,
    pub namespace: &'a str,
}

/// What a cluster is and serves.
#[derive(Debug, Clone, PartialEq)]
pub struct Capabilities {
    /// Such as `v1.33.0`.
    pub kube_version: String,
    /// Each is `group/version` or `group/version/Kind`.
    pub api_versions: Vec<String>,
    /// The `group/version`s that a cluster has, but whose kinds it could not tell.
    pub undiscovered: Vec<String>,
    /// These were read from a cluster. The kinds in a chart's `crds/` then count too, as Helm installs those first.
    pub is_of_cluster: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is no version of Kubernetes; write one such as 1.33 or v1.33.2")]
pub struct InvalidVersion(String);

/// What `helm template` assumes.
impl Default for Capabilities {
    fn default() -> Self {
        let mut api_versions = vec!["v1".to_owned()];
        for (group, versions) in OFFLINE_APIS {
            api_versions.extend(versions.split(' ').map(|version| format!("{group}/{version}")));
        }
        Self { kube_version: "v1.33.0".to_owned(), api_versions, undiscovered: Vec::new(), is_of_cluster: false }
    }
}

impl Capabilities {
    /// What `helm template` assumes, given `--kube-version` and `--api-versions`.
    pub fn offline(kube_version: Option<&str>, more_apis: &[String]) -> Result<Self, InvalidVersion> {
        let mut capabilities = Self::default();
        capabilities.api_versions.extend_from_slice(more_apis);
        if let Some(text) = kube_version {
            let version = Version::parse(text).ok_or_else(|| InvalidVersion(text.to_owned()))?;
            capabilities.kube_version = format!("v{version}");
        }
        Ok(capabilities)
    }

    /// For `cluster.has` in a template. Without a cluster, the common kinds of Kubernetes itself count as served.
    pub fn has(&self, api: &str) -> Result<bool, String> {
        let (version, kind) = api.rsplit_once('/').unwrap_or_default();
        if self.undiscovered.iter().any(|other| other == version) {
            return Err(format!(
                "the cluster has {version}, but cannot tell its kinds just now; mend or delete its APIService"
            ));
        }
        let is_usual =
            !self.is_of_cluster && kinds::usual_version(kind).is_some_and(|usual| usual.api_version == version);
        // Offline, --api-versions may name only a kind.
        let implies =
            |other: &String| other.rsplit_once('/').is_some_and(|(start, _)| start == api && api.contains('/'));
        Ok(is_usual || self.api_versions.iter().any(|other| other == api || implies(other)))
    }
}

/// The facts that a chart asks for while it runs. An error is a message, and fails the rendering.
pub trait Facts {
    /// The chart starts to run the file of this name, such as `shop/templates/secret.yaml`.
    fn start_file(&mut self, _name: &str) {}

    fn now(&mut self) -> Timestamp;

    /// An environment variable. Only `overrideValues` can ask for one.
    fn variable(&self, _name: &str) -> Option<String> {
        None
    }

    /// The object, or with no name a list of them. It is `None` if there is no such object.
    fn lookup(&mut self, request: &LookupRequest) -> Result<Option<Value>, String>;

    /// A random value. `site` tells this call apart from similar ones in its file, whatever else the chart renders.
    fn draw(&mut self, site: &str, draw: &Draw) -> Result<Vec<u8>, String>;

    fn certificate(&mut self, site: &str, request: &CertificateRequest) -> Result<Certificate, String>;
}

/// The arguments of `lookup`. The namespace and the name may be empty.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct LookupRequest {
    pub api_version: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

/// A random value that a chart asks for.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Draw {
    Characters(Alphabet, usize),
    Bytes(usize),
    Uuid,
    /// A number that is at least 0 and less than this one, in decimal digits.
    Below(u64),
    /// These characters in another order.
    Shuffle(String),
    /// The bcrypt hash of this password.
    Bcrypt(Vec<u8>),
    /// In PEM.
    PrivateKey(KeyType),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Alphabet {
    Letters,
    Digits,
    LettersAndDigits,
    PrintableAscii,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum KeyType {
    Rsa,
    Dsa,
    Ecdsa,
    Ed25519,
}

/// Clusters store these, so that a certificate can be renewed. Every later release must read them.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct CertificateRequest {
    pub common_name: String,
    pub addresses: Vec<String>,
    pub dns_names: Vec<String>,
    pub days: i64,
    pub is_authority: bool,
    /// Without an issuer, the certificate is self-signed.
    pub issuer: Option<Certificate>,
    /// The private key, in PEM. Without one, a new key is made.
    pub key: Option<String>,
}

/// Both are in PEM.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Certificate {
    pub cert: String,
    pub key: String,
}

impl Certificate {
    /// What a preview has for a certificate.
    pub fn placeholder(request: &CertificateRequest) -> Self {
        let key = request.key.clone().unwrap_or_else(|| placeholder_pem("RSA PRIVATE KEY"));
        Self { cert: placeholder_pem("CERTIFICATE"), key }
    }
}

/// What a preview has for a random value. It has the length and the form of a real one.
pub fn placeholder_for(draw: &Draw) -> Vec<u8> {
    let filler = |length| PLACEHOLDER.chars().cycle().take(length).collect::<String>();
    let text = match draw {
        Draw::Characters(Alphabet::Digits, length) => "1".repeat(*length),
        Draw::Characters(_, length) | Draw::Bytes(length) => filler(*length),
        Draw::Uuid => "00000000-0000-4000-8000-000000000000".to_owned(),
        Draw::Below(_) => "0".to_owned(),
        Draw::Shuffle(text) => text.clone(),
        Draw::Bcrypt(_) => format!("$2a$10${}", filler(53)),
        Draw::PrivateKey(KeyType::Rsa) => placeholder_pem("RSA PRIVATE KEY"),
        Draw::PrivateKey(KeyType::Dsa) => placeholder_pem("DSA PRIVATE KEY"),
        Draw::PrivateKey(KeyType::Ecdsa) => placeholder_pem("EC PRIVATE KEY"),
        Draw::PrivateKey(KeyType::Ed25519) => placeholder_pem("PRIVATE KEY"),
    };
    text.into_bytes()
}

pub fn placeholder_pem(label: &str) -> String {
    format!("-----BEGIN {label}-----\n{PLACEHOLDER}A\n-----END {label}-----\n")
}

/// Whether these are the bytes inside the PEM of a placeholder.
pub fn is_placeholder(der: &[u8]) -> bool {
    BASE64.encode(der).strip_suffix('A') == Some(PLACEHOLDER)
}

/// The facts of `helm template`, in which `lookup` finds nothing. Random values are placeholders.
pub struct Offline;

impl Facts for Offline {
    fn now(&mut self) -> Timestamp {
        Timestamp::UNIX_EPOCH
    }

    fn lookup(&mut self, _: &LookupRequest) -> Result<Option<Value>, String> {
        Ok(None)
    }

    fn draw(&mut self, _: &str, draw: &Draw) -> Result<Vec<u8>, String> {
        Ok(placeholder_for(draw))
    }

    fn certificate(&mut self, _: &str, request: &CertificateRequest) -> Result<Certificate, String> {
        Ok(Certificate::placeholder(request))
    }
}
