//! Go's layouts for dates, which show how one fixed time would be written: `Mon Jan 2 15:04:05 MST 2006`.

pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

#[derive(Clone, Copy)]
pub enum Part<'a> {
    Literal(&'a str),
    Number(Unit, Padding),
    MonthName {
        is_short: bool,
    },
    WeekdayName {
        is_short: bool,
    },
    /// `PM` or `pm`. It holds the words for both halves, as in `AMPM`.
    HalfOfDay(&'static str),
    ZoneName,
    /// Such as `Z07:00` or `-0700`.
    Offset(&'static str),
    /// Such as `.000`, or `.999` to leave out zeros at the end.
    Fraction(&'a str),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Year,
    YearOfCentury,
    Month,
    Day,
    DayOfYear,
    Hour,
    HourOfTwelve,
    Minute,
    Second,
}

#[derive(Clone, Copy)]
pub enum Padding {
    None,
    Zeros(usize),
    Spaces(usize),
}

/// Where one starts with another, the longer comes first.
const WORDS: [(&str, Part); 33] = [
    ("January", Part::MonthName { is_short: false }),
    ("Jan", Part::MonthName { is_short: true }),
    ("Monday", Part::WeekdayName { is_short: false }),
    ("Mon", Part::WeekdayName { is_short: true }),
    ("MST", Part::ZoneName),
    ("2006", Part::Number(Unit::Year, Padding::Zeros(4))),
    ("002", Part::Number(Unit::DayOfYear, Padding::Zeros(3))),
    ("__2", Part::Number(Unit::DayOfYear, Padding::Spaces(3))),
    ("_2", Part::Number(Unit::Day, Padding::Spaces(2))),
    ("01", Part::Number(Unit::Month, Padding::Zeros(2))),
    ("02", Part::Number(Unit::Day, Padding::Zeros(2))),
    ("03", Part::Number(Unit::HourOfTwelve, Padding::Zeros(2))),
    ("04", Part::Number(Unit::Minute, Padding::Zeros(2))),
    ("05", Part::Number(Unit::Second, Padding::Zeros(2))),
    ("06", Part::Number(Unit::YearOfCentury, Padding::Zeros(2))),
    ("15", Part::Number(Unit::Hour, Padding::Zeros(2))),
    ("1", Part::Number(Unit::Month, Padding::None)),
    ("2", Part::Number(Unit::Day, Padding::None)),
    ("3", Part::Number(Unit::HourOfTwelve, Padding::None)),
    ("4", Part::Number(Unit::Minute, Padding::None)),
    ("5", Part::Number(Unit::Second, Padding::None)),
    ("PM", Part::HalfOfDay("AMPM")),
    ("pm", Part::HalfOfDay("ampm")),
    ("-07:00:00", Part::Offset("-07:00:00")),
    ("-070000", Part::Offset("-070000")),
    ("-07:00", Part::Offset("-07:00")),
    ("-0700", Part::Offset("-0700")),
    ("-07", Part::Offset("-07")),
    ("Z07:00:00", Part::Offset("Z07:00:00")),
    ("Z070000", Part::Offset("Z070000")),
    ("Z07:00", Part::Offset("Z07:00")),
    ("Z0700", Part::Offset("Z0700")),
    ("Z07", Part::Offset("Z07")),
];

pub fn parts(mut layout: &str) -> impl Iterator<Item = Part<'_>> {
    std::iter::from_fn(move || {
        let first = layout.chars().next()?.len_utf8();
        let (length, part) =
            word(layout).or_else(|| fraction(layout)).unwrap_or((first, Part::Literal(&layout[..first])));
        layout = &layout[length..];
        Some(part)
    })
}

fn word(layout: &str) -> Option<(usize, Part<'static>)> {
    let (word, part) = WORDS.iter().find(|(word, _)| layout.starts_with(word))?;
    let starts_longer_word = ["Jan", "Mon"].contains(word) && layout[3..].starts_with(|c: char| c.is_ascii_lowercase());
    (!starts_longer_word && !layout.starts_with("_2006")).then_some((word.len(), *part))
}

fn fraction(layout: &str) -> Option<(usize, Part<'_>)> {
    let digits = layout.strip_prefix(['.', ','])?;
    let after = digits.trim_start_matches(digits.chars().next().filter(|c| "09".contains(*c))?);
    let length = layout.len() - after.len();
    (!after.starts_with(|c: char| c.is_ascii_digit())).then_some((length, Part::Fraction(&layout[..length])))
}
