//! Which values a pass must keep out of what it says.

use std::collections::BTreeSet;

use serde_json::{Map, json};

use super::pass::{Pass, Rendering, Survey};
use crate::model::marks::Mark;
use crate::model::object::{Gvk, Object};
use crate::model::redact::Redactor;

/// Knows the generated secrets and the data of Secrets that were read, and with `children` of those that are written.
pub(super) fn redactor(pass: &Pass, survey: &Survey, children: bool) -> Redactor {
    let world = &pass.world;
    let mut redactor = Redactor::default();
    let generated = survey.secrets.as_object().into_iter().flatten().map(|(_, value)| value.text(""));
    generated.chain(world.random.values().flatten().map(String::as_str)).for_each(|value| redactor.add(value));
    for (_, vault, mark) in world.children().filter(|(_, _, mark)| mark.is_vault()) {
        let data: Map<_, _> =
            mark.keys.iter().filter_map(|key| Some((key.clone(), vault["data"].get(key)?.clone()))).collect();
        redactor.add_secret(&json!({"apiVersion": "v1", "kind": "Secret", "data": data}));
    }
    for secret in pass.served.bundle.secrets.iter().filter(|secret| survey.secrets[&secret.name].is_null()) {
        if !world.children().any(|(_, object, mark)| mark.is_vault() && object["data"][&secret.key].is_string()) {
            let holders = world.children().filter(|(_, _, mark)| mark.secrets.contains(&secret.name));
            holders.for_each(|(_, object, _)| redactor.add_lookalikes(object, secret.length));
        }
    }
    let is_input = |kind: &Gvk| children || pass.served.bundle.inputs.iter().any(|input| input.kind == *kind);
    let read =
        world.inputs.iter().filter(|(lookup, _)| is_input(&lookup.kind)).flat_map(|(_, found)| found.iter().flatten());
    read.filter(|object| children || Mark::of(object, &world.parent).is_none())
        .for_each(|object| redactor.add_secret(object));
    if children {
        world.live.values().for_each(|live| redactor.add_secret(&live.object));
        for (_, rendering) in pass.renderings.borrow().values() {
            if let Rendering::Objects(objects) | Rendering::Partly(Some(objects)) = &**rendering {
                objects.iter().for_each(|object| redactor.add_secret(object));
            }
        }
    }
    // Status lists these names in any case.
    let names: BTreeSet<&str> = survey
        .children
        .keys()
        .map(|id| id.name.as_str())
        .chain([world.parent.name(), world.parent.namespace()])
        .collect();
    names.into_iter().for_each(|name| redactor.allow(name));
    redactor
}
