//! Starts and stops the controllers, under leader election if that is asked for.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use super::controller::{Commons, Controller};
use super::leader::{Election, Leader};
use super::metrics::METRICS;
use super::options::OperatorOptions;
use crate::cluster::Cluster;
use crate::project::Project;

/// How long reconciles that are under way may go on after the order to stop. What is cut off is picked up again safely.
const DRAIN: Duration = Duration::from_millis(700);

#[derive(Debug, thiserror::Error)]
#[error("the lease could not be renewed in time, so another replica may be leading; exiting")]
pub struct LostLease;

pub struct Operator {
    pub(super) cluster: Rc<Cluster>,
    options: OperatorOptions,
    leader: Option<Leader>,
    /// Empty on a standby.
    controllers: RefCell<Vec<Rc<Controller>>>,
}

impl Operator {
    pub fn new(cluster: Rc<Cluster>, options: OperatorOptions, election: Option<Election>) -> Rc<Self> {
        let leader = election.map(|election| Leader::new(cluster.clone(), election));
        Rc::new(Self { cluster, options, leader, controllers: RefCell::default() })
    }

    /// Runs until `stop` resolves, and then lets the reconciles that are under way end.
    pub async fn run(&self, project: Arc<Project>, stop: impl Future<Output = ()>) -> Result<(), LostLease> {
        let Some(leader) = &self.leader else {
            self.run_controllers(project, stop).await;
            return Ok(());
        };
        let mut stop = std::pin::pin!(stop);
        tokio::select! {
            () = leader.acquire() => {}
            () = &mut stop => return Ok(()),
        }
        tokio::select! {
            () = leader.hold() => return Err(LostLease),
            () = self.run_controllers(project, stop) => {}
        }
        leader.release().await;
        Ok(())
    }

    async fn run_controllers(&self, project: Arc<Project>, stop: impl Future<Output = ()>) {
        let commons =
            Rc::new(Commons::new(self.cluster.clone(), self.options.memory_limit, project.served_kinds.len()));
        let events = &commons.events;
        let start = |index| Controller::new(commons.clone(), project.clone(), index, &self.options);
        let controllers: Vec<_> = (0..project.served_kinds.len()).map(start).collect();
        self.controllers.replace(controllers.clone());
        let working = futures::future::join_all(controllers.iter().map(|controller| controller.run()));
        let is_busy = || controllers.iter().any(|controller| controller.is_busy());
        let stopping = async {
            stop.await;
            controllers.iter().for_each(|controller| controller.stop());
            tokio::time::sleep(DRAIN).await;
        };
        tokio::select! {
            _ = async { working.await; events.drained().await } => {}
            () = events.send(is_busy) => {}
            () = stopping => {}
        }
        self.controllers.take();
    }

    /// Why this replica is not ready, if it is not. A standby is ready as long as it could take over.
    pub(super) fn troubles(&self) -> Vec<String> {
        let watches = self.controllers.borrow().iter().flat_map(|controller| controller.troubles()).collect::<Vec<_>>();
        self.leader.iter().filter_map(Leader::trouble).chain(watches).collect()
    }

    /// Sets the metrics that describe the present.
    pub(super) fn measure(&self) {
        METRICS.resources.clear();
        METRICS.status.clear();
        self.controllers.borrow().iter().for_each(|controller| controller.measure());
    }

    pub(super) fn is_stuck(&self) -> bool {
        self.controllers.borrow().iter().any(|controller| controller.is_stuck())
    }
}
