use serde_json::json;

use crate::support::case::Case;
use crate::support::until;
use crate::templates::*;

const INPUTS: (&str, &str) = (
    "b/bundle.yaml",
    r#"
inputs:
  own: {apiVersion: v1, kind: ConfigMap, name: "{{ name }}-in", ready: [{path: $.data.k, exists: true}]}
  spare: {apiVersion: v1, kind: ConfigMap, name: spare, optional: true}
  named: {apiVersion: v1, kind: Secret, name: "{{ spec.secret | default(omit) }}"}
  peers: {apiVersion: v1, kind: ServiceAccount, selector: {matchLabels: {of: "{{ name }}"}}}
children:
  config: {after: [extra]}
status:
  leak: {value: "{{ inputs.named.data.k }} {{ children.config.data.named }}"}
  copied: {value: "{{ children.config.data.named }}"}
"#,
);

const READER: (&str, &str) = (
    CONFIG.0,
    "
apiVersion: v1
kind: ConfigMap
metadata: {name: '{{ name }}'}
data:
  own: {{ inputs.own.data.k }}
  spare: {{ inputs.spare.data.k if inputs.spare }}
  named: {{ inputs.named.data.k | b64decode if inputs.named }}
  peers: {{ inputs.peers | map(attribute='metadata.name') | join(',') }}
",
);

fn input(case: &Case, name: &str, value: &str) {
    case.apply(&format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}, data: {{k: {value}}}}}"));
}

#[test]
fn inputs_are_waited_for_and_followed() {
    let case = Case::new(&[INPUTS, READER, EXTRA]);
    let _operator = case.start();
    let shows = |key: &str, value: serde_json::Value| drop(case.wait("ConfigMap/a", |map| map["data"][key] == value));
    case.put("App/a", json!({}));
    case.reports("App/a", "Ready", "WaitingForInput", &["the input own, ConfigMap/a-in, does not exist; create it"]);
    case.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: a-in}}");
    case.reports("App/a", "Ready", "WaitingForInput", &["$.data.k exists true (found nothing)"]);
    input(&case, "a-in", "one");
    case.ready("App/a");
    assert_eq!(case.get("ConfigMap/a")["data"], json!({"own": "one", "peers": ""}));
    input(&case, "spare", "two");
    shows("spare", json!("two"));
    case.delete("ConfigMap/spare");
    shows("spare", json!(null));
    for name in ["q", "p"] {
        case.apply(&format!("{{apiVersion: v1, kind: ServiceAccount, metadata: {{name: {name}, labels: {{of: a}}}}}}"));
    }
    shows("peers", json!("p,q"));
    case.patch("ServiceAccount/p", json!({"metadata": {"labels": null}}));
    shows("peers", json!("q"));

    case.put("App/a", json!({"secret": "s"}));
    case.reports("App/a", "Ready", "WaitingForInput", &["Secret/s"]);
    case.apply("{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {k: very-secret-text}}");
    let status = &case.ready("App/a")["status"];
    assert_eq!((status.get("leak"), &status["copied"]), (None, &json!("[redacted]")));

    case.delete("ConfigMap/a-in");
    case.reports("App/a", "Ready", "WaitingForInput", &["ConfigMap/a-in"]);
    case.delete("App/a");
    case.gone("App/a");
    assert_eq!(case.deletes(), ["configmaps/a"]);
}

#[test]
fn a_change_to_an_input_wakes_only_its_readers_and_other_objects_are_never_fetched() {
    let case = Case::new(&[INPUTS, READER, EXTRA]);
    let operator = case.start();
    for name in ["a", "b"] {
        input(&case, &format!("{name}-in"), "one");
        case.put(&format!("App/{name}"), json!({}));
        case.ready(&format!("App/{name}"));
    }
    crate::support::until("both events", || case.list("Event").len() == 2);
    operator.idle_after(0.0);
    let (passes, requests) = (operator.passes(), case.requests().len());
    input(&case, "unrelated", "x");
    operator.reacts_to(|| input(&case, "a-in", "two"));
    assert_eq!(operator.passes() - passes, 1.0);
    assert_eq!(case.requests()[requests..], ["get configmaps/a-in", "patch configmaps/a"]);
}

#[test]
fn an_input_in_another_namespace_needs_leave() {
    let bundle = "inputs: {ca: {apiVersion: v1, kind: ConfigMap, name: kube-root-ca.crt, namespace: '{{ spec.from }}', crossNamespace: false}}";
    let case = Case::new(&[CONFIG, ("b/bundle.yaml", bundle)]);
    let operator = case.start();
    case.put("App/a", json!({"from": "default"}));
    case.stalls("App/a", "Forbidden", &["inputs.ca", "`crossNamespace: true`"]);
    operator.stop();
    case.project.replace("b/bundle.yaml", "false", "true");
    let _operator = case.run("");
    case.ready("App/a");
    case.put("App/a", json!({"from": "kube-system"}));
    case.stalls("App/a", "Forbidden", &["`allowedNamespaces`"]);
}

#[test]
fn an_optional_input_is_none_while_it_or_even_its_kind_is_absent() {
    let bundle = "inputs:
  widget: {apiVersion: '@group/v1', kind: Widget, name: w, optional: true}
  space: {apiVersion: v1, kind: Namespace, name: '@ns-absent', optional: true, crossNamespace: true}";
    let template = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {k: '{{ inputs.widget is none }} {{ inputs.space is none }}'}}";
    let case = Case::new(&[("b/bundle.yaml", bundle), ("b/templates/config.yaml", template)]);
    let operator = case.start();
    case.put("App/a", json!({}));
    case.ready("App/a");
    assert_eq!(case.get("ConfigMap/a")["data"]["k"], "true true");
    let appears = || {
        case.define_widget("Namespaced", "{type: object}", &[]);
        case.apply("{apiVersion: '@group/v1', kind: Widget, metadata: {name: w}}");
        case.wait("ConfigMap/a", |map| map["data"]["k"] == "false true");
    };
    appears();
    case.delete("CustomResourceDefinition/widgets.@group");
    case.wait("ConfigMap/a", |map| map["data"]["k"] == "true true");
    until("the watch to end", || operator.log().contains("cannot watch"));
    operator.idle_after(1.0);
    appears();
}

#[test]
fn inputs_that_read_one_kind_at_two_versions_both_follow_it() {
    let bundle = "inputs:
  old: {apiVersion: '@group/v1', kind: Widget, name: w}
  new: {apiVersion: '@group/v2', kind: Widget, name: w}
  all: {apiVersion: '@group/v2', kind: Widget, selector: {matchLabels: {a: b}}}";
    let template = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {
        k: '{{ inputs.old.spec.size }} {{ inputs.new.spec.size }} {{ inputs.all[0].spec.size }}'}}";
    let case = Case::new(&[("b/bundle.yaml", bundle), ("b/templates/config.yaml", template)]);
    case.define_widget("Namespaced", "{type: object, properties: {size: {type: integer}}}", &["v2"]);
    case.apply("{apiVersion: '@group/v1', kind: Widget, metadata: {name: w, labels: {a: b}}, spec: {size: 1}}");
    let _operator = case.start();
    case.put("App/a", json!({}));
    case.wait("ConfigMap/a", |map| map["data"]["k"] == "1 1 1");
    case.patch("Widget/w", json!({"spec": {"size": 2}}));
    case.wait("ConfigMap/a", |map| map["data"]["k"] == "2 2 2");
}
