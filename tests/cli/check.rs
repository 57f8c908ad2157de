use serde_json::Value;

use crate::render::WATCHES;
use crate::support::assert_has;
use crate::support::project::{Project, ROOT, transcript, yopctl};

const BUNDLE: &str = r#"spec:
  image: string
  port: integer | default=80
  debug: boolean | default=false
  tls: {secret: string}
let:
  labels: {app: "{{ spec.nmae | default(name) }}"}
secrets:
  password: {}
children:
  deployment: {after: [certificate]}
"#;

const DEPLOYMENT: &str = "apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ name }}
  {# A comment and a statement leave no line behind. #}
  {% if spec.debug %}
  lables: {{ lables }}
  annotations: {a: '{{ spec.tls.secrte }}{{ secrets.pasword }}{{ children.service.spec.clusterIP }}'}
  {% endif %}
spec:
  template:
    spec:
      containers:
        - name: web
          image: {{ spec.image }}
          resources: {requests: {cpu: 0.5}}
          imagePulPolicy: Always
          env:
            - {name: A, value: a}
            - name: A
              value: {{ spec.port }}
";

fn faulty() -> Project {
    Project::new(&[
        WATCHES,
        ("b/bundle.yaml", BUNDLE),
        ("b/templates/deployment.yaml", DEPLOYMENT),
        ("b/templates/service.yaml", "{apiVersion: v1, kind: Service, metadata: {name: '{{ name }}'}}"),
        ("b/templates/certificate.yaml", "{apiVersion: pki.example.com/v1, kind: Certificate, metadata: {name: c}}"),
        ("b/examples/good.yaml", "{apiVersion: t.example.com/v1, kind: App, metadata: {name: a}, spec: {image: web}}"),
        (
            "b/examples/wrong.yaml",
            "apiVersion: t.example.com/v1\nkind: App\nmetadata: {name: a}\nspec:\n  port: eighty",
        ),
        ("b/examples/typo.yaml", "apiVersion: t.example.com/v1\nkind: Ap\nmetadata: {name: a}"),
    ])
}

#[test]
fn every_problem_is_found_at_once_with_its_line() {
    let project = faulty();
    project.run("generate crds --out crds");
    project.replace("b/bundle.yaml", "default=80", "default=8080");
    insta::assert_snapshot!(project.transcript("check"));
    let json: Value = serde_json::from_slice(&project.command("check -o json").output().unwrap().stdout).unwrap();
    insta::assert_snapshot!("json", format!("{:#}", json["problems"][0]));
}

#[test]
fn a_bundle_that_does_not_load_is_still_read_for_other_mistakes() {
    let project = faulty();
    project.write("b/templates/service.yaml", "metadata:\n  labels: {{ toYaml .Values.labels | nindent 4 }}");
    assert_has(
        project.transcript("check"),
        &["exit 1", "is Helm's way", "did you mean `imagePullPolicy`?", "b does not load"],
    );
}

#[test]
fn a_hand_written_crd_must_keep_the_status() {
    let open = "{type: object, x-kubernetes-preserve-unknown-fields: true}";
    for (version, expected) in [
        ("name: v2".to_owned(), "does not serve App"),
        ("name: v1".to_owned(), "has no status subresource"),
        (format!("name: v1, subresources: {{status: {{}}}}, schema: {{openAPIV3Schema: {open}}}"), "exit 0"),
        (
            format!(
                "name: v1, subresources: {{status: {{}}}}, schema: {{openAPIV3Schema: {{properties: {{status: {{properties: {{conditions: {{items: {open}}}}}}}}}}}}}"
            ),
            "would prune status.children, status.observedGeneration",
        ),
    ] {
        let crd = format!(
            "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: a}},
              spec: {{group: t.example.com, names: {{kind: App}}, versions: [{{{version}}}]}}}}"
        );
        assert_has(
            Project::new(&[WATCHES, ("b/templates/a.yaml", ""), ("crds/a.yaml", &crd)]).transcript("check"),
            &[expected],
        );
    }
}

#[test]
fn what_is_right_is_not_reported_and_an_input_that_no_example_has_is_a_note() {
    let template = "{% from '_macros.j2' import shout %}{% set extra = {'a': 'b'} %}
apiVersion: v1
kind: ConfigMap
metadata: {name: '{{ shout(name) | lower }}'}
data:
  {% for key, value in spec.map.items() %}
  {{ key }}: '{{ loop.index }}{{ value }}{{ spec.map.anything }}'
  {% endfor %}
  <<: {{ render('_more.yaml', spec=extra, role='x') }}
  site: {{ inputs.site.data.k }}{{ spec.fromValues }}{{ spec.open | dig('a') | default('') }}
";
    let project = Project::new(&[
        WATCHES,
        (
            "b/bundle.yaml",
            "spec: {map: 'map[string]string | default={}', open: object}\ninputs: {site: {apiVersion: v1, kind: ConfigMap, name: site}}",
        ),
        ("b/values.yaml", "{fromValues: x, open: {}}"),
        ("b/templates/_macros.j2", "{% macro shout(text) %}{{ text | upper }}{% endmacro %}"),
        ("b/templates/_more.yaml", "more: {{ role }}{{ spec.a }}"),
        ("b/templates/a.yaml", template),
    ]);
    assert_has(project.transcript("check"), &["exit 0", "the input site", "add that object to examples/"]);
    project.write("b/examples/site.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: site}, data: {k: v}}");
    assert_has(project.transcript("check"), &["exit 0", "Found 0 problems, with 1 resource rendered."]);
}

#[test]
fn the_shipped_bundles_pass_check_and_their_cases() {
    assert_has(transcript(&yopctl(ROOT).arg("check").output().unwrap()), &["exit 0"]);
    let cases = ["database", "postgres", "tenant", "webapp"].map(|bundle| format!("ok   bundles/{bundle}/tests/"));
    assert_has(
        transcript(&yopctl(ROOT).arg("test").output().unwrap()),
        &[&["exit 0"], &cases.each_ref().map(String::as_str)[..]].concat(),
    );
}

#[test]
fn without_a_schema_a_near_miss_of_a_key_in_values_yaml_is_reported() {
    let project = Project::new(&[
        ("watches.yaml", "- {group: t.example.com, version: v1, kind: App, bundle: b}"),
        ("b/values.yaml", "tls: {enabled: false}"),
        ("b/templates/a.yaml", "{% if spec.tls.enbled or spec.tls.issuer %}{% endif %}"),
    ]);
    assert_has(project.transcript("check"), &["`spec.tls.enbled` is not in values.yaml", "Found 1 problem,"]);
}

#[test]
fn a_patch_for_a_kind_that_is_never_rendered_is_found() {
    let watches = "- {group: t.example.com, version: v1, kind: App, bundle: b, patches: [{target: {kind: Configmap}, patch: []}]}";
    let template = ("b/templates/a.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}");
    let seen = transcript(&Project::new(&[("watches.yaml", watches), template]).command("check").output().unwrap());
    assert_has(seen, &["exit 1", "watches.yaml:1", "never applies", "did you mean `ConfigMap`?"]);
}
