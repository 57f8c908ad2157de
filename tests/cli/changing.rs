//! `rollout`, `versions` and `renamed` without a cluster.

use crate::support::assert_has;
use crate::support::project::Project;

const ENTRY: &str = "group: example.com, version: v1, kind: App, bundle: b";
const TEMPLATE: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {count: '{{ spec.replicas }}'}}";

fn project(keys: &str, bundle: &str) -> Project {
    let watches = format!("- {{{ENTRY}, {keys}}}");
    Project::new(&[("watches.yaml", &watches), ("b/bundle.yaml", bundle), ("b/templates/a.yaml", TEMPLATE)])
}

#[test]
fn each_mistake_is_named_with_its_way_out() {
    let spec = "spec: {replicas: integer, web: {host: string}, labels: 'map[string]string', disk: 'Disk | immutable=true'}\ntypes: {Disk: {size: integer}}\n";
    for (keys, more, expected) in [
        ("rollout: [{maxUnavailable: half}]", "", "must be a count such as 2, or a share from 0% to 100%"),
        ("rollout: [{soak: soon}]", "", "soon"),
        ("rollout: [{maxUnavailible: 1}]", "", "did you mean `maxUnavailable`?"),
        ("rollout: [{selector: {matchLabels: {'a b': c}}}]", "", "not a valid label key"),
        ("rollout: [{maxUnavailable: 1}, {maxUnavailable: 2}]", "", "no resource is in this step"),
        ("rollout: {maxUnavailable: 1}", "", "must be a list"),
        ("rollout: [], manageStatus: false", "", "this kind has `manageStatus: false`"),
        ("rollout: []", "status: {revision: {value: a}}", "yop sets status.revision itself"),
        ("rollout: []", "conditions: {Held: {child: a}}", "yop sets the condition Held itself"),
        (
            "",
            "renamed: {size: replicas}\nvalidations: [{rule: self.size < 5}]",
            "a rule reads size, which is an old name",
        ),
        ("", "renamed: {replicas: size}", "the form is `old: new`"),
        ("", "versions: {V2: {}}", "`V2` is no version"),
        ("", "renamed: {size: replica}", "did you mean `replicas`?"),
        ("", "renamed: {replicas: web.host}", "`replicas` is still a field of `spec`"),
        ("", "renamed: {'ports[0].n': replicas}", "inside a list cannot be renamed"),
        ("", "renamed: {site: web, host: web.host}", "`web.host` and `web` overlap"),
        ("", "renamed: {labels.size: replicas}", "`labels` is no group of fields"),
        ("", "renamed: {volume: disk}", "make each of its fields immutable"),
    ] {
        assert_has(project(keys, &format!("{spec}{more}")).transcript("check"), &["exit 1", expected]);
    }
    let of_chart = ("watches.yaml", "- {group: example.com, version: v1, kind: App, chart: c, rollouts: []}");
    let of_chart = Project::new(&[of_chart, ("c/Chart.yaml", "{apiVersion: v2, name: c, version: 1.0.0}")]);
    assert_has(of_chart.transcript("check"), &["exit 1", "did you mean `rollout`?"]);
    let own_names =
        "{spec: {replicas: 'integer | default=1'}, status: {revision: {value: a}}, conditions: {Held: {child: a}}}";
    project("", own_names).run("check");
}

#[test]
fn render_and_test_take_any_served_version_and_the_old_names() {
    let project = project(
        "rollout: []",
        "{spec: {replicas: 'integer | default=1'}, renamed: {size: replicas}, versions: {v1beta1: }}",
    );
    let resource = |version: &str, spec: &str| {
        format!("{{apiVersion: example.com/{version}, kind: App, metadata: {{name: a}}, spec: {spec}}}")
    };
    for (version, spec, expected) in [
        ("v1beta1", "{size: 3}", "count: \"3\""),
        ("v1beta1", "{size: 3, replicas: 4}", "count: \"4\""),
        ("v1", "{}", "count: \"1\""),
        ("v1", "{size: many}", "spec.size must be an integer"),
        ("v2", "{}", "must be example.com/v1, which is the version in watches.yaml, or be at v1beta1"),
    ] {
        project.write("app.yaml", resource(version, spec));
        assert_has(project.transcript("render app.yaml"), &[expected]);
    }
    let expect = "{objects: [{kind: ConfigMap, contains: {data: {count: '3'}}}]}";
    project.write(
        "b/tests/old.yaml",
        format!("- {{name: old, resource: {}, expect: {expect}}}", resource("v1beta1", "{size: 3}")),
    );
    assert_has(project.transcript("test"), &["exit 0", "1 case passed"]);

    project.replace("b/templates/a.yaml", "replicas", "size");
    assert_has(project.transcript("check"), &["`spec.size` is an old name", "use `spec.replicas`"]);
}

#[test]
fn check_finds_a_hand_written_crd_that_would_lose_data() {
    let version = |name: &str, fields: &str| {
        let status = "{type: object, x-kubernetes-preserve-unknown-fields: true}";
        let schema =
            format!("{{type: object, properties: {{spec: {{type: object, properties: {fields}}}, status: {status}}}}}");
        format!(
            "{{name: {name}, served: true, storage: {}, subresources: {{status: {{}}}}, schema: {{openAPIV3Schema: {schema}}}}}",
            name == "v1"
        )
    };
    let [old, new, both] = [
        "{size: {type: integer}}",
        "{replicas: {type: integer}}",
        "{size: {type: integer}, replicas: {type: integer}}",
    ];
    let with_default = "{size: {type: integer}, replicas: {type: integer, default: 1}}";
    let renamed = "renamed: {size: replicas}";
    for (fields, conversion, bundle, expected) in [
        ([new, old], "None", "", &["version v1 would lose spec.size", "version v1beta1 would lose spec.replicas"][..]),
        ([new, old], "Webhook", "", &["exit 0"]),
        ([both, both], "None", renamed, &["exit 0"]),
        ([new, new], "None", renamed, &["would prune spec.size, which `renamed` names"]),
        ([with_default, with_default], "None", renamed, &["spec.replicas is required or has a default"]),
        ([both, both], "None", "versions: {v1beta1: }", &["`versions` goes into the CRD"]),
    ] {
        let project = project("", bundle);
        project.write("b/values.yaml", "replicas: 1");
        project.write(
            "crds/app.yaml",
            format!(
                "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: apps.example.com}},
                  spec: {{group: example.com, scope: Namespaced, names: {{kind: App, plural: apps}},
                    conversion: {{strategy: {conversion}}}, versions: [{}, {}]}}}}",
                version("v1", fields[0]),
                version("v1beta1", fields[1])
            ),
        );
        assert_has(project.transcript("check"), expected);
    }
}
