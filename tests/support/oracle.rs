//! Renders one chart with one set of values in both Helm and yop, and compares the objects.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::helm::{helm, outcome, read_yaml};
use super::project::Project;
use super::{items, text};

const RELEASE: &str = "shop";
const NAMESPACE: &str = "lab";

#[derive(Debug, PartialEq)]
pub enum Verdict {
    /// With the number of objects.
    Equal(usize),
    /// With yop's error.
    BothRefuse(String),
    Differs(String),
    OnlyYopRefuses(String),
    OnlyHelmRefuses(String),
}

pub struct Rendering {
    project: Project,
    helm_arguments: Vec<String>,
    /// For both programs.
    flags: Vec<String>,
}

impl Rendering {
    pub fn new(chart: &Path, values: &Value, flags: &str) -> Self {
        let watches = json!([{"group": "example.com", "version": "v1", "kind": "Subject", "chart": chart}]);
        let resource =
            json!({"apiVersion": "example.com/v1", "kind": "Subject", "metadata": {"name": RELEASE}, "spec": values});
        let project = Project::new(&[]);
        for (name, content) in [("watches.yaml", &watches), ("resource.json", &resource), ("values.json", values)] {
            project.write(name, content.to_string());
        }
        let fixed = ["template", RELEASE, chart.to_str().unwrap(), "--include-crds", "--values", "values.json"];
        let mut helm_arguments = Vec::from(fixed.map(str::to_owned));
        set_whole_numbers(values, "", &mut helm_arguments);
        let flags = ["--namespace", NAMESPACE].into_iter().chain(flags.split_whitespace()).map(str::to_owned).collect();
        Self { project, helm_arguments, flags }
    }

    pub fn helm(&self) -> Command {
        let mut command = helm(self.project.path());
        command.args(&self.helm_arguments).args(&self.flags);
        command
    }

    pub fn yop(&self, arguments: &str) -> Command {
        let mut command = self.project.command(&format!("render resource.json {arguments}"));
        command.args(&self.flags);
        command
    }

    pub fn compare(&self) -> Verdict {
        let (first, ours) = match (self.helm_objects(), self.yop_objects()) {
            (Ok(first), Ok(ours)) => (first, ours),
            (Err(_), Err(error)) => return Verdict::BothRefuse(error),
            (Ok(_), Err(error)) => return Verdict::OnlyYopRefuses(error),
            (Err(error), Ok(_)) => return Verdict::OnlyHelmRefuses(error),
        };
        if first_difference(&first, &first, &ours).is_none() {
            return Verdict::Equal(ours.len());
        }
        // The second run must see another time of day than the first, to the second.
        let into_second = SystemTime::UNIX_EPOCH.elapsed().unwrap().subsec_nanos();
        std::thread::sleep(Duration::from_secs(1) - Duration::from_nanos(into_second.into()));
        let second = self.helm_objects().unwrap_or_else(|_| first.clone());
        first_difference(&first, &second, &ours).map_or(Verdict::Equal(ours.len()), Verdict::Differs)
    }

    fn helm_objects(&self) -> Result<Vec<Value>, String> {
        let output = outcome(&mut self.helm())?;
        let documents = Vec::from_iter(output.split("\n---").map(|text| format!("{}\n", text.trim_end())));
        let documents = read_yaml(&Vec::from_iter(documents.iter().map(String::as_str)));
        Ok(arrange(documents.into_iter().flat_map(unlist).collect()))
    }

    fn yop_objects(&self) -> Result<Vec<Value>, String> {
        let objects = |arguments| {
            let list: Value = serde_json::from_str(&outcome(&mut self.yop(arguments))?).unwrap();
            Ok::<_, String>(items(&list["items"]).to_vec())
        };
        let mut all = objects("--output json")?;
        all.extend(
            objects("--output json --deleting")?.into_iter().filter(|object| stage(object) == Stage::OnDeletion),
        );
        Ok(arrange(all))
    }
}

/// A whole number is an integer in a resource and with `--set`, and a float in a file of values.
fn set_whole_numbers(value: &Value, path: &str, arguments: &mut Vec<String>) {
    match value {
        Value::Number(number) if number.is_i64() => arguments.push(format!("--set={}={number}", &path[1..])),
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(at, item)| set_whole_numbers(item, &format!("{path}[{at}]"), arguments))
        }
        Value::Object(map) => {
            for (key, inner) in map {
                let escaped: String = key.chars().flat_map(|c| ['\\', c]).collect();
                set_whole_numbers(inner, &format!("{path}.{escaped}"), arguments);
            }
        }
        _ => {}
    }
}

fn unlist(document: Value) -> Vec<Value> {
    match document {
        Value::Object(map) if map.is_empty() => Vec::new(),
        Value::Null => Vec::new(),
        _ if document["kind"] == "List"
            || (text(&document["kind"]).ends_with("List") && document["items"].is_array()) =>
        {
            items(&document["items"]).iter().cloned().flat_map(unlist).collect()
        }
        _ => vec![document],
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    /// With its name, as Helm gives the CRDs of subcharts in no fixed order.
    Definition(String),
    Ordinary,
    Hook,
    OnDeletion,
    /// A test or a rollback hook.
    Never,
}

fn stage(object: &Value) -> Stage {
    match object["metadata"]["annotations"]["helm.sh/hook"].as_str().map(str::to_lowercase) {
        None if object["kind"] == "CustomResourceDefinition" => {
            Stage::Definition(text(&object["metadata"]["name"]).into())
        }
        None => Stage::Ordinary,
        Some(events) if events.contains("-install") || events.contains("-upgrade") => Stage::Hook,
        Some(events) if events.contains("-delete") => Stage::OnDeletion,
        Some(_) => Stage::Never,
    }
}

/// Puts objects in the form in which the API server would get them, each once and in a fixed order.
fn arrange(mut objects: Vec<Value>) -> Vec<Value> {
    let mut seen = BTreeSet::new();
    objects.retain(|object| stage(object) != Stage::Never && seen.insert(object.to_string()));
    objects.sort_by_cached_key(stage);
    for secret in objects.iter_mut().filter(|object| object["kind"] == "Secret") {
        // Decoded, so that one random line masks no more than itself.
        for value in secret["data"].as_object_mut().into_iter().flat_map(|data| data.values_mut()) {
            if let Some(bytes) = value.as_str().and_then(|text| BASE64_STANDARD.decode(text).ok()) {
                *value = String::from_utf8(bytes).map_or(value.take(), Value::from);
            }
        }
        let plain = secret["stringData"].take();
        for (key, value) in plain.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            secret["data"][key] = value.clone();
        }
    }
    objects
}

/// `first` and `second` are two runs of Helm. What differs between those is not compared.
fn first_difference(first: &[Value], second: &[Value], ours: &[Value]) -> Option<String> {
    let name = |object: &Value| format!("{}/{}", text(&object["kind"]), text(&object["metadata"]["name"]));
    if first.len() != ours.len() {
        let [theirs, ours] = [first, ours].map(|objects| Vec::from_iter(objects.iter().map(name)).join(" "));
        return Some(format!("Helm gives [{theirs}], and yop [{ours}]"));
    }
    first.iter().zip(second).zip(ours).find_map(|((first, second), ours)| {
        let mut ours = ours.clone();
        // yop fills in the release's namespace, and leaves out that of a cluster-scoped object.
        let (theirs, namespace) = (&first["metadata"]["namespace"], &mut ours["metadata"]["namespace"]);
        if namespace.is_null() || (*namespace == NAMESPACE && text(theirs).is_empty()) {
            *namespace = theirs.clone();
        }
        difference(first, second, &ours, &name(first))
    })
}

/// A null counts as absent.
fn difference(first: &Value, second: &Value, ours: &Value, at: &str) -> Option<String> {
    let differs = |theirs: &Value, ours: &Value| Some(format!("{at}: Helm gives {theirs}, and yop {ours}"));
    match (first, ours) {
        (Value::Object(theirs), Value::Object(own)) => BTreeSet::from_iter(theirs.keys().chain(own.keys()))
            .into_iter()
            .find_map(|key| difference(&first[key], &second[key], &ours[key], &format!("{at}.{key}"))),
        (Value::Array(theirs), Value::Array(own)) if theirs.len() == own.len() => (0..own.len())
            .find_map(|index| difference(&first[index], &second[index], &ours[index], &format!("{at}[{index}]"))),
        (Value::Number(theirs), Value::Number(own)) if theirs.as_f64() == own.as_f64() => None,
        (Value::String(theirs), Value::String(own)) => {
            let [theirs, again, own] = [theirs, text(second), own].map(|whole| Vec::from_iter(whole.split('\n')));
            let is_aligned = theirs.len() == own.len() && theirs.len() == again.len();
            if first != second && !is_aligned {
                return None;
            }
            let line = |lines: &[&str], index: usize| json!(lines.get(index));
            let is_wrong =
                |index: &usize| theirs.get(*index) != own.get(*index) && theirs.get(*index) == again.get(*index);
            (0..theirs.len().max(own.len()))
                .find(is_wrong)
                .and_then(|index| differs(&line(&theirs, index), &line(&own, index)))
        }
        _ if first == ours || first != second => None,
        _ => differs(first, ours),
    }
}
