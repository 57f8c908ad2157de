//! What `yopctl diff` shows: each change to a child as a unified diff with secrets masked, and like changes as one.

use serde_json::Value;

use super::text_diff;
use crate::model::object::{Object, ObjectId, take};
use crate::model::path::Segment;
use crate::model::redact::Redactor;
use crate::model::{marks, yaml};

/// A child as it is and as it would be. Null stands for none.
#[derive(Default)]
pub struct Edit {
    pub before: Value,
    pub after: Value,
    /// It is deleted on the way.
    pub deleted: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verb {
    Create,
    Update,
    Recreate,
    Prune,
}

impl Verb {
    pub const ALL: [Self; 4] = [Self::Create, Self::Update, Self::Recreate, Self::Prune];

    pub fn word(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

pub struct Change {
    pub verb: Verb,
    pub child: ObjectId,
    pub diff: String,
}

impl Change {
    /// `None` if only yop's own bookkeeping changes.
    pub fn new(child: ObjectId, Edit { before, after, deleted }: Edit, redactor: &Redactor) -> Option<Self> {
        let verb = match (before.is_null(), after.is_null(), deleted) {
            (true, true, _) => return None,
            (true, ..) => Verb::Create,
            (_, true, _) => Verb::Prune,
            (_, _, true) => Verb::Recreate,
            _ => Verb::Update,
        };
        let mut before = essence(before, verb);
        let mut after = essence(after, verb);
        if before.is_secret() || after.is_secret() {
            let mut old = take(&mut before, "", "data");
            let mut new = take(&mut after, "", "data");
            mask(old.as_mut(), new.as_mut(), &|_| true);
            mask(Some(&mut before), Some(&mut after), &|text| redactor.holds_long_secret(text));
            [(&mut before, old), (&mut after, new)]
                .into_iter()
                .filter_map(|(object, data)| Some((object, data?)))
                .for_each(|(object, data)| object["data"] = data);
        } else {
            mask(Some(&mut before), Some(&mut after), &|text| redactor.holds_long_secret(text));
        }
        let text = |object: &Value| if object.is_null() { String::new() } else { yaml::to_string(object) };
        let diff = text_diff::unified(&text(&before), &text(&after));
        (verb != Verb::Update || !diff.is_empty()).then_some(Self { verb, child, diff })
    }

    /// What is the same for changes that differ only in their parent's name and namespace.
    pub fn likeness(&self, parent: &ObjectId) -> String {
        let changed = self.diff.lines().filter(|line| line.starts_with(['+', '-']));
        let text: Vec<&str> = [self.child.kind.as_str(), &self.child.name].into_iter().chain(changed).collect();
        let text = replace_word(&replace_word(&text.join("\n"), &parent.name), &parent.namespace);
        format!("{:?} {} {text}", self.verb, parent.kind)
    }
}

/// The object without what the server and yop keep for themselves.
fn essence(mut object: Value, verb: Verb) -> Value {
    if object.is_null() {
        return object;
    }
    // A Job's selector holds its UID.
    if !object.uid().is_empty() && verb != Verb::Update {
        object = serde_json::from_str(&object.to_string().replace(object.uid(), "(its UID)")).unwrap_or(object);
    }
    let owners = object["metadata"].get("ownerReferences").filter(|_| verb == Verb::Update).cloned();
    // It holds a copy of the whole object, a Secret's data included.
    take(&mut object, "/metadata/annotations", "kubectl.kubernetes.io/last-applied-configuration");
    let mut object = marks::unmarked(&object);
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
        let labels = if before == after || before.is_none() || after.is_none() {
            ["***"; 2]
        } else {
            ["*** (before)", "*** (after)"]
        };
        return [before, after]
            .into_iter()
            .zip(labels)
            .filter_map(|(side, label)| Some((side?, label)))
            .for_each(|(side, label)| *side = label.into());
    }
    for step in steps {
        let [before, after] = [before.as_deref_mut(), after.as_deref_mut()].map(|side| step.get_mut(side?));
        mask(before, after, is_secret);
    }
}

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
        let object = |data| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "a"}, "data": data});
        let before = object(before);
        let after = object(after);
        let mut redactor = Redactor::default();
        redactor.add("new-password");
        Change::new(before.id(), Edit { before, after, deleted: false }, &redactor).unwrap().diff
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
