//! The names of objects.

use super::hash::sha256;

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a valid name")]
pub struct InvalidName(String);

/// Refuses a name that could not be one segment of a URL. The API server holds each kind to stricter rules.
pub fn check_name(name: &str) -> Result<(), InvalidName> {
    let invalid = ["", ".", ".."].contains(&name) || name.contains(['/', '%']) || name.len() > 253;
    if invalid { Err(InvalidName(name.to_owned())) } else { Ok(()) }
}

/// A valid DNS label of at most `max` characters (10 or more). One that had to be cut ends in a hash of the whole.
pub fn dns_name(text: &str, max: usize) -> String {
    let label: String =
        text.chars().map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' }).collect();
    let label = label.trim_matches('-');
    if !label.is_empty() && label.len() <= max {
        return label.to_owned();
    }
    let head = label[..label.len().min(max - 9)].trim_end_matches('-');
    format!("{head}-{}", &sha256(text)[..8]).trim_start_matches('-').to_owned()
}

/// `myTLSField` as `my_tls_field`.
pub fn snake_case(name: &str) -> String {
    let letters = Vec::from_iter(name.chars());
    let mut snake = String::new();
    for (at, letter) in letters.iter().enumerate() {
        let ends_capitals = || letters.get(at + 1).is_some_and(|next| next.is_lowercase());
        if letter.is_uppercase()
            && at > 0
            && letters[at - 1] != '_'
            && (!letters[at - 1].is_uppercase() || ends_capitals())
        {
            snake.push('_');
        }
        snake.extend(letter.to_lowercase());
    }
    snake
}

pub fn is_dns_label(text: &str) -> bool {
    dns_name(text, 63) == text
}

/// Labels with dots between them, which is what the name of a custom resource must be.
pub fn is_dns_subdomain(text: &str) -> bool {
    let is_part = |part: &str| {
        !part.is_empty()
            && part == part.trim_matches('-')
            && part.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-'))
    };
    text.len() <= 253 && text.split('.').all(is_part)
}

/// Whether it may be an API version, or a kind in lower case.
pub fn is_api_word(text: &str) -> bool {
    is_dns_label(text) && text.starts_with(char::is_alphabetic)
}

#[cfg(test)]
mod tests {

    use proptest::prelude::*;

    use super::*;

    #[test]
    fn long_names_that_differ_only_in_the_tail_stay_distinct() {
        let long = "a".repeat(70);
        assert_ne!(dns_name(&format!("{long}1"), 63), dns_name(&format!("{long}2"), 63));
        assert_eq!(dns_name("My_App.v2", 63), "my-app-v2");
    }

    proptest! {
        #[test]
        fn dns_names_are_valid_labels(text in ".{0,90}", max in 10usize..64) {
            let name = dns_name(&text, max);
            prop_assert!((1..=max).contains(&name.len()) && !name.starts_with('-') && !name.ends_with('-'));
            prop_assert!(name.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-')));
        }
    }
}
