//! One object that should exist, with its policy, its retention and its mark.

use std::borrow::Cow;

use serde_json::Value;

use super::draft::{ChartPart, Draft};
use super::retention::Retention;
use super::{body, ignored, retention};
use crate::helm::{HOOK_ANNOTATION, Role};
use crate::model::api_error::ApiError;
use crate::model::identity::ObjectId;
use crate::model::json::map_at;
use crate::model::marks::{AfterRun, Mark, Order};
use crate::model::object::Object;
use crate::model::{helm_marks, marks};
use crate::project::{Policy, Prune, Source};
use crate::reconcile::observe::Observed;
use crate::reconcile::release::draws_key;
use crate::reconcile::setup::Setup;

pub struct DesiredObject<'a> {
    pub id: ObjectId,
    pub policy: Cow<'a, Policy>,
    pub chart: Option<ChartPart>,
    pub retention: Retention,
    pub mark: Mark,
    /// As its source gave it, in its namespace and without marks.
    pub rendered: Object,
    /// Why the server could not tell the scope of its kind, so that it cannot be applied.
    pub scope_error: Option<ApiError>,
    /// For an object of a served kind: how many resources are above it.
    nesting: Option<usize>,
}

impl<'a> DesiredObject<'a> {
    /// `bundle` and `secrets` are for its mark.
    pub fn new(draft: Draft<'a>, parent: &Object, bundle: Option<&str>, secrets: &[String]) -> Self {
        let keep = retention::is_to_be_kept(&draft);
        let until_teardown = retention::stays_until_teardown(&draft);
        let chart_hook = draft.chart_hook().map(|hook| {
            if hook.goes_after_success && draft.hook_run.is_some() { AfterRun::Goes } else { AfterRun::Stays }
        });
        let may_be_owned = draft.may_be_owned(parent);
        let run = draft.run(parent);
        let Draft { id, policy, chart, .. } = draft;
        let draws = chart.as_ref().filter(|part| part.may_hold_draws).map(|_| draws_key(draft.source));
        let is_hook = policy.hook.is_some();

        let order = match draft.depth {
            0 if id.is_foundation() => Order::Foundation,
            _ if draft.store.is_some() => Order::SecretStore,
            depth => Order::Wave(depth),
        };
        let (keys, dependents) = draft.store.map(|store| (store.keys, store.dependents)).unwrap_or_default();
        let mark = Mark {
            id: Mark::id_for(parent.qualified(), bundle, &id),
            bundle: bundle.map(str::to_owned),
            source: draft.source.to_owned(),
            order,
            hash: draft.hash,
            owned: may_be_owned && !keep && !is_hook,
            until_teardown,
            until_ready: policy.prune == Some(Prune::WhenReady) && !is_hook,
            keep,
            hook: is_hook,
            chart_hook,
            run,
            // A Namespace is made before the secrets, which may have to be stored in it.
            secrets: if id.is_foundation() { Vec::new() } else { secrets.iter().cloned().chain(draws).collect() },
            keys,
            dependents,
        };
        Self {
            id,
            policy,
            chart,
            retention: Retention::of(&mark),
            mark,
            rendered: draft.object,
            scope_error: draft.scope_error,
            nesting: draft.nesting,
        }
    }

    pub fn role(&self) -> Option<&Role> {
        self.chart.as_ref().map(|part| &part.role)
    }

    /// Whether it is a secret store, and `live` does not have all of its generated values.
    pub fn lacks_values(&self, live: &Object) -> bool {
        self.mark.keys.iter().any(|key| self.rendered["data"][key] != live["data"][key])
    }

    /// Whether Helm would take over this live object, where a chart serves the kind as it would in the Helm operator.
    pub fn is_helms_own(&self, live: &Object) -> bool {
        self.chart.as_ref().filter(|part| part.ownership.sole_chart.is_some()).is_some_and(|part| match part.role {
            Role::Hook(_) => live.annotation(HOOK_ANNOTATION).is_some(),
            Role::Ordinary | Role::Definition => part.ownership.holds(live),
        })
    }

    /// The object as it is sent to be created.
    pub fn marked(&self, parent: &Object) -> Object {
        let mut object = self.rendered.clone();
        if let Some(ChartPart { role, ownership, .. }) = &self.chart {
            if *role == Role::Ordinary {
                ownership.write(&mut object);
            }
            ownership.write_for_operator(&mut object, parent, self.mark.owned);
        }
        self.mark.write(&mut object, parent);
        // A child with a mark is one deep, which needs no saying.
        if let Some(nesting) = self.nesting.filter(|nesting| *nesting > 1) {
            object["metadata"]["annotations"][marks::DEPTH] = nesting.to_string().into();
        }
        body::drop_placeholders(&mut object);
        object
    }

    /// What an apply makes yop the owner of, for good.
    pub fn owned_part(&self, parent: &Object) -> Value {
        ignored::left_out(self.marked(parent).value(), &self.policy.ignore)
    }

    /// The object as it is sent to update `live`, whose values it takes at the ignored paths.
    pub fn marked_over(&self, live: &Object, parent: &Object) -> Object {
        let mut marked = self.marked(parent);
        body::align_service_account(&mut marked, live);
        if self.policy.ignore.is_empty() {
            return marked;
        }
        let mut object = ignored::as_live(marked.value(), live.value(), &self.policy.ignore);
        // An ignored path may have covered the marks.
        for section in ["labels", "annotations"] {
            let entries = marked["metadata"][section].as_object().into_iter().flatten();
            let marks = entries.filter(|(key, _)| key.starts_with(marks::PREFIX));
            map_at(&mut object, &["metadata", section]).extend(marks.map(|(key, value)| (key.clone(), value.clone())));
        }
        object.into()
    }
}

/// The mark that makes an object of Helm's release a child, until it is applied or pruned. It gives no object an owner
/// that has none, since `keep` may yet turn out to be true.
pub fn takeover_mark(setup: Setup, observed: &Observed, source: &Source, live: &Object) -> Mark {
    let policy = observed.policies(setup).written(&source.name, &live.id()).unwrap_or(Cow::Borrowed(&source.policy));
    let keep = helm_marks::asks_to_be_kept(live).then_some(true);
    let draft = Draft { depth: source.depth, keep, ..Draft::new(live.clone(), &source.name, policy) };
    let mark = DesiredObject::new(draft, observed.parent, setup.served.bundle_name.as_deref(), &[]).mark;
    let owned = mark.owned && !marks::owner_uids(live, observed.parent).is_empty();
    Mark { hash: String::new(), run: None, owned, ..mark }
}

#[cfg(test)]
mod tests {

    use serde_json::json;

    use super::*;
    use crate::model::hash::digest;
    use crate::model::identity::Gvk;
    use crate::model::path::Path;
    use crate::project::{Hook, Update};
    use crate::reconcile::desire::draft::StoreContents;

    /// If this changes, children that a release made are misread, and finished Jobs run again.
    #[test]
    fn every_part_of_a_mark_is_stored_as_released() {
        let parent = Object::from(
            json!({"apiVersion": "t.example.com/v1", "kind": "App", "metadata": {"namespace": "n", "name": "a", "uid": "u"}}),
        );
        let secret =
            Object::from(json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"namespace": "n", "name": "s"}}));
        let once = Policy { update: Update::Once, ..Policy::default() };
        let hook =
            Policy { hook: Some(Hook { timeout: Default::default(), on_failure: Default::default() }), ..once.clone() };
        let draft = |policy| Draft::new(secret.clone(), "t", Cow::Borrowed(policy));
        let dependents = [Gvk::new("v1", "PersistentVolumeClaim").group_kind()].into();
        let everything = Draft {
            keep: Some(true),
            once_key: Some(digest(json!({"v": 1}).to_string())),
            store: Some(StoreContents { keys: vec!["key".into()], dependents, is_unowned: false }),
            ..draft(&once)
        };
        let stored = [(everything, vec!["password".into()]), (draft(&once), Vec::new()), (draft(&hook), Vec::new())]
            .map(|(draft, secrets)| {
                let desired = DesiredObject::new(draft, &parent, None, &secrets);
                let object = desired.marked(&parent);
                assert_eq!(Mark::of(&object, &parent), Some(desired.mark));
                object.annotation(marks::CHILD).unwrap().to_owned()
            });
        insta::assert_snapshot!(stored.join("\n"));
        let of_a_bundle = DesiredObject::new(draft(&once), &parent, Some("b"), &[]).marked(&parent);
        insta::assert_snapshot!("the_mark_for_a_parent_of_anothers_kind", format!("{:#}", of_a_bundle["metadata"]));
    }

    #[test]
    fn ignored_paths_take_the_live_value_and_do_not_change_the_hash() {
        let ignore =
            ["$.spec.replicas", "$.spec.containers[?@.name=='web'].image"].map(|text| Path::parse(text).unwrap());
        let policy = Policy { ignore: ignore.to_vec(), ..Policy::default() };
        let parent = Object::from(json!({}));
        let rendered = |n: u32| json!({"spec": {"replicas": n, "containers": [{"name": "web", "image": n}]}});
        let [first, second] = [1, 2].map(|n| {
            DesiredObject::new(Draft::new(rendered(n).into(), "t", Cow::Borrowed(&policy)), &parent, None, &[])
        });
        assert_eq!(first.mark.hash, second.mark.hash);
        let live = json!({"spec": {"replicas": 9, "containers": [{"name": "injected", "image": "i"}, {"name": "web", "image": "new"}]}});
        assert_eq!(
            second.marked_over(&live.into(), &parent)["spec"],
            json!({"replicas": 9, "containers": [{"name": "web", "image": "new"}]})
        );
    }
}
