//! The API server reads a `pattern` with Go's library, which lacks some of what yop's own has.

use regex_syntax::ast::parse::Parser;
use regex_syntax::ast::{
    self, Ast, ClassSetItem, ClassUnicodeKind, Flag, FlagsItemKind, HexLiteralKind, LiteralKind, Visitor,
};
use regex_syntax::ast::{RepetitionKind, RepetitionRange};

/// Go refuses a repetition past this count, also one that nested repetitions multiply up to.
const MOST_REPEATS: u32 = 1_000;

/// Why Go would refuse a pattern, with the way out.
pub fn fault(pattern: &str) -> Option<String> {
    use ast::ErrorKind::{ClassUnclosed, GroupUnclosed, GroupUnopened, UnsupportedLookAround};
    match Parser::new().parse(pattern) {
        Ok(parsed) => ast::visit(&parsed, GoSyntax { repeats: vec![1] }).err(),
        // Go takes some of what else this parser refuses.
        Err(error) => matches!(error.kind(), ClassUnclosed | GroupUnclosed | GroupUnopened | UnsupportedLookAround)
            .then(|| error.kind().to_string()),
    }
}

struct GoSyntax {
    /// For each repetition that is open: its count times those around it.
    repeats: Vec<u32>,
}

fn literal(literal: &ast::Literal) -> Result<(), String> {
    match &literal.kind {
        LiteralKind::HexFixed(kind) | LiteralKind::HexBrace(kind) if *kind != HexLiteralKind::X => {
            Err(format!(r"Go has no \u; write \x{{{:04x}}}", u32::from(literal.c)))
        }
        _ => Ok(()),
    }
}

/// Go knows the short names of categories, such as `Lu`, and the scripts, such as `Greek`.
fn unicode_class(class: &ast::ClassUnicode) -> Result<(), String> {
    let is_known = match &class.kind {
        ClassUnicodeKind::OneLetter(letter) => letter.is_ascii_uppercase(),
        ClassUnicodeKind::Named(name) => {
            let is_script = regex_syntax::parse(&format!(r"\p{{Script={name}}}")).is_ok();
            name.starts_with(char::is_uppercase) && (name.len() <= 2 || name == "Any" || is_script)
        }
        ClassUnicodeKind::NamedValue { .. } => false,
    };
    if is_known {
        Ok(())
    } else {
        Err(r"after \p, Go takes only a category such as Lu, or a script such as Greek".into())
    }
}

fn flags(flags: &ast::Flags) -> Result<(), String> {
    let is_foreign =
        |kind: &FlagsItemKind| matches!(kind, FlagsItemKind::Flag(Flag::IgnoreWhitespace | Flag::Unicode | Flag::CRLF));
    if flags.items.iter().any(|item| is_foreign(&item.kind)) {
        Err("Go has only the flags i, m, s and U".into())
    } else {
        Ok(())
    }
}

impl Visitor for GoSyntax {
    type Output = ();
    type Err = String;

    fn finish(self) -> Result<(), String> {
        Ok(())
    }

    fn visit_pre(&mut self, part: &Ast) -> Result<(), String> {
        match part {
            Ast::Literal(one) => literal(one),
            Ast::ClassUnicode(class) => unicode_class(class),
            Ast::Flags(set) => flags(&set.flags),
            Ast::Group(group) => group.flags().map_or(Ok(()), flags),
            Ast::Repetition(repetition) if matches!(*repetition.ast, Ast::Repetition(_)) => {
                Err("Go refuses one repetition right after another; put the first in (?:…)".into())
            }
            Ast::Repetition(repetition) => {
                use RepetitionRange::{AtLeast, Bounded, Exactly};
                let count = match repetition.op.kind {
                    RepetitionKind::Range(Exactly(count) | AtLeast(count) | Bounded(_, count)) => count.max(1),
                    _ => 1,
                };
                let repeats = count.saturating_mul(self.repeats.last().copied().unwrap_or(1));
                self.repeats.push(repeats);
                if repeats > MOST_REPEATS {
                    Err(format!("Go repeats at most {MOST_REPEATS} times; use maxLength"))
                } else {
                    Ok(())
                }
            }
            _ => Ok(()),
        }
    }

    fn visit_post(&mut self, part: &Ast) -> Result<(), String> {
        self.repeats.pop_if(|_| matches!(part, Ast::Repetition(_)));
        Ok(())
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), String> {
        match item {
            ClassSetItem::Literal(one) => literal(one),
            ClassSetItem::Range(range) => literal(&range.start).and(literal(&range.end)),
            ClassSetItem::Unicode(class) => unicode_class(class),
            _ => Ok(()),
        }
    }
}
