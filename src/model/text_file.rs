//! A user's text file, and places in it.

use std::ops::Range;
use std::sync::Arc;

use super::diagnostic::{Code, Diagnostic, Place};

/// A text file, under the name that messages show.
#[derive(Debug, Clone)]
pub struct TextFile {
    pub name: String,
    pub text: Arc<str>,
}

impl TextFile {
    pub fn new(name: impl Into<String>, text: impl Into<Arc<str>>) -> Self {
        Self { name: name.into(), text: text.into() }
    }

    /// Reads UTF-8, or UTF-16 with a byte order mark. Line ends are kept.
    pub fn decode(name: &str, bytes: &[u8]) -> Result<Self, Diagnostic> {
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        let file = Self::new(name, text);
        if !is_malformed && !file.text.contains('\0') {
            return Ok(file);
        }
        let place = file.word_at(file.text.find(['\0', char::REPLACEMENT_CHARACTER]).unwrap_or(0));
        let problem = place.problem(Code::UnreadableFile, "this is not UTF-8 text, nor UTF-16 with a byte order mark");
        Err(problem.help("save the file as UTF-8"))
    }

    pub fn with_unix_line_ends(self) -> Self {
        Self::new(self.name, self.text.replace("\r\n", "\n").replace('\r', "\n"))
    }

    pub fn place(&self, bytes: Range<usize>) -> Place {
        Place::new(&self.name, &self.text, bytes)
    }

    /// From a byte up to the next white space.
    pub fn word_at(&self, offset: usize) -> Place {
        let rest = self.text.get(offset..).unwrap_or_default();
        self.place(offset..offset + rest.find(char::is_whitespace).unwrap_or(rest.len()))
    }

    /// A line, counted from 1, without its indentation.
    pub fn line(&self, number: usize) -> Place {
        let start: usize = self.text.split_inclusive('\n').take(number.saturating_sub(1)).map(str::len).sum();
        let unindented = self.text[start..].trim_start_matches([' ', '\t']);
        self.place(self.text.len() - unindented.len()..self.text.len())
    }
}

#[cfg(test)]
mod tests {

    use super::*;

    #[test]
    fn decodes_byte_order_marks_and_names_the_line_of_other_encodings() {
        let utf16: Vec<u8> = "\u{feff}a: é\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(&*TextFile::decode("f", &utf16).unwrap().text, "a: é\r\n");
        assert_eq!(&*TextFile::decode("f", "\u{feff}a".as_bytes()).unwrap().text, "a");
        assert_eq!(TextFile::decode("f", b"a: 1\nb: caf\xe9\n").unwrap_err().place.line(), Some(2));
    }
}
