//! Input that the commands must take, and mistakes that they must name.

use crate::support::assert_has;
use crate::support::project::Project;

const WATCHES: (&str, &str) = ("watches.yaml", "- {group: t.example.com, version: v1, kind: App, bundle: b}\n");
const APP: (&str, &str) = ("app.yaml", "{apiVersion: t.example.com/v1, kind: App, metadata: {name: a}, spec: {a: {}}}");
const HEAD: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";
const WIDGET: (&str, &str) =
    ("b/templates/widget.yaml", "apiVersion: x.example.com/v1\nkind: Widget\nmetadata: {name: a}\nspec: {color: red}");
const WIDGET_CRD: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widget-things.x.example.com}
spec:
  group: x.example.com
  scope: Namespaced
  names: {kind: Widget, plural: widget-things}
  versions:
    - name: v1
      served: true
      schema: {openAPIV3Schema: {properties: {spec: {type: object, required: [size, mode],
        properties: {color: {type: string}, size: {type: integer}, mode: {type: string, default: a}}}}}}";

fn rendered(data: &str) -> String {
    Project::new(&[WATCHES, APP, ("b/templates/a.yaml", &format!("{HEAD}{data}"))]).transcript("render app.yaml")
}

#[test]
fn templates_that_are_valid_render() {
    let comments = format!("data:\n{}  k: v", "  # note\n".repeat(500));
    let branches = format!("{{% if false %}}{}{{% else %}}data: {{k: v}}{{% endif %}}", "{% elif false %}".repeat(990));
    let sum = format!("data: {{k: '{{{{ {}1 }}}}'}}", "0 + ".repeat(990));
    for (data, expected) in [
        (&*comments, "k: v"),
        (&branches, "k: v"),
        (&sum, r#"k: "1""#),
        ("data: {k: '{% for start, end in [[1, 2]] %}{{ end }}{% endfor %}'}", r#"k: "2""#),
        ("data: {k: {{ ('{\"Values\": \"v\"}' | from_json).Values }} }", "k: v"),
        ("data: {k: {{ '70419358260193746528' }} }", "70419358260193746528"),
        (
            "data: {k: '{{ spec.a.b.c | default(1) }}-{{ spec.x[0]['y'].z | d(2) ~ spec.p.q is defined }}'}",
            "k: 1-2False",
        ),
        ("data: {k: 'x{{ spec.a.b.c is not undefined }}'}", "k: xfalse"),
        (
            "data: {k: '{{ ['False', 'NO', 'off', '0', '', 'maybe', 'true', 0] | map('bool') | map('int') | join }}'}",
            "00000110",
        ),
    ] {
        assert_has(rendered(data), &["exit 0", expected]);
    }
}

#[test]
fn chains_that_would_exhaust_the_stack_and_files_that_would_exhaust_memory_are_refused() {
    let branches = format!("{{% if false %}}{}{{% endif %}}", "{% elif false %}".repeat(20_000));
    let chains = ["1 + ", "not ", "1 if x else ", "- "].map(|link| format!("a: {{{{ {}1 }}}}", link.repeat(50_000)));
    for data in chains.into_iter().chain([branches, format!("a: {{{{ x{} }}}}", ".a|d".repeat(50_000))]) {
        assert_has(rendered(&data), &["exit 1", "more than 1000 `elif`s or operators"]);
    }
    let large = APP.1.replace("{a: {}}", &format!("{{a: [{}]}}", "{a: 1}, ".repeat(500_000)));
    let project = Project::new(&[WATCHES, ("app.yaml", &large), ("b/templates/a.yaml", HEAD)]);
    assert_has(project.transcript("render app.yaml"), &["exit 1", "maps and lists"]);
    project.write("app.yaml", APP.1.replace("{a: {}}", &format!("{{a: {}}}", "x".repeat(4 << 20))));
    assert_has(project.transcript("render app.yaml"), &["exit 0"]);
    project.write("app.yaml", APP.1.replace("{a: {}}", &format!("{{a: [{}]}}", "a,".repeat(800_000))));
    assert_has(project.transcript("render app.yaml"), &["exit 1", "more than 800000 keys and values"]);
}

#[test]
fn a_character_that_only_looks_like_a_space_is_named() {
    for data in ["data:\n  a:\u{a0}x\n  b: y", "data:\n  a:\u{a0}x", "data:\n\u{a0}\u{a0}a: x", "data: {a:\u{a0}x}"] {
        assert_has(rendered(data), &["exit 1", "a no-break space (U+00A0)"]);
    }
    assert_has(rendered("data:\n  my key:\u{a0}x\n  b: y"), &["exit 1", "a no-break space (U+00A0)"]);
    for prose in ["Note:\u{a0}x", "\n    Note:\u{a0}x", "\n    \u{3000}x"] {
        assert_has(rendered(&format!("data:\n  a: {prose}")), &["exit 0"]);
    }
}

#[test]
fn a_binary_helper_gives_its_bytes() {
    let template = format!("{HEAD}binaryData: {{k: {{{{ file('_logo.png') | b64encode }}}} }}");
    let project = Project::new(&[WATCHES, APP, ("b/templates/a.yaml", &template)]);
    project.write("b/templates/_logo.png", b"\x89PNG\r\n\x00\xff");
    assert_has(project.run("render app.yaml"), &["k: iVBORw0KAP8="]);
    project.replace("b/templates/a.yaml", "'_logo.png'", "['_logo.png'] | first");
    assert_has(project.run("render app.yaml"), &["k: iVBORw0KAP8="]);
    project.replace("b/templates/a.yaml", " | b64encode", "");
    assert_has(project.transcript("render app.yaml"), &["exit 1", "this file is not text"]);
    project.replace("b/templates/a.yaml", "file(", "render(");
    assert_has(project.transcript("render app.yaml"), &["exit 1", "_logo.png"]);
}

#[test]
fn a_given_secret_has_its_string_data_as_data() {
    let case = "
- name: a
  given: [{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {user: ann}}]
  expect: {objects: [{kind: ConfigMap, contains: {data: {user: YW5u}}}]}";
    let bundle = "inputs: {db: {apiVersion: v1, kind: Secret, name: db}}";
    let template = format!("{HEAD}data: {{{{ inputs.db.data }}}}");
    let project = Project::new(&[
        WATCHES,
        ("b/templates/a.yaml", &template),
        ("b/bundle.yaml", bundle),
        ("b/tests/a.yaml", case),
    ]);
    assert_has(project.transcript("test"), &["exit 0"]);
}

#[test]
fn a_child_is_held_to_its_crd_which_belongs_in_the_vendor_folder() {
    let project =
        Project::new(&[WATCHES, WIDGET, ("b/bundle.yaml", "spec: {a: string}"), ("crds/vendor/w.yaml", WIDGET_CRD)]);
    let found = project.transcript("check");
    assert_has(&found, &["exit 1", "spec.size is required", "Found 1 problem", "yop has no rules for a Widget"]);
    assert_has(project.run("generate rbac"), &["widget-things"]);
    project.replace(WIDGET.0, "example.com/v1", "example.com/v2");
    project.remove("crds/vendor/w.yaml");
    project.write("crds/w.yaml", WIDGET_CRD);
    assert_has(project.transcript("check"), &["does not serve Widget (x.example.com/v2)", "move it to crds/vendor/"]);
}

#[test]
fn a_plural_that_is_a_guess_is_called_one_until_it_is_given() {
    let project = Project::new(&[WATCHES, WIDGET]);
    assert_has(project.transcript("generate rbac"), &["the plural `widgets` of Widget.x.example.com is a guess"]);
    project.write("b/bundle.yaml", "kinds: [{apiVersion: x.example.com/v1, kind: Widget, plural: widget-things}]");
    let given = project.transcript("generate rbac");
    assert!(given.contains("- widget-things") && !given.contains("guess"), "{given}");
}

#[test]
fn check_finds_a_kind_that_always_renders_itself_and_passes_one_that_stops() {
    let child = "{apiVersion: t.example.com/v1, kind: App, metadata: {name: '{{ name }}x'}, spec: {depth: {{ spec.depth + 1 }} }}";
    let project = Project::new(&[
        WATCHES,
        ("b/templates/a.yaml", child),
        ("b/bundle.yaml", "spec: {depth: integer | default=0}"),
    ]);
    assert_has(project.transcript("check"), &["exit 1", "endless-nesting"]);
    project.write(
        WATCHES.0,
        "- {group: t.example.com, version: v1, kind: App, bundle: b, selector: {matchLabels: {top: x}}}",
    );
    assert_has(project.transcript("check"), &["exit 0"]);
    project.write(WATCHES.0, WATCHES.1);
    project.write("b/templates/a.yaml", format!("{{% if spec.depth < 3 %}}\n{child}\n{{% endif %}}"));
    assert_has(project.transcript("check"), &["exit 0"]);
}

#[test]
fn an_operator_keeps_its_name_when_another_kind_comes_first() {
    let project = Project::new(&[WATCHES, ("b/templates/a.yaml", HEAD)]);
    project.run("generate deploy --namespace ops --out deploy");
    let before = project.read("deploy/operator.yaml");
    project.write(WATCHES.0, WATCHES.1.replace("App", "First") + WATCHES.1);
    project.run("generate deploy --out deploy");
    assert_eq!(project.read("deploy/operator.yaml"), before);
    project.remove("deploy/rbac.yaml");
    assert_has(project.run("generate rbac"), &["name: app-operator", "firsts"]);
}

#[test]
fn init_notes_an_old_name_that_it_leaves_in_an_argument() {
    let manifests = "
{apiVersion: v1, kind: ConfigMap, metadata: {name: web-settings}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web},
 spec: {template: {spec: {containers: [{name: web, image: 'web:1', args: [--configmap=default/web-settings]}]}}}}";
    let project = Project::new(&[("in.yaml", manifests)]);
    let said = project.transcript("init . --group t.example.com --kind Web --from in.yaml");
    assert_has(&said, &["still has `web-settings` in spec.template.spec.containers[0].args[0]"]);
    assert_eq!(said.matches("still has").count(), 1, "{said}");
}
