//! CustomResourceDefinitions.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::file::GeneratedFile;
use crate::model::identity::Scope;
use crate::model::json::{JsonExt, drop_nulls, map_at};
use crate::model::object::Object;
use crate::model::schema;
use crate::project::{Project, ServedKind, VENDOR};

/// Whether yop makes the kind's CRD. It does not for another's kind, nor if the user has written one in `crds/` and the
/// bundle has no `spec` to make one from.
pub fn is_generated(served: &ServedKind) -> bool {
    let is_hand_written = served.crd.as_ref().is_some_and(|(_, crd)| crd.annotation(GENERATED).is_none());
    served.bundle.spec.is_some() || (served.has_own_crd() && !is_hand_written)
}

const GENERATED: &str = "yop.dev/generated";

pub fn crd_files(project: &Project) -> Vec<GeneratedFile> {
    let generated = project.served_kinds.iter().filter(|served| is_generated(served)).map(crd);
    generated.map(|crd| GeneratedFile::yaml(format!("{}.yaml", crd.name()), &[crd])).collect()
}

/// What is in `crds/`, with what the bundles give now in place of what was generated before. `crds/vendor/` is left out
/// unless `with_vendor`.
pub fn crds_to_install(project: &Project, with_vendor: bool) -> Vec<Object> {
    let replaced =
        |crd: &Object| project.served_kinds.iter().any(|served| is_generated(served) && crd.defines(&served.kind));
    let files = project.crds.iter().filter(|(file, _)| with_vendor || !file.starts_with(VENDOR));
    let own = files.map(|(_, crd)| crd).filter(|crd| !replaced(crd)).cloned();
    own.chain(project.served_kinds.iter().filter(|served| is_generated(served)).map(crd)).collect()
}

/// The CRDs for a chart or an OLM bundle: each once, and without what a server or a generator left in its file.
pub fn crds_to_publish(project: &Project) -> Vec<Object> {
    let mut crds = BTreeMap::new();
    for crd in crds_to_install(project, false) {
        let given = &crd["metadata"];
        let mut metadata =
            json!({"name": given["name"], "labels": given["labels"], "annotations": given["annotations"]});
        drop_nulls(&mut metadata);
        let clean =
            json!({"apiVersion": crd["apiVersion"], "kind": crd["kind"], "metadata": metadata, "spec": crd["spec"]});
        crds.entry(crd.name().to_owned()).or_insert(clean.into());
    }
    crds.into_values().collect()
}

pub fn crd(served: &ServedKind) -> Object {
    let mut crd = crd_of_first_release(served);
    let fields = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"];
    schema::forbid_removal(&mut fields["spec"]);
    if served.rollout.is_some() {
        let description = "The release of the operator's project that renders this resource.";
        fields["status"]["properties"]["revision"] = json!({"type": "string", "description": description});
    }
    // With one schema for all versions and no conversion, no client can lose what another has written.
    let stored = crd["spec"]["versions"][0].take();
    let version = |name: &str| {
        let mut version = stored.clone();
        version["name"] = name.into();
        version["storage"] = (name == served.kind.version()).into();
        if served.bundle.versions.get(name).is_some_and(|version| version.deprecated) {
            version["deprecated"] = true.into();
        }
        version
    };
    let others = served.bundle.versions.keys().map(String::as_str).filter(|name| *name != served.kind.version());
    crd["spec"]["versions"] = [served.kind.version()].into_iter().chain(others).map(version).collect();
    crd
}

/// The CRD as yop's first release generated it. A CRD of that form still works, so `check` does not call it stale.
pub fn crd_of_first_release(served: &ServedKind) -> Object {
    let bundle = &served.bundle;
    let kind = &served.kind;
    let plural = served.plural();
    let spec = &bundle.stored_schema["properties"]["spec"];
    let scope = match served.scope() {
        Scope::Namespaced => "Namespaced",
        Scope::Cluster => "Cluster",
    };
    let listed = |names: &[String]| (!names.is_empty()).then(|| json!(names));
    let mut crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{}", kind.group()), "annotations": {GENERATED: "true"}},
        "spec": {
            "group": kind.group(),
            "scope": scope,
            "names": {
                "kind": kind.kind,
                "listKind": format!("{}List", kind.kind),
                "plural": plural,
                "singular": bundle.names.singular.clone().unwrap_or_else(|| kind.kind.to_lowercase()),
                "shortNames": listed(&bundle.names.short_names),
                "categories": listed(&bundle.names.categories),
            },
            "versions": [{
                "name": kind.version(),
                "served": true,
                "storage": true,
                "subresources": {"status": {}, "scale": bundle.scale},
                "additionalPrinterColumns": columns(served),
                "schema": {"openAPIV3Schema": {
                    "type": "object",
                    "description": bundle.description,
                    "x-kubernetes-validations": bundle.stored_schema["x-kubernetes-validations"],
                    "required": (bundle.spec.is_some() && spec.get("default").is_none()).then_some(["spec"]),
                    "properties": {
                        "apiVersion": {"type": "string"},
                        "kind": {"type": "string"},
                        "metadata": {"type": "object"},
                        "spec": spec,
                        "status": status_schema(served),
                    },
                }},
            }],
        },
    });
    drop_nulls(&mut crd);
    crd.into()
}

fn columns(served: &ServedKind) -> Vec<Value> {
    let ready = |field: &str| format!(r#".status.conditions[?(@.type=="Ready")].{field}"#);
    let column = |name: &str, kind: &str, path: String| json!({"name": name, "type": kind, "jsonPath": path});
    let own = served.bundle.status.iter().filter_map(|field| {
        let kind = Some(field.schema.field("type")).filter(|kind| ["integer", "number", "boolean"].contains(kind));
        Some(column(
            field.column.as_ref()?,
            kind.unwrap_or("string"),
            format!(".status.{}", field.name.replace('.', "\\.")),
        ))
    });
    let own: Vec<Value> = own.collect();
    let standard = [column("Ready", "string", ready("status")), column("Reason", "string", ready("reason"))];
    let mut columns: Vec<Value> =
        standard.into_iter().filter(|one| own.iter().all(|other| other["name"] != one["name"])).collect();
    columns.extend(own);
    columns.push(json!({"name": "Message", "type": "string", "jsonPath": ready("message"), "priority": 1}));
    columns.push(column("Age", "date", ".metadata.creationTimestamp".into()));
    columns
}

pub fn status_schema(served: &ServedKind) -> Value {
    let [text, flag, count] = ["string", "boolean", "integer"].map(|kind| json!({"type": kind}));
    let mut schema = json!({
        "type": "object",
        // Without this, a tool such as Flux takes a resource that has no status yet for one that is current.
        "default": {"observedGeneration": -1},
        "properties": {
            "observedGeneration": {"type": "integer", "format": "int64", "description": "The generation that this status is about."},
            "conditions": {
                "type": "array",
                "description": "Ready, then Reconciling, Stalled and Paused while they are true, then the bundle's own.",
                "x-kubernetes-list-type": "map",
                "x-kubernetes-list-map-keys": ["type"],
                "items": {
                    "type": "object",
                    "required": ["type", "status"],
                    "properties": {
                        "type": text, "status": text, "reason": text, "message": text, "observedGeneration": count,
                        "lastTransitionTime": {"type": "string", "format": "date-time"},
                    },
                },
            },
            "children": {
                "type": "array",
                "description": "The objects made for this resource.",
                "items": {
                    "type": "object",
                    // So that a later yop can record more without a new CRD.
                    "x-kubernetes-preserve-unknown-fields": true,
                    "properties": {"template": text, "apiVersion": text, "kind": text, "namespace": text, "name": text, "ready": flag, "message": text},
                },
            },
        },
    });
    map_at(&mut schema, &["properties"])
        .extend(served.bundle.status.iter().map(|field| (field.name.clone(), field.schema.clone())));
    schema
}
