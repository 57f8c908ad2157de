//! Filters for paths, hashes and shell words.

use data_encoding::HEXLOWER;
use minijinja::value::Kwargs;
use minijinja::{Environment, Error, State, Value};
use sha2::Digest;

use crate::jinja::errors::invalid;
use crate::jinja::guards::{bytes, charged};
use crate::jinja::values::text;

pub fn install(env: &mut Environment<'static>) {
    let mut on_text = |name: &'static str, filter: fn(&str) -> String| {
        env.add_filter(name, move |state: &State, value: &Value| charged(state, filter(&text(value)?)));
    };
    on_text("basename", |path| path.rsplit('/').next().unwrap_or_default().to_owned());
    on_text("dirname", dirname);
    on_text("shell_quote", shell_quote);
    env.add_filter("sha1", |state: &State, value: &Value| hash("sha1", &bytes(state, value)?));
    env.add_filter("hash", |state: &State, value: &Value, method: Option<&str>, named: Kwargs| {
        let method = named.get::<Option<&str>>("hashtype")?.or(method).unwrap_or("sha1");
        named.assert_all_used()?;
        hash(method, &bytes(state, value)?)
    });
}

fn dirname(path: &str) -> String {
    let head = &path[..path.rfind('/').map_or(0, |slash| slash + 1)];
    Some(head.trim_end_matches('/')).filter(|folder| !folder.is_empty()).unwrap_or(head).to_owned()
}

/// One word for a POSIX shell. This is what Ansible calls `quote`.
fn shell_quote(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_@%+=:,./-".contains(c));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r#"'"'"'"#)) }
}

fn hash(method: &str, bytes: &[u8]) -> Result<String, Error> {
    Ok(match method {
        "md5" => HEXLOWER.encode(&md5::Md5::digest(bytes)),
        "sha1" => HEXLOWER.encode(&sha1::Sha1::digest(bytes)),
        "sha224" => HEXLOWER.encode(&sha2::Sha224::digest(bytes)),
        "sha256" => HEXLOWER.encode(&sha2::Sha256::digest(bytes)),
        "sha384" => HEXLOWER.encode(&sha2::Sha384::digest(bytes)),
        "sha512" => HEXLOWER.encode(&sha2::Sha512::digest(bytes)),
        _ => return Err(invalid("hash: the method must be md5, sha1, sha224, sha256, sha384 or sha512")),
    })
}
