//! `shared`: an object that several resources need, and none owns.

use serde_json::json;

use crate::support::case::Case;

const CLAIM: (&str, &str) = (
    "b/templates/claim.yaml",
    "
{% if spec.size %}
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: common, annotations: {dev.yop.dev/outcome: '{{ spec.outcome | default('run') }}'}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: '{{ spec.size }}'}}}
{% endif %}",
);
const SHARED: &str = "
children: {claim: {shared: true}, user: {after: [claim]}}
status: {size: {child: claim, path: $.status.capacity.storage}}";
const USER: (&str, &str) = (
    "b/templates/user.yaml",
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ name }}'}, data: {uid: '{{ children.claim.metadata.uid | default('none') }}'}}",
);
const COMMON: &str = "PersistentVolumeClaim/common";

#[test]
fn it_is_made_once_judged_and_read_by_all_and_never_changed_or_deleted() {
    let case = Case::new(&[CLAIM, USER, ("b/bundle.yaml", SHARED)]);
    let operator = case.start();
    case.put("App/a", json!({"size": "1Gi", "outcome": "hold"}));
    case.progresses("App/a", &[COMMON]);
    case.put("App/b", json!({"size": "2Gi"}));
    case.progresses("App/b", &[COMMON]);
    case.annotate(COMMON, "dev.yop.dev/outcome", None);
    for name in ["a", "b"] {
        assert_eq!(case.ready(&format!("App/{name}"))["status"]["size"], "1Gi");
        assert_eq!(case.get(&format!("ConfigMap/{name}"))["data"]["uid"], case.uid(COMMON));
    }
    let claim = case.get(COMMON);
    assert!(claim["metadata"]["ownerReferences"].is_null() && claim["metadata"]["labels"].is_null());
    case.put("App/b", json!({}));
    case.ready("App/b");
    case.delete("App/a");
    case.gone("App/a");
    operator.idle_after(0.0);
    assert_eq!(case.get(COMMON), claim);

    case.put("App/b", json!({"size": "2Gi"}));
    case.ready("App/b");
    case.delete(COMMON);
    case.wait("App/b", |resource| resource["status"]["size"] == "2Gi");
}

#[test]
fn a_child_that_becomes_shared_no_longer_goes_with_its_resource() {
    let case = Case::new(&[CLAIM, USER, ("b/bundle.yaml", "children: {user: {after: [claim]}}")]);
    let operator = case.start();
    case.put("App/a", json!({"size": "1Gi"}));
    case.ready("App/a");
    let uid = case.uid(COMMON);
    drop(operator);
    case.write("b/bundle.yaml", SHARED);
    let _operator = case.start();
    case.wait(COMMON, |claim| claim["metadata"]["ownerReferences"].is_null() && claim["metadata"]["labels"].is_null());
    case.delete("App/a");
    case.gone("App/a");
    assert!(case.uid(COMMON) == uid && case.get(COMMON)["metadata"]["deletionTimestamp"].is_null());
}
