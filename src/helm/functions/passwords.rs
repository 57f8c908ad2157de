//! Functions that hash, derive and encrypt passwords.

use aes::Aes256;
use cbc::cipher::block_padding::{NoPadding, Pkcs7};
use cbc::cipher::{BlockModeDecrypt, BlockModeEncrypt, KeyIvInit};
use data_encoding::BASE64;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::call::Type::{Str, Uint32};
use super::call::{Call, Function, function};
use super::encodings::decode_base64;
use super::random::draw;
use crate::helm::facts::Draw;
use crate::helm::fault::{Fault, Result};
use crate::helm::go::Value;

/// Fuel for a hash that is slow on purpose.
const SLOW_HASH_FUEL: usize = 200_000;
const BCRYPT_BYTES: usize = 72;
const AES_BLOCK: usize = 16;

pub const TABLE: &[Function] = &[
    function("bcrypt", &[Str], |call| Ok(bcrypt(call, 0)?.into())),
    function("htpasswd", &[Str, Str], |call| match call.text(0) {
        user if user.contains(&b':') => Ok([b"invalid username: ", &user[..]].concat().into()),
        user => Ok([&user[..], b":", &bcrypt(call, 1)?].concat().into()),
    }),
    function("derivePassword", &[Uint32, Str, Str, Str, Str], derive),
    function("encryptAES", &[Str, Str], encrypt),
    function("decryptAES", &[Str, Str], decrypt),
];

fn bcrypt(call: &mut Call, index: usize) -> Result<Vec<u8>> {
    if call.text(index).len() > BCRYPT_BYTES {
        return Ok(b"failed to encrypt string with bcrypt: bcrypt: password length exceeds 72 bytes".to_vec());
    }
    call.budget().spend(SLOW_HASH_FUEL)?;
    draw(call, &Draw::Bcrypt(call.text(index).to_vec()))
}

/// The password is cut or filled with zeros.
fn aes_key(call: &Call) -> [u8; 32] {
    std::array::from_fn(|index| call.text(0).get(index).copied().unwrap_or(0))
}

fn encrypt(call: &mut Call) -> Result<Value> {
    if call.text(1).is_empty() {
        return Ok("".into());
    }
    let start = draw(call, &Draw::Bytes(AES_BLOCK))?;
    let cipher = cbc::Encryptor::<Aes256>::new_from_slices(&aes_key(call), &start).map_err(Fault::new)?;
    Ok(BASE64.encode(&[start, cipher.encrypt_padded_vec::<Pkcs7>(call.text(1))].concat()).into())
}

fn decrypt(call: &mut Call) -> Result<Value> {
    if call.text(1).is_empty() {
        return Ok("".into());
    }
    let invalid = || Fault::new("this is not what encryptAES made with this password");
    let bytes = decode_base64(call.text(1)).map_err(Fault::new)?;
    let (start, blocks) = bytes.split_at_checked(AES_BLOCK).ok_or_else(invalid)?;
    let cipher = cbc::Decryptor::<Aes256>::new_from_slices(&aes_key(call), start).map_err(Fault::new)?;
    let padded = cipher.decrypt_padded_vec::<NoPadding>(blocks).map_err(|_| invalid())?;
    let length = padded.last().and_then(|padding| padded.len().checked_sub((*padding).into())).ok_or_else(invalid)?;
    Ok(padded[..length].into())
}

/// The Master Password algorithm, whose specification gives the scope, the shapes and the classes.
fn derive(call: &mut Call) -> Result<Value> {
    let Some(shapes) = shapes(&call.string(1)) else {
        return Ok(format!("cannot find password template {}", call.string(1)).into());
    };
    call.budget().spend(2 * SLOW_HASH_FUEL)?;
    let scoped = |text: &[u8]| [b"com.lyndir.masterpassword", &(text.len() as u32).to_be_bytes()[..], text].concat();
    let mut key = [0; 64];
    let cost = scrypt::Params::new(15, 8, 2).map_err(Fault::new)?;
    scrypt::scrypt(call.text(2), &scoped(call.text(3)), &cost, &mut key).map_err(Fault::new)?;
    let hash = <Hmac<Sha256> as KeyInit>::new_from_slice(&key).map_err(Fault::new)?;
    let seed = hash
        .chain_update(scoped(call.text(4)))
        .chain_update((call.int(0) as u32).to_be_bytes())
        .finalize()
        .into_bytes();
    let picked = shapes[usize::from(seed[0]) % shapes.len()].chars().zip(&seed[1..]).map(|(class, byte)| {
        let members = members(class);
        members.as_bytes()[usize::from(*byte) % members.len()]
    });
    Ok(picked.collect::<Vec<u8>>().into())
}

/// The templates for a kind of password. Each letter in one names the class of a character.
fn shapes(kind: &str) -> Option<Vec<String>> {
    let listed = match kind {
        "maximum" => "anoxxxxxxxxxxxxxxxxx axxxxxxxxxxxxxxxxxno",
        "medium" => "CvcnoCvc CvcCvcno",
        "short" => "Cvcn",
        "basic" => "aaanaaan aannaaan aaannaaa",
        "pin" => "nnnn",
        "long" => {
            // Three syllables, by their last letters, with a digit and a sign after one of them.
            let shapes = ["vvv", "cvv", "vcv", "vvc", "ccv", "vcc", "cvc"].into_iter().flat_map(|ends| {
                (0..3).map(move |marked| {
                    let syllable = |(index, end)| format!("Cvc{end}{}", if index == marked { "no" } else { "" });
                    ends.chars().enumerate().map(syllable).collect()
                })
            });
            return Some(shapes.collect());
        }
        _ => return None,
    };
    Some(listed.split(' ').map(str::to_owned).collect())
}

fn members(class: char) -> String {
    const CONSONANTS: &str = "bcdfghjklmnpqrstvwxyz";
    match class {
        'v' => "aeiou".to_owned(),
        'c' => CONSONANTS.to_owned(),
        'C' => CONSONANTS.to_uppercase(),
        'n' => "0123456789".to_owned(),
        'o' => "@&%?,=[]_:-+*$#!'^~;()/.".to_owned(),
        'a' => format!("AEIOUaeiou{}{CONSONANTS}", members('C')),
        _ => format!("{}{}!@#$%^&*()", members('a'), members('n')),
    }
}
