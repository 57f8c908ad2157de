use crate::support::assert_has;
use crate::support::project::Project;

fn project(cases: &str) -> Project {
    Project::new(&[
        ("watches.yaml", "- {group: t.example.com, version: v1, kind: App, bundle: b, vars: {zone: '${ZONE:-north}'}}"),
        (
            "b/bundle.yaml",
            "spec: {size: integer | default=1 maximum=9}\nstatus: {zone: {child: config, path: $.data.zone}}",
        ),
        (
            "b/templates/config.yaml",
            "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ name }}'}, data: {zone: '{{ vars.zone }}', share: '{{ 8 // spec.size }}'}}",
        ),
        ("b/tests/cases.yaml", cases),
    ])
}

#[test]
fn each_sort_of_expectation_can_fail_and_shows_why() {
    let cases = "\
- name: all of this is wrong
  expect:
    objects:
      - kind: Secret
      - kind: ConfigMap
        contains: {data: {zone: south, share: null}}
        rules:
          - {path: $.data.share, equals: '{{ 8 }}'}
    absent: [{template: config}]
    conditions:
      Ready: {status: false}
      Exposed: {status: false}
    status: {zone: south}
- name: no error comes
  expect: {error: anything}
- name: another error comes
  resource: {spec: {size: 10}}
  expect: {error: at least}
- name: an error comes unasked
  resource: {spec: {size: 0}}
  expect: {objects: [{kind: ConfigMap}]}
- name: all of this is right
  env: {ZONE: south}
  expect:
    objects: [{name: test, contains: {data: {zone: south, other: null}}}]
    absent: [{name: other}]
    conditions: {Ready: {status: true, reason: Succeeded, message: is ready}, Stalled: {status: false}}
    status: {zone: south}
- name: a render that fails is a status too
  resource: {spec: {size: 0}}
  expect: {conditions: {Stalled: {reason: RenderFailed}}}
";
    insta::assert_snapshot!(project(cases).transcript("test"));
}

#[test]
fn a_faulty_case_is_refused_at_its_line() {
    let cases = "\
- name: empty
  expect: {}
- name: misspelt
  expect: {object: []}
- name: could never fail
  expect: {absent: [{kind: Configmap}, {template: confg}]}
- name: lost file
  resource: nowhere.yaml
  given: [{kind: Secret}]
  expect: {error: x, snapshot: true}
- name: empty
  expect: {error: x}
";
    insta::assert_snapshot!([project(cases).transcript("test"), project("[]").transcript("test")].join("\n"));
}

#[test]
fn a_snapshot_is_written_only_on_request_and_the_real_environment_plays_no_part() {
    let project = project("- {name: By default, expect: {snapshot: true}}");
    let mut seen =
        ["test", "test --update", "test default", "test other"].map(|arguments| project.transcript(arguments)).to_vec();
    assert!(project.command("test").env("ZONE", "elsewhere").output().unwrap().status.success());
    project.replace("watches.yaml", "north", "east");
    seen.push(project.transcript("test"));
    insta::assert_snapshot!(seen.join("\n"));
    project.replace("b/tests/cases.yaml", "By default", "Renamed");
    assert_has(project.transcript("test --update"), &["no case uses b/tests/snapshots/cases.by-default.yaml"]);
}
