//! Which values a reconcile must keep out of what it says.

use std::cell::LazyCell;

use serde_json::{Map, Value, json};

use crate::model::identity::Gvk;
use crate::model::marks::Mark;
use crate::model::object::Object;
use crate::model::redact::Redactor;
use crate::project::SecretShape;
use crate::reconcile::authority::Authorities;
use crate::reconcile::inventory::LiveChild;
use crate::reconcile::observe::teach_stored;
use crate::reconcile::plan::{Facts, Plan};
use crate::reconcile::release::Draws;

/// A value of at most this length, that of `false`, may well be an everyday word.
const VERY_SHORT: usize = 5;

/// For messages. An error may quote any Secret that was read, rendered or written.
pub fn for_messages(plan: &Plan) -> Redactor {
    let Facts { observed, desired, .. } = plan.facts;
    let read = observed.lookups.values().flatten().flatten();
    let objects = read.chain([observed.parent]).chain(observed.inventory.objects()).chain(&desired.rendered_secrets);
    with_secrets_among(objects, generated(plan), plan)
}

/// Redacts the bundle's status fields. A field may well repeat a host name that a Secret child holds too, so only
/// generated values, the stored copies of a chart's Secrets, and the Secrets that are inputs count here. They can reach
/// a field only through other objects.
pub fn redact_fields(plan: &Plan, fields: &mut Map<String, Value>) {
    let Facts { setup, observed, desired, .. } = plan.facts;
    let exposed = || setup.bundle().status.iter().filter(|field| field.reads.other_objects);
    if !exposed().any(|field| fields.contains_key(&field.name)) {
        return;
    }
    let is_input = |kind: &Gvk| setup.bundle().inputs.iter().any(|input| input.kind == *kind);
    let inputs =
        observed.lookups.iter().filter(|(lookup, _)| is_input(&lookup.kind)).flat_map(|(_, found)| found).flatten();
    let inputs = inputs.filter(|object| Mark::of(object, observed.parent).is_none());
    let mut redactor = with_secrets_among(inputs, without_chart_literals(generated(plan), plan), plan);
    // What the bundle or the resource spells out is known to whoever can read the status.
    let public = LazyCell::new(|| json!([setup.bundle().values, observed.parent["spec"]]).to_string());
    redactor.forget(|value| setup.bundle().jinja.spells(value) || public.contains(value));
    // A very short value is likely to be in a child by chance, unless a template has put it there.
    let rendered =
        LazyCell::new(|| json!(Vec::from_iter(desired.objects.values().map(|one| one.rendered.value()))).to_string());
    let is_rendered = |value: &str| rendered.split(|c: char| !c.is_alphanumeric()).any(|word| word == value);
    let mut for_children = redactor.clone();
    for_children
        .forget(|value| value.len() <= VERY_SHORT && value.chars().all(char::is_alphanumeric) && !is_rendered(value));
    // A child that is not as rendered may hold a secret that this reconcile has not read, so what was masked stays so.
    let may_miss_a_secret = !plan.all_sources_are_applied();
    for field in exposed() {
        let Some(value) = fields.get_mut(&field.name) else { continue };
        let before = observed.parent.0.value_at(&["status", &field.name]);
        if may_miss_a_secret && Redactor::has_masked(before) {
            *value = before.clone();
        } else if field.reads.inputs {
            redactor.redact_value(value);
        } else {
            for_children.redact_value(value);
        }
    }
}

/// What is stored for each chart, and what is to be stored.
fn draws<'a>(plan: &Plan<'a>) -> impl Iterator<Item = &'a Draws> {
    let stored = plan.facts.observed.charts.remembered.values().map(|remembered| &remembered.draws);
    stored.chain(plan.facts.desired.releases.values().filter_map(|release| release.draws.as_ref()))
}

/// The copy of a chart's Secret also has what the chart itself writes out, such as a user's name. That is no secret.
fn without_chart_literals(mut redactor: Redactor, plan: &Plan) -> Redactor {
    let mut copied = Redactor::default();
    draws(plan).for_each(|draws| draws.teach_copies(&mut copied));
    let is_in_chart = |value: &str| plan.facts.setup.bundle().charts().any(|source| source.chart.spells(value));
    redactor.forget(|value| copied.knows(value) && is_in_chart(value));
    redactor
}

/// Knows the values that yop generates or stores for the resource.
fn generated(plan: &Plan) -> Redactor {
    let Facts { setup, observed, .. } = plan.facts;
    let mut redactor = Redactor::default();
    for value in observed.secrets.values.values().map(String::as_str).chain(observed.drawn.iter().copied()) {
        redactor.add(value);
    }
    observed.secrets.certificates.iter().flat_map(Authorities::private_keys).for_each(|key| redactor.add(key));
    draws(plan).for_each(|draws| draws.teach(&mut redactor));
    for value in observed.drawn_for_charts.values.values().flatten() {
        redactor.add(&String::from_utf8_lossy(value));
    }
    teach_stored(observed.inventory, &mut redactor);
    let stores: Vec<LiveChild> = observed.inventory.secret_stores().collect();
    for secret in &setup.bundle().secrets {
        let SecretShape::Text(length) = secret.shape else { continue };
        let is_known = observed.secrets.values.contains_key(&secret.name)
            || stores.iter().any(|store| store.object["data"][&secret.key].is_string());
        // A value that is lost may still be in the children that were made with it.
        for holder in
            observed.inventory.children().filter(|child| !is_known && child.mark.secrets.contains(&secret.name))
        {
            redactor.add_lookalikes(holder.object.value(), length);
        }
    }
    redactor
}

/// Adds the data of the Secrets among `objects`, and the names that are public.
fn with_secrets_among<'a>(objects: impl Iterator<Item = &'a Object>, mut redactor: Redactor, plan: &Plan) -> Redactor {
    let parent = plan.facts.observed.parent;
    for object in objects {
        redactor.add_secret(object);
    }
    // Status lists these names in any case.
    let child_names = plan.children.keys().map(|id| id.name());
    for name in child_names.chain([parent.name()]).chain(parent.namespace()) {
        redactor.allow(name);
    }
    redactor
}
