//! What a chart sees in a cluster: draws, certificates, `lookup`, the time, capabilities and `crds/`.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use serde_json::{Value, json};

use crate::chart_parts::{CONFIG, LOGIN, WEB, hook};
use crate::support::case::Case;
use crate::support::invariants::condition;
use crate::support::project::stdout;
use crate::support::proxy::Treatment;
use crate::support::{assert_has, items, text, until};

const TLS: (&str, &str) = (
    "tls.yaml",
    r#"
{{- $old := (lookup "v1" "Secret" .Release.Namespace "tls").data }}
apiVersion: v1
kind: Secret
metadata: {name: tls}
data:
{{- if $old }}
  {{- toYaml $old | nindent 2 }}
{{- else }}
  {{- $ca := genCA "ca" 30 }}
  {{- $leaf := genSignedCert "web" nil (list "web.example") 3 $ca }}
  ca: {{ $ca.Cert | b64enc }}
  cert: {{ $leaf.Cert | b64enc }}
  key: {{ $leaf.Key | b64enc }}
{{- end }}
"#,
);

const CHANCE: (&str, &str) = (
    "chance.yaml",
    r#"
apiVersion: v1
kind: ConfigMap
metadata: {name: chance}
data:
  token: {{ randAlphaNum 24 | shuffle | quote }}
  since: {{ now | unixEpoch | quote }}
  release: {{ print .Release.IsInstall " " .Release.IsUpgrade " " .Release.Revision | quote }}
"#,
);

fn assert_trusted(authority: &str, leaf: &str) {
    let [authority, leaf] = [authority, leaf].map(|pem| CertificateDer::from_pem_slice(pem.as_bytes()).unwrap());
    let algorithms = webpki::ALL_VERIFICATION_ALGS;
    let anchors = [webpki::anchor_from_trusted_cert(&authority).unwrap()];
    let leaf = webpki::EndEntityCert::try_from(&leaf).unwrap();
    leaf.verify_for_usage(algorithms, &anchors, &[], UnixTime::now(), webpki::KeyUsage::server_auth(), None, None)
        .unwrap();
    leaf.verify_is_valid_for_subject_name(&ServerName::try_from("web.example").unwrap()).unwrap();
}

/// Changes the JSON under a key of the resource's secret store.
fn edit_store(case: &Case, key: &str, change: impl FnOnce(&mut Value)) {
    let mut stored: Value = serde_json::from_str(&case.secret("a-app-secrets", key)).unwrap();
    change(&mut stored);
    case.patch("Secret/a-app-secrets", json!({"data": {key: BASE64_STANDARD.encode(stored.to_string())}}));
}

#[test]
fn a_chart_full_of_chance_costs_one_write_for_each_child_and_is_then_silent_also_after_a_restart() {
    let case = Case::chart(&[LOGIN, TLS, CHANCE, WEB, ("NOTES.txt", "Token: {{ randAlphaNum 24 }}. Welcome.")]);
    case.install();
    let operator = case.run("--reconcile-period 50ms");
    case.put("App/a", json!({"checksums": ["login", "tls", "chance"]}));
    let app = case.ready("App/a");
    case.event("Ready");

    let mut writes = case.child_writes();
    writes[1..3].sort();
    let expected = ["secrets/a-app-secrets", "secrets/a-login", "secrets/tls", "configmaps/chance", "deployments/a"];
    assert_eq!(writes, expected.map(|object| format!("patch {object}")));
    assert_trusted(&case.secret("tls", "ca"), &case.secret("tls", "cert"));
    assert!(case.secret("tls", "key").starts_with("-----BEGIN RSA PRIVATE KEY-----\n"));
    let password = case.secret("a-login", "admin");
    assert!(password.len() == 20 && !password.contains("PLACEHOLDER") && !operator.log().contains(&password));
    assert_eq!(case.get("ConfigMap/chance")["data"]["release"], "true false 1");
    assert_eq!(condition(&app, "Deployed")["message"], "Token: [redacted]. Welcome.");
    let metadata = &case.get("Deployment/a")["metadata"];
    assert_eq!(metadata["labels"]["app.kubernetes.io/managed-by"], "Helm");
    assert_eq!(metadata["annotations"]["meta.helm.sh/release-name"], "a");
    assert_eq!(metadata["annotations"]["meta.helm.sh/release-namespace"], case.namespace);

    operator.has_made(operator.passes() + 2.0);
    let requests = case.requests();
    operator.has_made(operator.passes() + 10.0);
    assert_eq!(case.requests(), requests);
    operator.stop();
    let writes = case.writes();
    case.run("--reconcile-period 50ms").has_made(5.0);
    assert_eq!(case.writes(), writes);
    assert_eq!(stdout(&mut case.yopctl("diff")), "");
}

#[test]
fn draws_outlast_an_edit_of_the_chart_and_now_moves_only_with_the_values_or_the_chart() {
    let case = Case::chart(&[CHANCE]);
    let operator = case.start();
    case.put("App/a", json!({}));
    case.ready("App/a");
    let token = case.get("ConfigMap/chance")["data"]["token"].clone();
    let backdate = || {
        edit_store(&case, "yop.release.chart", |record| record["seen"] = 5.into());
        case.wait("ConfigMap/chance", |map| map["data"]["since"] == "5");
    };
    backdate();
    case.put("App/a", json!({"other": 1}));
    case.wait("ConfigMap/chance", |map| map["data"]["since"] != "5");
    backdate();
    operator.stop();

    case.project.replace("c/templates/chance.yaml", "data:\n", "data:\n  earlier: {{ randAlphaNum 10 | quote }}\n");
    case.write("c/templates/another.yaml", "# {{ randAlphaNum 24 }}");
    let _operator = case.run("");
    let data = &case.wait("ConfigMap/chance", |map| map["data"]["earlier"].is_string())["data"];
    assert!(data["token"] == token && data["since"] != "5", "{data}");
}

#[test]
fn a_password_stays_with_its_key_when_like_calls_come_and_go_and_when_the_chart_is_wrapped_or_renamed() {
    let passwords = r#"
{{- define "first" }}{{ randAlpha 9 }}{{ end }}{{ define "second" }}{{ randAlpha 9 }}{{ end }}
apiVersion: v1
kind: ConfigMap
metadata: {name: passwords}
data:
  {{- if .Values.more }}
  more-direct: {{ randAlpha 9 }}
  more-helper: {{ include "first" . }}
  more-shared: {{ template "second" . }}
  {{- end }}
  direct: {{ randAlpha 9 }}
  shared: {{ template "second" . }}
  {{- range .Values.users }}
  {{ . }}: {{ randAlpha 9 }}
  {{- end }}
"#;
    let case = Case::chart(&[("passwords.yaml", passwords)]);
    let mut operator = case.start();
    let after = |spec: Value| {
        case.put("App/a", spec);
        case.ready("App/a");
        case.get("ConfigMap/passwords")["data"].as_object().unwrap().clone()
    };
    let few = after(json!({"users": ["admin"]}));
    let all = after(json!({"users": ["reader", "admin"], "more": true}));
    assert!(few.iter().all(|(key, password)| all[key] == *password), "{few:?} {all:?}");
    assert_eq!(BTreeSet::from_iter(all.values().map(text)).len(), 7);

    case.write("watches.yaml", "- {group: @group, version: v1, kind: App, bundle: b}");
    for name in ["db", "cache"] {
        operator.stop();
        case.write("b/bundle.yaml", &format!("charts: {{{name}: {{path: ../c, values: '{{{{ spec }}}}'}}}}"));
        operator = case.run("");
        assert_eq!(after(json!({"users": ["reader", "admin"], "more": true, "unread": name})), all);
        let keys = case.get("Secret/a-app-secrets")["data"].as_object().unwrap().keys().cloned().collect::<Vec<_>>();
        assert_eq!(keys, [format!("yop.random.{name}")]);
    }

    operator.stop();
    case.write("b/bundle.yaml", "charts: {one: {path: ../c}, two: {path: ../c}}");
    let _operator = case.run("");
    case.stalls("App/a", "WaitingForInput", &["cannot tell whether yop.random.cache"]);
}

#[test]
fn a_password_comes_back_with_its_secret_and_is_never_given_to_another_key() {
    let case = Case::chart(&[LOGIN]);
    let _operator = case.start();
    case.put("App/a", json!({}));
    let admin = case.secret("a-login", "admin");
    case.put("App/a", json!({"users": ["reader", "admin"]}));
    assert_ne!(case.secret("a-login", "reader"), admin);
    case.ready("App/a");

    let before = case.get("Secret/a-login");
    case.delete("Secret/a-login");
    let after =
        case.wait("Secret/a-login", |now| !now.is_null() && now["metadata"]["uid"] != before["metadata"]["uid"]);
    assert_eq!(after["data"], before["data"]);
    case.patch("Secret/a-login", json!({"data": {"admin": null}}));
    assert_eq!(case.secret("a-login", "admin"), admin);
}

#[test]
fn lost_draws_stall_the_resource_until_the_command_in_the_message_accepts_new_ones() {
    let case = Case::chart(&[CHANCE]);
    let _operator = case.start();
    case.put("App/a", json!({}));
    case.ready("App/a");
    let before = case.get("ConfigMap/chance");
    case.delete("Secret/a-app-secrets");
    let app = case.stalls("App/a", "WaitingForInput", &["random values in Secret/a-app-secrets are lost"]);
    assert_eq!(case.get("ConfigMap/chance"), before);

    let commands = text(&condition(&app, "Stalled")["message"]).split('`').nth(1).unwrap();
    commands.split("kubectl ").skip(1).for_each(|one| drop(stdout(&mut case.kubectl(one.trim_end_matches(" && ")))));
    case.ready("App/a");
    assert_ne!(case.get("ConfigMap/chance")["data"]["token"], before["data"]["token"]);
}

#[test]
fn certificates_are_renewed_when_they_are_due_even_if_the_chart_keeps_what_it_looks_up() {
    assert_renews(TLS.1);
}

#[test]
fn a_certificate_is_renewed_in_the_secret_that_a_hook_has_left() {
    assert_renews(&TLS.1.replace("{name: tls}", "{name: tls, annotations: {helm.sh/hook: pre-install}}"));
}

fn assert_renews(template: &str) {
    let case = Case::chart(&[(TLS.0, template)]);
    let _operator = case.start();
    case.put("App/a", json!({}));
    case.ready("App/a");
    let [authority, leaf, key] = ["ca", "cert", "key"].map(|key| case.secret("tls", key));

    let now = jiff::Timestamp::now().as_second();
    edit_store(&case, "yop.random.chart", |draws| {
        for one in draws["certificates"].as_object_mut().unwrap().values_mut() {
            let two_thirds = one["request"]["days"].as_i64().unwrap() * 16 * 3600;
            assert!((one["renewAt"].as_i64().unwrap() - now - two_thirds).abs() < 300);
            one["renewAt"] = (now + 2).into();
        }
    });
    until("the renewal", || case.secret("tls", "cert") != leaf && case.secret("tls", "ca") != authority);
    assert_eq!(case.secret("tls", "key"), key);
    assert_trusted(&authority, &case.secret("tls", "cert"));
    assert_trusted(&case.secret("tls", "ca"), &leaf);
    case.ready("App/a");
}

#[test]
fn a_lookup_is_watched_also_while_it_finds_nothing() {
    let reader = r#"
apiVersion: v1
kind: ConfigMap
metadata: {name: seen}
data:
  one: {{ dig "data" "k" "nothing" (lookup "v1" "ConfigMap" .Release.Namespace "wanted") | quote }}
  all: "{{ range (lookup "v1" "LimitRange" "" "").items }}{{ if eq .metadata.namespace $.Release.Namespace }}{{ .metadata.name }}{{ end }}{{ end }}"
  none: "{{ len (lookup "v1" "Service" .Release.Namespace "").items }}"
"#;
    let case = Case::chart(&[("reader.yaml", reader)]);
    let _operator = case.start();
    case.put("App/a", json!({}));
    case.wait("ConfigMap/seen", |map| map["data"] == json!({"one": "nothing", "all": "", "none": "0"}));
    case.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: wanted}, data: {k: something}}");
    case.wait("ConfigMap/seen", |map| map["data"]["one"] == "something");
    case.apply("{apiVersion: v1, kind: LimitRange, metadata: {name: limits}}");
    case.wait("ConfigMap/seen", |map| map["data"]["all"] == "limits");
    case.delete("ConfigMap/wanted");
    case.wait("ConfigMap/seen", |map| map["data"]["one"] == "nothing");
}

#[test]
fn what_is_rendered_only_while_it_is_absent_stalls_with_no_write_unless_it_is_kept() {
    let once = r#"
{{- if not (lookup "v1" "Secret" .Release.Namespace .Release.Name) }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
  annotations: {helm.sh/resource-policy: {{ .Values.policy }} }
stringData: {password: {{ randAlphaNum 20 | quote }} }
{{- end }}
"#;
    let case = Case::chart(&[("once.yaml", once)]);
    let _operator = case.start();
    case.put("App/a", json!({"policy": "none"}));
    let app = case.stalls("App/a", "RenderFailed", &["never comes to rest", "Secret a"]);
    assert_eq!(condition(&app, "ReleaseFailed")["reason"], "InstallError");
    assert_eq!(case.child_writes(), [""; 0]);

    case.put("App/a", json!({"policy": "keep"}));
    case.ready("App/a");
    let password = case.secret("a", "password");
    case.delete("App/a");
    case.gone("App/a");
    assert_eq!(
        (case.secret("a", "password"), &case.get("Secret/a")["metadata"]["ownerReferences"]),
        (password, &Value::Null)
    );
}

#[test]
fn capabilities_are_the_clusters_and_are_watched() {
    let reader = r#"
apiVersion: v1
kind: ConfigMap
metadata: {name: seen}
data:
  version: {{ .Capabilities.KubeVersion.Version }}
  builtin: "{{ .Capabilities.APIVersions.Has "apps/v1/Deployment" }} {{ .Capabilities.APIVersions.Has "apps/v1beta1" }}"
  widget: "{{ .Capabilities.APIVersions.Has "@group/v1/Widget" }}"
"#;
    let case = Case::chart(&[("reader.yaml", reader)]);
    let _operator = case.start();
    case.put("App/a", json!({}));
    let version = &case.api.get("/version").unwrap()["gitVersion"];
    case.wait("ConfigMap/seen", |map| {
        map["data"] == json!({"version": version, "builtin": "true false", "widget": "false"})
    });
    case.define_widget("Namespaced", "{type: object}", &[]);
    case.wait("ConfigMap/seen", |map| map["data"]["widget"] == "true");
    case.delete("CustomResourceDefinition/widgets.@group");
    case.wait("ConfigMap/seen", |map| map["data"]["widget"] == "false");
}

#[test]
fn crds_are_created_once_and_shared_and_are_never_changed_or_deleted() {
    let crd = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.@group, labels: {edition: first}},
      spec: {group: @group, scope: Namespaced, names: {kind: Widget, plural: widgets},
        versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}";
    let widget = r#"
{{- if not (.Capabilities.APIVersions.Has "@group/v1/Widget") }}{{ if .Values.live }}{{ fail "crds/ comes first" }}{{ end }}{{ end }}
apiVersion: @group/v1
kind: Widget
metadata: {name: {{ .Release.Name }} }
"#;
    let case = Case::chart(&[("c/crds/widget.yaml", crd), ("widget.yaml", widget)]);
    let operator = case.start();
    for name in ["App/a", "App/b"] {
        case.put(name, json!({"live": true}));
        case.ready(name);
    }
    let made = case.get("CustomResourceDefinition/widgets.@group");
    assert_eq!(made["metadata"]["labels"], json!({"edition": "first"}));
    operator.stop();

    case.project.replace("c/crds/widget.yaml", "first", "second");
    let operator = case.run("");
    operator.idle_after(2.0);
    for name in ["a", "b"] {
        case.delete(&format!("App/{name}"));
        case.gone(&format!("Widget/{name}"));
    }
    assert_eq!(case.get("CustomResourceDefinition/widgets.@group")["metadata"], made["metadata"]);
}

#[test]
fn kinds_are_installed_in_helms_order_and_a_refused_one_holds_back_the_later_ones() {
    let others = "
{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: {{ .Values.port }} }]}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: a}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: @ns}}";
    let case = Case::chart(&[WEB, CONFIG, ("others.yaml", others), ("c/values.yaml", "port: 80")]);
    let _operator = case.start();
    case.put("App/a", json!({"port": -1}));
    case.stalls("App/a", "ApplyFailed", &["Service/a"]);
    assert!(case.get("Deployment/a").is_null());
    case.put("App/a", json!({}));
    let app = case.ready("App/a");
    let mut kinds =
        Vec::from_iter(case.child_writes().iter().map(|write| write[6..].split('/').next().unwrap().to_owned()));
    kinds.dedup();
    assert_eq!(kinds, ["serviceaccounts", "configmaps", "clusterroles", "services", "deployments"]);
    assert_eq!(items(&app["status"]["children"]).len(), 5);
    assert_has(stdout(&mut case.yopctl("status app.@group/a -n @ns")), &["✓ Deployment/a (chart)", "Deployed=True"]);

    case.delete("App/a");
    case.gone("App/a");
    assert!(case.get("ClusterRole/@ns").is_null());
}

#[test]
fn a_job_whose_time_to_live_is_over_does_not_run_again() {
    let job = "{apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {ttlSecondsAfterFinished: 0,
      template: {spec: {restartPolicy: Never, containers: [{name: job, image: 'job:1'}]}}}}";
    let case = Case::chart(&[("job.yaml", job)]);
    let operator = case.start();
    case.put("App/a", json!({}));
    case.ready("App/a");
    case.gone("Job/a");
    operator.reacts_to(|| case.annotate("App/a", "poke", Some("1")));
    assert_eq!(case.child_writes(), ["patch jobs/a"]);
}

#[test]
fn a_job_that_fails_and_is_removed_by_its_time_to_live_rests_before_it_runs_again() {
    for job in [hook("job", "pre-install", ""), hook("job", "", "").replace("helm.sh/hook", "note")] {
        let case = Case::chart(&[(
            "job.yaml",
            &job.replace("backoffLimit: 0", "backoffLimit: 0\n  ttlSecondsAfterFinished: 0"),
        )]);
        let operator = case.start();
        case.put("App/a", json!({"job": "fail"}));
        case.stalls("App/a", "ChildFailed", &["Job/job failed", "runs again after five minutes"]);
        let runs = || case.child_writes().iter().filter(|write| *write == "patch jobs/job").count();
        operator.reacts_to(|| case.annotate("App/a", "poke", Some("1")));
        assert_eq!(runs(), 1);
        case.put("App/a", json!({}));
        case.ready("App/a");
        assert_eq!(runs(), 2);
    }
}

#[test]
fn a_child_is_watched_though_its_watch_was_refused_just_before_it_was_made() {
    let case = Case::chart(&[("a.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {k: v}}")]);
    let proxy = case.install_with_proxy();
    let (release, released) = std::sync::mpsc::channel::<()>();
    let released = std::sync::Mutex::new(released);
    proxy.treat(move |request| {
        if request.method == "PATCH" {
            _ = released.lock().unwrap().recv();
        }
        if request.is_watch() && request.path.contains("configmaps") { Treatment::Forbid } else { Treatment::Pass }
    });
    let operator = case.run("");
    case.put("App/a", json!({}));
    operator.logged("is no longer watched");
    proxy.heal();
    drop(release);
    case.ready("App/a");
    case.patch("ConfigMap/a", json!({"data": {"k": "drifted"}}));
    case.wait("ConfigMap/a", |map| map["data"]["k"] == "v");
}
