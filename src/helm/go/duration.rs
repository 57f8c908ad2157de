//! Go's durations, which count nanoseconds.

pub const SECOND: i64 = 1_000_000_000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;

/// Reads one such as `-1.5h30m`.
pub fn parse(text: &str) -> Option<i64> {
    let is_number = |c: char| c.is_ascii_digit() || c == '.';
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let mut total: i64 = 0;
    loop {
        let (number, after) = rest.split_at(rest.find(|c| !is_number(c))?);
        let (unit, after) = after.split_at(after.find(is_number).unwrap_or(after.len()));
        let unit = match unit {
            "ns" => 1,
            "us" | "µs" | "μs" => 1_000,
            "ms" => 1_000_000,
            "s" => SECOND,
            "m" => MINUTE,
            "h" => HOUR,
            _ => return None,
        };
        if !number.contains(|c: char| c.is_ascii_digit()) {
            return None;
        }
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let whole: i64 = format!("0{whole}").parse().ok()?;
        let fraction: f64 = format!("0.{fraction}").parse().ok()?;
        total = total.checked_add(whole.checked_mul(unit)?)?.checked_add((fraction * unit as f64).round() as i64)?;
        rest = after;
        if rest.is_empty() {
            return Some(if text.starts_with('-') { -total } else { total });
        }
    }
}

/// Such as `1h0m5.5s`, or `20ms`.
pub fn to_string(nanoseconds: i64) -> String {
    let size = i128::from(nanoseconds).abs();
    let decimal = |count: i128, places: u32| {
        let unit = 10i128.pow(places);
        let text = format!("{}.{:0width$}", count / unit, count % unit, width = places as usize);
        text.trim_end_matches('0').trim_end_matches('.').to_owned()
    };
    let [minute, hour] = [MINUTE, HOUR].map(i128::from);
    let seconds = decimal(size % minute, 9);
    let text = match size {
        1..1_000 => format!("{size}ns"),
        1_000..1_000_000 => format!("{}µs", decimal(size, 3)),
        1_000_000..1_000_000_000 => format!("{}ms", decimal(size, 6)),
        _ if size < minute => format!("{seconds}s"),
        _ if size < hour => format!("{}m{seconds}s", size / minute),
        _ => format!("{}h{}m{seconds}s", size / hour, size % hour / minute),
    };
    if nanoseconds < 0 { format!("-{text}") } else { text }
}
