//! Seeded histories of the engine against a model of a cluster: edits, deletions, drift, new releases, an input that
//! changes policy, resources that are made again, another writer of status, downtime and restores of etcd. They are seen
//! through a cache that lags, with writes that fail and a crash between any two of them.
//!
//! `YOP_SEED=N` replays one history and prints it. `YOP_HISTORIES=N` runs more of them.

mod cache;
mod invariants;
mod lifecycles;
mod releases;
mod rollouts;
mod server;

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use futures::FutureExt;
use jiff::SignedDuration;
use serde_json::{Value, json};

use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::identity::{Gvk, ObjectId, ObjectKey, ObjectRef, Scope};
use crate::model::json::{JsonExt, take};
use crate::model::marks;
use crate::model::object::Object;
use crate::model::record::Record;
use crate::model::write::Write;
use crate::project::Project;
use crate::reconcile::{Backend, Freshness, Listing, Lookup, Mode, Setup, reconcile};

use crate::helm::Certificate;
use crate::reconcile::{SigningRequest, Start};
use cache::LaggingCache;
use invariants::{FOREIGN, POLICY, Referee, SECRET};
use releases::{KINDS, LIFECYCLES, OUTSIDE, UNMANAGED};
use server::Server;

const NAME: &str = "a";

struct Simulation {
    rng: fastrand::Rng,
    server: Server,
    cache: LaggingCache,
    referee: Referee,
    release: usize,
    /// Things go wrong, and the world changes in the middle of a reconcile.
    stormy: bool,
    writes: usize,
    verbose: bool,
}

fn resource_id() -> ObjectId {
    ObjectId::new(&Gvk::new("t.example.com/v1", "App"), Some("n"), NAME)
}

impl Simulation {
    fn tell(&self, what: impl FnOnce() -> String) {
        if self.verbose {
            eprintln!("{}", what());
        }
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.stormy && self.rng.u32(..count) == 0
    }

    fn pick(&mut self, fits: impl Fn(&Object) -> bool) -> Option<ObjectId> {
        let fitting: Vec<_> = self.server.objects.values().filter(|object| fits(object)).collect();
        self.rng.choice(fitting).map(Object::id)
    }

    fn resource(&self) -> Option<Object> {
        self.server.objects.get(&resource_id()).cloned()
    }

    /// What users and other controllers do.
    fn disturb(&mut self) {
        let seen = self.server.events.len();
        let is_replaceable =
            |object: &Object| ["ConfigMap", "Service"].contains(&object.field("kind")) && object.name() != POLICY;
        match self.rng.u32(..20) {
            _ if self.resource().is_none() && self.rng.bool() => self.edit(),
            0..=3 => self.edit(),
            4 => drop(self.server.delete(&resource_id())),
            5 => drop(self.pick(is_replaceable).and_then(|id| self.server.delete(&id))),
            6 => drop(self.pick(|object| object["kind"] == "ConfigMap").and_then(|id| {
                self.server.change(&id, |object| {
                    object["data"]["v"] = "drifted".into();
                    take(object.edit(), "/metadata/managedFields/0/fieldsV1/f:data", "f:v");
                })
            })),
            7 => {
                let name = format!("{NAME}-{}", self.rng.choice(["x", "y", "app"]).unwrap());
                let metadata = json!({"namespace": "n", "name": name, "labels": {FOREIGN: "yes"}});
                let foreign = Object::from(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}));
                self.server.delete(&foreign.id());
                self.server.store(foreign);
            }
            8 => drop(self.pick(|object| object.label(FOREIGN).is_some()).and_then(|id| self.server.delete(&id))),
            9 => drop(self.pick(has_completed).and_then(|id| self.server.delete(&id))),
            10 => drop(self.rng.choice(self.server.garbage()).and_then(|id| self.server.delete(&id))),
            11 => self.edit_policy(),
            12 => self.add_foreign_condition(),
            13 => self.make_again(),
            14 | 15 if self.release == UNMANAGED => drop(self.server.change(&resource_id(), |resource| {
                let is_outside = resource.label(OUTSIDE).is_some();
                resource["metadata"]["labels"] = if is_outside { json!({}) } else { json!({OUTSIDE: "yes"}) };
            })),
            _ => self.complete_jobs(),
        }
        self.referee.note(&self.server);
        for (object, went) in &self.server.events[seen..] {
            self.tell(|| {
                format!("somebody {} {} {}", if *went { "removes" } else { "writes" }, object.id(), object["spec"])
            });
        }
    }

    fn edit(&mut self) {
        let existing = self.resource();
        let mut value = |field: &str| match field {
            "items" => ["x", "y"].into_iter().filter(|_| self.rng.bool()).collect(),
            "keep" | "volume" => self.rng.bool().into(),
            "ends" => (self.rng.u8(..4) == 0).into(),
            _ => Value::from(self.rng.u8(..3)),
        };
        let fields = ["items", "keep", "volume", "v", "schema", "rotation", "ends"].map(|field| (field, value(field)));
        let metadata = json!({"namespace": "n", "name": NAME});
        let spec = Value::from_iter(fields.clone());
        let new = json!({"apiVersion": "t.example.com/v1", "kind": "App", "metadata": metadata, "spec": spec});
        let mut resource = existing.unwrap_or(new.into());
        fields.into_iter().filter(|_| self.rng.bool()).for_each(|(field, value)| resource["spec"][field] = value);
        self.server.store(resource);
    }

    fn edit_policy(&mut self) {
        let metadata = json!({"namespace": "n", "name": POLICY});
        let policy = Object::from(
            json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"keep": self.rng.bool()}}),
        );
        self.server.store(policy);
    }

    fn add_foreign_condition(&mut self) {
        let name = format!("{FOREIGN}{}", self.server.version());
        self.server.change(&resource_id(), |resource| {
            let conditions = resource.list("/status/conditions").iter().cloned();
            resource["status"]["conditions"] = conditions.chain([json!({"type": name, "status": "True"})]).collect();
        });
    }

    /// Deletes the resource and makes it again with the same spec, before the operator sees either.
    fn make_again(&mut self) {
        let Some(old) = self.resource().filter(|old| old.list("/metadata/finalizers").is_empty()) else { return };
        self.server.delete(&resource_id());
        for id in self.server.garbage().iter().filter(|_| self.rng.bool()) {
            self.server.delete(id);
        }
        let metadata = json!({"namespace": "n", "name": NAME});
        self.server.store(
            json!({"apiVersion": old["apiVersion"], "kind": "App", "metadata": metadata, "spec": old["spec"]}).into(),
        );
    }

    /// Puts the cluster back as it was. The operator goes on running, and its watches break.
    fn restore(&mut self, (server, referee): (Server, Referee)) {
        self.tell(|| "etcd is restored".to_owned());
        self.server = Server { now: self.server.now, ..server };
        self.referee.go_back_to(referee);
        self.cache.relist(&self.server);
    }

    /// What a user does about a result that is lost.
    fn supply_result(&mut self) {
        let Some(mut resource) = self.resource() else { return };
        let is_lost =
            |record: &Record| record.kind == "Job" && record.message.as_ref().is_some_and(|why| why.contains("lost"));
        let run = Record::all(&resource).find(is_lost).and_then(|record| record.done);
        if let Some(run) = run.filter(|_| resource["status"]["observedGeneration"].as_i64() == resource.generation()) {
            resource["metadata"]["annotations"][format!("{}{run}", marks::RESULT)] =
                resource["spec"]["schema"].to_string().into();
            self.server.store(resource);
        }
    }

    fn complete_jobs(&mut self) {
        while let Some(id) = self.pick(|object| object["kind"] == "Job" && !has_completed(object)) {
            self.server
                .change(&id, |job| job["status"] = json!({"conditions": [{"type": "Complete", "status": "True"}]}));
        }
    }

    /// Lets the watches catch up: in a storm, some of them by a little.
    fn deliver(&mut self) {
        for kind in KINDS {
            let count = if self.one_in(3) { self.rng.usize(..3) } else { usize::MAX };
            self.cache.advance(&self.server, kind, count);
        }
    }

    fn restart(&mut self, releases: &[Project]) {
        self.tell(|| format!("the operator starts with release {}", self.release));
        self.cache = LaggingCache::listed(&self.server, &releases[self.release].served_kinds[0].bundle);
    }
}

fn has_completed(job: &Object) -> bool {
    job.condition("Complete")["status"] == "True"
}

/// The operator's side of one reconcile.
struct SimulatedBackend<'a> {
    simulation: &'a RefCell<Simulation>,
    parent: Object,
}

impl Backend for SimulatedBackend<'_> {
    async fn scope(&self, _: &Gvk) -> Result<Scope, ApiError> {
        Ok(Scope::Namespaced)
    }

    async fn children(&self, kind: &Gvk, freshness: Freshness) -> Result<Listing, ApiError> {
        let Simulation { server, cache, .. } = &*self.simulation.borrow();
        let key = self.parent.key();
        let is_child = |object: &&Object| object["kind"] == kind.kind && object.annotation(marks::CHILD).is_some();
        let (live, departed) = match freshness {
            Freshness::Cached => (cache.of(&kind.kind, &key), cache.history.departed(&key, kind)),
            Freshness::Fresh => (server.objects.values().filter(is_child).cloned().collect(), Vec::new()),
        };
        Ok(Listing { live, departed, scope: Some(Scope::Namespaced) })
    }

    async fn get(&self, target: &ObjectRef) -> Result<Option<Object>, ApiError> {
        let mut simulation = self.simulation.borrow_mut();
        if simulation.one_in(20) {
            return Err(ApiError::new(ApiErrorKind::Transient, "the connection was reset"));
        }
        Ok(simulation.server.objects.get(&target.id()).cloned())
    }

    async fn input(&self, lookup: &Lookup) -> Result<Vec<Object>, ApiError> {
        let Simulation { server, cache, .. } = &*self.simulation.borrow();
        let mut objects = cache.of(&lookup.kind.kind, &self.parent.key());
        objects.extend(server.objects.values().filter(|object| [POLICY, "common"].contains(&object.name())).cloned());
        Ok(objects.into_iter().filter(|object| lookup.finds(object)).collect())
    }

    /// The one Job with a result has a pod for as long as it exists, whose message is the Job's schema.
    async fn glance(&self, lookup: &Lookup) -> Result<Vec<Object>, ApiError> {
        let mut simulation = self.simulation.borrow_mut();
        if simulation.one_in(8) {
            return Err(ApiError::new(ApiErrorKind::Transient, "the connection was reset"));
        }
        let pod = |job: &Object| {
            let ended = json!([{"state": {"terminated": {"message": job["spec"]["schema"].to_string()}}}]);
            let metadata = json!({"namespace": "n", "labels": {"controller-uid": job.uid()}});
            Object::from(json!({"metadata": metadata, "status": {"phase": "Succeeded", "containerStatuses": ended}}))
        };
        Ok(simulation
            .server
            .objects
            .values()
            .filter(|one| has_completed(one))
            .map(pod)
            .filter(|pod| lookup.finds(pod))
            .collect())
    }

    async fn sign(&self, _: &SigningRequest) -> Result<Certificate, ApiError> {
        Ok(Certificate { cert: format!("cert-{}", self.simulation.borrow_mut().rng.u64(..)), key: self.random(24)? })
    }

    fn random(&self, length: usize) -> Result<String, ApiError> {
        let rng = &mut self.simulation.borrow_mut().rng;
        Ok(SECRET.chars().chain(std::iter::repeat_with(|| rng.alphanumeric())).take(length).collect())
    }

    async fn write(&self, target: &ObjectRef, write: &Write) -> Result<Option<Object>, ApiError> {
        // A reconcile that waits is dropped, and that is the crash.
        if self.simulation.borrow_mut().one_in(16) {
            std::future::pending::<()>().await;
        }
        let simulation = &mut *self.simulation.borrow_mut();
        let id = target.id();
        if simulation.one_in(10) {
            simulation.disturb();
        }
        if simulation.one_in(25) {
            let quoted =
                if let Write::Create(body) | Write::Apply(body) = write { &body["data"] } else { &Value::Null };
            simulation.tell(|| format!("  {} {id} is refused", write.verb()));
            return Err(ApiError::new(ApiErrorKind::Transient, format!("cannot store {quoted}")));
        }
        simulation.writes += 1;
        let before = simulation.server.objects.get(&id).cloned();
        let result = simulation.server.write(&id, write);
        let is_lost = simulation.one_in(20);
        simulation.tell(|| format!("  {} {id}: {:?}, reply lost: {is_lost}", write.verb(), result.as_ref().map(drop)));
        let after = result?;
        simulation.referee.accepted(&simulation.server, simulation.release, &self.parent, &id, write, before.as_ref());
        if is_lost {
            return Err(ApiError::new(ApiErrorKind::Transient, "the reply was lost"));
        }
        match (&after, write) {
            (Some(object), _) => simulation.cache.written(object),
            (None, Write::Delete { resource_version, .. }) => simulation.cache.deleted(target, resource_version),
            (None, _) => {}
        }
        Ok(after)
    }
}

/// One reconcile, with the same bookkeeping before and after it as the controller's.
fn reconcile_once(cell: &RefCell<Simulation>, releases: &[Project]) {
    let key = ObjectKey::new(Some("n"), NAME);
    let (project, parent, start) = {
        let simulation = &mut *cell.borrow_mut();
        simulation.deliver();
        simulation.referee.start_reconcile(&simulation.server);
        let served = &releases[simulation.release].served_kinds[0];
        let cached = simulation.cache.of("App", &key).pop();
        let is_former = cached.is_none();
        let former = || {
            Start::former_parent(
                served,
                &ObjectRef::at(&served.kind, &key),
                simulation.resource(),
                simulation.server.now,
            )
        };
        let Some(parent) = cached.or_else(former) else { return simulation.cache.history.forget(&key) };
        simulation.tell(|| format!("a reconcile of {} at version {}", parent.uid(), parent.resource_version()));
        let start =
            Start { is_former, ..simulation.cache.history.start(served, parent.clone(), simulation.server.now) };
        (&releases[simulation.release], parent, start)
    };
    let setup = Setup::new(project, &project.served_kinds[0], Mode::LIVE);
    let memo = cell.borrow_mut().cache.memos.remove(&parent.key()).unwrap_or_default();
    let outcome =
        reconcile(setup, start, memo, &SimulatedBackend { simulation: cell, parent: parent.clone() }).now_or_never();
    let simulation = &mut *cell.borrow_mut();
    let Some((outcome, memo)) = outcome else { return simulation.restart(releases) };
    simulation.cache.keep_memo(parent.key(), memo);
    let report = simulation.cache.history.finish(setup.served, &parent, outcome);
    simulation.tell(|| format!("  blockers: {:?}", Vec::from_iter(report.blockers.iter().map(|one| &one.message))));
    invariants::assert_no_secret(&format!("{:?} {:?} {:?}", report.events, report.blockers, report.status_failure));
}

fn play(seed: u64, releases: &[Project], verbose: bool) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let (server, cache, referee) = Default::default();
    let release = rng.usize(..releases.len());
    let cell = RefCell::new(Simulation { rng, server, cache, referee, release, stormy: true, writes: 0, verbose });
    cell.borrow_mut().restart(releases);
    cell.borrow_mut().edit();
    let mut snapshot = None;
    for _ in 0..8 {
        reconcile_once(&cell, releases);
        let simulation = &mut *cell.borrow_mut();
        simulation.server.now += SignedDuration::from_secs(1);
        if simulation.one_in(12) {
            match snapshot.take() {
                Some((release, saved)) if release == simulation.release => simulation.restore(saved),
                _ => snapshot = Some((simulation.release, (simulation.server.clone(), simulation.referee.clone()))),
            }
        }
        (0..simulation.rng.u32(..4)).for_each(|_| simulation.disturb());
        if simulation.one_in(8) {
            simulation.tell(|| "the operator is down for a day".to_owned());
            simulation.server.now += SignedDuration::from_hours(24);
            simulation.restart(releases);
        }
        // Only status remembers a kind that a release drops. A child that it never listed stays until its owner goes.
        let is_listed = simulation.resource().iter().flat_map(Record::all).any(|record| record.kind == "Service");
        let has_service = simulation.server.objects.keys().any(|id| id.kind() == "Service" && id.name() != POLICY);
        if simulation.release != UNMANAGED && simulation.one_in(6) && (is_listed || !has_service) {
            simulation.release = simulation.rng.usize(..UNMANAGED);
            simulation.restart(releases);
        }
    }

    cell.borrow_mut().stormy = false;
    let is_at_rest = (0..20).any(|_| {
        let seen = {
            let simulation = &mut *cell.borrow_mut();
            let seen = simulation.server.events.len();
            let server = &mut simulation.server;
            server.now += SignedDuration::from_mins(1);
            let foreign = server.objects.values().filter(|object| object.label(FOREIGN).is_some()).map(Object::id);
            foreign.chain(server.garbage()).collect::<Vec<_>>().iter().for_each(|id| drop(server.delete(id)));
            simulation.complete_jobs();
            if simulation.release == LIFECYCLES {
                simulation.supply_result();
            }
            seen
        };
        reconcile_once(&cell, releases);
        cell.borrow().server.events.len() == seen
    });
    assert!(is_at_rest, "it does not come to rest");
    invariants::assert_converged(&cell.borrow().server, cell.borrow().release, NAME);

    cell.borrow_mut().restart(releases);
    let writes = cell.borrow().writes;
    reconcile_once(&cell, releases);
    assert_eq!(cell.borrow().writes, writes, "a settled resource got a write");
}

/// Plays the seed in `YOP_SEED`, or else one in every `share` of the histories. `play` is told whether to print.
fn play_all<T>(share: u64, releases: fn() -> T, play: fn(u64, &T, bool)) {
    let number = |name: &str| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    if let Some(seed) = number("YOP_SEED") {
        return play(seed, &releases(), true);
    }

    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let failures_from = |first: usize| {
        let releases = releases();
        let seeds = first as u64..number("YOP_HISTORIES").unwrap_or(1_000) / share;
        let fails = |seed: &u64| catch_unwind(AssertUnwindSafe(|| play(*seed, &releases, false))).is_err();
        seeds.step_by(threads).filter(fails).take(10).collect::<Vec<_>>()
    };
    let failed: Vec<u64> = std::thread::scope(|scope| {
        let shares: Vec<_> = (0..threads).map(|first| scope.spawn(move || failures_from(first))).collect();
        shares.into_iter().flat_map(|share| share.join().unwrap()).collect()
    });
    assert!(failed.is_empty(), "these seeds fail: {failed:?}; replay one with YOP_SEED=N cargo test --lib simulation");
}

#[test]
fn every_history_keeps_the_invariants_and_converges() {
    play_all(1, releases::all, |seed, releases, verbose| play(seed, releases, verbose));
}

/// They lie beyond the usual number of histories. A change to the simulation gives these seeds other histories.
#[test]
fn histories_that_have_found_rare_faults() {
    // A store that its resource's predecessor owns is collected before it is taken over.
    let lost_stores = [23_281, 43_974, 57_155, 88_975, 92_427, 94_557];
    // The deletion of an earlier run is reported after the wanted one has succeeded and gone.
    let late_deletions = [25_395];
    let releases = releases::all();
    lost_stores.into_iter().chain(late_deletions).for_each(|seed| play(seed, &releases, false));
}

#[test]
fn every_rollout_keeps_its_budget_and_its_order_and_ends() {
    play_all(20, rollouts::releases, |seed, releases, _| rollouts::play(seed, releases));
}
