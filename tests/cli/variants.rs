//! Files as people save them give the same objects.

use std::os::unix::fs::symlink;

use crate::support::assert_has;
use crate::support::project::Project;

const FILES: [(&str, &str); 5] = [
    ("watches.yaml", "- group: t.example.com\n  version: v1\n  kind: App\n  bundle: my bundle\n"),
    ("my bundle/bundle.yaml", "spec:\n  text: string\n  size: integer | default=2\n"),
    ("my bundle/values.yaml", "zone: north\n"),
    (
        "my bundle/templates/the config.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ name }}\ndata:\n  {% if spec.size %}\n  file: |\n    größe {{ spec.size }}\n    {{ spec.text }}\n  {% endif %}\n  zone: {{ spec.zone }}\n",
    ),
    ("a.yaml", "apiVersion: t.example.com/v1\nkind: App\nmetadata:\n  name: a\nspec:\n  text: |-\n    één\n    two\n"),
];

const EXPECTED: &str = "---
# my bundle/templates/the config.yaml
apiVersion: v1
data:
  file: |
    größe 2
    één
    two
  zone: north
kind: ConfigMap
metadata:
  name: a
  namespace: default
";

const RESOURCE: &str = r#"{"apiVersion": "t.example.com/v1", "kind": "App", "metadata": {"name": "a"}, "spec": {"text": "\u00e9\u00e9n\ntwo"}}"#;

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").replace('\n', "\r\n").encode_utf16().flat_map(unit).collect()
}

#[test]
fn every_file_may_be_saved_in_any_of_these_ways() {
    type Save = fn(&str) -> Vec<u8>;
    let ways: [(&str, Save); 9] = [
        ("CRLF", |text| text.replace('\n', "\r\n").into()),
        ("CR", |text| text.replace('\n', "\r").into()),
        ("BOM", |text| format!("\u{feff}{text}").into()),
        ("UTF-16 LE", |text| utf16(text, u16::to_le_bytes)),
        ("UTF-16 BE", |text| utf16(text, u16::to_be_bytes)),
        ("no final newline", |text| text.trim_end().into()),
        ("--- around it", |text| format!("---\n{text}---\n").into()),
        ("empty documents", |text| format!("# first\n---\n---\n{text}---\n# last\n...\n").into()),
        ("a directive", |text| format!("%YAML 1.1\n---\n{text}").into()),
    ];
    for (way, save) in ways {
        for (name, text) in FILES {
            let project = Project::new(&FILES);
            project.write(name, save(text));
            assert_eq!(project.run("render a.yaml"), EXPECTED, "{name} with {way}");
        }
    }
}

#[test]
fn every_file_may_be_json_or_use_anchors_and_a_resource_may_come_from_kubectl() {
    let from_kubectl = "apiVersion: v1
items:
- apiVersion: t.example.com/v1
  kind: App
  metadata:
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: |
        {\"spec\":{\"text\":\"old\"}}
    creationTimestamp: \"2026-01-02T03:04:05Z\"
    finalizers: [yop.dev/cleanup]
    generation: 7
    managedFields:
    - {manager: kubectl, operation: Update, fieldsV1: {'f:spec': {.: {}}}}
    name: a
    namespace: default
    resourceVersion: \"812\"
    uid: 5c1e7b0e-0000-4000-8000-000000000001
  spec: {size: 2, text: \"één\\ntwo\"}
  status:
    children:
    - {apiVersion: v1, kind: ConfigMap, name: a, namespace: default, ready: true, template: the config, fields: abc}
    observedGeneration: 7
kind: List
metadata: {resourceVersion: \"\"}
";
    for (name, text) in [
        (
            "watches.yaml",
            "[\n\t{\"group\":\"t.example.com\",\"version\":\"v1\",\"kind\":\"App\",\"bundle\":\"./my bundle/\"}\n]",
        ),
        (
            "watches.yaml",
            "- &a {group: t.example.com, version: v1, kind: Other, bundle: my bundle}\n- {<<: *a, kind: App}",
        ),
        ("my bundle/bundle.yaml", r#"{"spec": {"text": "string", "size": "integer | default=2"}}"#),
        ("my bundle/bundle.yaml", "types: {T: &t {text: string}}\nspec: {<<: *t, size: integer | default=2}"),
        ("a.yaml", RESOURCE),
        ("a.yaml", &format!(r#"{{"apiVersion": "v1", "kind": "List", "items": [{RESOURCE}]}}"#)),
        ("a.yaml", &FILES[4].1.replace("  name: a", "  <<: [&m {name: a}, *m]")),
        ("a.yaml", from_kubectl),
    ] {
        let project = Project::new(&FILES);
        project.write(name, text);
        assert_eq!(project.run("render a.yaml"), EXPECTED, "{text}");
    }
}

#[test]
fn what_editors_leave_in_templates_is_passed_over() {
    let project = Project::new(&FILES);
    for name in
        ["a.yaml~", "#a.yaml#", ".a.yaml.swp", "a.yaml.bak", "a.yaml.orig", ".DS_Store", "._a.yaml", "Thumbs.db"]
    {
        project.write(&format!("my bundle/templates/{name}"), b"{{ \0\xff");
    }
    symlink("someone@host.123", project.path().join("my bundle/templates/.#a.yaml")).unwrap();
    assert_eq!(project.run("render a.yaml"), EXPECTED);
}

#[test]
fn a_project_may_be_mounted_from_config_maps() {
    let project = Project::new(&FILES[4..]);
    for (name, text) in &FILES[..4] {
        let (folder, file) = name.rsplit_once('/').unwrap_or((".", name));
        project.write(&format!("{folder}/..2026_01_02/{file}"), text);
        let _ = symlink("..2026_01_02", project.path().join(folder).join("..data"));
        symlink(format!("..data/{file}"), project.path().join(name)).unwrap();
    }
    assert_eq!(project.run("render a.yaml"), EXPECTED);
}

#[test]
fn a_file_that_cannot_be_read_for_sure_is_refused_with_the_cause() {
    let (project, resource) = (Project::new(&FILES), FILES[4].1);
    let other = "apiVersion: v1\nkind: Service\nmetadata: {name: s}\n";
    let cases = [
        resource.chars().map(|c| c as u8).collect(),
        utf16(resource, u16::to_le_bytes)[2..].to_vec(),
        resource.replace("  name", "\tname").into(),
        resource.repeat(2).into(),
        other.into(),
        b"# nothing yet\n".to_vec(),
    ];
    insta::assert_snapshot!(
        cases.map(|bytes| (project.write("a.yaml", bytes), project.transcript("render a.yaml")).1).concat()
    );
    project.write("a.yaml", format!("{other}---\n{resource}"));
    assert_has(project.transcript("render a.yaml"), &["exit 0", EXPECTED, "passing over Service/s"]);
}
