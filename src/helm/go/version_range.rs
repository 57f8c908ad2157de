//! Ranges of versions such as `>=1.20-0 <2 || ^3.1`. These are not Cargo's: a bare `1.2.3` is exact, for one.

use super::version::{self, Version};

/// A version is in it if it meets every bound of any one list.
pub struct VersionRange(Vec<Vec<Bound>>);

struct Bound {
    operator: Operator,
    /// With 0 for each number that is left open.
    version: Version,
    /// How many of the three numbers are given.
    given: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Operator {
    Is,
    IsNot,
    Above,
    Below,
    AtLeast,
    AtMost,
    Tilde,
    Caret,
}

/// Where one starts with another, the longer comes first.
const OPERATORS: [(&str, Operator); 12] = [
    (">=", Operator::AtLeast),
    ("=>", Operator::AtLeast),
    ("<=", Operator::AtMost),
    ("=<", Operator::AtMost),
    ("!=", Operator::IsNot),
    ("~>", Operator::Tilde),
    ("=", Operator::Is),
    (">", Operator::Above),
    ("<", Operator::Below),
    ("~", Operator::Tilde),
    ("^", Operator::Caret),
    ("", Operator::Is),
];

impl VersionRange {
    pub fn parse(text: &str) -> Option<Self> {
        text.split("||").map(bounds).collect::<Option<_>>().map(Self)
    }

    pub fn contains(&self, version: &Version) -> bool {
        self.0.iter().any(|bounds| bounds.iter().all(|bound| bound.admits(version)))
    }

    /// Whether both texts are valid, and the version is in the range.
    pub fn holds(range: &str, version: &str) -> bool {
        Self::parse(range).zip(Version::parse(version)).is_some_and(|(range, version)| range.contains(&version))
    }
}

fn bounds(text: &str) -> Option<Vec<Bound>> {
    let mut bounds: Vec<Bound> = Vec::new();
    let mut rest = text.trim_ascii();
    loop {
        let (sign, mut operator) = *OPERATORS.iter().find(|(sign, _)| rest.starts_with(sign))?;
        rest = &rest[sign.len()..];
        // `1.2 - 1.4` is `>=1.2 <=1.4`.
        if let (Some(after), Some(from)) = (rest.strip_prefix("- "), bounds.last_mut()) {
            (from.operator == Operator::Is && sign.is_empty()).then_some(())?;
            from.operator = Operator::AtLeast;
            operator = Operator::AtMost;
            rest = after;
        }
        rest = rest.trim_ascii_start();
        let (written, after) =
            rest.split_at(rest.find(|c: char| c.is_ascii_whitespace() || c == ',').unwrap_or(rest.len()));
        bounds.push(Bound::new(operator, written)?);
        if after.is_empty() {
            return Some(bounds);
        }
        rest = after.trim_ascii_start();
        rest = rest.strip_prefix(',').unwrap_or(rest).trim_ascii_start();
    }
}

impl Bound {
    fn new(operator: Operator, written: &str) -> Option<Self> {
        let (core, prerelease, _) = version::split(written)?;
        let parts: Vec<&str> = core.split('.').collect();
        let is_open = |part: &&str| ["x", "X", "*"].contains(part);
        let is_valid = |part: &&str| is_open(part) || part.parse::<u64>().is_ok();
        (parts.len() <= 3 && parts.iter().all(is_valid)).then_some(())?;
        let given = parts.iter().position(is_open).unwrap_or(parts.len());
        let numbers = if given == 0 { "0".to_owned() } else { parts[..given].join(".") };
        let dash = if prerelease.is_empty() { "" } else { "-" };
        Some(Self { operator, version: Version::parse(&format!("{numbers}{dash}{prerelease}"))?, given })
    }

    fn admits(&self, version: &Version) -> bool {
        let is_exact = self.given == 3;
        let order = version.compare(&self.version);
        if self.operator == Operator::IsNot && is_exact {
            return order.is_ne();
        }
        // A prerelease, such as a cluster's `-gke.1`, meets only a bound that has one.
        if !version.prerelease.is_empty() && self.version.prerelease.is_empty() {
            return false;
        }
        let in_first = |count: usize| version.numbers[..count].cmp(&self.version.numbers[..count]);
        let is_partial = matches!(self.given, 1 | 2);
        let is_anything = !is_partial && self.version.numbers == [0; 3];
        match self.operator {
            Operator::Is if is_exact => order.is_eq(),
            Operator::Is | Operator::Tilde => order.is_ge() && (is_anything || in_first(self.given.min(2)).is_eq()),
            Operator::IsNot if is_partial => {
                in_first(self.given).is_ne() || (self.given == 2 && version.prerelease != self.version.prerelease)
            }
            Operator::IsNot => order.is_ne(),
            Operator::Above if is_partial => in_first(self.given).is_gt(),
            Operator::Above => order.is_gt(),
            Operator::Below => order.is_lt(),
            Operator::AtLeast => order.is_ge(),
            Operator::AtMost if is_exact => order.is_le(),
            Operator::AtMost => in_first(if self.given == 1 { 1 } else { 2 }).is_le(),
            Operator::Caret => {
                let up_to_first_count =
                    self.version.numbers.iter().position(|number| *number > 0).map_or(3, |at| at + 1);
                order.is_ge()
                    && in_first(if is_partial { up_to_first_count.min(self.given) } else { up_to_first_count }).is_eq()
            }
        }
    }
}
