//! What `yopctl diff` shows: each change to a child as a unified diff with secrets masked, and like changes as one.

use serde_json::Value;

use super::text_diff;
use crate::model::identity::ObjectId;
use crate::model::json::{JsonExt, take};
use crate::model::object::Object;
use crate::model::path::Segment;
use crate::model::redact::Redactor;
use crate::model::{helm_marks, marks, yaml};

/// What stands for a secret text that stays the same, for its old value, and for its new one.
const MASKS: [&str; 3] = ["***", "*** (before)", "*** (after)"];

/// A child as it is and as it would be.
pub struct ChildEdit {
    pub before: Option<Object>,
    pub after: Option<Object>,
    /// It is deleted on the way.
    pub deleted: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ChangeKind {
    Create,
    Update,
    Recreate,
    Prune,
}

impl ChangeKind {
    pub const ALL: [Self; 4] = [Self::Create, Self::Update, Self::Recreate, Self::Prune];

    pub fn word(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

pub struct Change {
    pub kind: ChangeKind,
    pub child: ObjectId,
    pub diff: String,
}

impl Change {
    /// `None` if only yop's own bookkeeping changes.
    pub fn new(child: ObjectId, ChildEdit { before, after, deleted }: ChildEdit, redactor: &Redactor) -> Option<Self> {
        let [before, after] = [before, after]
            .map(|side| side.and_then(|mut object| (!marks::drop_records(&mut object)).then_some(object)));
        let kind = match (&before, &after) {
            (None, None) => return None,
            (None, Some(_)) => ChangeKind::Create,
            (Some(_), None) => ChangeKind::Prune,
            _ if deleted => ChangeKind::Recreate,
            _ => ChangeKind::Update,
        };
        let [mut before, mut after] = [before, after].map(|side| side.map(|object| essence(&object, kind)));
        if child.is("", "Secret") {
            let [old, new] = [&mut before, &mut after].map(|side| side.as_mut()?.get_mut("data"));
            mask(old, new, &|_| true);
        }
        mask(before.as_mut(), after.as_mut(), &|text| !MASKS.contains(&text) && redactor.holds_long_secret(text));
        let text = |side: &Option<Value>| side.as_ref().map(yaml::to_string).unwrap_or_default();
        let diff = text_diff::unified(&text(&before), &text(&after));
        (kind != ChangeKind::Update || !diff.is_empty()).then_some(Self { kind, child, diff })
    }

    /// What is the same for changes that differ only in their parent's name and namespace.
    pub fn likeness(&self, parent: &ObjectId) -> String {
        let changed = self.diff.lines().filter(|line| line.starts_with(['+', '-']));
        let text: Vec<&str> = [self.child.kind(), self.child.name()].into_iter().chain(changed).collect();
        let text = without_identity(&text.join("\n"), parent);
        format!("{:?} {} {text}", self.kind, parent.kind())
    }
}

/// The object without what the server and yop keep for themselves.
fn essence(object: &Object, kind: ChangeKind) -> Value {
    let owners = object["metadata"].get("ownerReferences").filter(|_| kind == ChangeKind::Update).cloned();
    let uid = object.uid();
    let mut object = object.clone();
    // A Job's selector holds its UID.
    if !uid.is_empty() && kind != ChangeKind::Update {
        object = object.value().to_string().replace(uid, "(its UID)").parse::<Value>().map_or(object, Object::from);
    }
    // It holds a copy of the whole object, a Secret's data included.
    take(object.edit(), "/metadata/annotations", "kubectl.kubernetes.io/last-applied-configuration");
    helm_marks::drop_operator_marks(&mut object);
    let mut object = marks::unmarked(&object).into_value();
    take(&mut object, "", "status");
    for field in ["uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"] {
        take(&mut object, "/metadata", field);
    }
    // Losing its owner is how a child comes to be kept, so that is shown.
    if let Some(Value::Array(owners)) = owners {
        let name = |owner: &Value| format!("{}/{}", owner.field("kind"), owner.field("name"));
        object["metadata"]["ownerReferences"] = owners.iter().map(name).collect();
    }
    object
}

/// Masks each secret text, and with it the text at the same place on the other side: that may be its former value.
fn mask(mut before: Option<&mut Value>, mut after: Option<&mut Value>, is_secret: &impl Fn(&str) -> bool) {
    let sides = || [before.as_deref(), after.as_deref()].into_iter().flatten();
    let hidden = sides().filter_map(Value::as_str).any(is_secret);
    let steps: std::collections::BTreeSet<Segment> = sides().flat_map(Segment::below).map(|(step, _)| step).collect();
    if hidden {
        let [same, old, new] = MASKS;
        let has_changed = before.is_some() && after.is_some() && before != after;
        for (side, label) in [(before, old), (after, new)] {
            if let Some(side) = side {
                *side = if has_changed { label } else { same }.into();
            }
        }
        return;
    }
    for step in steps {
        let [before, after] = [before.as_deref_mut(), after.as_deref_mut()].map(|side| step.get_mut(side?));
        mask(before, after, is_secret);
    }
}

/// A text with an object's name and namespace blanked out, so that it can be compared with one about another object.
pub(super) fn without_identity(text: &str, id: &ObjectId) -> String {
    replace_word(&replace_word(text, id.name()), id.namespace().unwrap_or_default())
}

/// Puts a NUL wherever `word` stands by itself.
fn replace_word(text: &str, word: &str) -> String {
    let mut out = String::new();
    let mut copied = 0;
    for (start, _) in text.match_indices(word).filter(|_| !word.is_empty()) {
        let end = start + word.len();
        if !text[..start].ends_with(char::is_alphanumeric) && !text[end..].starts_with(char::is_alphanumeric) {
            out.extend([&text[copied..start], "\0"]);
            copied = end;
        }
    }
    out + &text[copied..]
}

#[cfg(test)]
mod tests {

    use serde_json::json;

    use super::*;

    fn diff(kind: &str, before: Value, after: Value) -> String {
        let object =
            |data| Object::from(json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "a"}, "data": data}));
        let before = object(before);
        let after = object(after);
        let mut redactor = Redactor::default();
        redactor.add("new-password");
        Change::new(before.id(), ChildEdit { before: Some(before), after: Some(after), deleted: false }, &redactor)
            .unwrap()
            .diff
    }

    #[test]
    fn a_secret_and_the_value_that_it_replaces_are_masked_but_their_change_shows() {
        let expected = "-  k: \"*** (before)\"\n+  k: \"*** (after)\"\n";
        for (kind, before, after) in [("ConfigMap", "x:old-password", "x:new-password"), ("Secret", "MQ==", "Mg==")] {
            let diff = diff(kind, json!({"k": before}), json!({"k": after}));
            assert!(diff.contains(expected) && !diff.contains(before) && !diff.contains(after), "{diff}");
        }
    }
}
