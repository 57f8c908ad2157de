//! Reads private keys in PEM, and gives their public halves.

use pem::{EncodeConfig, LineEnding, Pem};
use rcgen::{KeyPair, PublicKeyData};
use rsa::pkcs1::DecodeRsaPrivateKey;
use rsa::pkcs8::der::asn1::OctetStringRef;
use rsa::pkcs8::der::{Decode, Encode};
use rsa::pkcs8::{AlgorithmIdentifierRef, EncodePrivateKey, ObjectIdentifier, PrivateKeyInfoRef};
use sec1::EcPrivateKey;

const ELLIPTIC_CURVE: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.10045.2.1");

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// The public half of a private key. Both are in PEM.
pub fn public_key(private: &str) -> Result<String> {
    Ok(pem("PUBLIC KEY", &key_pair(private)?.subject_public_key_info()))
}

pub fn pem(label: &str, der: &[u8]) -> String {
    pem::encode_config(&Pem::new(label, der), EncodeConfig::new().set_line_ending(LineEnding::LF))
}

/// rcgen signs only with a key in PKCS #8.
pub fn key_pair(text: &str) -> Result<KeyPair> {
    // openssl puts a curve's parameters before the key.
    let block = pem::parse_many(text)?.into_iter().find(|block| block.tag() != "EC PARAMETERS");
    let block = block.ok_or("it has no PEM block")?;
    let der = match block.tag() {
        "RSA PRIVATE KEY" => rsa::PrivateKey::from_pkcs1_der(block.contents())?.to_pkcs8_der()?.as_bytes().to_vec(),
        "EC PRIVATE KEY" => {
            let curve = EcPrivateKey::from_der(block.contents())?.parameters.and_then(|curve| curve.named_curve());
            let curve = curve.ok_or("the key names no curve")?;
            let algorithm = AlgorithmIdentifierRef { oid: ELLIPTIC_CURVE, parameters: Some((&curve).into()) };
            PrivateKeyInfoRef::new(algorithm, OctetStringRef::new(block.contents())?).to_der()?
        }
        _ => block.into_contents(),
    };
    let help = "yop signs with RSA keys of 2048 to 4096 bits, with P-256 or P-384, and with Ed25519";
    Ok(KeyPair::try_from(der).map_err(|_| help)?)
}
