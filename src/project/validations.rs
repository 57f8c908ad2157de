//! `spec` and `validations`: the schema that a resource is held to.

use serde_json::{Value, json};

use super::compiler::Compiler;
use super::document::at;
use super::manifest::Manifest;
use crate::model::diagnostic::Code;
use crate::model::json::take;
use crate::model::schema::{self, Types};

/// The schema of the spec, and the rules on the whole resource as a CRD has them.
pub fn compile(compiler: &mut Compiler, manifest: &Manifest, types: &Types) -> (Option<Value>, Vec<Value>) {
    let mut on_spec = Vec::new();
    let mut on_root = Vec::new();
    for (index, validation) in manifest.validations.iter().enumerate() {
        if let Some(message) = schema::cel_errors(&validation.rule) {
            let at = at!["validations", index, "rule"];
            compiler.problems.push(compiler.document.problem(Code::InvalidSchema, &at, message));
        } else if validation.root {
            on_root.push(json!(validation));
        } else {
            on_spec.push(json!(validation));
        }
    }
    if manifest.spec.is_none() && !on_spec.is_empty() {
        let help = "declare the fields that the rules read";
        compiler.report(Code::MissingKey, &at!["validations"], "`validations` needs a `spec`", help);
    }
    let fields = manifest.spec.as_ref();
    let mut spec = fields.and_then(|fields| compiler.schema(schema::object_schema(fields, types, &at!["spec"])));
    if let Some(spec) = spec.as_mut().filter(|_| !on_spec.is_empty()) {
        spec["x-kubernetes-validations"] = on_spec.into();
        // The server refuses a CRD whose default breaks its own rules. Such a spec must be given.
        if !schema::validate_default(spec, &[]).is_empty() {
            take(spec, "", "default");
        }
    }
    (spec, on_root)
}
