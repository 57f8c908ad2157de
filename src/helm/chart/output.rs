//! Turns the rendered text of a chart's files into objects, in the order in which Helm installs them.

use std::collections::BTreeMap;
use std::sync::Arc;

use bstr::ByteSlice;
use serde_json::Value;

use super::hook::{HOOK_ANNOTATION, Hook};
use crate::helm::fault::Source;
use crate::helm::formats::yaml_reader::{self, scalar_text};
use crate::model::diagnostic::{Code, Diagnostic, Place};
use crate::model::json::{JsonExt, drop_nulls, type_name};
use crate::model::object::{Object, unlist};

/// Other kinds follow these, by name.
const INSTALL_ORDER: &str = "PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy \
    PodDisruptionBudget ServiceAccount Secret SecretList ConfigMap StorageClass PersistentVolume PersistentVolumeClaim \
    CustomResourceDefinition ClusterRole ClusterRoleList ClusterRoleBinding ClusterRoleBindingList Role RoleList \
    RoleBinding RoleBindingList Service DaemonSet Pod ReplicationController ReplicaSet Deployment \
    HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass Ingress APIService";

#[derive(Clone)]
pub struct ChartObject {
    pub object: Object,
    pub origin: Origin,
    pub role: Role,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Role {
    /// It is from `crds/`.
    Definition,
    Ordinary,
    Hook(Hook),
}

impl Role {
    pub fn hook(&self) -> Option<&Hook> {
        if let Self::Hook(hook) = self { Some(hook) } else { None }
    }
}

/// A key that sorts kinds in the order in which Helm installs them.
pub fn install_rank(kind: &str) -> (usize, &str) {
    (INSTALL_ORDER.split(' ').position(|known| known == kind).unwrap_or(usize::MAX), kind)
}

/// The file of a chart that an object came from.
#[derive(Debug, Clone)]
pub struct Origin(pub(super) Arc<Source>);

impl Origin {
    pub fn path(&self) -> &str {
        self.0.path.as_deref().unwrap_or_default()
    }

    /// Where problems with an object of this kind are shown.
    pub fn place_of_kind(&self, kind: &str) -> Place {
        self.place_of(&format!("kind: {kind}"))
    }

    /// The first place where the file has this text, or else the whole file.
    fn place_of(&self, text: &str) -> Place {
        let found = self.0.text.find(text).filter(|_| !text.is_empty());
        found.and_then(|start| self.0.place(start..start + text.len())).unwrap_or_else(|| self.whole_file())
    }

    fn whole_file(&self) -> Place {
        Place::whole_file(self.path())
    }
}

/// One document of a file's output.
pub struct Document {
    value: Value,
    origin: Origin,
    role: Role,
}

/// The documents in a template's output, without the hooks that yop never runs.
pub fn documents(output: &[u8], origin: &Origin) -> Result<Vec<Document>, Diagnostic> {
    let mut documents = Vec::new();
    for value in parse(output, origin)? {
        check_head(&value).map_err(|message| origin.whole_file().problem(Code::InvalidObject, message))?;
        let annotations = &value["metadata"]["annotations"];
        let role = if annotations.get(HOOK_ANNOTATION).is_none() {
            Some(Role::Ordinary)
        } else {
            Hook::read(annotations).map(Role::Hook)
        };
        documents.extend(role.map(|role| Document { value, origin: origin.clone(), role }));
    }
    Ok(documents)
}

/// The objects of a file in `crds/`.
pub fn crd_objects(origin: &Origin) -> Result<Vec<ChartObject>, Diagnostic> {
    let mut documents = parse(&origin.0.text, origin)?;
    documents.iter_mut().for_each(drop_nulls);
    let objects = documents.into_iter().flat_map(unlist);
    Ok(objects
        .map(|value| ChartObject { object: value.into(), origin: origin.clone(), role: Role::Definition })
        .collect())
}

/// Ordinary objects and then hooks, each by kind. Documents of one kind keep their order.
pub fn in_install_order(mut documents: Vec<Document>) -> Vec<ChartObject> {
    documents.sort_by_cached_key(|Document { value, role, .. }| {
        let (rank, kind) = install_rank(value.field("kind"));
        (role.hook().is_some(), rank, kind.to_owned())
    });
    let mut objects = Vec::new();
    for Document { value, origin, role } in documents {
        let items = unlist(value).into_iter();
        objects.extend(items.map(|item| ChartObject {
            object: item.into(),
            origin: origin.clone(),
            role: role.clone(),
        }));
    }
    objects
}

/// Subcharts often bring the very same object along. Two that differ under one name stay, and are refused later.
pub fn without_repeats(mut objects: Vec<ChartObject>) -> Vec<ChartObject> {
    let mut firsts = BTreeMap::new();
    objects.retain(|ChartObject { object, .. }| match firsts.get(&object.id()) {
        Some(first) => first != object,
        None => {
            firsts.insert(object.id(), object.clone());
            true
        }
    });
    objects
}

/// Helm cuts at every line that starts with `---` before it reads any YAML, and trims each part.
fn parse(output: &[u8], origin: &Origin) -> Result<Vec<Value>, Diagnostic> {
    let text = str::from_utf8(output).map_err(|_| {
        origin.whole_file().problem(Code::InvalidYaml, "the output is not UTF-8").help("save the file as UTF-8")
    })?;
    let mut values = Vec::new();
    let mut rest = text.trim_start();
    rest = rest.strip_prefix("---").unwrap_or(rest).trim_start();
    while !rest.is_empty() {
        let (part, after) = rest.split_once("\n---").unwrap_or((rest, ""));
        let value = yaml_reader::read(&format!("{}\n", part.trim_end())).map_err(|error| {
            let line = text[..text.len() - rest.len()].matches('\n').count() + error.line;
            invalid_output(origin, text, line, &error.message)
        })?;
        values.extend((!value.is_null()).then_some(value));
        rest = after.trim_start();
    }
    Ok(values)
}

/// The output may hold secrets, so it is not quoted. The place is where the template spells the line, or one just above.
fn invalid_output(origin: &Origin, output: &str, line: usize, message: &str) -> Diagnostic {
    let lines = Vec::from_iter(output.lines().take(line));
    let starts = lines
        .iter()
        .rev()
        .take(20)
        .flat_map(|line| [line.trim(), line.split_inclusive(':').next().unwrap_or("").trim()]);
    let spelled = starts.filter(|start| !start.is_empty()).find(|start| origin.0.text.find_iter(start).count() == 1);
    let message = format!("in line {line} of this file's output: {message}");
    origin.place_of(spelled.unwrap_or_default()).problem(Code::InvalidYaml, message)
}

/// Helm reads these fields of every document, also of one that it then drops.
fn check_head(document: &Value) -> Result<(), String> {
    let (metadata, annotations) = (&document["metadata"], &document["metadata"]["annotations"]);
    for (name, map) in [("a document", document), ("metadata", metadata), ("metadata.annotations", annotations)] {
        if !map.is_null() && !map.is_object() {
            return Err(format!("{name} is {}, and must be a map", type_name(map)));
        }
    }
    let fields =
        [("apiVersion", &document["apiVersion"]), ("kind", &document["kind"]), ("metadata.name", &metadata["name"])];
    let annotations = annotations.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value));
    match fields.into_iter().chain(annotations).find(|(_, value)| !value.is_null() && scalar_text(value).is_none()) {
        Some((name, value)) => Err(format!("`{name}` is {}, and must be text", type_name(value))),
        None => Ok(()),
    }
}
