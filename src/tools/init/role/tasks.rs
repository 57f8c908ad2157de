//! A role's tasks. Those that only apply objects become templates, with their conditions and loops.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::files::{Content, RoleFiles};
use super::inline::{as_expression, as_template};
use super::leftovers::OWNERS_ADVICE;
use crate::model::diagnostic::{Diagnostic, Place};
use crate::model::json::{JsonExt, as_text, map_at};
use crate::model::names::dns_name;
use crate::model::yaml::{self, Node};
use crate::project::{FileSystem, read, yaml_files};

/// The keys of a task that are not its module.
const KEYWORDS: &str = "name when loop loop_control register vars args tags no_log until retries delay notify become \
    environment changed_when failed_when ignore_errors check_mode delegate_to run_once diff";

#[derive(Default)]
pub struct Tasks {
    all: Vec<Task>,
    /// The variables that tasks set as they run. One that is set once, and always, has its value here.
    pub facts: BTreeMap<String, Option<Value>>,
}

struct Task {
    place: Place,
    written: Value,
    /// Its own `when`, and that of the blocks and the includes around it.
    conditions: Vec<String>,
    /// It runs only after a failure, in a loop of an include, or not from main.yml at all.
    is_special: bool,
    is_ported: bool,
}

pub fn read_all(role: &dyn FileSystem, files: &mut RoleFiles) -> Result<Tasks, Diagnostic> {
    let mut walk = Walk { role, seen: BTreeSet::new(), all: Vec::new() };
    let mut paths = yaml_files(role, "tasks", &mut Vec::new());
    paths.sort_by_key(|path| !path.starts_with("tasks/main."));
    for path in paths {
        walk.file(&path, &[], !path.starts_with("tasks/main."))?;
    }
    let mut tasks = Tasks { all: walk.all, ..Tasks::default() };
    tasks.note_facts();
    tasks.port_objects(files);
    Ok(tasks)
}

struct Walk<'a> {
    role: &'a dyn FileSystem,
    seen: BTreeSet<String>,
    all: Vec<Task>,
}

impl Walk<'_> {
    /// Returns whether the file exists.
    fn file(&mut self, path: &str, conditions: &[String], is_special: bool) -> Result<bool, Diagnostic> {
        let Some(file) = read(self.role, path)? else { return Ok(false) };
        if self.seen.insert(path.to_owned()) {
            for (node, list) in yaml::documents(&file, &yaml::Literal::Config)? {
                self.list(&|line| file.line(line), &node, &list, conditions, is_special)?;
            }
        }
        Ok(true)
    }

    fn list(
        &mut self,
        line: &dyn Fn(usize) -> Place,
        node: &Node,
        list: &Value,
        outer: &[String],
        is_special: bool,
    ) -> Result<(), Diagnostic> {
        for (node, written) in node.items().iter().zip(list.list("")) {
            let own =
                written["when"].as_array().cloned().unwrap_or_else(|| Vec::from_iter(written.get("when").cloned()));
            let conditions =
                Vec::from_iter(outer.iter().cloned().chain(own.iter().map(|one| as_text(one).trim().to_owned())));
            let task =
                Task { place: line(node.line), written: written.clone(), conditions, is_special, is_ported: false };
            let (module, arguments) = task.module();
            let included = arguments.as_str().unwrap_or(arguments.field("file"));
            if written["block"].is_array() {
                for (key, inner) in ["block", "always", "rescue"]
                    .into_iter()
                    .flat_map(|key| node.values(key).map(move |inner| (key, inner)))
                {
                    self.list(line, inner, &written[key], &task.conditions, is_special || key == "rescue")?;
                }
            } else if ["include_tasks", "import_tasks", "include"].contains(&module) && !included.is_empty() {
                let is_plain = task.items().is_none() && written["vars"].is_null();
                if !self.file(&format!("tasks/{included}"), &task.conditions, is_special || !is_plain)? || !is_plain {
                    self.all.push(task);
                }
            } else {
                self.all.push(task);
            }
        }
        Ok(())
    }
}

impl Task {
    /// Its module, without the collection, and what that is given.
    fn module(&self) -> (&str, &Value) {
        let is_module = |key: &str| !key.starts_with("with_") && !KEYWORDS.split_whitespace().any(|word| word == key);
        let mut entries = self.written.as_object().into_iter().flatten();
        let found = entries.find(|(key, _)| is_module(key));
        found.map_or(("", &Value::Null), |(key, value)| (key.rsplit('.').next().unwrap_or_default(), value))
    }

    fn items(&self) -> Option<&Value> {
        ["loop", "with_items", "with_list"].into_iter().find_map(|key| self.written.get(key))
    }

    /// It has no loop that `items` does not give, and no variables of its own.
    fn is_plain(&self) -> bool {
        let is_other_loop =
            |key: &String| key.starts_with("with_") && !["with_items", "with_list"].contains(&key.as_str());
        !self.is_special
            && self.written["vars"].is_null()
            && !self.written.as_object().is_some_and(|map| map.keys().any(is_other_loop))
    }

    fn applies_objects(&self) -> bool {
        let (module, arguments) = self.module();
        module == "k8s" && ["", "present"].contains(&arguments.field("state")) && !self.sets_owners()
    }

    /// Roles take an object's owner off so that it outlives the resource.
    fn sets_owners(&self) -> bool {
        self.module().1.to_string().contains("ownerReferences")
    }

    /// The role's templates that it applies, and whether its loop is over their names.
    fn templates(&self, files: &RoleFiles) -> (BTreeSet<String>, bool) {
        let (_, arguments) = self.module();
        let texts = ["template", "definition", "resource_definition"].map(|key| &arguments[key]);
        let texts = texts.into_iter().flat_map(|one| [one, &one["path"]].into_iter().chain(one.list("")));
        let words = Vec::from_iter(texts.filter_map(Value::as_str).flat_map(|text| text.split(['\'', '"'])));
        let called =
            |words: Vec<&str>| BTreeSet::from_iter(words.into_iter().flat_map(|word| files.called(word).cloned()));
        let by_item = self.items().filter(|_| words.iter().any(|word| word.contains("item")));
        let looped = called(by_item.into_iter().flat_map(|items| items.list("")).filter_map(Value::as_str).collect());
        if looped.is_empty() { (called(words), false) } else { (looped, true) }
    }

    /// The template for an object that the task spells out.
    fn definition(&self) -> Option<(String, String)> {
        let (_, arguments) = self.module();
        let mut object = arguments.get("definition").or(arguments.get("resource_definition"))?.as_object()?.clone();
        for (theirs, ours) in [("api_version", "apiVersion"), ("kind", "kind")] {
            arguments.get(theirs).map(|value| object.entry(ours).or_insert(value.clone()));
        }
        object.entry("apiVersion").or_insert("v1".into());
        let name = dns_name(&object.get("kind")?.as_str()?.to_lowercase(), 63);
        let mut object = Value::from(object);
        for key in ["name", "namespace"].into_iter().filter(|key| arguments[key].is_string()) {
            map_at(&mut object, &["metadata"]).entry(key).or_insert(arguments[key].clone());
        }
        Some((format!("{name}.yaml"), as_template(&object)))
    }

    /// The text inside the task's loop, if `loops`, and inside its conditions.
    fn wrapped(&self, text: &str, loops: bool) -> String {
        let mut text = text.trim_end().to_owned() + "\n";
        if !self.conditions.is_empty() {
            let bracket = |one: &String| if self.conditions.len() > 1 { format!("({one})") } else { one.clone() };
            let all = Vec::from_iter(self.conditions.iter().map(bracket)).join(" and ");
            text = format!("{{% if {all} %}}\n{text}{{% endif %}}\n");
        }
        let Some(items) = self.items().filter(|_| loops) else { return text };
        let item = self.written["loop_control"]["loop_var"].as_str().unwrap_or("item");
        format!("{{% for {item} in {} %}}\n---\n{text}{{% endfor %}}\n", as_expression(items))
    }
}

impl Tasks {
    fn note_facts(&mut self) {
        for task in &self.all {
            let (module, arguments) = task.module();
            let is_always = task.conditions.is_empty() && task.is_plain() && task.items().is_none();
            let set = arguments.as_object().filter(|_| module == "set_fact").into_iter().flatten();
            let set = set.map(|(name, value)| (name.as_str(), is_always.then(|| value.clone())));
            let own = task.written["vars"].as_object().into_iter().flat_map(|map| map.keys()).map(String::as_str);
            let others =
                own.chain(task.written["register"].as_str()).chain(task.written["loop_control"]["loop_var"].as_str());
            for (name, value) in set.chain(others.map(|name| (name, None))) {
                self.facts.entry(name.to_owned()).and_modify(|earlier| *earlier = None).or_insert(value);
            }
        }
    }

    fn port_objects(&mut self, files: &mut RoleFiles) {
        let uses = Vec::from_iter(self.all.iter().map(|task| task.templates(files)));
        for (task, (names, loops_over_names)) in self.all.iter_mut().zip(&uses) {
            if !task.applies_objects() || !task.is_plain() {
                continue;
            }
            if let Some((name, text)) = task.definition() {
                files.add(&task.place.to_string(), name, Content::Jinja(task.wrapped(&text, true)));
                task.is_ported = true;
                continue;
            }
            let is_only_user = |name: &String| uses.iter().filter(|(others, _)| others.contains(name)).count() == 1;
            let needs_wrapping = !task.conditions.is_empty() || (task.items().is_some() && !loops_over_names);
            task.is_ported = !names.is_empty() && (!needs_wrapping || names.iter().all(is_only_user));
            for name in names.iter().filter(|_| task.is_ported && needs_wrapping) {
                if let Some(Content::Jinja(text)) = files.pending.get_mut(name) {
                    *text = task.wrapped(text, !loops_over_names);
                }
            }
        }
    }

    /// Each task that is left: where it is, its name, and what takes its place.
    pub fn left(&self, is_let: &dyn Fn(&str) -> bool) -> Vec<String> {
        let mut left = Vec::new();
        for task in &self.all {
            let (module, arguments) = task.module();
            let waits = arguments["wait"] == true || !task.written["until"].is_null();
            let advice = match module {
                "debug" => continue,
                "set_fact" if arguments.as_object().is_some_and(|set| set.keys().all(|name| is_let(name))) => continue,
                _ if task.is_ported && !waits => continue,
                _ if task.sets_owners() => OWNERS_ADVICE,
                _ if waits => "what must wait for this gets `after`, and `ready` rules say when it may go on",
                "k8s" if arguments["state"] == "absent" => "what is no longer rendered is deleted",
                "k8s" | "k8s_scale" | "k8s_json_patch" => {
                    "render the object as it should be, under `{% if %}` if need be"
                }
                "k8s_info" | "k8s_facts" => "`inputs`, or `children` for an object of the bundle's own",
                "k8s_cluster_info" => "`cluster.version` and `cluster.has()`",
                "k8s_status" => "`status` and `conditions`",
                "set_fact" | "include_vars" => "`let`",
                "fail" | "assert" => "`validations`, or `fail()` in a template",
                "helm" => "`charts`",
                _ if module.starts_with("include") || module.starts_with("import") => {
                    "its tasks belong in this bundle too"
                }
                _ => "a Job with `update: once` and `result`; for keys, `secrets` or `certificates`",
            };
            let name = task.written["name"].as_str().map(|name| format!("{}, ", name.trim())).unwrap_or_default();
            left.push(format!("{}: {name}`{module}`: {advice}", task.place));
        }
        left
    }
}
