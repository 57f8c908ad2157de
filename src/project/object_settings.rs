//! `objects`: the settings for only some of a source's objects, and the `kind` and `name` that pick those.

use super::compiler::Compiler;
use super::document::at;
use super::manifest::{Child, ObjectSettings, Update};
use super::policy::{self, Policy};
use crate::jinja::Expr;
use crate::model::diagnostic::Code;
use crate::model::path::Segment;

/// The default picks every object.
#[derive(Default)]
pub struct ObjectFilter {
    pub kind: Option<String>,
    pub name: Option<Expr>,
}

impl ObjectFilter {
    /// The two keys are written at `here`.
    pub(super) fn compile(
        compiler: &mut Compiler,
        kind: &Option<String>,
        name: &Option<String>,
        here: &[Segment],
    ) -> Self {
        let name = name.as_deref().map(|name| compiler.expr(&name.into(), &at![here; "name"]));
        Self { kind: kind.clone(), name }
    }

    pub fn picks_all(&self) -> bool {
        self.kind.is_none() && self.name.is_none()
    }
}

/// One entry of `objects`.
pub struct ObjectPolicy {
    pub filter: ObjectFilter,
    /// It has the default for each key that the entry does not give.
    pub policy: Policy,
    written: Child,
}

impl ObjectPolicy {
    /// Sets what the entry gives, and leaves the rest.
    pub fn lay_over(&self, policy: &mut Policy) {
        macro_rules! take {
            ($($key:ident => $($field:ident).+),+) => {$(
                if self.written.$key.is_some() {
                    policy.$($field).+ = self.policy.$($field).+.clone();
                }
            )+};
        }
        take!(
            ready => checks.ready, failed => checks.failed, update => update, once_key => once_key,
            result => result,
            shared => is_shared, ignore => ignore,
            prune => prune, owner_reference => is_unowned, keep => keep, adopt => adopt, cross_namespace => cross_namespace
        );
        if !matches!(policy.update, Update::Apply | Update::Recreate) {
            policy.ignore.clear();
        }
        if policy.is_shared {
            *policy = policy.shared();
        }
    }
}

/// `own` is the source's entry of `children`, which is written at `here` and has come to `of_source`.
pub(super) fn compile(compiler: &mut Compiler, own: &Child, of_source: &Policy, here: &[Segment]) -> Vec<ObjectPolicy> {
    if of_source.hook.is_some() && !own.objects.is_empty() {
        let why = "a hook's objects all run once, and are then removed";
        compiler.report(Code::ConflictingKeys, &at![here; "objects"], why, "remove one of the two keys");
    }
    let compile = |(index, entry): (usize, &ObjectSettings)| {
        let here = at![here; "objects", index];
        let filter = ObjectFilter::compile(compiler, &entry.kind, &entry.name, &here);
        if filter.picks_all() {
            let help = "give `kind` or `name`; a setting for all objects goes beside `objects`";
            compiler.report(Code::MissingKey, &here, "this entry picks nothing out", help);
        }
        let written = Child::from(entry.clone());
        let inherited = Child { update: Some(of_source.update), ..Child::default() };
        ObjectPolicy { filter, policy: policy::compile(compiler, &written, &inherited, &here), written }
    };
    own.objects.iter().enumerate().map(compile).collect()
}
