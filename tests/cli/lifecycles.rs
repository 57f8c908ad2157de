//! The keys for results, keys, certificates, imports and others' kinds: what loading refuses, and what previews show.

use serde_json::{Value, json};

use crate::support::project::Project;
use crate::support::{assert_has, yaml};

const WATCHES: (&str, &str) = ("watches.yaml", "- {group: example.com, version: v1, kind: App, bundle: b}");
const APP: (&str, &str) =
    ("app.yaml", "{apiVersion: example.com/v1, kind: App, metadata: {name: a}, spec: {more: [2, 3], size: 1536Mi}}");
const JOB: (&str, &str) = ("b/templates/job.yaml", "{apiVersion: batch/v1, kind: Job, metadata: {name: a}}");

/// The spec that a template gives, or what `render` says instead.
fn spec(bundle: &str, spec: &str, flags: &str) -> Result<Value, String> {
    let template = format!("apiVersion: example.org/v1\nkind: Thing\nmetadata: {{name: a}}\nspec:\n  {spec}\n");
    let project = Project::new(&[WATCHES, APP, ("b/bundle.yaml", bundle), ("b/templates/thing.yaml", &template)]);
    let output = project.command(&format!("render app.yaml {flags}")).output().unwrap();
    let thing = yaml(&String::from_utf8_lossy(&output.stdout)).pop();
    thing.map(|mut thing| thing["spec"].take()).ok_or_else(|| String::from_utf8_lossy(&output.stderr).into_owned())
}

#[test]
fn the_new_variables_and_filters_give_these_values() {
    let lets = "let: {cluster: mine, results: 1, 'null': 2, certificates: 3, previousSecrets: 4}
secrets: {a: {rotateKey: x}}
certificates: {a: {commonName: a}}";
    for (bundle, template, expected) in [
        ("", "[1, {{ spec.more | splice }}, {{ none | splice }}, {{ [4, [5] | splice] }}]", json!([1, 2, 3, [4, 5]])),
        ("let: {all: [1, '{{ spec.more | splice }}']}", "{{ all }}", json!([1, 2, 3])),
        (
            "",
            "[{{ spec.size | quantity > '1Gi' | quantity }}, {{ '500m' | quantity }}, {{ '2k' | quantity }}]",
            json!([true, 0.5, 2000]),
        ),
        (
            "",
            "{a: {{ null }}, b: {{ none }}, c: {{ {'d': null} | combine({}) }}, e: x{{ [null] | to_json }} }",
            json!({"a": null, "c": {"d": null}, "e": "x[null]"}),
        ),
        ("", "[{{ none == null }}, {{ spec.size != null }}]", json!([true, true])),
        ("let: {nothing: {a: '{{ null }}'}}", "{{ nothing }}", json!({"a": null})),
        (
            lets,
            "[{{ cluster }}, {{ results }}, {{ null }}, {{ certificates }}, {{ previousSecrets }}]",
            json!(["mine", 1, 2, 3, 4]),
        ),
        (
            "",
            "[{{ object is defined }}, {{ results is defined }}, {{ cluster is defined }}]",
            json!([false, false, false]),
        ),
        ("", "[{{ cluster.version }}, {{ cluster.version is version('1.9', '>') }}]", json!(["v1.30.2", true])),
        (
            "",
            "[{% for api in ['a.io/v1/B', 'a.io/v1', 'a.io/v1/C', 'apps/v1/Deployment'] %}{{ cluster.has(api) }},{% endfor %}]",
            json!([true, true, false, true]),
        ),
        ("secrets: {k: {type: ecdsa}}", "{{ secrets.k.public[:26] }}", json!("-----BEGIN PUBLIC KEY-----")),
        (
            "certificates: {a: {dnsNames: [a]}, b: {dnsNames: [b], when: false}}",
            "{{ [certificates.a | list, certificates.b] }}",
            json!([["ca", "cert", "key"], null]),
        ),
    ] {
        assert_eq!(
            spec(bundle, template, "--kube-version 1.30.2 --api-versions a.io/v1/B"),
            Ok(expected),
            "{template}"
        );
    }
}

#[test]
fn a_mistake_that_shows_only_in_a_rendering_says_the_way_out() {
    let input = |name: &str| format!("{{apiVersion: v1, kind: ConfigMap, name: '{name}', optional: true}}");
    let late = format!("inputs: {{a: {}}}\nlet: {{x: '{{{{ inputs.a }}}}'}}\n", input("a"));
    for (bundle, template, error) in [
        (String::new(), "a: {{ spec.more | splice }}", "splice must stand alone as an item of a list"),
        (String::new(), "- x{{ spec.more | splice }}", "splice must stand alone as an item of a list"),
        (String::new(), "- {{ spec.size | splice }}", "splice takes a list"),
        (String::new(), "{{ 'big' | quantity }}", "write one such as 500m or 2Gi"),
        (String::new(), "{{ cluster.has('apps/v1/deployments') }}", "write one such as apps/v1 or"),
        (String::new(), "{{ cluster.has('Deployment') }}", "write one such as apps/v1 or"),
        (String::new(), "{{ spec.more.size() }}", "`.size()` is CEL's way; write `| length`"),
        (String::new(), "{{ spec | json_query('[@,@]|' * 60 ~ '@') }}", "too much work"),
        (String::new(), "{{ spec | json_query('(' * 512) }}", "json_query: "),
        (String::new(), "{{ spec | json_query('more[::2147483647]|[99999999999]') }}", "json_query: "),
        (
            format!("inputs: {{a: {}, b: {}}}", input("{{ inputs.b }}"), input("{{ inputs.a }}")),
            "1",
            "inputs.a: it waits for itself",
        ),
        (late + "secrets: {s: {secretName: '{{ x | default(1) }}'}}", "1", "`x` is made from inputs or `cluster`"),
    ] {
        assert_has(spec(&bundle, template, "").unwrap_err(), &[error]);
    }
}

#[test]
fn keys_that_make_no_sense_together_are_refused_at_their_lines() {
    let project = Project::new(&[
        (
            "watches.yaml",
            "- {group: example.com, version: v1, kind: App, bundle: b, name: x}
- {group: '', version: v1, kind: Namespace, bundle: ns}
- {group: '', version: v1, kind: Namespace, bundle: other/ns}
- {group: apps, version: v1, kind: Deployment, bundle: other/ns, manageStatus: true}
- {group: apsp, version: v1, kind: Deployment, bundle: other/ns}",
        ),
        JOB,
        ("b/templates/map.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"),
        (
            "b/bundle.yaml",
            "import: [../nowhere, ../one, ../two]
finished: []
secrets:
  key: {type: rsa, length: 2048}
certificates:
  nobody: {duration: 1s}
children:
  job: {result: json, shared: true}
  map: {update: once, result: text}
status:
  word: {value: a, metric: true}",
        ),
        ("one/_same.txt", ""),
        ("two/templates/_same.txt", ""),
        ("two/bundle.yaml", "types: {Bad: {a: nothing}}"),
        ("ns/templates/job.yaml", JOB.1),
        ("other/ns/templates/job.yaml", JOB.1),
        (
            "ns/bundle.yaml",
            "spec: {a: string}
status: {a: {value: a}}
finished: [{path: $.a, exists: true}]
childDefaults: {ownerReference: false}
children:
  job: {update: once}",
        ),
    ]);
    insta::assert_snapshot!(project.transcript("generate crds"));
}

#[test]
fn a_preview_knows_a_result_only_if_it_is_given_and_shows_nothing_of_a_finished_resource() {
    let project = Project::new(&[
        WATCHES,
        APP,
        JOB,
        (
            "b/templates/map.yaml",
            "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {id: '{{ results.job.id }}'}}",
        ),
        (
            "b/bundle.yaml",
            "{children: {job: {update: once, result: json}, map: {after: [job]}}, finished: [{path: $.spec.done, equals: true}]}",
        ),
        (
            "b/tests/a.yaml",
            "- {name: given, results: {job: {id: 7}}, expect: {objects: [{kind: ConfigMap, contains: {data: {id: '7'}}}]}}",
        ),
        ("done.yaml", "{apiVersion: example.com/v1, kind: App, metadata: {name: a}, spec: {done: true}}"),
    ]);
    assert_has(project.run("render app.yaml"), &["id: (known after apply)"]);
    project.run("test");
    assert_has(project.transcript("render done.yaml"), &["-- stdout\n-- stderr", "the resource is finished"]);
    project.replace("b/bundle.yaml", "after: [job]", "");
    assert_has(project.transcript("check"), &["this template does not see `job`"]);
}

#[test]
fn anothers_kind_gets_no_crd_and_only_the_right_to_read() {
    let project = Project::new(&[
        (
            "watches.yaml",
            "- {group: cert-manager.io, version: v1, kind: ClusterIssuer, bundle: b, manageStatus: false}",
        ),
        (
            "b/templates/map.yaml",
            "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: x}, data: {ca: '{{ object.extra }}'}}",
        ),
        ("issuer.yaml", "{apiVersion: cert-manager.io/v1, kind: ClusterIssuer, metadata: {name: a}, extra: x}"),
    ]);
    assert_eq!(project.run("generate crds"), "");
    assert_has(project.run("render issuer.yaml"), &["ca: x"]);
    let rules = Vec::from_iter(
        yaml(&project.run("generate rbac")).iter().flat_map(|role| role["rules"].as_array().cloned()).flatten(),
    );
    let own = Vec::from_iter(rules.iter().filter(|rule| rule["apiGroups"][0] == "cert-manager.io"));
    assert_eq!(
        json!(own),
        json!([{"apiGroups": ["cert-manager.io"], "resources": ["clusterissuers"], "verbs": ["get", "list", "watch"]}])
    );
}

#[test]
fn check_notes_a_rule_that_cannot_finish_and_a_key_that_cannot_change() {
    let bundle = "
secrets: {a: {rotateKey: spec.rotation}, b: {rotateKey: first}}
status: {complete: {value: '{{ ready }}', type: boolean}}
finished: [{path: $.status.completed, equals: true}, {path: $.status.complete, equals: true}, {condition: Ready}]";
    let said = Project::new(&[WATCHES, JOB, ("b/bundle.yaml", bundle)]).transcript("check");
    assert_has(
        &said,
        &[
            "status.completed, which this bundle never writes; did you mean `complete`?",
            r#"write "{{ spec.rotation }}""#,
        ],
    );
    assert_eq!(said.matches("note: b/bundle.yaml").count(), 2, "{said}");
}

#[test]
fn a_charts_job_with_a_ttl_is_refused_where_nothing_could_record_its_run() {
    let project = Project::new(&[
        ("watches.yaml", "- {group: '', version: v1, kind: Namespace, bundle: b}"),
        ("b/bundle.yaml", "charts: {seed: {path: chart}}"),
        ("b/chart/Chart.yaml", "{apiVersion: v2, name: seed, version: 1.0.0}"),
        (
            "b/chart/templates/job.yaml",
            "{apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {ttlSecondsAfterFinished: 1}}",
        ),
        ("team.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: team}}"),
    ]);
    assert_has(
        project.transcript("render team.yaml"),
        &["exit 1", "Job/a has a TTL", "remove ttlSecondsAfterFinished"],
    );
}
