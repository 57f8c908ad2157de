//! Draws a diagnostic for a terminal, with a caret under its span.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::problem::Diagnostic;

impl Diagnostic {
    pub fn draw(&self, colored: bool) -> String {
        let title = Level::ERROR.primary_title(format!("{} [{}]", self.message, self.code));
        let group = Group::with_title(title);
        let group = match self.place.excerpt() {
            Some(line) => {
                let snippet = Snippet::source(line.text).line_start(line.number).path(&self.place.file);
                group.element(snippet.annotation(AnnotationKind::Primary.span(line.marked)))
            }
            None => group.element(Origin::path(&self.place.file)),
        };
        let group = group.elements(self.help.iter().map(|help| Level::HELP.message(help)));
        let renderer = if colored { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&[group])
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.draw(false))
    }
}

#[cfg(test)]
mod tests {

    use proptest::prelude::*;
    use serde_json::json;

    use crate::model::diagnostic::code::Code;
    use crate::model::diagnostic::problem::Place;

    #[test]
    fn the_caret_is_under_the_span_and_columns_count_characters() {
        let place = Place::new("f.yaml", &"a: 1\né: wrong # note\n".into(), 9..14);
        let problem = place.problem(Code::InvalidValue, "it is wrong").help("mend it");
        let expected = "\
error: it is wrong [invalid-value]
 --> f.yaml:2:4
  |
2 | é: wrong # note
  |    ^^^^^
  |
  = help: mend it";
        assert_eq!(problem.to_string(), expected);
        let span = json!({"start": {"line": 2, "column": 4}, "end": {"line": 2, "column": 9}});
        assert_eq!(problem.to_json()["span"], span);
    }

    proptest! {
        #[test]
        fn any_span_of_any_text_is_drawn_on_one_of_its_lines(
            text in "([aé漢🙂 \t\r\n\u{301}\u{1b}\u{202e}]|a{90}| {90}|漢{50}){0,12}",
            start in 0usize..400,
            length in 0usize..400,
        ) {
            let place = Place::new("f", &text.as_str().into(), start..start + length);
            let line = place.line().unwrap();
            prop_assert!(line <= text.lines().count().max(1));
            let location = format!("--> f:{line}:");
            prop_assert!(place.problem(Code::InvalidYaml, "m").to_string().contains(&location));
        }
    }
}
