use serde_json::json;

use crate::support::project::Project;
use crate::support::{assert_has, yaml};

const INIT: &str = "init . --group apps.example.com --kind";

#[test]
fn a_new_project_passes_check_and_test_and_takes_more_kinds_but_nothing_is_overwritten() {
    let project = Project::new(&[("bundles/taken/notes.md", "mine")]);
    let runs = [
        &format!("{INIT} Shop"),
        &format!("{INIT} Cart"),
        "check",
        "test",
        &format!("{INIT} Shop"),
        &format!("{INIT} Taken"),
        "init . --group example --kind A",
    ];
    insta::assert_snapshot!(runs.map(|arguments| project.transcript(arguments)).join("\n"));
    for file in ["watches.yaml", "package.yaml", "bundles/shop/bundle.yaml", "bundles/shop/tests/basics.yaml"] {
        let schema = project.read(file).lines().next().unwrap().split_once("$schema=").unwrap().1.to_owned();
        assert!(project.path().join(file).with_file_name(schema).exists(), "{file}");
    }
}

#[test]
fn only_a_new_project_gets_a_package_a_readme_and_a_workflow_and_the_readmes_commands_work() {
    let project = Project::new(&[]);
    project.run(&format!("{INIT} Shop -w site.yaml"));
    let readme = project.read("README.md");
    let commands = Vec::from_iter(readme.lines().filter_map(|line| line.strip_prefix("yopctl ")));
    assert_eq!(commands.len(), 6);
    for command in commands {
        let needs_more = command.contains(" dev ") || command.contains("--push");
        project.run(&format!("{command} {}", if needs_more { "--help" } else { "" }));
    }
    assert_has(project.read("chart/values.yaml"), &["aggregateRoles: true"]);

    let package = project.read("package.yaml");
    let (set, suggested) = package.split_once("these:\n").unwrap();
    project.write("package.yaml", format!("{set}\n{}", suggested.replace("# ", "")));
    project.write("icon.svg", "<svg/>");
    assert!(!project.transcript("generate olm -w site.yaml --image op:1 --out olm").contains("note:"));
    assert_has(project.read("olm/manifests/shop-operator.clusterserviceversion.yaml"), &["platform@example.com"]);

    project.remove("package.yaml");
    project.write("README.md", "mine");
    assert!(!project.transcript(&format!("{INIT} Cart -w site.yaml")).contains("package.yaml"));
    assert_has(project.transcript(&format!("{INIT} Till")), &["wrote ./package.yaml"]);
    assert_eq!(project.read("README.md"), "mine");
}

#[test]
fn a_kind_is_added_to_watches_yaml_as_it_is_written_or_else_left_to_the_user() {
    let entry = "{group: t.example.com, version: v1, kind: App, bundle: b}";
    for (text, is_added) in [
        (format!("---\r\n# mine\r\n  - {entry}"), true),
        (format!("[{entry}]\n"), false),
        (format!("- {entry}\n---\n"), false),
    ] {
        let project = Project::new(&[("watches.yaml", &text), ("b/templates/a.yaml", "")]);
        let said = project.transcript(&format!("{INIT} Shop"));
        assert_has(&said, &["exit 0", if is_added { "added Shop" } else { "add this entry yourself" }]);
        assert!(project.read("watches.yaml").starts_with(&text));
        assert_eq!(yaml(&project.run("generate crds")).len(), 1 + usize::from(is_added));
    }
}

const MANIFESTS: &str = r#"
apiVersion: v1
kind: List
items:
  - apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: shop-web
      namespace: prod
      uid: 1
      labels: {app.kubernetes.io/instance: shop, app.kubernetes.io/managed-by: Helm, helm.sh/chart: web-1}
      annotations: {deployment.kubernetes.io/revision: "4"}
    spec:
      replicas: 3
      selector: {matchLabels: {app.kubernetes.io/instance: shop}}
      template:
        metadata: {creationTimestamp: null, labels: {app.kubernetes.io/instance: shop}}
        spec:
          containers:
            - name: shop-web
              image: example.com/shop:1.2
              command: [shop-web, --db, "shop-db.prod.svc:5432"]
              envFrom: [{configMapRef: {name: shop-rules}}]
    status: {replicas: 3}
  - apiVersion: v1
    kind: Service
    metadata: {name: shop-db, namespace: prod, uid: abc, resourceVersion: "7"}
    spec: {clusterIP: 10.0.0.7, clusterIPs: [10.0.0.7], ports: [{port: 5432, nodePort: 30001}]}
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: shop-rules, namespace: prod}
    data:
      rules: "summary: {{ $labels.job }} is down\n{% raw %} {# x #} ${#list} {{{a}}} {shop-db:1}\n"
      "on": "0644"
  - {apiVersion: v1, kind: Pod, metadata: {name: shop-web-1, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: x}]}}
  - {apiVersion: batch/v1, kind: Job, metadata: {name: shop-bye, namespace: prod, annotations: {helm.sh/hook: pre-delete}}}
  - {apiVersion: batch/v1, kind: Job, metadata: {name: shop-undo, annotations: {helm.sh/hook: 'post-delete,pre-rollback'}}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: shop-agent, namespace: kube-system}}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: reader}}
"#;

#[test]
fn manifests_become_templates_that_give_them_back_and_can_give_others() {
    let project = Project::new(&[("all.yaml", MANIFESTS)]);
    let said = project.transcript(&format!("{INIT} Shop --from all.yaml"));
    let files = [
        "bundle.yaml",
        "examples/shop.yaml",
        "templates/deployment.yaml",
        "templates/service.yaml",
        "templates/configmap.yaml",
    ];
    insta::assert_snapshot!(
        said + &files.map(|file| format!("\n== {file}\n{}", project.read(&format!("bundles/shop/{file}")))).concat()
    );
    project.run("check");
    project.run("test");
    let (given, rendered) = (yaml(MANIFESTS).remove(0), yaml(&project.run("render bundles/shop/examples/shop.yaml")));
    assert_eq!(rendered[1]["data"], given["items"][2]["data"]);
    assert_eq!(rendered[2]["spec"]["template"]["spec"], given["items"][0]["spec"]["template"]["spec"]);
    project.write(
        "other.yaml",
        "{apiVersion: apps.example.com/v1, kind: Shop, metadata: {name: cart}, spec: {image: other, replicas: 0}}",
    );
    let other = yaml(&project.run("render other.yaml")).remove(2);
    assert_eq!((&other["metadata"]["name"], &other["spec"]["replicas"]), (&json!("cart-web"), &json!(0)));
    let container = json!({"name": "shop-web", "image": "other", "command": ["shop-web", "--db", "cart-db.default.svc:5432"], "envFrom": [{"configMapRef": {"name": "cart-rules"}}]});
    assert_eq!(other["spec"]["template"]["spec"]["containers"][0], container);
}
