//! An Ansible template pastes text into YAML, and a template here gives values. This turns the one into the other.

use std::sync::LazyLock;

use regex::Regex;

use crate::jinja::{Tag, TagKind, is_yaml, tags};
use crate::model::yaml::outline::{has_content, in_block_scalar, indentation};

/// The last filter of an expression, if it only lays text out. Its groups are the name and the arguments.
static LAYOUT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\s*\|\s*(indent|trim|from_yaml|to_(?:nice_)?(?:yaml|json))(?:\(([^()]*)\))?$").expect("it is valid")
});

/// An expression without the filters that lay it out.
struct Pasted<'a> {
    expression: &'a str,
    /// It is written out as YAML or JSON, or it is a YAML file. Otherwise it is text that holds YAML.
    is_data: bool,
    /// What `indent` puts before its first line, if it has that filter.
    indent: Option<usize>,
}

impl<'a> Pasted<'a> {
    fn read(mut expression: &'a str, only_indent: bool) -> Self {
        let (mut is_data, mut indent) = (false, None);
        while let Some(found) = LAYOUT.captures(expression) {
            let arguments = found.get(2).map_or("", |arguments| arguments.as_str());
            match &found[1] {
                "indent" => {
                    let width =
                        arguments.split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse::<u8>().ok());
                    indent =
                        Some(if arguments.to_lowercase().contains("true") { width.unwrap_or(4).into() } else { 0 });
                }
                "trim" if indent.is_none() || !only_indent => {}
                _ if only_indent => break,
                _ => is_data = true,
            }
            expression = &expression[..found.get_match().start()];
        }
        let helper = expression.strip_prefix("render('").and_then(|rest| rest.strip_suffix("')"));
        Self { expression, is_data: is_data || helper.is_some_and(is_yaml), indent }
    }
}

pub fn rewrite(text: &str) -> String {
    let mut result = text.to_owned();
    for tag in tags(text).iter().rev().filter(|tag| tag.kind == TagKind::Value) {
        let in_block = in_block_scalar(text, tag.range.start);
        let pasted = Pasted::read(tag.body(text), in_block);
        let before = &text[..tag.range.start];
        match tag.own_lines(text) {
            Some(lines) if pasted.indent.is_some() || (pasted.is_data && !in_block) => {
                // `-%}` on the line above takes away the indentation, which `indent` then puts back.
                let above = text[..lines.start].trim_end().strip_suffix("-%}");
                let own = if above.is_some() && pasted.indent > Some(0) { 0 } else { tag.range.start - lines.start };
                let column = own + pasted.indent.unwrap_or(0);
                let line = if in_block {
                    format!("{{{{ {} }}}}", pasted.expression)
                } else {
                    structure(text, tag, column, &pasted)
                };
                result.replace_range(lines.start..tag.range.end, &format!("{}{line}", " ".repeat(column)));
                if let Some(above) = above {
                    result.remove(above.len());
                }
            }
            None if !in_block && pasted.is_data && is_whole_value(before, &text[tag.range.end..]) => {
                result.replace_range(tag.range.clone(), &format!("{{{{ {} }}}}", pasted.expression));
            }
            _ => {}
        }
    }
    result
}

fn is_whole_value(before: &str, after: &str) -> bool {
    (before.ends_with(": ") || before.ends_with("- ")) && after.lines().next().is_none_or(|rest| rest.trim().is_empty())
}

/// What lines at one column make up.
#[derive(Clone, Copy, PartialEq)]
enum Around {
    Map,
    List,
    /// Only other pasted lines.
    Unknown,
}

/// The line that gives a value its place: among the keys of a map, among the items of a list, or alone under a key.
fn structure(text: &str, tag: &Tag, column: usize, pasted: &Pasted) -> String {
    let is_simple = !pasted.expression.contains(' ') || pasted.expression.starts_with("render(");
    let operand = if is_simple { pasted.expression.to_owned() } else { format!("({})", pasted.expression) };
    let value = if pasted.is_data { operand } else { format!("{operand} | from_yaml") };
    let above = Vec::from_iter(text[..tag.range.start].rsplit('\n').skip(1).filter(|line| has_content(line)));
    let below = text[tag.range.end..].lines().skip(1).filter(|line| has_content(line));
    let opens_list = above.first().is_some_and(|line| indentation(line) == column && line.trim_end().ends_with(':'));
    let siblings = [neighbour(above.iter().copied(), column, true), neighbour(below, column, false)];
    let key = above.iter().find(|line| indentation(line) < column).map_or("", |line| line.trim().trim_end_matches(':'));
    let is_list_key = key.ends_with('s')
        && !["labels", "annotations", "resources", "limits", "requests"]
            .iter()
            .any(|map| key.to_lowercase().ends_with(map));
    let item = format!("- {{{{ {value} | splice }}}}");
    match siblings.into_iter().flatten().min_by_key(|around| *around == Around::Unknown) {
        _ if opens_list => item,
        Some(Around::List) => item,
        Some(Around::Unknown) if is_list_key || key.starts_with("env") => item,
        Some(Around::Map | Around::Unknown) => format!("<<: {{{{ {value} }}}}"),
        None => format!("{{{{ {value} }}}}"),
    }
}

/// What the nearest line at this column shows, within the same block.
fn neighbour<'a>(lines: impl Iterator<Item = &'a str>, column: usize, is_above: bool) -> Option<Around> {
    let mut found = None;
    for line in lines.take_while(|line| line.trim_end() != "---") {
        let content = line.trim();
        if content.starts_with("{{") && content.ends_with("}}") && !content.contains("}}:") {
            found = found.or((indentation(line) == column).then_some(Around::Unknown));
        } else if indentation(line) == column {
            return Some(if content.starts_with("- ") || content == "-" { Around::List } else { Around::Map });
        } else if indentation(line) < column {
            // The first key of an item is on the line of its dash.
            let is_first_key = is_above && indentation(line) + 2 == column && content.starts_with("- ");
            return if is_first_key { Some(Around::Map) } else { found };
        }
    }
    found
}
