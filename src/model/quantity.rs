//! Kubernetes quantities (`500m`, `2Gi`) and Go durations (`1h30m`).

use std::time::Duration;

use serde_json::Value;

/// What the API server accepts as a quantity.
pub const PATTERN: &str = r"^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]+))?$";

/// A number or a quantity in billionths, which is the finest that Kubernetes keeps. Finer parts round up.
pub fn nanos(value: &Value) -> Option<i128> {
    match value {
        Value::Number(number) => parse(&number.to_string()),
        Value::String(text) => parse(text),
        _ => None,
    }
}

fn parse(text: &str) -> Option<i128> {
    let (sign, text) = match text.strip_prefix('-') {
        Some(rest) => (-1, rest),
        None => (1, text.strip_prefix('+').unwrap_or(text)),
    };
    let (number, suffix) = split_number(text);
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
    let step = |letter: &str, letters: &str| letters.find(letter).filter(|_| letter.len() == 1).map(|at| at as i32);
    let (binary, decimal) = if suffix.is_empty() {
        (0, 0)
    } else if let Some(letter) = suffix.strip_suffix('i') {
        (step(letter, "KMGTPE")? + 1, 0)
    } else if let Some(at) = step(suffix, "num").or(step(suffix, "kMGTPE").map(|at| at + 4)) {
        (0, (at - 3) * 3)
    } else {
        (0, suffix.strip_prefix(['e', 'E'])?.parse::<i16>().ok()?.into())
    };
    let exponent = decimal + 9 - i32::try_from(fraction.len()).ok()?;
    let digits = digits.checked_mul(1 << (10 * binary))?;
    let scale = 10u128.checked_pow(exponent.unsigned_abs())?;
    let size = if exponent < 0 { digits.div_ceil(scale) } else { digits.checked_mul(scale)? };
    Some(sign * i128::try_from(size).ok()?)
}

fn split_number(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()))
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("`{0}` is not a duration; write one such as 90s, 5m or 1h30m, of at most a year")]
pub struct InvalidDuration(String);

/// Reads a duration as Go does, such as `90s`, `5m` or `1h30m`. It may be at most a year.
pub fn duration(text: &str) -> Result<Duration, InvalidDuration> {
    const YEAR: Duration = Duration::from_hours(366 * 24);
    let has_sign = text.starts_with(['+', '-']);
    match text.parse::<kube_core::Duration>().map(Duration::from) {
        Ok(duration) if duration <= YEAR && !has_sign && !text.is_empty() => Ok(duration),
        _ => Err(InvalidDuration(text.to_owned())),
    }
}

#[cfg(test)]
mod tests {

    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    #[test]
    fn quantities_compare_as_numbers() {
        for (a, b) in [
            (json!("1Gi"), json!("1024Mi")),
            (json!("1.5Gi"), json!(1610612736)),
            (json!("500m"), json!(0.5)),
            (json!("1e3"), json!("1k")),
            (json!("1E"), json!("1E18")),
            (json!("-100u"), json!("-.0001")),
        ] {
            assert_eq!(nanos(&a).unwrap(), nanos(&b).unwrap(), "{a} and {b}");
        }
        for bad in ["", "Gi", "1gi", "1K", "1.2.3", "1 Gi", "1i", "1e", "--1", "1e999"] {
            assert_eq!(parse(bad), None, "{bad}");
        }
    }

    #[test]
    fn durations_add_their_parts() {
        assert_eq!(duration("1h30m"), Ok(Duration::from_secs(5400)));
        assert_eq!(duration("1.5s"), Ok(Duration::from_millis(1500)));
        assert_eq!(duration("0"), Ok(Duration::ZERO));
        for bad in ["", "5", "m", "1d", "-1s", "1h 30m", "99999999999999999999999h"] {
            assert!(duration(bad).is_err(), "{bad}");
        }
    }

    proptest! {
        #[test]
        fn only_what_kubernetes_calls_a_quantity_is_read_as_one(text in "[-+0-9.]{0,6}[eEkKMGimunh]{0,2}-?[0-9s]{0,2}") {
            static VALID: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| PATTERN.parse().unwrap());
            prop_assert!(parse(&text).is_none() || VALID.is_match(&text));
        }

        #[test]
        fn durations_round_trip(hours in 0u64..8000, minutes in 0u64..99, seconds in 0u64..99) {
            let expected = Duration::from_secs(hours * 3600 + minutes * 60 + seconds);
            prop_assert_eq!(duration(&format!("{hours}h{minutes}m{seconds}s")), Ok(expected));
        }
    }
}
