//! `generate olm`.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::project::{Project, ROOT, stdout};
use crate::support::{assert_has, items, text, yaml};

const PACKAGE: &str = "
name: shop
version: v1.2.0-RC.1+build
replaces: shop.v1.1.0
displayName: Shops
description: |
  Runs shops.

  ## More
icon: ./icon.SVG
maintainers: [{name: Platform team, email: platform@example.com}]
provider: {name: Example, url: 'https://example.com'}
links: [{name: Docs, url: 'https://example.com/docs'}]
aggregateRoles: true
";

const BUNDLE: &str = "
description: A shop.
versions: {v1alpha1: {deprecated: true}}
renamed: {size: replicas}
spec:
  replicas: integer | default=1
  tier: string | enum=small,large default=small description=\"How much it may use.\"
  adminPassword: string | default=''
  backup: {enabled: boolean | default=false, keepDays: integer | default=7}
status:
  configName: {child: config, path: $.metadata.name}
";

const CONFIG: &str = "
apiVersion: v1
kind: ConfigMap
metadata: {name: a}
data: {version: '{{ cluster.version }}'}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: a}
";

fn project() -> Project {
    Project::new(&[
        ("package.yaml", PACKAGE),
        ("icon.SVG", "<svg/>"),
        ("watches.yaml", "- {group: t.example.com, version: v1, kind: Shop, bundle: b}"),
        ("b/bundle.yaml", BUNDLE),
        ("b/templates/config.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"),
        (
            "b/examples/a.yaml",
            "{apiVersion: t.example.com/v1, kind: Shop, metadata: {name: a, namespace: x}, spec: {tier: large}}",
        ),
    ])
}

fn manifests(project: &Project) -> Vec<Value> {
    let paths = fs::read_dir(project.path().join("olm/manifests")).unwrap().map(|entry| entry.unwrap().path());
    let read = |path| {
        let [object] = &yaml(&fs::read_to_string(&path).unwrap())[..] else {
            panic!("OLM reads one object from {path:?}")
        };
        object.clone()
    };
    BTreeSet::from_iter(paths).into_iter().map(read).collect()
}

fn service_version(project: &Project) -> Value {
    let mut found = manifests(project).into_iter().filter(|object| object["kind"] == "ClusterServiceVersion");
    found.next().filter(|_| found.next().is_none()).expect("there is exactly one")
}

#[test]
fn a_bundle_says_all_that_a_catalog_and_a_console_show() {
    let project = project();
    assert!(!project.transcript("generate olm --image example.com/shop:1 --channel fast --out olm").contains("note:"));
    let files = ["metadata/annotations.yaml", "manifests/shop.clusterserviceversion.yaml"];
    insta::assert_snapshot!(files.map(|name| project.read(&format!("olm/{name}"))).join("---\n"));
}

#[test]
fn a_bundle_owns_each_crd_that_it_holds_has_an_example_of_each_and_names_no_namespace() {
    let project = Project::new(&[]);
    project.run(&format!("generate olm -w {ROOT} --aggregate-roles --out olm"));
    let objects = manifests(&project);
    let version = service_version(&project);
    let kinds = |objects: &[Value], at: &str| {
        BTreeSet::from_iter(objects.iter().filter_map(|one| one.pointer(at)).map(|kind| text(kind).to_owned()))
    };
    let defined = kinds(&objects, "/spec/names/kind");
    let examples: Value = serde_json::from_str(text(&version["metadata"]["annotations"]["alm-examples"])).unwrap();
    assert_eq!(defined.len(), 6);
    assert_eq!(kinds(items(&version["spec"]["customresourcedefinitions"]["owned"]), "/kind"), defined);
    assert_eq!(kinds(items(&examples), "/kind"), defined);
    let all = "ClusterRole ClusterServiceVersion CustomResourceDefinition PodDisruptionBudget Role RoleBinding Service";
    assert_eq!(Vec::from_iter(kinds(&objects, "/kind")).join(" "), all);
    for object in objects.iter().filter(|object| **object != version) {
        assert!(!object.to_string().contains("yop-system"), "{object}");
    }
}

#[test]
fn only_an_operator_that_stays_in_its_resources_namespaces_can_be_limited_to_some() {
    let input = "inputs: {ca: {apiVersion: v1, kind: ConfigMap, name: ca, namespace: other, crossNamespace: true}}";
    for (bundle, modes) in [
        ("", "OwnNamespace SingleNamespace MultiNamespace AllNamespaces"),
        ("scope: Cluster", "AllNamespaces"),
        ("children: {config: {crossNamespace: true}}", "AllNamespaces"),
        (input, "AllNamespaces"),
    ] {
        let project = project();
        project.write("b/bundle.yaml", bundle);
        project.write("b/templates/config.yaml", CONFIG);
        project.run("generate olm --out olm");
        let spec = &service_version(&project)["spec"];
        let supported = items(&spec["installModes"]).iter().filter(|mode| mode["supported"] == true);
        assert_eq!(Vec::from_iter(supported.map(|mode| text(&mode["type"]))).join(" "), modes, "{bundle}");

        let rules = |key: &str| spec["install"]["spec"][key][0]["rules"].clone();
        let role = |flags: &str| {
            let objects = yaml(&project.run(&format!("generate rbac {flags}")));
            objects.into_iter().find(|one| one["kind"] == "ClusterRole").unwrap()["rules"].clone()
        };
        if modes == "AllNamespaces" {
            assert_eq!([rules("clusterPermissions"), rules("permissions")], [role(""), json!(null)]);
        } else {
            assert_eq!(rules("clusterPermissions"), role("--watch-namespace a"));
            assert_has(rules("permissions").to_string(), &["configmaps", "shops/status", "customresourcedefinitions"]);
        }
    }
}

#[test]
fn what_is_no_longer_generated_leaves_the_bundle_and_the_authors_own_files_stay() {
    let project = project();
    project.run("generate olm --out olm");
    project.write("olm/manifests/mine.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: mine}}");
    project.write("package.yaml", "name: other\nicon: https://example.com/icon.png");
    project.remove("b/examples/a.yaml");
    let said = project.transcript("generate olm --out olm");
    assert_has(
        said,
        &["removed olm/manifests/shop-view", "`icon` as a file, `maintainers`", "no example of a Shop", "--image"],
    );
    assert_eq!(service_version(&project)["metadata"]["name"], "other.v0.1.0");
    let objects = manifests(&project);
    assert!(
        objects.iter().any(|one| one["kind"] == "ConfigMap") && objects.iter().all(|one| one["kind"] != "ClusterRole")
    );
}

#[test]
#[ignore = "needs OLM_VALIDATOR; `make test-olm` runs it"]
fn the_validators_of_olm_accept_each_sort_of_project() {
    let validator = std::env::var("OLM_VALIDATOR").expect("OLM_VALIDATOR is a command that checks a bundle's folder");
    let validate = |project: &Project| {
        let mut command = Command::new("sh");
        command.args(["-c", &format!("{validator} olm")]).current_dir(project.path());
        command
    };
    let chart = format!("init . --group t.example.com --kind Cache --chart {ROOT}/bundles/cache/chart");
    let [new, of_chart, shipped] = [(); 3].map(|()| Project::new(&[]));
    new.run("init . --group t.example.com --kind Shop");
    of_chart.run(&chart);
    for (project, watches) in [(project(), "."), (new, "."), (of_chart, "."), (shipped, ROOT)] {
        project.run(&format!("generate olm -w {watches} --image example.com/op:1 --out olm"));
        println!("{}", stdout(&mut validate(&project)));
        // The validator must be able to fail.
        let crd = manifests(&project).into_iter().find(|one| one["kind"] == "CustomResourceDefinition").unwrap();
        project.remove(&format!("olm/manifests/{}.customresourcedefinition.yaml", text(&crd["metadata"]["name"])));
        assert!(!validate(&project).output().unwrap().status.success());
    }
}
