//! The order of keys in Helm's YAML: numbers by their size, and other signs before letters.

use crate::helm::go::text::is_letter;

#[derive(Clone, Copy, PartialEq)]
pub enum Flavour {
    /// `toYaml`, which goes by way of JSON.
    Plain,
    /// `toYamlPretty`, which uses a later version of the library.
    Pretty,
}

/// A merge sort. The order is not transitive (`a1b`, `a10` and `a2` go in a circle), at which the standard sort may panic.
pub fn sorted<T>(mut entries: Vec<(String, T)>, flavour: Flavour) -> Vec<(String, T)> {
    if entries.is_sorted_by(|a, b| !is_before(&b.0, &a.0, flavour)) {
        return entries;
    }
    let mut right = sorted(entries.split_off(entries.len() / 2), flavour).into_iter().peekable();
    let mut merged = Vec::new();
    for entry in sorted(entries, flavour) {
        merged.extend(std::iter::from_fn(|| right.next_if(|other| is_before(&other.0, &entry.0, flavour))));
        merged.push(entry);
    }
    merged.extend(right);
    merged
}

fn is_before(a: &str, b: &str, flavour: Flavour) -> bool {
    let Some(((at, x), y)) = a.char_indices().zip(b.chars()).find(|((_, x), y)| x != y) else {
        return a.len() < b.len();
    };
    let shared_digits = &a[a[..at].trim_end_matches(|c: char| c.is_ascii_digit()).len()..at];
    match (is_letter(x), is_letter(y)) {
        (true, true) => x < y,
        (false, false) => {
            // In 105 the zero counts, and in 005 it does not.
            let start = i64::from((x == '0' || y == '0') && shared_digits.contains(|c| c != '0'));
            let number = |rest: &str| {
                let digits = rest.chars().map_while(|c| c.to_digit(10));
                digits.fold((start, 0), |(size, length), digit| {
                    (size.wrapping_mul(10).wrapping_add(digit.into()), length + 1)
                })
            };
            (number(&a[at..]), x) < (number(&b[at..]), y)
        }
        (is_first, _) if flavour == Flavour::Pretty && !shared_digits.is_empty() => is_first,
        (_, is_second) => is_second,
    }
}
