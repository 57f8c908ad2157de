//! Lays a rendering over a live object much as an apply would, but with a choice of which foreign parts to leave out.

use serde_json::{Map, Value};

use crate::model::json::is_within;
use crate::model::managed_fields::{MANAGER, Owners};
use crate::model::object::Object;
use crate::model::path::Segment;

/// Where a part of the live object is.
pub type Place = Vec<Segment>;

pub struct Merged {
    pub object: Value,
    /// The parts that are in `object`, though the rendering does not have them.
    pub foreign: Vec<Place>,
    /// The parts that yop has set and the rendering no longer has. Others may have set them too.
    pub withdrawn: Vec<Place>,
}

/// The object's metadata and status stay as they are.
pub fn merge(live: &Object, rendered: &Object, left_out: &[Place]) -> Merged {
    let mut merger = Merger { owners: Owners::of(live), left_out, foreign: Vec::new(), withdrawn: Vec::new() };
    let mut object = live.value().clone();
    // A section that is not rendered at all counts as an empty one.
    let empty = Value::Object(Map::new());
    let is_unrendered = |(key, section): &(&String, &Value)| section.is_object() && rendered[*key].is_null();
    let unrendered = live.value().as_object().into_iter().flatten().filter(is_unrendered).map(|(key, _)| (key, &empty));
    for (key, section) in rendered.value().as_object().into_iter().flatten().chain(unrendered) {
        if !["metadata", "status"].contains(&key.as_str()) {
            object[key] = merger.value(&live[key], section, &[Segment::key(key)]);
        }
    }
    Merged { object, foreign: merger.foreign, withdrawn: merger.withdrawn }
}

struct Merger<'a> {
    owners: Owners<'a>,
    left_out: &'a [Place],
    foreign: Vec<Place>,
    withdrawn: Vec<Place>,
}

fn below(place: &[Segment], step: impl Into<Segment>) -> Place {
    place.iter().cloned().chain([step.into()]).collect()
}

impl Merger<'_> {
    fn value(&mut self, live: &Value, rendered: &Value, place: &[Segment]) -> Value {
        match (live, rendered) {
            (Value::Object(theirs), Value::Object(ours)) => self.map(theirs, ours, place).into(),
            (Value::Array(theirs), Value::Array(ours)) if self.owners.is_merged(place) => {
                self.list(theirs, ours, place).into()
            }
            _ => rendered.clone(),
        }
    }

    fn map(
        &mut self,
        live: &Map<String, Value>,
        rendered: &Map<String, Value>,
        place: &[Segment],
    ) -> Map<String, Value> {
        let mut map = rendered.clone();
        for (key, theirs) in live {
            let here = below(place, key.as_str());
            match map.get_mut(key) {
                Some(ours) => *ours = self.value(theirs, ours, &here),
                None => map.extend(self.stays(here).then(|| (key.clone(), theirs.clone()))),
            }
        }
        map
    }

    fn list(&mut self, live: &[Value], rendered: &[Value], place: &[Segment]) -> Vec<Value> {
        let mut unpaired: Vec<(usize, &Value)> = live.iter().enumerate().collect();
        let mut items = Vec::new();
        for ours in rendered {
            let is_same = |theirs: &Value| {
                ours.get("name").map_or_else(|| is_within(ours, theirs), |name| theirs["name"] == *name)
            };
            items.push(match unpaired.iter().position(|(_, theirs)| is_same(theirs)).map(|at| unpaired.remove(at)) {
                Some((index, theirs)) => self.value(theirs, ours, &below(place, index)),
                None => ours.clone(),
            });
        }
        items.extend(
            unpaired.into_iter().filter(|(index, _)| self.stays(below(place, *index))).map(|(_, item)| item.clone()),
        );
        items
    }

    /// Whether a part that the rendering does not have is in the result.
    fn stays(&mut self, place: Place) -> bool {
        let owners = self.owners.at(&place);
        let is_only_ours = !owners.is_empty() && owners.iter().all(|owner| *owner == MANAGER);
        if owners.contains(&MANAGER) {
            self.withdrawn.push(place.clone());
        }
        let stays = !is_only_ours && !self.left_out.contains(&place);
        self.foreign.extend(stays.then_some(place));
        stays
    }
}
