//! `inputs` and `secrets`: what templates read beside the resource.

use super::compiler::Compiler;
use super::document::at;
use super::manifest::{KeyPairType, Manifest};
use super::rules::Rule;
use super::{manifest, rules};
use crate::jinja::Expr;
use crate::model::diagnostic::Code;
use crate::model::identity::{Gvk, Scope};
use crate::model::limits;
use crate::model::path::Segment;

pub struct Input {
    pub name: String,
    pub kind: Gvk,
    pub pick: InputPick,
    pub namespace: Option<Expr>,
    pub optional: bool,
    pub cross_namespace: bool,
    pub ready: Vec<Rule>,
}

pub enum InputPick {
    Name(Expr),
    Selector(Expr),
}

pub struct GeneratedSecret {
    pub name: String,
    pub shape: SecretShape,
    pub rotate_key: Option<Expr>,
    pub secret_name: Option<Expr>,
    pub namespace: Option<Expr>,
    pub key: String,
    pub keep: Option<Expr>,
}

#[derive(Clone, Copy)]
pub enum SecretShape {
    /// So many letters and digits.
    Text(usize),
    KeyPair(KeyPairType),
}

pub fn inputs(compiler: &mut Compiler, manifest: &Manifest) -> Vec<Input> {
    let compile = |(name, input): (&String, &manifest::Input)| {
        let here = at!["inputs", name.as_str()];
        let pick = match (&input.name, &input.selector) {
            (Some(name), None) => InputPick::Name(compiler.expr(name, &at![&here; "name"])),
            (None, Some(selector)) => InputPick::Selector(compiler.expr(selector, &at![&here; "selector"])),
            _ => {
                compiler.report(
                    Code::ConflictingKeys,
                    &here,
                    "an input has either a `name` or a `selector`",
                    "give exactly one of them",
                );
                return None;
            }
        };
        Some(Input {
            name: name.clone(),
            kind: Gvk::new(&input.api_version, &input.kind),
            pick,
            namespace: input.namespace.as_ref().map(|namespace| compiler.expr(namespace, &at![&here; "namespace"])),
            optional: input.optional,
            cross_namespace: input.cross_namespace,
            ready: rules::compile(compiler, &input.ready, &at![&here; "ready"]),
        })
    };
    manifest.inputs.iter().filter_map(compile).collect()
}

pub fn secrets(compiler: &mut Compiler, manifest: &Manifest) -> Vec<GeneratedSecret> {
    let mut secrets = Vec::new();
    let mut places = Vec::new();
    let unset = manifest::Secret::default();
    for (name, secret) in &manifest.secrets {
        let here = at!["secrets", name.as_str()];
        let secret = secret.as_ref().unwrap_or(&unset);
        let length = secret.length.unwrap_or(24);
        let key = secret.key.as_ref().unwrap_or(name);
        if !(1..=limits::SECRET_CHARS).contains(&length) {
            let help = format!("choose one from 1 to {}", limits::SECRET_CHARS);
            compiler.report(Code::InvalidValue, &at![&here; "length"], "this length is out of range", help);
        }
        if secret.length.is_some() && secret.r#type.is_some() {
            let why = "a key pair has no length to choose";
            compiler.report(Code::ConflictingKeys, &at![&here; "length"], why, "remove one of the two keys");
        }
        if key.is_empty() || !key.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) {
            compiler.report(
                Code::InvalidValue,
                &at![&here; "key"],
                format!("`{key}` cannot be a key of a Secret"),
                "use letters, digits, -, _ and .",
            );
        }
        if places.contains(&(&secret.secret_name, &secret.namespace, key)) {
            compiler.report(
                Code::Duplicate,
                &here,
                format!("another secret already has the key `{key}` in the same Secret"),
                "change `key`",
            );
        }
        places.push((&secret.secret_name, &secret.namespace, key));
        check_namespace(compiler, manifest, secret.namespace.is_some(), &here);
        secrets.push(GeneratedSecret {
            name: name.clone(),
            shape: secret.r#type.map_or(SecretShape::Text(length), SecretShape::KeyPair),
            rotate_key: secret.rotate_key.as_ref().map(|value| compiler.expr(value, &at![&here; "rotateKey"])),
            secret_name: secret.secret_name.as_ref().map(|value| compiler.expr(value, &at![&here; "secretName"])),
            namespace: secret.namespace.as_ref().map(|value| compiler.expr(value, &at![&here; "namespace"])),
            key: key.clone(),
            keep: secret.keep.as_ref().map(|value| compiler.flag(value, &at![&here; "keep"])),
        });
    }
    secrets
}

/// What is stored in a Secret names a `namespace` if, and only if, the kind is cluster-scoped.
pub(super) fn check_namespace(compiler: &mut Compiler, manifest: &Manifest, has_namespace: bool, here: &[Segment]) {
    match (manifest.scope == Some(Scope::Cluster), has_namespace) {
        (true, false) => {
            let message = "a cluster-scoped resource has no namespace to hold this secret";
            compiler.report(Code::MissingKey, here, message, "add `namespace`");
        }
        (false, true) => {
            let why = "a secret stays in its resource's namespace";
            compiler.report(
                Code::ConflictingKeys,
                &at![here; "namespace"],
                why,
                "remove this, or set `scope: Cluster`",
            );
        }
        _ => {}
    }
}
