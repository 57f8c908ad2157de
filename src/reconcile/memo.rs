//! Keeps each source's result for as long as what it read is unchanged.
//!
//! A memo changes no result. It saves rendering and hashing again: in each step and wave of one reconcile, and in later
//! reconciles if the operator still has it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::footprint;
use super::render::{Asked, ChartWorld, ChildVariables, Rendering, SourceOutput, Variables, render_source};
use super::setup::Setup;
use super::waves::Visibility;
use crate::helm::{Capabilities, Role};
use crate::model::identity::Gvk;
use crate::model::json::encode;
use crate::model::object::Object;
use crate::project::Source;

/// About how much memory a rendered object takes beside its JSON.
const OVERHEAD_BYTES: usize = 512;
/// With this many objects, it pays to keep them decoded from one reconcile to the next.
pub const MANY_OBJECTS: usize = 64;

#[derive(Default)]
pub struct Memo {
    /// By the source's name.
    entries: BTreeMap<String, Entry>,
}

struct Entry {
    /// The digest of the variables. `None` if the entry must not be used again: it was too large together with others.
    variables: Option<String>,
    /// A digest of the children that the source sees, if it read them.
    children: Option<String>,
    visibility: Visibility,
    /// For a chart: the capabilities that it saw, and a digest of what was remembered for it.
    world: Option<(Arc<Capabilities>, String)>,
    rendering: Rendering,
    asked: Asked,
    /// The sum of its objects' weights. The chart holds those of its `crds/` anyway.
    weight: usize,
    /// The current reconcile has asked for it.
    is_in_use: bool,
}

impl Memo {
    /// A source's rendering. It is made anew unless one is known that read just the same.
    pub fn render(
        &mut self,
        (setup, parent): (Setup, &Object),
        source: &Source,
        world: Option<&ChartWorld>,
        variables: &Variables,
        children: ChildVariables,
        visibility: Visibility,
    ) -> (&mut Rendering, &Asked) {
        let seen = world.map(|world| (world.capabilities.clone(), world.remembered.digest.clone()));
        let is_current = |entry: &Entry| {
            entry.variables.as_ref() == Some(&variables.digest)
                && entry.visibility == visibility
                && entry.world == seen
                && entry.children.as_ref().is_none_or(|known| *known == children.digest())
                && world.is_none_or(|world| would_be_told_the_same(&entry.asked, world))
        };
        if !self.entries.get(&source.name).is_some_and(is_current) {
            self.entries.remove(&source.name);
        }
        let others = self.entries.iter().filter(|(name, entry)| entry.is_in_use && **name != source.name);
        let of_others: usize = others.map(|(_, entry)| entry.weight).sum();
        let entry = self.entries.entry(source.name.clone()).or_insert_with(|| {
            let SourceOutput { rendering, has_read_children, asked } =
                render_source(setup.served, source, world, &variables.context, &children, visibility);
            let children = has_read_children.then(|| children.digest());
            let own = rendering.objects().iter().filter(|rendered| *rendered.role() != Role::Definition);
            let weight = own.map(|rendered| rendered.object.weight()).sum();
            let variables = Some(variables.digest.clone());
            Entry { variables, weight, children, visibility, world: seen, rendering, asked, is_in_use: false }
        });
        if let Err(problem) = footprint::check(parent, of_others + entry.weight, setup.room) {
            entry.rendering = Rendering::Failed(problem);
            entry.weight = 0;
            entry.variables = None;
        }
        entry.is_in_use = true;
        (&mut entry.rendering, &entry.asked)
    }

    /// About how many bytes this reconcile's renderings take.
    pub fn weight(&self) -> usize {
        self.entries.values().filter(|entry| entry.is_in_use).map(|entry| entry.weight).sum()
    }

    pub fn has_many_objects(&self) -> bool {
        self.entries.values().map(|entry| entry.rendering.objects().len()).sum::<usize>() >= MANY_OBJECTS
    }

    /// The Secrets that any step of this reconcile has rendered. An error may quote them.
    pub fn rendered_secrets(&self) -> Vec<Object> {
        let secret = Gvk::secret();
        let objects = self.entries.values().filter(|entry| entry.is_in_use).flat_map(|entry| entry.rendering.objects());
        objects.filter(|rendered| rendered.reference.kind == secret).map(|rendered| rendered.object.clone()).collect()
    }

    /// Readies the memo to be kept until the next reconcile, and returns about how many bytes it then takes.
    pub fn compact(&mut self) -> usize {
        self.entries.retain(|_, entry| entry.is_in_use);
        let stays_decoded = self.has_many_objects();
        let mut bytes = if stays_decoded { self.weight() } else { 0 };
        for entry in self.entries.values_mut() {
            entry.is_in_use = false;
            bytes += OVERHEAD_BYTES;
            bytes +=
                entry.asked.release.as_ref().map_or(0, |release| release.notes.len() + encode(&release.draws).len());
            for object in entry.asked.lookups.values_mut().flatten().flat_map(|found| found.objects.values_mut()) {
                *object = object.compact();
                bytes += OVERHEAD_BYTES + object.json().len();
            }
            for rendered in entry.rendering.objects_mut().iter_mut().filter(|_| !stays_decoded) {
                rendered.object = rendered.object.compact();
                // The chart holds the JSON of its `crds/` anyway.
                bytes += OVERHEAD_BYTES
                    + if *rendered.role() == Role::Definition { 0 } else { rendered.object.json().len() };
            }
        }
        bytes
    }
}

/// Whether a chart's lookups and draws would give what they gave when it rendered.
///
/// It is also true while a lookup has no answer. The rendering is not used until then, and is checked again.
fn would_be_told_the_same(asked: &Asked, world: &ChartWorld) -> bool {
    if asked.lookups.keys().any(|request| world.lookups.open_query(request).is_some()) {
        return true;
    }
    asked.lookups.iter().all(|(request, found)| world.lookups.found(request) == *found)
        && !asked.missing.iter().any(|query| world.drawn.answers(query))
}
