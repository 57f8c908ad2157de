use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::project::{Project, ROOT, stdout, yopctl};
use crate::support::{assert_has, yaml};

pub const WATCHES: (&str, &str) = ("watches.yaml", "- {group: t.example.com, version: v1, kind: App, bundle: b}\n");
pub const APP: (&str, &str) = ("app.yaml", "apiVersion: t.example.com/v1\nkind: App\nmetadata:\n  name: a\n");

const BUNDLE: &str = r#"
spec:
  size: integer | default=1 maximum=9
  mode: string | enum=fast,safe
validations:
  - {rule: "self.size < 5 || has(self.mode)", message: a large size needs a mode}
inputs:
  site: {apiVersion: v1, kind: ConfigMap, name: site}
secrets:
  password: {length: 12}
children:
  client: {after: [service]}
  goodbye: {hook: delete}
status:
  address: {child: service, path: $.spec.clusterIP}
"#;

fn project() -> Project {
    Project::new(&[
        WATCHES,
        APP,
        ("b/bundle.yaml", BUNDLE),
        ("b/values.yaml", "mode: safe\nport: 80"),
        (
            "b/templates/service.yaml",
            "apiVersion: v1\nkind: Service\nmetadata: {name: '{{ name }}'}\nspec: {type: LoadBalancer, ports: [{port: {{ spec.port }} }]}",
        ),
        (
            "b/templates/client.yaml",
            "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: '{{ name }}'}\ndata:\n  url: {{ secrets.password }}@{{ children.service.spec.clusterIP }}/{{ inputs.site.data.zone }}/{{ spec.size }}{{ spec.mode }}",
        ),
        (
            "b/templates/goodbye.yaml",
            "apiVersion: batch/v1\nkind: Job\nmetadata: {name: 'after-{{ children.client.metadata.name }}'}",
        ),
        ("site.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: site}, data: {zone: north}}"),
        (
            "live.yaml",
            "{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {clusterIP: 10.0.0.1}, status: {loadBalancer: {ingress: [{ip: x}]}}}",
        ),
    ])
}

#[test]
fn a_preview_says_what_is_known_only_after_apply() {
    let project = project();
    let runs =
        ["render app.yaml", "render app.yaml --with site.yaml", "render app.yaml --with site.yaml --deleting -o json"];
    insta::assert_snapshot!(runs.map(|arguments| project.transcript(arguments)).join("\n"));
    assert_has(
        project.run("render app.yaml --with site.yaml --with live.yaml"),
        &["url: PLACEHOLDERP@10.0.0.1/north/1safe"],
    );
}

#[test]
fn status_follows_the_live_children_that_are_supplied() {
    let project = project();
    let status = |with: &str| {
        serde_json::from_str::<Value>(&project.run(&format!("render app.yaml --status -o json {with}"))).unwrap()
    };
    assert_eq!(status("")["conditions"][0]["reason"], "WaitingForInput");
    assert_eq!(
        status("--with site.yaml")["conditions"][0]["message"],
        "Service/a has no load balancer address yet; it holds back client"
    );
    let ready = status("--with site.yaml --with live.yaml");
    crate::support::invariants::check(&json!({"metadata": {"generation": 1}, "status": ready}));
    assert_eq!([&ready["conditions"][0]["status"], &ready["address"]], ["True", "10.0.0.1"]);
}

#[test]
fn a_bad_resource_is_refused_at_its_line() {
    let project = project();
    let head = APP.1;
    let files = [
        format!("{head}spec:\n  size: 12\n  mdoe: fast\nspce: {{}}\n"),
        format!("{head}spec:\n  size: 6\n"),
        head.replace("v1", "v2"),
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\n".to_owned(),
        "just: text\n".to_owned(),
        String::new(),
    ];
    let shown = files.map(|text| (project.write("app.yaml", text), project.transcript("render app.yaml")).1).join("\n");
    insta::assert_snapshot!(
        shown
            + &project.transcript("render nowhere.yaml")
            + &project.transcript("render app.yaml -w other.yaml")
            + &project.transcript("render")
    );
}

#[test]
fn a_bad_rendering_is_refused_with_the_way_out() {
    let map = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c\n";
    let templates = [
        "apiVersion: v1\nkind: {{ 'Secret' }}\nmetadata: {name: s}".to_owned(),
        format!("{map}  labels: {{yop.dev/parent-id: x}}"),
        format!("{map}  labels: {{version: 1.2}}"),
        format!("{map}  namespace: other"),
        format!("{map}---\n{map}"),
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a/b}".to_owned(),
        "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {pin: 1234}".to_owned(),
        "{% macro m() %}kind: x{% endmacro %}{{ m() }}".to_owned(),
    ];
    let shown = templates
        .map(|text| Project::new(&[WATCHES, APP, ("b/templates/t.yaml", &text)]).transcript("render app.yaml"));
    insta::assert_snapshot!(shown.join("\n"));
}

#[test]
fn without_a_spec_the_crd_in_crds_defaults_and_validates_and_is_not_overwritten() {
    let crd = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: apps.t.example.com},
      spec: {group: t.example.com, scope: Cluster, names: {kind: App, plural: apps}, versions: [{name: v1, schema: {openAPIV3Schema:
        {properties: {spec: {type: object, properties: {zone: {type: string, default: north}}}}}}}]}}";
    let template = "apiVersion: v1\nkind: Namespace\nmetadata: {name: '{{ spec.zone }}'}";
    let project =
        Project::new(&[WATCHES, APP, ("crds/apps.t.example.com.yaml", crd), ("b/templates/t.yaml", template)]);
    assert_eq!(yaml(&project.run("render app.yaml"))[0]["metadata"], json!({"name": "north"}));
    project.write("app.yaml", format!("{}spec: {{zone: 1}}", APP.1));
    assert_has(project.transcript("render app.yaml"), &["exit 1", "spec.zone must be a string"]);
    project.write("b/bundle.yaml", "spec: {zone: string}");
    assert_has(project.transcript("generate crds --out crds"), &["exit 1", "was not generated by yopctl"]);
    assert_eq!(project.read("crds/apps.t.example.com.yaml"), crd);
}

#[test]
fn stdin_is_read_and_a_closed_pipe_is_no_error() {
    let example = || std::fs::File::open(format!("{ROOT}/bundles/webapp/examples/minimal.yaml")).unwrap();
    assert_eq!(yaml(&stdout(yopctl(ROOT).args(["render", "-"]).stdin(example()))).len(), 3);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output =
        yopctl(ROOT).args(["render", "-"]).stdin(example()).stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), output.stderr.len()), (Some(0), 0));
}
