//! Runs a pass against a back end. It needs no runtime of its own.

use futures::{StreamExt, stream};
use serde_json::Value;

use super::pass::Pass;
use super::report::Report;
use super::world::{Action, Lookup, Query};
use super::{Step, step};
use crate::model::api_error::ApiError;
use crate::model::object::{Gvk, ObjectRef};

/// Requests that one pass has under way at once.
const PARALLEL: usize = 8;

#[derive(Default)]
pub struct Listing {
    pub live: Vec<Value>,
    /// The last state of children with `update: once` or `recreate` that went since the last pass.
    pub departed: Vec<Value>,
    /// The scope of the kind at this very version, if listing has shown it. That saves asking.
    pub namespaced: Option<bool>,
}

/// A cluster as one parent sees it: a real one, a dry run, or memory.
pub trait Backend {
    async fn is_namespaced(&self, kind: &Gvk) -> Result<bool, ApiError>;
    async fn children(&self, kind: &Gvk, fresh: bool) -> Result<Listing, ApiError>;
    async fn get(&self, target: &ObjectRef) -> Result<Option<Value>, ApiError>;
    async fn input(&self, lookup: &Lookup) -> Result<Vec<Value>, ApiError>;
    fn random(&self, length: usize) -> Result<String, ApiError>;
    /// Returns the object as the write left it, if it is still there. After a write of status, nobody reads that.
    async fn write(&self, action: &Action) -> Result<Option<Value>, ApiError>;
}

pub async fn run(mut pass: Pass<'_>, backend: &impl Backend) -> Report {
    loop {
        match step(&pass) {
            Step::Need(queries) => {
                let answers = stream::iter(queries).map(|query| ask(backend, query)).buffered(PARALLEL);
                answers.collect::<Vec<_>>().await.into_iter().for_each(|record| record(&mut pass.world));
            }
            Step::Act(actions) => {
                let mut results =
                    stream::iter(actions).map(async |action| (backend.write(&action).await, action)).buffered(PARALLEL);
                while let Some((result, action)) = results.next().await {
                    pass.world.learn_write(action, result);
                }
            }
            Step::Done(report) => return *report,
        }
    }
}

/// Answers a query, and returns what records the answer.
async fn ask(backend: &impl Backend, query: Query) -> Box<dyn FnOnce(&mut super::World)> {
    match query {
        Query::Scope(kind) => {
            let scope = backend.is_namespaced(&kind).await;
            Box::new(|world| world.learn_scope(kind, scope))
        }
        Query::Children { kind, fresh } => {
            let listing = backend.children(&kind, fresh).await;
            Box::new(move |world| world.learn_children(&kind, fresh, listing))
        }
        Query::Get(target) => {
            let found = backend.get(&target).await;
            Box::new(move |world| world.learn_object(&target, found))
        }
        Query::Input(lookup) => {
            let found = backend.input(&lookup).await;
            Box::new(|world| drop(world.inputs.insert(lookup, found)))
        }
        Query::Random { name, length } => {
            let value = backend.random(length);
            Box::new(|world| drop(world.random.insert(name, value)))
        }
    }
}
