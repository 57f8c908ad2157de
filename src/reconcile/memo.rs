//! Keeps each source's result for as long as what it read is unchanged.
//!
//! A memo changes no result. It saves rendering and hashing again: in each step and wave of one reconcile, and in later
//! reconciles if [`super::History`] still has it.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::render::{Asked, ChildVariables, Lookups, Rendering, SourceOutput, Variables, render_source};
use super::waves::Visibility;
use crate::model::identity::Gvk;
use crate::model::object::Object;

/// About how much memory a rendered object takes beside its JSON.
const OVERHEAD_BYTES: usize = 512;

#[derive(Default)]
pub struct Memo {
    /// By the source's name.
    entries: BTreeMap<String, Entry>,
}

struct Entry {
    variables: String,
    /// A digest of the children that the source sees, if it read them.
    children: Option<String>,
    visibility: Visibility,
    rendering: Rendering,
    asked: Asked,
    /// The current reconcile has asked for it.
    is_in_use: bool,
}

impl Memo {
    /// The rendering of the source of `lookups`. It is made anew unless one is known that read just the same.
    pub fn render(
        &mut self,
        lookups: Lookups,
        now: Timestamp,
        variables: &Variables,
        children: ChildVariables,
        visibility: Visibility,
    ) -> (&mut Rendering, &Asked) {
        let source = lookups.source;
        let is_current = |entry: &Entry| {
            entry.variables == variables.digest
                && entry.visibility == visibility
                && entry.children.as_ref().is_none_or(|known| *known == children.digest())
                && entry.asked.lookups.iter().all(|(request, found)| lookups.found(request) == *found)
        };
        if !self.entries.get(&source.name).is_some_and(is_current) {
            self.entries.remove(&source.name);
        }
        let entry = self.entries.entry(source.name.clone()).or_insert_with(|| {
            let SourceOutput { rendering, has_read_children, asked } =
                render_source(lookups, now, &variables.context, &children, visibility);
            let children = has_read_children.then(|| children.digest());
            Entry { variables: variables.digest.clone(), children, visibility, rendering, asked, is_in_use: false }
        });
        entry.is_in_use = true;
        (&mut entry.rendering, &entry.asked)
    }

    /// The Secrets that any step of this reconcile has rendered. An error may quote them.
    pub fn rendered_secrets(&self) -> Vec<Object> {
        let objects = self.entries.values().filter(|entry| entry.is_in_use).flat_map(|entry| entry.rendering.objects());
        objects
            .filter(|rendered| rendered.reference.kind == Gvk::secret())
            .map(|rendered| rendered.object.clone())
            .collect()
    }

    /// Readies the memo to be kept until the next reconcile, and returns about how many bytes it then takes.
    pub fn compact(&mut self) -> usize {
        self.entries.retain(|_, entry| entry.is_in_use);
        let mut bytes = 0;
        for entry in self.entries.values_mut() {
            entry.is_in_use = false;
            bytes += OVERHEAD_BYTES;
            for rendered in entry.rendering.objects_mut() {
                rendered.object = rendered.object.compact();
                bytes += OVERHEAD_BYTES + rendered.object.json().len();
            }
        }
        bytes
    }
}
