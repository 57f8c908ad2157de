//! `yopctl status KIND/NAME`: one resource as a tree of its children. `yopctl dev --once` prints it too.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::cluster::{Cluster, Collection};
use crate::host::colors::{BOLD, DIM, GREEN, Palette, RED, YELLOW};
use crate::model::identity::{Gvk, ObjectId};
use crate::model::json::{JsonExt, as_text};
use crate::model::object::Object;
use crate::model::record::Record;
use crate::model::{kinds, marks, schema};
use crate::tools::causes;

/// For how many children of one resource the pods and events are read.
const EXPLAINED: usize = 10;

/// The resource's verdict, its children with those of nested yop resources, and its own conditions and fields.
pub async fn tree(cluster: &Cluster, resource: &Object) -> String {
    let palette = Palette::of(&std::io::stdout());
    let ready = resource.condition("Ready");
    let is_current = resource["status"]["observedGeneration"].as_i64() == resource.generation();
    let color = match (resource.condition("Stalled")["status"] == "True", ready["status"] == "True" && is_current) {
        (true, _) => RED,
        (_, true) => GREEN,
        _ => YELLOW,
    };
    let verdict = if ready.is_null() {
        "has no status".to_owned()
    } else {
        format!("Ready={} {}", ready.field("status"), ready.field("reason"))
    };
    let mut text = format!("{}  {}\n", palette.paint(BOLD, &resource.id().to_string()), palette.paint(color, &verdict));
    if marks::is_finished(resource) && !resource.is_terminating() {
        text += "│  it is finished, so nothing more is done for it\n";
    } else if let Some(fault) = crd_fault(cluster, resource).await.filter(|_| !is_current) {
        text += &format!("│  {fault}; use `yopctl generate crds`\n");
    } else if !is_current {
        let change = if resource.is_terminating() { "the deletion" } else { "the latest change" };
        text += &format!("│  the operator has not seen {change}; is it running, and does it serve this resource?\n");
    } else if ready["status"] != "True" {
        text += &format!("│  {}\n", ready.field("message"));
    }
    branches(cluster, resource, "", palette, &mut BTreeSet::from([resource.id()]), &mut text).await;
    let is_own = |condition: &&Value| !["Ready", "Reconciling", "Stalled"].contains(&condition.field("type"));
    for condition in resource.list("/status/conditions").iter().filter(is_own) {
        text += format!("{}={}  {}", condition.field("type"), condition.field("status"), condition.field("message"))
            .trim_end();
        text += "\n";
    }
    let fields = resource["status"]
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, _)| !["observedGeneration", "conditions", "children"].contains(&key.as_str()));
    text + &fields.map(|(key, value)| format!("{key}: {}\n", as_text(value))).collect::<String>()
}

/// What the resource's CRD does that keeps the operator's status from showing.
async fn crd_fault(cluster: &Cluster, resource: &Object) -> Option<String> {
    if resource["status"]["observedGeneration"].is_number() {
        return None;
    }
    let served = cluster.discovery.resource(&resource.kind()).await.ok()?;
    let name = format!("{}.{}", served.plural, served.kind.group());
    if !served.has_status {
        return Some(format!("the CRD {name} has no status subresource, so the operator can store no status"));
    }
    let drops = Some(format!(
        "the CRD {name} drops status.observedGeneration, so it is not known which change the status is about"
    ));
    if !resource.condition("Ready").is_null() {
        return drops;
    }
    let crd = cluster.definition(&served.kind).await.ok()??;
    let root = schema::of_version(&crd, served.kind.version());
    let status = root["properties"].get("status").unwrap_or(root);
    let is_open = status["x-kubernetes-preserve-unknown-fields"] == true || !status["additionalProperties"].is_null();
    drops.filter(|_| !is_open && status["properties"]["observedGeneration"].is_null())
}

/// What a child's pods and events say about why it is not ready. What the user may not read is left out.
async fn causes_of(cluster: &Cluster, record: &Record) -> Vec<String> {
    let Ok(Some(child)) = cluster.get(&record.reference()).await else { return Vec::new() };
    let list = async |kind: &str, labels: String, fields: String| {
        let resource = cluster.discovery.resource(&Gvk::new("v1", kind)).await.ok()?;
        let namespace = child.namespace().unwrap_or("default");
        cluster.list(&Collection { fields, ..Collection::new(resource, Some(namespace), labels) }).await.ok()
    };
    let pods = match causes::pod_selector(&child) {
        Some(selector) => list("Pod", selector.to_string(), String::new()).await,
        None => None,
    };
    let events = list("Event", String::new(), format!("type=Warning,involvedObject.uid={}", child.uid())).await;
    causes::explain(&child, &pods.unwrap_or_default(), &events.unwrap_or_default())
}

/// Appends a line to `text` for each child and each waiting template. A child of a custom kind gets branches of its own.
async fn branches(
    cluster: &Cluster,
    parent: &Object,
    indent: &str,
    palette: Palette,
    seen: &mut BTreeSet<ObjectId>,
    text: &mut String,
) {
    let records: Vec<Record> = Record::all(parent).collect();
    let waiting: BTreeMap<&String, &Vec<String>> = records.iter().flat_map(|record| &record.holds_back).collect();
    let mut explained = 0;
    for (index, record) in records.iter().enumerate() {
        let id = record.reference().id();
        let is_last = index + 1 == records.len() && waiting.is_empty();
        // The status does not store which child stalls a resource. A guess from the message is enough to pick a colour.
        let is_stalled_on_it = parent.condition("Stalled").field("message").contains(&id.to_string());
        let (color, sign) = match (record.leftover, record.ready, is_stalled_on_it) {
            (true, ..) => (DIM, "-"),
            (_, true, _) => (GREEN, "✓"),
            (_, _, true) => (RED, "✗"),
            _ => (YELLOW, "…"),
        };
        let elsewhere = id.namespace().filter(|namespace| parent.namespace() != Some(namespace));
        let place = elsewhere.map(|namespace| format!(" in {namespace}")).unwrap_or_default();
        let message =
            record.message.as_ref().map(|message| format!("  {}", palette.paint(color, message))).unwrap_or_default();
        let template = palette.paint(DIM, &format!("({})", record.source));
        *text += &format!(
            "{indent}{} {} {id}{place} {template}{message}\n",
            if is_last { "└─" } else { "├─" },
            palette.paint(color, sign)
        );
        let inner = format!("{indent}{}", if is_last { "   " } else { "│  " });
        if !kinds::is_builtin(&record.reference().kind) {
            if seen.insert(id)
                && let Ok(Some(child)) = cluster.get(&record.reference()).await
            {
                Box::pin(branches(cluster, &child, &inner, palette, seen, text)).await;
            }
        } else if !record.ready && !record.leftover && explained < EXPLAINED {
            explained += 1;
            for cause in causes_of(cluster, record).await {
                *text += &format!("{inner}  {}\n", palette.paint(color, &cause));
            }
        }
    }
    for (index, (template, after)) in waiting.iter().enumerate() {
        let branch = if index + 1 == waiting.len() { "└─" } else { "├─" };
        let message = palette.paint(YELLOW, &format!("waits for {}", after.join(", ")));
        *text += &format!("{indent}{branch} {} the template {template}  {message}\n", palette.paint(YELLOW, "…"));
    }
}
