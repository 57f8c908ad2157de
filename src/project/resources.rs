//! Kubernetes objects in a user's file, and resources among them checked as the API server would check them.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::document::at;
use super::load::Project;
use super::served_kind::ServedKind;
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::identity::Scope;
use crate::model::json::{JsonExt, map_at};
use crate::model::names::is_dns_subdomain;
use crate::model::object::{Object, is_list};
use crate::model::path::Segment;
use crate::model::schema::Violation;
use crate::model::text_file::TextFile;
use crate::model::wording::suggest;
use crate::model::yaml::Node;
use crate::model::{schema, yaml};

/// An object with its place in a file.
pub struct Located<'a> {
    pub object: Object,
    file: &'a TextFile,
    node: Node,
}

impl Located<'_> {
    pub fn problem(&self, code: Code, at: &[Segment], message: impl ToString) -> Diagnostic {
        self.file.place(self.node.span_of(at)).problem(code, message)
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
            return Err(file
                .place(node.span)
                .problem(Code::InvalidObject, "this is not a Kubernetes object")
                .help(help));
        } else {
            objects.push(Located { object: object.into(), file, node });
        }
    }
    Ok(objects)
}

impl Project {
    /// The resource as the server would store it, once for each entry that serves its kind.
    pub fn admit(&self, located: &Located, namespace: &str) -> Result<Vec<(&ServedKind, Object)>, Vec<Diagnostic>> {
        let explain = |violation: Violation| {
            let message = format!("{}: {violation}", located.object.id());
            let problem = located.problem(violation.code(), &violation.at, message);
            Diagnostic { help: violation.help, ..problem }
        };
        let admit = |served| match ServedKind::admit(served, located.object.clone(), namespace) {
            Ok(resource) => Ok((served, resource)),
            Err(found) => Err(found.into_iter().map(explain).collect()),
        };
        self.serving(&located.object.kind()).map(admit).collect()
    }
}

impl ServedKind {
    /// Whether an object is one of this entry's resources. Of another's kind, only those in the selector are.
    pub fn has_resource(&self, object: &Object) -> bool {
        self.kind.same(&object.kind()) && (self.manages_status() || self.selector.matches(object))
    }

    /// Brings a resource to the stored version, fills its namespace and defaults, and validates it.
    pub fn admit(&self, mut resource: Object, namespace: &str) -> Result<Object, Vec<Violation>> {
        const FIELDS: [&str; 5] = ["apiVersion", "kind", "metadata", "spec", "status"];
        let mut found = Vec::new();

        if resource["kind"] != self.kind.kind {
            let message = format!("must be {}, which is what the bundle serves", self.kind.kind);
            found.push(Violation::new(&at!["kind"], message));
        }
        let given = resource.kind();
        if given.group() != self.kind.group() || !self.versions().contains(&given.version()) {
            let message = format!("must be {}, which is the version in watches.yaml", self.kind.api_version);
            let others = &self.versions()[1..];
            let message =
                if others.is_empty() { message } else { format!("{message}, or be at {}", others.join(" or ")) };
            found.push(Violation::new(&at!["apiVersion"], message));
        }
        resource["apiVersion"] = self.kind.api_version.as_str().into();
        match (self.scope(), resource.namespace()) {
            (Scope::Cluster, _) => resource.set_namespace(None),
            (Scope::Namespaced, None) => resource.set_namespace(Some(namespace)),
            (Scope::Namespaced, Some(_)) => {}
        }
        // Nothing is known of what another's kind may hold.
        if !self.has_own_crd() && self.spec_schema().is_none() {
            return if found.is_empty() { Ok(resource) } else { Err(found) };
        }
        if !is_dns_subdomain(resource.name()) {
            found.push(Violation::new(&at!["metadata", "name"], "must be of lower-case letters, digits, - and ."));
        }
        let declared = |key: &str| {
            self.crd_version().is_some_and(|version| !version["schema"]["openAPIV3Schema"]["properties"][key].is_null())
        };
        for key in resource
            .value()
            .as_object()
            .into_iter()
            .flat_map(|map| map.keys())
            .filter(|key| !FIELDS.contains(&key.as_str()) && !declared(key))
        {
            found.push(Violation::unknown_field(&at![key.as_str()]).help(suggest(key, FIELDS)));
        }
        map_at(resource.edit(), &["metadata"]).entry("generation").or_insert(1.into());
        if resource["spec"].is_null() {
            map_at(resource.edit(), &[]).insert("spec".into(), json!({}));
        }
        let schema = match self.bundle.spec {
            Some(_) => Cow::Borrowed(&self.bundle.stored_schema),
            None => Cow::Owned(schema::of_resource(self.spec_schema(), &self.bundle.root_rules)),
        };
        schema::fill_defaults(&schema["properties"]["spec"], &mut resource["spec"]);
        found.extend(schema::validate_resource(&schema, &resource));
        if found.is_empty() {
            found = self.hidden_by_old_names(&resource);
        }
        if found.is_empty() { Ok(resource) } else { Err(found) }
    }

    /// What is wrong with a resource once its old field names are replaced by the new ones. The server cannot see these
    /// faults, as it skips a rule that reads a new name while only the old one is set.
    pub fn hidden_by_old_names(&self, resource: &Object) -> Vec<Violation> {
        let bundle = &self.bundle;
        if bundle.renames.is_empty() {
            return Vec::new();
        }
        let declared = schema::of_resource(bundle.spec.as_ref(), &bundle.root_rules);
        let mut found = schema::validate_resource(&declared, &bundle.with_new_names(resource));
        // A resource that the server itself would now refuse was stored under an earlier schema, and is still served.
        if !found.is_empty() && !schema::validate_resource(&bundle.stored_schema, resource).is_empty() {
            found.clear();
        }
        found
    }
}
