//! The bundles that this repository ships.

use serde_json::json;

use crate::support::api::Api;
use crate::support::case::Case;
use crate::support::invariants::condition;
use crate::support::project::{ROOT, stdout};
use crate::support::{assert_has, text};

fn restrict(case: &Case) {
    case.patch("Namespace/@ns", json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}));
}

#[test]
fn a_webapp_scales_rolls_on_a_config_change_and_is_restricted() {
    let case = Case::shipped("WebApp", "webapp");
    restrict(&case);
    let _operator = case.start();
    case.put("WebApp/a", json!({"image": "web:1", "ingress": {"host": "a.example.com", "tlsSecret": "tls"}}));
    assert_eq!(case.ready("WebApp/a")["status"]["url"], "https://a.example.com");
    stdout(&mut case.kubectl("scale webapps.@group/a --replicas 2"));
    assert_eq!(case.ready("WebApp/a")["status"]["availableReplicas"], 2);
    assert_has(stdout(&mut case.kubectl("get webapps.@group")), &["READY", "AVAILABLE", "URL", "Succeeded"]);
    case.patch("WebApp/a", json!({"spec": {"config": {"A": "1"}, "ingress": null}}));
    assert_eq!(case.ready("WebApp/a")["status"]["url"], case.fill("http://a.@ns.svc"));
    assert_eq!(case.get("Deployment/a")["metadata"]["annotations"]["deployment.kubernetes.io/revision"], "2");
    assert!(case.get("Ingress/a").is_null());
}

#[test]
fn a_cache_wraps_its_chart_with_a_generated_password_and_is_restricted() {
    let case = Case::shipped("Cache", "cache");
    restrict(&case);
    let _operator = case.start();
    case.put("Cache/1a", json!({}));
    let status = &case.ready("Cache/1a")["status"];
    assert_eq!(status["address"], case.get("Service/cache-1a")["spec"]["clusterIP"]);
    assert_eq!(case.secret(text(&status["secretName"]), "password"), case.secret("1a-cache-secrets", "password"));
    assert!(case.writes().contains(&"patch jobs/cache-1a-check".to_owned()));
    case.gone("Job/cache-1a-check");
}

#[test]
fn a_tenant_gets_its_own_namespace_and_never_an_existing_one() {
    let case = Case::shipped_on(Api::start(Default::default()), "Tenant", "tenant");
    let _operator = case.start();
    let members = json!({"members": [{"name": "leads", "kind": "Group", "role": "admin"}, {"name": "ci"}]});
    case.put("Tenant/@ns", members.clone());
    case.stalls("Tenant/@ns", "OwnershipConflict", &["Namespace/@ns already exists"]);
    assert!(case.list("RoleBinding").is_empty() && case.list("ResourceQuota").is_empty());
    case.put("Tenant/@ns-team", members);
    assert_eq!(case.ready("Tenant/@ns-team")["status"]["members"], 2);
    assert_eq!(case.get("RoleBinding/@ns-team/tenant-admin")["subjects"][0]["name"], "leads");
    assert!(!case.may(json!({"group": "rbac.authorization.k8s.io", "resource": "clusterroles", "name": "cluster-admin", "verb": "bind"})));
    case.put("Tenant/@ns-team", json!({"members": [{"name": "ci"}]}));
    case.gone("RoleBinding/@ns-team/tenant-admin");
    case.delete("Tenant/@ns-team");
    case.gone("Namespace/@ns-team");
}

#[test]
fn a_database_takes_all_four_children_along_unless_it_keeps_its_data() {
    let case = Case::shipped("Database", "database");
    restrict(&case);
    let _operator = case.start();
    let all = ["Deployment/a", "Service/a", "PersistentVolumeClaim/a", "Secret/a"];
    case.put("Database/a", json!({"keepData": true}));
    case.ready("Database/a");
    let (password, volume) = (case.secret("a", "password"), case.uid(all[2]));
    assert_eq!(case.secret("a", "url"), format!("postgresql://app:{password}@a.{}.svc:5432/app", case.namespace));
    case.delete("Database/a");
    all[..2].iter().for_each(|child| case.gone(child));
    case.put("Database/a", json!({}));
    case.ready("Database/a");
    assert_eq!((case.secret("a", "password"), case.uid(all[2])), (password, volume));
    case.delete("Database/a");
    all.iter().for_each(|child| case.gone(child));
}

#[test]
fn a_postgres_cluster_is_validated_follows_its_settings_and_is_backed_up_at_the_end() {
    let case = Case::shipped("PostgresCluster", "postgres");
    restrict(&case);
    let _operator = case.start();
    case.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {work_mem: 8MB}}");
    case.put(
        "PostgresCluster/a",
        json!({"replicas": 2, "settingsFrom": "settings", "backup": {"schedule": "0 3 1 1 *", "storageSize": "1Gi"}}),
    );
    let cluster = case.ready("PostgresCluster/a");
    let shown = json!([
        cluster["status"]["phase"],
        cluster["status"]["readyReplicas"],
        condition(&cluster, "StatefulSetReady")["status"],
        condition(&cluster, "ServiceReady")["status"]
    ]);
    assert_eq!(shown, json!(["Ready", 2, "True", "True"]));
    for spec in [
        json!({"replicas": 8}),
        json!({"storageSize": "big"}),
        json!({"version": "18"}),
        json!({"restore": {"claimName": "x"}}),
    ] {
        let refusal = case.api.call(
            "PATCH",
            &case.path("PostgresCluster/a"),
            "application/merge-patch+json",
            &json!({"spec": spec}),
        );
        assert_eq!(refusal.unwrap_err()["code"], 422, "{spec}");
    }
    let pod = case.uid("Pod/a-0");
    case.patch("ConfigMap/settings", json!({"data": {"application_name": "it's"}}));
    case.wait("Pod/a-0", |now| !now.is_null() && now["metadata"]["uid"] != pod);
    assert_has(
        text(&case.get("ConfigMap/a-config")["data"]["postgresql.conf"]),
        &["application_name = 'it''s'\nwork_mem = '8MB'\n"],
    );
    case.delete("PostgresCluster/a");
    case.gone("PostgresCluster/a");
    assert_has(case.event("HookSucceeded"), &["last-backup"]);
    assert!(
        ["PersistentVolumeClaim/a-backups", "PersistentVolumeClaim/data-a-0", "Secret/a-passwords"]
            .iter()
            .all(|kept| !case.get(kept).is_null())
    );
    case.put("PostgresCluster/b", json!({"restore": {"claimName": "a-backups"}}));
    case.ready("PostgresCluster/b");
    assert_eq!(case.get("Job/b-restore")["status"]["succeeded"], 1);
}

#[test]
fn a_postgres_backup_is_taken_once_and_restored_and_a_rotation_restarts_no_server() {
    let entry = |kind: &str, folder: &str| {
        format!("- {{group: data.example.com, version: v1, kind: {kind}, bundle: '{ROOT}/bundles/{folder}'}}\n")
    };
    let watches = entry("PostgresCluster", "postgres") + &entry("PostgresBackup", "postgres-backup");
    // The two bundles name each other's kinds, so they keep their own group.
    let case = Case { group: "data.example.com".into(), ..Case::new(&[("watches.yaml", &watches)]) };
    restrict(&case);
    case.project.replace(
        "watches.yaml",
        "postgres-backup'",
        r#"postgres-backup', patches: [{target: {kind: Job}, patch: [{op: add, path: /spec/template/metadata/annotations,
            value: {dev.yop.dev/result: '{"file": "x.dump", "bytes": 9}'}}]}]"#,
    );
    let _operator = case.start();
    case.put("PostgresBackup/first", json!({"cluster": "a"}));
    case.put("PostgresCluster/b", json!({"tls": true, "restore": {"backup": "first"}}));
    case.reports("PostgresCluster/b", "Ready", "WaitingForInput", &["PostgresBackup/first"]);
    case.put("PostgresCluster/a", json!({}));
    let backup =
        case.wait("PostgresBackup/first", |backup| backup["metadata"]["annotations"]["yop.dev/finished"] == "first");
    assert_eq!(json!([backup["status"]["file"], backup["status"]["bytes"]]), json!(["x.dump", 9]));
    case.exists("ConfigMap/b-restored");
    case.delete("PostgresBackup/first");
    case.gone("PostgresBackup/first");

    let (pod, password) = (case.uid("Pod/b-0"), case.secret("b-passwords", "app"));
    case.patch("PostgresCluster/b", json!({"spec": {"passwordRotation": "1"}}));
    case.ready("PostgresCluster/b");
    assert_eq!(case.get("Job/b-rotate")["status"]["succeeded"], 1);
    assert!(case.secret("b-passwords", "app") != password && case.uid("Pod/b-0") == pod);
    assert!(
        !case.get("PersistentVolumeClaim/a-dumps").is_null()
            && case.get("Secret/a-postgrescluster-certificates").is_null()
    );
    assert_eq!(case.writes().iter().filter(|write| *write == "patch jobs/b-restore").count(), 1);
}
