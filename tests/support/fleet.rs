//! Many resources with one Widget each, whose controller the test plays. So the test alone decides when one is ready.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::case::Case;
use super::invariants::condition;
use super::{eventually, text, until};

pub const SIZE: usize = 50;
/// The first so many have the label env=dev.
pub const DEV: usize = 10;

/// Steps in which every resource waits for a person.
pub const MANUAL: &str = "[{maxUnavailable: 0}]";

const BUNDLE: &str = "
spec: {note: 'string | default=none'}
children:
  widget:
    ready: [{path: $.status.runs, equals: {path: $.spec.image}}]
    failed: [{path: $.status.crashes, equals: {path: $.spec.image}}]
";

pub fn name(index: usize) -> String {
    format!("r{index:02}")
}

pub fn names(indexes: std::ops::Range<usize>) -> BTreeSet<String> {
    indexes.map(name).collect()
}

impl Case {
    /// A project whose Widgets have the image `one`. It has no `rollout` yet.
    pub fn fleet() -> Self {
        let case = Self::new(&[("b/bundle.yaml", BUNDLE)]);
        case.define_widget("Namespaced", "{type: object, x-kubernetes-preserve-unknown-fields: true}", &[]);
        case.release("one");
        case
    }

    /// `image` is a template's text.
    pub fn release(&self, image: &str) {
        let widget =
            "{apiVersion: @group/v1, kind: Widget, metadata: {name: '{{ name }}'}, spec: {note: '{{ spec.note }}'";
        self.write("b/templates/widget.yaml", &format!("{widget}, image: \"{image}\"}}}}"));
    }

    pub fn pace(&self, steps: &str) {
        self.write(
            "watches.yaml",
            &format!("- {{group: @group, version: v1, kind: App, bundle: b, rollout: {steps}}}"),
        );
    }

    /// Makes this many resources, and waits until they are Ready.
    pub fn populate(&self, count: usize) {
        for index in 0..count {
            let labels = json!({"env": if index < DEV { "dev" } else { "prod" }});
            let metadata = json!({"name": name(index), "labels": labels});
            self.apply(&json!({"apiVersion": "@group/v1", "kind": "App", "metadata": metadata}).to_string());
        }
        self.widgets_report("runs", &self.starting(count));
        self.all_are("to be Ready", |app| condition(app, "Ready")["status"] == "True");
    }

    /// The Widgets that do not run their image yet, once there are this many. There must never be more.
    #[track_caller]
    pub fn starting(&self, count: usize) -> BTreeSet<String> {
        eventually(|| {
            let found = self.widgets(|widget| widget["status"]["runs"] != widget["spec"]["image"]);
            assert!(found.len() <= count, "more than {count} are unavailable: {found:?}");
            if found.len() == count { Ok(found) } else { Err(format!("{count} to start, not {found:?}")) }
        })
    }

    pub fn widgets(&self, fits: impl Fn(&Value) -> bool) -> BTreeSet<String> {
        self.list("Widget").iter().filter(|one| fits(one)).map(|one| text(&one["metadata"]["name"]).into()).collect()
    }

    /// Has these Widgets say that their image `runs` or `crashes`. With any other word they are merely not ready.
    pub fn widgets_report(&self, outcome: &str, names: &BTreeSet<String>) {
        for widget in self.list("Widget").iter().filter(|one| names.contains(text(&one["metadata"]["name"]))) {
            let mut status = json!({"runs": "nothing", "crashes": "nothing"});
            status[outcome] = widget["spec"]["image"].clone();
            self.patch(&format!("Widget/{}", text(&widget["metadata"]["name"])), json!({"status": status}));
        }
    }

    #[track_caller]
    pub fn all_are(&self, what: &str, fits: impl Fn(&Value) -> bool) {
        until(&format!("all resources {what}"), || self.list("App").iter().all(&fits));
    }

    /// Waits until this many resources are held for this reason.
    #[track_caller]
    pub fn held(&self, count: usize, reason: &str) {
        eventually(|| {
            let reasons = Vec::from_iter(self.list("App").iter().map(|app| condition(app, "Held")["reason"].clone()));
            let found = reasons.iter().filter(|one| *one == reason).count();
            if found == count { Ok(()) } else { Err(format!("{count} times {reason} in {}", json!(reasons))) }
        });
    }
}
