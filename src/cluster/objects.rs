//! Reads and writes of objects.

use std::collections::BTreeMap;

use bytes::Bytes;
use http::{Method, Request, header};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::connection::Cluster;
use super::discovery::{ApiResource, api_path};
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::limits;
use crate::model::managed_fields::MANAGER;
use crate::model::object::{Object, ObjectRef, encode, map_at};
use crate::model::write::Write;

const JSON: &str = "application/json";
const PAGE: &str = "250";

/// Which objects a list or a watch is about.
#[derive(Clone)]
pub struct Collection {
    pub resource: ApiResource,
    /// Empty means all.
    pub namespace: String,
    pub labels: String,
    pub metadata_only: bool,
}

impl Collection {
    pub fn new(resource: ApiResource, namespace: &str, labels: impl ToString) -> Self {
        let namespace = if resource.namespaced { namespace.to_owned() } else { String::new() };
        Self { resource, namespace, labels: labels.to_string(), metadata_only: false }
    }

    /// A list, or with a `watch` parameter a watch.
    pub(super) fn request(&self, parameters: &[(&str, &str)]) -> Result<Request<Vec<u8>>, ApiError> {
        let given = parameters
            .iter()
            .copied()
            .chain([("labelSelector", self.labels.as_str())])
            .filter(|(_, value)| !value.is_empty());
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish();
        let accept = match (self.metadata_only, parameters.iter().any(|(name, _)| *name == "watch")) {
            (false, _) => JSON,
            (true, true) => "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json",
            (true, false) => "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json",
        };
        let path = object_path(&self.resource.kind.api_version, &self.resource.plural, &self.namespace, "");
        Request::get(format!("{path}?{query}")).header(header::ACCEPT, accept).body(Vec::new()).map_err(unsendable)
    }
}

/// The URL path of an object, or with no name of its collection.
pub fn object_path(api_version: &str, plural: &str, namespace: &str, name: &str) -> String {
    const ESCAPED: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');
    let part = |prefix: &str, text: &str| {
        if text.is_empty() { String::new() } else { format!("{prefix}{}", utf8_percent_encode(text, ESCAPED)) }
    };
    format!("{}{}/{plural}{}", api_path(api_version), part("/namespaces/", namespace), part("/", name))
}

/// A missing namespace is an obstacle to what is in it, but of a Namespace itself it only says that it is not there.
fn about(target: &ObjectRef, error: ApiError) -> ApiError {
    let is_absent =
        target.kind.qualified() == "Namespace" && error.message == format!("namespaces \"{}\" not found", target.name);
    if is_absent { ApiError { kind: ApiErrorKind::Stale, ..error } } else { error }
}

fn unsendable(error: http::Error) -> ApiError {
    ApiError::new(ApiErrorKind::Invalid, format!("cannot build the request: {error}"))
}

/// The error gives a position and never the text, which may be a Secret.
fn parse<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, ApiError> {
    serde_json::from_slice(bytes).map_err(|error| {
        ApiError::new(
            ApiErrorKind::Transient,
            format!("cannot decode the API server's answer at column {}", error.column()),
        )
    })
}

/// The server stores objects that nest deeper than serde_json reads, and one of them must not stop its whole watch.
/// What lies too deep reads as null. That is still past [`limits::NESTING`], so no template gets to use the object.
pub(super) fn decode(bytes: &[u8]) -> Result<Value, ApiError> {
    parse(bytes).or_else(|_| Ok(shallow(parse(bytes)?, limits::NESTING + 20)))
}

fn shallow(json: &RawValue, levels: usize) -> Value {
    let inner = |json: &RawValue| shallow(json, levels - 1);
    match json.get().as_bytes() {
        _ if levels == 0 => None,
        text @ [b'{', ..] => parse::<BTreeMap<String, &RawValue>>(text)
            .ok()
            .map(|map| map.into_iter().map(|(key, json)| (key, inner(json))).collect()),
        text @ [b'[', ..] => parse::<Vec<&RawValue>>(text).ok().map(|items| items.into_iter().map(inner).collect()),
        text => parse(text).ok(),
    }
    .unwrap_or_default()
}

#[derive(Deserialize)]
struct Page<'a> {
    metadata: Value,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

impl Cluster {
    pub async fn read(&self, path: &str) -> Result<Value, ApiError> {
        decode(&self.call(Request::get(path).body(Vec::new()).map_err(unsendable)?).await?)
    }

    pub async fn send(&self, method: Method, path: &str, content_type: &str, body: &Value) -> Result<Value, ApiError> {
        decode(&self.send_bytes(method, path, content_type, encode(body)).await?)
    }

    pub async fn send_bytes(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        body: Vec<u8>,
    ) -> Result<Bytes, ApiError> {
        let request = Request::builder().method(method).uri(path).header(header::CONTENT_TYPE, content_type);
        self.call(request.body(body).map_err(unsendable)?).await
    }

    async fn path_of(&self, target: &ObjectRef, name: &str) -> Result<String, ApiError> {
        let resource = self.resource(&target.kind).await?;
        Ok(object_path(
            &target.kind.api_version,
            &resource.plural,
            if resource.namespaced { &target.namespace } else { "" },
            name,
        ))
    }

    pub async fn get(&self, target: &ObjectRef) -> Result<Option<Value>, ApiError> {
        match self.read(&self.path_of(target, &target.name).await?).await.map_err(|error| about(target, error)) {
            Err(error) if error.kind == ApiErrorKind::Stale => Ok(None),
            found => found.map(Some),
        }
    }

    /// Hands over each object, one page in memory at a time, and returns the version of the list.
    pub(super) async fn list_each(
        &self,
        collection: &Collection,
        mut each: impl FnMut(Value),
    ) -> Result<String, ApiError> {
        let mut next = String::new();
        loop {
            let limit = if collection.metadata_only { "1" } else { PAGE };
            let bytes = self.call(collection.request(&[("limit", limit), ("continue", &next)])?).await?;
            let page: Page = parse(&bytes)?;
            for item in page.items.into_iter().flatten() {
                let mut object = decode(item.get().as_bytes())?;
                let typed = map_at(&mut object, &[]);
                typed.insert("apiVersion".into(), collection.resource.kind.api_version.as_str().into());
                typed.insert("kind".into(), collection.resource.kind.kind.as_str().into());
                each(object);
            }
            next = page.metadata.field("continue").to_owned();
            // A watch of metadata needs only a version to start from.
            if next.is_empty() || collection.metadata_only {
                return Ok(page.metadata.field("resourceVersion").to_owned());
            }
        }
    }

    pub async fn list(&self, collection: &Collection) -> Result<Vec<Value>, ApiError> {
        let mut objects = Vec::new();
        self.list_each(collection, |object| objects.push(object)).await.map(|_| objects)
    }

    /// Server-side apply of an object that is no child, such as a CRD under `yopctl dev`.
    pub async fn apply(&self, object: &Value) -> Result<Value, ApiError> {
        let path = self.path_of(&object.target(), object.name()).await?;
        self.send(
            Method::PATCH,
            &format!("{path}?fieldManager=yopctl&force=true"),
            "application/apply-patch+yaml",
            object,
        )
        .await
    }

    /// Returns the object as the write left it, if it is still there.
    pub async fn write(&self, target: &ObjectRef, write: &Write, dry_run: bool) -> Result<Option<Value>, ApiError> {
        let path = self.path_of(target, if matches!(write, Write::Probe(_)) { "" } else { &target.name }).await?;
        let query = format!("fieldManager={MANAGER}{}", if dry_run { "&dryRun=All" } else { "" });
        let apply = async |body: &Value| {
            self.send(Method::PATCH, &format!("{path}?{query}&force=true"), "application/apply-patch+yaml", body).await
        };
        let patch = async |path: &str, operations: &Value| {
            self.send(Method::PATCH, &format!("{path}?{query}"), "application/json-patch+json", operations).await
        };
        match write {
            Write::Create(object) => {
                // No object has this version, so the apply conflicts with one that exists and else creates it.
                let mut object = object.clone();
                object["metadata"]["resourceVersion"] = "1".into();
                apply(&object).await.map(Some)
            }
            Write::Apply(object) => apply(object).await.map(Some),
            Write::Patch(operations) => patch(&path, operations).await.map(Some),
            Write::Status { uid, status } => {
                let operations = json!([{"op": "replace", "path": "/metadata/uid", "value": uid}, {"op": "add", "path": "/status", "value": status}]);
                patch(&format!("{path}/status"), &operations).await.map(Some)
            }
            // The server validates before it finds that the name is taken.
            Write::Probe(object) => match self.send(Method::POST, &format!("{path}?dryRun=All"), JSON, object).await {
                Err(error) if error.kind != ApiErrorKind::Stale => Err(error),
                _ => Ok(None),
            },
            Write::Delete { uid, resource_version, propagation } => {
                let options = json!({
                    "preconditions": {"uid": uid, "resourceVersion": resource_version},
                    "propagationPolicy": format!("{propagation:?}"),
                    "dryRun": if dry_run { json!(["All"]) } else { json!([]) },
                });
                let left =
                    self.send(Method::DELETE, &path, JSON, &options).await.map_err(|error| about(target, error))?;
                Ok(Some(left).filter(|left| left.is_terminating() && !dry_run))
            }
        }
    }
}
