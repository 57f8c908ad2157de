//! Reads generated secrets from their stores, and draws those that have never existed.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::lack::{Lack, entry_problem};
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::identity::{Gvk, ObjectId, Scope};
use crate::model::json::JsonExt;
use crate::model::marks;
use crate::model::marks::Mark;
use crate::model::names::check_name;
use crate::model::object::Object;
use crate::project::GeneratedSecret;
use crate::reconcile::answers::Answers;
use crate::reconcile::backend::{Lookup, Needs, Pick, Query};
use crate::reconcile::blocker::{Blocker, Reason};
use crate::reconcile::placement::place;
use crate::reconcile::render::{evaluate_flag, evaluate_text};
use crate::reconcile::setup::Setup;

#[derive(Default)]
pub struct Secrets {
    /// By name. One that is `missing` is not here.
    pub values: BTreeMap<String, String>,
    pub stores: BTreeMap<ObjectId, SecretStore>,
    pub missing: Vec<Blocker>,
}

/// A Secret that holds generated values.
#[derive(Clone, Default)]
pub struct SecretStore {
    /// Key to base64.
    pub data: BTreeMap<String, String>,
    /// It is to hold a value that this reconcile drew, and that is not stored yet.
    pub has_unsaved_value: bool,
    /// It exists and is somebody else's, so it is only read.
    pub is_foreign: bool,
    /// `keep` is true for one of its secrets.
    pub is_asked_to_stay: bool,
}

impl Secrets {
    /// The entry for a store, which is `live` in the cluster.
    pub(super) fn store(&mut self, answers: &Answers, id: &ObjectId, live: Option<&Object>) -> &mut SecretStore {
        self.stores.entry(id.clone()).or_insert_with(|| SecretStore::of(live, &answers.parent))
    }
}

impl SecretStore {
    /// A key that the bundle no longer names stays. After a rollback, a later release must still find its values.
    pub fn of(live: Option<&Object>, parent: &Object) -> Self {
        let Some(live) = live else { return Self::default() };
        let mark = Mark::of(live, parent);
        let stored = |key: &String| Some((key.clone(), live["data"][key].as_str()?.to_owned()));
        Self {
            data: mark.iter().flat_map(|mark| &mark.keys).filter_map(stored).collect(),
            is_foreign: mark.is_none() && !marks::is_handed_over(live, parent),
            ..Self::default()
        }
    }
}

pub fn read(setup: Setup, answers: &Answers) -> Result<Secrets, Needs> {
    let mut secrets = Secrets::default();
    let mut queries = Vec::new();
    for secret in &setup.bundle().secrets {
        match read_one(setup, answers, secret, &mut secrets) {
            Ok(value) => {
                secrets.values.insert(secret.name.clone(), value);
            }
            Err(Lack::Ask(query)) => queries.push(query),
            Err(Lack::Blocked(blocker)) => secrets.missing.push(blocker),
        }
    }
    Needs::check(queries)?;
    Ok(secrets)
}

/// The secret's value, which is also added to its store.
fn read_one(setup: Setup, answers: &Answers, secret: &GeneratedSecret, secrets: &mut Secrets) -> Result<String, Lack> {
    let parent = &answers.parent;
    let id = locate(setup, answers, secret)?;
    let live = known_store(answers, &id)?;
    let stored = live.and_then(|store| store["data"][&secret.key].as_str()).filter(|encoded| !encoded.is_empty());
    let was_used = || answers.inventory.children().any(|child| child.mark.secrets.contains(&secret.name));
    let value = match stored {
        Some(encoded) => {
            let text = BASE64_STANDARD.decode(encoded).ok().and_then(|bytes| String::from_utf8(bytes).ok());
            text.ok_or_else(|| stalled(format!("the key {} of {id} is not text; replace it", secret.key)))?
        }
        None if parent.is_terminating() || was_used() => return Err(lost(parent, &id, &secret.key, live)),
        None => draw(answers, secret)?,
    };
    let keep = evaluate_flag(setup.bundle(), secret.keep.as_ref(), &answers.resource.context)?;
    let store = secrets.store(answers, &id, live);
    store.data.insert(secret.key.clone(), BASE64_STANDARD.encode(&value));
    store.has_unsaved_value |= stored.is_none();

    store.is_asked_to_stay |= keep == Some(true);
    Ok(value)
}

pub(super) fn default_store_name(parent: &Object) -> String {
    format!("{}-{}-secrets", parent.name(), parent.field("kind").to_lowercase())
}

fn locate(setup: Setup, answers: &Answers, secret: &GeneratedSecret) -> Result<ObjectId, Diagnostic> {
    let bundle = setup.bundle();
    let parent = &answers.parent;
    let problem = |code, message: String| entry_problem(bundle, code, "secrets", &secret.name, message);
    let name = evaluate_text(bundle, secret.secret_name.as_ref(), &answers.resource.context)?;
    let name = name.unwrap_or_else(|| default_store_name(parent));
    let asked = evaluate_text(bundle, secret.namespace.as_ref(), &answers.resource.context)?;
    check_name(&name).map_err(|error| problem(Code::InvalidValue, error.to_string()))?;
    let namespace = place(setup, parent, asked.as_deref(), Scope::Namespaced, false)
        .map_err(|error| problem(Code::NamespaceNotAllowed, format!("its Secret {error}")))?;
    Ok(ObjectId::new(&Gvk::secret(), namespace.as_deref(), &name))
}

/// The parent's own store is in the inventory. Any other Secret of that name is read as an input, and so is watched.
pub(super) fn known_store<'a>(answers: &'a Answers, id: &ObjectId) -> Result<Option<&'a Object>, Lack> {
    if let Some(store) = answers.inventory.object(id) {
        return Ok(Some(store));
    }
    let lookup = Lookup { kind: Gvk::secret(), namespace: id.namespace.clone(), pick: Pick::Name(id.name.clone()) };
    match answers.inputs.get(&lookup) {
        None => Err(Lack::Ask(Query::Input(lookup))),
        Some(Err(error)) => Err(Lack::unreadable(&format!("read {id}"), error)),
        Some(Ok(found)) => Ok(found.first()),
    }
}

fn draw(answers: &Answers, secret: &GeneratedSecret) -> Result<String, Lack> {
    match answers.random.get(&secret.name) {
        None => Err(Lack::Ask(Query::Random { name: secret.name.clone(), length: secret.length })),
        Some(Err(error)) => {
            Err(Lack::Blocked(Blocker::request_failed(&format!("generate secrets.{}", secret.name), error)))
        }
        Some(Ok(value)) => Ok(value.clone()),
    }
}

/// The command that puts a value under a key of a store, whether or not that is `live`.
pub(super) fn command_to_supply(
    parent: &Object,
    store: &ObjectId,
    key: &str,
    value: &str,
    live: Option<&Object>,
) -> String {
    let name = &store.name;
    let kubectl = format!("kubectl -n {}", store.namespace.as_deref().unwrap_or_default());
    match live {
        Some(_) => format!(r#"{kubectl} patch secret {name} -p '{{"stringData":{{"{key}":"{value}"}}}}'"#),
        None => format!(
            "{kubectl} create secret generic {name} --from-literal={key}={value} && {kubectl} annotate secret {name} {}={}",
            marks::PARENT,
            parent.id().qualified()
        ),
    }
}

fn lost(parent: &Object, store: &ObjectId, key: &str, live: Option<&Object>) -> Lack {
    let command = command_to_supply(parent, store, key, "…", live);
    stalled(format!(
        "the key {key} of {store} is lost, and yop will not make a new value for existing data; restore the Secret, or supply the value with `{command}`"
    ))
}

fn stalled(message: String) -> Lack {
    Lack::Blocked(Blocker::stalled(Reason::WaitingForInput, message))
}
