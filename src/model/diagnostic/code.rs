//! The codes of diagnostics. Users' scripts read them, so a code is never renamed. `docs/diagnostics.md` lists them.

use std::fmt;

use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    /// A file or a folder that the project needs does not exist.
    MissingFile,
    /// A file cannot be read, is too large, or is not UTF-8 or UTF-16 text.
    UnreadableFile,
    /// A file has a name under which yop would not use it.
    MisnamedFile,
    /// A file, or the output of a template, is not YAML that kubectl would read.
    InvalidYaml,
    /// watches.yaml, bundle.yaml, package.yaml or a test case has a key that yop does not know.
    UnknownKey,
    /// A key that is needed is not there.
    MissingKey,
    /// A setting has the wrong type or form, or an expression came to such a value.
    InvalidValue,
    /// Settings contradict each other, or one does nothing beside the others.
    ConflictingKeys,
    /// Two things that must differ are the same.
    Duplicate,
    /// A setting names a template that the bundle does not have.
    UnknownTemplate,
    /// `after` goes in a circle, or links a hook with a template that is not one.
    InvalidOrder,
    /// A type, a marker or a CEL rule in bundle.yaml is wrong.
    InvalidSchema,
    /// A variable in watches.yaml is not set, or is written wrongly.
    EnvironmentVariable,
    /// A template or an expression is not valid Jinja.
    TemplateSyntax,
    /// A template is written in Helm's syntax.
    HelmSyntax,
    /// A template uses a filter or a test that does not exist.
    UnknownFilter,
    /// A template reads a variable or a field that can never be there.
    UnknownVariable,
    /// A template used a value that is not there for this resource.
    UndefinedValue,
    /// A template or an expression failed while it ran.
    TemplateFailed,
    /// A chart is not one that Helm would load or install.
    InvalidChart,
    /// A chart refused its values, with `fail`, `required` or its schema, or its `kubeVersion` rules out the cluster.
    ChartRefused,
    /// A resource or its rendering is past one of yop's limits.
    LimitExceeded,
    /// A document is not a Kubernetes object, or not one that yop may apply.
    InvalidObject,
    /// A template rendered a kind that the bundle neither spells out nor lists.
    UndeclaredKind,
    /// An object has a field that its schema does not.
    UnknownField,
    /// A field of an object does not fit its schema.
    InvalidField,
    /// A resource is of a kind that watches.yaml does not list.
    UnservedKind,
    /// A child, an input or a generated secret is in a place that it may not be in.
    NamespaceNotAllowed,
    /// A patch in watches.yaml does not fit its target, or has none.
    BadPatch,
    /// A required input does not exist or is not ready.
    MissingInput,
    /// Templates wait for a custom kind whose readiness yop cannot tell.
    NoReadinessRules,
    /// A resource has a child of a served kind, which has one too, and so on without end.
    EndlessNesting,
    /// A generated CRD in crds/ is missing or out of date.
    StaleCrd,
    /// A CRD does not serve a version that the project uses, or a hand-written one cannot hold the status.
    UnfitCrd,
    /// A preview stalled for a cause that has no line in the project.
    ReconcileFailed,
    /// A test case did not get what it expects.
    ExpectationFailed,
}

/// The name that users see, such as `unknown-key`.
impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
