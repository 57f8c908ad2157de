//! Reads `certificates` from their store, and has those signed that are missing or due.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use rustls::pki_types::{DnsName, IpAddr};
use serde_json::{Value, json};

use super::lack::{Lack, entry_problem};
use super::secrets::Secrets;
use super::stores;
use crate::jinja::{Context, Expr};
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::identity::{Gvk, ObjectId, Scope};
use crate::model::json::{as_text, encode};
use crate::model::marks::CERTIFICATES_KEY;
use crate::project::{Bundle, CertificateSpec};
use crate::reconcile::answers::Answers;
use crate::reconcile::authority::{Authorities, SigningRequest, Subject};
use crate::reconcile::blocker::Blocker;
use crate::reconcile::placement::place;
use crate::reconcile::query::Query;
use crate::reconcile::render::{evaluate, evaluate_text, is_switched_on};
use crate::reconcile::setup::Setup;

/// X.509's bound.
const COMMON_NAME_CHARS: usize = 64;

/// What is to be stored, which is also added to the store in `secrets`. `None` if the bundle has no certificates.
pub fn read(
    setup: Setup,
    answers: &Answers,
    context: &Context,
    secrets: &mut Secrets,
) -> Result<Option<Authorities>, Lack> {
    let bundle = setup.bundle();
    let parent = &answers.parent;
    let Some(first) = bundle.certificates.first() else { return Ok(None) };
    let id = locate(setup, answers, first)?;
    let mut wanted = BTreeMap::new();
    for spec in bundle.certificates.iter().filter(|_| !parent.is_terminating()) {
        if is_switched_on(bundle, spec.when.as_ref(), context)? {
            wanted.insert(spec.name.clone(), subject(bundle, spec, context)?);
        }
    }
    let live = if wanted.is_empty() { answers.inventory.object(&id) } else { stores::known_store(answers, &id)? };
    let stored = stores::decode::<Authorities>(live, CERTIFICATES_KEY)?;
    secrets.note_if_at_risk(CERTIFICATES_KEY, &id, live.filter(|_| stored.is_some()), parent);
    let mut all = match stored {
        Some(stored) => stored,
        None if wanted.is_empty() => return Ok(Some(Authorities::default())),
        None if stores::was_used(answers, CERTIFICATES_KEY, &id) => {
            let command = stores::command_to_supply(parent, &id, CERTIFICATES_KEY, "{}", live);
            return Err(stores::stalled(format!(
                "the certificate authority in {id} is lost, and clients would not trust a new one; restore the Secret, or accept a new authority with `{command}`"
            )));
        }
        None => Authorities::default(),
    };
    let sign = |request: SigningRequest| match answers.signed.get(&request) {
        None => Err(Lack::Ask(Query::Sign(Box::new(request)))),
        Some(Err(error)) => Err(Lack::Blocked(Blocker::request_failed("make a certificate", error))),
        Some(Ok(certificate)) => Ok(certificate.clone()),
    };
    if !parent.is_terminating() {
        all.renew(&wanted, answers.now.as_second(), sign)?;
    }
    secrets.store(answers, &id, live).put(CERTIFICATES_KEY, BASE64_STANDARD.encode(encode(&all)), live);
    Ok(Some(all))
}

/// The variable `certificates`.
pub fn variable(bundle: &Bundle, all: &Authorities) -> Value {
    let shown = |spec: &CertificateSpec| {
        let pair = all.leaves.get(&spec.name).map(|leaf| &leaf.issued.pair);
        (spec.name.clone(), json!(pair.map(|pair| json!({"cert": pair.cert, "key": pair.key, "ca": all.trusted()}))))
    };
    bundle.certificates.iter().map(shown).collect()
}

pub fn next_renewal(all: &Authorities) -> Option<Timestamp> {
    Timestamp::from_second(all.next_renewal()?).ok()
}

fn locate(setup: Setup, answers: &Answers, spec: &CertificateSpec) -> Result<ObjectId, Diagnostic> {
    let bundle = setup.bundle();
    let asked = evaluate_text(bundle, spec.namespace.as_ref(), &answers.resource.context)?;
    let namespace = place(setup, &answers.parent, asked.as_deref(), Scope::Namespaced, false).map_err(|error| {
        entry_problem(bundle, Code::NamespaceNotAllowed, "certificates", &spec.name, format!("its Secret {error}"))
    })?;
    let name = stores::store_name(setup, &answers.parent, "certificates");
    Ok(ObjectId::new(&Gvk::secret(), namespace.as_deref(), &name))
}

fn subject(bundle: &Bundle, spec: &CertificateSpec, context: &Context) -> Result<Subject, Diagnostic> {
    let invalid = |message: String| entry_problem(bundle, Code::InvalidValue, "certificates", &spec.name, message);
    let list = |expr: &Expr, what: &str, is_valid: fn(&str) -> bool| {
        let Value::Array(items) = evaluate(bundle, expr, context)?.unwrap_or(json!([])) else {
            return Err(invalid(format!("each {what} must be an item of a list")));
        };
        let texts = Vec::from_iter(items.iter().map(as_text));
        match texts.iter().find(|text| !is_valid(text)) {
            Some(text) => Err(invalid(format!("`{text}` is no {what}"))),
            None => Ok(texts),
        }
    };
    let is_host = |name: &str| DnsName::try_from(name.strip_prefix("*.").unwrap_or(name)).is_ok();
    let common_name = evaluate_text(bundle, Some(&spec.common_name), context)?.unwrap_or_else(|| spec.name.clone());
    if common_name.chars().count() > COMMON_NAME_CHARS {
        return Err(invalid(format!(
            "a commonName has at most {COMMON_NAME_CHARS} characters; put a host in `dnsNames`"
        )));
    }
    let duration = evaluate_text(bundle, Some(&spec.duration), context)?.unwrap_or_default();
    Ok(Subject {
        common_name,
        dns_names: list(&spec.dns_names, "host name", is_host)?,
        addresses: list(&spec.ip_addresses, "IP address", |text| IpAddr::try_from(text).is_ok())?,
        seconds: CertificateSpec::lifetime(&duration).map_err(invalid)?.as_secs().cast_signed(),
    })
}
