//! A chart's random values, keys and certificates. Clusters store these, so every later release of yop must read them.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::helm::{Certificate, CertificateRequest};
use crate::model::object::secret_text;
use crate::model::redact::Redactor;

/// A certificate is renewed after two thirds of its life.
const RENEWAL_SECONDS_PER_DAY: i64 = 24 * 60 * 60 * 2 / 3;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Draws {
    /// The name in Chart.yaml. By it, a chart that has got another name in its bundle finds its values again.
    pub chart: String,
    /// In base64, by the name of the call.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub values: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub certificates: BTreeMap<String, StoredCertificate>,
    /// The data of each Secret that the chart both makes and looks up, by its qualified name. Such a chart draws only
    /// what that Secret lacks, so this is all that could bring back its passwords, also those that Helm drew.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub copies: BTreeMap<String, Map<String, Value>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredCertificate {
    pub request: CertificateRequest,
    pub current: Certificate,
    /// The certificate that the last renewal replaced.
    pub previous: Option<String>,
    /// In seconds since 1970.
    pub renew_at: Option<i64>,
}

impl StoredCertificate {
    pub fn new(request: CertificateRequest, current: Certificate, now: Timestamp) -> Self {
        let renew_at = (request.days > 0)
            .then(|| now.as_second().saturating_add(request.days.saturating_mul(RENEWAL_SECONDS_PER_DAY)));
        Self { request, current, previous: None, renew_at }
    }

    /// The request for a new certificate, if one is due. It keeps the key, so that whoever trusts the old certificate
    /// of an authority also trusts what the new one signs.
    pub fn renewal(&self, now: Timestamp) -> Option<CertificateRequest> {
        let is_due = self.renew_at? <= now.as_second();
        is_due.then(|| CertificateRequest { key: Some(self.current.key.clone()), ..self.request.clone() })
    }

    pub fn renew(&mut self, next: Certificate, now: Timestamp) {
        *self = Self { previous: Some(self.current.cert.clone()), ..Self::new(self.request.clone(), next, now) };
    }
}

impl Draws {
    pub fn is_empty(&self) -> bool {
        self.values.is_empty() && self.certificates.is_empty() && self.copies.is_empty()
    }

    pub fn next_renewal(&self) -> Option<Timestamp> {
        Timestamp::from_second(self.certificates.values().filter_map(|one| one.renew_at).min()?).ok()
    }

    pub fn has_renewals(&self) -> bool {
        self.certificates.values().any(|one| one.previous.is_some())
    }

    /// Puts each renewed certificate in the place of its predecessor, in plain text and in base64. Otherwise a chart
    /// that looks up its own Secret would keep the old one until it expires.
    pub fn show_renewals(&self, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.show_renewals(item)),
            Value::Object(map) => map.values_mut().for_each(|item| self.show_renewals(item)),
            Value::String(text) => {
                for one in self.certificates.values() {
                    let Some(old) = one.previous.as_deref().map(str::trim) else { continue };
                    let new = one.current.cert.trim();
                    *text = match secret_text(text).filter(|plain| plain.contains(old)) {
                        Some(plain) => BASE64_STANDARD.encode(plain.replace(old, new)),
                        None => text.replace(old, new),
                    };
                }
            }
            _ => {}
        }
    }

    /// Whether one of the copies has this certificate.
    pub fn has_copy_of(&self, certificate: &Certificate) -> bool {
        let mut values = self.copies.values().flat_map(Map::values).filter_map(|value| secret_text(value.as_str()?));
        values.any(|text| text.contains(certificate.cert.trim()))
    }

    pub fn teach(&self, redactor: &mut Redactor) {
        self.values.values().for_each(|value| redactor.add_encoded(&value.as_str().into()));
        self.certificates.values().for_each(|one| redactor.add(&one.current.key));
        // A password that only filled a gap in a copied Secret is stored nowhere else.
        self.teach_copies(redactor);
    }

    pub fn teach_copies(&self, redactor: &mut Redactor) {
        self.copies.values().flat_map(Map::values).for_each(|value| redactor.add_encoded(value));
    }
}
