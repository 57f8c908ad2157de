//! Goes through templates in order: renders each whose `after` is ready, and decides about its objects.

mod child;
mod gates;

use std::ops::ControlFlow::{Break, Continue};
use std::rc::Rc;

use serde_json::{Value, json};

use super::pass::{Child, Pass, Rendering, State, Survey};
use super::vault::{Vault, Vaults};
use super::{Flow, Step, need, vault};
use crate::jinja::Context;
use crate::model::diagnostic::Diagnostic;
use crate::model::object::{Object, ObjectId};
use crate::model::{limits, marks};
use crate::project::{Source, Update};
use crate::reconcile::assess::{Blocker, Reason};
use crate::reconcile::plan::{Desired, Retention};
use crate::reconcile::render;

pub(super) struct Sweep<'a> {
    pub pass: &'a Pass<'a>,
    /// The base context with `inputs` and `secrets`.
    context: Context,
    vaults: &'a Vaults,
}

impl<'a> Sweep<'a> {
    pub fn new(pass: &'a Pass<'a>, base: &Context, survey: &Survey, vaults: &'a Vaults) -> Self {
        Self { pass, context: base.with(&json!({"inputs": survey.inputs, "secrets": survey.secrets})), vaults }
    }

    /// Whether a template has rendered and all of its objects are ready.
    fn is_ready(survey: &Survey, name: &str) -> bool {
        survey.rendered.get(name).is_some_and(|ids| ids.iter().all(|id| survey.children[id].state.is_ready()))
    }

    /// Whether nothing remains to be asked or written for a template's objects.
    fn is_quiet(survey: &Survey, name: &str) -> bool {
        let ids = survey.rendered.get(name).into_iter().flatten();
        !ids.map(|id| &survey.children[id].state).any(|state| matches!(state, State::Pending(_) | State::Asking(_)))
    }

    /// Goes through the vaults and the templates that are not hooks, and returns their failures.
    pub fn all(&self, survey: &mut Survey) -> Vec<Blocker> {
        let mut failures = Vec::new();
        let mut reached = Vec::new();
        for template in self.pass.served.bundle.sources.iter().filter(|template| template.hook.is_none()) {
            let is_passed = |name: &String| match self.pass.world.preview {
                true => reached.contains(&name) && Self::is_quiet(survey, name),
                false => Self::is_ready(survey, name),
            };
            if template.after.iter().all(is_passed) {
                failures.extend(self.template(template, survey).err());
                reached.push(&template.name);
            }
        }
        failures.extend(self.vaults(survey).err().map(Into::into));
        failures
    }

    /// Renders a template and adds its objects to the survey. An error leaves it out of `survey.rendered`.
    pub fn template(&self, template: &Source, survey: &mut Survey) -> Result<(), Blocker> {
        let rendering = self.render(template, survey);
        let objects = match &*rendering {
            Rendering::Objects(objects) | Rendering::Partly(Some(objects)) => objects,
            Rendering::Partly(None) => return Ok(()),
            Rendering::Failed(problem) => return Err(problem.clone().into()),
        };
        if survey.children.len() + objects.len() > limits::CHILDREN {
            let message = format!("the resource would have more than {} children", limits::CHILDREN);
            return Err(render::blame(self.pass.served, template, &Value::Null, message)
                .help("split it into several resources")
                .into());
        }
        let keep = template
            .keep
            .as_ref()
            .map(|keep| render::flag(self.pass.served, keep, &self.context))
            .transpose()?
            .flatten();
        let once_key = template
            .once_key
            .as_ref()
            .map(|key| render::evaluate(self.pass.served, key, &self.context))
            .transpose()?
            .flatten();
        let mut placed = Vec::new();
        for object in objects {
            let (object, obstacle) = self.place(object.clone(), template)?;
            placed.push((self.desire(object, template, keep, once_key.clone(), survey), obstacle));
        }
        let ids: Vec<ObjectId> = placed.iter().map(|(desired, _)| desired.id.clone()).collect();
        let earlier_run = template.update == Update::Once && self.has_earlier_run(template, &ids);
        for (desired, obstacle) in placed {
            if let Some(other) = survey.children.get(&desired.id) {
                let message =
                    format!("{} is rendered twice, first by the template {}", desired.id, other.desired.mark.template);
                return Err(render::blame(self.pass.served, template, &desired.object, message)
                    .help("give each object its own name")
                    .into());
            }
            let state = obstacle.map_or_else(|| self.state(&desired, template, earlier_run), Ok)?;
            survey.children.insert(desired.id.clone(), Child { desired, state });
        }
        survey.rendered.insert(template.name.clone(), ids);
        Ok(())
    }

    /// Adds the vaults that no template has rendered.
    fn vaults(&self, survey: &mut Survey) -> Result<(), Diagnostic> {
        let template = Source { name: vault::TEMPLATE.into(), ..Source::default() };
        for (id, vault) in self.vaults {
            // One that a waiting template rendered stays as it is, lest it lose that template's keys.
            let waits =
                |name: &str| self.pass.served.bundle.source(name).is_some() && !survey.rendered.contains_key(name);
            let waiting = self.pass.world.child(id).filter(|(_, mark)| waits(&mark.template));
            if survey.children.contains_key(id) || ((vault.foreign || waiting.is_some()) && !vault.unsaved) {
                continue;
            }
            let live = waiting.map(|(live, _)| marks::unmarked(live)).unwrap_or_default();
            let mut secret = json!({"apiVersion": "v1", "kind": "Secret", "type": live["type"], "data": live["data"], "metadata": {
                "namespace": id.namespace, "name": id.name, "labels": live["metadata"]["labels"], "annotations": live["metadata"]["annotations"],
            }});
            render::drop_nulls(&mut secret);
            let template = waiting.map_or(&template, |(_, mark)| self.pass.template(&mark.template));
            let keep = waiting.map(|(_, mark)| mark.keep);
            let desired = self.desire(secret, template, keep, None, survey);
            let state = self.state(&desired, template, false)?;
            survey.children.insert(id.clone(), Child { desired, state });
        }
        Ok(())
    }

    fn desire(
        &self,
        mut object: Value,
        template: &Source,
        mut keep: Option<bool>,
        once_key: Option<Value>,
        survey: &Survey,
    ) -> Desired {
        let vault = self.vaults.get(&object.id()).filter(|_| template.hook.is_none());
        if let Some(vault) = vault {
            vault.fill(&mut object);
        }
        // Deleting a Namespace would take the kept children in it along.
        let shelters = || self.pass.world.children().any(|(id, _, mark)| mark.keep && id.namespace == object.name());
        if vault.is_some_and(Vault::outlives_parent) || (object.is_namespace() && shelters()) {
            keep = Some(true);
        }
        let secrets = survey.secrets.as_object().into_iter().flat_map(|secrets| secrets.keys().cloned()).collect();
        Desired::new(
            object,
            &self.pass.world.parent,
            template,
            Retention {
                keep,
                once_key,
                secrets,
                vault: vault.map(|vault| (vault.data.keys().cloned().collect(), vault.dependents.clone())),
            },
        )
    }

    fn render(&self, template: &Source, survey: &Survey) -> Rc<Rendering> {
        let pass = self.pass;
        if let Some((_, known)) =
            pass.renderings.borrow().get(&template.name).filter(|(secrets, _)| *secrets == survey.secrets)
        {
            return known.clone();
        }
        let is_visible =
            |other: &&Source| template.after.contains(&other.name) || (template.hook.is_some() && other.hook.is_none());
        let visible: Vec<_> = pass
            .served
            .bundle
            .sources
            .iter()
            .filter(is_visible)
            .map(|other| (other.name.as_str(), pass.objects_of(&other.name, survey)))
            .collect();
        let unsettled = visible.iter().any(|(name, objects)| {
            !Self::is_ready(survey, name) || objects.iter().any(|object| pass.world.applied.contains_key(&object.id()))
        });
        let children = render::child_variables(
            visible.into_iter().map(|(name, objects)| (name, objects.into_iter().cloned().collect())),
        );
        let rendering = Rc::new(match render::objects(pass.served, template, &self.context.with(&children)) {
            Ok(objects) => Rendering::Objects(objects),
            Err(failure) if failure.undefined && pass.world.preview && unsettled => {
                match render::objects(pass.served, template, &self.context.with_partial(&children)) {
                    Err(failure) if failure.undefined => Rendering::Failed(failure.problem),
                    result => Rendering::Partly(result.ok()),
                }
            }
            Err(failure) => Rendering::Failed(failure.problem),
        });
        pass.renderings.borrow_mut().insert(template.name.clone(), (survey.secrets.clone(), rendering.clone()));
        rendering
    }

    /// Asks what must be known before each child has its state.
    pub fn ask(survey: &Survey) -> Flow {
        let states = || survey.children.values().map(|child| &child.state);
        need(
            states()
                .filter_map(|state| if let State::Asking(query) = state { Some(query.clone()) } else { None })
                .collect(),
        )
    }

    /// Makes the writes that need not wait for another.
    pub fn advance(survey: &mut Survey, vaults: &Vaults) -> Flow {
        gates::hold_back(survey, vaults);
        if !survey.children.values().any(|child| matches!(child.state, State::Pending(_))) {
            return Continue(());
        }
        // The step ends here, and its survey with it.
        let states = std::mem::take(&mut survey.children).into_values().map(|child| child.state);
        Break(Step::Act(
            states.filter_map(|state| if let State::Pending(action) = state { Some(*action) } else { None }).collect(),
        ))
    }

    /// Leaves every write undone, for this reason.
    pub fn halt(survey: &mut Survey, why: &str) {
        for child in survey.children.values_mut().filter(|child| matches!(child.state, State::Pending(_))) {
            child.state = State::Held(why.to_owned());
        }
    }
}

/// A problem in a bundle that is a matter of permission.
fn forbidden(problem: Diagnostic) -> Blocker {
    Blocker { reason: Reason::Forbidden, ..problem.into() }
}
