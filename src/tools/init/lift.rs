//! Turns a manifest into a template: its name, namespace, image and replicas become expressions, and the rest stays text.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::model::identity::ObjectId;
use crate::model::json::take;
use crate::model::object::Object;
use crate::model::path::{Segment, dotted};
use crate::model::yaml;

/// Words that stand for expressions until the YAML is written, as it would put quotes around braces.
const NAME: &str = "YOP0NAME0";
const NAMESPACE: &str = "YOP0NAMESPACE0";
const IMAGE: &str = "YOP0IMAGE0";
const REPLICAS: &str = "YOP0REPLICAS0";

/// Lists in which `name` is local to the object.
const LOCAL_NAMES: [&str; 7] = ["containers", "initContainers", "env", "ports", "volumes", "volumeMounts", "port"];

/// What the manifests have that each resource is to choose for itself.
pub struct Lift {
    /// The name of the installation, which the objects' names hold.
    pub name: String,
    pub namespace: Option<String>,
    /// The image and the replicas of the first workload.
    pub image: Option<String>,
    pub replicas: Option<u64>,
    main: ObjectId,
    names: BTreeSet<String>,
    /// Finds a Service's name where it is used as a host.
    hosts: Option<Regex>,
}

impl Lift {
    /// There must be at least one object.
    pub fn new(objects: &[Object]) -> Self {
        let main = objects.iter().find(|object| object.kind().group() == "apps").unwrap_or(&objects[0]);
        let release = ["app.kubernetes.io/instance", "release"].iter().find_map(|label| main.label(label));
        let name = release.filter(|release| has_part(main.name(), release)).unwrap_or(main.name());
        let names = || objects.iter().filter(|object| has_part(object.name(), name));
        let services: Vec<String> =
            names().filter(|object| object.is("", "Service")).map(|one| regex::escape(one.name())).collect();
        let hosts = format!(
            r"(^|[^\w-])({})(:\d|\.{}\b|\.svc\b)",
            services.join("|"),
            regex::escape(main.namespace().unwrap_or_default())
        );
        Self {
            name: name.to_owned(),
            namespace: main.namespace().map(str::to_owned),
            image: main["spec"]["template"]["spec"]["containers"][0]["image"].as_str().map(str::to_owned),
            replicas: main["spec"]["replicas"].as_u64(),
            main: main.id(),
            names: names().map(|object| object.name().to_owned()).collect(),
            hosts: Regex::new(&hosts.replace(r"|\.\b", "")).ok().filter(|_| !services.is_empty()),
        }
    }

    /// Whether an object names a namespace other than the installation's.
    pub fn is_elsewhere(&self, object: &Object) -> bool {
        object.namespace().is_some() && object.namespace() != self.namespace.as_deref()
    }

    pub fn is_renamed(&self, object: &Object) -> bool {
        self.names.contains(object.name())
    }

    pub fn template(&self, object: &Object) -> String {
        static SYNTAX: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\{+[{%#]|(\{)(YOP0)").expect("the pattern is tested"));
        let mut lifted = object.value().clone();
        if object.namespace() == self.namespace.as_deref() {
            take(&mut lifted, "/metadata", "namespace");
        }
        if object.id() == self.main && self.replicas.is_some() {
            lifted["spec"]["replicas"] = REPLICAS.into();
        }
        self.walk(&mut lifted, "", "");
        // These three keys come first, as in a manifest that a person writes.
        let head = ["apiVersion", "kind", "metadata"]
            .map(|key| yaml::to_string(&serde_json::json!({key: take(&mut lifted, "", key)})));
        let text =
            head.concat() + &if lifted == serde_json::json!({}) { String::new() } else { yaml::to_string(&lifted) };
        let escaped = SYNTAX.replace_all(&text, |found: &Captures| {
            format!(
                "{{{{ '{}' }}}}{}",
                found.get(1).unwrap_or(found.get_match()).as_str(),
                found.get(2).map_or("", |word| word.as_str())
            )
        });
        let expressions =
            [(NAME, "name"), (NAMESPACE, "metadata.namespace"), (IMAGE, "spec.image"), (REPLICAS, "spec.replicas")];
        expressions.iter().fold(escaped.into_owned(), |text, (word, expression)| {
            text.replace(word, &format!("{{{{ {expression} }}}}"))
        })
    }

    /// Where an object's template still has the old name of an object that is renamed, such as in an argument. Such a word
    /// may as well be a program or a user, so it is not changed.
    pub fn leftover_names(&self, object: &Object) -> Vec<(String, String)> {
        let mut lifted = object.value().clone();
        self.walk(&mut lifted, "", "");
        let mut found = Vec::new();
        let mut pending = vec![(&lifted, Vec::new())];
        while let Some((value, place)) = pending.pop() {
            let words = value.as_str().unwrap_or_default().split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
            let old_name = words.into_iter().find(|word| self.names.contains(*word));
            found.extend(old_name.map(|name| (dotted(&place), name.to_owned())));
            // An image's name, and a name that is local to a pod, refer to no object.
            let holder = place
                .iter()
                .rev()
                .find_map(|step| if let Segment::Key(key) = step { Some(key.as_str()) } else { None });
            let is_local =
                |key: &str| key == "image" || (key == "name" && holder.is_some_and(|list| LOCAL_NAMES.contains(&list)));
            let inner = Segment::below(value).filter(|(step, _)| !matches!(step, Segment::Key(key) if is_local(key)));
            pending.extend(Vec::from_iter(inner.map(|(step, inner)| (inner, [&place[..], &[step]].concat()))));
        }
        found.sort();
        found
    }

    /// `key` leads to the value, and `outer` to the map that holds it.
    fn walk(&self, value: &mut Value, outer: &str, key: &str) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.walk(item, outer, key)),
            Value::Object(map) => {
                // A claim template's name must stay that of its mounts.
                let open = map.iter_mut().filter(|(name, _)| !(key == "volumeClaimTemplates" && *name == "metadata"));
                open.for_each(|(name, inner)| self.walk(inner, key, name));
            }
            Value::String(text) => *text = self.text(text, outer, key),
            _ => {}
        }
    }

    fn text(&self, text: &str, outer: &str, key: &str) -> String {
        let is_label = ["labels", "matchLabels", "selector", "matchExpressions"].contains(&outer);
        let is_reference = (key == "name" && !LOCAL_NAMES.contains(&outer))
            || key.ends_with("Name")
            || ["serviceAccount", "resourceNames"].contains(&key);
        let renamed = |text: &str| {
            format!("-{text}-")
                .replacen(&format!("-{}-", self.name), &format!("-{NAME}-"), 1)
                .trim_matches('-')
                .to_owned()
        };
        match key {
            "image" if Some(text) == self.image.as_deref() => IMAGE.to_owned(),
            "image" => text.to_owned(),
            "namespace" if Some(text) == self.namespace.as_deref() => NAMESPACE.to_owned(),
            _ if (is_label && text == self.name) || ((is_label || is_reference) && self.names.contains(text)) => {
                renamed(text)
            }
            _ => self
                .hosts
                .as_ref()
                .map_or(text.into(), |hosts| {
                    hosts.replace_all(text, |found: &Captures| {
                        let after = if Some(&found[3][1..]) == self.namespace.as_deref() && found[3].starts_with('.') {
                            &format!(".{NAMESPACE}")
                        } else {
                            &found[3]
                        };
                        format!("{}{}{after}", &found[1], renamed(&found[2]))
                    })
                })
                .into_owned(),
        }
    }
}

/// Whether `part` is in a name between dashes or its ends.
fn has_part(name: &str, part: &str) -> bool {
    format!("-{name}-").contains(&format!("-{part}-"))
}
