//! Semantic versions as Helm reads them: a `v` may lead, and the minor and patch numbers may be left out.

use std::cmp::Ordering;
use std::fmt;

#[derive(Debug, Clone, PartialEq)]
pub struct Version {
    /// Major, minor and patch.
    pub numbers: [u64; 3],
    pub prerelease: String,
    pub metadata: String,
    pub original: String,
}

/// One part of a prerelease. A number comes before any word.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Identifier<'a> {
    Number(u64),
    Word(&'a str),
}

impl Version {
    pub fn parse(text: &str) -> Option<Self> {
        let (core, prerelease, metadata) = split(text)?;
        let mut numbers = [0; 3];
        for (index, part) in core.split('.').enumerate() {
            *numbers.get_mut(index)? = part.parse().ok()?;
        }
        let is_padded =
            |part: &str| part.len() > 1 && part.starts_with('0') && part.bytes().all(|b| b.is_ascii_digit());
        (!prerelease.split('.').any(is_padded)).then(|| Self {
            numbers,
            prerelease: prerelease.to_owned(),
            metadata: metadata.to_owned(),
            original: text.to_owned(),
        })
    }

    /// By precedence, in which metadata does not count.
    pub fn compare(&self, other: &Self) -> Ordering {
        self.numbers.cmp(&other.numbers).then_with(|| match (self.prerelease.is_empty(), other.prerelease.is_empty()) {
            (false, false) => self.identifiers().cmp(other.identifiers()),
            (is_release, other_is_release) => is_release.cmp(&other_is_release),
        })
    }

    fn identifiers(&self) -> impl Iterator<Item = Identifier<'_>> {
        self.prerelease.split('.').map(|part| part.parse().map_or(Identifier::Word(part), Identifier::Number))
    }

    /// Raises the number at this index, and zeroes those after it. The next patch of a prerelease is its release.
    pub fn next(&self, index: usize) -> Self {
        let mut numbers = self.numbers;
        numbers[index] = numbers[index].wrapping_add((index < 2 || self.prerelease.is_empty()).into());
        numbers[index + 1..].fill(0);
        let mut next = Self { numbers, prerelease: String::new(), metadata: String::new(), original: String::new() };
        next.original = format!("{}{next}", if self.original.starts_with('v') { "v" } else { "" });
        next
    }
}

/// The numbers, the prerelease and the metadata, if the last two are well formed.
pub fn split(text: &str) -> Option<(&str, &str, &str)> {
    fn cut(text: &str, mark: char) -> Option<(&str, &str)> {
        let is_identifier =
            |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-');
        match text.split_once(mark) {
            Some((before, after)) => after.split('.').all(is_identifier).then_some((before, after)),
            None => Some((text, "")),
        }
    }
    let (rest, metadata) = cut(text.strip_prefix('v').unwrap_or(text), '+')?;
    let (core, prerelease) = cut(rest, '-')?;
    Some((core, prerelease, metadata))
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.numbers;
        write!(f, "{major}.{minor}.{patch}")?;
        for (mark, part) in [('-', &self.prerelease), ('+', &self.metadata)] {
            if !part.is_empty() {
                write!(f, "{mark}{part}")?;
            }
        }
        Ok(())
    }
}
