//! What yop must remember about a parent's children, apart from what it reports about them.
//!
//! The stages read only this type, and do not know where it is stored. That is the parent's `status.children`, or for a
//! kind that others own, the operator's memory.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::identity::{Gvk, ObjectId, ObjectRef};
use crate::model::object::Object;
use crate::model::record::Record;

#[derive(Default)]
pub struct Ledger(BTreeMap<ObjectId, LedgerEntry>);

#[derive(Debug, Clone, PartialEq)]
pub struct LedgerEntry {
    pub child: ObjectRef,
    pub source: String,
    /// The child has existed, and was not merely wanted.
    pub existed: bool,
    /// [`crate::model::managed_fields::fingerprint`] after yop's last apply.
    pub fingerprint: Option<String>,
    /// The run of an `update: once` child that succeeded.
    pub done: Option<String>,
    /// What that run has left as its result.
    pub result: Option<String>,
    /// [`Record::repeatable`]
    pub is_repeatable: bool,
    /// Of a secret store: the last rotation that every `update: once` child has followed.
    pub switched: Option<String>,
    /// [`crate::model::list_order::hash`] after yop's last apply, if that was not the rendering's order.
    pub order: Option<String>,
    /// While a workload rolls: the names of the other children that its old pods may use. `None` means any.
    pub uses: Option<BTreeSet<String>>,
}

impl Ledger {
    pub fn in_status_of(parent: &Object) -> Self {
        let entry = |record: Record| LedgerEntry {
            child: record.reference(),
            // The stored format has no key for this, and any of these three proves it.
            existed: record.ready || record.leftover || record.fields.is_some(),
            source: record.source,
            fingerprint: record.fields,
            done: record.done,
            result: record.result,
            is_repeatable: record.repeatable,
            switched: record.switched,
            order: record.order,
            uses: record.uses,
        };
        Self(
            Record::all(parent)
                .filter(|record| !record.shared)
                .map(entry)
                .map(|entry| (entry.child.id(), entry))
                .collect(),
        )
    }

    pub fn get(&self, id: &ObjectId) -> Option<&LedgerEntry> {
        self.0.get(id)
    }

    pub fn entries(&self) -> impl Iterator<Item = (&ObjectId, &LedgerEntry)> {
        self.0.iter()
    }
}

impl LedgerEntry {
    /// The entry as status stores it, with nothing reported yet.
    pub fn into_record(self) -> Record {
        let ObjectRef { kind: Gvk { api_version, kind }, namespace, name } = self.child;
        Record {
            source: self.source,
            api_version,
            kind,
            namespace,
            name,
            fields: self.fingerprint,
            done: self.done,
            result: self.result,
            repeatable: self.is_repeatable,
            switched: self.switched,
            order: self.order,
            uses: self.uses,
            ..Record::default()
        }
    }
}
