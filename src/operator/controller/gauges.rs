//! The metrics that describe the present. They are set when they are asked for.

use super::state::{Controller, Health};
use crate::operator::metrics::{METRICS, labels};
use crate::operator::rollout::Tally;

impl Controller {
    pub fn measure(&self) {
        let mut queue = self.queue.borrow_mut();
        let controller = &self.controller_labels;
        let workqueue = &self.queue_labels;
        let kind = &self.served().kind.kind;
        let ages: Vec<f64> = queue.running().map(|since| since.elapsed().as_secs_f64()).collect();
        METRICS.max_workers.get_or_create(controller).set(self.options.max_concurrent_reconciles.get() as f64);
        METRICS.active_workers.get_or_create(controller).set(ages.len() as f64);
        METRICS.reconcile_errors.get_or_create(controller).inc_by(0);
        METRICS.drift_repairs.get_or_create(&labels([("kind", kind)])).inc_by(0);
        METRICS.queue_retries.get_or_create(workqueue).inc_by(0);
        METRICS.queue_adds.get_or_create(workqueue).inc_by(std::mem::take(&mut queue.adds));
        METRICS.queue_depth.get_or_create(workqueue).set(queue.depth as f64);
        METRICS.queue_unfinished.get_or_create(workqueue).set(ages.iter().fold(0.0, |sum, age| sum + age));
        METRICS.queue_longest.get_or_create(workqueue).set(ages.into_iter().fold(0.0, f64::max));
        for (health, state) in [
            (Health::Ready, "ready"),
            (Health::Progressing, "progressing"),
            (Health::Stalled, "stalled"),
            (Health::Paused, "paused"),
            (Health::Finished, "finished"),
            (Health::Deleting, "deleting"),
        ] {
            // Several bundles may serve one kind, so this adds to what the others have counted.
            let count = self.resources.borrow().values().filter(|resource| resource.health == Some(health)).count();
            METRICS.resources.get_or_create(&labels([("kind", kind), ("state", state)])).inc_by(count as f64);
        }
        self.measure_status_fields();
        self.measure_rollout();
    }

    fn measure_rollout(&self) {
        let Some(rollout) = &self.served().rollout else { return };
        let kind = &self.served().kind.kind;
        let roster = self.roster.borrow();
        METRICS.rollout_halted.get_or_create(&labels([("kind", kind)])).set(roster.is_halted().into());
        METRICS.rollout_step.get_or_create(&labels([("kind", kind)])).set(roster.step().map_or(0, |at| at + 1) as f64);
        for (step, Tally { held, unavailable, updated }) in (1..).zip(roster.tallies(rollout)) {
            for (state, count) in [("held", held), ("unavailable", unavailable), ("updated", updated)] {
                let labels = labels([("kind", kind), ("step", &step.to_string()), ("state", state)]);
                METRICS.rollout_resources.get_or_create(&labels).set(count as f64);
            }
        }
    }

    fn measure_status_fields(&self) {
        let fields = Vec::from_iter(self.served().bundle.status.iter().filter(|field| field.is_metric));
        let keys = if fields.is_empty() { Vec::new() } else { self.cache.parent_keys() };
        for parent in keys.iter().filter_map(|key| self.cache.parent(key)) {
            for field in &fields {
                let value = parent.0.value_at(&["status", &field.name]);
                let Some(number) = value.as_f64().or(value.as_bool().map(f64::from)) else { continue };
                let labels = labels([
                    ("kind", &self.served().kind.kind),
                    ("namespace", parent.namespace().unwrap_or_default()),
                    ("name", parent.name()),
                    ("field", &field.name),
                ]);
                METRICS.status.get_or_create(&labels).set(number);
            }
        }
    }
}
