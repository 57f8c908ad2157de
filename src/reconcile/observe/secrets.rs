//! Reads generated secrets from their stores, and draws those that have never existed or are to rotate.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Value, json};

use super::lack::{Lack, entry_problem};
use super::rotation::{self, Rotation};
use super::stores::{command_to_supply, known_store, stalled, store_name, text_in, was_used};
use crate::helm::{KeyType, is_placeholder, placeholder_pem};
use crate::jinja::Context;
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::identity::{Gvk, ObjectId, Scope};
use crate::model::names::check_name;
use crate::model::object::Object;
use crate::model::{marks, public_key};
use crate::project::{Bundle, GeneratedSecret, KeyPairType, SecretShape};
use crate::reconcile::answers::Answers;
use crate::reconcile::authority::Authorities;
use crate::reconcile::blocker::Blocker;
use crate::reconcile::inventory::Inventory;
use crate::reconcile::placement::place;
use crate::reconcile::query::{Needs, Query};
use crate::reconcile::render::{evaluate_flag, evaluate_text};
use crate::reconcile::setup::Setup;

#[derive(Default)]
pub struct Secrets {
    /// By name. One that is `missing` is not here.
    pub values: BTreeMap<String, String>,
    pub stores: BTreeMap<ObjectId, SecretStore>,
    pub missing: Vec<Blocker>,
    /// What the templates see of each value and of the one before it, by name.
    shown: Map<String, Value>,
    shown_previous: Map<String, Value>,
    /// The secrets whose rotation must wait, each with the hash of the `rotateKey` that is still in force.
    pub waiting: BTreeMap<String, String>,
    /// The names whose value is not safely stored yet, each with its store. See [`Self::note_if_at_risk`].
    at_risk: BTreeMap<String, ObjectId>,
    /// `None` until they have been read.
    pub certificates: Option<Authorities>,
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
    /// `secrets` and `previousSecrets`.
    pub(super) fn variables(&self, bundle: &Bundle) -> Value {
        let mut variables = json!({"secrets": self.shown});
        if bundle.secrets.iter().any(|secret| secret.rotate_key.is_some()) && !bundle.has_let("previousSecrets") {
            variables["previousSecrets"] = json!(self.shown_previous);
        }
        variables
    }

    /// Whether every secret and the certificates that the bundle asks for have been read.
    pub(super) fn are_complete(&self, bundle: &Bundle) -> bool {
        self.missing.is_empty()
            && self.values.len() == bundle.secrets.len()
            && (self.certificates.is_some() || bundle.certificates.is_empty())
    }

    /// The names of the generated values, for a child's mark. None of them is drawn anew while such a child exists.
    pub fn names(&self) -> Vec<String> {
        let has_certificates = self.certificates.as_ref().is_some_and(|all| !all.leaves.is_empty());
        self.values.keys().cloned().chain(has_certificates.then(|| marks::CERTIFICATES_KEY.to_owned())).collect()
    }

    /// What the mark of a store names. It leaves out what another store has yet to hold safely, as that write may fail.
    pub fn names_for_store(&self, id: &ObjectId) -> Vec<String> {
        self.names().into_iter().filter(|name| self.at_risk.get(name).is_none_or(|store| store == id)).collect()
    }

    /// `holder` is the store, if it has the value. The garbage collector takes one that an earlier resource still owns.
    pub(super) fn note_if_at_risk(&mut self, name: &str, store: &ObjectId, holder: Option<&Object>, parent: &Object) {
        if holder.is_none_or(|holder| marks::is_of_predecessor(holder, parent)) {
            self.at_risk.insert(name.to_owned(), store.clone());
        }
    }

    /// The entry for a store, which is `live` in the cluster.
    pub(super) fn store(&mut self, answers: &Answers, id: &ObjectId, live: Option<&Object>) -> &mut SecretStore {
        self.stores.entry(id.clone()).or_insert_with(|| SecretStore::of(live, &answers.parent, &answers.inventory))
    }
}

impl SecretStore {
    /// A key that the bundle no longer names stays. After a rollback, a later release must still find its values.
    pub fn of(live: Option<&Object>, parent: &Object, inventory: &Inventory) -> Self {
        let Some(live) = live else { return Self::default() };
        let mark = inventory.mark_of(live, parent);
        let stored = |key: &String| Some((key.clone(), live["data"][key].as_str()?.to_owned()));
        Self {
            data: mark.iter().flat_map(|mark| &mark.keys).filter_map(stored).collect(),
            is_foreign: mark.is_none() && !marks::is_handed_over(live, parent),
            ..Self::default()
        }
    }

    /// Sets a key, which is unsaved unless the `live` store has it so.
    pub(super) fn put(&mut self, key: &str, encoded: String, live: Option<&Object>) {
        self.has_unsaved_value |= live.is_none_or(|live| live["data"][key] != encoded);
        self.data.insert(key.to_owned(), encoded);
    }
}

/// `context` is what `rotateKey` sees.
pub fn read(setup: Setup, answers: &Answers, context: &Context) -> Result<Secrets, Needs> {
    let mut secrets = Secrets::default();
    let mut queries = Vec::new();
    for secret in &setup.bundle().secrets {
        match read_one(setup, answers, context, secret, &mut secrets) {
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
fn read_one(
    setup: Setup,
    answers: &Answers,
    context: &Context,
    secret: &GeneratedSecret,
    secrets: &mut Secrets,
) -> Result<String, Lack> {
    let parent = &answers.parent;
    let id = locate(setup, answers, secret)?;
    let live = known_store(answers, &id)?;
    let previous_key = format!("{}{}", marks::PREVIOUS_KEY, secret.key);
    let rotation_key = format!("{}{}", marks::ROTATION_KEY, secret.key);
    let stored = text_in(live, &secret.key)?;
    let mut previous = text_in(live, &previous_key)?;
    let mut value = match stored.clone() {
        Some(value) => value,
        None if parent.is_terminating() || was_used(answers, &secret.name, &id) => {
            return Err(lost(parent, &id, &secret.key, live));
        }
        None => draw(answers, secret)?,
    };
    let may_rotate = !parent.is_terminating() && !SecretStore::of(live, parent, &answers.inventory).is_foreign;
    let holder = live.filter(|_| stored.is_some());
    let rotation = may_rotate.then(|| rotation::decide(setup.bundle(), secret, context, holder, &answers.ledger));
    let rotation = rotation.transpose()?.flatten();
    if let Some(Rotation::Due(_)) = rotation {
        previous = Some(std::mem::replace(&mut value, draw(answers, secret)?));
    }
    let shown = show(secret, &value).map_err(|error| {
        stalled(format!("the key {} of {id} is no private key in PEM ({error}); replace it", secret.key))
    })?;
    let keep = evaluate_flag(setup.bundle(), secret.keep.as_ref(), &answers.resource.context)?;

    secrets.note_if_at_risk(&secret.name, &id, holder, parent);
    secrets.shown.insert(secret.name.clone(), shown);
    let shown_previous = previous.as_ref().and_then(|previous| show(secret, previous).ok());
    secrets.shown_previous.insert(secret.name.clone(), shown_previous.unwrap_or_default());
    if let Some(Rotation::Waits(in_force)) = &rotation {
        secrets.waiting.insert(secret.name.clone(), in_force.clone());
    }
    let store = secrets.store(answers, &id, live);
    store.put(&secret.key, BASE64_STANDARD.encode(&value), live);
    if let Some(previous) = previous {
        store.put(&previous_key, BASE64_STANDARD.encode(previous), live);
    }
    match rotation {
        Some(Rotation::Stays(key) | Rotation::Due(key) | Rotation::Waits(key)) => {
            store.put(&rotation_key, BASE64_STANDARD.encode(key), live);
        }
        // Otherwise a `rotateKey` that comes back would count as a change.
        None => drop(store.data.remove(&rotation_key)),
    }
    store.is_asked_to_stay |= keep == Some(true);
    Ok(value)
}

/// A value as templates see it.
fn show(secret: &GeneratedSecret, value: &str) -> public_key::Result<Value> {
    let public = match secret.shape {
        SecretShape::Text(_) => return Ok(value.into()),
        SecretShape::KeyPair(_) if pem::parse(value).is_ok_and(|block| is_placeholder(block.contents())) => {
            placeholder_pem("PUBLIC KEY")
        }
        SecretShape::KeyPair(_) => public_key::public_key(value)?,
    };
    Ok(json!({"private": value, "public": public}))
}

fn locate(setup: Setup, answers: &Answers, secret: &GeneratedSecret) -> Result<ObjectId, Diagnostic> {
    let bundle = setup.bundle();
    let parent = &answers.parent;
    let problem = |code, message: String| entry_problem(bundle, code, "secrets", &secret.name, message);
    let name = evaluate_text(bundle, secret.secret_name.as_ref(), &answers.resource.context)?;
    let name = name.unwrap_or_else(|| store_name(setup, parent, "secrets"));
    let asked = evaluate_text(bundle, secret.namespace.as_ref(), &answers.resource.context)?;
    check_name(&name).map_err(|error| problem(Code::InvalidValue, error.to_string()))?;
    let namespace = place(setup, parent, asked.as_deref(), Scope::Namespaced, false)
        .map_err(|error| problem(Code::NamespaceNotAllowed, format!("its Secret {error}")))?;
    Ok(ObjectId::new(&Gvk::secret(), namespace.as_deref(), &name))
}

fn draw(answers: &Answers, secret: &GeneratedSecret) -> Result<String, Lack> {
    match answers.random.get(&secret.name) {
        None => {
            let name = secret.name.clone();
            Err(Lack::Ask(match secret.shape {
                SecretShape::Text(length) => Query::Random { name, length },
                SecretShape::KeyPair(KeyPairType::Rsa) => Query::PrivateKey { name, of: KeyType::Rsa },
                SecretShape::KeyPair(KeyPairType::Ecdsa) => Query::PrivateKey { name, of: KeyType::Ecdsa },
                SecretShape::KeyPair(KeyPairType::Ed25519) => Query::PrivateKey { name, of: KeyType::Ed25519 },
            }))
        }
        Some(Err(error)) => {
            Err(Lack::Blocked(Blocker::request_failed(&format!("generate secrets.{}", secret.name), error)))
        }
        Some(Ok(value)) => Ok(value.clone()),
    }
}

fn lost(parent: &Object, store: &ObjectId, key: &str, live: Option<&Object>) -> Lack {
    let command = command_to_supply(parent, store, key, "…", live);
    stalled(format!(
        "the key {key} of {store} is lost, and yop will not make a new value for existing data; restore the Secret, or supply the value with `{command}`"
    ))
}
