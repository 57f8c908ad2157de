//! bundle.yaml as it is written. The comments here are what editors show.

use std::borrow::Cow;
use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::model::identity::Scope;

/// A bundle's schema, readiness rules and status. Every key is optional.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Manifest {
    /// What the kind is for. `kubectl explain` shows it.
    pub description: Option<String>,
    pub scope: Option<Scope>,
    pub names: Names,
    pub scale: Option<Scale>,
    /// Folders, relative to this file, whose helpers and `types` this bundle may use as its own.
    pub import: Vec<String>,
    /// The resource's fields, such as `replicas: integer | default=1 minimum=0`.
    pub spec: Option<Map<String, Value>>,
    /// The kind's other API versions. All have the same schema, and the one in watches.yaml is stored.
    pub versions: BTreeMap<String, Option<Version>>,
    /// Fields of the spec that have got another name, as `old.path: new.path`. Templates see only the new one.
    pub renamed: BTreeMap<String, String>,
    /// Named types for `spec` and `status`.
    pub types: Map<String, Value>,
    /// CEL rules on the whole spec, or on the whole resource.
    pub validations: Vec<Validation>,
    /// Named values made from the resource, `vars` and inputs, in order. Every template sees them.
    pub r#let: Map<String, Value>,
    /// Kinds that templates render without spelling out apiVersion and kind, or whose plural yop cannot guess.
    pub kinds: Vec<Kind>,
    /// Objects that are read and watched, never written.
    pub inputs: BTreeMap<String, Input>,
    /// Random values, made once for each resource.
    pub secrets: BTreeMap<String, Option<Secret>>,
    /// TLS certificates, signed by an authority of the resource's own, and renewed.
    pub certificates: BTreeMap<String, Certificate>,
    /// Rules on the resource itself. Once all of them hold, yop does nothing more for it until it is deleted.
    pub finished: Option<Vec<Rule>>,
    /// Helm charts, by a name that stands wherever a template's can.
    pub charts: BTreeMap<String, Chart>,
    /// Settings for templates and charts, by name.
    pub children: BTreeMap<String, Option<Child>>,
    /// Settings for every template that does not give its own.
    pub child_defaults: Child,
    /// Conditions beside Ready.
    pub conditions: BTreeMap<String, Condition>,
    /// Fields of the resource's status.
    pub status: BTreeMap<String, Field>,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Version {
    /// If true, the API server warns each client that uses it.
    pub deprecated: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Kind {
    pub api_version: String,
    pub kind: String,
    /// Its name in RBAC rules. Default: from its CRD in crds/, or else a guess.
    pub plural: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Chart {
    /// The chart's folder or .tgz, relative to this file.
    pub path: String,
    /// The name of the release. Default: the resource's name.
    pub release: Option<String>,
    /// The namespace of the release, which only a cluster-scoped kind gives. Default: default.
    pub namespace: Option<String>,
    /// True, false or an expression. While it is false, the chart gives no objects.
    pub when: Option<Value>,
    /// Laid over the chart's own values. Any part may be an expression.
    pub values: Option<Value>,
}

/// What kubectl calls the kind.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Names {
    pub plural: Option<String>,
    pub singular: Option<String>,
    pub short_names: Vec<String>,
    pub categories: Vec<String>,
}

/// Makes `kubectl scale` and autoscalers work.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Scale {
    /// Such as .spec.replicas.
    pub spec_replicas_path: String,
    /// Such as .status.readyReplicas.
    pub status_replicas_path: String,
    /// A status field with the pods' label selector as text. Autoscalers need it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label_selector_path: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Validation {
    /// A CEL expression in which `self` is the spec.
    pub rule: String,
    /// If true, `self` is the whole resource, so that the rule can read self.metadata.name.
    #[serde(default, skip_serializing)]
    #[schemars(!skip_serializing)]
    pub root: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message_expression: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field_path: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Input {
    pub api_version: String,
    pub kind: String,
    /// The kind's name in RBAC rules. Default: from its CRD in crds/, or else a guess.
    pub plural: Option<String>,
    /// The one object to read. If this comes to `omit`, the input is none.
    pub name: Option<Value>,
    /// A label selector. The input is then a list, sorted by name.
    pub selector: Option<Value>,
    /// Default: the resource's namespace.
    pub namespace: Option<Value>,
    /// If true, an object that is absent is none, and nothing waits for it.
    #[serde(default)]
    pub optional: bool,
    /// Allows an object that is cluster-scoped or in another namespace.
    #[serde(default)]
    pub cross_namespace: bool,
    /// Nothing is applied until all of these hold.
    #[serde(default)]
    pub ready: Vec<Rule>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Secret {
    /// Letters and digits. Default: 24.
    pub length: Option<usize>,
    /// In place of `length`: a key pair, which templates read as secrets.NAME.private and .public.
    pub r#type: Option<KeyPairType>,
    /// A new value is drawn when this changes. previousSecrets.NAME then holds the one before.
    pub rotate_key: Option<Value>,
    /// The Secret that holds the value. Default: NAME-KIND-secrets.
    pub secret_name: Option<Value>,
    /// Its key in that Secret. Default: the secret's name.
    pub key: Option<String>,
    /// The namespace of that Secret, which only a cluster-scoped kind gives.
    pub namespace: Option<Value>,
    /// If true, that Secret outlives the resource.
    pub keep: Option<Value>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum KeyPairType {
    Rsa,
    Ecdsa,
    Ed25519,
}

/// Templates read it as certificates.NAME.cert, .key and .ca.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Certificate {
    /// A list of host names, or an expression that gives one.
    pub dns_names: Option<Value>,
    /// A list of addresses, or an expression that gives one.
    pub ip_addresses: Option<Value>,
    /// Default: the entry's name.
    pub common_name: Option<String>,
    /// How long it lasts. It may be an expression. Default: 2160h.
    pub duration: Option<String>,
    /// True, false or an expression. While it is false, certificates.NAME is none.
    pub when: Option<Value>,
    /// The namespace of the Secret that stores it, which only a cluster-scoped kind gives.
    pub namespace: Option<Value>,
}

/// How the termination message of a Job's pod is read.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ResultFormat {
    Json,
    Text,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Child {
    /// Ready when all of these hold. An empty list: ready once it exists. Absent: the built-in verdict.
    pub ready: Option<Vec<Rule>>,
    /// Failed when any of these holds.
    pub failed: Option<Vec<Rule>>,
    /// Templates whose objects must be ready first, and are deleted later.
    pub after: Option<Vec<String>>,
    pub update: Option<Update>,
    /// With `update: once`: run again only when this value changes.
    pub once_key: Option<Value>,
    /// With `update: once`: record the termination message of the Job's pod, which is then results.NAME.
    pub result: Option<ResultFormat>,
    /// Create it if it is absent, and never own, change or delete it. Any number of resources may want it.
    pub shared: Option<bool>,
    /// Paths that are set at creation and then left to others.
    pub ignore: Option<Vec<String>>,
    /// Delete it when it is no longer rendered: true, false or when-ready. Default: true, except for volumes and namespaces.
    pub prune: Option<Prune>,
    /// If false, yop deletes it under the finalizer, so hooks and order hold under foreground deletion too.
    pub owner_reference: Option<bool>,
    /// Outlive the resource. True, false or an expression. Default: false, except for CRDs.
    pub keep: Option<Value>,
    /// Take over an existing object that nothing else owns.
    pub adopt: Option<bool>,
    /// Allow a child that is cluster-scoped or in another namespace.
    pub cross_namespace: Option<bool>,
    pub hook: Option<HookEvent>,
    /// How long a hook may take, counted from its start. Default: 10m.
    pub timeout: Option<String>,
    pub on_failure: Option<OnFailure>,
    /// Settings for only some of its objects. If several entries match, the later one wins, key by key.
    pub objects: Vec<ObjectSettings>,
}

/// Settings for the objects that match `kind` and `name`. Each key means what it does for the whole template or chart.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct ObjectSettings {
    pub kind: Option<String>,
    /// It may be an expression.
    pub name: Option<String>,
    pub ready: Option<Vec<Rule>>,
    pub failed: Option<Vec<Rule>>,
    pub update: Option<Update>,
    pub once_key: Option<Value>,
    pub result: Option<ResultFormat>,
    pub shared: Option<bool>,
    pub ignore: Option<Vec<String>>,
    pub prune: Option<Prune>,
    pub owner_reference: Option<bool>,
    pub keep: Option<Value>,
    pub adopt: Option<bool>,
    pub cross_namespace: Option<bool>,
}

impl From<ObjectSettings> for Child {
    fn from(settings: ObjectSettings) -> Self {
        Self {
            ready: settings.ready,
            failed: settings.failed,
            update: settings.update,
            once_key: settings.once_key,
            result: settings.result,
            shared: settings.shared,
            ignore: settings.ignore,
            prune: settings.prune,
            owner_reference: settings.owner_reference,
            keep: settings.keep,
            adopt: settings.adopt,
            cross_namespace: settings.cross_namespace,
            ..Self::default()
        }
    }
}

/// What happens when the rendering of an existing child changes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Update {
    #[default]
    Apply,
    CreateOnly,
    Recreate,
    Once,
}

/// What happens to a child that is no longer rendered.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub enum Prune {
    Never,
    AtOnce,
    WhenReady,
}

impl TryFrom<Value> for Prune {
    type Error = &'static str;

    fn try_from(written: Value) -> Result<Self, Self::Error> {
        match written {
            Value::Bool(false) => Ok(Self::Never),
            Value::Bool(true) => Ok(Self::AtOnce),
            word if word == "when-ready" => Ok(Self::WhenReady),
            _ => Err("expected true, false or when-ready"),
        }
    }
}

impl JsonSchema for Prune {
    fn schema_name() -> Cow<'static, str> {
        "Prune".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"enum": [true, false, "when-ready"]})
    }
}

/// Render this template only while the resource is being deleted, and run it first.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum HookEvent {
    Delete,
}

/// What a hook's failure or timeout does to the deletion.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OnFailure {
    #[default]
    Block,
    Continue,
}

/// A path or a condition, and one test. An operand is a literal, `{path: …}` or an expression.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Rule {
    /// JSONPath, as RFC 9535 or as kubectl writes it.
    pub path: Option<String>,
    /// In place of `path`: the status of the condition of this type. With no test, it must be True.
    pub condition: Option<String>,
    /// What status says in place of the rule: a text, or `{path: …}` for the object's own words.
    pub message: Option<Value>,
    /// The value when the path matches nothing.
    pub default: Option<Value>,
    pub equals: Option<Value>,
    pub not_equals: Option<Value>,
    pub r#in: Option<Value>,
    /// A regular expression.
    pub matches: Option<Value>,
    pub at_least: Option<Value>,
    pub at_most: Option<Value>,
    pub exists: Option<Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Condition {
    /// The template or chart whose objects are judged.
    pub child: String,
    /// Only its objects of this kind.
    pub kind: Option<String>,
    /// Only its objects of this name. It may be an expression.
    pub name: Option<String>,
    /// Default: that child's verdict.
    pub rules: Option<Vec<Rule>>,
    pub reason: Option<String>,
    pub message: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Field {
    /// The template or chart whose first object `path` is read from.
    pub child: Option<String>,
    /// With `child`: its first object of this kind.
    pub kind: Option<String>,
    /// With `child`: its first object of this name. It may be an expression.
    pub name: Option<String>,
    pub path: Option<String>,
    /// An expression, in place of `child` and `path`.
    pub value: Option<Value>,
    /// The value while there is no other.
    pub default: Option<Value>,
    /// As in `spec`. Default: string.
    pub r#type: Option<String>,
    /// The heading under which `kubectl get` shows the field.
    pub column: Option<String>,
    /// Export this number or boolean as the gauge yop_status.
    #[serde(default)]
    pub metric: bool,
    pub description: Option<String>,
}
