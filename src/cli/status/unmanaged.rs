//! `yopctl status KIND/NAME` for a kind that others own: the children and the last event of each bundle.
//!
//! yop writes no status to such a resource, so the children are found by their marks.

use std::collections::BTreeMap;

use futures::{StreamExt, stream};

use crate::cluster::{Cluster, Collection};
use crate::host::colors::{BOLD, DIM, GREEN, Palette, RED, YELLOW};
use crate::model::hash::digest;
use crate::model::identity::Gvk;
use crate::model::json::JsonExt;
use crate::model::marks::{self, Mark};
use crate::model::object::Object;
use crate::reconcile::EventReason;
use crate::tools::fleet::Bulletin;

/// Kinds that are searched at once.
const PARALLEL: usize = 8;

#[derive(Default)]
pub struct Bundles {
    /// The number of events at the last search for children, and the children that it found. A search takes a request
    /// for each kind, so it is repeated only when that number changes.
    found: Option<(usize, Vec<(Mark, Object)>)>,
}

#[derive(Default)]
struct OfBundle<'a> {
    last_event: Option<&'a Object>,
    children: Vec<&'a (Mark, Object)>,
}

impl Bundles {
    /// A tree for each bundle that has a child or an event. What the user may not read is left out.
    pub async fn describe(&mut self, cluster: &Cluster, parent: &Object) -> String {
        let events = events(cluster, parent).await;
        if events.is_empty() && parent["status"]["children"].is_array() {
            return String::new();
        }
        let (_, children) = match self.found.take().filter(|(count, _)| *count == events.len()) {
            Some(known) => self.found.insert(known),
            None => self.found.insert((events.len(), children(cluster, parent).await)),
        };
        let mut bundles = BTreeMap::<&str, OfBundle>::new();
        for child in children.iter() {
            bundles.entry(child.0.bundle.as_deref().unwrap_or_default()).or_default().children.push(child);
        }
        for event in events.iter().filter(|event| Bulletin::of(event).is_some()) {
            bundles.entry(event.label(marks::BUNDLE).unwrap_or_default()).or_default().last_event = Some(event);
        }
        bundles.iter().map(|(name, found)| tree(parent, name, found)).collect()
    }
}

fn tree(parent: &Object, bundle: &str, OfBundle { last_event, children }: &OfBundle) -> String {
    let palette = Palette::of(&std::io::stdout());
    let mut text = format!("{}  the bundle {bundle}\n", palette.paint(BOLD, &parent.id().to_string()));
    text += &match last_event {
        None => "│  no recent event tells of a fault\n".to_owned(),
        Some(event) => {
            let is_ready = event["reason"] == EventReason::Ready.to_string();
            let color = if is_ready {
                GREEN
            } else if event["type"] == "Warning" {
                RED
            } else {
                YELLOW
            };
            let message = event.field("message").trim_start_matches(&format!("{bundle}: "));
            let reason = palette.paint(color, event.field("reason"));
            format!("│  {reason} at {}: {message}\n", event.field("lastTimestamp"))
        }
    };
    for (index, (mark, child)) in children.iter().enumerate() {
        let branch = if index + 1 == children.len() { "└─" } else { "├─" };
        let elsewhere = child.namespace().filter(|namespace| parent.home() != Some(namespace));
        let place = elsewhere.map(|namespace| format!(" in {namespace}")).unwrap_or_default();
        text += &format!("{branch} {}{place} {}\n", child.id(), palette.paint(DIM, &format!("({})", mark.source)));
    }
    text
}

/// The oldest first. The name of an event ends in its time, which is finer than the time that it states.
async fn events(cluster: &Cluster, parent: &Object) -> Vec<Object> {
    let Ok(resource) = cluster.discovery.resource(&Gvk::new("v1", "Event")).await else { return Vec::new() };
    let collection = Collection::new(resource, parent.namespace().or(Some("default")), marks::BUNDLE);
    let collection = Collection { fields: format!("involvedObject.uid={}", parent.uid()), ..collection };
    let mut events = cluster.list(&collection).await.unwrap_or_default();
    events.sort_by(|a, b| a.name().cmp(b.name()));
    events
}

async fn children(cluster: &Cluster, parent: &Object) -> Vec<(Mark, Object)> {
    let labels = format!("{}={}", marks::PARENT_ID, digest(parent.id().qualified()));
    let list = async |kind: Gvk| {
        let resource = cluster.discovery.resource(&kind).await.ok()?;
        let list_in = async |namespace| cluster.list(&Collection::new(resource.clone(), namespace, &labels)).await.ok();
        match list_in(None).await {
            None => list_in(Some(parent.home()?)).await,
            everywhere => everywhere,
        }
    };
    let kinds = cluster.discovery.storable_kinds().await.map(|found| found.all).unwrap_or_default();
    let found: Vec<_> = stream::iter(kinds).map(list).buffered(PARALLEL).collect().await;
    let marked = |object: Object| Some((Mark::of(&object, parent).filter(|mark| mark.bundle.is_some())?, object));
    let mut children = Vec::from_iter(found.into_iter().flatten().flatten().filter_map(marked));
    children.sort_by_cached_key(|(mark, object)| (mark.order, mark.source.clone(), object.id()));
    children
}
