//! Generated secrets, and the Secrets that hold them, here called vaults.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::inputs::{Lack, refuse, text, unreadable};
use super::pass::{Pass, Survey};
use super::world::{Lookup, Pick, Query};
use super::{Flow, need};
use crate::jinja::Context;
use crate::model::marks;
use crate::model::marks::Mark;
use crate::model::object::{Gvk, Object, ObjectId, check_name, map_at};
use crate::project::GeneratedSecret;
use crate::reconcile::assess::{Blocker, Reason};
use crate::reconcile::{plan, render};

/// The template name of a vault that no template renders. No real template's name starts with `_`.
pub const TEMPLATE: &str = "_secrets";

#[derive(Default)]
pub(super) struct Vault {
    /// Key to base64.
    pub data: BTreeMap<String, String>,
    /// It holds a value that was made in this pass and is not stored yet.
    pub unsaved: bool,
    /// It exists and is somebody else's, so it is only read.
    pub foreign: bool,
    /// bundle.yaml asks for it to be kept, whatever its dependents are.
    pub keep: bool,
    pub dependents: BTreeSet<String>,
}

pub(super) type Vaults = BTreeMap<ObjectId, Vault>;

impl Vault {
    pub fn outlives_parent(&self) -> bool {
        self.keep || !self.dependents.is_empty()
    }

    /// Puts the values into a Secret. They win over a template's, so that what is stored never changes.
    pub fn fill(&self, secret: &mut Value) {
        map_at(secret, &["data"]).extend(self.data.iter().map(|(key, value)| (key.clone(), value.as_str().into())));
    }
}

/// Fills `survey.secrets`, and returns the vaults and what is wrong with the secrets that it left out.
pub(super) fn gather(pass: &Pass, context: &Context, survey: &mut Survey) -> Flow<(Vaults, Vec<Blocker>)> {
    let mut vaults = Vaults::new();
    let mut queries = Vec::new();
    let mut blockers = Vec::new();
    survey.secrets = json!({});
    for secret in &pass.served.bundle.secrets {
        match read(pass, context, secret, &mut vaults) {
            Ok(value) => survey.secrets[&secret.name] = value.into(),
            Err(Lack::Ask(query)) => queries.push(query),
            Err(Lack::Blocked(blocker)) => blockers.push(blocker),
        }
    }
    for (id, vault) in &mut vaults {
        // After a rollback, a later release must still find the values that it made.
        for (key, value) in pass
            .world
            .child(id)
            .iter()
            .flat_map(|(object, mark)| mark.keys.iter().map(|key| (key, &object["data"][key])))
        {
            if let Some(encoded) = value.as_str() {
                vault.data.entry(key.clone()).or_insert_with(|| encoded.to_owned());
            }
        }
        vault.dependents = dependents(pass);
    }
    need(queries).map_continue(|()| (vaults, blockers))
}

/// The kinds of what outlives the parent, and so needs its secrets to. One that is not listed stays as a vault has it.
pub(super) fn dependents(pass: &Pass) -> BTreeSet<String> {
    let remembered = pass.world.children().flat_map(|(_, _, mark)| &mark.dependents);
    let children = pass.world.children().filter(|(_, _, mark)| !mark.is_vault() && !mark.hook);
    let live = children.flat_map(|(_, object, mark)| outliving(object, pass.is_kept(mark)));
    remembered.filter(|kind| !pass.world.has_listed(kind)).cloned().chain(live).collect()
}

/// Adds the dependents among the children that are wanted. It is true if any of them is new.
pub(super) fn add_wanted_dependents(vaults: &mut Vaults, survey: &Survey) -> bool {
    let children = || survey.children.values().map(|child| &child.desired).filter(|child| !child.mark.is_vault());
    vaults.values_mut().fold(false, |changed, vault| {
        let before = vault.dependents.len();
        vault.dependents.extend(children().flat_map(|child| outliving(&child.object, child.mark.keep)));
        changed || vault.dependents.len() > before
    })
}

/// Claims that a child makes from a template outlive even that child. They go by a name that is never listed.
fn outliving(child: &Value, is_kept: bool) -> impl Iterator<Item = String> {
    let makes_claims = !child.list("/spec/volumeClaimTemplates").is_empty();
    is_kept.then(|| child.kind().qualified()).into_iter().chain(makes_claims.then(|| "volumeClaimTemplates".into()))
}

fn locate(pass: &Pass, context: &Context, secret: &GeneratedSecret) -> Result<ObjectId, Lack> {
    let parent = &pass.world.parent;
    let name = text(pass, context, secret.secret_name.as_ref())?;
    let name = name.unwrap_or_else(|| format!("{}-{}-secrets", parent.name(), parent.field("kind").to_lowercase()));
    let asked = text(pass, context, secret.namespace.as_ref())?.unwrap_or_default();
    let namespace = plan::place(pass.served, parent, &asked, true, false)
        .and_then(|namespace| pass.world.may_use(&namespace).map(|()| namespace))
        .map_err(|why| format!("its Secret {why}"));
    let id = check_name(&name).and(namespace).map(|namespace| ObjectId::new(&Gvk::secret(), &namespace, &name));
    Ok(id.map_err(|message| refuse(pass, "secrets", &secret.name, &message))?)
}

/// The vault as it is: the parent's own from the cache, or else whatever has its name, which is then watched.
fn stored<'a>(pass: &'a Pass, id: &ObjectId) -> Result<Option<&'a Value>, Lack> {
    if let Some(live) = pass.world.live.get(id) {
        return Ok(Some(&live.object));
    }
    let lookup = Lookup { kind: Gvk::secret(), namespace: id.namespace.clone(), pick: Pick::Name(id.name.clone()) };
    let found = pass.world.inputs.get(&lookup).ok_or(Lack::Ask(Query::Input(lookup)))?;
    Ok(found.as_ref().map_err(|error| unreadable(error.blocker(&format!("read {id}"))))?.first())
}

fn read(pass: &Pass, context: &Context, secret: &GeneratedSecret, vaults: &mut Vaults) -> Result<String, Lack> {
    let id = locate(pass, context, secret)?;
    let world = &pass.world;
    let GeneratedSecret { name, key, length, .. } = secret;
    let stored = stored(pass, &id)?;
    let existing = stored.and_then(|object| object["data"][key].as_str()).filter(|encoded| !encoded.is_empty());
    let stalled = |message: String| Lack::Blocked(Blocker::stalled(Reason::WaitingForInput, message));
    let value = match existing {
        Some(encoded) => {
            let text = BASE64_STANDARD.decode(encoded).ok().and_then(|bytes| String::from_utf8(bytes).ok());
            text.ok_or_else(|| stalled(format!("the key {key} of {id} is not text; replace it")))?
        }
        None if world.parent.is_terminating() || world.children().any(|(_, _, mark)| mark.secrets.contains(name)) => {
            let command = match stored {
                Some(_) => format!(r#"patch secret {} -p '{{"stringData":{{"{key}":"…"}}}}'"#, id.name),
                None => format!(
                    "create secret generic {0} --from-literal={key}=… && kubectl -n {1} annotate secret {0} {2}={3}",
                    id.name,
                    id.namespace,
                    marks::PARENT,
                    world.parent.id().qualified()
                ),
            };
            return Err(stalled(format!(
                "the key {key} of {id} is lost, and yop will not make a new value for existing data; restore the Secret, or supply the value with `kubectl -n {} {command}`",
                id.namespace
            )));
        }
        None => {
            let made = world
                .random
                .get(name)
                .ok_or_else(|| Lack::Ask(Query::Random { name: name.clone(), length: *length }))?;
            made.clone().map_err(|error| Lack::Blocked(error.blocker(&format!("generate secrets.{name}"))))?
        }
    };
    let keep = secret.keep.as_ref().map(|keep| render::flag(pass.served, keep, context)).transpose()?.flatten();
    let vault = vaults.entry(id).or_default();
    vault.data.insert(key.clone(), BASE64_STANDARD.encode(&value));
    vault.unsaved |= existing.is_none();
    vault.foreign = stored.is_some_and(|object| {
        Mark::of(object, &world.parent).is_none() && !marks::is_handed_over(object, &world.parent)
    });
    vault.keep |= keep == Some(true);
    Ok(value)
}
