//! Generated secrets, and the Secrets that hold them, here called vaults.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::inputs::{Lack, refuse, text, unreadable};
use super::pass::{Pass, Survey};
use super::{Flow, Lookup, Pick, Query, need};
use crate::assess::{Blocker, Reason};
use crate::load::GeneratedSecret;
use crate::object::{Id, Kind, Object, check_name, map_at};
use crate::template::Context;
use crate::{plan, render};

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
    pub keep: bool,
    pub volumes: bool,
}

pub(super) type Vaults = BTreeMap<Id, Vault>;

impl Vault {
    /// Puts the values into a Secret. They win over a template's, so that what is stored never changes.
    pub fn fill(&self, secret: &mut Value) {
        map_at(secret, &["data"]).extend(self.data.iter().map(|(key, value)| (key.clone(), value.as_str().into())));
    }
}

/// Fills `survey.secrets`, and returns the vaults and what is wrong with the secrets that it left out.
pub(super) fn gather(pass: &Pass, context: &Context, survey: &mut Survey) -> Flow<(Vaults, Vec<Blocker>)> {
    let (mut vaults, mut queries, mut blockers) = (Vaults::new(), Vec::new(), Vec::new());
    survey.secrets = json!({});
    for secret in &pass.watch.bundle.secrets {
        match read(pass, context, secret, &mut vaults) {
            Ok(value) => survey.secrets[&secret.name] = value.into(),
            Err(Lack::Ask(query)) => queries.push(query),
            Err(Lack::Blocked(blocker)) => blockers.push(blocker),
        }
    }
    let others = || pass.world.children().filter(|(id, ..)| !vaults.contains_key(id));
    let kept = !vaults.is_empty() && others().any(|(_, _, mark)| pass.is_kept(mark));
    // Claims made from a template outlive even the child that made them, so this is never taken back.
    let volumes =
        !vaults.is_empty() && pass.world.children().any(|(_, object, mark)| mark.volumes || has_volumes(object));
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
        (vault.keep, vault.volumes) = (vault.keep || kept || volumes, volumes);
    }
    need(queries).map_continue(|()| (vaults, blockers))
}

/// Makes the vaults outlive the parent if a child that is wanted will. It is true if that changes any of them.
pub(super) fn keep_for_children(vaults: &mut Vaults, survey: &Survey) -> bool {
    let wanted =
        || survey.children.values().map(|child| &child.desired).filter(|child| !vaults.contains_key(&child.id));
    let volumes = !vaults.is_empty() && wanted().any(|child| has_volumes(&child.object));
    let keep = volumes || (!vaults.is_empty() && wanted().any(|child| child.mark.keep));
    let changes = vaults.values().any(|vault| (keep && !vault.keep) || (volumes && !vault.volumes));
    vaults.values_mut().for_each(|vault| (vault.keep, vault.volumes) = (vault.keep || keep, vault.volumes || volumes));
    changes
}

fn has_volumes(object: &Value) -> bool {
    !object.list("/spec/volumeClaimTemplates").is_empty()
}

fn locate(pass: &Pass, context: &Context, secret: &GeneratedSecret) -> Result<Id, Lack> {
    let parent = &pass.world.parent;
    let name = text(pass, context, secret.secret_name.as_ref())?;
    let name = name.unwrap_or_else(|| format!("{}-{}-secrets", parent.name(), parent.field("kind").to_lowercase()));
    let asked = text(pass, context, secret.namespace.as_ref())?.unwrap_or_default();
    let namespace = plan::place(pass.watch, parent, &asked, true, false)
        .and_then(|namespace| pass.world.may_use(&namespace).map(|()| namespace))
        .map_err(|why| format!("its Secret {why}"));
    let id = check_name(&name).and(namespace).map(|namespace| Id::new(&Kind::secret(), &namespace, &name));
    Ok(id.map_err(|message| refuse(pass, "secrets", &secret.name, &message))?)
}

/// The vault as it is: the parent's own from the cache, or else whatever has its name, which is then watched.
fn stored<'a>(pass: &'a Pass, id: &Id) -> Result<Option<&'a Value>, Lack> {
    if let Some(live) = pass.world.live.get(id) {
        return Ok(Some(&live.object));
    }
    let lookup = Lookup { kind: Kind::secret(), namespace: id.namespace.clone(), pick: Pick::Name(id.name.clone()) };
    let found = pass.world.inputs.get(&lookup).ok_or(Lack::Ask(Query::Input(lookup)))?;
    Ok(found.as_ref().map_err(|fault| unreadable(fault.blocker(&format!("read {id}"))))?.first())
}

fn read(pass: &Pass, context: &Context, secret: &GeneratedSecret, vaults: &mut Vaults) -> Result<String, Lack> {
    let (id, world, GeneratedSecret { name, key, length, .. }) = (locate(pass, context, secret)?, &pass.world, secret);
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
                None => format!("create secret generic {} --from-literal={key}=…", id.name),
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
            made.clone().map_err(|fault| Lack::Blocked(fault.blocker(&format!("generate secrets.{name}"))))?
        }
    };
    let keep = secret.keep.as_ref().map(|keep| render::flag(pass.watch, keep, context)).transpose()?.flatten();
    let vault = vaults.entry(id).or_default();
    vault.data.insert(key.clone(), BASE64_STANDARD.encode(&value));
    vault.unsaved |= existing.is_none();
    vault.foreign = stored.is_some_and(|object| plan::Mark::of(object, &world.parent).is_none());
    vault.keep |= keep == Some(true);
    Ok(value)
}
