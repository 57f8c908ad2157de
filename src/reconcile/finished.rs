//! `finished`: whether yop is done with a resource for good.

use super::setup::Setup;
use crate::jinja::Context;
use crate::model::diagnostic::Diagnostic;
use crate::model::json::take;
use crate::model::marks;
use crate::model::object::Object;

/// `context` is what the operands of the rules see.
pub fn is_finished(setup: Setup, context: &Context, resource: &Object) -> Result<bool, Diagnostic> {
    let rules = &setup.bundle().finished;
    if rules.is_empty() {
        return Ok(false);
    }
    if marks::is_finished(resource) {
        return Ok(true);
    }
    // What was done for an earlier generation stays done.
    let mut timeless = setup.bundle().with_new_names(resource);
    take(&mut timeless["metadata"], "", "generation");
    for rule in rules {
        if !setup.judge(context).holds(rule, &timeless)? {
            return Ok(false);
        }
    }
    Ok(true)
}
