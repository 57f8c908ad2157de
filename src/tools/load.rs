//! Loads a project, with what only a preview can tell about it: the kinds that its charts render for the examples.

use std::collections::BTreeSet;

use super::preview::Preview;
use crate::helm::Capabilities;
use crate::model::diagnostic::Diagnostic;
use crate::model::object::Object;
use crate::project::{Environment, FileSystem, Project, ServedKind, objects_in, read, yaml_files};

/// Where a project of the Helm operator has its examples.
const OPERATOR_SDK_SAMPLES: &str = "config/samples";

pub fn load(fs: &dyn FileSystem, watches: &str, environment: Environment) -> Result<Project, Vec<Diagnostic>> {
    let project = Project::load(fs, watches, environment)?;
    // A chart that serves a kind by itself may make any kind, so running it needs no examples.
    for served in project.served_kinds.iter().filter(|served| served.bundle.sole_chart().is_none()) {
        learn(&project, served, fs);
    }
    Ok(project)
}

/// Sets `example_kinds` for every chart. `generate rbac` and `check` need that.
pub fn learn_all_kinds(project: &Project, fs: &dyn FileSystem) {
    project.served_kinds.iter().for_each(|served| learn(project, served, fs));
}

/// An example that does not render shows no kinds. `check` reports it.
fn learn(project: &Project, served: &ServedKind, fs: &dyn FileSystem) {
    if served.bundle.charts().all(|chart| chart.example_kinds.get().is_some()) {
        return;
    }
    let (examples, others) = examples(served, fs);
    let capabilities = &Capabilities::default();
    let mut objects = Vec::new();
    for resource in &examples {
        let previewed = Preview::new(project, served, resource, &others, capabilities).kinds_by_source();
        objects.extend(previewed);
    }
    for source in &served.bundle.sources {
        let kinds = objects.iter().filter(|(name, _)| *name == source.name).map(|(_, kind)| kind.clone());
        source.chart().inspect(|chart| drop(chart.example_kinds.set(BTreeSet::from_iter(kinds))));
    }
}

/// The example resources of all kinds, as they are written.
pub fn written_examples(project: &Project, fs: &dyn FileSystem) -> Vec<Object> {
    let of_kind = |served: &ServedKind| {
        let mut objects = example_objects(served, fs);
        objects.retain(|object| admitted(served, object).is_some());
        objects
    };
    project.served_kinds.iter().flat_map(of_kind).collect()
}

/// The example resources of a kind, and the other objects beside them.
fn examples(served: &ServedKind, fs: &dyn FileSystem) -> (Vec<Object>, Vec<Object>) {
    let mut resources = Vec::new();
    let mut others = Vec::new();
    for object in example_objects(served, fs) {
        match admitted(served, &object) {
            Some(resource) => resources.push(resource),
            None => others.push(object),
        }
    }
    (resources, others)
}

/// The object with its defaults, if it is a valid resource of this kind.
fn admitted(served: &ServedKind, object: &Object) -> Option<Object> {
    served.admit(object.clone(), "default").ok().filter(|resource| served.has_resource(resource))
}

fn example_objects(served: &ServedKind, fs: &dyn FileSystem) -> Vec<Object> {
    let problems = &mut Vec::new();
    let mut paths = yaml_files(fs, &served.bundle.path("examples"), problems);
    if served.bundle.sole_chart().is_some() {
        paths.extend(yaml_files(fs, OPERATOR_SDK_SAMPLES, problems));
    }
    let mut objects = Vec::new();
    for file in paths.iter().filter_map(|path| read(fs, path).ok().flatten()) {
        objects.extend(objects_in(&file).unwrap_or_default().into_iter().map(|located| located.object));
    }
    objects
}
