//! The flags, annotations and permissions of Operator SDK's Helm operator.

use serde_json::{Value, json};
use ureq::tls::TlsConfig;

use crate::chart_parts::{CONFIG, WEB};
use crate::support::case::Case;
use crate::support::operator::Operator;
use crate::support::{items, text, until};

#[test]
fn the_scaffolds_flags_start_the_operator_and_its_metrics_need_tls_and_a_permission() {
    let case = Case::chart(&[CONFIG]);
    let watches = r#"- {group: @group, version: v1, kind: App, chart: c, unknown: 1, overrideValues: {text: '{{ env "GREETING" | upper }}'}}"#;
    case.write("watches.yaml", watches);
    case.install_crds();
    case.grant("", |role| {
        let reviews =
            json!({"apiGroups": ["*"], "resources": ["tokenreviews", "subjectaccessreviews"], "verbs": ["create"]});
        role["rules"].as_array_mut().unwrap().push(reviews);
    });
    let flags = "--metrics-require-rbac --metrics-secure=true --metrics-addr=127.0.0.1:0 --enable-leader-election \
        --health-probe-bind-address=127.0.0.1:0 --zap-devel --zap-encoder=json --zap-log-level 2 --zap-stacktrace-level=error \
        --zap-time-encoding=iso8601 --enable-http2=false --suppress-override-values --watches-file=./watches.yaml";
    let mut command = case.project.command(flags);
    let operator =
        Operator::spawn(command.env("KUBECONFIG", "kubeconfig").env("GREETING", "hi").env("OPERATOR_NAME", "old"));
    case.put("App/a", json!({"text": "mine"}));
    case.ready("App/a");
    assert_eq!(case.get("ConfigMap/a")["data"]["text"], "HI");
    case.exists("Lease/@ns-system/old");
    operator.logged("unknown key `unknown`");
    assert!(operator.log().lines().all(|line| line.starts_with('{')) && operator.log().contains("DEBUG"));

    let address = operator.logged("serving metrics requests on ");

    let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
    let agent = config.tls_config(TlsConfig::builder().disable_verification(true).build()).build().new_agent();
    let scrape = |scheme: &str, token: &str| {
        let request = agent.get(format!("{scheme}://{}/metrics", address.split('"').next().unwrap()));
        let mut answer = request.header("Authorization", format!("Bearer {token}")).call().ok()?;
        Some((answer.status().as_u16(), answer.body_mut().read_to_string().unwrap().contains("yop_resources")))
    };
    assert_eq!(scrape("http", &case.api.token), None);
    assert_eq!(scrape("https", ""), Some((401, false)));
    assert_eq!(scrape("https", "made-up"), Some((401, false)));
    assert_eq!(scrape("https", &case.token()), Some((403, false)));
    case.apply(
        "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: @ns-reader}, rules: [{nonResourceURLs: [/metrics], verbs: [get]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: @ns-reader},
  roleRef: {kind: ClusterRole, name: @ns-reader}, subjects: [{kind: ServiceAccount, name: yop, namespace: @ns-system}]}",
    );
    until("the permission", || scrape("https", &case.token()) == Some((200, true)));
}

#[test]
fn its_annotations_force_an_upgrade_set_a_period_and_make_a_deletion_wait() {
    let web = WEB.1.replace("{app: {{ .Release.Name }}}", "{app: {{ .Values.app | default \"one\" }}}");
    let case = Case::chart(&[CONFIG, ("web.yaml", &web)]);
    let operator = case.start();
    let annotate = |name: &str, value| case.annotate("App/a", &format!("helm.sdk.operatorframework.io/{name}"), value);
    case.put("App/a", json!({}));
    assert_eq!(case.ready("App/a")["metadata"]["finalizers"], Value::Null);

    case.put("App/a", json!({"app": "two"}));
    case.reports("App/a", "ReleaseFailed", "UpgradeError", &["spec.selector cannot be changed"]);
    annotate("upgrade-force", Some("True"));
    case.ready("App/a");
    assert_eq!(case.get("Deployment/a")["spec"]["selector"]["matchLabels"]["app"], "two");

    annotate("reconcile-period", Some("often"));
    case.stalls("App/a", "RenderFailed", &["reconcile-period", "often"]);
    annotate("reconcile-period", Some("1s"));
    case.ready("App/a");
    operator.idle_after(operator.passes() + 3.0);

    annotate("uninstall-wait", Some("true"));
    case.wait("App/a", |app| {
        app["metadata"]["finalizers"] == json!(["helm.sdk.operatorframework.io/uninstall-release"])
    });
    case.patch("ConfigMap/a", json!({"metadata": {"finalizers": ["test.example.com/hold"]}}));
    case.delete("App/a");
    case.reports("App/a", "Deployed", "UninstallSuccessful", &["waiting"]);
    case.patch("ConfigMap/a", json!({"metadata": {"finalizers": null}}));
    case.gone("App/a");
}

#[test]
fn permissions_that_are_enough_for_helm_are_enough_and_one_resource_cannot_make_the_operator_unready() {
    let reader = r#"
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }} }
data:
  home: {{ (lookup "v1" "Namespace" "" .Release.Namespace).kind | quote }}
  widget: "{{ .Capabilities.APIVersions.Has "@group/v1/Widget" }}"
---
{{ .Values.extra }}
"#;
    let case = Case::chart(&[("reader.yaml", reader)]);
    case.install_crds();
    case.grant("", |role| {
        let rules = role["rules"].as_array_mut().unwrap();
        let is_beyond_helm =
            |name: &Value| ["namespaces", "customresourcedefinitions", "apiservices"].contains(&text(name));
        rules.retain(|rule| !items(&rule["resources"]).iter().any(is_beyond_helm));
        rules.push(json!({"apiGroups": [""], "resources": ["namespaces"], "verbs": ["get"]}));
    });
    let operator = case.run("");
    case.put("App/a", json!({}));
    case.put("App/b", json!({"extra": "{apiVersion: v1, kind: LimitRange, metadata: {name: b}}"}));
    case.ready("App/a");
    case.stalls("App/b", "Forbidden", &["LimitRange/b"]);
    assert_eq!(case.get("ConfigMap/a")["data"], json!({"home": "Namespace", "widget": "false"}));
    until("the operator to be ready", || operator.http("/readyz").0 == 200);

    case.define_widget("Namespaced", "{type: object}", &[]);
    until("an edit to show the new kind", || {
        case.put("App/a", json!({"poke": fastrand::u32(..)}));
        case.ready("App/a");
        case.get("ConfigMap/a")["data"]["widget"] == "true"
    });
}
