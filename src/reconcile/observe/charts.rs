//! Reads what is remembered for each chart, and the release that Helm may have left.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::lack::Lack;
use super::secrets::Secrets;
use super::{remembered, stores};
use crate::helm::{Capabilities, HookEvent};
use crate::jinja::Context;
use crate::model::helm_marks::Ownership;
use crate::model::identity::Gvk;
use crate::model::json::JsonExt;
use crate::model::marks;
use crate::model::object::Object;
use crate::model::selector::Selector;
use crate::project::{ChartSource, Source};
use crate::reconcile::answers::Answers;
use crate::reconcile::backend::{Lookup, Pick};
use crate::reconcile::blocker::{Blocker, Reason};
use crate::reconcile::query::{Needs, Query};
use crate::reconcile::release::{Deployed, ReleaseRecord, Remembered, draws_key, record_key};
use crate::reconcile::render::{is_switched_on, ownership};
use crate::reconcile::setup::Setup;

#[derive(Default)]
pub struct Charts<'a> {
    /// By the source's name, as are the takeovers.
    pub remembered: BTreeMap<String, Remembered>,
    pub takeovers: BTreeMap<String, Takeover<'a>>,
    pub capabilities: Option<&'a Arc<Capabilities>>,
    /// Why something of the above is not to be had.
    pub missing: Vec<Blocker>,
}

/// A release of Helm's that is this resource's to take over.
pub struct Takeover<'a> {
    pub ownership: Ownership,
    pub deployed: &'a Deployed,
}

impl<'a> Charts<'a> {
    /// Reads each chart's part of the secret store.
    pub fn read(setup: Setup, answers: &'a Answers) -> Result<Self, Needs> {
        let mut charts = Self::default();
        charts.read_each(setup, |charts, source, chart| {
            charts.remembered.insert(source.name.clone(), remembered::read(setup, answers, source, chart)?);
            Ok(())
        })?;
        Ok(charts)
    }

    /// `context` is what the names of releases see.
    pub fn read_takeovers(&mut self, setup: Setup, answers: &'a Answers, context: &Context) -> Result<(), Needs> {
        self.read_each(setup, |charts, source, chart| {
            charts
                .takeovers
                .extend(takeover(setup, answers, source, chart, context)?.map(|one| (source.name.clone(), one)));
            Ok(())
        })
    }

    pub fn read_capabilities(&mut self, setup: Setup, answers: &'a Answers) -> Result<(), Needs> {
        match &answers.capabilities {
            _ if self.remembered.is_empty() && !setup.bundle().reads_cluster => {}
            None => return Err(Needs(vec![Query::Capabilities])),
            Some(Ok(capabilities)) => self.capabilities = Some(capabilities),
            Some(Err(error)) => self.missing.push(Blocker::request_failed("ask what the cluster serves", error)),
        }
        Ok(())
    }

    fn read_each(
        &mut self,
        setup: Setup,
        mut read: impl FnMut(&mut Self, &Source, &ChartSource) -> Result<(), Lack>,
    ) -> Result<(), Needs> {
        let mut queries = Vec::new();
        for source in &setup.bundle().sources {
            match source.chart().map(|chart| read(self, source, chart)) {
                None | Some(Ok(())) => {}
                Some(Err(Lack::Ask(query))) => queries.push(query),
                Some(Err(Lack::Blocked(blocker))) => self.missing.push(blocker),
            }
        }
        Needs::check(queries)
    }

    /// Adds what is stored for the charts to the stores, so that it stays there while they do not render.
    pub fn keep_stored(&self, answers: &Answers, secrets: &mut Secrets) {
        for (source, remembered) in &self.remembered {
            let Ok(Some(live)) = stores::known_store(answers, &remembered.store) else { continue };
            for key in [draws_key(source), record_key(source)] {
                if let Some(encoded) = live["data"][&key].as_str() {
                    secrets.store(answers, &remembered.store, Some(live)).data.insert(key, encoded.to_owned());
                }
            }
        }
    }

    /// The charts that had delete hooks when they were last installed or upgraded.
    pub fn with_delete_hooks(&self) -> impl Iterator<Item = &String> {
        let has_any = |(source, remembered): &(&String, &Remembered)| {
            let deployed = self.takeovers.get(*source).and_then(|one| one.deployed.current());
            remembered.record.as_ref().is_some_and(ReleaseRecord::owes_delete_hooks)
                || deployed.is_some_and(|one| one.has_delete_hooks)
        };
        self.remembered.iter().filter(has_any).map(|(source, _)| source)
    }

    /// The event whose hooks a deletion of the resource must run next.
    pub fn due_at_deletion(&self, parent: &Object) -> Option<HookEvent> {
        self.with_delete_hooks().next().filter(|_| parent.is_terminating())?;
        let is_last_done =
            |event: HookEvent| parent.annotation(marks::CHART_HOOKS_DONE) == Some(&hooks_done(event, parent));
        match (is_last_done(HookEvent::PreDelete), is_last_done(HookEvent::PostDelete)) {
            (_, true) => None,
            (true, _) => Some(HookEvent::PostDelete),
            _ => Some(HookEvent::PreDelete),
        }
    }
}

/// The value of [`marks::CHART_HOOKS_DONE`] once the hooks of this event are over.
pub fn hooks_done(event: HookEvent, parent: &Object) -> String {
    format!("{} {}", event.name(), parent.uid())
}

/// A release is looked for until yop has applied something of the chart. The Helm operator drops yop's records from
/// the status, so after a time with that operator it is looked for again.
fn takeover<'a>(
    setup: Setup,
    answers: &'a Answers,
    source: &Source,
    chart: &ChartSource,
    context: &Context,
) -> Result<Option<Takeover<'a>>, Lack> {
    let parent = &answers.parent;
    if answers.ledger.entries().any(|(_, entry)| entry.source == source.name && entry.fingerprint.is_some()) {
        return Ok(None);
    }
    // If this fails, so does the rendering, which says why.
    let Ok(ownership) = ownership(setup.bundle(), chart, parent, context) else { return Ok(None) };
    let selector = Selector::of_labels([("owner", "helm"), ("name", &ownership.name)]);
    if selector.check().is_err() || !answers.inventory.is_fully_listed(&Gvk::secret().group_kind()) {
        return Ok(None);
    }
    let lookup =
        Lookup { kind: Gvk::secret(), namespace: Some(ownership.namespace.clone()), pick: Pick::Selector(selector) };
    let deployed = match answers.deployed.get(&lookup) {
        None => return Err(Lack::Ask(Query::Deployed(Box::new(lookup)))),
        Some(Err(error)) => return Err(Lack::unreadable("look for a release of Helm's", error)),
        Some(Ok(deployed)) => deployed,
    };
    let is_ours = deployed.secrets.iter().any(|secret| marks::owner_uids(secret, parent).contains(&parent.uid()));
    // The release of an earlier resource of this name is on its way out.
    let is_stale = !is_ours && deployed.secrets.iter().any(|secret| marks::is_of_predecessor(secret, parent));
    // A chart that is switched off would prune all that it takes over.
    let is_on = || is_switched_on(setup.bundle(), chart.when.as_ref(), context).unwrap_or(false);
    let may_adopt = (chart.is_sole() || source.policy.adopt) && is_on();
    if deployed.secrets.is_empty() || is_stale || !(is_ours || may_adopt) {
        return Ok(None);
    }
    match obstacle(deployed, chart, is_ours) {
        // It is not this resource's, so there is nothing in it to remove.
        Some(_) if parent.is_terminating() && !is_ours => Ok(None),
        Some(why) => {
            let message = format!("Helm has a release called {} that {why}", ownership.name);
            Err(Lack::Blocked(Blocker::stalled(Reason::OwnershipConflict, message)))
        }
        None => Ok(Some(Takeover { ownership, deployed })),
    }
}

/// Why a release cannot be taken over, with the way out.
fn obstacle(deployed: &Deployed, chart: &ChartSource, is_ours: bool) -> Option<String> {
    let mut owners = deployed.secrets.iter().flat_map(|secret| secret.list("/metadata/ownerReferences"));
    if let Some(owner) = owners.next().filter(|_| !is_ours) {
        return Some(format!(
            "belongs to {}/{}; give this resource another name",
            owner.field("kind"),
            owner.field("name")
        ));
    }
    if let Some(secret) = &deployed.damaged {
        return Some(format!("cannot be read from {secret}; restore that, or delete it to go on without it"));
    }
    let other = deployed.revisions.iter().find(|one| one.chart_name != chart.chart.name() && !is_ours)?;
    Some(format!("is of the chart {}; give this resource another name, or uninstall that release", other.chart_name))
}
