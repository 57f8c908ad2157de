//! How watches ask for a reconcile.

use crate::model::identity::ObjectKey;

/// Why a parent is woken. The resource version of a change lets a reconcile know the echo of its own write.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Trigger {
    Parent(Option<u64>),
    Child(Option<u64>),
    Input,
    /// Its turn in a rollout has come.
    Admitted,
    /// Nothing is known to have changed: a list, the reconcile period, a change in a watch's health or in the
    /// cluster's APIs, or a new holdup in a rollout.
    Resync,
}

pub trait Waker {
    fn wake(&self, parent: &ObjectKey, trigger: Trigger);
    fn wake_all(&self);
}
