//! Base 64, base 32 and checksums.

use data_encoding::{BASE32, BASE32_NOPAD, BASE64, BASE64_MIME_PERMISSIVE, HEXLOWER};
use sha2::Digest;

use super::call::Type::Str;
use super::call::{Call, Function, function};
use crate::helm::fault::Result;
use crate::helm::go::Value;

pub const TABLE: &[Function] = &[
    function("b64enc", &[Str], |call| Ok(BASE64.encode(call.text(0)).into())),
    function("b32enc", &[Str], |call| Ok(BASE32.encode(call.text(0)).into())),
    // As in Sprig, a text that does not decode gives Go's error message as the result.
    function("b64dec", &[Str], |call| Ok(decode_base64(call.text(0)).map_or_else(Value::from, Value::from))),
    function("b32dec", &[Str], |call| Ok(decode_base32(call.text(0)).map_or_else(Value::from, Value::from))),
    function("sha1sum", &[Str], checksum::<sha1::Sha1>),
    function("sha256sum", &[Str], checksum::<sha2::Sha256>),
    function("sha512sum", &[Str], checksum::<sha2::Sha512>),
    function("adler32sum", &[Str], |call| Ok(adler2::adler32_slice(call.text(0)).to_string().into())),
];

fn checksum<Hash: Digest>(call: &mut Call) -> Result<Value> {
    Ok(HEXLOWER.encode(&Hash::digest(call.text(0))).into())
}

pub fn decode_base64(text: &[u8]) -> std::result::Result<Vec<u8>, String> {
    let illegal = |at| format!("illegal base64 data at input byte {at}");
    let mut signs = text.iter().enumerate().filter(|(_, byte)| !matches!(byte, b'\r' | b'\n')).peekable();
    let is_digit = |(_, byte): &(usize, &u8)| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/');
    let left_over = std::iter::from_fn(|| signs.next_if(is_digit)).count() % 4;
    let wrong = match (left_over, signs.next(), signs.next()) {
        (0, None, _) => None,
        (_, None, _) => Some(text.len() - left_over),
        (2, Some((_, b'=')), None) => Some(text.len()),
        (2, Some((_, b'=')), Some((_, b'='))) => signs.next().map(|(at, _)| at),
        (2, Some((_, b'=')), Some((at, _))) => Some(at - 1),
        (3, Some((_, b'=')), after) => after.map(|(at, _)| at),
        (_, Some((at, _)), _) => Some(at),
    };
    match wrong {
        Some(at) => Err(illegal(at)),
        None => BASE64_MIME_PERMISSIVE.decode(text).map_err(|error| illegal(error.position)),
    }
}

fn decode_base32(text: &[u8]) -> std::result::Result<Vec<u8>, String> {
    let illegal = |at| format!("illegal base32 data at input byte {at}");
    let text: Vec<u8> = text.iter().copied().filter(|byte| !matches!(byte, b'\r' | b'\n')).collect();
    let digits = text.iter().take_while(|byte| matches!(byte, b'A'..=b'Z' | b'2'..=b'7')).count();
    match (&text[digits..], text.len() % 8) {
        ([], 0) | ([b'=', ..], 0) => BASE32_NOPAD.decode(&text[..digits]).map_err(|_| illegal(digits)),
        ([], left_over) => Err(illegal(text.len() - left_over)),
        ([b'=', ..], _) if digits % 8 >= 2 => Err(illegal(text.len())),
        _ => Err(illegal(digits)),
    }
}
