//! Kubernetes objects in a user's file, and resources among them checked as the API server would check them.

use serde_json::{Value, json};

use super::Project;
use super::watches::ServedKind;
use crate::model::diagnostic::{Diagnostic, TextFile, suggest};
use crate::model::object::{Object, check_name, is_list, map_at, take};
use crate::model::path::{Segment, dotted};
use crate::model::schema::Violation;
use crate::model::yaml::Node;
use crate::model::{schema, yaml};

/// An object with its place in a file.
pub struct Located<'a> {
    pub object: Value,
    file: &'a TextFile,
    node: Node,
}

impl Located<'_> {
    pub fn problem(&self, at: &[Segment], message: impl Into<String>) -> Diagnostic {
        self.file.problem(self.node.line_of(at), message)
    }
}

/// The objects in a file, with each `List` opened.
pub fn objects_in(file: &TextFile) -> Result<Vec<Located<'_>>, Diagnostic> {
    let mut pending = yaml::documents(file, &yaml::Literal::Kubectl)?;
    let mut objects = Vec::new();
    pending.reverse();
    while let Some((node, mut object)) = pending.pop() {
        if is_list(&object) {
            let nodes = node.values("items").flat_map(Node::items).cloned().chain(std::iter::repeat(node.clone()));
            let items = if let Value::Array(items) = object["items"].take() { items } else { Vec::new() };
            pending.extend(nodes.zip(items).collect::<Vec<_>>().into_iter().rev());
        } else if ["/apiVersion", "/kind", "/metadata/name"].iter().any(|field| object.text(field).is_empty()) {
            let help = "every object needs apiVersion, kind and metadata.name, each as text";
            return Err(file.problem(node.line, "this is not a Kubernetes object").help(help));
        } else {
            objects.push(Located { object, file, node });
        }
    }
    Ok(objects)
}

impl Project {
    /// The resource as the server would store it, with its watch. It is `None` if its kind is not served.
    pub fn admit(&self, located: &Located, namespace: &str) -> Result<Option<(&ServedKind, Value)>, Vec<Diagnostic>> {
        let Some(served) = self.served_kind(&located.object.kind()) else { return Ok(None) };
        let explain = |Violation { at, message, help }| Diagnostic {
            help,
            ..located.problem(&at, format!("{}: {} {message}", located.object.id(), dotted(&at)))
        };
        served
            .admit(located.object.clone(), namespace)
            .map(|resource| Some((served, resource)))
            .map_err(|found| found.into_iter().map(explain).collect())
    }
}

impl ServedKind {
    /// Fills a resource's namespace and defaults, and validates it.
    pub fn admit(&self, mut resource: Value, namespace: &str) -> Result<Value, Vec<Violation>> {
        const FIELDS: [&str; 5] = ["apiVersion", "kind", "metadata", "spec", "status"];
        let mut found = Vec::new();
        let mut refuse = |at: &[&str], message: String, help: Option<String>| {
            found.push(Violation { at: at.iter().copied().map(Segment::key).collect(), message, help });
        };
        if resource["kind"] != self.kind.kind {
            refuse(&["kind"], format!("must be {}, which is what the bundle serves", self.kind.kind), None);
        }
        if resource["apiVersion"] != self.kind.api_version {
            refuse(
                &["apiVersion"],
                format!("must be {}, which is the version in watches.yaml", self.kind.api_version),
                None,
            );
        }
        if check_name(resource.name()).is_err()
            || !resource.name().split('.').all(|part| {
                !part.is_empty()
                    && part == part.trim_matches('-')
                    && part.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-'))
            })
        {
            refuse(&["metadata", "name"], "must be of lower-case letters, digits, - and .".into(), None);
        }
        let declared = |key: &str| {
            self.crd_version().is_some_and(|version| !version["schema"]["openAPIV3Schema"]["properties"][key].is_null())
        };
        for key in resource
            .as_object()
            .into_iter()
            .flat_map(|map| map.keys())
            .filter(|key| !FIELDS.contains(&key.as_str()) && !declared(key))
        {
            refuse(&[key], "is not a known field".into(), Some(suggest(key, FIELDS)));
        }
        if !self.is_namespaced() {
            take(&mut resource, "/metadata", "namespace");
        } else if resource.namespace().is_empty() {
            map_at(&mut resource, &["metadata"]).insert("namespace".into(), namespace.into());
        }
        map_at(&mut resource, &["metadata"]).entry("generation").or_insert(1.into());
        if resource["spec"].is_null() {
            map_at(&mut resource, &[]).insert("spec".into(), json!({}));
        }
        let open = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        let schema = self.spec_schema().unwrap_or(&open);
        schema::fill_defaults(schema, &mut resource["spec"]);
        found.extend(schema::validate(schema, &resource["spec"], &["spec".into()]));
        if found.is_empty() { Ok(resource) } else { Err(found) }
    }
}
