//! Numbers as Go reads and writes them.

/// A whole number as in Go's source: with a sign, a prefix for its base, and `_` between digits.
pub fn parse_int(text: &str) -> Option<i64> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    if unsigned.split('_').any(str::is_empty) || digits.starts_with(['+', '-']) {
        return None;
    }
    let size = i128::from_str_radix(&digits.replace('_', ""), radix).ok()?;
    i64::try_from(if text.starts_with('-') { -size } else { size }).ok()
}

/// `None` for a number that is too large for a float. Infinity can still be written as `inf`.
pub fn parse_float(text: &str) -> Option<f64> {
    let is_between_digits = |(at, _)| {
        let is_digit = |c: char| c.is_ascii_digit();
        text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit)
    };
    if !text.match_indices('_').all(is_between_digits) {
        return None;
    }
    let number: f64 = text.replace('_', "").parse().ok().or_else(|| parse_hex_float(text))?;
    (number.is_finite() || !text.contains(|c: char| c.is_ascii_digit())).then_some(number)
}

/// Such as `0x1.8p10`, where `p` gives a power of two.
fn parse_hex_float(text: &str) -> Option<f64> {
    let lower = text.strip_prefix(['+', '-']).unwrap_or(text).to_ascii_lowercase();
    let (mantissa, exponent) = lower.strip_prefix("0x")?.split_once('p')?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok().filter(|_| !whole.starts_with('+'))?;
    let size = digits as f64 * (f64::from(exponent.parse::<i32>().ok()?) - 4.0 * fraction.len() as f64).exp2();
    Some(if text.starts_with('-') { -size } else { size })
}

/// `int64(number)` on amd64, where a number that does not fit gives `i64::MIN`.
pub fn truncate(number: f64) -> i64 {
    if number.abs() < 2f64.powi(63) { number as i64 } else { i64::MIN }
}

/// `%e`. Without a precision, it has the fewest digits that read back as the same number.
pub fn scientific(number: f64, precision: Option<usize>) -> String {
    let (mantissa, exponent) = split(number, precision);
    format!("{mantissa}e{exponent:+03}")
}

/// `%g`, which is also how a float is printed unless something else is asked for.
pub fn general(number: f64, precision: Option<usize>) -> String {
    if !number.is_finite() {
        return if number.is_nan() { "NaN".to_owned() } else { format!("{number:+}").replace("inf", "Inf") };
    }
    let precision = precision.map(|digits| digits.max(1));
    let (mantissa, exponent) = split(number, precision.map(|digits| digits - 1));
    let trimmed = |text: &str| {
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }.to_owned()
    };
    match precision {
        _ if exponent < -4 || exponent >= precision.map_or(6, |digits| digits as i64) => {
            format!("{}e{exponent:+03}", trimmed(&mantissa))
        }
        Some(digits) => trimmed(&format!("{number:.*}", (digits as i64 - 1 - exponent) as usize)),
        None => number.to_string(),
    }
}

/// As `encoding/json` writes it.
pub fn in_json(number: f64) -> String {
    if number == 0.0 || (1e-6..1e21).contains(&number.abs()) {
        return number.to_string();
    }
    let (mantissa, exponent) = split(number, None);
    format!("{mantissa}e{exponent:+}")
}

fn split(number: f64, precision: Option<usize>) -> (String, i64) {
    let text = precision.map_or_else(|| format!("{number:e}"), |digits| format!("{number:.digits$e}"));
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (mantissa.to_owned(), exponent.parse().unwrap_or(0))
}
