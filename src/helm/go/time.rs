//! Go's `time.Time`. The local zone is always UTC, as in an operator's container.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::{Offset, TimeZoneDatabase};

use super::layout::{MONTHS, Padding, Part, Unit, WEEKDAYS, parts};

#[derive(Debug, Clone, PartialEq)]
pub struct Time {
    pub instant: Timestamp,
    offset: Offset,
    /// Such as `CET`. It is empty if only the offset is known.
    zone: String,
}

impl Time {
    pub fn utc(instant: Timestamp) -> Self {
        Self { instant, offset: Offset::UTC, zone: "UTC".to_owned() }
    }

    /// The start of the year 1, which Go has for no time at all.
    pub fn zero() -> Self {
        Self::utc(Timestamp::constant(-62_135_596_800, 0))
    }

    /// In UTC if there is no zone of this name.
    pub fn in_zone(instant: Timestamp, name: &str) -> Self {
        let Some(zone) = TimeZoneDatabase::bundled().get(name).ok().filter(|zone| zone.iana_name() == Some(name))
        else {
            return Self::utc(instant);
        };
        let there = zone.to_offset_info(instant);
        Self { instant, offset: there.offset(), zone: there.abbreviation().to_owned() }
    }

    /// Another instant, in the same zone.
    pub fn moved_to(&self, instant: Timestamp) -> Self {
        Self { instant, ..self.clone() }
    }

    pub fn civil(&self) -> DateTime {
        self.offset.to_datetime(self.instant)
    }

    pub fn unix(&self) -> i64 {
        self.instant.as_nanosecond().div_euclid(1_000_000_000) as i64
    }

    pub fn in_json(&self) -> String {
        self.format("2006-01-02T15:04:05.999999999Z07:00")
    }

    pub fn format(&self, layout: &str) -> String {
        parts(layout).map(|part| self.write(part)).collect()
    }

    fn write(&self, part: Part) -> String {
        let civil = self.civil();
        let name = |name: &str, is_short| if is_short { &name[..3] } else { name }.to_owned();
        match part {
            Part::Literal(text) => text.to_owned(),
            Part::Number(unit, Padding::None) => amount(civil, unit).to_string(),
            Part::Number(unit, Padding::Zeros(width)) => format!("{:0width$}", amount(civil, unit)),
            Part::Number(unit, Padding::Spaces(width)) => format!("{:width$}", amount(civil, unit)),
            Part::MonthName { is_short } => name(MONTHS[civil.month() as usize - 1], is_short),
            Part::WeekdayName { is_short } => {
                name(WEEKDAYS[civil.weekday().to_sunday_zero_offset() as usize], is_short)
            }
            Part::HalfOfDay(both) => if civil.hour() < 12 { &both[..2] } else { &both[2..] }.to_owned(),
            Part::ZoneName if self.zone.is_empty() => self.write(Part::Offset("-0700")),
            Part::ZoneName => self.zone.clone(),
            Part::Offset(form) if form.starts_with('Z') && self.offset == Offset::UTC => "Z".to_owned(),
            Part::Offset(form) => {
                let size = self.offset.seconds().abs();
                let fields = [size / 3600, size / 60 % 60, size % 60].map(|field| format!("{field:02}"));
                let shown = &fields[..form.replace(':', "").len() / 2];
                let sign = if self.offset.is_negative() { '-' } else { '+' };
                format!("{sign}{}", shown.join(if form.contains(':') { ":" } else { "" }))
            }
            Part::Fraction(form) => {
                let text = format!("{}{:09}", &form[..1], civil.subsec_nanosecond());
                let text = &text[..form.len().min(text.len())];
                if form.ends_with('9') { text.trim_end_matches('0').trim_end_matches(['.', ',']) } else { text }
                    .to_owned()
            }
        }
    }

    pub fn parse(layout: &str, text: &str) -> Option<Self> {
        let mut reader = Reader { rest: text, ..Reader::default() };
        let mut parts = parts(layout).peekable();
        while let Some(part) = parts.next() {
            reader.read(part)?;
            // Seconds may have a fraction that the layout does not show.
            if matches!(part, Part::Number(Unit::Second, _)) && !matches!(parts.peek(), Some(Part::Fraction(_))) {
                reader.fraction();
            }
        }
        reader.finish()
    }
}

impl std::fmt::Display for Time {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.format("2006-01-02 15:04:05.999999999 -0700 MST"))
    }
}

fn amount(civil: DateTime, unit: Unit) -> i16 {
    match unit {
        Unit::Year => civil.year(),
        Unit::YearOfCentury => civil.year() % 100,
        Unit::Month => civil.month().into(),
        Unit::Day => civil.day().into(),
        Unit::DayOfYear => civil.day_of_year(),
        Unit::Hour => civil.hour().into(),
        Unit::HourOfTwelve => (i16::from(civil.hour()) + 11) % 12 + 1,
        Unit::Minute => civil.minute().into(),
        Unit::Second => civil.second().into(),
    }
}

#[derive(Default)]
struct Reader<'a> {
    rest: &'a str,
    amounts: Vec<(Unit, i16)>,
    nanoseconds: i32,
    is_afternoon: Option<bool>,
    offset: Option<Offset>,
    zone: Option<&'a str>,
}

impl<'a> Reader<'a> {
    fn read(&mut self, part: Part) -> Option<()> {
        match part {
            Part::Literal(" ") => self.rest = self.rest.strip_prefix(' ').unwrap_or(self.rest).trim_start_matches(' '),
            Part::Literal(text) => self.rest = self.rest.strip_prefix(text)?,
            Part::Number(unit, padding) => {
                let amount = match padding {
                    Padding::Zeros(width) if unit != Unit::Hour => self.digits(width, width)?,
                    Padding::Spaces(width) => {
                        self.rest = self.rest.trim_start_matches(' ');
                        self.digits(1, width)?
                    }
                    _ => self.digits(1, 2)?,
                };
                self.amounts.push((unit, amount));
            }
            Part::MonthName { is_short } => {
                let month = self.name(&MONTHS, is_short)?;
                self.amounts.push((Unit::Month, month as i16 + 1));
            }
            Part::WeekdayName { is_short } => drop(self.name(&WEEKDAYS, is_short)?),
            Part::HalfOfDay(both) => self.is_afternoon = Some(self.name(&[&both[..2], &both[2..]], false)? == 1),
            Part::ZoneName => self.zone = Some(self.take(|c| c.is_ascii_uppercase(), 5)).filter(|name| name.len() >= 3),
            Part::Offset(form) => self.offset = Some(self.read_offset(form)?),
            Part::Fraction(form) => {
                let digits = self.fraction();
                (form.ends_with('9') || digits == form.len() - 1).then_some(())?;
            }
        }
        Some(())
    }

    fn take(&mut self, wanted: fn(char) -> bool, most: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.chars().take(most).take_while(|c| wanted(*c)).count());
        self.rest = rest;
        taken
    }

    fn digits(&mut self, least: usize, most: usize) -> Option<i16> {
        Some(self.take(|c| c.is_ascii_digit(), most)).filter(|digits| digits.len() >= least)?.parse().ok()
    }

    fn name(&mut self, names: &[&str], is_short: bool) -> Option<usize> {
        let spelled = |name: &&str| if is_short { 3 } else { name.len() };
        let starts = |name: &&str| {
            self.rest.get(..spelled(name)).is_some_and(|start| start.eq_ignore_ascii_case(&name[..start.len()]))
        };
        let index = names.iter().position(starts)?;
        self.rest = &self.rest[spelled(&names[index])..];
        Some(index)
    }

    /// Returns how many digits there were.
    fn fraction(&mut self) -> usize {
        let after_mark = self.rest.strip_prefix(['.', ',']);
        let Some(rest) = after_mark.filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit())) else { return 0 };
        self.rest = rest;
        let digits = self.take(|c| c.is_ascii_digit(), usize::MAX);
        self.nanoseconds = format!("{digits:0<9.9}").parse().unwrap_or(0);
        digits.len()
    }

    fn read_offset(&mut self, form: &str) -> Option<Offset> {
        if let Some(rest) = self.rest.strip_prefix('Z').filter(|_| form.starts_with('Z')) {
            self.rest = rest;
            return Some(Offset::UTC);
        }
        let sign = if self.name(&["+", "-"], false)? == 0 { 1 } else { -1 };
        let mut seconds = 0;
        for unit in [3600, 60, 1].into_iter().take(form.replace(':', "").len() / 2) {
            if unit < 3600 && form.contains(':') {
                self.rest = self.rest.strip_prefix(':')?;
            }
            seconds += unit * i32::from(self.digits(2, 2)?);
        }
        Offset::from_seconds(sign * seconds).ok()
    }

    fn finish(self) -> Option<Time> {
        let amount = |unit| self.amounts.iter().rev().find(|(other, _)| *other == unit).map(|(_, amount)| *amount);
        let small = |unit, default| i8::try_from(amount(unit).unwrap_or(default)).ok();
        let century = amount(Unit::YearOfCentury).map(|year| year + if year >= 69 { 1900 } else { 2000 });
        let year = amount(Unit::Year).or(century).unwrap_or(0);
        let mut date = Date::new(year, small(Unit::Month, 1)?, small(Unit::Day, 1)?).ok()?;
        if let Some(day) = amount(Unit::DayOfYear) {
            date = date.with().day_of_year(day).build().ok()?;
        }
        let hour = match (small(Unit::Hour, amount(Unit::HourOfTwelve).unwrap_or(0))?, self.is_afternoon) {
            (12, Some(false)) => 0,
            (hour @ ..12, Some(true)) => hour + 12,
            (hour, _) => hour,
        };
        let clock = jiff::civil::Time::new(hour, small(Unit::Minute, 0)?, small(Unit::Second, 0)?, self.nanoseconds);
        let offset = self.offset.unwrap_or(Offset::UTC);
        let zone = self.zone.unwrap_or(if offset == Offset::UTC { "UTC" } else { "" }).to_owned();
        let instant = offset.to_timestamp(date.to_datetime(clock.ok()?)).ok()?;
        self.rest.is_empty().then_some(Time { instant, offset, zone })
    }
}
