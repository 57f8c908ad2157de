//! The tags of a template's text, as minijinja's tokenizer finds them.

use std::ops::Range;

use minijinja::machinery::{Token, tokenize};
use minijinja::syntax::SyntaxConfig;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum TagKind {
    /// `{{ … }}`
    Value,
    /// `{% … %}`
    Statement,
    /// `{# … #}`
    Comment,
}

pub struct Tag<'a> {
    pub kind: TagKind,
    /// The tag with its delimiters. It runs to the end of the text if it is never closed.
    pub range: Range<usize>,
    /// The tokens between the delimiters, up to the first that is not valid Jinja.
    pub tokens: Vec<Token<'a>>,
    /// Where each of `tokens` is in the text.
    pub spans: Vec<Range<usize>>,
}

impl Tag<'_> {
    fn new(kind: TagKind, range: Range<usize>) -> Self {
        Self { kind, range, tokens: Vec::new(), spans: Vec::new() }
    }

    /// What stands between the delimiters, without whitespace controls.
    pub fn body<'a>(&self, text: &'a str) -> &'a str {
        let inner = text.get(self.range.start + 2..self.range.end.saturating_sub(2)).unwrap_or_default();
        inner.trim_matches(['-', '+']).trim()
    }

    /// The body with its string literals emptied, so that words in them are not taken for code.
    pub fn code(&self, text: &str) -> String {
        let mut code = String::new();
        let mut copied = self.range.start;
        for (token, span) in self.tokens.iter().zip(&self.spans) {
            if matches!(token, Token::Str(_) | Token::String(_)) {
                code += &text[copied..=span.start];
                copied = span.end - 1;
            }
        }
        code += &text[copied..self.range.end];
        Self::new(self.kind, 0..code.len()).body(&code).to_owned()
    }

    /// The whole lines that the tag takes up, if nothing but indentation shares them.
    pub fn own_lines(&self, text: &str) -> Option<Range<usize>> {
        let start = text[..self.range.start].trim_end_matches([' ', '\t']).len();
        let rest = text[self.range.end..].trim_start_matches([' ', '\t']);
        let alone = (start == 0 || text[..start].ends_with('\n')) && (rest.is_empty() || rest.starts_with('\n'));
        alone.then(|| start..text.len().min(text.len() - rest.len() + 1))
    }
}

pub fn syntax() -> SyntaxConfig {
    SyntaxConfig::builder().keep_trailing_newline(true).build().expect("the default delimiters are valid")
}

/// Every tag, in order. Text that is not valid Jinja, such as a Helm template, gives its tags too.
pub fn tags(text: &str) -> Vec<Tag<'_>> {
    let mut tags = Vec::new();
    let mut start = 0;
    while start < text.len() {
        start = read_tags(text, start, &mut tags);
    }
    tags
}

/// Adds the tags from `start` up to the first error, and returns where to go on.
fn read_tags<'a>(text: &'a str, start: usize, tags: &mut Vec<Tag<'a>>) -> usize {
    let mut open: Option<Tag> = None;
    let mut end = start;
    for (token, span) in tokenize(&text[start..], false, syntax()).map_while(Result::ok) {
        let span = start + span.start_offset as usize..start + span.end_offset as usize;
        match (&mut open, token) {
            (None, token) => {
                add_skipped_tags(text, end..span.start, tags);
                open = match token {
                    Token::VariableStart => Some(Tag::new(TagKind::Value, span.clone())),
                    Token::BlockStart => Some(Tag::new(TagKind::Statement, span.clone())),
                    _ => None,
                };
            }
            (Some(tag), Token::VariableEnd | Token::BlockEnd) => {
                tag.range.end = span.end;
                tags.extend(open.take());
            }
            (Some(tag), token) => {
                tag.tokens.push(token);
                tag.spans.push(span.clone());
            }
        }
        end = span.end;
    }
    let Some(mut broken) = open else {
        add_skipped_tags(text, end..text.len(), tags);
        return text.len();
    };
    let closing = if broken.kind == TagKind::Value { "}}" } else { "%}" };
    let resume = text[end..].find(closing).map_or(text.len(), |at| end + at + closing.len());
    broken.range.end = resume;
    tags.push(broken);
    resume
}

/// The tokenizer gives no token for a comment, `{% raw %}` or `{% endraw %}`. Only they and white space lie in its gaps.
fn add_skipped_tags(text: &str, gap: Range<usize>, tags: &mut Vec<Tag>) {
    let mut rest = text[gap.clone()].trim_start();
    loop {
        let (kind, closing) = match rest.get(..2) {
            Some("{#") => (TagKind::Comment, "#}"),
            Some("{%") => (TagKind::Statement, "%}"),
            _ => return,
        };
        let Some((_, after)) = rest[2..].split_once(closing) else { return };
        tags.push(Tag::new(kind, gap.end - rest.len()..gap.end - after.len()));
        rest = after.trim_start();
    }
}
