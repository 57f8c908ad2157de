//! Hashes. Clusters store them, so their form is fixed.

use sha2::{Digest, Sha256};

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    let digits = Sha256::digest(bytes).into_iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])).collect()
}

/// 80 bits of SHA-256.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    sha256(bytes)[..20].to_owned()
}
