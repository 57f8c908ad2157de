//! package.yaml, and the name and the shards of the operator that `generate` writes.

use serde_json::{Value, json};

use crate::support::project::Project;
use crate::support::{assert_has, items, text, yaml};

fn project(package: &str) -> Project {
    Project::new(&[
        ("watches.yaml", "- {group: t.example.com, version: v1, kind: App, bundle: b}"),
        ("b/templates/a.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"),
        ("package.yaml", package),
    ])
}

fn names(objects: &[Value]) -> Vec<String> {
    objects.iter().map(|one| format!("{} {}", text(&one["kind"]), text(&one["metadata"]["name"]))).collect()
}

fn deployments(project: &Project) -> Vec<Value> {
    yaml(&project.read("deploy/operator.yaml")).into_iter().filter(|one| one["kind"] == "Deployment").collect()
}

#[test]
fn the_packages_name_names_the_deployment_the_roles_and_the_lease() {
    let printed = project("name: shop\naggregateRoles: true").run("generate deploy");
    let expected = [
        "Namespace shop-system",
        "Deployment shop",
        "PodDisruptionBudget shop",
        "Service shop-metrics",
        "ServiceAccount shop",
        "Role shop-leader-election",
        "RoleBinding shop-leader-election",
        "ClusterRole shop-system:shop",
        "ClusterRoleBinding shop-system:shop",
        "ClusterRole shop-system:shop-edit",
        "ClusterRole shop-system:shop-view",
    ];
    assert_eq!(names(&yaml(&printed)), expected);
    assert_has(printed, &["--leader-election-id=shop\n"]);
}

#[test]
fn an_operator_in_deploy_keeps_its_name_until_a_flag_renames_it() {
    let project = project("# Nothing yet.\n");
    project.run("generate deploy --out deploy");
    project.write("package.yaml", "name: shop");
    assert_has(project.transcript("generate deploy --out deploy"), &["keeps the name app-operator", "--name shop"]);
    assert_eq!(names(&deployments(&project)), ["Deployment app-operator"]);
    assert_has(project.transcript("generate chart --out chart"), &["no upgrade of app-operator"]);
    assert_eq!(yaml(&project.read("chart/Chart.yaml"))[0]["name"], "shop");
    project.run("generate deploy --name shop --out deploy");
    assert_eq!(names(&deployments(&project)), ["Deployment shop"]);
}

#[test]
fn a_chart_and_an_olm_bundle_keep_their_name_and_refuse_what_could_not_be_installed() {
    let project = project("");
    for (form, file) in [("chart", "Chart.yaml"), ("olm", "metadata/annotations.yaml")] {
        project.run(&format!("generate {form} --name custom --out {form}"));
        project.run(&format!("generate {form} --out {form}"));
        assert_has(project.read(&format!("{form}/{file}")), &[": custom\n"]);
        for flag in ["--name=9lives", "--image=", "--image=https://example.com/op:1"] {
            let said = project.transcript(&format!("generate {form} {flag} --out {form}"));
            assert_has(said, &["exit 2", &format!("error: {}", flag.split('=').next().unwrap())]);
        }
    }
}

#[test]
fn kept_permissions_follow_the_namespaces_that_are_watched_now() {
    let project = project("name: shop");
    let dropped = ["v1, kind: Secret", "storage.k8s.io/v1, kind: StorageClass", "x.io/v1, kind: ClusterThing"];
    project.write(
        "b/templates/b.yaml",
        dropped.map(|kind| format!("---\n{{apiVersion: {kind}, metadata: {{name: a}}}}\n")).concat(),
    );
    project.write("all.yaml", project.run("generate rbac"));
    project.write("limited.yaml", project.run("generate rbac --watch-namespace a"));
    project.run("generate olm --out olm");
    project.remove("b/templates/b.yaml");
    let service_version = "olm/manifests/shop.clusterserviceversion.yaml";
    for earlier in ["all.yaml", "limited.yaml", service_version, "all.yaml --keep limited.yaml"] {
        assert_eq!(project.run(&format!("generate rbac --keep {earlier}")), project.read("all.yaml"));
        assert_eq!(
            project.run(&format!("generate rbac --watch-namespace a --keep {earlier}")),
            project.read("limited.yaml")
        );
    }
    assert_has(project.transcript("generate rbac --keep limited.yaml"), &["now serves all namespaces"]);
}

#[test]
fn roles_for_people_are_asked_for_and_keep_never_gives_them_to_the_operator() {
    let project = project("");
    let plain = project.run("generate rbac");
    assert!(!plain.contains("aggregate-to"));
    project.write("earlier.yaml", project.run("generate rbac --aggregate-roles"));
    assert_has(project.read("earlier.yaml"), &["aggregate-to-view", "deletecollection"]);
    assert_eq!(project.run("generate rbac --keep earlier.yaml"), plain);
    project.write("package.yaml", "aggregateRoles: true");
    assert_eq!(project.run("generate rbac --aggregate-roles=false"), plain);
}

#[test]
fn each_shard_has_a_deployment_and_their_number_stays_until_a_flag_changes_it() {
    let project = project("name: shop");
    assert!(!project.transcript("generate deploy --shards 3 --out deploy").contains("note:"));
    let before = project.read("deploy/operator.yaml");
    let shards = deployments(&project);
    assert_eq!(shards.len(), 3);
    for (index, shard) in shards.iter().enumerate() {
        let arguments = items(&shard["spec"]["template"]["spec"]["containers"][0]["args"]);
        assert!(arguments.contains(&json!(format!("--shard={index}/3"))), "{shard}");
        let labels =
            json!({"app.kubernetes.io/name": "shop", "app.kubernetes.io/component": format!("shard-{index}-of-3")});
        assert_eq!(shard["spec"]["selector"]["matchLabels"], labels);
    }
    assert_has(project.read("deploy/monitoring/prometheus.yaml"), &["or vector(0)) < 3"]);

    project.remove("deploy/rbac.yaml");
    project.remove("package.yaml");
    project.run("generate deploy --out deploy");
    assert_eq!(project.read("deploy/operator.yaml"), before);
    let said = project.transcript("generate deploy --shards 1 --out deploy");
    assert_has(said, &["stop the old ones", "--namespace shop-system delete deployment"]);
    assert_eq!(names(&deployments(&project)), ["Deployment shop"]);
    assert_has(project.transcript("generate deploy --shards 0"), &["exit 2"]);
}

#[test]
fn every_mistake_in_package_yaml_is_shown_with_its_line_and_does_not_stop_a_preview() {
    let project = project(
        "name: Shop_Operator
version: 1.0
displayname: Shop
icon: icon.png
maintainers:
  - {name: '', email: nobody}
provider: {name: Example, url: example.com}
links:
  - {name: Docs, url: /docs}
replaces: latest
",
    );
    insta::assert_snapshot!(project.transcript("generate chart --out chart"));
    assert_has(project.transcript("check"), &["exit 1", "package.yaml:2:1"]);
    project.write("a.yaml", "{apiVersion: t.example.com/v1, kind: App, metadata: {name: a}}");
    project.run("render a.yaml");
    for (text, cause) in [
        ("{version: 1.2.0, replaces: 1.2.0}", "must be lower than the version"),
        ("icon: watches.yaml", "no picture of this type"),
        ("maintainers: [{name: Team}]", "the key `email` is missing"),
        ("maintainers: [{name: Team, email: 'Team<a@example.com>'}]", "write an address"),
        ("provider: Example", "`provider` must be a map"),
        ("- name: a", "must be a map"),
    ] {
        project.write("package.yaml", text);
        assert_has(project.transcript("generate olm --out olm"), &["exit 1", "package.yaml:1", cause]);
    }
    assert!(!project.path().join("olm").exists() && !project.path().join("chart").exists());
}

#[test]
fn package_yaml_may_be_saved_as_windows_saves_it() {
    let clean = "name: shop\nversion: 1.2.0\ndescription: |\n  # Shops\n\n  Größe\n  counts.\n\n  More.\n";
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    for bytes in
        [clean.into(), windows.clone().into_bytes(), windows.encode_utf16().flat_map(u16::to_le_bytes).collect()]
    {
        let project = project("");
        project.write("package.yaml", bytes);
        project.run("generate chart --out chart");
        let chart = &yaml(&project.read("chart/Chart.yaml"))[0];
        assert_eq!([&chart["name"], &chart["version"], &chart["description"]], ["shop", "1.2.0", "Größe counts."]);
    }
}
