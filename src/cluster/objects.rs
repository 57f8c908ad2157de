//! Reads and writes of objects.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use http::{Method, Request, header};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::connection::{ConnectError, Connection, unsendable};
use super::decode::{ListReader, parse};
use super::discovery::{ApiResource, Discovery, api_path};
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::identity::{Gvk, ObjectRef, Scope};
use crate::model::json::{JsonExt, encode, escaped_for_yaml};
use crate::model::managed_fields::MANAGER;
use crate::model::object::Object;
use crate::model::write::{Verb, Write, status_patch};
use crate::reconcile::{Lookup, Pick};

const JSON: &str = "application/json";
pub(super) const APPLY: &str = "application/apply-patch+yaml";
const PAGE: &str = "250";
/// Watches of one kind that list at once. There is a watch for each namespace that is served.
const LISTS_AT_ONCE: usize = 4;

/// Which objects a list or a watch is about.
#[derive(Clone)]
pub struct Collection {
    pub resource: ApiResource,
    /// `None` for the whole cluster.
    pub namespace: Option<String>,
    pub labels: String,
    /// A field selector.
    pub fields: String,
    pub metadata_only: bool,
}

impl Collection {
    pub fn new(resource: ApiResource, namespace: Option<&str>, labels: impl ToString) -> Self {
        let namespace = namespace.filter(|_| resource.scope == Scope::Namespaced).map(str::to_owned);
        Self { resource, namespace, labels: labels.to_string(), fields: String::new(), metadata_only: false }
    }

    /// etcd may still hold objects from an earlier CRD that had another scope. A list shows them, but nothing can
    /// read, change or delete them.
    fn can_reach(&self, object: &Object) -> bool {
        object.0.value_at(&["metadata", "namespace"]).text("").is_empty() == (self.resource.scope == Scope::Cluster)
    }

    /// A list, or with a `watch` parameter a watch.
    pub(super) fn request(&self, parameters: &[(&str, &str)]) -> Result<Request<Vec<u8>>, ApiError> {
        let given = parameters
            .iter()
            .copied()
            .chain([("labelSelector", self.labels.as_str()), ("fieldSelector", self.fields.as_str())])
            .filter(|(_, value)| !value.is_empty());
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish();
        let accept = match (self.metadata_only, parameters.iter().any(|(name, _)| *name == "watch")) {
            (false, _) => JSON,
            (true, true) => "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json",
            (true, false) => "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json",
        };
        let path = object_path(&self.resource.kind.api_version, &self.resource.plural, self.namespace.as_deref(), None);
        Request::get(format!("{path}?{query}")).header(header::ACCEPT, accept).body(Vec::new()).map_err(unsendable)
    }
}

/// The URL path of an object, or with no name of its collection.
pub fn object_path(api_version: &str, plural: &str, namespace: Option<&str>, name: Option<&str>) -> String {
    const ESCAPED: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');
    let part = |prefix: &str, text: Option<&str>| {
        text.map(|text| format!("{prefix}{}", utf8_percent_encode(text, ESCAPED))).unwrap_or_default()
    };
    format!("{}{}/{plural}{}", api_path(api_version), part("/namespaces/", namespace), part("/", name))
}

/// A missing namespace is an obstacle to what is in it, but of a Namespace itself it only says that it is not there.
fn absent_if_namespace(target: &ObjectRef, error: ApiError) -> ApiError {
    let is_absent = error.kind == ApiErrorKind::NamespaceMissing && target.id().is_namespace();
    if is_absent { ApiError { kind: ApiErrorKind::Stale, ..error } } else { error }
}

/// The server reads an apply as YAML.
pub(super) fn as_yaml(object: &Object) -> Vec<u8> {
    let json = object.json();
    if json.is_ascii() && !json.contains(&0x7f) {
        return json.to_vec();
    }
    escaped_for_yaml(&String::from_utf8_lossy(json)).into_bytes()
}

pub(super) fn write_query(manager: &str, dry_run: bool) -> String {
    format!("fieldManager={manager}{}", if dry_run { "&dryRun=All" } else { "" })
}

/// Reads and writes objects of any kind.
pub struct Cluster {
    pub connection: Rc<Connection>,
    pub discovery: Discovery,
    turns_to_list: RefCell<HashMap<Gvk, Arc<Semaphore>>>,
}

impl Cluster {
    /// Finds the cluster as kubectl does, or else as a pod does.
    pub async fn connect(
        kubeconfig: Option<&std::path::Path>,
        context: Option<&str>,
    ) -> Result<Rc<Self>, ConnectError> {
        let connection = Connection::new(kubeconfig, context).await?;
        Ok(Rc::new(Self {
            discovery: Discovery::new(connection.clone()),
            connection,
            turns_to_list: RefCell::default(),
        }))
    }

    pub(super) async fn path_of(&self, target: &ObjectRef, name: Option<&str>) -> Result<String, ApiError> {
        let resource = self.discovery.resource(&target.kind).await?;
        let namespace = target.namespace.as_deref().filter(|_| resource.scope == Scope::Namespaced);
        Ok(object_path(&target.kind.api_version, &resource.plural, namespace, name))
    }

    pub async fn get(&self, target: &ObjectRef) -> Result<Option<Object>, ApiError> {
        let path = self.path_of(target, Some(&target.name)).await?;
        let request = Request::get(path).body(Vec::new()).map_err(unsendable)?;
        match self.connection.call(request).await.map_err(|error| absent_if_namespace(target, error)) {
            Err(error) if error.kind == ApiErrorKind::Stale => Ok(None),
            found => Ok(Some(Object(parse(found?)?))),
        }
    }

    /// Waits until few other watches of this kind are listing. If those hang, it goes ahead after a while.
    pub(super) async fn turn_to_list(&self, kind: &Gvk) -> Option<OwnedSemaphorePermit> {
        let new = || Arc::new(Semaphore::new(LISTS_AT_ONCE));
        let turns = self.turns_to_list.borrow_mut().entry(kind.clone()).or_insert_with(new).clone();
        tokio::time::timeout(Duration::from_secs(60), turns.acquire_owned()).await.ok()?.ok()
    }

    /// Hands over each object as it arrives, and returns the version of the list. An error from `each` ends it. With
    /// `only_version`, it stops after one object.
    pub(super) async fn list_each(
        &self,
        collection: &Collection,
        only_version: bool,
        mut each: impl FnMut(Object) -> Result<(), ApiError>,
    ) -> Result<String, ApiError> {
        let Gvk { api_version, kind } = &collection.resource.kind;
        let mut next = String::new();
        loop {
            let request =
                collection.request(&[("limit", if only_version { "1" } else { PAGE }), ("continue", &next)])?;
            let mut reader = ListReader::default();
            let take = |bytes: &[u8]| {
                for mut object in reader.read(bytes)?.into_iter().map(Object) {
                    object["apiVersion"] = api_version.as_str().into();
                    object["kind"] = kind.as_str().into();
                    if collection.can_reach(&object) {
                        each(object)?;
                    }
                }
                Ok(())
            };
            self.connection.stream(request, take).await?;
            let metadata = reader.finish()?;
            next = metadata.field("continue").to_owned();
            if next.is_empty() || only_version {
                return Ok(metadata.field("resourceVersion").to_owned());
            }
        }
    }

    pub async fn list(&self, collection: &Collection) -> Result<Vec<Object>, ApiError> {
        self.list_checked(collection, |_| Ok(())).await
    }

    /// `check` sees each object before the next is read, and may change it or end the list.
    pub(super) async fn list_checked(
        &self,
        collection: &Collection,
        mut check: impl FnMut(&mut Object) -> Result<(), ApiError>,
    ) -> Result<Vec<Object>, ApiError> {
        let mut objects = Vec::new();
        let take = |mut object| check(&mut object).map(|()| objects.push(object));
        self.list_each(collection, false, take).await.map(|_| objects)
    }

    pub(super) async fn send(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        body: Vec<u8>,
    ) -> Result<Object, ApiError> {
        Ok(Object(parse(self.connection.send_bytes(method, path, content_type, body).await?)?))
    }

    /// Returns the object as the write left it, if it is still there.
    pub async fn write(&self, target: &ObjectRef, write: &Write, dry_run: bool) -> Result<Option<Object>, ApiError> {
        self.write_as(MANAGER, target, write, dry_run).await
    }

    /// The same under the name of another field manager.
    pub async fn write_as(
        &self,
        manager: &str,
        target: &ObjectRef,
        write: &Write,
        dry_run: bool,
    ) -> Result<Option<Object>, ApiError> {
        let name = (write.verb() != Verb::Probe).then_some(&*target.name);
        let path = self.path_of(target, name).await?;
        let dry_run = dry_run || write.verb().is_question();
        let query = write_query(manager, dry_run);
        let apply = async |body: &Object| {
            self.send(Method::PATCH, &format!("{path}?{query}&force=true"), APPLY, as_yaml(body)).await
        };
        let patch = async |path: &str, operations: Vec<u8>| {
            self.send(Method::PATCH, &format!("{path}?{query}"), "application/json-patch+json", operations).await
        };
        let answer = match write {
            Write::Create(object) => {
                // No object has this version, so the apply conflicts with one that exists and else creates it.
                let mut object = object.clone();
                object["metadata"]["resourceVersion"] = "1".into();
                apply(&object).await?
            }
            Write::Apply(object) => apply(object).await?,
            Write::Patch(operations) => patch(&path, encode(operations)).await?,
            Write::Trial(operations) => return patch(&path, encode(operations)).await.map(|_| None),
            Write::Status { uid, resource_version, stored, status } => {
                patch(&format!("{path}/status"), status_patch(uid, resource_version, stored, status)).await?
            }
            Write::Probe(object) => {
                // The server validates before it finds that the name is taken.
                return match self.send(Method::POST, &format!("{path}?dryRun=All"), JSON, object.json().to_vec()).await
                {
                    Err(error) if error.kind != ApiErrorKind::Stale => Err(error),
                    _ => Ok(None),
                };
            }
            Write::Delete { uid, resource_version, propagation } => {
                let options = json!({
                    "preconditions": {"uid": uid, "resourceVersion": resource_version},
                    "propagationPolicy": propagation,
                    "dryRun": if dry_run { json!(["All"]) } else { json!([]) },
                });
                let answer = self.send(Method::DELETE, &path, JSON, encode(&options)).await;
                let left = answer.map_err(|error| absent_if_namespace(target, error))?;
                return Ok((left.is_terminating() && !dry_run).then_some(left));
            }
        };
        Ok(Some(answer))
    }

    /// What an input's lookup finds now. `make_room` sees each object before the next is read, and may refuse it.
    pub(super) async fn look_up(
        &self,
        Lookup { kind, namespace, pick }: &Lookup,
        make_room: impl Fn(&Object) -> Result<(), ApiError>,
    ) -> Result<Vec<Object>, ApiError> {
        let check = |object: &mut Object| {
            object.0.remove(&["metadata", "managedFields"]);
            *object = object.compact();
            make_room(object)
        };
        match pick {
            Pick::Name(name) => {
                let target = ObjectRef { kind: kind.clone(), namespace: namespace.clone(), name: name.clone() };
                let mut objects = Vec::from_iter(self.get(&target).await?);
                objects.iter_mut().try_for_each(check).map(|()| objects)
            }
            Pick::Selector(selector) => {
                let collection = Collection::new(self.discovery.resource(kind).await?, namespace.as_deref(), selector);
                self.list_checked(&collection, check).await
            }
        }
    }
}
