//! Seeded histories of the engine against a model of a cluster: edits, deletions, drift and new releases, seen through
//! a cache that lags, with writes that fail and a crash between any two of them.
//!
//! `YOP_SEED=N` replays one history and prints it. `YOP_HISTORIES=N` runs more of them.

mod cache;
mod invariants;
mod releases;
mod server;

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use futures::FutureExt;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::driver::{Backend, Listing};
use super::pass::Pass;
use super::world::{Action, Lookup, World};
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::marks;
use crate::model::marks::Mark;
use crate::model::object::{Gvk, Object, ObjectId, ObjectRef, take};
use crate::model::write::Write;
use crate::project::Project;

use cache::Cache;
use invariants::{FOREIGN, Referee, SECRET};
use releases::KINDS;
use server::Server;

const NAME: &str = "a";

struct History {
    rng: fastrand::Rng,
    server: Server,
    cache: Cache,
    referee: Referee,
    release: usize,
    /// Things go wrong, and the world changes in the middle of a pass.
    stormy: bool,
    writes: usize,
    verbose: bool,
}

fn resource_id() -> ObjectId {
    ObjectId::new(&Gvk::new("t.example.com/v1", "App"), "n", NAME)
}

impl History {
    fn tell(&self, what: impl FnOnce() -> String) {
        if self.verbose {
            eprintln!("{}", what());
        }
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.stormy && self.rng.u32(..count) == 0
    }

    fn pick(&mut self, fits: impl Fn(&Value) -> bool) -> Option<ObjectId> {
        let fitting: Vec<_> = self.server.objects.values().filter(|object| fits(object)).collect();
        self.rng.choice(fitting).map(Value::id)
    }

    fn resource(&self) -> Value {
        self.server.objects.get(&resource_id()).cloned().unwrap_or_default()
    }

    /// What users and other controllers do.
    fn disturb(&mut self) {
        let seen = self.server.events.len();
        let is_replaceable = |object: &Value| ["ConfigMap", "Service"].contains(&object.field("kind"));
        match self.rng.u32(..14) {
            _ if self.resource().is_null() && self.rng.bool() => self.edit(),
            0..=3 => self.edit(),
            4 => drop(self.server.delete(&resource_id())),
            5 => drop(self.pick(is_replaceable).and_then(|id| self.server.delete(&id))),
            6 => drop(self.pick(|object| object["kind"] == "ConfigMap").and_then(|id| {
                self.server.change(&id, |object| {
                    object["data"]["v"] = "drifted".into();
                    take(object, "/metadata/managedFields/0/fieldsV1/f:data", "f:v");
                })
            })),
            7 => {
                let name = format!("{NAME}-{}", self.rng.choice(["x", "y", "app"]).unwrap());
                let metadata = json!({"namespace": "n", "name": name, "labels": {FOREIGN: "yes"}});
                let foreign = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata});
                self.server.delete(&foreign.id());
                self.server.store(foreign);
            }
            8 => drop(self.pick(|object| object.label(FOREIGN).is_some()).and_then(|id| self.server.delete(&id))),
            9 => drop(self.pick(has_completed).and_then(|id| self.server.delete(&id))),
            10 => drop(self.rng.choice(self.server.garbage()).and_then(|id| self.server.delete(&id))),
            _ => self.complete_jobs(),
        }
        self.referee.states.push(self.resource());
        for (object, went) in &self.server.events[seen..] {
            self.tell(|| {
                format!("somebody {} {} {}", if *went { "removes" } else { "writes" }, object.id(), object["spec"])
            });
        }
    }

    fn edit(&mut self) {
        let mut resource = self.resource();
        let mut value = |field: &str| match field {
            "items" => ["x", "y"].into_iter().filter(|_| self.rng.bool()).collect(),
            "keep" | "volume" => self.rng.bool().into(),
            _ => Value::from(self.rng.u8(..3)),
        };
        let fields = ["items", "keep", "volume", "v", "schema"].map(|field| (field, value(field)));
        if resource.is_null() {
            let metadata = json!({"namespace": "n", "name": NAME});
            resource = json!({"apiVersion": "t.example.com/v1", "kind": "App", "metadata": metadata, "spec": Value::from_iter(fields.clone())});
        }
        fields.into_iter().filter(|_| self.rng.bool()).for_each(|(field, value)| resource["spec"][field] = value);
        self.server.store(resource);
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

    fn restart(&mut self) {
        self.tell(|| format!("the operator starts with release {}", self.release));
        self.cache = Cache::listed(&self.server);
    }
}

fn has_completed(job: &Value) -> bool {
    job.condition("Complete")["status"] == "True"
}

/// The operator's side of one pass.
struct Operator<'a> {
    history: &'a RefCell<History>,
    parent: Value,
}

impl Backend for Operator<'_> {
    async fn is_namespaced(&self, _: &Gvk) -> Result<bool, ApiError> {
        Ok(true)
    }

    async fn children(&self, kind: &Gvk, fresh: bool) -> Result<Listing, ApiError> {
        let History { server, cache, .. } = &*self.history.borrow();
        let is_child = |object: &&Value| object["kind"] == kind.kind && object.annotation(marks::CHILD).is_some();
        let is_missed = |object: &&Value| {
            Mark::read(object).is_some_and(|(_, mark)| mark.run.is_some() || mark.template == "service")
        };
        let live = if fresh { &server.objects } else { &cache.objects }.values().filter(is_child).cloned().collect();
        Ok(Listing {
            live,
            departed: cache.departed.iter().filter(is_child).filter(is_missed).filter(|_| !fresh).cloned().collect(),
            namespaced: Some(true),
        })
    }

    async fn get(&self, target: &ObjectRef) -> Result<Option<Value>, ApiError> {
        let mut history = self.history.borrow_mut();
        if history.one_in(20) {
            return Err(ApiError::new(ApiErrorKind::Transient, "the connection was reset"));
        }
        Ok(history.server.objects.get(&target.id()).cloned())
    }

    async fn input(&self, lookup: &Lookup) -> Result<Vec<Value>, ApiError> {
        let objects = &self.history.borrow().cache.objects;
        Ok(objects.values().filter(|object| object.kind() == lookup.kind && lookup.finds(object)).cloned().collect())
    }

    fn random(&self, length: usize) -> Result<String, ApiError> {
        let rng = &mut self.history.borrow_mut().rng;
        Ok(SECRET.chars().chain(std::iter::repeat_with(|| rng.alphanumeric())).take(length).collect())
    }

    async fn write(&self, Action { target, write, .. }: &Action) -> Result<Option<Value>, ApiError> {
        // A pass that waits is dropped, and that is the crash.
        if self.history.borrow_mut().one_in(16) {
            std::future::pending::<()>().await;
        }
        let history = &mut *self.history.borrow_mut();
        let id = target.id();
        if history.one_in(10) {
            history.disturb();
        }
        if history.one_in(25) {
            let quoted =
                if let Write::Create(body) | Write::Apply(body) = write { &body["data"] } else { &Value::Null };
            history.tell(|| format!("  {} {id} is refused", write.verb()));
            return Err(ApiError::new(ApiErrorKind::Transient, format!("cannot store {quoted}")));
        }
        history.writes += 1;
        let before = history.server.objects.get(&id).cloned().unwrap_or_default();
        let result = history.server.write(&id, write);
        let is_lost = history.one_in(20);
        history.tell(|| format!("  {} {id}: {:?}, reply lost: {is_lost}", write.verb(), result.as_ref().map(drop)));
        let after = result?;
        history.referee.accepted(&history.server, history.release, &self.parent, &id, write, &before);
        if is_lost {
            return Err(ApiError::new(ApiErrorKind::Transient, "the reply was lost"));
        }
        after
            .iter()
            .filter(|_| !matches!(write, Write::Delete { .. }))
            .for_each(|object| history.cache.written(object));
        Ok(after)
    }
}

fn pass(cell: &RefCell<History>, releases: &[Project]) {
    let (project, parent) = {
        let history = &mut *cell.borrow_mut();
        history.deliver();
        history.referee.states = vec![history.resource()];
        let Some(parent) = history.cache.objects.get(&resource_id()).cloned() else {
            return history.cache.departed.clear();
        };
        history.tell(|| format!("a pass over {} at version {}", parent.uid(), parent.resource_version()));
        (&releases[history.release], parent)
    };
    let pass = Pass::new(project, &project.served_kinds[0], World::new(parent.clone(), Timestamp::UNIX_EPOCH));
    let report = super::run(pass, &Operator { history: cell, parent }).now_or_never();
    let history = &mut *cell.borrow_mut();
    let Some(report) = report else { return history.restart() };
    history.tell(|| format!("  blockers: {:?}", report.blockers.iter().map(|one| &one.message).collect::<Vec<_>>()));
    invariants::assert_no_secret(&format!("{:?} {:?} {:?}", report.notices, report.blockers, report.trouble));
    if report.status.is_some() && report.trouble.is_none() {
        history.cache.departed.clear();
    }
}

fn play(seed: u64, releases: &[Project], verbose: bool) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let (server, cache, referee) = Default::default();
    let release = rng.usize(..releases.len());
    let cell = RefCell::new(History { rng, server, cache, referee, release, stormy: true, writes: 0, verbose });
    cell.borrow_mut().edit();
    for _ in 0..8 {
        pass(&cell, releases);
        let history = &mut *cell.borrow_mut();
        (0..history.rng.u32(..4)).for_each(|_| history.disturb());
        // Only status remembers a kind that a release drops. A child that it never listed stays until its owner goes.
        let is_listed = history.resource().list("/status/children").iter().any(|record| record["kind"] == "Service");
        let has_service = history.server.objects.keys().any(|id| id.kind == "Service");
        if history.one_in(6) && (is_listed || !has_service) {
            history.release = history.rng.usize(..releases.len());
            history.restart();
        }
    }

    cell.borrow_mut().stormy = false;
    let is_at_rest = (0..20).any(|_| {
        let seen = {
            let history = &mut *cell.borrow_mut();
            let seen = history.server.events.len();
            let server = &mut history.server;
            let foreign = server.objects.values().filter(|object| object.label(FOREIGN).is_some()).map(Value::id);
            foreign.chain(server.garbage()).collect::<Vec<_>>().iter().for_each(|id| drop(server.delete(id)));
            history.complete_jobs();
            seen
        };
        pass(&cell, releases);
        cell.borrow().server.events.len() == seen
    });
    assert!(is_at_rest, "it does not come to rest");
    invariants::assert_converged(&cell.borrow().server, cell.borrow().release, NAME);

    cell.borrow_mut().restart();
    let writes = cell.borrow().writes;
    pass(&cell, releases);
    assert_eq!(cell.borrow().writes, writes, "a settled resource got a write");
}

#[test]
fn every_history_keeps_the_invariants_and_converges() {
    let number = |name: &str| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    if let Some(seed) = number("YOP_SEED") {
        return play(seed, &releases::all(), true);
    }
    // In these rare histories, `keep` is switched on for a child that is no longer rendered, and then a write fails.
    let releases = releases::all();
    [30_371, 52_523, 64_603].into_iter().for_each(|seed| play(seed, &releases, false));
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let failures_from = |first: usize| {
        let releases = releases::all();
        let seeds = first as u64..number("YOP_HISTORIES").unwrap_or(2_000);
        let fails = |seed: &u64| catch_unwind(AssertUnwindSafe(|| play(*seed, &releases, false))).is_err();
        seeds.step_by(threads).filter(fails).take(10).collect::<Vec<_>>()
    };
    let failed: Vec<u64> = std::thread::scope(|scope| {
        let shares: Vec<_> = (0..threads).map(|first| scope.spawn(move || failures_from(first))).collect();
        shares.into_iter().flat_map(|share| share.join().unwrap()).collect()
    });
    assert!(failed.is_empty(), "these seeds fail: {failed:?}; replay one with YOP_SEED=N cargo test --lib simulation");
}
