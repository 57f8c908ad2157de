//! Problems in a user's files, with the place and the way out.

use std::fmt;

use serde::Serialize;

/// A text file, under the name that messages show.
#[derive(Debug, Clone)]
pub struct TextFile {
    pub name: String,
    pub text: String,
}

impl TextFile {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into() }
    }

    /// Reads UTF-8, or UTF-16 with a byte order mark. Line ends are kept.
    pub fn decode(name: &str, bytes: &[u8]) -> Result<Self, Diagnostic> {
        let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
            let (pairs, odd) = rest.as_chunks::<2>();
            let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
            String::from_utf16(&units).ok().filter(|_| odd.is_empty())
        };
        let text = match bytes {
            [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
            [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
            [0xEF, 0xBB, 0xBF, rest @ ..] | rest => String::from_utf8(rest.to_vec()).ok(),
        };
        match text.filter(|text| !text.contains('\0')) {
            Some(text) => Ok(Self::new(name, text)),
            None => {
                let lossy = String::from_utf8_lossy(bytes);
                let line = lossy.lines().position(|line| line.contains(['\0', char::REPLACEMENT_CHARACTER]));
                let problem = Diagnostic::new(name, "this is not UTF-8 text, nor UTF-16 with a byte order mark");
                Err(Diagnostic { line: line.map(|index| index + 1), ..problem }.help("save the file as UTF-8"))
            }
        }
    }

    /// A problem on a line of this file, counted from 1.
    pub fn problem(&self, line: usize, message: impl Into<String>) -> Diagnostic {
        let line = line.clamp(1, self.text.lines().count().max(1));
        let excerpt = self.text.lines().nth(line - 1).map(|text| shorten(text.trim_end(), 160));
        Diagnostic { line: Some(line), excerpt, ..Diagnostic::new(&self.name, message) }
    }
}

/// One problem. The excerpt is always source text and never a rendered value.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Diagnostic {
    pub file: String,
    pub line: Option<usize>,
    pub message: String,
    pub excerpt: Option<String>,
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn new(file: impl Into<String>, message: impl Into<String>) -> Self {
        Self { file: file.into(), line: None, message: message.into(), excerpt: None, help: None }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    fn place(&self) -> String {
        self.line.map_or_else(|| self.file.clone(), |line| format!("{}:{line}", self.file))
    }

    /// The problem on one line, for a status message.
    pub fn brief(&self) -> String {
        let help = self.help.as_ref().map(|help| format!("; {help}")).unwrap_or_default();
        format!("{}: {}{help}", self.place(), self.message)
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n  --> {}", self.message, self.place())?;
        if let (Some(line), Some(excerpt)) = (self.line, &self.excerpt) {
            write!(f, "\n{line:>5} | {excerpt}")?;
        }
        self.help.iter().try_for_each(|help| write!(f, "\n  help: {help}"))
    }
}

impl std::error::Error for Diagnostic {}

/// Advice for a name that is not among the valid ones: the nearest, or else all of them.
pub fn suggest<'a>(given: &str, valid: impl IntoIterator<Item = &'a str>) -> String {
    let valid: Vec<&str> = valid.into_iter().collect();
    let given = shorten(given, 64).to_lowercase();
    let closeness = |name: &str| {
        let name = name.to_lowercase();
        // Jaro-Winkler alone is too harsh on one slip in a short word.
        let is_one_slip = name.len() > 2 && strsim::osa_distance(&given, &name) == 1;
        strsim::jaro_winkler(&given, &name).max(if is_one_slip { 0.85 } else { 0.0 })
    };
    match valid.iter().max_by(|a, b| closeness(a).total_cmp(&closeness(b))) {
        Some(nearest) if closeness(nearest) > 0.8 => format!("did you mean `{nearest}`?"),
        Some(_) => format!("use one of: {}", valid.join(", ")),
        None => "there is none to choose from".to_owned(),
    }
}

/// Cuts text to at most `max` characters, marking the cut.
pub fn shorten(text: &str, max: usize) -> String {
    match text.char_indices().nth(max) {
        Some(_) => text.chars().take(max - 1).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {

    use super::*;

    #[test]
    fn decodes_byte_order_marks_and_names_the_line_of_other_encodings() {
        let utf16: Vec<u8> = "\u{feff}a: é\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(TextFile::decode("f", &utf16).unwrap().text, "a: é\r\n");
        assert_eq!(TextFile::decode("f", "\u{feff}a".as_bytes()).unwrap().text, "a");
        assert_eq!(TextFile::decode("f", b"a: 1\nb: caf\xe9\n").unwrap_err().line, Some(2));
    }

    #[test]
    fn suggests_the_nearest_name_or_lists_all() {
        assert_eq!(suggest("replcas", ["image", "replicas"]), "did you mean `replicas`?");
        assert_eq!(suggest("prot", ["image", "port"]), "did you mean `port`?");
        assert_eq!(suggest("zzz", ["image", "replicas"]), "use one of: image, replicas");
    }
}
