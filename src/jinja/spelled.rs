//! The objects that a template's text spells out, in all of its branches. They decide what is watched and what RBAC grants.

use super::files::TemplateFiles;
use super::tags::{Tag, TagKind, tags};
use crate::model::hash::digest;
use crate::model::identity::Gvk;
use crate::model::yaml::{self, Node};

/// Stands in for a tag. It is valid in a plain scalar and in no real kind.
const TAG_MARK: &str = "\u{fdd0}";

/// An object as far as the text shows it. A key appears once for each branch that has it, and equal tags read alike.
pub struct Spelled {
    pub kind: Gvk,
    /// Its lines are those of the file.
    pub node: Node,
    /// The file inside templates/, which may be a helper.
    pub file: String,
}

impl Spelled {
    /// Whether a text of the object is the same in every rendering that has it.
    pub fn is_literal(text: &str) -> bool {
        !text.contains(TAG_MARK)
    }
}

/// The objects that a file spells out, with those of the helpers that it uses as whole documents.
pub fn objects(name: &str, files: &TemplateFiles) -> Vec<Spelled> {
    let mut objects = Vec::new();
    let mut names = vec![name];
    let mut next = 0;
    while let Some(name) = names.get(next).copied() {
        let text = &files[name].text;
        let tags = tags(text);
        for tag in tags.iter().filter(|tag| tag.kind != TagKind::Comment && is_whole_document(tag, text)) {
            for helper in files.keys().map(String::as_str) {
                let is_named = tag.body(text).split(['\'', '"']).any(|word| word == helper);
                if is_named && !names.contains(&helper) {
                    names.push(helper);
                }
            }
        }
        for node in parse_loosely(&without_tags(text, &tags)) {
            collect(&node, name, &mut objects);
        }
        next += 1;
    }
    objects
}

fn starts_line(tag: &Tag, text: &str) -> bool {
    tag.range.start == 0 || text[..tag.range.start].ends_with('\n')
}

/// Whether a tag stands where it could give a whole object, as an `include` or a `render()` at the margin does.
fn is_whole_document(tag: &Tag, text: &str) -> bool {
    tag.own_lines(text).is_some() && (tag.kind == TagKind::Statement || starts_line(tag, text))
}

/// The text with each tag removed, or replaced by a word that stands for its value.
fn without_tags(text: &str, tags: &[Tag]) -> String {
    let mut masked = String::new();
    let mut copied = 0;
    for tag in tags {
        let before = text[..tag.range.start].trim_end_matches(' ');
        let after = &text[tag.range.end..];
        let is_first = before.ends_with('\n') || starts_line(tag, text);
        let is_last = after.is_empty() || after.starts_with('\n') || after.starts_with("{#");
        let wraps_line = tag.kind == TagKind::Statement && (is_first || is_last);
        let code = tag.code(text);
        let only_fails = code.starts_with("fail(") && !code.contains(" else ");
        let dropped_lines = tag.own_lines(text).filter(|_| tag.kind != TagKind::Value || is_whole_document(tag, text));
        let writes_nothing = dropped_lines.is_some() || tag.kind == TagKind::Comment || wraps_line || only_fails;
        let range = dropped_lines.unwrap_or(tag.range.clone());
        masked += &text[copied..range.start];
        if writes_nothing {
            masked.extend(text[range.clone()].matches('\n'));
        } else {
            masked.extend([TAG_MARK, &digest(tag.body(text))]);
        }
        copied = range.end;
    }
    masked + &text[copied..]
}

/// With its tags removed, a text has all of its branches side by side, and may not parse. Then each flow map at the
/// margin is tried as a document of its own. If that fails too, only the `apiVersion` and `kind` lines are read.
fn parse_loosely(text: &str) -> Vec<Node> {
    let mut nodes = Vec::new();
    let mut lines_above = 0;
    for document in format!("\n{text}").split("\n---") {
        let apart = || yaml::parse(&document.replace("\n{", "\n--- {"));
        let at_margin = || {
            let is_key = |line: &str| line.starts_with("apiVersion:") || line.starts_with("kind:");
            let keys: Vec<&str> = document.lines().map(|line| if is_key(line) { line } else { "" }).collect();
            yaml::parse(&keys.join("\n"))
        };
        for mut node in yaml::parse(document).or_else(|_| apart()).or_else(|_| at_margin()).unwrap_or_default() {
            // The line break that was put first counts for one.
            node.renumber(&|line| (line + lines_above).saturating_sub(1));
            nodes.push(node);
        }
        lines_above += document.matches('\n').count() + 1;
    }
    nodes
}

fn collect(node: &Node, file: &str, objects: &mut Vec<Spelled>) {
    let values = |name: &'static str| node.values(name);
    let [versions, names] = ["apiVersion", "kind"].map(|key| values(key).filter_map(Node::text).collect::<Vec<_>>());
    if names.iter().any(|name| name.ends_with("List")) && values("items").next().is_some() {
        return values("items").flat_map(Node::items).for_each(|item| collect(item, file, objects));
    }
    for (at, name) in names.iter().enumerate() {
        let paired = if versions.len() == names.len() { &versions[at..=at] } else { &versions[..] };
        let known = paired
            .iter()
            .filter(|version| ![version, name].iter().any(|text| text.is_empty() || text.contains(TAG_MARK)));
        objects.extend(known.map(|version| Spelled {
            kind: Gvk::new(version, name),
            node: node.clone(),
            file: file.to_owned(),
        }));
    }
}
