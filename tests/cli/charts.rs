//! Charts in the commands. `tests/charts` holds the rendering itself to Helm's.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::helm::CHART_YAML;
use crate::support::project::{Project, stdout};
use crate::support::{assert_has, items, text, yaml};

const ENTRY: &str = "group: t.example.com, version: v1, kind: App";

const CONFIG: &str = "apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  values: {{ toJson .Values | quote }}
";

const SECRET: &str = r#"{{- $old := lookup "v1" "Secret" .Release.Namespace .Release.Name }}
apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }} }
data:
  password: {{ dig "data" "password" (randAlpha 11 | b64enc) $old }}
"#;

/// The chart `c` serves the kind, and `more` are further keys of its entry.
fn project(more: &str) -> Project {
    Project::new(&[
        ("watches.yaml", &format!("- {{{ENTRY}, chart: c, {more}}}")),
        ("a.yaml", "{apiVersion: t.example.com/v1, kind: App, metadata: {name: a}, spec: {size: 2}}"),
        ("c/Chart.yaml", CHART_YAML),
        ("c/values.yaml", "size: 1\nzone: north\n"),
        ("c/templates/config.yaml", CONFIG),
    ])
}

/// The bundle `b` serves the kind, and has the chart `c` beside it.
fn wrapped(manifest: &str) -> Project {
    let project = project("");
    project.write("watches.yaml", format!("- {{{ENTRY}, bundle: b}}"));
    project.write("b/bundle.yaml", manifest);
    project
}

fn objects(project: &Project, flags: &str) -> Vec<Value> {
    yaml(&project.run(&format!("render a.yaml {flags}")))
}

fn names(project: &Project, flags: &str) -> Vec<String> {
    objects(project, flags).iter().map(|object| text(&object["metadata"]["name"]).to_owned()).collect()
}

fn values(config: &Value) -> Value {
    serde_json::from_str(text(&config["data"]["values"])).unwrap()
}

fn shell(project: &Project, script: &str) -> String {
    stdout(Command::new("sh").args(["-ec", script]).current_dir(project.path()))
}

#[test]
fn a_chart_serves_a_kind_from_a_folder_or_an_archive() {
    let project = project("dryRunOption: server");
    assert_has(project.run("render a.yaml"), &["# c/templates/config.yaml\n", "namespace: default"]);
    let from_folder = objects(&project, "");
    assert_eq!(values(&from_folder[0]), json!({"size": 2, "zone": "north"}));
    shell(&project, "tar -czf c.tgz c; rm -r c");
    assert_has(project.transcript("render a.yaml"), &["exit 1", "there is no chart at c", "watches.yaml:1"]);
    project.replace("watches.yaml", "chart: c", "chart: c.tgz");
    assert_eq!(objects(&project, ""), from_folder);
}

#[test]
fn a_chart_may_be_saved_with_windows_line_ends_and_byte_order_marks() {
    let project = project("");
    project.write("c/.helmignore", "templates/old.yaml\n");
    project.write("c/templates/old.yaml", "{{ broken");
    project.write("c/values.schema.json", "{\n}\n");
    let expected = objects(&project, "");
    for name in [".helmignore", "Chart.yaml", "values.yaml", "values.schema.json", "templates/config.yaml"] {
        let name = format!("c/{name}");
        project.write(&name, format!("\u{feff}{}", project.read(&name).replace('\n', "\r\n")));
        assert_eq!(objects(&project, ""), expected, "{name}");
    }
}

#[test]
fn overrides_are_text_and_patches_apply() {
    let project = project(
        r#"overrideValues: {size: 3, image.tag: '{{ "$YOP_UNSET" | default "stable" | upper }}', list: "{a,b}"},
           patches: [{target: {kind: ConfigMap}, patch: [{op: add, path: /immutable, value: true}]}]"#,
    );
    let config = &objects(&project, "")[0];
    assert_eq!(values(config), json!({"size": "3", "zone": "north", "image": {"tag": "STABLE"}, "list": ["a", "b"]}));
    assert_eq!(config["immutable"], true);
}

#[test]
fn keys_that_do_not_go_with_a_chart_or_a_bundle_are_refused() {
    for (keys, refusal) in [
        ("chart: c, bundle: b", "a kind has a bundle or a chart"),
        ("chart: c, vars: {a: 1}", "a chart cannot read `vars`"),
        ("chart: c, overrideValues: {a: [1]}", "`a` must be text"),
        ("chart: c, overrideValues: {a: '{{ nope }}'}", "there is no function `nope`"),
        ("chart: c, overrideValues: {a: '{{ now | unixEpoch }}'}", "would change each time the operator starts"),
        ("chart: c, overrideValues: {a: '{{ randAlpha 3 }}'}", "would change each time the operator starts"),
        ("chart: b", "it has no Chart.yaml"),
        ("bundle: b, dryRunOption: server", "`dryRunOption` is for a chart"),
        ("bundle: b, kinds: []", "move it to bundle.yaml"),
        ("selector: {}", "name a `bundle`, or a Helm `chart`"),
    ] {
        let project = wrapped("charts: {c: {path: ../c}}");
        project.write("watches.yaml", format!("- {{{ENTRY}, {keys}}}"));
        assert_has(project.transcript("check"), &["exit 1", refusal]);
    }
}

#[test]
fn lookup_finds_what_is_given_and_a_draw_is_a_placeholder() {
    let project = project("");
    project.write("c/templates/config.yaml", SECRET);
    assert_has(project.transcript("render a.yaml"), &["password: UExBQ0VIT0xERVI=", "show as placeholders"]);
    let live = "{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: default}, data: {password: b2xk}}";
    project.write("live.yaml", live);
    assert_eq!(objects(&project, "--with live.yaml")[0]["data"]["password"], "b2xk");
    project.write("live.yaml", live.replace("default", "other"));
    assert_eq!(objects(&project, "--with live.yaml")[0]["data"]["password"], "UExBQ0VIT0xERVI=");

    project.write(
        "c/templates/NOTES.txt",
        r#"{{ range (lookup "v1" "Secret" "" "").items }}{{ fail .metadata.namespace }}{{ end }}"#,
    );
    assert_has(project.transcript("render a.yaml --with live.yaml"), &["exit 1", "error: other"]);
}

#[test]
fn an_error_names_the_file_the_line_and_the_chain_of_includes() {
    let project = project("");
    let helpers = "{{ define \"outer\" }}\n{{ include \"inner\" . }}{{ end }}\n{{ define \"inner\" }}\n{{ .Values.no.field }}{{ end }}";
    project.write("c/templates/_helpers.tpl", helpers);
    project.write("c/templates/config.yaml", "\n\n{{ include \"outer\" . }}");
    insta::assert_snapshot!(project.transcript("render a.yaml"));
}

#[test]
fn two_different_objects_of_one_name_are_refused_unless_both_are_in_crds() {
    let project = project("");
    let crd = |note| {
        format!(
            "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: a.b.c, labels: {{note: {note}}}}}}}"
        )
    };
    project.write("c/crds/a.yaml", crd("first"));
    project.write("c/crds/b.yaml", crd("second"));
    assert_eq!(names(&project, ""), ["a.b.c", "a"]);
    assert_eq!(objects(&project, "")[0]["metadata"]["labels"]["note"], "first");
    project.write("c/templates/other.yaml", CONFIG.replace("values:", "other:"));
    assert_has(
        project.transcript("render a.yaml"),
        &["exit 1", "ConfigMap/a is rendered twice, first by c/templates/config.yaml", "c/templates/other.yaml:2"],
    );
}

#[test]
fn a_bundle_gives_a_chart_its_values_its_release_and_its_condition() {
    let project = wrapped(
        r#"
secrets: {password: {}}
charts:
  cache:
    path: ../c
    release: "{{ name }}-cache"
    when: "{{ spec.size > 1 }}"
    values: {size: "{{ spec.size * 2 }}", word: "{{ secrets.password }}"}
children: {web: {after: [cache]}}"#,
    );
    let web = "{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {of: '{{ childLists.cache | length }}'}}";
    project.write("b/templates/web.yaml", web);
    let named = |name: &str| objects(&project, "").into_iter().find(|object| object["metadata"]["name"] == name);
    let seen = values(&named("a-cache").unwrap());
    assert_eq!([&seen["size"], &seen["zone"]], [&json!(4), &json!("north")]);
    assert_has(text(&seen["word"]), &["PLACEHOLDER"]);
    assert_eq!(named("web").unwrap()["data"]["of"], "1");
    project.replace("a.yaml", "size: 2", "size: 1");
    assert_eq!(named("a-cache"), None);
    assert_eq!(named("web").unwrap()["data"]["of"], "0");
}

#[test]
fn a_chart_in_a_bundle_stays_in_the_resources_namespace_unless_it_may_cross() {
    let elsewhere = CONFIG.replace("metadata:", "metadata:\n  namespace: other");
    for template in [&elsewhere, r#"{{ $_ := lookup "v1" "Secret" "other" "a" }}"#] {
        let project = wrapped("charts: {cache: {path: ../c}}");
        project.write("c/templates/config.yaml", template);
        assert_has(project.transcript("render a.yaml"), &["exit 1", "c/templates/config.yaml", "crossNamespace"]);
        project.write("b/bundle.yaml", "{charts: {cache: {path: ../c}}, children: {cache: {crossNamespace: true}}}");
        project.run("render a.yaml");
    }
}

#[test]
fn mistakes_under_charts_are_shown_with_their_lines() {
    let project = wrapped(
        "charts:\n  web: {path: ../c}\n  lost: {path: nowhere}\n  list: {path: ../c, values: [1]}\n  typo: {path: ../c, when: '{{ spek.a }}'}",
    );
    project.write("b/templates/web.yaml", "");
    insta::assert_snapshot!(project.transcript("check"));
}

#[test]
fn check_finds_what_fails_for_any_values_and_what_fails_for_an_example() {
    let project = project("");
    project.run("check");
    project.write("c/templates/NOTES.txt", r#"{{ required "give a host" .Values.host }}"#);
    assert_has(project.transcript("check"), &["exit 0", "is not rendered", "give a host"]);
    project.write("examples/a.yaml", project.read("a.yaml"));
    assert_has(project.transcript("check"), &["exit 1", "give a host", "[chart-refused]"]);
    project.replace("examples/a.yaml", "size: 2", "host: a");
    project.replace("c/templates/config.yaml", "\ndata:", "");
    assert_has(
        project.transcript("check"),
        &["exit 1", "c/templates/config.yaml", "metadata.values is not a known field"],
    );
    project.write("c/templates/unused.yaml", "{{ if false }}\n{{ toYml . }}{{ end }}");
    assert_has(project.transcript("check"), &["exit 1", "c/templates/unused.yaml:2", "`toYaml`"]);
}

#[test]
fn a_case_gives_a_chart_its_lookups_and_capabilities() {
    let project = project("");
    project.write("c/templates/secret.yaml", SECRET);
    let refusal =
        r#"{{ if .Capabilities.APIVersions.Has "a.b/v1" }}{{ fail .Capabilities.KubeVersion.Minor }}{{ end }}"#;
    project.write("c/templates/NOTES.txt", refusal);
    project.write(
        "tests/app.yaml",
        r#"
- name: the password stays
  resource: ../a.yaml
  given: [{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {password: b2xk}}]
  expect: {objects: [{kind: Secret, contains: {data: {password: b2xk}}}]}
- name: the cluster is seen
  resource: ../a.yaml
  kubeVersion: "1.29"
  apiVersions: [a.b/v1]
  expect: {error: "29"}"#,
    );
    assert_has(project.transcript("test"), &["exit 0", "2 cases passed"]);
    project.replace("tests/app.yaml", "1.29", "1.30");
    assert_has(project.transcript("test"), &["exit 1", "1 failed"]);
}

#[test]
fn rbac_covers_what_a_chart_spells_renders_lists_and_looks_up() {
    let project = project("kinds: [{apiVersion: a.example.com/v1, kind: Mouse, plural: mice}]");
    project.write("c/templates/off.yaml", "{{ if .Values.off }}\napiVersion: batch/v1\nkind: Job\n{{ end }}");
    project.write(
        "c/templates/computed.yaml",
        r#"{{ dict "apiVersion" "v1" "kind" "Service" "metadata" (dict "name" "a") | toYaml }}"#,
    );
    project.write("c/templates/NOTES.txt", r#"{{ lookup "v1" "Node" "" "" }}"#);
    let roles = yaml(&project.run("generate rbac"));
    let may = |verb: &str, resource: &str| {
        let has = |list: &Value, word: &str| items(list).contains(&word.into());
        roles
            .iter()
            .flat_map(|role| items(&role["rules"]))
            .any(|rule| has(&rule["verbs"], verb) && has(&rule["resources"], resource))
    };
    assert_eq!(
        ["configmaps", "jobs", "services", "mice", "nodes", "pods"].map(|kind| may("create", kind)),
        [true, true, true, true, false, false]
    );
    assert!(may("list", "nodes"));
}

#[test]
fn an_image_holds_the_chart_without_what_it_ignores() {
    let project = project("");
    project.write("c/.helmignore", "*.key");
    project.write("c/private.key", "");
    project.write("c/files/logo.png", [0xff, 0x00]);
    project.run("image --tag op --binary /usr/bin/env");
    let expected = objects(&project, "");
    let layer = &yaml(&shell(&project, "tar -xOf image.tar manifest.json"))[0][0]["Layers"][1];
    let listing = shell(&project, &format!("rm -r c; tar -xOf image.tar {layer} | tar -xzv"));
    assert!(listing.contains("project/c/files/logo.png") && !listing.contains("private.key"), "{listing}");
    assert_eq!(objects(&project, "-w project/watches.yaml"), expected);
}

#[test]
fn init_copies_a_chart_into_a_project_that_passes_its_own_checks() {
    let project = project("");
    shell(&project, "tar -czf packed.tgz c");
    for (kind, chart) in [("Folder", "c"), ("Archive", "packed.tgz")] {
        project.run(&format!("init new --group t.example.com --kind {kind} --chart {chart}"));
    }
    shell(&project, "rm -r c packed.tgz");
    project.run("check -w new/watches.yaml");
    assert_has(project.transcript("test -w new/watches.yaml"), &["exit 0", "2 cases passed"]);
    project.replace("new/examples/folder.yaml", "spec: {}", "spec: {size: big}");
    assert_has(project.transcript("render -w new/watches.yaml new/examples/folder.yaml"), &["exit 1", "spec.size"]);

    assert_has(
        project.transcript("init other --group t.example.com --kind App --chart c"),
        &["exit 1", "no chart at c"],
    );
    assert!(!project.path().join("other").exists());
}
