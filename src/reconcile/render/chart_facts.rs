//! The world as one rendering of a chart sees it.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::lookups::{Found, LookupError, Lookups, as_result};
use super::upcoming::{Basis, Upcoming};
use crate::helm::{Alphabet, Certificate, CertificateRequest, Draw, Facts, KeyType, LookupRequest, placeholder_for};
use crate::model::hash::digest;
use crate::model::json::encode;
use crate::model::limits;
use crate::reconcile::query::{Drawn, Query};
use crate::reconcile::release::{Draws, StoredCertificate};

pub struct ChartFacts<'a> {
    pub lookups: &'a Lookups<'a>,
    pub upcoming: &'a Upcoming,
    pub basis: Basis<'a>,
    pub drawn: &'a Drawn,
    pub has_cluster: bool,
    /// What the chart gets as `now`.
    pub time: Timestamp,
    pub now: Timestamp,
    /// What the calls of `lookup` have found in the cluster, in this rendering and those before it.
    pub found: &'a mut BTreeMap<LookupRequest, Result<Found, LookupError>>,
    pub calls: Calls,
}

/// What one rendering has asked for.
#[derive(Default)]
pub struct Calls {
    pub lookups: BTreeSet<LookupRequest>,
    pub has_read_time: bool,
    /// The values that it has used, stored or not.
    pub draws: Draws,
    /// What is yet to be drawn. The rendering had a placeholder for it, and so does not count.
    pub missing: Vec<Query>,
    file: String,
    /// How often each call was made in that file.
    counts: BTreeMap<String, usize>,
    total: usize,
    slow: usize,
}

impl ChartFacts<'_> {
    /// Names a call by its file, its site there, its arguments and how often it has run so. An edit elsewhere in the
    /// chart then changes no password. Clusters store these names, so what goes into them is fixed.
    fn name(&mut self, site: &str, call: &Value, is_slow: bool) -> Result<String, String> {
        let calls = &mut self.calls;
        calls.total += 1;
        calls.slow += usize::from(is_slow);
        if calls.total > limits::DRAWS || calls.slow > limits::SLOW_DRAWS {
            let (all, slow) = (limits::DRAWS, limits::SLOW_DRAWS);
            return Err(format!(
                "a chart may draw {all} random values, and {slow} keys, certificates and hashes among them"
            ));
        }
        let count = calls.counts.entry(json!([site, call]).to_string()).or_default();
        *count += 1;
        Ok(digest(encode(&json!([calls.file, site, call, count]))))
    }

    /// Slow work is not asked for while it may rest on a placeholder.
    fn ask(&mut self, query: Query, rests_on_others: bool) {
        if !rests_on_others || self.calls.missing.is_empty() {
            self.calls.missing.push(query);
        }
    }
}

fn described(draw: &Draw) -> Value {
    match draw {
        Draw::Characters(Alphabet::Letters, count) => json!(["letters", count]),
        Draw::Characters(Alphabet::Digits, count) => json!(["digits", count]),
        Draw::Characters(Alphabet::LettersAndDigits, count) => json!(["letters and digits", count]),
        Draw::Characters(Alphabet::PrintableAscii, count) => json!(["ascii", count]),
        Draw::Bytes(count) => json!(["bytes", count]),
        Draw::Uuid => json!(["uuid"]),
        Draw::Below(end) => json!(["below", end]),
        Draw::Shuffle(text) => json!(["shuffle", text]),
        Draw::Bcrypt(password) => json!(["bcrypt", password]),
        Draw::PrivateKey(KeyType::Rsa) => json!(["rsa"]),
        Draw::PrivateKey(KeyType::Dsa) => json!(["dsa"]),
        Draw::PrivateKey(KeyType::Ecdsa) => json!(["ecdsa"]),
        Draw::PrivateKey(KeyType::Ed25519) => json!(["ed25519"]),
    }
}

impl Facts for ChartFacts<'_> {
    fn start_file(&mut self, name: &str) {
        name.clone_into(&mut self.calls.file);
        self.calls.counts.clear();
    }

    fn now(&mut self) -> Timestamp {
        self.calls.has_read_time = true;
        self.time
    }

    fn lookup(&mut self, request: &LookupRequest) -> Result<Option<Value>, String> {
        if self.found.len() >= limits::LOOKUPS && !self.found.contains_key(request) {
            return Err(format!("a chart may look up {} different things", limits::LOOKUPS));
        }
        self.calls.lookups.insert(request.clone());
        let found = self.found.entry(request.clone()).or_insert_with(|| self.lookups.found(request));
        let found = found.as_ref().map_err(|error| error.message.clone())?;
        Ok(as_result(request, &self.upcoming.view(found, self.basis).objects, self.has_cluster))
    }

    fn draw(&mut self, site: &str, draw: &Draw) -> Result<Vec<u8>, String> {
        let name = self.name(site, &described(draw), matches!(draw, Draw::Bcrypt(_) | Draw::PrivateKey(_)))?;
        let asked_as = Drawn::key(&self.lookups.source.name, &name);
        let value = match (self.basis.draws.values.get(&name), self.drawn.values.get(&asked_as)) {
            (Some(stored), _) => BASE64_STANDARD.decode(stored).map_err(|_| "its stored value is damaged")?,
            (None, Some(drawn)) => drawn.clone().map_err(|error| error.message)?,
            (None, None) => {
                self.ask(Query::Draw(asked_as, draw.clone()), matches!(draw, Draw::Bcrypt(_)));
                return Ok(placeholder_for(draw));
            }
        };
        self.calls.draws.values.insert(name, BASE64_STANDARD.encode(&value));
        Ok(value)
    }

    fn certificate(&mut self, site: &str, request: &CertificateRequest) -> Result<Certificate, String> {
        let CertificateRequest { common_name, addresses, dns_names, days, is_authority, issuer, key } = request;
        // An authority keeps its key when it is renewed, and what it has signed stays good.
        let signer = issuer.as_ref().map(|issuer| &issuer.key);
        let name =
            self.name(site, &json!([common_name, addresses, dns_names, days, is_authority, signer, key]), true)?;
        let asked_as = Drawn::key(&self.lookups.source.name, &name);
        let stored = match (self.basis.draws.certificates.get(&name), self.drawn.certificates.get(&asked_as)) {
            (Some(stored), _) => stored.clone(),
            (None, Some(drawn)) => {
                StoredCertificate::new(request.clone(), drawn.clone().map_err(|error| error.message)?, self.now)
            }
            (None, None) => {
                self.ask(Query::Certificate(asked_as, Box::new(request.clone())), issuer.is_some() || key.is_some());
                return Ok(Certificate::placeholder(request));
            }
        };
        let certificate = stored.current.clone();
        self.calls.draws.certificates.insert(name, stored);
        Ok(certificate)
    }
}
