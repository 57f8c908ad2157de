//! `certificates`, as a TLS client judges them.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::ServerCertVerifier;
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::{CertificateError, Error, RootCertStore};
use serde_json::{Value, json};

use crate::support::case::Case;
use crate::support::invariants::condition;
use crate::support::project::stdout;
use crate::support::{text, until};

const FILES: [(&str, &str); 2] = [
    (
        "b/bundle.yaml",
        "
certificates:
  server:
    dnsNames: ['{{ name }}.svc', '{{ spec.hosts | default([]) | splice }}']
    ipAddresses: [127.0.0.1]
    duration: '{{ spec.duration | default(\"2160h\") }}'
inputs: {secrets: {apiVersion: v1, kind: Secret, name: a-app-certificates, optional: true}}",
    ),
    (
        "b/templates/tls.yaml",
        "
apiVersion: v1
kind: Secret
metadata: {name: tls}
stringData:
  <<: {{ certificates.server }}
  seen: '{{ inputs.secrets.data | default({}) | list }}'",
    ),
];

fn certificates(pem: &str) -> Vec<CertificateDer<'static>> {
    pem::parse_many(pem).unwrap().into_iter().map(|block| block.into_contents().into()).collect()
}

fn verify(trusted: &str, leaf: &str, host: &str, time: UnixTime) -> Result<(), Error> {
    let mut roots = RootCertStore::empty();
    certificates(trusted).into_iter().for_each(|root| roots.add(root).unwrap());
    #[allow(deprecated, reason = "ring is the only provider in this build")]
    let provider = rustls::crypto::ring::default_provider().into();
    let verifier = WebPkiServerVerifier::builder_with_provider(Arc::new(roots), provider).build().unwrap();
    verifier.verify_server_cert(&certificates(leaf)[0], &[], &host.try_into().unwrap(), &[], time).map(drop)
}

/// A state of the Secret that the template gives.
struct Published {
    time: UnixTime,
    cert: String,
    ca: String,
}

/// A key of the Secret in an audited request.
fn sent(event: &Value, key: &str) -> String {
    String::from_utf8(BASE64_STANDARD.decode(text(&event["requestObject"]["data"][key])).unwrap()).unwrap()
}

fn published(case: &Case) -> Vec<Published> {
    let requests = case.api.audit(&case.user(), "ResponseComplete");
    let is_apply = |event: &&Value| event["objectRef"]["name"] == "tls" && event["requestObject"]["data"].is_object();
    let state = |event: &Value| {
        let time = text(&event["stageTimestamp"]).parse::<jiff::Timestamp>().unwrap().as_second();
        Published {
            time: UnixTime::since_unix_epoch(Duration::from_secs(time as u64)),
            cert: sent(event, "cert"),
            ca: sent(event, "ca"),
        }
    };
    requests.iter().filter(is_apply).map(state).collect()
}

/// Holds a client and a server to each other while one of them has a change and the other not yet. Returns how often a
/// leaf had run out, which on a busy machine says more about that than about yop.
fn check_each_change(states: &[Published]) -> usize {
    let mut late = 0;
    for [old, new] in states.array_windows() {
        for (ca, cert) in [(&old.ca, &new.cert), (&new.ca, &old.cert), (&new.ca, &new.cert)] {
            match verify(ca, cert, "a.svc", new.time) {
                Err(Error::InvalidCertificate(CertificateError::ExpiredContext { .. })) => late += 1,
                result => result.unwrap(),
            }
        }
    }
    late
}

#[test]
fn a_client_that_trusts_the_ca_accepts_every_leaf_across_renewals_of_both() {
    let case = Case::new(&FILES);
    let _operator = case.start();
    case.put("App/a", json!({"duration": "6s"}));
    let mut signers = BTreeSet::new();
    for count in [2, 3] {
        until("another authority to sign", || {
            let secret = published(&case).pop();
            for Published { ca, cert, time } in secret.iter() {
                let each = pem::parse_many(ca).unwrap().into_iter().map(|block| pem::encode(&block));
                signers.extend(each.filter(|one| verify(one, cert, "a.svc", *time).is_ok()));
            }
            signers.len() >= count
        });
    }
    let states = published(&case);
    let late = check_each_change(&states);
    assert!(states.len() >= 8 && late <= states.len() / 4, "{late} of {} came late", states.len());
}

#[test]
fn new_names_renew_the_leaf_through_a_crash_at_any_write_and_a_lost_authority_stalls() {
    let case = Case::new(&FILES);
    let proxy = case.install_with_proxy();
    let is_ready = |resource: Value| {
        condition(&resource, "Ready")["status"] == "True"
            && resource["status"]["observedGeneration"] == resource["metadata"]["generation"]
    };
    let accepts =
        |host: &str| verify(&case.secret("tls", "ca"), &case.secret("tls", "cert"), host, UnixTime::now()).is_ok();
    for (spec, has_host) in [(json!({}), false), (json!({"hosts": ["*.example.com"]}), true)] {
        case.put("App/a", spec);
        case.crash_until(&proxy, || is_ready(case.get("App/a")));
        assert_eq!(["a.svc", "127.0.0.1", "www.example.com"].map(accepts), [true, true, has_host]);
    }
    let states = published(&case);
    let distinct = |part: fn(&Published) -> &String| BTreeSet::from_iter(states.iter().map(part)).len();
    assert_eq!((distinct(|state| &state.ca), distinct(|state| &state.cert)), (1, 2));

    let writes = case.writes();
    let operator = case.run("");
    operator.idle_after(1.0);
    assert_eq!(case.writes(), writes);
    assert_eq!(case.secret("tls", "seen"), "[]", "no template sees the authority's key");
    case.put("App/a", json!({"hosts": ["no host"]}));
    case.stalls("App/a", "RenderFailed", &["certificates.server: `no host` is no host name"]);

    case.put("App/a", json!({}));
    case.ready("App/a");
    // A running operator may still have the Secret in a cache, and would then put it back as it was.
    drop(operator);
    case.delete("Secret/a-app-certificates");
    let _operator = case.run("");

    let stalled =
        case.stalls("App/a", "WaitingForInput", &["the certificate authority in Secret/a-app-certificates is lost"]);
    for command in text(&condition(&stalled, "Ready")["message"]).split('`').nth(1).unwrap().split(" && ") {
        stdout(&mut case.api.kubectl(command.trim_start_matches("kubectl ")));
    }
    case.ready("App/a");
    assert!(accepts("a.svc") && case.secret("tls", "ca") != states[0].ca);
}

#[test]
fn a_crash_at_any_write_of_a_timed_renewal_never_publishes_what_is_not_stored() {
    let case = Case::new(&FILES);
    let proxy = case.install_with_proxy();
    case.put("App/a", json!({"duration": "6s"}));
    let mut stored = String::new();
    case.crash_until(&proxy, || {
        certificates(&published(&case).pop().map(|state| state.ca).unwrap_or_default()).len() > 1
    });
    let requests = case.api.audit(&case.user(), "ResponseComplete");
    let mut checked = 0;
    for event in requests.iter().filter(|event| event["responseStatus"]["code"].as_u64() < Some(300)) {
        stored += &sent(event, "yop.certificates").replace("\\n", "\n");
        for block in ["ca", "cert", "key"].into_iter().flat_map(|key| pem::parse_many(sent(event, key)).unwrap()) {
            assert!(stored.contains(&pem::encode(&block).replace('\r', "")));
            checked += 1;
        }
    }
    assert!(checked >= 7, "{checked}");
}
