//! Seeded rollouts over several resources: good and bad releases in any order, with a cache that lags, writes that fail
//! or whose reply is lost, and a crash between any two of them.
//!
//! The referee looks only at the children, so it does not rest on what yop has recorded about a rollout.

use std::cell::RefCell;
use std::collections::BTreeMap;

use futures::FutureExt;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::cache::LaggingCache;
use super::server::Server;
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::identity::{Gvk, ObjectId, ObjectKey, ObjectRef, Scope};
use crate::model::json::JsonExt;
use crate::model::object::Object;
use crate::model::write::Write;
use crate::operator::rollout::Roster;
use crate::project::Project;
use crate::project::tests::{WATCHES, load};
use crate::reconcile::{Backend, Freshness, Listing, Lookup, Mode, Setup, Start, reconcile};

/// The resources of each step, and its budget.
const STEPS: [(&[&str], usize); 2] = [(&["a", "b"], 1), (&["c", "d", "e", "f"], 2)];
const ROLLOUT: &str = ", rollout: [{selector: {matchLabels: {step: '0'}}, soak: 1m}, {maxUnavailable: 50%}]}";
const SOAK: SignedDuration = SignedDuration::from_mins(1);
/// What each release gives its resources to run. The last two are bad: one crashes, and one does not render.
const IMAGES: [&str; 5] = ["one", "two", "{{ 'one' if name in 'ace' else 'three' }}", "bad", "{{ fail('no') }}"];
const GOOD: usize = 3;

pub fn releases() -> Vec<Project> {
    let rules = "children: {server: {ready: [{path: $.status.runs, equals: {path: $.spec.image}}]}}";
    let release = |image: &str| {
        let server = format!(
            "{{apiVersion: v1, kind: Service, metadata: {{name: '{{{{ name }}}}'}}, spec: {{image: \"{image}\"}}}}"
        );
        let watches = WATCHES.replace('}', ROLLOUT);
        load(&[("watches.yaml", &watches), ("b/bundle.yaml", rules), ("b/templates/server.yaml", &server)]).unwrap()
    };
    IMAGES.map(release).into()
}

fn names() -> impl Iterator<Item = &'static str> {
    STEPS.into_iter().flat_map(|(names, _)| names.iter().copied())
}

fn image(release: usize, name: &str) -> &'static str {
    if release == 2 { if "ace".contains(name) { "one" } else { "three" } } else { IMAGES[release] }
}

struct World {
    rng: fastrand::Rng,
    server: Server,
    cache: LaggingCache,
    roster: Roster,
    release: usize,
    stormy: bool,
    /// The resources whose status said Ready when this release came. Only those are protected.
    protected: Vec<&'static str>,
    /// For each that this release has written to: since when its child has been running.
    changed: BTreeMap<String, Option<Timestamp>>,
}

impl World {
    fn one_in(&mut self, count: u32) -> bool {
        self.stormy && self.rng.u32(..count) == 0
    }

    fn object(&self, api_version: &str, kind: &str, name: &str) -> &Object {
        &self.server.objects[&ObjectId::new(&Gvk::new(api_version, kind), Some("n"), name)]
    }

    fn is_ready(&self, name: &str) -> bool {
        self.object("t.example.com/v1", "App", name).condition("Ready")["status"] == "True"
    }

    fn child(&self, name: &str) -> &Object {
        self.object("v1", "Service", name)
    }

    fn is_running(&self, name: &str) -> bool {
        self.child(name)["status"]["runs"] == self.child(name)["spec"]["image"]
    }

    fn restart(&mut self, releases: &[Project]) {
        self.cache = LaggingCache::listed(&self.server, &releases[self.release].served_kinds[0].bundle);
        self.roster = Roster::default();
    }

    fn deploy(&mut self, releases: &[Project], release: usize) {
        self.release = release;
        self.protected = names().filter(|name| self.is_ready(name) && self.is_running(name)).collect();
        self.changed.clear();
        self.restart(releases);
    }

    /// What a workload's controller does.
    fn start_child(&mut self, name: &str) {
        let child = self.child(name).clone();
        if !self.is_running(name) && child["spec"]["image"] != "bad" {
            self.server.change(&child.id(), |live| live["status"] = json!({"runs": child["spec"]["image"]}));
            self.changed.entry(name.to_owned()).and_modify(|since| *since = Some(self.server.now));
        }
    }

    /// Judges a change to a child.
    fn referee(&mut self, name: &str) {
        if !self.protected.contains(&name) {
            return;
        }
        self.changed.insert(name.to_owned(), None);
        let step = STEPS.iter().position(|(names, _)| names.contains(&name)).unwrap();
        let (own, budget) = STEPS[step];
        let down = Vec::from_iter(own.iter().filter(|one| self.protected.contains(one) && !self.is_running(one)));
        assert!(down.len() <= budget, "{down:?} are unavailable at once");
        for earlier in STEPS[..step].iter().flat_map(|(names, _)| *names) {
            assert_eq!(
                self.child(earlier)["status"]["runs"],
                image(self.release, earlier),
                "{name} went before {earlier}"
            );
            let has_soaked = |since: &Option<Timestamp>| since.is_some_and(|since| since + SOAK <= self.server.now);
            assert!(self.changed.get(*earlier).is_none_or(has_soaked), "{name} went before {earlier} had soaked");
        }
    }
}

struct Operator<'a> {
    world: &'a RefCell<World>,
    parent: ObjectKey,
}

impl Backend for Operator<'_> {
    async fn scope(&self, _: &Gvk) -> Result<Scope, ApiError> {
        Ok(Scope::Namespaced)
    }

    async fn children(&self, kind: &Gvk, _: Freshness) -> Result<Listing, ApiError> {
        Ok(Listing { live: self.world.borrow().cache.of(&kind.kind, &self.parent), ..Listing::default() })
    }

    async fn get(&self, target: &ObjectRef) -> Result<Option<Object>, ApiError> {
        Ok(self.world.borrow().server.objects.get(&target.id()).cloned())
    }

    async fn input(&self, _: &Lookup) -> Result<Vec<Object>, ApiError> {
        unreachable!("the bundle has no input")
    }

    fn random(&self, _: usize) -> Result<String, ApiError> {
        unreachable!("the bundle has no secret")
    }

    async fn write(&self, target: &ObjectRef, write: &Write) -> Result<Option<Object>, ApiError> {
        // A reconcile that waits is dropped, and that is the crash.
        if self.world.borrow_mut().one_in(25) {
            std::future::pending::<()>().await;
        }
        let world = &mut *self.world.borrow_mut();
        let failure = || ApiError::new(ApiErrorKind::Transient, "the connection was reset");
        if world.one_in(12) {
            return Err(failure());
        }
        let before = world.server.objects.get(&target.id()).cloned();
        let after = world.server.write(&target.id(), write)?;
        if before
            .is_some_and(|before| before["kind"] == "Service" && before["spec"] != world.child(&target.name)["spec"])
        {
            world.referee(&target.name);
        }
        if world.one_in(12) {
            return Err(failure());
        }
        after.iter().for_each(|object| world.cache.written(object));
        Ok(after)
    }
}

/// One reconcile and then a decision, as in the controller.
fn reconcile_one(cell: &RefCell<World>, releases: &[Project], name: &str) {
    let key = ObjectKey::new(Some("n"), name);
    let project = &releases[cell.borrow().release];
    let served = &project.served_kinds[0];
    let rollout = served.rollout.as_ref().unwrap();
    let (parent, start) = {
        let world = &mut *cell.borrow_mut();
        for kind in ["App", "Service"] {
            let count = if world.one_in(3) { world.rng.usize(..3) } else { usize::MAX };
            world.cache.advance(&world.server, kind, count);
        }
        let parent = world.cache.of("App", &key).remove(0);
        let turn = Some(world.roster.turn(rollout, &parent));
        let start = Start { turn, ..world.cache.history.start(served, parent.clone(), world.server.now) };
        (parent, start)
    };
    let memo = cell.borrow_mut().cache.memos.remove(&key).unwrap_or_default();
    let operator = Operator { world: cell, parent: key };
    let outcome = reconcile(Setup::new(project, served, Mode::LIVE), start, memo, &operator).now_or_never();
    let world = &mut *cell.borrow_mut();
    let Some((outcome, memo)) = outcome else { return world.restart(releases) };
    world.cache.keep_memo(parent.key(), memo);
    let report = world.cache.history.finish(served, &parent, outcome);
    world.roster.note(rollout, &parent, Some(&report));
    if names().all(|name| world.roster.has(&ObjectKey::new(Some("n"), name))) {
        world.roster.advance(rollout, world.server.now);
    }
}

/// Lets everything happen that can, until nothing changes.
fn settle(cell: &RefCell<World>, releases: &[Project]) {
    let mut quiet_rounds = 0;
    for _ in 0..60 {
        let seen = cell.borrow().server.events.len();
        for name in names() {
            reconcile_one(cell, releases, name);
            cell.borrow_mut().start_child(name);
        }
        cell.borrow_mut().server.now += SOAK;
        quiet_rounds = if cell.borrow().server.events.len() == seen { quiet_rounds + 1 } else { 0 };
        if quiet_rounds == 3 {
            return;
        }
    }
    panic!("it does not come to rest");
}

pub fn play(seed: u64, releases: &[Project]) {
    let (server, cache, roster, protected, changed) = Default::default();
    let rng = fastrand::Rng::with_seed(seed);
    let mut world = World { rng, server, cache, roster, release: 0, stormy: false, protected, changed };
    for (step, (names, _)) in STEPS.iter().enumerate() {
        for name in *names {
            let metadata = json!({"namespace": "n", "name": name, "labels": {"step": step.to_string()}});
            world.server.store(json!({"apiVersion": "t.example.com/v1", "kind": "App", "metadata": metadata}).into());
        }
    }
    world.restart(releases);
    let cell = RefCell::new(world);
    settle(&cell, releases);

    cell.borrow_mut().stormy = true;
    for _ in 0..3 {
        let (release, length) = {
            let world = &mut *cell.borrow_mut();
            (world.rng.usize(..releases.len()), world.rng.usize(..120))
        };
        if release != cell.borrow().release {
            cell.borrow_mut().deploy(releases, release);
        }
        for _ in 0..length {
            let name = cell.borrow_mut().rng.choice(Vec::from_iter(names())).unwrap();
            reconcile_one(&cell, releases, name);
            let world = &mut *cell.borrow_mut();
            world.server.now += SignedDuration::from_secs(world.rng.i64(0..10));
            if world.one_in(3) {
                world.start_child(name);
            }
        }
    }

    cell.borrow_mut().stormy = false;
    settle(&cell, releases);
    if cell.borrow().release >= GOOD {
        let release = cell.borrow_mut().rng.usize(..GOOD);
        cell.borrow_mut().deploy(releases, release);
        settle(&cell, releases);
    }
    let world = cell.borrow();
    for name in names() {
        assert_eq!(world.child(name).text("/spec/image"), image(world.release, name), "{name} lacks the release");
        assert!(world.is_ready(name), "{name} is not Ready");
    }
}
