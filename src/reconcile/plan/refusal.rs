//! Why the server refused an apply. That is found by asking it with dry runs, and not from how it words a refusal:
//!
//! 1. Is the rendering valid as a new object? If not, the fault is in the rendering.
//! 2. Would it be valid without some of the fields that others have set? Then as few as possible of those go.
//! 3. Otherwise the object cannot change in this way.

use std::ops::ControlFlow::{self, Break, Continue};

use json_patch::Patch;

use super::facts::Facts;
use super::merge::{Place, merge};
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::json::{JsonExt, is_within, take};
use crate::model::managed_fields::{self, MANAGER, Owners};
use crate::model::object::Object;
use crate::model::path::{Path, Segment, dotted};
use crate::model::redact::quoted;
use crate::model::write::{Verb, Write};
use crate::project::Update;
use crate::reconcile::desire::DesiredObject;

/// How many foreign fields are tried one by one. Each costs a request.
const SUSPECTS: usize = 12;
/// The parts of a StatefulSet's spec that cannot change. The server's refusal does not say which of them did.
const FIXED_IN_STATEFUL_SET: [&str; 4] = ["selector", "serviceName", "volumeClaimTemplates", "podManagementPolicy"];

pub enum Diagnosis {
    /// The server must answer this first.
    Ask(Write),
    /// After this patch the apply will work. It removes these fields of others'.
    Mend(Write, Vec<String>),
    /// The rendering is valid, but not as a change to this object.
    Immutable { what: String, remark: String },
    /// Nothing can be done. It says what was tried.
    Stands(&'static str, ApiError),
}

/// `None` unless there is a refusal that more than another try could get past. `body` is what is to be applied.
pub fn diagnose(facts: Facts, desired: &DesiredObject, live: &Object, body: &Object) -> Option<Diagnosis> {
    let case = Case { facts, desired, live, body };
    if case.leaves_headless() {
        let immutable = Diagnosis::Immutable { what: "spec.clusterIP".into(), remark: String::new() };
        return Some(case.is_valid_alone(None).break_value().unwrap_or(immutable));
    }
    let error = facts.attempts.last(&desired.id, Verb::Apply)?.as_ref().err()?;
    match &error.kind {
        _ if facts.attempts.succeeded(&desired.id, Verb::Create) => None,
        ApiErrorKind::DroppedVersion(version) => {
            let entries = managed_fields::entries_at(live, version);
            (!entries.is_empty()).then(|| Diagnosis::Mend(Write::move_managers(live, &entries), Vec::new()))
        }
        ApiErrorKind::Invalid(fields) => case.examine(error, fields).break_value(),
        // Many a custom kind has a webhook guard its immutable fields.
        ApiErrorKind::Denied if desired.policy.update == Update::Recreate => case.examine(error, &[]).break_value(),
        _ => None,
    }
}

struct Case<'a> {
    facts: Facts<'a>,
    desired: &'a DesiredObject<'a>,
    live: &'a Object,
    body: &'a Object,
}

/// It breaks as soon as the diagnosis is known, or the server must be asked.
type Inquiry<T = ()> = ControlFlow<Diagnosis, T>;

impl Case<'_> {
    fn examine(&self, error: &ApiError, fields: &[String]) -> Inquiry {
        self.is_valid_alone(Some(error))?;
        // A policy that freezes the object is no reason to delete it.
        if error.kind == ApiErrorKind::Denied && !self.would_take(Patch::default())? {
            return Continue(());
        }
        self.mend_if_enough(&[])?;
        let owners = Owners::of(self.live);
        let mut foreign = merge(self.live, self.body, &[]).foreign;
        // To remove a field loses less than to remove a whole item of a list.
        foreign.sort_by_key(|place| matches!(place.last(), Some(Segment::Index(_))));
        // First what is near the refused fields, with the server's defaults, and then all that other writers have set.
        let near =
            Vec::from_iter(foreign.iter().filter(|place| fields.iter().any(|field| is_near(place, field))).cloned());
        let written = Vec::from_iter(foreign.iter().filter(|place| !owners.at(place).is_empty()).cloned());
        for suspects in [&near, &written] {
            if self.is_enough(suspects)? {
                self.mend_if_enough(&self.fewest(&[], suspects)?)?;
            }
        }
        // One of them may be a field that cannot be removed, so the likeliest are also tried by themselves.
        foreign.retain(|place| near.contains(place) || written.contains(place));
        foreign.sort_by_key(|place| (!written.contains(place), !near.contains(place)));
        for suspect in foreign.iter().take(SUSPECTS) {
            self.mend_if_enough(std::slice::from_ref(suspect))?;
        }
        let remark = format!(". The API server says: {}", quoted(error));
        Break(Diagnosis::Immutable { what: self.changed_fields(fields), remark })
    }

    fn is_valid_alone(&self, error: Option<&ApiError>) -> Inquiry {
        match self.facts.attempts.last(&self.desired.id, Verb::Probe) {
            None => Break(Diagnosis::Ask(Write::Probe(self.without_what_live_holds()))),
            Some(Ok(())) => Continue(()),
            // The object that it would replace counts against the quota too.
            Some(Err(ApiError { kind: ApiErrorKind::OverQuota { by_one: true }, .. }))
                if self.body["spec"]["type"].is_null() || self.body["spec"]["type"] == self.live["spec"]["type"] =>
            {
                Continue(())
            }
            Some(Err(refusal)) => Break(match error {
                Some(error)
                    if self.desired.policy.update != Update::Recreate && refusal.kind != ApiErrorKind::Transient =>
                {
                    Diagnosis::Stands("apply", error.clone())
                }
                _ => Diagnosis::Stands("recreate", refusal.clone()),
            }),
        }
    }

    /// The rendering without what only one object can have at a time, where that one is the live object.
    fn without_what_live_holds(&self) -> Object {
        let live = self.live;
        let mut object = self.desired.marked(self.facts.observed.parent);
        if live.is("", "Service") {
            let held = Vec::from_iter(live.list("/spec/ports").iter().map(|port| &port["nodePort"]));
            for at in 0..object.list("/spec/ports").len() {
                if held.contains(&&object["spec"]["ports"][at]["nodePort"]) {
                    take(object.edit(), &format!("/spec/ports/{at}"), "nodePort");
                }
            }
            for key in ["clusterIP", "clusterIPs", "healthCheckNodePort"] {
                if object["spec"][key] == live["spec"][key] && live["spec"]["clusterIP"] != "None" {
                    take(object.edit(), "/spec", key);
                }
            }
        } else if live.is("scheduling.k8s.io", "PriorityClass") && live["globalDefault"] == true {
            take(object.edit(), "", "globalDefault");
        }
        object
    }

    /// The server takes an apply that no longer asks for a headless Service, and silently leaves it headless.
    fn leaves_headless(&self) -> bool {
        let spec = &self.body["spec"];
        self.live.is("", "Service")
            && self.live["spec"]["clusterIP"] == "None"
            && spec["clusterIP"].is_null()
            && spec["clusterIPs"].is_null()
            && spec["type"] != "ExternalName"
            && Owners::of(self.live).at(&["spec".into(), "clusterIP".into()]) == [MANAGER]
    }

    /// The suspects that must go along with `given`, found by halving. All of them would be enough.
    fn fewest(&self, given: &[Place], suspects: &[Place]) -> Inquiry<Vec<Place>> {
        if self.is_enough(given)? {
            return Continue(Vec::new());
        }
        if suspects.len() <= 1 {
            return Continue(suspects.to_vec());
        }
        let (first, second) = suspects.split_at(suspects.len() / 2);
        let of_second = self.fewest(&[given, first].concat(), second)?;
        let of_first = self.fewest(&[given, &of_second].concat(), first)?;
        Continue([of_first, of_second].concat())
    }

    fn patch_without(&self, left_out: &[Place]) -> Patch {
        json_patch::diff(self.live.value(), &merge(self.live, self.body, left_out).object)
    }

    /// Whether the server would take the rendering if these parts went.
    fn is_enough(&self, left_out: &[Place]) -> Inquiry<bool> {
        let patch = self.patch_without(left_out);
        if patch.is_empty() { Continue(false) } else { self.would_take(patch) }
    }

    fn would_take(&self, patch: Patch) -> Inquiry<bool> {
        match self.facts.attempts.trial(&self.desired.id, &patch) {
            None => Break(Diagnosis::Ask(Write::Trial(patch))),
            Some(Ok(())) => Continue(true),
            Some(Err(error)) if error.is_about_the_body() || error.kind == ApiErrorKind::Denied => Continue(false),
            Some(Err(error)) => Break(Diagnosis::Stands("apply", error.clone())),
        }
    }

    fn mend_if_enough(&self, left_out: &[Place]) -> Inquiry {
        if !self.is_enough(left_out)? {
            return Continue(());
        }
        let owners = Owners::of(self.live);
        let named =
            |place: &Place| Some(format!("{}, which {} had set", quoted(dotted(place)), owners.at(place).first()?));
        let write = Write::guarded(self.live, self.patch_without(left_out).0);
        Break(Diagnosis::Mend(write, left_out.iter().filter_map(named).collect()))
    }

    /// The fields that cannot change, as precisely as they can be named.
    fn changed_fields(&self, refused: &[String]) -> String {
        let is_changed = |key: &&&str| !is_within(&self.body["spec"][key], &self.live["spec"][key]);
        let fixed = FIXED_IN_STATEFUL_SET.iter().filter(|_| self.live.is("apps", "StatefulSet"));
        let mut fields = Vec::from_iter(fixed.filter(is_changed).map(|key| format!("spec.{key}")));
        if fields.is_empty() {
            fields.extend(refused.iter().filter(|field| !["", "<nil>"].contains(&field.as_str())).map(quoted));
            fields.dedup();
        }
        if fields.is_empty() { "a part of it".to_owned() } else { fields.join(", ") }
    }
}

/// Whether a place is beside or inside a field that the server objects to.
fn is_near(place: &Place, field: &str) -> bool {
    let keys = place[..place.len() - 1].iter().filter_map(|step| match step {
        Segment::Key(key) => Some(key.as_str()),
        Segment::Index(_) => None,
    });
    let holder = Vec::from_iter(keys);
    // The indexes are those of the server's own merge, so they say nothing here.
    let keys = field.split('.').filter_map(|key| key.split('[').next());
    let refused = Vec::from_iter(keys.filter(|key| !["", "<nil>"].contains(key)));
    holder.starts_with(&refused) || refused.split_last().is_some_and(|(_, outer)| holder == outer)
}

/// A child that is no longer rendered, and that may hold what the server will not give to `desired` too.
pub fn old_self<'a>(facts: Facts<'a>, desired: &DesiredObject, error: &ApiError) -> Option<&'a Object> {
    let shares = |old: &Object, field: &String| {
        let path = Path::parse(field).ok();
        let value = path.as_ref().and_then(|path| path.select(desired.rendered.value()).pop());
        let anywhere = Path::parse(&format!("$..{}", field.rsplit('.').next().unwrap_or_default())).ok();
        value.zip(anywhere).is_some_and(|(value, path)| path.select(old.value()).contains(&value))
    };
    let mut alike = facts.desired.unwanted.iter().filter(|old| old.child.id.group_kind() == desired.id.group_kind());
    let old = alike.find(|old| match &error.kind {
        ApiErrorKind::Invalid(fields) => fields.iter().any(|field| shares(old.child.object, field)),
        ApiErrorKind::OverQuota { .. } => old.child.id.namespace() == desired.id.namespace(),
        ApiErrorKind::Denied => old.child.mark.source == desired.mark.source,
        _ => false,
    });
    old.map(|old| old.child.object)
}
