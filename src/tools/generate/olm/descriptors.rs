//! What a console needs to show a kind, and to draw a form for it.

use serde_json::{Value, json};

use crate::model::identity::Gvk;
use crate::model::json::JsonExt;
use crate::model::kinds;
use crate::model::names::snake_case;
use crate::model::object::Object;
use crate::project::{Project, ServedKind};

const URN: &str = "urn:alm:descriptor";

/// Fields below this depth get no descriptor, as a chart can have thousands. The console draws them from the CRD.
const DEEPEST: usize = 2;

/// An entry of `customresourcedefinitions.owned` for each version that a CRD serves.
pub fn owned_versions(project: &Project, crd: &Object) -> Vec<Value> {
    let kind = crd.text("/spec/names/kind");
    let served = project.served_kinds.iter().find(|served| crd.defines(&served.kind));
    let owned = |version: &Value| {
        let schema = &version["schema"]["openAPIV3Schema"];
        // The bundle's own schema lacks the names that are deprecated.
        let spec = served.and_then(|served| served.bundle.spec.as_ref()).unwrap_or(&schema["properties"]["spec"]);
        let replicas = version.text("/subresources/scale/specReplicasPath").strip_prefix(".spec.");
        let mut spec_descriptors = Vec::new();
        describe_spec(spec, &[], replicas.unwrap_or("replicas"), &mut spec_descriptors);
        json!({
            "name": crd.name(),
            "kind": kind,
            "version": version["name"],
            "displayName": kind,
            "description": schema["description"].as_str().map_or_else(|| format!("A {kind}."), str::to_owned),
            "resources": served.map(children),
            "specDescriptors": spec_descriptors,
            "statusDescriptors": served.map(status_descriptors),
        })
    };
    crd.list("/spec/versions").iter().filter(|version| version["served"] == true).map(owned).collect()
}

/// The built-in kinds that the console looks through for a resource's children.
fn children(served: &ServedKind) -> Vec<Value> {
    let child = |kind: &Gvk| json!({"kind": kind.kind, "version": kind.version(), "name": ""});
    served.bundle.all_kinds().into_iter().filter(|kind| kinds::is_builtin(kind)).map(child).collect()
}

/// `replicas` is the path of the field that counts pods.
fn describe_spec(schema: &Value, outer: &[&str], replicas: &str, descriptors: &mut Vec<Value>) {
    let fields = schema["properties"].as_object().into_iter().flatten();
    // A path cannot spell a name with a dot in it.
    for (name, field) in fields.filter(|(name, _)| !name.contains(['.', '['])) {
        let steps = [outer, &[name.as_str()]].concat();
        let path = steps.join(".");
        let widgets = widgets(name, field, path == replicas);
        let is_group = widgets.is_empty();
        let urns = widgets.iter().map(|widget| format!("{URN}:com.tectonic.ui:{widget}"));
        descriptors.push(descriptor(&path, name, field, urns.collect()));
        if is_group && steps.len() < DEEPEST {
            describe_spec(field, &steps, replicas, descriptors);
        }
    }
}

fn widgets(name: &str, field: &Value, counts_pods: bool) -> Vec<String> {
    let has = |inner: &str| field["properties"][inner].is_object();
    let widget = match field.field("type") {
        "string" if field["enum"].is_array() => {
            return field.list("/enum").iter().filter_map(Value::as_str).map(|word| format!("select:{word}")).collect();
        }
        "string" if name.to_lowercase().ends_with("password") => "password",
        "string" => "text",
        "integer" if counts_pods => "podCount",
        "integer" | "number" => "number",
        "boolean" => "booleanSwitch",
        "object" if has("limits") && has("requests") => "resourceRequirements",
        _ => return Vec::new(),
    };
    vec![widget.to_owned()]
}

fn status_descriptors(served: &ServedKind) -> Vec<Value> {
    let conditions =
        descriptor("conditions", "conditions", &Value::Null, vec![format!("{URN}:io.kubernetes.conditions")]);
    let shown = served.bundle.status.iter().filter(|field| !field.name.contains('.'));
    let own = shown.map(|field| descriptor(&field.name, &field.name, &field.schema, Vec::new()));
    served.manages_status().then_some(conditions).into_iter().chain(own).collect()
}

fn descriptor(path: &str, name: &str, schema: &Value, urns: Vec<String>) -> Value {
    json!({
        "path": path,
        "displayName": title(name),
        "description": schema["description"],
        "x-descriptors": Some(urns).filter(|urns| !urns.is_empty()),
    })
}

/// `storageSize` as `Storage size`.
fn title(name: &str) -> String {
    let words = snake_case(name).replace(['_', '-'], " ");
    let mut letters = words.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}
