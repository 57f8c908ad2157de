//! The type of an unquoted scalar, by the YAML 1.1 rules that kubectl follows.

use serde_json::Value;

use super::error::ScalarError;

pub fn plain(text: &str) -> Result<Value, ScalarError> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => true.into(),
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => false.into(),
        _ if [".nan", ".NaN", ".NAN"].contains(&text) || [".inf", ".Inf", ".INF"].contains(&unsigned(text)) => {
            return Err(ScalarError::NotFinite(text.to_owned()));
        }
        _ if text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => {
            let digits = if text.starts_with('.') { text.to_owned() } else { text.replace('_', "") };
            integer(&digits).or_else(|| float(&digits)).unwrap_or_else(|| text.into())
        }
        _ => text.into(),
    })
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

fn integer(text: &str) -> Option<Value> {
    let digits = unsigned(text);
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &digits[2..]),
        [b'0', b'o' | b'O', ..] => (8, &digits[2..]),
        [b'0', b'b' | b'B', ..] => (2, &digits[2..]),
        [b'0', ..] => (8, digits),
        _ => (10, digits),
    };
    let size = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    if text.starts_with('-') { i64::try_from(-i128::from(size)).ok().map(Value::from) } else { Some(size.into()) }
}

fn float(text: &str) -> Option<Value> {
    let number: f64 = text.parse().ok().filter(|number: &f64| number.is_finite())?;
    // kubectl goes through JSON, where 1.0 and 1e3 come out as integers.
    Some(if number.fract() == 0.0 && number.abs() < 9e18 { (number as i64).into() } else { number.into() })
}

#[cfg(test)]
mod tests {

    use serde_json::json;

    use super::*;

    #[test]
    fn scalars_take_the_types_that_kubectl_gives_them() {
        let texts = ["0644", "089", "0x1F", "-0b11", "1_000", "1e3", "1.10", "yes", "N", "~"];
        assert_eq!(
            json!(texts.map(|text| plain(text).unwrap())),
            json!([420, 89, 31, -3, 1000, 1000, 1.1, true, false, null])
        );
        for text in ["1:30", "2026-01-01", "1.2.3", "0x", "-inf", "+nan", "yEs", "1e999", ".", "-"] {
            assert_eq!(plain(text).unwrap(), text);
        }
    }
}
