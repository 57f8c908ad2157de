use std::sync::{Arc, Barrier};

use serde_json::{Value, json};

use crate::support::case::Case;
use crate::support::invariants::condition;
use crate::support::project::stdout;
use crate::support::proxy::Treatment;
use crate::support::text;
use crate::templates::*;

const PASSWORD: (&str, &str) = ("b/bundle.yaml", "secrets: {password: {length: 30}}");
const USER: (&str, &str) = (
    CONFIG.0,
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ name }}'}, data: {k: '{{ secrets.password }}'}}",
);

fn password(case: &Case) -> String {
    case.ready("App/a");
    let stored = case.secret("a-app-secrets", "password");
    assert_eq!(case.get("ConfigMap/a")["data"]["k"], stored);
    stored
}

#[test]
fn a_secret_is_made_once_and_survives_a_restart_a_new_release_and_a_restore() {
    let case = Case::new(&[PASSWORD, USER]);
    let operator = case.start();
    case.put("App/a", json!({}));
    let first = password(&case);
    assert!(first.len() == 30 && first.chars().all(|c| c.is_ascii_alphanumeric()));
    operator.stop();

    case.write("b/bundle.yaml", "secrets: {password: {length: 10}, added: {}}");
    let operator = case.run("");
    assert_ne!(case.secret("a-app-secrets", "added"), first);
    assert_eq!(password(&case), first);
    assert!(!operator.log().contains(&first));
    operator.stop();

    // A backup tool brings the objects back with new UIDs, no status and no record of who set what.
    let children = ["Secret/a-app-secrets", "ConfigMap/a"];
    let saved: Vec<Value> = children.iter().map(|child| case.get(child)).collect();
    ["App/a"]
        .iter()
        .chain(&children)
        .for_each(|object| _ = case.api.call("DELETE", &case.path(object), "application/json", &json!({})));
    let app = case.put("App/a", json!({}));
    for mut object in saved {
        object["metadata"]
            .as_object_mut()
            .unwrap()
            .retain(|key, _| ["name", "namespace", "labels", "annotations"].contains(&key.as_str()));
        case.api.call("POST", &case.path(object["kind"].as_str().unwrap()), "application/json", &object).unwrap();
    }
    let _operator = case.run("");
    assert_eq!(password(&case), first);
    assert!(
        children.iter().all(|child| case.get(child)["metadata"]["ownerReferences"][0]["uid"] == app["metadata"]["uid"])
    );
}

#[test]
fn two_replicas_that_race_agree_on_one_value() {
    let case = Case::new(&[PASSWORD, USER]);
    let (proxy, both) = (case.install_with_proxy(), Arc::new(Barrier::new(2)));
    proxy.treat(move |request| {
        if request.path.contains("/secrets/")
            && String::from_utf8_lossy(&request.body).contains(r#""resourceVersion":"1""#)
        {
            both.wait();
        }
        Treatment::Pass
    });
    let operators = [case.run(""), case.run("")];
    case.put("App/a", json!({}));
    operators.iter().for_each(|operator| operator.idle_after(1.0));
    let stored = password(&case);
    let sent = case.api.audit(&case.user(), "ResponseComplete").into_iter().map(|event| event["requestObject"].clone());
    let used: Vec<Value> =
        sent.filter(|body| body["kind"] == "ConfigMap").map(|body| body["data"]["k"].clone()).collect();
    assert!(!used.is_empty() && used.iter().all(|value| *value == stored), "{used:?}");
}

#[test]
fn a_lost_secret_stalls_the_resource_until_it_is_supplied() {
    let case = Case::new(&[PASSWORD, USER]);
    let _operator = case.start();
    case.put("App/a", json!({}));
    let first = password(&case);
    case.delete("Secret/a-app-secrets");
    case.stalls(
        "App/a",
        "WaitingForInput",
        &["is lost", "create secret generic a-app-secrets --from-literal=password="],
    );
    assert!(case.get("Secret/a-app-secrets").is_null() && case.get("ConfigMap/a")["data"]["k"] == first);
    let theirs =
        case.apply("{apiVersion: v1, kind: Secret, metadata: {name: a-app-secrets}, stringData: {password: supplied}}");
    assert_eq!(password(&case), "supplied");
    assert_eq!(case.get("Secret/a-app-secrets"), theirs);
}

#[test]
fn the_command_in_the_message_brings_back_a_lost_secret_as_a_child() {
    let own = "{% if spec.own %}{apiVersion: v1, kind: Secret, metadata: {name: '{{ name }}-app-secrets'}}{% endif %}";
    let case = Case::new(&[PASSWORD, USER, ("b/templates/own.yaml", own)]);
    let _operator = case.start();
    for own in [true, false] {
        case.put("App/a", json!({"own": own}));
        password(&case);
        case.delete("Secret/a-app-secrets");
        let app = case.stalls("App/a", "WaitingForInput", &["is lost"]);
        let commands = text(&condition(&app, "Stalled")["message"]).split('`').nth(1).unwrap().replace('…', "supplied");
        commands
            .split("kubectl ")
            .skip(1)
            .for_each(|one| drop(stdout(&mut case.kubectl(one.trim_end_matches(" && ")))));
        case.wait("Secret/a-app-secrets", |secret| {
            secret["metadata"]["ownerReferences"][0]["uid"] == case.uid("App/a")
        });
        assert_eq!(password(&case), "supplied");
    }
}

#[test]
fn the_secret_stays_with_kept_data_of_a_kind_that_no_release_and_no_status_knows_any_more() {
    let bundle = "{secrets: {password: {}}, children: {claim: {keep: true}}}";
    let case = Case::new(&[("b/bundle.yaml", bundle), USER, CLAIM]);
    let operator = case.start();
    case.put("App/a", json!({}));
    let first = password(&case);
    operator.stop();
    case.project.remove(CLAIM.0);
    case.write(PASSWORD.0, PASSWORD.1);
    let _operator = case.run("");
    case.delete("App/a");
    case.gone("ConfigMap/a");
    case.put("App/a", json!({}));
    assert_eq!(password(&case), first);
    assert_eq!(case.get("Secret/a-app-secrets")["metadata"]["ownerReferences"], Value::Null);
}

#[test]
fn the_secret_outlives_a_parent_whose_volumes_do() {
    let case = Case::new(&[PASSWORD, USER, STATEFUL_SET]);
    let _operator = case.start();
    case.put("App/a", json!({}));
    let first = password(&case);
    case.delete("App/a");
    case.gone("StatefulSet/a");
    case.gone("ConfigMap/a");
    case.put("App/a", json!({}));
    assert_eq!(password(&case), first);
}

#[test]
fn one_store_does_not_make_the_secrets_of_another_look_lost() {
    let bundle = "secrets: {password: {}, other: {secretName: kept, keep: true}}";
    let case = Case::new(&[("b/bundle.yaml", bundle), USER]);
    let proxy = case.install_with_proxy();
    let is_first_store = |body: &[u8]| String::from_utf8_lossy(body).contains(r#""name":"a-app-secrets""#);
    proxy.treat(move |request| match request.path.contains("/secrets/") && is_first_store(&request.body) {
        true => Treatment::Reset,
        false => Treatment::Pass,
    });
    let operator = case.run("");
    case.put("App/a", json!({}));
    case.reports("App/a", "Ready", "ApplyFailed", &["Secret/a-app-secrets"]);
    let kept = case.secret("kept", "other");
    drop(operator);
    proxy.heal();
    let _operator = case.run("");
    let first = password(&case);

    case.delete("App/a");
    ["App/a", "ConfigMap/a", "Secret/a-app-secrets"].iter().for_each(|object| case.gone(object));
    case.put("App/a", json!({}));
    assert_ne!(password(&case), first);
    assert_eq!(case.secret("kept", "other"), kept);
}

#[test]
fn a_secret_that_a_rollback_drops_is_still_there_for_the_next_release() {
    let case = Case::new(&[USER]);
    let values = ["password: {}, added: {}", "password: {}", "password: {}, added: {}"].map(|secrets| {
        case.write("b/bundle.yaml", &format!("secrets: {{{secrets}}}"));
        let _operator = case.start();
        case.put("App/a", json!({"release": secrets}));
        case.ready("App/a");
        case.get("Secret/a-app-secrets")["data"]["added"].clone()
    });
    assert!(values[0].is_string() && values.iter().all(|value| *value == values[0]), "{values:?}");
}

#[test]
fn a_new_secret_leaves_the_other_keys_of_a_template_that_waits() {
    let own = ("b/templates/own.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {url: kept}}");
    let bundle = "secrets: {password: {secretName: a}}\nchildren: {own: {after: [deployment]}}";
    let case = Case::new(&[DEPLOYMENT, own, ("b/bundle.yaml", bundle)]);
    let operator = case.start();
    case.put("App/a", json!({}));
    case.ready("App/a");
    operator.stop();
    case.project.replace("b/bundle.yaml", "secrets: {", "secrets: {added: {secretName: a}, ");
    case.put("App/a", json!({"outcome": "hold"}));
    let _operator = case.run("");
    case.secret("a", "added");
    assert_eq!(case.get("Secret/a")["data"]["url"], "a2VwdA==");
}

#[test]
fn a_status_field_shows_no_secret_even_while_its_source_cannot_be_read() {
    let user = USER.1.replace("password }}", "password }}:{{ inputs.token.data.k | b64decode }}");
    let bundle = "secrets: {password: {}}\ninputs: {token: {apiVersion: v1, kind: Secret, name: token}}
status: {url: {child: config, path: $.data.k}}";
    let case = Case::new(&[(USER.0, &user), ("b/bundle.yaml", bundle)]);
    let _operator = case.start();
    case.apply("{apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: {k: very-secret}}");
    case.put("App/a", json!({}));
    assert_eq!(case.ready("App/a")["status"]["url"], "[redacted]:[redacted]");
    case.delete("Secret/token");
    assert_eq!(case.reports("App/a", "Ready", "WaitingForInput", &[])["status"]["url"], "[redacted]:[redacted]");
}
