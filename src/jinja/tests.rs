use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::context::Context;
use super::templates::Templates;
use crate::model::hash::sha256;
use crate::model::identity::Gvk;
use crate::model::text_file::TextFile;

fn compile(files: &[(&str, &str)]) -> Result<Templates, String> {
    let files = files.iter().map(|(name, text)| (name.to_string(), TextFile::new(*name, *text))).collect();
    let mut problems = Vec::new();
    let templates = Templates::compile(files, &mut problems);
    problems.first().map_or(Ok(templates), |problem| Err(problem.brief()))
}

fn render_with(files: &[(&str, &str)], variables: Value) -> Result<Value, String> {
    let documents = compile(files)?.documents(files[0].0, &Context::new(&variables));
    documents.map(|mut documents| documents.remove(0)).map_err(|problem| problem.brief())
}

fn render(text: &str) -> Result<Value, String> {
    render_with(&[("t.yaml", text)], json!({"spec": {"port": 80, "no": "no", "map": {"a": {"b": [1]}}, "null": null}}))
}

const EVERY_POSITION: &str = r#"
alone: {{ s }}
joined: a{{ s }}-{{ s }}
double: "{{ s }}"
single: 'x {{ s }}'
flow: {a: {{ s }}, b: [{{ s }}, z]}
item:
  - {{ s }}
  - k: {{ s }}  # and in a comment: {{ s }}
keyed:
  {{ s }}: 1
literal: |
  first
  {{ s }}
folded: >-
  first
  {{ s }}
anchor: &a {{ s }}
alias: *a
nested: {{ {"k": [s]} }}
{% macro wrap(x) %}<{{ x }}>{% endmacro %}
macro: {{ wrap(s) }}
{% set block %}[{{ s }}]{% endset %}
block: {{ block }}
filtered: {% filter replace("", "") %}{{ s }}{% endfilter %}
quoted: {{ s | quote }}
helper: {{ render('_data.yaml', x=s) }}
text: {{ render('_text.conf') }}
{% include '_included.yaml' %}
last: end
"#;

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(20261225), ..ProptestConfig::default() })]

    #[test]
    fn any_string_in_any_position_is_unchanged_and_alters_no_structure(
        pieces in prop::collection::vec(
            prop_oneof![
                3 => prop::sample::select(&[
                    "\n", "\r\n", "\n---\n", "\n...\n", ": ", " #", "- ", "? ", "\"", "'", "\\", "{", "}", "[", "]", ",", "*a", "&a", "!!int", "<<",
                    "|", ">", "%", "{{ 7 * 7 }}", "{% if x %}", "{#", "yes", "null", "~", "0644", "1e3", " ", "\t", "\0", "\u{85}",
                    "\u{feff}", "\u{fdd0}0\u{fdd1}", "\u{fdd0}", "\nlast: owned\n",
                ][..]).prop_map(str::to_owned),
                1 => any::<String>(),
            ],
            0..5,
        )
    ) {
        let s = pieces.concat();
        let files = [
            ("t.yaml", EVERY_POSITION),
            ("_data.yaml", "inner: {{ x }}"),
            ("_text.conf", "say {{ s }};"),
            ("_included.yaml", "included: {{ s }}\n"),
        ];
        let expected = json!({
            "alone": s, "joined": format!("a{s}-{s}"), "double": s, "single": format!("x {s}"),
            "flow": {"a": s, "b": [s, "z"]}, "item": [s, {"k": s}], "keyed": {&s: 1},
            "literal": format!("first\n{s}\n"), "folded": format!("first {s}"), "anchor": s, "alias": s,
            "nested": {"k": [s]}, "macro": format!("<{s}>"), "block": format!("[{s}]"), "filtered": s, "quoted": s,
            "helper": {"inner": s}, "text": format!("say {s};"), "included": s, "last": "end",
        });
        prop_assert_eq!(render_with(&files, json!({"s": s})), Ok(expected));
    }
}

#[test]
fn a_value_keeps_its_type_only_when_alone_and_unquoted() {
    let text = "a: {{ spec.port }}\nb: \"{{ spec.port }}\"\nc: {{ spec.port }}0\nd: {{ spec.no }}\ne: no\nf: 0644\ng: {{ spec.map }}\nh: is {{ true }}";
    let expected = json!({"a": 80, "b": "80", "c": "800", "d": "no", "e": false, "f": 420, "g": {"a": {"b": [1]}}, "h": "is true"});
    assert_eq!(render(text), Ok(expected));
}

#[test]
fn omit_drops_its_key_or_item() {
    let text = "a: {{ spec.x | default(omit) }}\nb: [1, {{ omit }}]\nc: \"{{ omit }}\"\nd: {{ {'k': omit} }}\ne: {{ 1 if false }}\n{{ omit }}: 1";
    assert_eq!(render(text), Ok(json!({"b": [1], "d": {}})));
}

#[test]
fn a_statement_alone_on_its_line_leaves_no_trace_and_one_in_a_line_keeps_it() {
    let text = "a: |\n  one\n  {% for n in [2, 3] %}\n  {# note #}\n  {{ n }}\n  {% endfor %}\n  {% raw %}\n  {{ x }}\n  {% endraw %}\nb:\n  {% if true %}c: 1{% endif %}\n  {%- if true %}\n  d: 2\n  {%- endif %}\n";
    assert_eq!(render(text), Ok(json!({"a": "one\n2\n3\n{{ x }}\n", "b": {"c": 1, "d": 2}})));
}

#[test]
fn filters_give_what_their_names_say() {
    for (expression, expected) in [
        ("'hi' | b64encode", json!("aGk=")),
        ("'aGk=' | b64decode", json!("hi")),
        ("('abc' | sha256)[:8]", json!("ba7816bf")),
        ("spec.map | to_json", json!(r#"{"a":{"b":[1]}}"#)),
        ("{'a': 'no', 'b': [1]} | to_yaml", json!("a: \"no\"\nb:\n- 1")),
        ("'{\"a\": 1}' | from_json", json!({"a": 1})),
        ("'a: [on]' | from_yaml", json!({"a": [true]})),
        ("spec.map | combine({'a': {'c': 2}}, none)", json!({"a": {"b": [1], "c": 2}})),
        ("spec | dig('map', 'a', 'b', 0)", json!(1)),
        ("spec | dig('x', 'y') | default('none')", json!("none")),
        ("spec.port | required('x')", json!(80)),
        ("spec.port | quote", json!("80")),
        ("true | string", json!("true")),
        (r"'a-1' | regex_replace('(\\w)-(?P<n>\\d)', '\\g<n>$\\1')", json!("1$a")),
        (r"'v1.22' | regex_search('\\.(\\d+)', 1)", json!("22")),
        ("'x' | regex_search('y') is none", json!(true)),
        (r"'a1' | regex_search('a(?P<n>.)', 'n') ~ 'a2' | regex_search('a(.)', '\\1')", json!("12")),
        ("{'a': omit, 'b': 1} | tojson | from_json", json!({"b": 1})),
        ("','.join([true, 1])", json!("true,1")),
        ("('A_' * 9) | dns_name(max=12)", json!(format!("a-a-{}", &sha256("A_".repeat(9))[..8]))),
        ("'a,b'.split(',')", json!(["a", "b"])),
        ("spec.get('x', 3)", json!(3)),
        ("'--a--'.removeprefix('-').removesuffix('-')", json!("-a-")),
    ] {
        assert_eq!(render(&format!("v: {{{{ {expression} }}}}")), Ok(json!({"v": expected})), "{expression}");
    }
    assert_eq!(render("v: echo {{ 'a b' | quote }}"), Ok(json!({"v": "echo \"a b\""})));
}

#[test]
fn a_value_reads_alike_however_it_is_joined() {
    for (expression, expected) in [
        ("'on=' ~ true ~ ',' ~ (spec.port > 99)", "on=true,false"),
        ("spec.no is string ~ spec.map['a'].b ~ spec.map.a | default(1)", r#"true[1]{"b":[1]}"#),
        ("2 * spec.port ~ 'Mi' ~ -1 ~ 3 * 2 ~ 'a' 'b' ~ 1.5 if true else 1", "160Mi-16ab1.5"),
        ("'~' ~ ('a' ~ false) | upper ~ [true, 1].0", "~AFALSEtrue"),
        ("['a b', 'c'] | map('quote') | join(' ') ~ ('x' if false)", r#""a b" "c""#),
        ("[true, 1, 'a', [false]] | join(',')", "true,1,a,[false]"),
        ("[{'a': true}, {'a': 2}] | join('-', attribute='a') ~ spec.map | join", "true-2a"),
    ] {
        assert_eq!(render(&format!("v: {{{{ {expression} }}}}")), Ok(json!({"v": expected})), "{expression}");
    }
}

#[test]
fn errors_name_the_line_of_the_template() {
    let errors = [
        "a: 1\nb: {{ spec.missing }}",
        "{% for n in range(9) %}\nk{{ n }}: {{ 'x\\ny' }}\n{% endfor %}\nbad: [1\nnext: 2",
        "{{ 'a' }}: 1\n{% if true %}\na: 2\n{% endif %}",
        "a: 1\nb: x{{ spec.null }}",
        "a: {{ 'x' ~ omit }}",
        "a: {{ 'x' ~ spec.null }}",
        "a: {{ ['x', none] | join }}",
        "a: {{ 'x' ~ spec.missing }}",
        "a: {{ ['x', spec.missing] | join }}",
        "a: {{ spec.missing | join }}",
        "a: {{ 'x' ~ }}",
        "a: {{ omit | upper | urlencode }}",
        "a: {{ 'x{}'.format(spec.missing) }}",
        "a: {{ 'x%s' | format(spec.missing) }}",
        r"a: {{ 'a' | regex_replace('(a)', '\1') }}",
        "a: {{ spec.x | required('spec.x must be set') }}",
        "\n\na: {{ fail('no way') }}",
        "{% if false %}\na: {{ 1 | b64enc }}\n{% endif %}",
        "a: {{ 1 +  }}",
        "a: {{ render('t.yaml') }}",
        "a: {{ file('../secret') }}",
        "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
        "a: {{ .Values.x }}",
        "a:\n  {{- toYaml spec.map | nindent 2 }}",
        "a: {{ spec.map | to_yaml | nindent(2) }}",
        "{{- if spec.x }}",
        "a: {{ name | default \"a\" }}",
        "a: {{ name | trunc(63) }}",
        "a: {{ name | trimSuffix('-') }}",
    ];
    insta::assert_snapshot!(errors.map(|text| render(text).unwrap_err()).join("\n"));
}

#[test]
fn an_error_in_a_helper_names_the_helper() {
    for (helper, call) in
        [("ok: 1\nb: {{ nope }}", "a: {{ render('_h.yaml') }}"), ("ok: 1\nb: ]", "{% include '_h.yaml' %}")]
    {
        let error = render_with(&[("t.yaml", call), ("_h.yaml", helper)], json!({})).unwrap_err();
        assert!(error.starts_with("_h.yaml:2: "), "{error}");
    }
}

#[test]
fn a_file_read_verbatim_need_not_be_jinja() {
    let script = ("_s.sh", "echo ${#a} {{ .Values }}\n");
    assert_eq!(render_with(&[("t.yaml", "a: {{ file('_s.sh') }}"), script], json!({})), Ok(json!({"a": script.1})));
    assert!(compile(&[("t.yaml", "a: {{ render('_s.sh') }}"), script]).is_err());
}

#[test]
fn kinds_are_read_from_every_branch_but_not_from_references() {
    let text = "{% if a %}\napiVersion: apps/v1\nkind: Deployment\n{% else %}\napiVersion: batch/v1\nkind: Job\n{% endif %}\n\
        spec:\n  ref: {apiVersion: v1, kind: Node}\n  claim: {{ render('_claim.yaml') }}\n\
        ---\napiVersion: v1\nkind: List\nitems:\n{% for x in y %}\n  - apiVersion: v1\n    kind: Secret\n{% endfor %}\n\
        ---\n{% if a %}{\"apiVersion\": \"v1\", \"kind\": \"Service\"}{% endif %}\n\
        ---\n{apiVersion: v1, kind: Endpoints}\n  {% if a %}{{ fail('a') }}{% endif %}\n\
        ---\n{% if a %}\n{apiVersion: v1, kind: Event}\n{% else %}\n{apiVersion: v1, kind: LimitRange}\n{% endif %}{# c #}\n\
        ---\napiVersion: v1\nkind: Pod\nbroken: {% if a %}[{% endif %}: x\n\
        ---\napiVersion: v1\nkind: {{ dynamic }}\n---\n{{ render('_map.yaml') }}\n";
    let files = [
        ("t.yaml", text),
        ("_claim.yaml", "apiVersion: v1\nkind: PersistentVolumeClaim"),
        ("_map.yaml", "apiVersion: v1\nkind: ConfigMap"),
    ];
    let kinds: Vec<String> = compile(&files).unwrap().spelled_kinds("t.yaml").iter().map(Gvk::qualified).collect();
    assert_eq!(
        kinds,
        ["Deployment.apps", "Job.batch", "ConfigMap", "Endpoints", "Event", "LimitRange", "Pod", "Secret", "Service"]
    );
}
