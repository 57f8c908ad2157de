//! Makes a schema take renamed fields under their old names too.
//!
//! The server knows nothing of renames. So it must give the new field no default, which would win over the old one, and
//! no rule may count on that field being there.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use regex::Regex;
use serde_json::{Value, json};

use super::cel_types::cel_name;
use super::defaults::fill_defaults;
use super::immutable::{RULE, immutable_paths, is_immutable};
use super::renames::{FieldPath, Rename, field_at, remove, value_at};
use super::violation::Violation;
use crate::model::json::{JsonExt, map_at, take};

const RULES: &str = "x-kubernetes-validations";

/// `root` is the schema of a whole resource, and has each new field in its spec.
pub fn allow_old_names(root: &mut Value, renames: &[Rename]) -> Result<(), Violation> {
    let declared = root["properties"]["spec"].clone();
    let mut rules = Vec::new();
    let from_root = |path: &FieldPath| [&["spec".to_owned()], &path[..]].concat();
    for rename in renames {
        if let Some(old) = rename.old.iter().find(|old| is_read_by_a_rule(root, &from_root(old))) {
            let message = format!("a rule reads {}, which is an old name", old.join("."));
            return Err(Violation::new(&["validations".into()], message).help(format!("use {}", rename.new.join("."))));
        }
        let unfilled = first_without_default(&declared, &rename.new);
        guard_rules(root, &from_root(&rename.new), unfilled + 1);
        let spec = &mut root["properties"]["spec"];
        drop_defaults(spec, &declared, &rename.new, unfilled);
        let leaves = immutable_leaves(&declared, &rename.new);
        for leaf in &leaves {
            drop_from_list(field_mut(spec, &[&rename.new[..], leaf].concat()), RULES, |rule| rule["rule"] == RULE);
            rules.push(immutable_rule(&declared, rename, leaf)?);
        }
        let mut field = field_at(spec, &rename.new).clone();
        field["description"] = format!("Deprecated: use {}.", rename.new.join(".")).into();
        for old in &rename.old {
            *field_mut(spec, old) = field.clone();
        }
        if !leaves.is_empty() {
            store_default(spec, &declared, rename);
        }
    }
    let spec = &mut root["properties"]["spec"];
    rules.extend(replace_required(spec, &declared, renames));
    if !rules.is_empty() {
        spec[RULES] = spec.list("/x-kubernetes-validations").iter().cloned().chain(rules).collect();
    }
    Ok(())
}

/// The schema of the field at `path`. Whatever is missing on the way is added as a group.
fn field_mut<'a>(schema: &'a mut Value, path: &[String]) -> &'a mut Value {
    path.iter()
        .fold(schema, |schema, key| map_at(schema, &["properties"]).entry(key).or_insert(json!({"type": "object"})))
}

fn drop_from_list(schema: &mut Value, key: &str, is_dropped: impl Fn(&Value) -> bool) {
    if let Some(Value::Array(mut items)) = take(schema, "", key) {
        items.retain(|item| !is_dropped(item));
        if !items.is_empty() {
            schema[key] = items.into();
        }
    }
}

/// The length of the shortest part of `path` that the server must not fill in. A group's default may stay without the
/// field, unless it has a value for that which the field's own default would not bring back.
fn first_without_default(declared: &Value, path: &[String]) -> usize {
    let own = &field_at(declared, path)["default"];
    let differs = |length: &usize| {
        let inner = value_at(&field_at(declared, &path[..*length])["default"], &path[*length..]);
        !inner.is_null() && inner != own
    };
    (1..path.len()).find(differs).unwrap_or(path.len())
}

fn drop_defaults(spec: &mut Value, declared: &Value, path: &[String], unfilled: usize) {
    for length in 0..=path.len() {
        let field = field_mut(spec, &path[..length]);
        if length >= unfilled {
            take(field, "", "default");
        } else if let Some(default) = field.get_mut("default") {
            remove(default, field_at(declared, &path[..length]), &path[length..unfilled]);
        }
    }
}

fn default_at(declared: &Value, path: &[String]) -> Option<Value> {
    let mut defaults = json!({});
    fill_defaults(declared, &mut defaults);
    Some(value_at(&defaults, path)).filter(|value| !value.is_null()).cloned()
}

/// Gives an immutable field's default to its last old name. The server must store that default, or the field would
/// change along with a later release's default. Every other name wins over the last, so it hides no value.
fn store_default(spec: &mut Value, declared: &Value, rename: &Rename) {
    let Some((old, default)) = rename.old.last().zip(default_at(declared, &rename.new)) else { return };
    field_mut(spec, old)["default"] = default;
    for length in (1..old.len()).filter(|length| field_at(declared, &old[..*length]).is_null()) {
        field_mut(spec, &old[..length])["default"] = json!({});
    }
}

fn cel_path(side: &str, path: &[String]) -> String {
    path.iter().filter_map(|key| cel_name(key)).fold(side.to_owned(), |text, name| format!("{text}.{name}"))
}

/// The CEL for whether there is a value at `path`.
fn has(side: &str, path: &[String]) -> String {
    let steps = Vec::from_iter((1..=path.len()).map(|length| format!("has({})", cel_path(side, &path[..length]))));
    if steps.is_empty() { "true".to_owned() } else { format!("({})", steps.join(" && ")) }
}

/// A pattern that finds where a rule on `path[..depth]` reads `path[..length]`, for each of the `lengths`.
///
/// A group that is shorter than `unfilled` counts only where the rule reads it as a whole, and not where the rule goes
/// on to a field inside it.
fn mentions(path: &[String], depth: usize, lengths: RangeInclusive<usize>, unfilled: usize) -> Option<Regex> {
    let mention = |length: usize| {
        let end = if length < unfilled { r"[^\w.]" } else { r"\W" };
        // `elf` is how both `self` and `oldSelf` end.
        format!("{}(?:{end}|$)", regex::escape(&cel_path("elf", &path[depth..length])))
    };
    Regex::new(&Vec::from_iter(lengths.map(mention)).join("|")).ok()
}

fn is_read_by_a_rule(root: &Value, path: &[String]) -> bool {
    (0..path.len()).any(|depth| {
        let mut rules = field_at(root, &path[..depth]).list("/x-kubernetes-validations").iter();
        let mentions = mentions(path, depth, path.len()..=path.len(), 0);
        rules.any(|rule| mentions.as_ref().is_some_and(|mentions| mentions.is_match(rule.field("rule"))))
    })
}

/// Makes the server pass over each rule that reads the field, while that is absent. yop runs such a rule itself.
fn guard_rules(root: &mut Value, path: &[String], unfilled: usize) {
    for depth in 0..path.len() {
        let Some(mentions) = mentions(path, depth, depth + 1..=path.len(), unfilled) else { continue };
        let rules = field_mut(root, &path[..depth]).get_mut(RULES).and_then(Value::as_array_mut);
        for rule in rules.into_iter().flatten().filter(|rule| mentions.is_match(rule.field("rule"))) {
            let text = rule.field("rule").to_owned();
            let sides = ["self"].into_iter().chain(text.contains("oldSelf").then_some("oldSelf"));
            let guards = String::from_iter(sides.map(|side| format!("!{} || ", has(side, &path[depth..]))));
            if rule["message"].is_null() {
                rule["message"] = format!("failed rule: {}", text.trim().replace('\n', " ")).into();
            }
            rule["rule"] = format!("{guards}({}\n)", text.trim()).into();
        }
    }
}

/// The paths, from a field, to what cannot be changed in it.
fn immutable_leaves(declared: &Value, path: &[String]) -> Vec<FieldPath> {
    if (1..path.len()).any(|length| is_immutable(field_at(declared, &path[..length]))) {
        vec![Vec::new()]
    } else {
        immutable_paths(field_at(declared, path), Vec::new())
    }
}

/// The value may move from one name to another, and must stay the same.
fn immutable_rule(declared: &Value, rename: &Rename, leaf: &[String]) -> Result<Value, Violation> {
    let whole = [&rename.new[..], leaf].concat();
    let field = field_at(declared, &whole);
    if has_fields(field) {
        let message =
            format!("{} is immutable as a whole, and CEL cannot compare such a map under two names", whole.join("."));
        return Err(Violation::new(&["renamed".into()], message).help("make each of its fields immutable in its place"));
    }
    let default = default_at(declared, &whole).map(|value| literal(field, &value));
    // What `of` gives for the first name that is in use.
    let pick = |side: &str, of: fn(&str, &[String]) -> String, otherwise: String| {
        let branch = |name: &FieldPath| format!("{} ? {} : ", has(side, name), of(side, &[name, leaf].concat()));
        format!("({}{otherwise})", String::from_iter(rename.names().map(branch)))
    };
    let is_set = |side| pick(side, has, default.is_some().to_string());
    let value = |side| pick(side, cel_path, default.clone().unwrap_or_else(|| cel_path(side, &whole)));
    let rule = format!("!{} || ({} && {} == {})", is_set("oldSelf"), is_set("self"), value("self"), value("oldSelf"));
    Ok(json!({"rule": rule, "message": format!("{} cannot be changed, under any of its names", whole.join("."))}))
}

/// A value in CEL, which unlike JSON tells a whole number from a double.
fn literal(schema: &Value, value: &Value) -> String {
    match value {
        Value::Number(number) if schema["type"] == "number" => format!("double({number})"),
        Value::Array(items) => {
            format!("[{}]", Vec::from_iter(items.iter().map(|item| literal(&schema["items"], item))).join(", "))
        }
        Value::Object(map) => {
            let entry = |(key, inner): (&String, _)| {
                format!("{}: {}", json!(key), literal(&schema["additionalProperties"], inner))
            };
            format!("{{{}}}", Vec::from_iter(map.iter().map(entry)).join(", "))
        }
        other => other.to_string(),
    }
}

fn has_fields(schema: &Value) -> bool {
    match schema.get("items").or(schema.get("additionalProperties")) {
        Some(inner) => has_fields(inner),
        None => schema["type"] == "object",
    }
}

/// Turns `required` on a new field, or on a group around it, into a rule that an old name meets too.
fn replace_required(spec: &mut Value, declared: &Value, renames: &[Rename]) -> Vec<Value> {
    let mut stand_ins = BTreeMap::<&[String], Vec<&FieldPath>>::new();
    for rename in renames {
        for length in 1..=rename.new.len() {
            stand_ins.entry(&rename.new[..length]).or_default().extend(&rename.old);
        }
    }
    let mut rules = Vec::new();
    for (path, old_names) in stand_ins {
        let Some((key, group)) = path.split_last() else { continue };
        let is_required = field_at(declared, group).list("/required").iter().any(|name| name == key);
        drop_from_list(field_mut(spec, group), "required", |name| name == key);
        if is_required && field_at(declared, path)["default"].is_null() {
            let any_name = Vec::from_iter(
                [path].into_iter().chain(old_names.iter().map(|old| &old[..])).map(|name| has("self", name)),
            );
            let unless = if group.is_empty() { String::new() } else { format!("!{} || ", has("self", group)) };
            rules.push(
                json!({"rule": unless + &any_name.join(" || "), "message": format!("{} is required", path.join("."))}),
            );
        }
    }
    rules
}
