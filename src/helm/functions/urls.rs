//! `urlParse` and `urlJoin`. Go also reads what a browser would not, such as `host:80` and a bare path, and it
//! normalizes nothing.

use percent_encoding::percent_decode_str;

use super::call::Type::{Dict, Str};
use super::call::{Call, Function, function};
use crate::helm::fault::{Fault, Result};
use crate::helm::go::text::{lossy, percent_escape};
use crate::helm::go::{Text, Value};

/// The signs that stand as they are in each part.
const IN_USER: &str = "$&+,;=";
const IN_HOST: &str = "!$&'()*+,;=:[]<>\"";
const IN_PATH: &str = "$&+,/:;=@";
const IN_FRAGMENT: &str = "$&+,/:;=?@!()*";

pub const TABLE: &[Function] = &[
    function("urlParse", &[Str], |call| {
        let text = call.string(0);
        call.budget().spend(text.len())?;
        let parts = parse(&text).ok_or_else(|| Fault::new("this is not a URL"))?;
        Ok(call.dict(parts.map(|(key, value)| (Text::from(key), value)))?.into())
    }),
    function("urlJoin", &[Dict], join),
];

fn cut(text: &str, mark: char) -> (&str, &str) {
    text.split_once(mark).unwrap_or((text, ""))
}

fn unescaped(text: &str) -> Option<Vec<u8>> {
    let is_code =
        |after: &str| after.get(..2).is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()));
    text.split('%').skip(1).all(is_code).then(|| percent_decode_str(text).collect())
}

fn parse(text: &str) -> Option<[(&'static str, Value); 8]> {
    let (rest, fragment) = cut(text, '#');
    if rest.contains(|c: char| c.is_ascii_control()) {
        return None;
    }
    let (rest, query) = cut(rest, '?');
    let is_scheme = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_alphabetic())
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    };
    let (scheme, rest) = rest.split_once(':').filter(|(word, _)| is_scheme(word)).unwrap_or(("", rest));
    let (opaque, authority, path) = match rest.strip_prefix("//") {
        Some(after) if !scheme.is_empty() || !after.starts_with('/') => {
            let (authority, path) = after.split_at(after.find('/').unwrap_or(after.len()));
            ("", authority, path)
        }
        _ if !scheme.is_empty() && !rest.starts_with('/') => (rest, "", ""),
        _ if cut(rest, '/').0.contains(':') => return None,
        _ => ("", "", rest),
    };
    let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
    Some([
        ("scheme", scheme.to_ascii_lowercase().into()),
        ("opaque", opaque.into()),
        ("userinfo", user_info(user)?.into()),
        ("host", unescaped(host)?.into()),
        ("hostname", unescaped(host_name(host)?)?.into()),
        ("path", unescaped(path)?.into()),
        ("query", query.into()),
        ("fragment", unescaped(fragment)?.into()),
    ])
}

/// The name and the password, escaped anew.
fn user_info(text: &str) -> Option<String> {
    text.chars().all(|c| c.is_ascii_alphanumeric() || "-._:~!$&'()*+,;=%@".contains(c)).then_some(())?;
    let parts = text.splitn(2, ':').map(|part| Some(percent_escape(&unescaped(part)?, IN_USER)));
    Some(parts.collect::<Option<Vec<_>>>()?.join(":"))
}

/// Without its port and brackets, if it is well formed.
fn host_name(host: &str) -> Option<&str> {
    let is_allowed = |c: char| !c.is_ascii() || c.is_ascii_alphanumeric() || "-_.~%".contains(c) || IN_HOST.contains(c);
    let (name, port) = match host.strip_prefix('[') {
        Some(rest) => rest.rsplit_once(']')?,
        None => host.split_at(host.rfind(':').unwrap_or(host.len())),
    };
    let is_port = port.is_empty() || port.strip_prefix(':')?.bytes().all(|byte| byte.is_ascii_digit());
    (is_port && host.chars().all(is_allowed)).then_some(name)
}

fn join(call: &mut Call) -> Result<Value> {
    let mut part = |key: &str| match call.map(0).get(key) {
        None => Ok(Text::new()),
        Some(Value::Text(text)) => call.budget().spend(text.len()).map(|()| text),
        Some(other) => Err(Fault::new(format!("`{key}` must be a string, and is {}", other.type_name()))),
    };
    let [scheme, opaque, user, query] =
        [part("scheme")?, part("opaque")?, part("userinfo")?, part("query")?].map(|text| lossy(&text));
    let user = user_info(&user).ok_or_else(|| Fault::new("`userinfo` has a character that must be escaped"))?;
    let host = percent_escape(&part("host")?, IN_HOST);
    let path = percent_escape(&part("path")?, IN_PATH);
    let fragment = percent_escape(&part("fragment")?, IN_FRAGMENT);
    let marked = |before: &str, text: &str, after: &str| {
        if text.is_empty() { String::new() } else { [before, text, after].concat() }
    };
    let authority = marked("", &user, "@") + &host;
    let middle = match () {
        () if !opaque.is_empty() => opaque,
        () if !host.is_empty() && !path.starts_with('/') => format!("//{authority}{}", marked("/", &path, "")),
        () if !authority.is_empty() || (!scheme.is_empty() && !path.is_empty()) => format!("//{authority}{path}"),
        () if cut(&path, '/').0.contains(':') => format!("./{path}"),
        () => path,
    };
    Ok([marked("", &scheme, ":"), middle, marked("?", &query, ""), marked("#", &fragment, "")].concat().into())
}
