//! The objects that a template's text spells out, in all of its branches. They decide what is watched and what RBAC grants.

use super::{TemplateFiles, scan};
use crate::model::object::{Gvk, digest};
use crate::model::yaml;
use crate::model::yaml::Node;

/// Stands in for a tag. It is valid in a plain scalar and in no real kind.
const UNKNOWN: &str = "\u{fdd0}";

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
        !text.contains(UNKNOWN)
    }
}

pub fn objects(name: &str, files: &TemplateFiles) -> Vec<Spelled> {
    let mut objects = Vec::new();
    let mut names = vec![name];
    let mut next = 0;
    while let Some(text) = names.get(next).map(|name| &files[*name].text) {
        let mut masked = String::new();
        let mut copied = 0;
        for tag in scan::tags(text) {
            let lines = tag.own_lines(text);
            let starts_line = tag.range.start == 0 || text[..tag.range.start].ends_with('\n');
            let is_whole_document = lines.is_some() && (tag.sort == b'%' || starts_line);
            if is_whole_document && tag.sort != b'#' {
                let body = tag.body(text);
                let mentioned = |name: &&str| body.split(['\'', '"']).any(|word| word == *name);
                let helpers: Vec<&str> = files.keys().map(String::as_str).filter(mentioned).collect();
                names.extend(helpers.into_iter().filter(|helper| !names.contains(helper)).collect::<Vec<_>>());
            }
            let before = text[..tag.range.start].trim_end_matches(' ');
            let after = &text[tag.range.end..];
            let wraps_line = tag.sort == b'%'
                && (before.ends_with('\n')
                    || starts_line
                    || after.is_empty()
                    || after.starts_with('\n')
                    || after.starts_with("{#"));
            let code = scan::without_strings(tag.body(text));
            let only_fails = code.starts_with("fail(") && !code.contains(" else ");
            let dropped = lines.filter(|_| tag.sort != b'{' || is_whole_document);
            let stand_in = if dropped.is_some() || tag.sort == b'#' || wraps_line || only_fails {
                String::new()
            } else {
                format!("{UNKNOWN}{}", digest(tag.body(text)))
            };
            let range = dropped.unwrap_or(tag.range);
            let breaks = if stand_in.is_empty() {
                "\n".repeat(text[range.clone()].matches('\n').count())
            } else {
                String::new()
            };
            masked.extend([&text[copied..range.start], &stand_in, &breaks]);
            copied = range.end;
        }
        masked += &text[copied..];
        let mut lines_above = 0;
        for document in format!("\n{masked}").split("\n---") {
            // Branches side by side may not parse. Flow maps are then read apart, and else only the two keys at the margin.
            let apart = || yaml::parse(&document.replace("\n{", "\n--- {"));
            let at_margin = || {
                let keys = document
                    .lines()
                    .map(|line| if line.starts_with("apiVersion:") || line.starts_with("kind:") { line } else { "" });
                yaml::parse(&keys.collect::<Vec<_>>().join("\n"))
            };
            for mut node in yaml::parse(document).or_else(|_| apart()).or_else(|_| at_margin()).unwrap_or_default() {
                // The line break that was put first counts for one.
                node.renumber(&|line| (line + lines_above).saturating_sub(1));
                collect(&node, names[next], &mut objects);
            }
            lines_above += document.matches('\n').count() + 1;
        }
        next += 1;
    }
    objects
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
            .filter(|version| ![version, name].iter().any(|text| text.is_empty() || text.contains(UNKNOWN)));
        objects.extend(known.map(|version| Spelled {
            kind: Gvk::new(version, name),
            node: node.clone(),
            file: file.to_owned(),
        }));
    }
}
