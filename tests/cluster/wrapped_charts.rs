//! A chart as a part of a bundle.

use serde_json::{Value, json};

use crate::chart_parts::{CONFIG, LOGIN, WEB, hook};
use crate::support::case::Case;
use crate::support::invariants::condition;

/// A bundle with this bundle.yaml around a chart with these templates.
fn wrapping(bundle: &str, files: &[(&str, &str)]) -> Case {
    let case = Case::chart(files);
    case.write("watches.yaml", "- {group: @group, version: v1, kind: App, bundle: b}");
    case.write("b/bundle.yaml", bundle);
    case
}

#[test]
fn a_password_that_a_chart_keeps_by_lookup_stays_masked_in_a_status_field() {
    let bundle = "charts: {web: {path: ../c}}
status: {login: {child: web, kind: ConfigMap, path: $.data.login}}";
    let both = r#"{{- $old := (lookup "v1" "Secret" .Release.Namespace "login").data | default dict }}
{{- $password := "" }}
{{- if $old.admin }}{{ $password = b64dec $old.admin }}{{ else }}{{ $password = randAlphaNum 20 }}{{ end }}
{apiVersion: v1, kind: Secret, metadata: {name: login}, data: {admin: {{ b64enc $password }}, user: {{ b64enc "postgres" }} } }
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: config}, data: {login: "postgres:{{ $password }}" } }"#;
    let case = wrapping(bundle, &[("both.yaml", both)]);
    let _operator = case.start();
    for poke in 1..3 {
        case.put("App/a", json!({"poke": poke}));
        assert_eq!(case.ready("App/a")["status"]["login"], "postgres:[redacted]");
    }
    assert_eq!(case.get("ConfigMap/config")["data"]["login"], format!("postgres:{}", case.secret("login", "admin")));
}

#[test]
fn an_input_secret_stays_masked_in_a_status_field_though_a_chart_has_the_same_word() {
    let bundle = "inputs: {login: {apiVersion: v1, kind: Secret, name: login}}
charts: {web: {path: ../c, values: {password: '{{ inputs.login.data.password | b64decode }}'}}}
status: {login: {child: web, kind: ConfigMap, path: $.data.login}}";
    let config = r#"{apiVersion: v1, kind: ConfigMap, metadata: {name: config},
  data: {login: "admin:{{ .Values.password | default "changeme" }}" } }"#;
    // One is in the template, and the other in the chart's defaults.
    for password in ["changeme", "a-default-of-the-chart"] {
        let case = wrapping(bundle, &[("config.yaml", config)]);
        case.write("c/values.yaml", "password: a-default-of-the-chart");
        let _operator = case.start();
        let data = format!("stringData: {{password: {password}}}");
        case.apply(&format!("{{apiVersion: v1, kind: Secret, metadata: {{name: login}}, {data}}}"));
        case.put("App/a", json!({}));
        assert_eq!(case.ready("App/a")["status"]["login"], "admin:[redacted]");
    }
}

#[test]
fn a_chart_takes_part_in_order_rules_status_secrets_and_inputs() {
    let bundle = r#"
inputs: {image: {apiVersion: v1, kind: ConfigMap, name: image}}
secrets: {password: {}}
charts:
  web:
    path: ../c
    release: "{{ name }}-web"
    when: "{{ spec.on }}"
    values: {text: "{{ secrets.password }}", image: "{{ inputs.image.data.name }}", setup: hold}
children:
  later: {after: [web]}
  web:
    objects:
      - {kind: Deployment, ignore: ["$.spec.template.spec.containers[0].image"]}
      - {kind: ConfigMap, name: "{{ name }}-web", keep: true}
conditions:
  Configured: {child: web, kind: ConfigMap}
status:
  replicas: {child: web, kind: Deployment, name: "{{ name }}-web", path: $.status.readyReplicas, type: integer}
"#;
    let later = (
        "b/templates/later.yaml",
        "{apiVersion: v1, kind: Service, metadata: {name: later}, spec: {ports: [{port: 80}]}}",
    );
    let case = wrapping(bundle, &[CONFIG, LOGIN, WEB, later, ("hooks.yaml", &hook("setup", "post-install", ""))]);
    let _operator = case.start();
    case.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: image}, data: {name: 'web:7'}}");
    case.put("App/a", json!({"on": true}));
    let app = case.progresses("App/a", &["Job/setup", "it holds back later"]);
    assert!(condition(&app, "Configured")["status"] == "True" && case.get("Service/later").is_null());
    case.pods("hook=setup", "run");
    let app = case.ready("App/a");
    assert!(app["status"]["replicas"] == 1 && condition(&app, "Deployed").is_null());
    assert_eq!(case.get("ConfigMap/a-web")["data"]["text"], case.secret("a-app-secrets", "password"));
    assert_eq!(case.get("ConfigMap/a-web")["metadata"]["ownerReferences"], Value::Null);
    let login = case.secret("a-web-login", "admin");

    case.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: image}, data: {name: 'web:8'}}");
    case.put("App/a", json!({"on": true, "poke": 1}));
    case.ready("App/a");
    assert_eq!(case.get("Deployment/a-web")["spec"]["template"]["spec"]["containers"][0]["image"], "web:7");

    case.put("App/a", json!({"on": false}));
    ["Deployment/a-web", "Secret/a-web-login", "Job/setup"].iter().for_each(|object| case.gone(object));
    assert!(!case.get("ConfigMap/a-web").is_null());
    case.put("App/a", json!({"on": true}));
    case.exists("Job/setup");
    assert_eq!(case.secret("a-web-login", "admin"), login);
}

#[test]
fn a_value_that_goes_through_tpl_can_neither_read_nor_make_anything_outside_the_chart() {
    let bundle = "charts: {web: {path: ../c, values: {extra: '{{ spec.extra }}'}}}";
    let example = "{apiVersion: '@group/v1', kind: App, metadata: {name: x}, spec: {extra: '{apiVersion: v1, kind: LimitRange, metadata: {name: x}}'}}";
    let files =
        [CONFIG, LOGIN, ("extra.yaml", "{{ tpl (.Values.extra | default \"\") . }}"), ("b/examples/x.yaml", example)];
    let case = wrapping(bundle, &files);
    case.install_crds();
    // So that it is yop that refuses, and not the server.
    case.grant("", |role| role["rules"] = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]));
    let _operator = case.run("");
    let object = |kind: &str, metadata: &str| format!("{{apiVersion: {kind}, metadata: {{name: x, {metadata}}}}}");
    let lookup = |arguments: &str| format!("# {{{{ lookup {arguments} }}}}");
    for (extra, reason, why) in [
        (object("v1, kind: Pod", ""), "RenderFailed", "show the kind Pod (v1)"),
        (object("v1, kind: Pod", "annotations: {helm.sh/hook: pre-install}"), "RenderFailed", "show the kind Pod (v1)"),
        (object("rbac.authorization.k8s.io/v1, kind: ClusterRole", ""), "RenderFailed", "show the kind ClusterRole"),
        (object("v1, kind: ConfigMap", "namespace: @ns-system"), "Forbidden", "outside its resource's namespace"),
        (
            object("v1, kind: ConfigMap", "namespace: @ns-system, annotations: {helm.sh/hook: post-delete}"),
            "Forbidden",
            "outside its",
        ),
        (object("v1, kind: ConfigMap", "labels: {yop.dev/parent-id: x}"), "RenderFailed", "is yop's own to set"),
        (lookup(r#""v1" "Secret" "@ns-system" "x""#), "RenderFailed", "outside its resource's namespace"),
        (lookup(r#""v1" "Secret" "" """#), "RenderFailed", "outside its resource's namespace"),
        (lookup(r#""v1" "Pod" "@ns" "x""#), "RenderFailed", "may not look up Pod"),
        (lookup(r#""v1" "Node" "" """#), "RenderFailed", "may not look up Node"),
        (r#"{{ env "HOME" }}"#.to_owned(), "RenderFailed", "no function `env`"),
    ] {
        case.put("App/a", json!({"extra": extra}));
        case.stalls("App/a", reason, &[why]);
    }
    let is_outside =
        |request: &String| ["pods", "nodes", "clusterroles", "/x"].iter().any(|part| request.contains(part));
    assert!(case.child_writes().is_empty() && !case.requests().iter().any(is_outside), "{:?}", case.requests());

    let keys = r#"{apiVersion: v1, kind: ConfigMap, metadata: {name: x}, data: {keys: "{{ keys ((lookup "v1" "Secret" .Release.Namespace "a-app-secrets").data | default dict) }}"}}"#;
    case.put("App/a", json!({"extra": format!("{keys}\n---\n{}", object("v1, kind: LimitRange", ""))}));
    case.ready("App/a");
    assert!(!case.get("LimitRange/x").is_null() && !case.secret("a-app-secrets", "yop.random.web").is_empty());
    assert_eq!(case.get("ConfigMap/x")["data"]["keys"], "[]");
}

#[test]
fn a_chart_sees_a_generated_secret_before_it_is_stored() {
    let bundle = "{secrets: {password: {secretName: given}}, charts: {web: {path: ../c, values: {wants: true}}}}";
    let reader = r#"
{{- $secret := lookup "v1" "Secret" .Release.Namespace "given" }}
{{- if and .Values.wants (not $secret) }}{{ fail "there is no Secret" }}{{ end }}
{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {k: {{ dig "data" "password" "" $secret | b64dec | quote }} }}"#;
    let case = wrapping(bundle, &[("reader.yaml", reader)]);
    let _operator = case.start();
    case.put("App/a", json!({}));
    case.ready("App/a");
    assert_eq!(case.get("ConfigMap/a")["data"]["k"], case.secret("given", "password"));
    assert_eq!(case.child_writes(), ["patch secrets/given", "patch configmaps/a"]);
}

#[test]
fn a_cluster_scoped_resource_names_the_namespace_of_its_release() {
    let bundle = "{scope: Cluster, charts: {web: {path: ../c, namespace: '{{ spec.home }}'}}}";
    let case = wrapping(bundle, &[CONFIG, LOGIN]);
    case.write("watches.yaml", "- {group: @group, version: v1, kind: Tenant, bundle: b}");
    let _operator = case.start();
    case.apply("{apiVersion: '@group/v1', kind: Tenant, metadata: {name: a}, spec: {home: @ns}}");
    case.ready("Tenant/a");
    assert_eq!(case.get("ConfigMap/a")["metadata"]["annotations"]["meta.helm.sh/release-namespace"], case.namespace);
    case.secret("a-tenant-secrets", "yop.random.web");
}
