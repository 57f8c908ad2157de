//! Past each limit comes a refusal, within caps on memory and processor time that a runaway would break.

use serde_json::{Value, json};

use crate::support::project::Project;
use crate::support::{assert_has, yaml};

/// Each byte of a text takes a step for each of its 5,000 places.
const WIDE: &str = "a[ab]{5000}c";

/// Renders a resource with this spec, and returns all that the user sees.
fn render(files: &[(&str, &str)], spec: &str) -> String {
    let resource = format!("apiVersion: t.example.com/v1\nkind: App\nmetadata: {{name: a}}\nspec: {spec}");
    let watches = ("watches.yaml", "- {group: t.example.com, version: v1, kind: App, bundle: b}");
    let project = Project::new(&[&[watches, ("a.yaml", &resource), ("b/templates/t.yaml", "")], files].concat());
    project.capped_transcript("render a.yaml")
}

fn render_value(statements: &str, expression: &str, spec: &Value) -> String {
    let template = format!(
        "{statements}\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\ndata:\n  k: {{{{ {expression} }}}}"
    );
    render(&[("b/templates/t.yaml", &template)], &spec.to_string())
}

#[test]
fn no_resource_makes_a_template_run_away() {
    let rounds = |value: &str| {
        format!(
            "{{% set ns = namespace(a=[1], b=[1]) %}}{{% for i in range(spec.count) %}}{{% set ns.a = {value} %}}{{% endfor %}}"
        )
    };
    let (fuel, output, nesting) = ("does too much work", "larger than 16 MiB", "nested deeper than 100 levels");
    let long = "ab".repeat(500_000);
    let huge = json!({"count": 50_000_000_000u64});
    let loops = "{% for a in range(spec.count) %}{% for b in range(spec.count) %}{% endfor %}{% endfor %}";
    for (statements, expression, spec, refusal) in [
        (loops, "1", json!({"count": 90_000}), fuel),
        ("", "range(spec.count) | length", huge.clone(), "too many elements"),
        ("", "'x' * spec.count", huge.clone(), "t.yaml:6"),
        ("", "[1] * spec.count", huge.clone(), "t.yaml:6"),
        ("", "'x' * spec.count", json!({"count": 17 << 20}), output),
        ("", "'x' | indent(spec.count, true)", huge.clone(), fuel),
        ("", "[1] | batch(spec.count, 0)", huge.clone(), "t.yaml:6"),
        ("", "[1] | slice(spec.count)", huge.clone(), "t.yaml:6"),
        ("", "spec.text | format(1)", json!({"text": "%50000000000d"}), fuel),
        ("", "spec.text.format(1)", json!({"text": "{:>50000000000}"}), output),
        ("", "spec.text.format(spec.text)", json!({"text": "{0}".repeat(100_000)}), output),
        ("", "spec.text | replace('a', spec.text)", json!({"text": "a".repeat(300_000)}), fuel),
        ("", "spec.text | regex_replace('a', spec.text)", json!({"text": "a".repeat(300_000)}), output),
        ("", "[[1]] | tojson(indent=spec.count)", huge.clone(), "the indent must be at most 16"),
        ("", "'a' | regex_search(spec.text)", json!({"text": "(a{999}){999}"}), "exceeds size limit"),
        ("", "'a' | regex_search(spec.text)", json!({"text": r"\w".repeat(500_000)}), "at most 4096 characters"),
        ("", "'a' | regex_search(spec.text)", json!({"text": "(a?)".repeat(1000)}), "at most 100 groups"),
        ("", "spec.text | regex_search(spec.pattern)", json!({"text": long, "pattern": WIDE}), fuel),
        ("", "spec.text | regex_replace('a.*z{40}|a', '')", json!({"text": "a".repeat(200_000)}), fuel),
        (
            "{% for n in range(spec.count) %}{{ '' | regex_replace('a' ~ n) }}{% endfor %}",
            "1",
            json!({"count": 999}),
            fuel,
        ),
        ("", "spec.text | from_json", json!({"text": "[".repeat(100_000)}), "recursion limit"),
        ("", "spec.text | from_yaml", json!({"text": "- ".repeat(100_000)}), nesting),
        (&rounds("[ns.a, ns.a]"), "ns.a ~ ''", json!({"count": 40}), output),
        (&rounds("{'x': ns.a, 'y': ns.a}"), "ns.a == ns.b", json!({"count": 40}), output),
        (&rounds("ns.a + ns.a"), "ns.a | pprint", json!({"count": 40}), "t.yaml:1"),
        (&rounds("[ns.a]"), "1", json!({"count": 90_000}), nesting),
        ("{% macro f() %}{{ f() }}{% endmacro %}", "f()", json!({}), "recursion limit"),
    ] {
        let seen = render_value(statements, expression, &spec);
        assert!(seen.starts_with("exit 1\n") && seen.contains(refusal), "{statements} {expression}: {seen:.999}");
    }
}

#[test]
fn no_resource_makes_a_rule_or_a_redaction_run_away() {
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: a, annotations: {k: {{ spec.text }} }}, stringData: {k: {{ spec.text }} }}";
    let rule = "children: {t: {ready: [{path: $.metadata.annotations.k, matches: '{{ spec.pattern }}'}]}}";
    let spec = json!({"text": "ab".repeat(200_000), "pattern": WIDE}).to_string();
    assert_has(render(&[("b/templates/t.yaml", secret), ("b/bundle.yaml", rule)], &spec), &["exit 1", "too much work"]);

    let files = [("b/templates/t.yaml", secret), ("b/templates/u.yaml", "{{ fail(spec.text) }}")];
    for text in [(0..50_000).map(|n| format!("line-{n:05}\n")).collect(), "a".repeat(500_000)] {
        assert_has(render(&files, &json!({"text": text}).to_string()), &["exit 1", "error: [redacted]"]);
    }
}

#[test]
fn what_is_guarded_still_gives_its_result() {
    let gather = "{% set ns = namespace(all=[], last=0) %}{% for n in range(5000) %}
{% set ns.all = ns.all + [n] %}{%- set ns.last = n if 'x1' | regex_search('x[0-9]') else none -%}{% endfor %}";
    let seen = render_value(gather, "'{:>5}/{}'.format(ns.all | length, ns.last) ~ [1] | tojson(indent=1)", &json!({}));
    assert_eq!(
        yaml(seen.split("-- std").nth(1).unwrap().trim_start_matches("out"))[0]["data"]["k"],
        " 5000/4999[\n 1\n]"
    );
    let words = json!({"text": "a b ".repeat(100_000)});
    assert_has(render_value("", r"spec.text | regex_replace('\\s+', '') | length", &words), &["k: 200000"]);
}

#[test]
fn files_past_a_limit_are_refused() {
    let bomb: String = (1..60).map(|n| format!("\n  a{n}: &a{n} [*a{m}, *a{m}]", m = n - 1)).collect();
    let rule = |path: &str| format!("children: {{t: {{ready: [{{path: '{path}', exists: true}}]}}}}");
    let types: String = (1..16).map(|n| format!("  T{n}: {{a: T{m}, b: T{m}, c: T{m}}}\n", m = n - 1)).collect();
    for (bundle, spec, refusal) in [
        (String::new(), format!("{{a: {}}}", "x".repeat(16 << 20)), "larger than 16 MiB"),
        (String::new(), "[".repeat(100_000), "a.yaml:4"),
        (String::new(), "[".repeat(101) + &"]".repeat(101), "nested deeper than 100 levels"),
        (String::new(), format!("\n  a0: &a0 [x]{bomb}"), "aliases expand to more than 16 MiB"),
        (rule(&".a".repeat(600)), "{}".into(), "at most 1024 characters"),
        (rule(&format!("$[?{}", "length(".repeat(40))), "{}".into(), "nests brackets deeper than 6"),
        ("spec: {a: 'string | pattern=(a{999}){999}'}".into(), "{}".into(), "exceeds size limit"),
        (format!("spec: {{a: T15}}\ntypes:\n  T0: {{a: string}}\n{types}"), "{}".into(), "the schema is too large"),
        (format!("spec: {{}}\nvalidations: [{{rule: '{}'}}]", "(".repeat(3000)), "{}".into(), "too deeply nested"),
    ] {
        let seen = render(&[("b/bundle.yaml", &bundle)], &spec);
        assert!(seen.starts_with("exit 1\n") && seen.contains(refusal), "{refusal}: {seen:.999}");
    }
}

#[test]
fn a_resource_may_have_2500_children_and_no_more() {
    let template = "{% for n in range(spec.count) %}\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: 'c{{ n }}'}}\n{% endfor %}";
    let files = [("b/templates/t.yaml", template)];
    assert_eq!(render(&files, "{count: 2500}").matches("kind: ConfigMap").count(), 2500);
    assert_has(render(&files, "{count: 2501}"), &["exit 1", "more than 2500 children", "split it"]);
}
