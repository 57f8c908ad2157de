//! `rotateKey`, and key pairs.

use serde_json::{Value, json};

use crate::support::case::Case;
use crate::support::invariants::condition;
use crate::support::items;
use crate::support::project::stdout;

/// The Job's arguments are the password that it logs in with, and the one that it sets.
const SWITCH: (&str, &str) = (
    "b/templates/switch.yaml",
    "
{% if previousSecrets.token %}
apiVersion: batch/v1
kind: Job
metadata: {name: switch}
spec:
  backoffLimit: 0
  template:
    metadata: {annotations: {dev.yop.dev/outcome: '{{ metadata.labels.outcome | default('run') }}'}}
    spec:
      restartPolicy: Never
      containers: [{name: main, image: tools, args: ['{{ previousSecrets.token }}', '{{ secrets.token }}']}]
{% endif %}",
);
const LOGIN: (&str, &str) = (
    "b/templates/login.yaml",
    "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {token: '{{ secrets.token }}'}}",
);
const BUNDLE: (&str, &str) = (
    "b/bundle.yaml",
    "
secrets: {token: {secretName: store, rotateKey: '{{ spec.rotation }}'}}
children: {switch: {update: once, onceKey: '{{ spec.rotation }}'}}",
);

/// The arguments of each Job that the operator has asked for, without repeats.
fn switches(case: &Case) -> Vec<Value> {
    let requests = case.api.audit(&case.user(), "ResponseComplete");
    let created = requests
        .iter()
        .filter(|event| event["objectRef"]["resource"] == "jobs" && event["responseStatus"]["code"] == 201);
    created.map(|event| event["requestObject"]["spec"]["template"]["spec"]["containers"][0]["args"].clone()).collect()
}

#[test]
fn a_value_is_drawn_when_the_key_changes_and_at_no_other_time() {
    let case = Case::new(&[LOGIN, ("b/bundle.yaml", "secrets: {token: {secretName: store}}")]);
    let release = |key: &str| {
        case.write("b/bundle.yaml", &format!("secrets: {{token: {{secretName: store, {key}}}}}"));
        let operator = case.start();
        operator.idle_after(1.0);
        operator
    };
    let token_with = |spec: Value| {
        case.put("App/a", spec);
        case.ready("App/a");
        case.secret("login", "token")
    };
    let operator = case.start();
    let first = token_with(json!({"rotation": 1}));
    drop(operator);
    let operator = release("rotateKey: '{{ spec.rotation }}'");
    assert_eq!(token_with(json!({"rotation": 1, "other": 1})), first);
    let second = token_with(json!({"rotation": 2}));
    assert_ne!(second, first);
    assert_eq!(case.secret("store", "yop.previous.token"), first);
    assert_eq!([token_with(json!({})), token_with(json!({"rotation": 2}))], [second.clone(), second.clone()]);
    drop(operator);
    let operator = release("");
    assert_eq!(token_with(json!({"rotation": 3})), second);
    drop(operator);
    let _operator = release("rotateKey: '{{ spec.rotation }}'");
    assert_eq!(token_with(json!({"rotation": 3, "other": 1})), second);
    assert!(!case.get("App/a").to_string().contains(&first));
}

#[test]
fn a_crash_at_any_write_of_a_rotation_draws_one_value_and_keeps_the_one_before() {
    let case = Case::new(&[SWITCH, LOGIN, BUNDLE]);
    let proxy = case.install_with_proxy();
    let operator = case.run("");
    case.put("App/a", json!({}));
    case.ready("App/a");
    drop(operator);
    let mut values = vec![case.secret("store", "token")];
    for rotation in [1, 2] {
        let generation = case.put("App/a", json!({"rotation": rotation}))["metadata"]["generation"].clone();
        case.crash_until(&proxy, || {
            // A child never has a value that is not stored.
            let [given, stored] = ["login", "store"].map(|name| case.secret(name, "token"));
            values.extend((values.last() != Some(&stored)).then_some(stored));
            assert!(values.contains(&given));
            let resource = case.get("App/a");
            condition(&resource, "Ready")["status"] == "True" && resource["status"]["observedGeneration"] == generation
        });
    }
    assert_eq!(switches(&case), [json!(values[..2]), json!(values[1..])]);
}

#[test]
fn a_second_rotation_waits_until_the_job_of_the_first_has_succeeded() {
    let case = Case::new(&[SWITCH, LOGIN, BUNDLE]);
    let _operator = case.start();
    case.put("App/a", json!({}));
    case.ready("App/a");
    let first = case.secret("store", "token");
    case.patch("App/a", json!({"metadata": {"labels": {"outcome": "fail"}}, "spec": {"rotation": 1}}));
    case.stalls("App/a", "ChildFailed", &["Job/switch"]);
    let second = case.secret("store", "token");
    case.patch("App/a", json!({"metadata": {"labels": null}, "spec": {"rotation": 2}}));
    case.stalls("App/a", "ChildFailed", &["Job/switch", "(and 1 more)"]);
    assert_eq!(case.secret("store", "token"), second);
    case.delete("Job/switch");
    case.ready("App/a");
    let third = case.secret("store", "token");
    assert_eq!(switches(&case), [json!([first, second]), json!([first, second]), json!([second, third])]);
}

#[test]
fn the_last_switch_has_the_last_value_however_the_job_is_keyed() {
    let bundle = BUNDLE.1.replace("onceKey: '", "onceKey: 'switch-");
    let case = Case::new(&[SWITCH, LOGIN, (BUNDLE.0, &bundle)]);
    let _operator = case.start();
    case.put("App/a", json!({}));
    case.ready("App/a");
    case.patch("App/a", json!({"metadata": {"labels": {"outcome": "hold"}}, "spec": {"rotation": 1}}));
    case.progresses("App/a", &["Job/switch"]);
    let second = case.secret("store", "token");
    case.patch("App/a", json!({"metadata": {"labels": null}, "spec": {"rotation": 2}}));
    case.progresses("App/a", &["(and 1 more)"]);
    case.pods("job-name=switch", "run");
    case.ready("App/a");
    assert_eq!(switches(&case).pop().unwrap(), json!([second, case.secret("store", "token")]));
}

#[test]
fn a_new_value_is_stored_whatever_the_policy_of_its_secret_or_else_nothing_gets_it() {
    let store =
        ("b/templates/store.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: store}, data: {own: YQ==}}");
    let secrets = "secrets: {token: {secretName: store, rotateKey: '{{ spec.rotation }}'}}";
    for policy in ["update: create-only", "ignore: [$.data]"] {
        let bundle = format!("{secrets}\nchildren: {{store: {{{policy}}}}}");
        let case = Case::new(&[store, LOGIN, (BUNDLE.0, &bundle)]);
        let _operator = case.start();
        let [first, second] = [1, 2].map(|rotation| {
            case.put("App/a", json!({"rotation": rotation}));
            case.ready("App/a");
            case.secret("login", "token")
        });
        assert_eq!(["yop.previous.token", "token"].map(|key| case.secret("store", key)), [first, second], "{policy}");
    }
    let case = Case::new(&[store, LOGIN, (BUNDLE.0, &format!("{secrets}\nchildren: {{store: {{shared: true}}}}"))]);
    case.apply(store.1);
    let _operator = case.start();
    case.put("App/a", json!({}));
    case.stalls("App/a", "WaitingForInput", &["Secret/store is shared", "token"]);
    assert!(case.get("Secret/login").is_null());
}

#[test]
fn status_shows_no_value_by_way_of_let_or_a_result_and_masks_nothing_else() {
    let bundle = "
secrets: {token: {secretName: store, rotateKey: '{{ spec.rotation }}'}}
inputs: {other: {apiVersion: v1, kind: ConfigMap, name: other}}
let: {data: '{{ inputs.other.data }}', url: '{{ data.url }}'}
children: {job: {update: once, onceKey: fixed, result: text}}
status: {url: {value: '{{ url }}'}, mode: {value: '{{ data.mode }}'}}";
    let job = "{apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {template: {
  metadata: {annotations: {dev.yop.dev/result: '{{ secrets.token }}', dev.yop.dev/outcome: hold}},
  spec: {restartPolicy: Never, containers: [{name: main, image: tools}] } } } }";
    let case = Case::new(&[(BUNDLE.0, bundle), ("b/templates/job.yaml", job)]);
    let _operator = case.start();
    let other = |url: &str| {
        format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: other}}, data: {{url: 'db/{url}', mode: none}}}}")
    };
    case.apply(&other(""));
    case.put("App/a", json!({}));
    case.progresses("App/a", &["Job/a"]);
    let token = case.secret("store", "token");
    case.apply(&other(&token));
    assert_eq!(case.wait("App/a", |app| app["status"]["url"] == "db/[redacted]")["status"]["mode"], "none");

    // The Job ends while the secrets are not read.
    case.delete("ConfigMap/other");
    case.reports("App/a", "Ready", "WaitingForInput", &["ConfigMap/other"]);
    case.pods("job-name=a", "run");
    let is_done = |child: &Value| child["done"].is_string();
    let resource = case.wait("App/a", |app| items(&app["status"]["children"]).iter().any(is_done));
    assert!(!resource.to_string().contains(&token));
    case.apply(&other(""));
    case.stalls("App/a", "ChildFailed", &["holds a generated secret"]);
}

#[test]
fn key_pairs_are_what_openssl_makes_of_them_and_a_lost_one_stalls() {
    let case = Case::new(&[
        (
            "b/bundle.yaml",
            "secrets: {rsa: {type: rsa}, ecdsa: {type: ecdsa}, ed25519: {type: ed25519, rotateKey: '{{ spec.v }}'}}",
        ),
        (
            "b/templates/public.yaml",
            "
apiVersion: v1
kind: ConfigMap
metadata: {name: public}
data:
  old: {{ previousSecrets.ed25519.public | default(omit) }}
  {% for name, pair in secrets | items %}
  {{ name }}: {{ pair.public }}
  {% endfor %}",
        ),
    ]);
    let _operator = case.start();
    case.put("App/a", json!({}));
    case.ready("App/a");
    let public = case.get("ConfigMap/public")["data"].clone();
    for name in ["rsa", "ecdsa", "ed25519"] {
        case.project.write("key.pem", case.secret("a-app-secrets", name));
        let mut openssl = std::process::Command::new("openssl");
        assert_eq!(
            stdout(openssl.args(["pkey", "-pubout", "-in"]).arg(case.project.path().join("key.pem"))),
            public[name]
        );
    }
    case.put("App/a", json!({"v": 1}));
    case.ready("App/a");
    let after = case.get("ConfigMap/public")["data"].clone();
    assert!(after["old"] == public["ed25519"] && after["ed25519"] != after["old"] && after["rsa"] == public["rsa"]);

    let own = stdout(std::process::Command::new("openssl").args(["ecparam", "-name", "prime256v1", "-genkey"]));
    case.patch("Secret/a-app-secrets", json!({"stringData": {"ecdsa": own}}));
    case.wait("ConfigMap/public", |now| now["data"]["ecdsa"] != public["ecdsa"]);
    case.patch("Secret/a-app-secrets", json!({"stringData": {"ecdsa": "hunter2"}}));
    case.stalls("App/a", "WaitingForInput", &["the key ecdsa of Secret/a-app-secrets is no private key"]);
    case.patch("Secret/a-app-secrets", json!({"data": {"ecdsa": null}}));
    case.stalls("App/a", "WaitingForInput", &["the key ecdsa of Secret/a-app-secrets is lost", "restore the Secret"]);
}
