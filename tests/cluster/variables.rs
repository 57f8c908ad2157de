//! Inputs that rest on others, `let` over inputs, `cluster`, `null`, `import`, and rules on the whole resource.

use serde_json::{Value, json};

use crate::support::case::Case;
use crate::support::invariants::condition;
use crate::support::items;
use crate::support::project::transcript;

#[test]
fn an_input_is_named_from_another_and_a_let_over_a_secret_never_reaches_status_or_a_delete() {
    let case = Case::new(&[
        (
            "b/bundle.yaml",
            "
inputs:
  login: {apiVersion: v1, kind: Secret, name: '{{ loginName }}'}
  pointer: {apiVersion: v1, kind: ConfigMap, name: pointer}
let:
  loginName: '{{ inputs.pointer.data.login }}'
  password: '{{ inputs.login.data.password | b64decode }}'
  stays: '{{ inputs.pointer.data.stays | default(false) | bool }}'
children: {copy: {keep: '{{ stays }}', ownerReference: false}}
status:
  login: {value: '{{ loginName }}'}
  leak: {value: '{{ password | reverse }}'}",
        ),
        (
            "b/templates/copy.yaml",
            "{apiVersion: v1, kind: Secret, metadata: {name: copy}, stringData: {password: '{{ password }}'}}",
        ),
    ]);
    let _operator = case.start();
    case.put("App/a", json!({}));
    case.reports("App/a", "Ready", "WaitingForInput", &["ConfigMap/pointer"]);
    case.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: pointer}, data: {login: first}}");
    case.reports("App/a", "Ready", "WaitingForInput", &["Secret/first"]);
    for name in ["first", "second"] {
        case.apply(&format!(
            "{{apiVersion: v1, kind: Secret, metadata: {{name: {name}}}, stringData: {{password: of-the-{name}}}}}"
        ));
        case.patch("ConfigMap/pointer", json!({"data": {"login": name}}));
        let status = case.wait("App/a", |app| app["status"]["login"] == name && condition(app, "Ready")["status"] == "True")["status"].clone();
        assert_eq!((case.secret("copy", "password"), &status["leak"]), (format!("of-the-{name}"), &Value::Null));
    }
    case.delete("ConfigMap/pointer");
    case.reports("App/a", "Ready", "WaitingForInput", &["ConfigMap/pointer"]);
    case.delete("App/a");
    case.gone("App/a");
    assert!(!case.get("Secret/copy").is_null(), "its `keep` is in doubt");
}

#[test]
fn a_template_follows_what_the_cluster_serves_and_can_send_a_null() {
    let case = Case::new(&[
        (
            "b/bundle.yaml",
            "{import: [../common], spec: {size: Size}, let: {hasWidgets: \"{{ cluster.has('@group/v1/Widget') }}\"}}",
        ),
        ("common/bundle.yaml", "types: {Size: {count: integer | default=3}}"),
        ("common/_spec.yaml", "{count: {{ spec.size.count | default(2) }}, limit: {{ null }}, dropped: {{ none }} }"),
        (
            "b/templates/config.yaml",
            "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {version: '{{ cluster.version }}'}}",
        ),
        (
            "b/templates/widget.yaml",
            "{% if hasWidgets %}\n{apiVersion: @group/v1, kind: Widget, metadata: {name: a}, spec: {{ render('_spec.yaml') }} }\n{% endif %}",
        ),
    ]);
    let operator = case.start();
    case.put("App/a", json!({"size": {}}));
    case.ready("App/a");
    assert_eq!(case.get("ConfigMap/a")["data"]["version"], case.api.get("/version").unwrap()["gitVersion"]);
    let field = "{type: integer, nullable: true, default: 5}";
    case.define_widget(
        "Namespaced",
        &format!("{{type: object, properties: {{count: {field}, limit: {field}, dropped: {field}}}}}"),
        &[],
    );
    assert_eq!(case.exists("Widget/a")["spec"], json!({"count": 3, "limit": null, "dropped": 5}));
    case.wait("App/a", |app| items(&app["status"]["children"]).len() == 2);
    operator.idle_after(0.0);
    operator.stop();
    let writes = case.writes();
    case.run("").idle_after(1.0);
    assert_eq!(case.writes(), writes);
}

#[test]
fn a_rule_on_the_whole_resource_refuses_the_same_offline_and_on_the_server() {
    let case = Case::new(&[
        crate::templates::CONFIG,
        (
            "b/bundle.yaml",
            "
spec: {size: integer | default=1}
validations:
  - {rule: 'self.metadata.name.size() <= 4 + self.spec.size', root: true, message: the name is too long}
  - {rule: self.size < 9}",
        ),
    ]);
    case.install_crds();
    for (name, is_valid) in [("short", true), ("longer", false)] {
        case.write("app.yaml", &format!("apiVersion: @group/v1\nkind: App\nmetadata: {{name: {name}}}\nspec: {{}}"));
        for mut command in [case.kubectl("apply -f app.yaml"), case.yopctl("render app.yaml")] {
            let output = command.output().unwrap();
            let said = transcript(&output);
            assert_eq!([output.status.success(), !said.contains("the name is too long")], [is_valid; 2], "{said}");
        }
    }
}
