//! What must hold at every write, and once the world has come to rest.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use super::lifecycles::{LifecycleReferee, is_finished};
use super::releases::{LIFECYCLES, OUTSIDE, UNMANAGED, is_as_asked, wanted};
use super::server::Server;
use crate::model::identity::ObjectId;
use crate::model::json::JsonExt;
use crate::model::marks::{self, Mark};
use crate::model::object::Object;
use crate::model::write::Write;

/// Every generated value starts with this.
pub const SECRET: &str = "S3CRET";
/// The label of an object that somebody else made.
pub const FOREIGN: &str = "foreign";

/// The name of the input.
pub const POLICY: &str = "policy";

#[derive(Clone, Default)]
pub struct Referee {
    /// Each state that the server has held of the resource while the current reconcile ran.
    states: Vec<Option<Object>>,
    /// Whether the input asked to keep the archive, at each of those times. `None` while there was no input.
    policies: Vec<Option<bool>>,
    /// The UIDs of the resources whose hook was made, and of those that have had a Job of their own that completed.
    hooked: BTreeSet<String>,
    migrated: BTreeSet<String>,
    /// By the resource's UID.
    passwords: BTreeMap<String, Value>,
    started_runs: BTreeMap<String, Value>,
    recorded_runs: BTreeMap<String, Value>,
    /// By the volume's UID.
    volume_passwords: BTreeMap<String, Value>,
    lifecycles: LifecycleReferee,
}

fn mark(object: &Object) -> Mark {
    Mark::read(object).map(|(_, mark)| mark).unwrap_or_default()
}

fn named<'a>(server: &'a Server, name: &str) -> Option<&'a Object> {
    server.objects.values().find(|object| object.name() == name)
}

pub fn assert_no_secret(text: &str) {
    assert!(!text.contains(SECRET) && !text.contains(&BASE64_STANDARD.encode(SECRET)), "a secret shows in {text}");
}

fn policy(server: &Server) -> Option<bool> {
    named(server, POLICY).map(|policy| policy["spec"]["keep"] == true)
}

fn foreign_conditions(resource: &Object) -> Vec<&str> {
    let types = resource.list("/status/conditions").iter().map(|condition| condition.field("type"));
    types.filter(|name| name.starts_with(FOREIGN)).collect()
}

impl Referee {
    pub fn start_reconcile(&mut self, server: &Server) {
        self.states.clear();
        self.policies.clear();
        self.note(server);
    }

    /// Follows a restore of etcd. That does not undo what a Job did outside the cluster.
    pub fn go_back_to(&mut self, earlier: Self) {
        let Self { hooked, migrated, .. } = std::mem::take(self);
        *self = Self { hooked, migrated, ..earlier };
    }

    /// Takes note of the world as it is now.
    pub fn note(&mut self, server: &Server) {
        self.states.push(server.objects.values().find(|object| object["kind"] == "App").cloned());
        self.policies.push(policy(server));
        let jobs = server.events.iter().map(|(object, _)| object).filter(|job| job.name().ends_with("-migrate"));
        let completed = jobs.filter(|job| job.condition("Complete")["status"] == "True");
        self.migrated.extend(completed.map(|job| job["metadata"]["ownerReferences"][0].field("uid").to_owned()));
    }

    /// Judges a write that the server has accepted. `before` is the object that it found.
    pub fn accepted(
        &mut self,
        server: &Server,
        release: usize,
        parent: &Object,
        id: &ObjectId,
        write: &Write,
        before: Option<&Object>,
    ) {
        self.lifecycles.accepted(release, parent, write.verb(), before, server.objects.get(id));
        let is_probe = write.verb().is_question();
        assert!(
            before.and_then(|object| object.label(FOREIGN)).is_none() || is_probe,
            "{id} is somebody else's, and got a {}",
            write.verb()
        );
        match write {
            Write::Delete { .. } if id.name().ends_with("-archive") => {
                let is_kept = before.is_some_and(|before| mark(before).keep)
                    || (!parent.uid().is_empty() && self.policies.iter().all(|keep| *keep == Some(true)));
                assert!(!is_kept, "{id} is kept by the input, and was deleted");
            }
            Write::Create(_) if id.name().ends_with("-hook") => drop(self.hooked.insert(parent.uid().into())),
            Write::Patch(_)
                if server.objects.get(id).is_some_and(|after| after.annotation(marks::HOOKS_DONE).is_some()) =>
            {
                assert!(self.hooked.contains(parent.uid()), "the hook is called over, and has never started");
            }
            Write::Delete { .. } => {
                let before = before.expect("the server accepts a delete only of what exists");
                assert!(!mark(before).keep, "{id} is kept, and was deleted");
                // An edit that lands while the reconcile runs cannot be known to it, so any state of that time may justify it.
                let lets_go = |state: &Object| {
                    let is_predecessors = id.kind() == "Job" && marks::is_of_predecessor(before, state);
                    let is_replaced =
                        ["Job", "Service"].contains(&id.kind()) && (is_predecessors || !is_as_asked(before, state));
                    let is_unwanted =
                        !wanted(release, state).contains(id.name()) && id.kind() != "PersistentVolumeClaim";
                    let is_kept = id.kind() == "PersistentVolumeClaim" && state["spec"]["keep"] == true;
                    !is_kept && (state.is_terminating() || state.label(OUTSIDE).is_some() || is_unwanted || is_replaced)
                };
                let is_gone = release == UNMANAGED && self.states.contains(&None);
                assert!(is_gone || self.states.iter().flatten().any(lets_go), "{id} is wanted, and was deleted");
            }
            Write::Status { uid, status, .. } => {
                assert_no_secret(&status.value().to_string());
                let done = status.list("/children").iter().find(|record| record["template"] == "migrate");
                let is_done = done.is_some_and(|record| record["done"].is_string());
                assert!(!is_done || self.migrated.contains(uid), "a run is recorded that this resource has never had");
                let [old, new] = [before, server.objects.get(id)].map(|state| state.map(foreign_conditions));
                assert_eq!(old, new, "another writer's conditions have changed");
                self.recorded_runs.extend(done.and_then(|record| Some((uid.clone(), record.get("done")?.clone()))));
                if done.is_some_and(|record| record["repeatable"] == true) {
                    self.recorded_runs.remove(uid);
                }
            }
            // Only the last run is remembered, so going back to an earlier rendering does run it again.
            Write::Create(job) if id.name().ends_with("-migrate") => {
                let run = Value::from(mark(job).run);
                let is_repeat = self.started_runs.insert(parent.uid().into(), run.clone()) == Some(run.clone());
                let is_recorded = self.recorded_runs.get(parent.uid()) == Some(&run);
                assert!(!(is_repeat && is_recorded), "{id} is recorded as done, and runs again");
                self.recorded_runs.remove(parent.uid());
            }
            _ => {}
        }
        if self.states.last().and_then(Option::as_ref).is_some_and(|state| state.uid() == parent.uid()) {
            self.follow_password(server, parent);
        }
    }

    fn follow_password(&mut self, server: &Server, parent: &Object) {
        let [own, unmanaged, volume] =
            ["app-secrets", "b-secrets", "data"].map(|suffix| named(server, &format!("{}-{suffix}", parent.name())));
        let Some(store) = own.or(unmanaged) else { return };
        let Some(password) = store["data"].get("password") else { return };
        let owners = store.list("/metadata/ownerReferences");
        // A parent that leaves the selector loses its password with its children.
        if own.is_some() && owners.iter().all(|owner| owner["uid"] == parent.uid()) {
            let first = self.passwords.entry(parent.uid().into()).or_insert_with(|| password.clone());
            assert_eq!(first, password, "the password of {} has changed", parent.name());
        }
        if let Some(volume) = volume {
            let first = self.volume_passwords.entry(volume.uid().into()).or_insert_with(|| password.clone());
            assert_eq!(first, password, "the password of {} has changed", volume.name());
        }
    }
}

/// The resource is Ready with exactly its children, or it is gone and has left only what is kept.
pub fn assert_converged(server: &Server, release: usize, name: &str) {
    let children: Vec<&Object> =
        server.objects.values().filter(|one| one.name().starts_with(&format!("{name}-"))).collect();
    let Some(resource) = named(server, name).filter(|resource| resource.label(OUTSIDE).is_none()) else {
        return children.iter().for_each(|child| assert!(mark(child).keep, "{} has leaked", child.id()));
    };
    if is_finished(release, resource) {
        return assert!(
            marks::is_finished(resource) && !resource.is_terminating(),
            "it is finished, with no record of that"
        );
    } else if release != UNMANAGED {
        assert!(
            resource.condition("Ready")["status"] == "True" && !resource.is_terminating(),
            "it is not ready: {}",
            resource.condition("Ready")["message"]
        );
        assert_eq!(resource["status"]["observedGeneration"].as_i64(), resource.generation());
    }
    let wanted = wanted(release, resource);
    let archive = named(server, &format!("{name}-archive"));
    match (archive, policy(server)) {
        (Some(archive), Some(true) | None) => assert!(mark(archive).keep, "the archive has leaked"),
        (None, Some(false)) => panic!("the archive does not exist"),
        _ => {}
    }
    for child in children.iter().filter(|child| Some(**child) != archive) {
        let is_wanted = wanted.contains(child.name());
        assert!(
            is_wanted || child["kind"] == "PersistentVolumeClaim" || child.name().ends_with("-certificates"),
            "{} has leaked",
            child.id()
        );
        assert!(!is_wanted || is_as_asked(child, resource), "{child:#?} is not as asked");
    }
    let present: BTreeSet<&str> = children.iter().map(|child| child.name()).collect();
    let missing: Vec<_> =
        wanted.iter().filter(|name| !present.contains(name.as_str()) && !name.ends_with("-migrate")).collect();
    assert!(missing.is_empty(), "{missing:?} do not exist");
    assert!(release != LIFECYCLES || named(server, "common").is_some(), "the shared object does not exist");
}
