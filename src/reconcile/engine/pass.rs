//! A pass, and the survey that each of its steps draws up anew.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::ops::ControlFlow::{Break, Continue};
use std::rc::Rc;

use serde_json::Value;

use super::report::Report;
use super::world::{Action, Progress, Query, World};
use super::{Flow, Step, need};
use crate::jinja::Context;
use crate::model::api_error::ApiErrorKind;
use crate::model::diagnostic::Diagnostic;
use crate::model::marks::Mark;
use crate::model::object::{Gvk, Object, ObjectId, take};
use crate::model::write::edit;
use crate::model::{managed_fields, marks};
use crate::project::{Project, ServedKind, Source};
use crate::reconcile::assess::{Blocker, Judge, Reason, Verdict};
use crate::reconcile::plan::Desired;
use crate::reconcile::render;

pub struct Pass<'a> {
    pub project: &'a Project,
    pub served: &'a ServedKind,
    pub world: World,
    base: OnceCell<Result<Context, Diagnostic>>,
    /// The settings of a child whose template is gone.
    plain: Source,
    /// Each template's result, with the secrets that went into it. All else that it reads is fixed for the pass.
    pub(super) renderings: RefCell<BTreeMap<String, (Value, Rc<Rendering>)>>,
    /// The conclusion, while its status is being written.
    pub(super) concluded: RefCell<Option<Report>>,
}

pub(super) enum Rendering {
    Objects(Vec<Value>),
    /// In a preview: some values are known only after apply. If none is given, so is the whole rendering.
    Partly(Option<Vec<Value>>),
    Failed(Diagnostic),
}

#[derive(Default)]
pub(super) struct Survey {
    pub blockers: Vec<Blocker>,
    /// The objects of each template that has rendered, in its order.
    pub rendered: BTreeMap<String, Vec<ObjectId>>,
    pub children: BTreeMap<ObjectId, Child>,
    /// `inputs` as templates see it.
    pub inputs: Value,
    /// `secrets` as templates see it.
    pub secrets: Value,
    /// The finalizer has come off, so the parent is no longer yop's to write to.
    pub released: bool,
    /// When a hook times out.
    pub wake_at: Option<jiff::Timestamp>,
}

impl Survey {
    /// Whether a template has rendered and each of its objects is as rendered.
    pub fn is_current(&self, template: &str) -> bool {
        self.rendered
            .get(template)
            .is_some_and(|ids| ids.iter().all(|id| matches!(self.children[id].state, State::Settled(_))))
    }
}

pub(super) struct Child {
    pub desired: Desired,
    pub state: State,
}

pub(super) enum State {
    /// The live object is as rendered.
    Settled(Verdict),
    Pending(Box<Action>),
    Asking(Query),
    /// It is not as rendered, and nothing can be done yet. The text reads on from its name.
    Held(String),
    Blocked(Blocker),
    /// The server does not know its kind.
    Unserved(Blocker),
}

impl State {
    pub fn is_ready(&self) -> bool {
        matches!(self, Self::Settled(Verdict::Ready))
    }

    /// What this state of the child `id` means for its parent.
    pub fn blocker(&self, id: &ObjectId) -> Option<Blocker> {
        let progressing = |why: &str| Blocker::waiting(Reason::Progressing, format!("{id} {why}"));
        Some(match self {
            Self::Settled(Verdict::Ready) => return None,
            Self::Settled(Verdict::Failed(why)) => Blocker::stalled(Reason::ChildFailed, format!("{id} {why}")),
            Self::Settled(Verdict::Waiting(why)) | Self::Held(why) => progressing(why),
            Self::Pending(_) | Self::Asking(_) => progressing("is not applied yet"),
            Self::Blocked(blocker) | Self::Unserved(blocker) => blocker.clone(),
        })
    }
}

impl<'a> Pass<'a> {
    pub fn new(project: &'a Project, served: &'a ServedKind, world: World) -> Self {
        let (renderings, concluded) = Default::default();
        Self { project, served, world, base: OnceCell::new(), plain: Source::default(), renderings, concluded }
    }

    /// The resource, `vars` and `let`.
    pub(super) fn base(&self) -> Result<&Context, Diagnostic> {
        self.base.get_or_init(|| render::base_context(self.served, &self.world.parent)).as_ref().map_err(Clone::clone)
    }

    pub(super) fn judge<'b>(&'b self, context: &'b Context) -> Judge<'b> {
        Judge { project: self.project, served: self.served, context }
    }

    pub(super) fn template(&self, name: &str) -> &Source {
        self.served.bundle.source(name).unwrap_or(&self.plain)
    }

    /// Whether a child is kept, or is asked to be and does not say so yet.
    pub(super) fn is_kept(&self, mark: &Mark) -> bool {
        let asked = self.template(&mark.template).keep.as_ref().zip(self.base().ok());
        mark.keep || asked.is_some_and(|(keep, base)| render::flag(self.served, keep, base) == Ok(Some(true)))
    }

    /// The kinds that the bundle names, and those that only the parent's status remembers.
    pub(super) fn child_kinds(&self) -> Vec<Gvk> {
        let mut kinds: Vec<Gvk> = Vec::new();
        for kind in self
            .served
            .bundle
            .kinds
            .iter()
            .cloned()
            .chain(self.world.records.values().map(|record| record.target().kind))
        {
            if !kinds.iter().any(|known| known.same(&kind)) {
                kinds.push(kind);
            }
        }
        kinds
    }

    /// Lists the children. A kind that may not be listed blocks only the resources that have children of it.
    pub(super) fn take_inventory(&self, survey: &mut Survey) -> Flow {
        let kinds = self.child_kinds();
        let unlisted = kinds.iter().filter(|kind| !self.world.listed.contains_key(&kind.qualified()));
        need(unlisted.map(|kind| Query::Children { kind: kind.clone(), fresh: false }).collect())?;
        for kind in &kinds {
            let Err(error) = &self.world.listed[&kind.qualified()] else { continue };
            let matters = match error.kind {
                ApiErrorKind::NotServed => false,
                ApiErrorKind::Forbidden => {
                    self.world.records.iter().any(|(id, record)| id.is_of(kind) && record.existed())
                }
                _ => true,
            };
            let mut blocker = error.blocker(&format!("list {}", kind.qualified()));
            if error.kind == ApiErrorKind::Forbidden && !self.served.bundle.kinds.contains(kind) {
                blocker.message = format!(
                    "cannot list {}: {error}; an earlier release made some, so give the operator that release's permissions until they are pruned",
                    kind.qualified()
                );
            }
            survey.blockers.extend(matters.then_some(blocker));
        }
        let recorded = self.world.records.iter().filter(|(_, record)| record.existed());
        let out_of_reach =
            recorded.filter_map(|(id, _)| Some(format!("{id} {}", self.world.may_use(&id.namespace).err()?)));
        survey.blockers.extend(out_of_reach.map(|message| Blocker::stalled(Reason::Forbidden, message)));
        Continue(())
    }

    /// Which fields yop owned after its last apply to a child.
    pub(super) fn fingerprint(&self, id: &ObjectId, template: &Source) -> Option<String> {
        match self.world.applied.get(id) {
            Some(applied) => Some(managed_fields::fingerprint(applied, &template.ignore)),
            None => self.world.records.get(id)?.fields.clone(),
        }
    }

    /// The run of an `update: once` child that has succeeded, by the newest evidence there is.
    pub(super) fn done(&self, id: &ObjectId, judge: Judge) -> Option<String> {
        let live = self.world.child(id).filter(|(_, mark)| mark.run.is_some());
        let seen = live.map(|(object, _)| object).into_iter().chain(self.world.departed.get(id));
        let mut succeeded = seen.filter_map(|object| {
            let Mark { run: Some(run), template, .. } = Mark::of(object, &self.world.parent)? else { return None };
            // A TTL removes a finished Job in the foreground, which also moves its generation on.
            let mut object = object.clone();
            let template = self.template(&template);
            take(&mut object, "/metadata", "deletionTimestamp");
            judge.has_succeeded(&object, template).then_some(run)
        });
        succeeded.next().or_else(|| self.world.records.get(id)?.done.clone())
    }

    /// The wanted children: vaults of their own first, and then template by template.
    pub(super) fn in_order<'b>(&'b self, survey: &'b Survey) -> impl Iterator<Item = &'b ObjectId> {
        let rendered =
            self.served.bundle.sources.iter().filter_map(|template| survey.rendered.get(&template.name)).flatten();
        let rest =
            survey.children.iter().filter(|(_, child)| !survey.rendered.contains_key(&child.desired.mark.template));
        rest.map(|(id, _)| id).chain(rendered)
    }

    /// The live objects of a template: in its own order if it has rendered, else by name.
    pub(super) fn objects_of(&self, name: &str, survey: &Survey) -> Vec<&Value> {
        match survey.rendered.get(name) {
            Some(ids) => ids.iter().filter_map(|id| self.world.child(id)).map(|(object, _)| object).collect(),
            None => self
                .world
                .children()
                .filter(|(_, _, mark)| mark.template == name)
                .map(|(_, object, _)| object)
                .collect(),
        }
    }

    /// Changes the parent's metadata. It is true once that is done; a failure is added to the survey.
    pub(super) fn edit_parent(
        &self,
        survey: &mut Survey,
        attempt: &str,
        change: impl FnOnce(&mut Value),
    ) -> Flow<bool> {
        let parent = &self.world.parent;
        let Some(write) = edit(parent, change) else { return Continue(true) };
        match self.world.pursue(Action::new(parent.target(), write, parent.resource_version())) {
            Progress::Do(action) => Break(Step::Act(vec![action])),
            Progress::Ask(query) => Break(Step::Need(vec![query])),
            Progress::Failed(error) => {
                survey.blockers.push(error.blocker(attempt));
                Continue(false)
            }
        }
    }

    pub(super) fn set_finalizer(&self, survey: &mut Survey, wanted: bool) -> Flow<bool> {
        if self.world.parent.has_finalizer(marks::FINALIZER) == wanted {
            return Continue(true);
        }
        let others = self.world.parent.list("/metadata/finalizers").iter().filter(|name| *name != marks::FINALIZER);
        let finalizers: Value = others.cloned().chain(wanted.then(|| marks::FINALIZER.into())).collect();
        let attempt = format!("{} the finalizer {}", if wanted { "add" } else { "remove" }, marks::FINALIZER);
        self.edit_parent(survey, &attempt, |parent| parent["metadata"]["finalizers"] = finalizers)
    }
}
