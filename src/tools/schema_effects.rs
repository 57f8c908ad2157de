//! For `yopctl diff`: what the project's CRD would do to the resources that are there.

use std::collections::BTreeSet;

use serde_json::Value;

use super::generate::crds_to_install;
use crate::model::identity::Gvk;
use crate::model::json::JsonExt;
use crate::model::object::Object;
use crate::model::path::{Segment, dotted};
use crate::model::schema::{self, Violation, ViolationKind};
use crate::project::{Project, ServedKind};

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// The server would refuse the resource, for this cause.
    Refused(String),
    /// It would drop this field.
    Dropped(String),
}

/// A kind's CRD as the cluster has it and as the project does.
pub struct CrdChange {
    /// `None` if the user may not read it.
    live: Option<Object>,
    new: Object,
    version: String,
}

impl CrdChange {
    /// `None` if the project does not bring the kind's CRD.
    pub fn new(project: &Project, served: &ServedKind, live: Option<Object>) -> Option<Self> {
        let new = crds_to_install(project, false).into_iter().find(|crd| crd.defines(&served.kind))?;
        Some(Self { live, new, version: served.kind.version().to_owned() })
    }

    /// The versions that the new CRD lacks, and at which the cluster may still store resources.
    pub fn stranded_versions(&self) -> Vec<&str> {
        let stored = self.live.iter().flat_map(|live| live.list("/status/storedVersions")).map(|one| one.text(""));
        stored.filter(|version| self.lacks(version)).collect()
    }

    fn lacks(&self, version: &str) -> bool {
        self.new.list("/spec/versions").iter().all(|one| one["name"] != version)
    }

    /// Makes a resource what the server would give under the new CRD, and says what has become of it.
    pub fn apply(&self, resource: &mut Object) -> BTreeSet<Effect> {
        let mut effects = BTreeSet::new();
        for entry in resource.list("/metadata/managedFields") {
            let written_at = Gvk::new(entry.field("apiVersion"), resource.field("kind"));
            if self.lacks(written_at.version()) {
                let (version, kind) = (written_at.version(), written_at.qualified());
                effects.insert(Effect::Refused(format!(
                    "managedFields name {version}, which is dropped; run `yopctl migrate {kind}` first"
                )));
            }
        }
        let root = schema::of_version(&self.new, &self.version);
        let old_root =
            self.live.as_ref().map_or(&Value::Null, |live| schema::of_version(live, resource.kind().version()));
        if resource["spec"].is_null() || root == old_root {
            return effects;
        }
        let known = schema::validate_resource(old_root, resource);
        schema::fill_defaults(&root["properties"]["spec"], &mut resource["spec"]);
        let unknown =
            schema::validate_resource(root, resource).into_iter().filter(|one| one.kind == ViolationKind::UnknownField);
        for Violation { at, .. } in unknown {
            remove(resource.edit(), &at);
            effects.insert(Effect::Dropped(field_name(&at)));
        }
        for violation in schema::validate_resource(root, resource).iter().filter(|one| !known.contains(one)) {
            effects.insert(Effect::Refused(format!("{} {}", field_name(&violation.at), violation.message)));
        }
        effects
    }
}

fn remove(value: &mut Value, at: &[Segment]) {
    if let Some((Segment::Key(key), group)) = at.split_last()
        && let Some(Value::Object(map)) = group.iter().try_fold(value, |value, step| step.get_mut(value))
    {
        map.remove(key);
    }
}

/// A field's path with `[]` for each index, so that it is the same for many resources.
fn field_name(at: &[Segment]) -> String {
    let first_items = Vec::from_iter(
        at.iter().map(|step| if let Segment::Index(_) = step { Segment::Index(0) } else { step.clone() }),
    );
    if at.is_empty() { "the resource".to_owned() } else { dotted(&first_items).replace("[0]", "[]") }
}
