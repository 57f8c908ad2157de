//! A model of the API server: preconditions, finalizers, field ownership and the garbage collector.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Map, Value, json};

use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::identity::ObjectId;
use crate::model::json::{JsonExt, map_at};
use crate::model::object::Object;
use crate::model::write::{Write, patched, status_patch};

#[derive(Clone, Default)]
pub struct Server {
    pub objects: BTreeMap<ObjectId, Object>,
    /// What watches would report: each object as it was stored, and whether it went with that.
    pub events: Vec<(Object, bool)>,
    pub now: Timestamp,
}

impl Server {
    /// The resource version of the last change.
    pub fn version(&self) -> usize {
        self.events.len() + 1
    }

    pub fn store(&mut self, mut object: Object) -> Option<Object> {
        let id = object.id();
        let version = self.version() + 1;
        let generation = match self.objects.get(&id) {
            Some(before) => before.generation().unwrap_or(0) + i64::from(before["spec"] != object["spec"]),
            None => 1,
        };
        let metadata = map_at(object.edit(), &["metadata"]);
        metadata.insert("generation".into(), generation.into());
        metadata.insert("resourceVersion".into(), version.to_string().into());
        // Versions repeat after a restore, and UIDs do not.
        metadata.entry("uid").or_insert_with(|| format!("uid-{version}-{}", self.now.as_second()).into());
        metadata.entry("creationTimestamp").or_insert_with(|| self.now.to_string().into());
        if object["kind"] == "Job" {
            object["spec"]["selector"] = json!({"matchLabels": {"controller-uid": object.uid()}});
        }
        let goes = object.is_terminating() && object.list("/metadata/finalizers").is_empty();
        if goes {
            self.objects.remove(&id);
        } else {
            self.objects.insert(id, object.clone());
        }
        self.events.push((object.clone(), goes));
        Some(object).filter(|_| !goes)
    }

    pub fn change(&mut self, id: &ObjectId, change: impl FnOnce(&mut Object)) -> Option<Object> {
        let mut object = self.objects.get(id)?.clone();
        change(&mut object);
        self.store(object)
    }

    pub fn delete(&mut self, id: &ObjectId) -> Option<Object> {
        let now = self.now.to_string();
        self.change(id, |object| {
            map_at(object.edit(), &["metadata"]).entry("deletionTimestamp").or_insert(now.into());
        })
    }

    /// The objects whose owner is gone.
    pub fn garbage(&self) -> Vec<ObjectId> {
        let is_gone = |owner: &Value| !self.objects.values().any(|object| owner["uid"] == object.uid());
        let unowned =
            self.objects.iter().filter(|(_, object)| object.list("/metadata/ownerReferences").iter().any(is_gone));
        unowned.map(|(id, _)| id.clone()).collect()
    }

    pub fn write(&mut self, id: &ObjectId, write: &Write) -> Result<Option<Object>, ApiError> {
        let stale = || ApiError::new(ApiErrorKind::Stale, "the object has changed");
        let immutable = || ApiError::new(ApiErrorKind::Invalid(vec!["spec.clusterIP".into()]), "it may not change");
        let live = match (write, self.objects.get(id)) {
            (Write::Create(body), None) => return Ok(self.store(applied(body, None))),
            (Write::Probe(_), _) => return Ok(None),
            (Write::Create(_), Some(_)) | (_, None) => return Err(stale()),
            (_, Some(live)) => live.clone(),
        };
        let require = |uid: &str, version: &str| {
            let fits = ["", live.uid()].contains(&uid) && ["", live.resource_version()].contains(&version);
            fits.then_some(()).ok_or_else(stale)
        };
        match write {
            Write::Apply(body) => {
                require(body.uid(), body.resource_version())?;
                if body["spec"]["clusterIP"] != live["spec"]["clusterIP"] {
                    return Err(immutable());
                }
                Ok(self.store(applied(body, Some(&live))))
            }
            Write::Patch(operations) => {
                let after = patched(live.clone(), operations)?;
                // A patch that lets the object go is answered with its last state.
                require(after.uid(), after.resource_version()).map(|()| self.store(after.clone()).or(Some(after)))
            }
            Write::Trial(operations) => {
                let after = patched(live.clone(), operations)?;
                if after["spec"]["clusterIP"] == live["spec"]["clusterIP"] { Ok(None) } else { Err(immutable()) }
            }
            Write::Status { uid, resource_version, stored, status } => {
                let patch = serde_json::from_slice(&status_patch(uid, resource_version, stored, status)).unwrap();
                let after = patched(live.clone(), &patch)?;
                require(after.uid(), after.resource_version()).map(|()| self.store(after))
            }
            Write::Delete { uid, resource_version, .. } => require(uid, resource_version).map(|()| self.delete(id)),
            Write::Create(_) | Write::Probe(_) => unreachable!("answered above"),
        }
    }
}

/// Nobody else adds fields here but to a status, so an apply replaces all the rest.
fn applied(body: &Object, live: Option<&Object>) -> Object {
    let fields = field_set(body.value());
    let mut object = body.clone();
    object["metadata"]["managedFields"] = json!([{"manager": "yop", "operation": "Apply", "fieldsV1": fields}]);
    if let Some(live) = live {
        object["metadata"]["creationTimestamp"] = live["metadata"]["creationTimestamp"].clone();
    }
    if let Some(live) = live.filter(|live| !live["status"].is_null()) {
        object["status"] = live["status"].clone();
    }
    object
}

/// Every list is owned as a whole.
fn field_set(value: &Value) -> Value {
    Map::from_iter(value.as_object().into_iter().flatten().map(|(key, inner)| (format!("f:{key}"), field_set(inner))))
        .into()
}
