//! `generate chart`, as real Helm sees it. `make e2e` installs one.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::helm::{CHART_YAML, helm, outcome};
use crate::support::project::{Project, ROOT, stdout};
use crate::support::{assert_has, text, yaml};

/// What Helm would run, drop or split, if it took this for a template.
const TRAP: &str = "{{ .Values.image }} {{- fail \"run\" }} `{{`\n---\n<b> 9007199254740993";

fn project(description: &str) -> Project {
    let field = format!("string | default=\"{}\"", description.replace('"', "\\\""));
    let project = Project::new(&[
        ("package.yaml", &json!({"name": "shop", "description": description, "icon": "icon.svg"}).to_string()),
        ("icon.svg", "<svg/>"),
        (
            "watches.yaml",
            "- {group: t.example.com, version: v1, kind: App, bundle: b, vars: {a: $NEEDED, b: '${ZONE:-{{ x}', 'n': '${NO:-}'}}
- {group: t.example.com, version: v1, kind: Other, chart: c, overrideValues: {a: $LOOSE, b: '{{ env \"READ\" }}'}}",
        ),
        ("b/bundle.yaml", &json!({"description": description, "spec": {"text": field}}).to_string()),
        ("b/templates/a.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"),
        ("c/Chart.yaml", CHART_YAML),
    ]);
    // The generating machine's own environment must not get into the chart.
    let mut generate = project.command("generate chart --image localhost:5000/shop:1.10 --out chart");
    stdout(generate.env("ZONE", "leaked"));
    project
}

fn template(project: &Project, values: &Value) -> Result<String, String> {
    project.write("values.yaml", values.to_string());
    outcome(helm(project.path()).args("template any ./chart --namespace ops --values values.yaml".split(' ')))
}

fn by_name(stream: &str) -> BTreeMap<String, Value> {
    let name =
        |one: &Value| [&one["kind"], &one["metadata"]["namespace"], &one["metadata"]["name"]].map(text).join("/");
    yaml(stream).into_iter().map(|one| (name(&one), one)).collect()
}

#[test]
fn the_chart_passes_a_strict_lint_with_its_defaults_and_with_everything_on() {
    let project = project(TRAP);
    for values in
        ["replicas=2", "env.NEEDED=1,shards=2,monitoring.enabled=true,rbac.aggregateRoles=true,watchNamespaces={a}"]
    {
        let said = outcome(helm(project.path()).args(["lint", "--strict", "./chart", "--set", values])).unwrap();
        assert!(!said.contains("WARNING") && !said.contains("icon"), "{said}");
    }
    assert_has(project.transcript("generate chart"), &["exit 2", "--out DIR"]);
    assert_has(project.transcript("generate chart --out c"), &["exit 1", "c/Chart.yaml was not generated"]);
}

#[test]
fn helm_gives_the_objects_of_deploy_and_the_crds() {
    let project = Project::new(&[]);
    let generate = |what: &str| project.run(&format!("generate -w {ROOT} {what}"));
    generate("chart --image op:1 --out chart");
    for (flags, mut values) in [
        ("", json!({})),
        (
            "--shards 2 --watch-namespace a,b --aggregate-roles",
            json!({"shards": 2, "watchNamespaces": ["a", "b", "a"], "rbac": {"aggregateRoles": true}}),
        ),
    ] {
        generate(&format!("deploy --image op:1 --name yop --namespace ops {flags} --out deploy"));
        let files = ["operator", "rbac", "monitoring/prometheus", "monitoring/dashboard"];
        let stream = files.map(|name| project.read(&format!("deploy/{name}.yaml"))).join("---\n");
        let mut expected = by_name(&format!("{stream}---\n{}", generate("crds")));
        expected.remove("Namespace//ops").unwrap();
        for crd in expected.values_mut().filter(|one| one["kind"] == "CustomResourceDefinition") {
            crd["metadata"]["annotations"]["helm.sh/resource-policy"] = "keep".into();
        }
        values["monitoring"] = json!({"enabled": true});
        assert_eq!(by_name(&template(&project, &values).unwrap()), expected);
    }
    let without = template(&project, &json!({"crds": {"enabled": false}})).unwrap();
    assert!(!without.contains("CustomResourceDefinition") && !without.contains("ServiceMonitor"));
}

#[test]
fn neither_an_alias_nor_the_values_of_an_earlier_release_change_the_name_or_hold_the_image_back() {
    let project = project("");
    let mut values = yaml(&project.read("chart/values.yaml")).remove(0);
    values["env"]["NEEDED"] = "".into();
    project.run("generate chart --image localhost:5000/shop:2 --out outer/charts/shop");
    let dependency = "{name: shop, version: 0.1.0, alias: shopOperator}";
    project.write(
        "outer/Chart.yaml",
        format!("{{apiVersion: v2, name: outer, version: 1.0.0, dependencies: [{dependency}]}}"),
    );
    project.write("outer/values.yaml", json!({"shopOperator": values}).to_string());
    let objects = by_name(&outcome(helm(project.path()).args(["template", "./outer"])).unwrap());
    let container = &objects["Deployment/default/shop"]["spec"]["template"]["spec"]["containers"][0];
    assert_eq!(container["image"], "localhost:5000/shop:2");
}

#[test]
fn text_from_a_bundle_stays_text() {
    for description in [TRAP, "Helm drops <no value>."] {
        let project = project(description);
        let name = "CustomResourceDefinition//apps.t.example.com";
        let rendered = by_name(&template(&project, &json!({"env": {"NEEDED": ""}})).unwrap());
        let schema = &rendered[name]["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
        assert_eq!(schema["properties"]["spec"]["properties"]["text"]["default"], description);
        assert_eq!(rendered[name]["spec"], by_name(&project.run("generate crds"))[name]["spec"]);
    }
}

#[test]
fn the_values_list_the_variables_that_watches_yaml_reads_and_a_needed_one_must_be_set() {
    let project = project("");
    let values = project.read("chart/values.yaml");
    assert_eq!(yaml(&values)[0]["env"], json!({"LOOSE": null, "NEEDED": null, "NO": null, "READ": null, "ZONE": null}));
    assert_has(&values, &["# It must be set.\n  NEEDED", "# The default is \"{{ x\".\n  ZONE"]);
    assert_has(template(&project, &json!({})).unwrap_err(), &["set env.NEEDED"]);
    assert_has(project.transcript("generate deploy"), &["without the variable NEEDED"]);
}

#[test]
fn each_value_reaches_the_pod_and_a_wrong_one_is_refused() {
    let project = project("");
    let secret = json!({"secretKeyRef": {"name": "s", "key": "k"}});
    let of_the_pod = json!({
        "nodeSelector": {"zone": "no"}, "tolerations": [{"operator": "Exists"}], "priorityClassName": "high",
        "affinity": {"nodeAffinity": {}}, "topologySpreadConstraints": [{"maxSkew": 2}], "imagePullSecrets": [{"name": "p"}],
    });
    let mut values = json!({
        "nameOverride": "on", "replicas": 3, "image": {"tag": 2000000, "pullPolicy": "Never"}, "extraArgs": ["--log-level=debug"],
        "env": {"NEEDED": 1000000, "NO": false, "ZONE": TRAP, "READ": {"valueFrom": secret}},
        "resources": {"limits": {"memory": "1Gi"}},
        "podLabels": {"app.kubernetes.io/name": "other", "team": "a"}, "podAnnotations": {"a": "1"},
        "monitoring": {"enabled": true, "labels": {"release": "prometheus"}},
    });
    json_patch::merge(&mut values, &of_the_pod);
    let objects = by_name(&template(&project, &values).unwrap());
    let deployment = &objects["Deployment/ops/on"]["spec"];
    let pod = &deployment["template"];
    of_the_pod.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&pod["spec"][key], value, "{key}"));
    assert_eq!(deployment["replicas"], 3);
    assert_eq!(
        pod["metadata"],
        json!({"labels": {"app.kubernetes.io/name": "on", "team": "a"}, "annotations": {"a": "1"}})
    );
    let container = &pod["spec"]["containers"][0];
    assert_eq!([&container["image"], &container["imagePullPolicy"]], ["localhost:5000/shop:2000000", "Never"]);
    assert_eq!([&container["resources"]["limits"]["memory"], &container["args"][4]], ["1Gi", "--log-level=debug"]);
    let variables = json!([
        {"name": "NEEDED", "value": "1000000"}, {"name": "NO", "value": "false"},
        {"name": "READ", "valueFrom": secret}, {"name": "ZONE", "value": TRAP},
    ]);
    assert_eq!(container["env"], variables);
    assert_eq!(objects["ServiceMonitor/ops/on"]["metadata"]["labels"]["release"], "prometheus");

    for wrong in
        [json!({"replica": 1}), json!({"shards": 0}), json!({"image": {"tag": 1.1}}), json!({"env": {"A": secret}})]
    {
        assert_has(template(&project, &wrong).unwrap_err(), &["schema"]);
    }
}
