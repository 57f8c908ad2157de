//! Kubernetes Events. They are sent one at a time, apart from the reconciles, and give way to them.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;
use tokio::sync::Notify;
use tokio::time::sleep;

use crate::cluster::{Cluster, object_path};
use crate::model::api_error::ApiErrorKind;
use crate::model::json::encode;
use crate::model::marks;
use crate::model::names::dns_name;
use crate::model::object::Object;
use crate::reconcile::Event;

/// Events that may wait. Beyond that the newest are dropped, and warnings last. The log still has them.
const CAPACITY: usize = 20_000;

/// Warnings come out first, and otherwise what went in first.
#[derive(Default)]
struct Outbox<T> {
    warnings: VecDeque<T>,
    others: VecDeque<T>,
}

impl<T> Outbox<T> {
    fn push(&mut self, event: T, is_warning: bool) {
        if is_warning { &mut self.warnings } else { &mut self.others }.push_back(event);
        self.warnings.truncate(CAPACITY);
        self.others.truncate(CAPACITY - self.warnings.len());
    }

    fn pop(&mut self) -> Option<T> {
        self.warnings.pop_front().or_else(|| self.others.pop_front())
    }

    fn is_empty(&self) -> bool {
        self.warnings.is_empty() && self.others.is_empty()
    }
}

pub struct Events {
    cluster: Rc<Cluster>,
    /// Each event's namespace and JSON.
    waiting: RefCell<Outbox<(String, Box<[u8]>)>>,
    added: Notify,
    emptied: Notify,
    sending: Cell<bool>,
}

impl Events {
    pub fn new(cluster: Rc<Cluster>) -> Self {
        Self {
            cluster,
            waiting: RefCell::default(),
            added: Notify::new(),
            emptied: Notify::new(),
            sending: Cell::new(false),
        }
    }

    /// Logs an event, and queues it to be sent. `bundle` is given for a resource of another's kind.
    pub fn publish(&self, resource: &Object, bundle: Option<&str>, Event { reason, message }: &Event) {
        let message = bundle.map_or_else(|| message.clone(), |bundle| format!("{bundle}: {message}"));
        let is_warning = reason.is_warning();
        let reason = reason.to_string();
        if is_warning {
            tracing::warn!(reason, "{message}")
        } else {
            tracing::info!(reason, "{message}")
        }
        let now = format!("{:.0}", Timestamp::now());
        let mut event = json!({
            "metadata": {"name": format!("{}.{:x}", dns_name(resource.name(), 63), Timestamp::now().as_nanosecond() + fastrand::i128(0..1000))},
            "involvedObject": {
                "apiVersion": resource["apiVersion"], "kind": resource["kind"],
                "namespace": resource.namespace().unwrap_or_default(), "name": resource.name(), "uid": resource.uid(),
            },
            "type": if is_warning { "Warning" } else { "Normal" },
            "reason": reason, "message": message, "count": 1, "firstTimestamp": now, "lastTimestamp": now,
            "source": {"component": "yop"},
        });
        if let Some(bundle) = bundle {
            event["metadata"]["labels"] = json!({marks::BUNDLE: bundle});
        }
        // That is where Kubernetes keeps the events of cluster-scoped objects.
        let namespace = resource.namespace().unwrap_or("default");
        self.waiting.borrow_mut().push((namespace.to_owned(), encode(&event).as_slice().into()), is_warning);
        self.added.notify_one();
    }

    /// Sends events for ever: a few a second while resources are waiting for a reconcile, else as fast as they go.
    pub async fn send(&self, is_busy: impl Fn() -> bool) {
        let mut warned = false;
        loop {
            let Some((namespace, event)) = self.waiting.borrow_mut().pop() else {
                self.sending.set(false);
                self.emptied.notify_one();
                self.added.notified().await;
                continue;
            };
            self.sending.set(true);
            let path = object_path("v1", "events", Some(&namespace), None);
            match self.cluster.connection.send_bytes(http::Method::POST, &path, "application/json", event.into()).await
            {
                Err(error) if error.kind == ApiErrorKind::Forbidden && !std::mem::replace(&mut warned, true) => {
                    tracing::warn!("cannot record events: {error}")
                }
                Err(error) => tracing::debug!("an event was lost: {error}"),
                Ok(_) => {}
            }
            if is_busy() {
                sleep(Duration::from_millis(200)).await;
            }
        }
    }

    pub async fn drained(&self) {
        while self.sending.get() || !self.waiting.borrow().is_empty() {
            self.emptied.notified().await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn warnings_go_first_and_in_order_and_push_the_newest_other_events_out() {
        let mut outbox = Outbox::default();
        (2..=CAPACITY + 1).for_each(|n| outbox.push(n, false));
        (0..2).for_each(|n| outbox.push(n, true));
        assert!(std::iter::from_fn(|| outbox.pop()).eq(0..CAPACITY));
    }
}
