//! Why the API server would refuse a schema in a CRD.

use serde_json::Value;

use super::cel_types::{Type, most_in_a_request};
use super::validate::validate_default;
use super::violation::{Violation, below};
use super::{cel_check, go_pattern};
use crate::model::json::JsonExt;
use crate::model::path::Segment;

/// The server's limits on the estimated cost of one rule, and of all rules in a CRD.
const RULE_COST: u64 = 10_000_000;
const TOTAL_COST: u64 = 100_000_000;
const REASONS: [&str; 4] = ["FieldValueInvalid", "FieldValueForbidden", "FieldValueRequired", "FieldValueDuplicate"];
const BOUND_IT: &str = "give the lists that it reads or is inside `maxItems`, and the strings `maxLength`; a map has no bound, so use a list";

/// Every reason to refuse `schema`. The path of each has only the names of fields, and no step into a list or a map.
pub fn refusals(schema: &Value) -> Vec<Violation> {
    let mut walk = Walk::default();
    walk.visit(schema, &[], Some(1), true);
    if walk.found.is_empty() && walk.cost > TOTAL_COST {
        walk.found.push(Violation::new(&["spec".into()], "its CEL rules together could cost too much").help(BOUND_IT));
    }
    walk.found
}

#[derive(Default)]
struct Walk {
    found: Vec<Violation>,
    cost: u64,
}

impl Walk {
    /// `count` is how many values of this schema a resource can hold, if it has a bound. `has_past` says that the server
    /// can tell which old value belongs to each.
    fn visit(&mut self, schema: &Value, at: &[Segment], count: Option<u64>, has_past: bool) {
        if let Some(fault) = schema["pattern"].as_str().and_then(go_pattern::fault) {
            self.found.push(Violation::new(at, "its pattern is not one that Go reads").help(fault));
        }
        for rule in schema.list("/x-kubernetes-validations") {
            let times = count.unwrap_or_else(|| most_in_a_request(schema));
            if let Err((message, help)) = self.rule(rule, schema, times, has_past) {
                let message = format!("the rule `{}` {message}", rule.field("rule").trim());
                self.found.push(Violation::new(at, message).help(help));
            }
        }
        if self.found.is_empty() && !schema["default"].is_object() {
            let broken = validate_default(schema, at).into_iter();
            self.found.extend(broken.map(|one| Violation::new(at, format!("its default {}", one.message))));
        }
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            self.visit(field, &below(at, Segment::key(name)), count, has_past);
        }
        if schema["items"].is_object() {
            let count = count.zip(schema["maxItems"].as_u64()).map(|(outer, own)| outer.saturating_mul(own));
            self.visit(&schema["items"], at, count, has_past && schema["x-kubernetes-list-type"] == "map");
        }
        if schema["additionalProperties"].is_object() {
            self.visit(&schema["additionalProperties"], at, None, has_past);
        }
    }

    /// An error is what is wrong with the rule, and the way out.
    fn rule(&mut self, rule: &Value, schema: &Value, times: u64, has_past: bool) -> Result<(), (&'static str, String)> {
        let text = rule.field("rule");
        let (estimate, reads_past) = cel_check::check(text, schema).map_err(|why| ("does not compile", why))?;
        // A size above 1 shows that the result is no boolean, even where its type is not known.
        if !matches!(estimate.result.sort, Type::Bool | Type::Any) || estimate.result.size > 1 {
            return Err(("does not come to true or false", "compare it with something".into()));
        }
        if reads_past && !has_past {
            let help = "in a list, `immutable` and `oldSelf` need `listType=map listMapKey=FIELD` on that list";
            return Err(("is inside a list whose old and new items the server cannot pair", help.into()));
        }
        let mut cost = estimate.cost.saturating_mul(times);
        if let Some(expression) = rule["messageExpression"].as_str().filter(|text| !text.is_empty()) {
            let (message, _) = cel_check::check(expression, schema)
                .map_err(|why| ("has a messageExpression that does not compile", why))?;
            if !matches!(message.result.sort, Type::Text | Type::Any) {
                return Err(("has a messageExpression that is not text", "make it a string".into()));
            }
            if message.cost > RULE_COST {
                let help = "the server knows no bound for string(…); leave that out, or from Kubernetes 1.30 on write \
                            'at most %d'.format([self.max])";
                return Err(("has a messageExpression that could cost too much", help.into()));
            }
            cost = cost.max(message.cost);
        }
        self.cost = self.cost.saturating_add(cost);
        if cost > RULE_COST {
            return Err(("could cost more than the server allows", BOUND_IT.into()));
        }
        let message = rule["message"].as_str().map(str::trim);
        if message.unwrap_or(text.trim()).contains(['\n', '\r']) || message == Some("") {
            return Err(("needs a `message` of one line", "give it one".into()));
        }
        if rule["reason"].as_str().is_some_and(|reason| !REASONS.contains(&reason)) {
            return Err(("has an unknown `reason`", format!("use one of: {}", REASONS.join(", "))));
        }
        if rule["fieldPath"].as_str().is_some_and(|path| !leads_to_field(path, schema)) {
            return Err(("has a `fieldPath` that leads to no field", "write one such as .replicas".into()));
        }
        Ok(())
    }
}

fn leads_to_field(path: &str, schema: &Value) -> bool {
    // A quoted key may hold any character, so such a path is left to the server.
    let Some(keys) = path.strip_prefix('.').filter(|keys| !keys.contains("['")) else { return path.contains("['") };
    let step =
        |schema: &'_ Value, key: &str| schema["properties"].get(key).or(schema.get("additionalProperties")).cloned();
    keys.split('.').try_fold(schema.clone(), |schema, key| step(&schema, key)).is_some()
}
