use serde_json::json;
use yop::testing::Options;

use crate::support::api::Api;
use crate::support::case::Case;
use crate::support::{assert_has, until, yaml};
use crate::templates::*;

#[test]
fn an_operator_that_is_limited_to_namespaces_needs_only_roles() {
    let case = Case::new(&[CONFIG, ("b/bundle.yaml", "secrets: {password: {}}")]);
    case.apply("{apiVersion: v1, kind: Namespace, metadata: {name: @ns-b}}");
    case.install_crds();
    case.grant("--watch-namespace @ns,@ns-b", |role| assert_eq!(role["kind"], "Role"));
    let operator = case.run("--namespace @ns,@ns-b");
    for name in ["App/@ns-system/outside", "App/a", "App/@ns-b/a"] {
        case.put(name, json!({}));
    }
    case.ready("App/a");
    case.ready("App/@ns-b/a");
    assert!(case.get("ConfigMap/@ns-system/outside").is_null() && !operator.log().contains("WARN"));
}

#[test]
fn a_child_in_a_namespace_that_is_no_longer_watched_holds_the_deletion() {
    let far = "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: '@ns-system', name: far}}";
    let case = Case::new(&[("b/templates/far.yaml", far), ("b/bundle.yaml", "childDefaults: {crossNamespace: true}")]);
    let operator = case.start();
    case.put("App/a", json!({}));
    case.ready("App/a");
    operator.stop();
    let operator = case.run("--namespace @ns");
    case.stalls("App/a", "Forbidden", &[]);
    case.delete("App/a");
    case.stalls("App/a", "Forbidden", &["ConfigMap/far is in the namespace @ns-system", "add it to WATCH_NAMESPACE"]);
    operator.stop();
    let _operator = case.run("");
    case.gone("App/a");
    assert!(case.get("ConfigMap/@ns-system/far").is_null());
}

#[test]
fn shards_split_the_resources_and_each_has_its_own_lease() {
    let case = Case::new(&[CONFIG]);
    case.install();
    let shards = [0, 1].map(|index| case.run(&format!("--shard {index}/2 --leader-elect --leader-election-id lead")));
    let names: Vec<String> = (0..24).map(|n| format!("App/a{n}")).collect();
    names.iter().for_each(|name| drop(case.put(name, json!({}))));
    names.iter().for_each(|name| drop(case.ready(name)));
    shards.iter().for_each(|shard| shard.idle_after(1.0));
    let held = shards.each_ref().map(|shard| shard.metric(&["yop_resources"]));
    assert!(held[0] + held[1] == 24.0 && held[0] * held[1] > 0.0, "{held:?}");
    assert_eq!((case.writes().len(), case.list("Lease/@ns-system/").len()), (48, 2));
}

#[test]
fn two_operators_in_one_namespace_leave_each_others_objects_alone() {
    let (first, second) = (Case::new(&[CONFIG]), Case::new(&[EXTRA]));
    let _operators = (first.start(), second.start());
    let theirs = format!("App/{}/a", first.namespace);
    first.put("App/a", json!({}));
    first.ready("App/a");
    let config = first.get("ConfigMap/a");
    for extra in [true, false] {
        second.put(&theirs, json!({"extra": extra}));
        second.ready(&theirs);
    }
    assert_eq!(
        (first.get("ConfigMap/a"), first.deletes().len(), second.deletes()),
        (config, 0, vec!["configmaps/a-extra".to_owned()])
    );
}

const ROLES: &str = "
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: '{{ name }}'}
rules:
  - {apiGroups: [''], resources: [pods], verbs: [get], resourceNames: ['{{ name }}']}
  {% if spec.more %}
  - {apiGroups: [batch], resources: [jobs], verbs: [list]}
  {% endif %}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: '{{ name }}'}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: '{{ name }}'}
subjects: [{kind: ServiceAccount, name: default}]
";

#[test]
fn generated_rbac_covers_a_bundles_own_roles_and_escalates_only_for_computed_ones() {
    let case = Case::new(&[("b/templates/roles.yaml", ROLES)]);
    let rbac = case.project.run("generate rbac");
    assert!(!["*", "escalate", "- bind"].iter().any(|word| rbac.contains(word)) && yaml(&rbac).len() == 5, "{rbac}");
    let operator = case.start();
    case.put("App/a", json!({"more": true}));
    case.ready("App/a");
    operator.stop();
    case.project.replace("b/templates/roles.yaml", "[jobs]", "['{{ spec.more }}']");
    assert_has(case.project.transcript("generate rbac"), &["- escalate", "- bind", "could grant itself anything"]);
    let _operator = case.start();
    case.put("App/a", json!({"more": "cronjobs"}));
    case.ready("App/a");
}

#[test]
fn generated_rbac_suffices_where_owner_references_are_policed() {
    let api_server_flags = vec!["--enable-admission-plugins=OwnerReferencesPermissionEnforcement".to_owned()];
    let bundle = "children: {config: {keep: '{{ spec.keep }}'}, extra: {after: [config]}}";
    let case =
        Case::on(Api::start(Options { api_server_flags, bare: true }), &[CONFIG, EXTRA, ("b/bundle.yaml", bundle)]);
    let operator = case.start();
    for keep in [false, true, false] {
        case.put("App/a", json!({"keep": keep}));
        case.ready("App/a");
        assert_eq!(case.get("ConfigMap/a")["metadata"]["ownerReferences"].is_null(), keep);
    }
    case.grant("", |role| {
        role["rules"].as_array_mut().unwrap().retain(|rule| rule["resources"] != json!(["apps/finalizers"]))
    });
    case.put("App/b", json!({"keep": false}));
    case.stalls("App/b", "Forbidden", &["blockOwnerDeletion"]);
    case.delete("App/a");
    case.gone("App/a");
    until("the delete", || operator.log().contains("delete ConfigMap/a: done"));
}
