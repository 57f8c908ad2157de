//! How watches ask for a reconcile.

use crate::model::identity::ObjectKey;

/// Why a parent is woken. The resource version of a change lets a reconcile know the echo of its own write.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Trigger {
    Parent(Option<u64>),
    Child(Option<u64>),
    Input,
    /// It was found by a list, or a watch has failed or recovered.
    Resync,
}

pub trait Waker {
    fn wake(&self, parent: &ObjectKey, trigger: Trigger);
    fn wake_all(&self);
}
