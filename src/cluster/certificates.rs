//! Makes private keys and certificates. Those for charts have the types and the forms that Helm's functions give.

use jiff::Timestamp;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use rsa::pkcs1::EncodeRsaPrivateKey;
use rsa::pkcs8::der::{Decode, Encode};
use rsa::pkcs8::{ObjectIdentifier, PrivateKeyInfoRef};
use sec1::{EcParameters, EcPrivateKey};

use crate::helm::{Certificate, CertificateRequest, KeyType};
use crate::model::public_key::{Result, key_pair, pem};
use crate::reconcile::SigningRequest;

const KEY_BITS: usize = 4096;
const CERTIFICATE_KEY_BITS: usize = 2048;
const P256: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.10045.3.1.7");

/// A certificate is valid from this long ago, for the sake of clocks that are behind.
const SKEW_SECONDS: i64 = 60;

pub fn private_key(of: KeyType) -> Result<String> {
    match of {
        KeyType::Rsa => rsa_key(KEY_BITS),
        KeyType::Dsa => Err("yop makes no DSA keys, as DSA is withdrawn; ask for rsa, ecdsa or ed25519".into()),
        KeyType::Ecdsa => {
            let pair = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
            let inner = PrivateKeyInfoRef::from_der(pair.serialized_der())?.private_key;
            let parameters = Some(EcParameters::NamedCurve(P256));
            Ok(pem(
                "EC PRIVATE KEY",
                &EcPrivateKey { parameters, ..EcPrivateKey::from_der(inner.as_bytes())? }.to_der()?,
            ))
        }
        KeyType::Ed25519 => {
            let pair = KeyPair::generate_for(&rcgen::PKCS_ED25519)?;
            // With its public key it would be version 2 of PKCS #8, which many programs do not read.
            let key = PrivateKeyInfoRef { public_key: None, ..PrivateKeyInfoRef::from_der(pair.serialized_der())? };
            Ok(pem("PRIVATE KEY", &key.to_der()?))
        }
    }
}

fn rsa_key(bits: usize) -> Result<String> {
    Ok(pem("RSA PRIVATE KEY", rsa::PrivateKey::new(&mut getrandom::SysRng, bits)?.to_pkcs1_der()?.as_bytes()))
}

pub fn for_chart(request: &CertificateRequest, now: Timestamp) -> Result<Certificate> {
    let key = request.key.clone().map_or_else(|| rsa_key(CERTIFICATE_KEY_BITS), Ok)?;
    let until = request.days.checked_mul(86_400).and_then(|life| life.checked_add(now.as_second()));
    let names = [&request.dns_names[..], &request.addresses].concat();
    let mut wanted = parameters(&request.common_name, names, now, until)?;
    wanted.key_usages.push(KeyUsagePurpose::KeyEncipherment);
    if request.is_authority {
        wanted.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        wanted.key_usages.push(KeyUsagePurpose::KeyCertSign);
    }
    issue(wanted, key, request.issuer.as_ref())
}

/// For a bundle's `certificates`. The key is on the curve P-256, in PKCS #8.
pub fn for_bundle(
    SigningRequest { subject, until, issuer, .. }: &SigningRequest,
    now: Timestamp,
) -> Result<Certificate> {
    let key = pem("PRIVATE KEY", KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?.serialized_der());
    let names = [&subject.dns_names[..], &subject.addresses].concat();
    let mut wanted = parameters(&subject.common_name, names, now, Some(*until))?;
    if issuer.is_none() {
        wanted.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        wanted.key_usages.push(KeyUsagePurpose::KeyCertSign);
    }
    issue(wanted, key, issuer.as_ref())
}

/// Of a certificate for servers and clients. `until` is in seconds since 1970.
fn parameters(common_name: &str, names: Vec<String>, now: Timestamp, until: Option<i64>) -> Result<CertificateParams> {
    let mut wanted = CertificateParams::new(names)?;
    wanted.distinguished_name = DistinguishedName::new();
    wanted.distinguished_name.push(DnType::CommonName, common_name);
    // Unless it is given one, rcgen takes it from the key, and a renewal has the same key.
    wanted.serial_number = Some(getrandom::u64()?.into());
    let moment = |seconds: Option<i64>| {
        let time = seconds.and_then(|seconds| time::OffsetDateTime::from_unix_timestamp(seconds).ok());
        time.filter(|time| time.year() >= 1950).ok_or("the number of days is out of range")
    };
    wanted.not_before = moment(Some(now.as_second() - SKEW_SECONDS))?;
    wanted.not_after = moment(until)?;
    wanted.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    wanted.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
    wanted.is_ca = IsCa::ExplicitNoCa;
    Ok(wanted)
}

fn issue(mut wanted: CertificateParams, key: String, issuer: Option<&Certificate>) -> Result<Certificate> {
    let own = key_pair(&key)?;
    let signed = match issuer {
        None => wanted.self_signed(&own)?,
        Some(issuer) => {
            wanted.use_authority_key_identifier_extension = true;
            wanted.signed_by(&own, &Issuer::from_ca_cert_pem(&issuer.cert, key_pair(&issuer.key)?)?)?
        }
    };
    Ok(Certificate { cert: pem("CERTIFICATE", signed.der()), key })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use rustls::pki_types::pem::PemObject;
    use rustls::pki_types::{CertificateDer, ServerName, UnixTime};

    use super::*;

    /// Whether a client that trusts `authority` takes `leaf` for this name, so many days from now.
    fn verify(
        authority: &Certificate,
        leaf: &Certificate,
        name: &str,
        days: u64,
    ) -> std::result::Result<(), webpki::Error> {
        let [authority, leaf] =
            [authority, leaf].map(|one| CertificateDer::from_pem_slice(one.cert.as_bytes()).unwrap());
        let time = UnixTime::since_unix_epoch(Duration::from_secs(Timestamp::now().as_second() as u64 + days * 86_400));
        let algorithms = webpki::ALL_VERIFICATION_ALGS;
        let anchors = [webpki::anchor_from_trusted_cert(&authority)?];
        let leaf = webpki::EndEntityCert::try_from(&leaf)?;
        leaf.verify_for_usage(algorithms, &anchors, &[], time, webpki::KeyUsage::server_auth(), None, None)?;
        leaf.verify_is_valid_for_subject_name(&ServerName::try_from(name).unwrap())
    }

    #[test]
    fn a_client_trusts_a_leaf_for_its_names_and_its_days_also_under_a_renewed_authority() {
        for key in [None, private_key(KeyType::Ecdsa).ok(), private_key(KeyType::Ed25519).ok()] {
            let request = CertificateRequest {
                common_name: "ca".into(),
                days: 30,
                is_authority: true,
                key,
                ..Default::default()
            };
            let authority = for_chart(&request, Timestamp::now()).unwrap();
            let leaf = CertificateRequest {
                common_name: "web".into(),
                dns_names: vec!["web.home.svc".into()],
                addresses: vec!["10.0.0.1".into()],
                days: 2,
                issuer: Some(authority.clone()),
                key: Some(private_key(KeyType::Ecdsa).unwrap()),
                ..Default::default()
            };
            let leaf = for_chart(&leaf, Timestamp::now()).unwrap();
            let renewal = CertificateRequest { key: Some(authority.key.clone()), ..request };
            let renewed = for_chart(&renewal, Timestamp::now()).unwrap();
            assert_ne!(renewed.cert, authority.cert);
            assert_eq!(verify(&authority, &leaf, "web.home.svc", 1), Ok(()));
            assert_eq!(verify(&renewed, &leaf, "10.0.0.1", 0), Ok(()));
            assert!(
                verify(&authority, &leaf, "other", 0).is_err() && verify(&authority, &leaf, "10.0.0.1", 3).is_err()
            );
        }
    }

    #[test]
    fn what_cannot_be_made_is_an_error() {
        let key = private_key(KeyType::Ecdsa).ok();
        let endless = CertificateRequest { days: i64::MAX, key, ..Default::default() };
        assert_eq!(
            for_chart(&endless, Timestamp::now()).unwrap_err().to_string(),
            "the number of days is out of range"
        );
        assert!(private_key(KeyType::Dsa).unwrap_err().to_string().contains("ask for rsa"));
    }
}
