//! The project of an earlier release, with the CRDs and the RBAC that are committed beside it, all unchanged.

use std::process::Command;

use serde_json::{Value, json};

use crate::releases::{self, Release};
use crate::support::api::Api;
use crate::support::case::Case;
use crate::support::project::{Project, stdout};
use crate::support::{text, until};
use crate::take_over;

const RESOURCES: &str = "
{apiVersion: apps.example.com/v1, kind: WebApp, metadata: {name: web}, spec: {image: 'web:1', config: {A: b}, ingress: {host: a.example.com}}}
---
{apiVersion: platform.example.com/v1, kind: Tenant, metadata: {name: team}, spec: {members: [{name: ci}]}}
---
{apiVersion: data.example.com/v1, kind: Database, metadata: {name: kept}, spec: {keepData: true}}
---
{apiVersion: data.example.com/v1, kind: Database, metadata: {name: plain}, spec: {}}
---
apiVersion: data.example.com/v1
kind: PostgresCluster
metadata: {name: main}
spec: {replicas: 2, backup: {schedule: 0 3 1 1 *, storageSize: 1Gi}, restore: {claimName: old-backups}}
";

const KINDS: &str = "webapps,tenants,databases,postgresclusters";

#[test]
fn the_project_of_an_earlier_release_is_taken_over_with_its_crds_and_rbac() {
    for release in releases::all() {
        let mut case = install(&release);
        let old = case.run("");
        case.apply(RESOURCES);
        stdout(&mut case.kubectl(&format!("wait --for=condition=Ready --timeout=120s --all {KINDS}")));
        let pods = uids(&case, "Pod");
        let secrets = case.list("Secret");

        let _current = take_over(&mut case, old, 5);
        assert_eq!(uids(&case, "Pod"), pods);
        assert_eq!(case.list("Secret"), secrets);
        case.project.run("test");

        stdout(&mut case.kubectl(r#"patch webapp/web --type=merge --patch={"spec":{"ingress":null}}"#));
        case.gone("Ingress/web");
        assert_eq!(case.deletes(), ["ingresses/web"]);

        stdout(&mut case.kubectl(&format!("delete --timeout=120s --all {KINDS}")));
        for child in ["Deployment/web", "Deployment/kept", "Secret/plain", "PersistentVolumeClaim/plain"] {
            case.gone(child);
        }
        case.gone("StatefulSet/main");
        case.gone("Namespace/team");
        let jobs = Vec::from_iter(case.writes().into_iter().filter(|write| write.starts_with("patch jobs")));
        assert_eq!(jobs, ["patch jobs/main-restore", "patch jobs/main-last-backup"]);
        for claim in ["kept", "main-backups", "data-main-0"] {
            assert!(!case.get(&format!("PersistentVolumeClaim/{claim}")).is_null(), "{claim}");
        }
        let kept = Vec::from_iter(secrets.into_iter().filter(|secret| secret["metadata"]["name"] != "plain"));
        assert_eq!(case.list("Secret"), kept);
    }
}

fn install(release: &Release) -> Case {
    // `deploy/` puts the operator's account in the namespace yop-system, which is where this case looks for it.
    let api = Api::start(Default::default());
    let mut case = Case { api, project: Project::new(&[]), namespace: "yop".into(), group: String::new() };
    case.project.program.clone_from(&release.yopctl);
    let files = ["watches.yaml", "bundles", "crds", "deploy"];
    stdout(Command::new("cp").arg("-R").args(files).arg(case.project.path()).current_dir(&release.tree));
    for name in ["yop", "yop-system"] {
        case.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}).to_string());
    }
    stdout(case.api.kubectl("apply --server-side -f crds -f deploy/rbac.yaml").current_dir(case.project.path()));
    stdout(&mut case.kubectl("wait --for=condition=Established --all crds"));
    until("the role to take effect", || {
        case.may(json!({"group": "apps.example.com", "resource": "webapps", "verb": "watch"}))
    });
    case.project.write("kubeconfig", case.kubeconfig(&case.api.url));
    case
}

fn uids(case: &Case, kind: &str) -> Vec<String> {
    case.list(kind).iter().map(|object: &Value| text(&object["metadata"]["uid"]).to_owned()).collect()
}
