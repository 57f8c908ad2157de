//! `init --from ROLE`, and what `check` says to somebody who comes from Ansible or kro.

use serde_json::{Value, json};

use crate::support::project::Project;
use crate::support::{assert_has, yaml};

const ROLE: [(&str, &str); 11] = [
    (
        "old/roles/shop/defaults/main.yml",
        "---
# How many pods.
replica_count: 2
extra_labels: ''
extra_env: ''
affinity: {}
motd: |
  two
  lines
image: \"shop:{{ lookup('env', 'SHOP_VERSION') or tag }}\"
tag: '1'
queues: [a, b]
",
    ),
    ("old/roles/shop/meta/main.yml", "dependencies: [{role: common}]"),
    ("old/roles/common/defaults/main.yml", "product: shop\nreplica_count: 9"),
    ("old/roles/common/templates/labels.yml.j2", "product: '{{ product }}'"),
    ("old/roles/shop/files/start.sh", "echo {{ not jinja\n"),
    ("old/roles/shop/templates/site.conf.j2", "{% for tag in queues %}queue {{ tag | quote }};{% endfor %} tag {{ tag }}"),
    (
        "old/roles/shop/templates/deployment.yml.j2",
        "apiVersion: apps/v1
kind: Deployment
metadata:
  name: '{{ ansible_operator_meta.name }}'
  namespace: '{{ ansible_operator_meta.namespace }}'
  labels:
    {{ lookup('template', '../common/templates/labels.yml.j2') | indent(width=4) | trim }}
    {{ extra_labels | indent(width=4) }}
spec:
  replicas: {{ replica_count }}
  template:
    spec:
      affinity:
        {{ affinity | ansible.builtin.combine({'nodeAffinity': {} }) | to_nice_yaml | indent(8) }}
      containers:
        - name: shop
          image: {{ image }}
          args: {{ queues | to_json }}
          env:
            - {name: A, value: a}
{% if extra_env -%}
            {{ extra_env | indent(width=12, first=True) }}
{% endif %}
",
    ),
    (
        "old/roles/shop/templates/config.yml.j2",
        "apiVersion: v1
kind: ConfigMap
metadata:
  name: config
data:
  start.sh: \"{{ lookup('file', 'start.sh') }}\"
  site.conf: \"{{ lookup('template', 'site.conf.j2') }}\"
  motd: |
    {{ motd | indent(4) }}
",
    ),
    (
        "old/roles/shop/tasks/main.yml",
        "- k8s: {template: deployment.yml.j2}
- include_tasks: config.yml
  when: motd | length
- name: A Service for each queue
  kubernetes.core.k8s:
    definition:
      kind: Service
      metadata: {name: '{{ meta.name }}-{{ item }}'}
      spec: {ports: [{port: '{{ replica_count + 80 }}'}]}
  loop: '{{ queues }}'
",
    ),
    ("old/roles/shop/tasks/config.yml", "- k8s:\n    definition: \"{{ lookup('template', 'config.yml.j2') }}\"\n"),
    (
        "old/config/crd/bases/shops.yaml",
        "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: shops.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Shop, plural: shops}
  versions:
    - name: v1
      served: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, properties: {replicaCount: {type: integer}, image: {type: string}, motd: {type: string}, extraLabels: {type: string}, extraEnv: {type: string}}}
",
    ),
];
const INIT: &str = "init . --group example.com --kind Shop --from old/roles/shop";

fn render(project: &Project, spec: Value) -> Vec<Value> {
    project.write(
        "shop.yaml",
        json!({"apiVersion": "example.com/v1", "kind": "Shop", "metadata": {"name": "s"}, "spec": spec}).to_string(),
    );
    yaml(&project.run("render shop.yaml"))
}

#[test]
fn a_role_that_only_applies_objects_becomes_a_bundle_that_needs_no_edit_however_it_was_saved() {
    for save in [|text: &str| text.to_owned(), |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
        let project = Project::new(&[]);
        ROLE.iter().for_each(|(name, text)| project.write(name, save(text)));
        assert_has(project.transcript(INIT), &["exit 0", "left to port are 0 of ", "and 0 tasks"]);
        project.run("check");
        assert_has(project.read("bundles/shop/values.yaml"), &["# How many pods.\nreplicaCount: 2\n"]);
        let [config, deployment, first, _] = &render(&project, json!({}))[..] else { panic!() };
        assert_eq!(
            config["data"],
            json!({"start.sh": "echo {{ not jinja", "site.conf": "queue a;queue b; tag 1", "motd": "two\nlines\n\n"})
        );
        assert_eq!(deployment["metadata"], json!({"name": "s", "namespace": "default", "labels": {"product": "shop"}}));
        let container =
            json!({"name": "shop", "image": "shop:1", "args": ["a", "b"], "env": [{"name": "A", "value": "a"}]});
        assert_eq!(
            deployment["spec"]["template"]["spec"],
            json!({"affinity": {"nodeAffinity": {}}, "containers": [container]})
        );
        assert_eq!(json!([first["metadata"]["name"], first["spec"]]), json!(["s-a", {"ports": [{"port": 82}]}]));

        let spec = json!({"motd": "", "replicaCount": 3, "image": "own", "extraLabels": "a: b", "extraEnv": "- {name: B}\n- {name: C}"});
        let deployment = &render(&project, spec)[0];
        let container = &deployment["spec"]["template"]["spec"]["containers"][0];
        let shown = json!([
            deployment["spec"]["replicas"],
            deployment["metadata"]["labels"]["a"],
            container["image"],
            container["env"][2]
        ]);
        assert_eq!(shown, json!([3, "b", "own", {"name": "C"}]));
    }
}

#[test]
fn what_is_not_mechanical_is_listed_with_its_line() {
    let project = Project::new(&ROLE);
    project.write(
        "old/roles/shop/tasks/config.yml",
        "- name: Find the login\n  k8s_info: {kind: Secret}\n  register: login\n- k8s: {template: login.yml.j2}\n  when: not login.resources\n- shell: migrate\n- k8s: {definition: {kind: Secret, metadata: {name: a, ownerReferences: null}}}\n",
    );
    project.write(
        "old/roles/shop/templates/login.yml.j2",
        "apiVersion: v1\nkind: Secret\nstringData:\n  a: {{ lookup('password', '/dev/null') }}\n  b: {{ 1 | own_filter }}\n",
    );
    assert_has(project.transcript(INIT), &["exit 0", "left to port are 3 of ", "and 3 tasks"]);
    insta::assert_snapshot!(project.read("bundles/shop/PORTING.md"));
    let other = project.transcript("init new --group example.com --kind Other --from old");
    assert_has(other, &["exit 1", "name the role's own folder"]);
}

#[test]
fn check_names_the_habits_of_ansible_and_cel_and_folds_what_is_alike() {
    let many = String::from_iter((0..12).map(|number| format!("  k{number}: {{{{ unknown_{number} }}}}\n")));
    let head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n";
    let project = Project::new(&[
        ("watches.yaml", "- {group: example.com, version: v1, kind: App, bundle: .}"),
        ("values.yaml", "logLevel: info\ndebug: true"),
        (
            "templates/ansible.yaml",
            &format!(
                "{head}  a: {{{{ log_level }}}}\n  b: {{{{ log_level }}}}\n  c: {{{{ ansible_operator_meta.name }}}}\n  d: {{{{ lookup('env', 'A') }}}}
  whole: {{{{ spec.debug | quote }}}}\n  fine: --debug={{{{ spec.debug | lower }}}}
  script: |\n    DEBUG = {{{{ spec.debug }}}}\n    echo {{{{ spec.logLevel | quote }}}}\n    {{{{ spec.logLevel | indent(4) }}}}\n"
            ),
        ),
        ("templates/cel.yaml", &format!("{head}  a: ${{schema.spec.x}} ${{HOME}}\n  b: {{{{ has(spec.debug) }}}}\n")),
        ("templates/many.yaml", &format!("{head}{many}")),
        ("templates/operators.yaml", "{% if spec.debug && spec.logLevel != 'x' %}{% endif %}"),
    ]);
    insta::assert_snapshot!(project.transcript("check"));
    assert_eq!(project.transcript("check -o json").matches("no variable `log_level`").count(), 2);
}

#[test]
fn a_script_that_looks_like_kro_gets_a_note_and_passes_check() {
    let project = Project::new(&[
        ("watches.yaml", "- {group: example.com, version: v1, kind: App, bundle: .}"),
        (
            "templates/pod.yaml",
            "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  log.js: console.log(`${pod.metadata.name}`)\n",
        ),
    ]);
    let transcript = project.transcript("check");
    assert!(transcript.contains("exit 0"), "{transcript}");
    assert!(transcript.contains("note: templates/pod.yaml:5: kro's `${…}` is only text here"), "{transcript}");
}
