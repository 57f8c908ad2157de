use serde_json::json;

use super::environment::Environment;
use super::files::MemoryFiles;
use super::load::Project;
use crate::model::diagnostic::Diagnostic;

pub const WATCHES: &str = "- {group: t.example.com, version: v1, kind: App, bundle: b}\n";

/// Loads a project of these files. It has a watches.yaml for the bundle `b` unless the files bring one.
pub fn load(files: &[(&str, &str)]) -> Result<Project, Vec<Diagnostic>> {
    let files =
        [("watches.yaml", WATCHES)].iter().chain(files).map(|(name, text)| (name.to_string(), text.to_string()));
    let lookup = |name: &str| (name == "COUNT").then(|| "3".to_owned());
    Project::load(&files.collect::<MemoryFiles>(), "watches.yaml", Environment { lookup: &lookup, strict: true })
}

const TEMPLATES: [(&str, &str); 3] =
    [("b/templates/a.yaml", ""), ("b/templates/b.yml", ""), ("b/templates/c.yaml.j2", "")];

fn problems(files: &[(&str, &str)]) -> String {
    let problems = load(&[&TEMPLATES, files].concat()).err().expect("the project is faulty");
    problems.iter().map(|problem| format!("{problem}\n")).collect()
}

#[test]
fn every_mistake_in_watches_yaml_is_shown_with_its_line() {
    let text = "\
- group: t.example.com
  version: v1
  kind: App
  bundle: b
  reconcilPeriod: 5m
  reconcilePeriod: soon
  maxConcurrentReconciles: 0
  vars: {a: $UNSET}
  selector: {matchExpressions: [{key: a, operator: In}]}
  patches:
    - target: {template: aa}
      patch: [{op: put, path: /a}]
- {group: t.example.com, version: v2, kind: App, bundle: b}
- {group: t.example.com, version: v1, kind: Role, role: roles/x}
- {group: example, version: v1, kind: Lost, bundle: nowhere}
- {group: t.example.com, kind: Short, bundle: b}
";
    insta::assert_snapshot!(problems(&[("watches.yaml", text)]));
}

#[test]
fn versions_in_watches_yaml_is_sent_to_bundle_yaml() {
    for watches in [WATCHES.replace('}', ", versions: [v2]}"), WATCHES.replace("version: v1", "versions: [v1]")] {
        let shown = problems(&[("watches.yaml", &watches)]);
        assert!(shown.contains("`versions` belongs in bundle.yaml") && !shown.contains("did you mean"), "{shown}");
    }
}

#[test]
fn every_mistake_in_bundle_yaml_is_shown_with_its_line() {
    let text = r#"
scope: Global
scale: {specReplicasPath: .spec.count, statusReplicasPath: .status.count}
spec:
  replicas: integer | defualt=1
validations:
  - {rule: "self.a <"}
let:
  name: x
  broken: "{{ 1 + }}"
inputs:
  both: {apiVersion: v1, kind: Secret, name: a, selector: {}}
secrets:
  password: {length: 0}
children:
  a:
    after: [b]
    redy: []
    ready:
      - {path: "$.a[", equals: 1}
      - {path: $.a}
      - {path: $.a, atLeast: many}
      - {path: $.a, matches: "("}
  b: {after: [a], update: recreate, keep: true, timeout: 5m, ignore: [$.metadata, $.stringData.a]}
  c: {hook: delete, after: [a], adopt: maybe}
  d: {}
conditions:
  Ready: {child: a}
status:
  children: {value: x}
  url: {child: a}
  size: {value: "{{ 1 }}", default: 0}
"#;
    insta::assert_snapshot!(problems(&[("b/bundle.yaml", text), ("b/templates/stray.tpl", ""), ("b/values.yml", "")]));
}

#[test]
fn templates_are_ordered_by_after_and_defaults_fill_what_is_not_given() {
    let text = "childDefaults: {after: [c], adopt: true}\nchildren:\n  a: {after: [b], adopt: false}\n";
    let litter = [
        ("b/templates/a.yaml~", "{{"),
        ("b/templates/#a.yaml#", "{{"),
        ("b/templates/README.md", "{{"),
        ("b/bundle.yaml", text),
    ];
    let project = load(&[&TEMPLATES[..], &litter].concat()).unwrap();
    let templates: Vec<_> =
        project.served_kinds[0].bundle.sources.iter().map(|t| (t.name.as_str(), t.depth, t.policy.adopt)).collect();
    assert_eq!(templates, [("c", 0, true), ("b", 1, true), ("a", 2, false)]);
}

#[test]
fn overrides_nest_and_take_the_type_of_their_field() {
    let watches = WATCHES.replace('}', r#", overrideValues: {replicas: $COUNT, image.tag: $COUNT, image.pull: true}, allowedNamespaces: [team-*, "*-a*b"]}"#);
    let project =
        load(&[TEMPLATES[0], ("watches.yaml", &watches), ("b/bundle.yaml", "spec: {replicas: integer}")]).unwrap();
    assert_eq!(project.served_kinds[0].overrides, json!({"replicas": 3, "image": {"tag": "3", "pull": true}}));
    let allowed =
        ["team-x", "x-axb", "x-ab", "steam-x", "x-a"].map(|name| project.served_kinds[0].allows_namespace(name));
    assert_eq!(allowed, [true, true, true, false, false]);
}
