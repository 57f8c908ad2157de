//! Keys and certificates. The arguments are checked here, and the facts make them.

use core::net::IpAddr;

use rustls::pki_types::CertificateDer;

use super::call::Type::{AnyList, Cert, Int, Str};
use super::call::{Call, Function, function};
use super::encodings::decode_base64;
use super::random::draw;
use crate::helm::facts::{Certificate, CertificateRequest, Draw, KeyType, is_placeholder};
use crate::helm::fault::{Fault, Result};
use crate::helm::go::text::lossy;
use crate::helm::go::{RecordType, Value};

/// Fuel for a new key.
const KEY_FUEL: usize = 50_000;

pub const TABLE: &[Function] = &[
    function("genPrivateKey", &[Str], private_key),
    function("genCA", &[Str, Int], |call| issued(call, authority(call))),
    function("genCAWithKey", &[Str, Int, Str], |call| {
        issued(call, CertificateRequest { key: key(call, 2)?, ..authority(call) })
    }),
    function("genSelfSignedCert", &[Str, AnyList, AnyList, Int], |call| issued(call, leaf(call)?)),
    function("genSelfSignedCertWithKey", &[Str, AnyList, AnyList, Int, Str], |call| {
        issued(call, CertificateRequest { key: key(call, 4)?, ..leaf(call)? })
    }),
    function("genSignedCert", &[Str, AnyList, AnyList, Int, Cert], |call| {
        issued(call, CertificateRequest { issuer: issuer(call), ..leaf(call)? })
    }),
    function("genSignedCertWithKey", &[Str, AnyList, AnyList, Int, Cert, Str], |call| {
        issued(call, CertificateRequest { issuer: issuer(call), key: key(call, 5)?, ..leaf(call)? })
    }),
    function("buildCustomCert", &[Str, Str], |call| {
        let decoded = |index| decode_base64(call.text(index)).map(|bytes| lossy(&bytes)).map_err(Fault::new);
        Ok(record(Certificate { cert: checked_certificate(decoded(0)?)?, key: checked_key(decoded(1)?)? }))
    }),
];

fn private_key(call: &mut Call) -> Result<Value> {
    let of = match call.string(0).as_str() {
        "" | "rsa" => KeyType::Rsa,
        "dsa" => KeyType::Dsa,
        "ecdsa" => KeyType::Ecdsa,
        "ed25519" => KeyType::Ed25519,
        other => return Ok(format!("Unknown type {other}").into()),
    };
    call.budget().spend(KEY_FUEL)?;
    Ok(draw(call, &Draw::PrivateKey(of))?.into())
}

fn authority(call: &Call) -> CertificateRequest {
    CertificateRequest { common_name: call.string(0), days: call.int(1), is_authority: true, ..Default::default() }
}

fn leaf(call: &Call) -> Result<CertificateRequest> {
    let texts = |index| {
        let Value::List(list) = call.any(index) else { call.table_mismatch() };
        let text = |item: &Value| match item {
            Value::Text(text) if text.len() <= 1_024 => Ok(lossy(text)),
            _ => Err(Fault::new("each address and each name must be a short string")),
        };
        list.items().iter().map(text).collect::<Result<Vec<_>>>()
    };
    let (addresses, dns_names) = (texts(1)?, texts(2)?);
    if let Some(wrong) = addresses.iter().find(|address| address.parse::<IpAddr>().is_err()) {
        return Err(Fault::new(format!("`{wrong}` is not an IP address")));
    }
    if let Some(wrong) = dns_names.iter().find(|name| !name.is_ascii()) {
        return Err(Fault::new(format!("the name `{wrong}` is not ASCII")));
    }
    Ok(CertificateRequest {
        common_name: call.string(0),
        addresses,
        dns_names,
        days: call.int(3),
        ..Default::default()
    })
}

fn issuer(call: &Call) -> Option<Certificate> {
    let Value::Record(record) = call.any(4) else { call.table_mismatch() };
    let field = |name: &[u8]| if let Value::Text(text) = record.field(name)? { Some(lossy(text)) } else { None };
    Some(Certificate { cert: field(b"Cert")?, key: field(b"Key")? })
}

fn key(call: &Call, index: usize) -> Result<Option<String>> {
    checked_key(call.string(index)).map(Some)
}

fn checked_key(text: String) -> Result<String> {
    // Each form of a key is a DER sequence.
    let is_key = |block: pem::Pem| {
        block.tag().ends_with("PRIVATE KEY")
            && (block.contents().starts_with(&[0x30]) || is_placeholder(block.contents()))
    };
    if pem::parse(&text).is_ok_and(is_key) { Ok(text) } else { Err(Fault::new("the key is not a private key in PEM")) }
}

fn checked_certificate(text: String) -> Result<String> {
    let is_certificate = |block: pem::Pem| {
        is_placeholder(block.contents())
            || webpki::anchor_from_trusted_cert(&CertificateDer::from(block.contents())).is_ok()
    };
    if pem::parse(&text).is_ok_and(is_certificate) {
        Ok(text)
    } else {
        Err(Fault::new("this is not a certificate in PEM"))
    }
}

fn issued(call: &mut Call, request: CertificateRequest) -> Result<Value> {
    call.budget().spend(KEY_FUEL + 64 * (request.addresses.len() + request.dns_names.len()))?;
    let site = call.site()?;
    Ok(record(call.runtime.facts.certificate(&site, &request).map_err(Fault::new)?))
}

fn record(Certificate { cert, key }: Certificate) -> Value {
    RecordType::Certificate.with([("Cert", "Cert", cert.into()), ("Key", "Key", key.into())])
}
